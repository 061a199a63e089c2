"""Lists what a test can do with a module: call its functions, build its classes, and use their objects."""

from __future__ import annotations

import ast
import inspect
import re
import sys
from collections import abc
from collections.abc import Iterator
from enum import Enum
from functools import cache, cached_property
from types import FunctionType, NoneType
from typing import Any

from qalab.core.tool_names import name_words
from qalab.labs.testgen.pycode.search.guard import Guard
from qalab.labs.testgen.pycode.search.hints import CodeReader, Hints, plain_function
from qalab.labs.testgen.pycode.search.kinds import Callback, KindReader, Made, Record
from qalab.labs.testgen.pycode.search.programs import Operation, Parameter
from qalab.labs.testgen.pycode.search.spelling import Names

_ARITHMETIC = "add:+ sub:- mul:* truediv:/ floordiv:// mod:% pow:** matmul:@ and:& or:| xor:^ lshift:<< rshift:>>"
_ORDER = "eq:== ne:!= lt:< le:<= gt:> ge:>="
_PICKLING = ("reduce", "reduce_ex", "getstate", "setstate", "getnewargs")
_CALLED_DIRECTLY = re.compile(r"_(?!.*__).*|__(?:unicode|html|json|replace|nonzero|r?div|cmp|sizeof|index|trunc)__")
_PAIRS = [pair.split(":") for pair in _ARITHMETIC.split()]
OPERATORS: dict[str, tuple[str, str]] = {
    **{
        name: ("equality" if name in ("eq", "ne") else "ordering", f"{{self}} {sign} {{0}}")
        for name, sign in (e.split(":") for e in _ORDER.split())
    },
    **{name: ("operators", f"{{self}} {sign} {{0}}") for name, sign in _PAIRS},
    **{f"r{name}": ("operators", f"{{0}} {sign} {{self}}") for name, sign in _PAIRS},
    **{f"i{name}": ("operators in place", f"{{self}} {sign}= {{0}}") for name, sign in _PAIRS},
    **{name: ("operators", f"{sign}{{self}}") for name, sign in (("neg", "-"), ("pos", "+"), ("invert", "~"))},
    **{name: ("operators", f"{name}({{self}})") for name in ("abs", "round")},
    **{name: ("conversions", f"{name}({{self}})") for name in ("str", "repr", "bytes", "int", "float", "bool")},
    **{name: ("contents", f"{name}({{self}})") for name in ("len", "reversed", "next", "aiter", "anext")},
    "iter": ("contents", "iter({self})"),
    "divmod": ("operators", "divmod({self}, {0})"),
    "format": ("conversions", "format({self}, {0})"),
    "hash": ("equality", "hash({self}) == hash({0})"),
    "contains": ("contents", "{0} in {self}"),
    "getitem": ("indexing", "{self}[{0}]"),
    "setitem": ("item assignment", "{self}[{0}] = {1}"),
    "delitem": ("item deletion", "del {self}[{0}]"),
    "getattr": ("attributes", "getattr({self}, {0})"),
    "setattr": ("attribute assignment", "setattr({self}, {0}, {1})"),
    "delattr": ("attribute deletion", "delattr({self}, {0})"),
    "dir": ("attributes", "{0} in dir({self})"),
    "call": ("call", "{self}({arguments})"),
    "enter": ("as context manager", "{self}"),
    "aenter": ("as context manager", "asyncio.run(enter({self}))"),
    "exit": ("as context manager", "with pytest.raises(RuntimeError), {self}:\n    raise RuntimeError"),
    "fspath": ("conversions", "os.fspath({self})"),
    "copy": ("copies", "copy.copy({self})"),
    "deepcopy": ("copies", "copy.deepcopy({self})"),
    **dict.fromkeys(_PICKLING, ("copies", "pickle.loads(pickle.dumps({self}))")),
}
"""For each special method, its family and the text that leads to it."""
_STATEMENTS = ("operators in place", "item assignment", "item deletion", "attribute assignment", "attribute deletion")
_INHERITED: list[tuple[type, str, list[str]]] = [
    (abc.MutableMapping, "__setitem__", ["key", "value"]),
    (abc.Mapping, "__getitem__", ["key"]),
    (abc.MutableSequence, "append", ["value"]),
    (abc.MutableSet, "add", ["value"]),
]
"""What fills and reads a collection whose class leaves that to a built-in one."""


