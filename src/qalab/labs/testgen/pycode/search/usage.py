"""What a function does with one of its parameters, which shows the type that it expects and the shape of a text."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any, NamedTuple

from qalab.labs.testgen.pycode.search.hints import MATCHING, CodeReader, home_of, plain_function
from qalab.labs.testgen.pycode.source import Function, bare_name

DEEPEST = 4
_TAKING = {
    "path": "open Path PurePath fspath listdir scandir walk stat lstat makedirs mkdir rmdir unlink chmod rmtree isfile "
    "isdir exists lexists abspath realpath getsize getmtime glob rename copy2 copyfile samefile",
    "folder": "listdir scandir walk rmtree rmdir",
    "text": "basename dirname splitext normpath urlparse urlsplit ord loads dedent normalize fnmatch unquote quote",
    "iterated": "iter list tuple set frozenset sorted enumerate zip zip_longest sum reversed chain islice tee join "
    "extend deque Counter map filter any all",
    "sized": "len",
    "integer": "range chr bin hex oct divmod",
    "number": "abs round floor ceil sqrt log timedelta",
    "converted": "int float Decimal",
    "mapping": "dict update",
}
_KEEPING = {"strip", "lstrip", "rstrip", "lower", "upper", "casefold", "decode", "copy"}


class Fields(NamedTuple):
    """The shape of a text that is split: so many fields, if that is known, between separators."""

    separator: str
    length: int | None = None


class DateFormat(NamedTuple):
    """The shape of a text that `strptime` reads."""

    text: str


@dataclass
class Usage:
    """`signs` counts the ways in which it is used. `classes` are those that it is tested for, `constants` what it is
    compared with, and `arities` how many arguments it is called with. `item` is the usage of what it holds, and
    `result` of what it returns.
    """

    signs: Counter[str] = field(default_factory=Counter)
    attributes: dict[str, bool] = field(default_factory=dict)
    classes: list[type] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    arities: list[int] = field(default_factory=list)
    shapes: list[Any] = field(default_factory=list)
    passed_as: list[tuple[FunctionType, str]] = field(default_factory=list)
    item: Usage | None = None
    result: Usage | None = None

    def of_items(self) -> Usage:
        self.item = self.item or Usage()
        return self.item


class _Scope(NamedTuple):
    function: FunctionType
    owner: type | None
    parents: dict[ast.AST, ast.AST]
    depth: int


class UsageReader:
    """It follows a value into other variables, into attributes of `self`, and into the package's other functions."""

    def __init__(self, reader: CodeReader) -> None:
        self._reader = reader
        self._indexes: dict[Function, tuple[dict[str, list[ast.expr]], dict[ast.AST, ast.AST]]] = {}
        self._seen: set[tuple[Any, ...]] = set()

    def of(self, function: Any, name: str, owner: type | None) -> Usage:
        self._seen = set()
        self._follow(name, usage := Usage(), function, owner, 0)
        return usage

    def _follow(self, name: str, usage: Usage, function: Any, owner: type | None, depth: int) -> None:
        if depth > DEEPEST or (function, name) in self._seen or not (node := self._reader.node(function)):
            return
        self._seen.add((function, name))
        if node not in self._indexes:
            places: dict[str, list[ast.expr]] = defaultdict(list)
            for each in ast.walk(node):
                if (key := _variable(each)) and isinstance(each, ast.expr) and isinstance(vars(each)["ctx"], ast.Load):
                    places[key].append(each)
            parents = {child: each for each in ast.walk(node) for child in ast.iter_child_nodes(each)}
            self._indexes[node] = places, parents
        places, parents = self._indexes[node]
        for place in places.get(name, ()):
            self._use(place, usage, _Scope(function, owner or home_of(function), parents, depth))
            usage.signs["guarded"] += _is_guarded(place, parents)

    def _use(self, node: ast.AST, usage: Usage, scope: _Scope) -> None:
        match parent := scope.parents.get(node):
            case ast.Attribute(attr=name):
                self._attribute(parent, name, usage, scope)
            case ast.Call(func=called, args=arguments) if called is node:
                usage.arities.append(-1 if any(isinstance(each, ast.Starred) for each in arguments) else len(arguments))
                usage.result = usage.result or Usage()
                self._use(parent, usage.result, scope)
                usage.signs["predicate"] += isinstance(scope.parents[parent], ast.If | ast.UnaryOp | ast.comprehension)
            case ast.Call(args=arguments):
                self._passed(parent, arguments.index(node), usage, scope)  # type: ignore[arg-type]
            case ast.keyword(arg=name) if isinstance(call := scope.parents[parent], ast.Call):
                if name == "key" and bare_name(call.func) in ("sorted", "min", "max"):
                    usage.arities.append(1)
                if name:
                    self._passed(call, name, usage, scope)
                else:
                    usage.signs["mapping"] += 1
            case ast.For(iter=source, target=target) | ast.comprehension(iter=source, target=target) if source is node:
                usage.signs["iterated"] += 1
                self._assigned(target, usage.of_items(), scope)
            case ast.Subscript(value=value, slice=index) if value is node:
                self._indexed(parent, index, usage, scope)
            case ast.Subscript():
                usage.signs["key"] += 1
            case ast.withitem():
                usage.signs["entered"] += 1
            case ast.Slice():
                usage.signs["integer"] += 1
            case ast.Starred() | ast.YieldFrom():
                usage.signs["iterated"] += 1
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target) | ast.NamedExpr(target=target):
                self._assigned(target, usage, scope)
            case ast.Tuple(elts=values) if isinstance(whole := scope.parents[parent], ast.Assign):
                for value, target in zip(values, getattr(whole.targets[0], "elts", ()), strict=False):
                    if value is node:
                        self._assigned(target, usage, scope)
            case ast.BoolOp() | ast.IfExp() if node is not getattr(parent, "test", None):
                self._use(parent, usage, scope)
                usage.signs["tested"] += isinstance(parent, ast.BoolOp)
            case ast.If() | ast.IfExp() | ast.While() | ast.UnaryOp(op=ast.Not()):
                usage.signs["tested"] += 1
            case ast.BinOp(left=left, right=right) | ast.AugAssign(target=left, value=right):
                self._combined(parent.op, right if left is node else left, usage, is_left=left is node)
            case ast.Compare(left=left, ops=[op, *_], comparators=[right, *_]):
                self._compared(op, right if left is node else left, usage, scope, is_left=left is node)
            case ast.Match(cases=cases):
                matched = (each.value for case in cases for each in ast.walk(case) if isinstance(each, ast.MatchValue))
                usage.constants += [self._constant(each, scope) for each in matched]

    def _attribute(self, node: ast.Attribute, name: str, usage: Usage, scope: _Scope) -> None:
        call = scope.parents[node]
        is_method = isinstance(call, ast.Call) and call.func is node
        if not name.startswith("__"):
            usage.attributes[name] = is_method
        if not is_method or not isinstance(call, ast.Call):
            return
        first = self._constant(call.args[0], scope) if call.args else None
        if name in ("split", "rsplit", "partition", "rpartition"):
            targets = getattr(getattr(scope.parents[call], "targets", [None])[0], "elts", None)
            count = 2 if name.endswith("partition") else len(targets) if targets else None
            usage.shapes.append(Fields(first if isinstance(first, str) else " ", count))
        elif name in ("get", "pop", "setdefault") and isinstance(first, str):
            usage.keys.append(first)
        elif name in _KEEPING:
            self._use(call, usage, scope)
        usage.signs["bytes"] += isinstance(first, bytes)

    def _indexed(self, node: ast.Subscript, index: ast.expr, usage: Usage, scope: _Scope) -> None:
        if isinstance(key := self._constant(index, scope), str):
            usage.keys.append(key)
        elif isinstance(index, ast.Slice):
            usage.signs["sequence"] += 1
        else:
            usage.signs["sequence" if isinstance(key, int) or isinstance(index, ast.BinOp) else "indexed"] += 1
            self._use(node, usage.of_items(), scope)

    def _assigned(self, target: ast.expr, usage: Usage, scope: _Scope) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            usage.signs[f"unpacked {len(target.elts)}"] += 1
        elif isinstance(target, ast.Name):
            self._follow(target.id, usage, scope.function, scope.owner, scope.depth)
        elif (name := _variable(target)) and scope.owner:
            members = [
                each for base in scope.owner.__mro__ if self._reader.is_own(base) for each in vars(base).values()
            ]
            for method in filter(None, map(plain_function, members)):
                self._follow(name, usage, method, scope.owner, scope.depth + 1)

    def _passed(self, call: ast.Call, at: int | str, usage: Usage, scope: _Scope) -> None:
        name, called = bare_name(call.func), self._reader.resolve(call.func, scope.function, scope.owner)
        function = plain_function(called)
        if function and (node := self._reader.node(function)):
            names = [each.arg for each in (*node.args.posonlyargs, *node.args.args)]
            is_explicit = bool(call.args) and _variable(call.args[0]) == "self" and name.startswith("__")
            names = names[1:] if names[:1] in (["self"], ["cls"]) and not is_explicit else names
            if parameter := at if isinstance(at, str) else next(iter(names[at:]), None):
                usage.passed_as.append((function, parameter))
                is_method = _variable(call.func) is not None and isinstance(call.func, ast.Attribute)
                self._follow(parameter, usage, function, scope.owner if is_method else None, scope.depth + 1)
        elif name == "isinstance" and at == 0:
            usage.classes += self._classes(call.args[1], scope)
            usage.signs["checked"] += 1
        elif name in ("type", "callable", "hasattr"):
            usage.signs["checked"] += 1
            if name == "callable":
                usage.arities.append(1)
            tested = getattr(scope.parents[call], "comparators", ()) if name == "type" else ()
            usage.classes += [kind for each in tested for kind in self._classes(each, scope)]
        elif name in ("map", "filter", "filterfalse", "takewhile", "dropwhile", "reduce") and at == 0:
            usage.arities.append(2 if name == "reduce" else 1)
            usage.signs["predicate"] += name not in ("map", "reduce")
        elif name == "strptime" and at == 0 and isinstance(form := self._constant(call.args[1], scope), str):
            usage.shapes.append(DateFormat(form))
        elif name == "fromisoformat":
            usage.shapes += [DateFormat("%Y-%m-%d"), DateFormat("%Y-%m-%dT%H:%M:%S")]
        elif name in MATCHING - {"compile"} and (pattern := self._pattern(call, scope)) and at == len(call.args) - 1:
            usage.shapes.append(pattern)
        elif at == 0 or (name in ("zip", "map", "filter", "range", "chain", "rename") and isinstance(at, int)):
            is_path_joined = name == "join" and "path" in ast.unparse(call.func)
            usage.signs.update(["path"] if is_path_joined else (s for s, of in _TAKING.items() if name in of.split()))
            if name in ("iter", "list", "tuple", "sorted", "reversed", "str", "abs", "fspath", "abspath"):
                self._use(call, usage if name != "str" else Usage(shapes=usage.shapes), scope)
            elif name == "join" and not is_path_joined:
                usage.of_items().signs["text"] += 1
        elif name == "islice":
            usage.signs["integer"] += 1

    def _combined(self, op: ast.operator, other: ast.expr, usage: Usage, *, is_left: bool) -> None:
        value = getattr(other, "value", None) if isinstance(other, ast.Constant) else None
        if isinstance(value, str) or isinstance(other, ast.List | ast.Tuple):
            sign = "integer" if isinstance(op, ast.Mult) else "text" if isinstance(value, str) else "sequence"
            usage.signs[sign] += not isinstance(op, ast.Mod | ast.Div)
            usage.signs["path"] += isinstance(op, ast.Div) and is_left
        elif value is not None or isinstance(op, ast.Sub | ast.Mult | ast.Div | ast.FloorDiv | ast.Pow):
            usage.signs["float" if isinstance(value, float) else "number"] += 1

    def _compared(self, op: ast.cmpop, other: ast.expr, usage: Usage, scope: _Scope, *, is_left: bool) -> None:
        value = self._constant(other, scope)
        if isinstance(op, ast.In | ast.NotIn) and not is_left:
            usage.signs["iterated"] += 1
        elif isinstance(op, ast.In | ast.NotIn):
            usage.signs["key"] += 1
            if type(value) in (list, tuple, set, frozenset, dict, str):
                usage.constants += sorted(value, key=repr)[:24]
        elif value is None:
            usage.signs["none"] += isinstance(other, ast.Constant)
        elif isinstance(op, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            usage.constants.append(value)
        elif type(value) in (int, float):
            usage.signs["number"] += 1

    def _constant(self, node: ast.expr, scope: _Scope) -> Any:
        with suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        if isinstance(node, ast.Tuple | ast.List | ast.Set):
            return [self._constant(each, scope) for each in node.elts]
        value = self._reader.resolve(node, scope.function, scope.owner)
        return None if hasattr(type(value), "__get__") or isinstance(value, type) else value

    def _classes(self, node: ast.expr, scope: _Scope) -> list[type]:
        if parts := getattr(node, "elts", None) or (isinstance(node, ast.BinOp) and (node.left, node.right)):
            return [kind for each in parts for kind in self._classes(each, scope)]
        if ast.unparse(node) in ("type(self)", "self.__class__"):
            return [scope.owner] if scope.owner else []
        found = self._reader.resolve(node, scope.function, scope.owner)
        return [each for each in (found if isinstance(found, tuple) else [found]) if isinstance(each, type)]

    def _pattern(self, call: ast.Call, scope: _Scope) -> re.Pattern[str] | None:
        for node in (getattr(call.func, "value", call.func), call.args[0]):
            found = self._constant(node, scope)
            with suppress(re.error):
                if isinstance(getattr(found, "pattern", None), str) or (node is call.args[0] and type(found) is str):
                    return re.compile(found)
        return None


def _variable(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id="self" | "cls"), attr=name):
            return f"self.{name}"
    return None


def _is_guarded(node: ast.AST, parents: dict[ast.AST, ast.AST]) -> bool:
    """Whether the code is ready for it to be of the wrong type here."""
    while parent := parents.get(node):
        if isinstance(parent, ast.Try) and node in parent.body:
            caught = " ".join(ast.unparse(each.type) for each in parent.handlers if each.type)
            return "TypeError" in caught or "AttributeError" in caught
        node = parent
    return False