class Catalog:
    """A `sort` of object is its class, or for a function that the code made, that function's code."""

    def __init__(self, reader: CodeReader, names: Names, guard: Guard) -> None:
        self.guard = guard
        self.reader, self.names, self.kinds = reader, names, KindReader(reader)
        self._makers_of: dict[type, list[Operation]] = {}
        # What is learnt of a parameter is kept in its operation, so each is made once.
        self.of_function, self.record = cache(self._of_function), cache(self._record)
        self.callback, self.wrapper = cache(_callback), cache(_wrapper)
        self._methods: dict[Any, list[Operation]] = {}

    def hints(self, operation: Operation) -> Hints:
        owner = operation.builds or operation.receiver
        return self.reader.hints(operation.function, owner if isinstance(owner, type) else None)

    def _of_function(self, name: str) -> Operation:
        function = vars(self.reader.module)[name]
        template = f"{self.names.member(self.reader.module.__name__, name)}({{arguments}})"
        parameters = self._parameters(function, None, skip=0)
        for registered in getattr(function, "registry", ()) if hasattr(function, "dispatch") else ():
            kinds = self.kinds.members(registered, {}) or [Made.WRONG]
            parameters[0].kinds |= dict.fromkeys(kinds, 1)
            parameters[0].evident |= set(kinds) - {Made.WRONG}
        return Operation(name, template, parameters, plain_function(function))

    def makers(self, kind: type) -> list[Operation]:
        """Its constructor, and the methods that need no object."""
        if kind not in self._makers_of:
            self._makers_of[kind] = []
            with self.guard:
                self._makers_of[kind] = [*self._makers(kind, self.names.of(kind))]
        return self._makers_of[kind]

    def _record(self, kind: Record) -> Operation:
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters = [Parameter(name, keyword, kinds={own: 1}, evident={own}) for name, own in kind.fields]
        template = f"{self.names.member('types', 'SimpleNamespace')}({{arguments}})"
        return Operation("SimpleNamespace", template, parameters, is_subject=False)

    def sort_of(self, value: Any) -> Any:
        """None for an object with no code of the package's to call. Else `methods` now knows its sort."""
        if type(value) is FunctionType:
            home = sys.modules.get(value.__globals__.get("__name__", ""))
            if not self.reader.is_own(home) or "<locals>" not in value.__code__.co_qualname:
                return None
            if value.__code__ not in self._methods:
                self._methods[value.__code__] = [*self._of_closure(value)]
            return value.__code__
        return type(value) if not isinstance(value, type) and self.reader.is_own(type(value)) else None

    def methods(self, sort: Any) -> list[Operation]:
        if sort not in self._methods:
            self._methods[sort] = list({each.template: each for each in self._of_class(sort)}.values())
        return self._methods[sort]

    def private_methods(self, kind: type) -> Iterator[Operation]:
        for name, member in list(vars(kind).items()):
            if _CALLED_DIRECTLY.fullmatch(name) and type(member) is FunctionType:
                yield self._operation(kind, name, self._parameters(member, kind, skip=1), member)

    def assignments(self, value: Any) -> Iterator[Operation]:
        """Of the object's public attributes that its constructor does not take, and on which its code decides."""
        kind, taken = type(value), {each.name for maker in self.makers(type(value)) for each in maker.parameters}
        nodes = [self.reader.node(each.function) for each in self.methods(kind)]
        tests = [each.test for node in filter(None, nodes) for each in ast.walk(node) if isinstance(each, ast.If)]
        deciding = {each.attr for test in tests for each in ast.walk(test) if isinstance(each, ast.Attribute)}
        for name, held in getattr(value, "__dict__", {}).items():
            if name in deciding - taken and name[0] != "_" and type(held) in (bool, int, float, str):
                parameter = Parameter(name, kinds={type(held): 1}, evident={type(held)})
                template, label = f"{{self}}.{name} = {{0}}", f"{kind.__name__}.{name}"
                yield Operation(label, template, [parameter], receiver=kind, is_statement=True, is_subject=False)

    def _makers(self, kind: type, text: str) -> Iterator[Operation]:
        if issubclass(kind, Enum):
            for name in filter(str.isidentifier, list(kind.__members__)[:20]):
                yield Operation(f"{kind.__name__}.{name}", f"{text}.{name}", [], builds=kind, is_subject=False)
            value = Parameter("value", examples=[each.value for each in kind], kinds={str: 1, int: 1})
            if "_missing_" in vars(kind):
                yield Operation(kind.__name__, f"{text}({{0}})", [value], plain_function(vars(kind)["_missing_"]))
        elif not inspect.isabstract(kind) and not getattr(kind, "_is_protocol", False):
            function, parameters = plain_function(kind), self._parameters(kind, kind, skip=0)
            is_here = self._is_here(kind)
            yield Operation(
                kind.__name__, f"{text}({{arguments}})", parameters, function, builds=kind, is_subject=is_here
            )
        for name, member in self._members(kind):
            is_own = isinstance(member, classmethod) or (isinstance(member, staticmethod) and name in vars(kind))
            if is_own and not name.startswith("_"):
                function = plain_function(member)
                parameters = self._parameters(getattr(kind, name), kind, skip=0, function=function)
                template, is_here = f"{text}.{name}({{arguments}})", self._is_here(function)
                yield Operation(f"{kind.__name__}.{name}", template, parameters, function, is_subject=is_here)

    def _members(self, kind: type) -> Iterator[tuple[str, Any]]:
        """Those of the package, and the mixins of `collections.abc`, which lead to them."""
        seen = set()
        for base in kind.__mro__:
            for name, member in list(vars(base).items()):
                if name not in seen and (self.reader.is_own(base) or base.__module__ == "collections.abc"):
                    yield name, member
                seen.add(name)

    def _of_class(self, kind: type) -> Iterator[Operation]:
        for base, name, keys in _INHERITED:
            if issubclass(kind, base):
                parameters = [self._parameter(key, inspect.Parameter.empty, None, kind) for key in keys]
                yield self._operation(kind, name, parameters, None)
        for name, member in self._members(kind):
            function, special = plain_function(member), name.strip("_") if name.startswith("__") else None
            is_hidden = name.startswith("_") and special not in OPERATORS
            if is_hidden or isinstance(member, classmethod | staticmethod | type):
                continue
            if self.reader.is_own(type(member)) and hasattr(type(member), "__get__") and not callable(member):
                yield from self._of_descriptor(kind, name, member)
            elif isinstance(member, property | cached_property) or (function and not callable(member)):
                yield from self._of_property(kind, name, member)
            elif function and special:
                yield self._operation(kind, name, self._operands(kind, special, member), function)
            elif function:
                yield self._operation(kind, name, self._parameters(member, kind, skip=1), function)

    def _operands(self, kind: type, special: str, member: Any) -> list[Parameter]:
        family, template = OPERATORS[special]
        if special == "hash":
            return [Parameter("other", kinds={kind: 1}, evident={kind})]
        if special == "call":
            return self._parameters(member, kind, skip=1)
        count = sum(field in template for field in ("{0}", "{1}"))
        is_peer = family.startswith(("equality", "ordering", "operators"))
        found = self._parameters(member, kind, skip=1, peer=is_peer)[:count]
        for each in found:
            each.default, each.passing = inspect.Parameter.empty, inspect.Parameter.POSITIONAL_ONLY
        for each in found[:1] if special.endswith("attr") else ():
            own = [
                *(name for name in dir(kind) if name[0] != "_"),
                *(p.name for m in self.makers(kind) for p in m.parameters),
            ]
            each.kinds, each.evident, each.examples = {str: 1}, {str}, [*each.examples, *own[-8:]]
        spare = [self._parameter(name, Any, None, kind, peer=is_peer) for name in ("key", "value")[len(found) : count]]
        return found + spare

    def _operation(self, kind: type, name: str, parameters: list[Parameter], function: Any) -> Operation:
        words = name_words(name)
        family, template = (words[0] if words[1:] and name[0] != "_" else name), f"{{self}}.{name}({{arguments}})"
        if name.startswith("__") and name.strip("_") in OPERATORS:
            family, template = OPERATORS[name.strip("_")]
            if (module := template.partition(".")[0]) in ("copy", "os", "asyncio", "pickle"):
                template = template.replace(f"{module}.", f"{self.names.module(module)}.")
        is_statement = family in _STATEMENTS or name == "__exit__"
        return Operation(
            name=f"{kind.__name__}.{name}",
            template=template,
            parameters=parameters,
            function=function,
            receiver=kind,
            family=f"{kind.__name__}.{family}",
            is_statement=is_statement,
            is_subject=self._is_here(function),
        )

    def _of_property(self, kind: type, name: str, member: Any) -> Iterator[Operation]:
        ways = [(plain_function(member), f"{{self}}.{name}", "properties")]
        ways += [(getattr(member, "fset", None), f"{{self}}.{name} = {{0}}", "setters")]
        ways += [(getattr(member, "fdel", None), f"del {{self}}.{name}", "deleters")]
        for function, template, family in ways:
            if function is not None:
                parameters = self._parameters(function, kind, skip=1)[-1:] if "{0}" in template else []
                for each in parameters if not any(each.evident for each in parameters) else ():
                    each.kinds |= self._parameter(name, Any, None, kind).kinds
                yield Operation(
                    name=f"{kind.__name__}.{name}",
                    template=template,
                    parameters=parameters,
                    function=plain_function(function),
                    receiver=kind,
                    family=f"{kind.__name__}.{family}",
                    is_statement=family != "properties",
                    is_subject=self._is_here(plain_function(function)),
                )

    def _of_descriptor(self, kind: type, name: str, member: Any) -> Iterator[Operation]:
        """One of the package's own, which may wrap a method as a property does."""
        getter, setter, deleter = (getattr(type(member), f"__{each}__", None) for each in ("get", "set", "delete"))
        yield from self._of_property(kind, name, property(plain_function(member) or getter, setter, deleter))

    def _of_closure(self, value: FunctionType) -> Iterator[Operation]:
        code = value.__code__
        made = code.co_qualname.partition(".<locals>")[0]
        bare = FunctionType(code, value.__globals__, None, value.__defaults__, value.__closure__)
        bare.__kwdefaults__ = value.__kwdefaults__
        yield Operation(made, "{self}({arguments})", self._parameters(bare, None, skip=0), bare, code)
        for name, member in vars(value).items():
            if type(member) is FunctionType and not name.startswith("_"):
                parameters = self._parameters(member, None, skip=0)
                yield Operation(made, f"{{self}}.{name}({{arguments}})", parameters, member, code)

    def _parameters(
        self, called: Any, owner: type | None, *, skip: int, function: Any = None, peer: bool = False
    ) -> list[Parameter]:
        function = function or plain_function(called)
        try:
            declared = list(inspect.signature(called).parameters.values())
        except (ValueError, TypeError):  # A built-in's, such as that of a subclass of dict.
            kind = called if isinstance(called, type) else object
            name = (
                "message"
                if issubclass(kind, BaseException)
                else "items"
                if issubclass(kind, abc.Collection)
                else "value"
            )
            declared = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY, default=None)]
        declared = declared[skip:] if declared and declared[0].kind is not declared[0].VAR_POSITIONAL else declared
        found: list[Parameter] = []
        for each in declared:
            if each.kind is each.VAR_KEYWORD:
                found += self._keywords(each.name, function, owner, {other.name for other in declared})
            elif not each.name.startswith("_") or each.default is each.empty:
                parameter = Parameter(each.name, each.kind, each.default, {int: 1, str: 1, list[int]: 1})
                with self.guard:
                    self.kinds.read(parameter, each.annotation, function, owner, peer=peer)
                found.append(parameter)
        return found

    def _keywords(self, name: str, function: Any, owner: type | None, taken: set[str]) -> Iterator[Parameter]:
        """What `**options` may hold: the keys that are looked up in it, or else the class's own arguments."""
        usage = self.kinds.usages.of(function, name, owner)
        maker = plain_function(owner)
        fields = maker.__code__.co_varnames[1 : maker.__code__.co_argcount] if maker and maker is not function else ()
        is_read = usage.attributes or +usage.signs
        for key in dict.fromkeys(usage.keys or ([*fields, "name"] if is_read else ())):
            if key.isidentifier() and key not in taken:
                is_field = key in fields
                annotation = maker.__annotations__.get(key, Any) if is_field else Any
                parameter = self._parameter(key, annotation, maker if is_field else None, owner)
                parameter.passing, parameter.default = inspect.Parameter.KEYWORD_ONLY, NoneType
                yield parameter

    def _parameter(
        self, name: str, annotation: Any, function: Any, owner: type | None, peer: bool = False
    ) -> Parameter:
        self.kinds.read(parameter := Parameter(name), annotation, function, owner, peer=peer)
        return parameter

    def _is_here(self, value: Any) -> bool:
        """Not for a method that a decorator such as `dataclass` has made."""
        is_written = not isinstance(value, FunctionType) or value.__code__.co_filename == self.reader.module.__file__
        return is_written and getattr(value, "__module__", None) == self.reader.module.__name__


def _callback(kind: Callback) -> Operation:
    """A function that gives the same result whatever it is asked."""
    result = Parameter("result", kinds={kind.result: 1}, evident={kind.result})
    return Operation("lambda", f"lambda{' *_' if kind.arity else ''}: {{0}}", [result], is_subject=False)


def _wrapper(name: str) -> Operation:
    """A function of the test file's that takes a list."""
    items = Parameter("items", kinds={list[int]: 1}, evident={list[int], list[str]})
    return Operation(name, f"{name}({{arguments}})", [items], is_subject=False)
