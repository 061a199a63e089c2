"""What a test file's syntax tree shows."""

from __future__ import annotations

import ast
import builtins
import math
import re
from collections.abc import Iterator
from itertools import permutations

from msgspec.structs import replace

from qalab.core.plurals import plural
from qalab.labs.testgen.pycode.examples import FIXTURES
from qalab.labs.testgen.pycode.measurement import Flaw, Mode, Reading
from qalab.labs.testgen.pycode.source import Function, Source, bare_name, parse
from qalab.runtime.imports import imported

_INTROSPECTION = {"getsource", "getsourcelines", "getsourcefile", "findsource", "__code__", "get_instructions"}
_EXPECTING = {"raises", "warns", "fail", "deprecated_call"}
_SWALLOWING = {"AssertionError", "Exception", "BaseException"}
_ONLY_LOOKING = {"callable", "isinstance", "hasattr", "type", "id", "str", "repr", "bool", "dir"}
_CHECKING = re.compile(r"_?(?:check|verify|expect|ensure)")
_OPPOSITES = ((" == ", " != "), (" is ", " is not "), (" in ", " not in "), (" < ", " >= "), (" > ", " <= "))
_PLAIN_FIXTURES = {"self", "request", *FIXTURES}
MAX_REPAIRS = 50
_FENCED = re.compile(r"^ *```[\w ]*\n(.*?)(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_SENTENCE = re.compile(r"[-*>\d. ]*[^\W\d_][\w'’]*[,!:]?(?: [^\s=]+){2,}|(?:Sure|Certainly|Explanation|Note)\b[^=(]*")
_STATEMENT = re.compile(r"\s|(?:def|async|class|import|from|for|while|if|elif|with|assert|return|raise|except)\b")
_LEFT_OPEN = ("was never closed", "unterminated triple-quoted", "unexpected EOF")


def read_tests(code: str, source: Source) -> Reading:
    if flaws := syntax_flaws(code):
        return Reading(False, tuple(flaws))
    tree = parse(code)
    tests = {name: test for name, test in named_tests(tree) if not _is_skipped(test)}
    assertions = Assertions(tree, source)
    real, shallow, hollow = list[str](), list[str](), list[str]()
    for name, test in tests.items():
        if assertions.can_fail(test, on_a_value=True):
            real.append(name)
        else:
            (shallow if assertions.can_fail(test) else hollow).append(name)
    tables = {ast.unparse(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    cases = {name: _cases(test, tables) for name, test in tests.items()}
    if own := [taken for node in ast.walk(tree) if (taken := redefined(node, tree, source))]:
        flaws.append(Flaw(Mode.REDEFINES, f"the file defines its own {own[0]}, so that is what it tests"))
    if used := introspection(tree):
        flaws.append(Flaw(Mode.READS_SOURCE, f"the tests look at the code itself ({used[0]}), not at what it does"))
    modules = {module for node in ast.walk(tree) for module, _ in imported(node)}
    uses_pytest = "pytest" in modules or any(map(is_assertion, ast.walk(tree)))
    reading = Reading(
        parses=True,
        tests=sum(cases.values()),
        real=tuple(real),
        hollow=tuple(hollow),
        uses_pytest=uses_pytest,
        shallow=tuple(shallow),
        real_cases=sum(cases[name] for name in real),
    )
    if not reading.has_assertions:
        detail = (
            f"{len(hollow + shallow)} of {plural(len(tests), 'test', 'check')} no result"
            if tests
            else "there is no test"
        )
        flaws.insert(0, Flaw(Mode.NO_ASSERTIONS, detail))
    return replace(reading, flaws=tuple(flaws))


def named_tests(holder: ast.Module | ast.ClassDef, prefix: str = "") -> Iterator[tuple[str, Function]]:
    """By pytest's names for them, or by the class that they are inherited from."""
    bases = {ast.unparse(base) for node in holder.body if isinstance(node, ast.ClassDef) for base in node.bases}
    for node in holder.body:
        if isinstance(node, Function) and node.name.startswith("test"):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef) and (node.name.startswith("Test") or node.bases or node.name in bases):
            yield from named_tests(node, f"{prefix}{node.name}::")


def introspection(holder: ast.AST) -> list[str]:
    """The names by which it looks at code."""
    return sorted(_INTROSPECTION & {getattr(node, "attr", "") or getattr(node, "id", "") for node in ast.walk(holder)})


def redefined(node: ast.AST, tree: ast.Module, source: Source) -> str | None:
    """The name under test that this statement takes for something of its own. A method or a variable may share it,
    and so may a fixture that hands the real one on.
    """
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() if node.name in source.names:
            is_method = any(isinstance(each, ast.ClassDef) and node in each.body for each in ast.walk(tree))
            used = (ast.unparse(each) for each in ast.walk(node) if isinstance(each, ast.Attribute))
            return None if is_method or f"{source.module}.{node.name}" in used else node.name
        case ast.Assign(targets=[ast.Name(id=name) | ast.Attribute(attr=name)], value=ast.Lambda()):
            return name if name in source.names else None
    return None


def needed_imports(tree: ast.Module) -> list[tuple[str, str | None]]:
    """All but those that the file is ready to do without, or makes only on some condition."""
    guards = (node for node in ast.walk(tree) if isinstance(node, ast.Try | ast.If))
    optional = {each for node in guards for each in ast.walk(node)}
    return [pair for node in ast.walk(tree) if node not in optional for pair in imported(node) if pair[0]]


def _is_skipped(test: Function) -> bool:
    return any(bare_name(getattr(mark, "func", mark)) == "skip" for mark in test.decorator_list)


def _cases(test: Function, tables: dict[str, ast.expr]) -> int:
    counts = []
    for mark in test.decorator_list:
        if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize") and len(mark.args) > 1:
            rows = tables.get(ast.unparse(mark.args[1]), mark.args[1])
            counts.append(len(rows.elts) if isinstance(rows, ast.List | ast.Tuple) else 1)
    return math.prod(counts)


def is_assertion(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        name = _last_name(node.func)
        return name.startswith("assert") or name in _EXPECTING
    return isinstance(node, ast.Assert) or (isinstance(node, ast.Raise) and "AssertionError" in ast.unparse(node))


class Assertions:
    """It errs towards "real": what it lets by, the mutants find."""

    def __init__(self, tree: ast.Module, source: Source) -> None:
        self._helpers = {node.name: node for node in ast.walk(tree) if isinstance(node, Function)}
        self._reaching = {*source.names, source.module}
        """The names through which a test can reach the code."""
        self._borrowed: set[str] = set()
        own = {source.module, source.import_name.partition(".")[0]}
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    self._borrowed.add(alias.asname or alias.name)
                    if not own.isdisjoint(f"{getattr(node, 'module', '')}.{alias.name}".split(".")):
                        self._reaching.add(alias.asname or alias.name.partition(".")[0])
        for kind in (node for node in tree.body if isinstance(node, ast.ClassDef)):
            self._reaching |= {kind.name} if self._reaching & set(map(_last_name, kind.bases)) else set()
        self._borrowed -= self._reaching
        """Imported from elsewhere, so that what they assert is not seen."""
        self._constants, self._imported = _constants(tree.body), set(self._reaching)
        shared = {each for node in ast.walk(tree) if isinstance(node, ast.Module | ast.ClassDef) for each in node.body}
        for _ in range(3):  # Helpers that call helpers.
            self._reaching |= {name for name, helper in self._helpers.items() if self._runs_code(helper)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
                    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                    if node in shared or isinstance(target, ast.Attribute):
                        names = set(map(_last_name, ast.walk(target))) - {"", "self", "cls"}
                        self._reaching |= names if self._runs_code(ast.Expr(node.value)) else set()

    def can_fail(self, test: Function, *, on_a_value: bool = False) -> bool:
        """With `on_a_value`, for more than a result's type."""
        marks = " ".join(map(ast.unparse, test.decorator_list))
        # A fixture from conftest.py may be what calls the code.
        unseen = {arg.arg for arg in test.args.args if arg.arg not in marks} - _PLAIN_FIXTURES - set(self._helpers)
        return bool(self._runs_code(test) or unseen) and self._can_fail(test, set(), on_a_value)

    def _runs_code(self, holder: ast.AST) -> bool:
        """Uses the code, as against only looking at it, as in `callable(f)` or `f is not None`."""
        for parent in ast.walk(holder):
            only_looks = (
                isinstance(parent, ast.Compare | ast.Assert)
                or (isinstance(parent, ast.Attribute) and parent.attr.startswith("__"))
                or (isinstance(parent, ast.Call) and _last_name(parent.func) in _ONLY_LOOKING)
            )
            for node in ast.iter_child_nodes(parent):
                if _last_name(node) in self._reaching and not (only_looks and _last_name(node) in self._imported):
                    return True
        return False

    def _can_fail(self, function: Function, seen: set[str], on_a_value: bool) -> bool:
        nodes = list(_live(function.body))
        bound = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        fixed = {name for name in _constants(function.body) if bound.count(name) == 1}
        fixed |= (self._constants | set(dir(builtins)) | {"self", "pytest"}) - {*bound} - self._reaching
        fixed -= {arg.arg for arg in function.args.args} - {"self"}
        for node in nodes:
            name = _last_name(node.func) if isinstance(node, ast.Call) else ""
            if name in self._helpers and name not in seen:
                if self._can_fail(self._helpers[name], seen | {name}, on_a_value):
                    return True
            elif is_assertion(node):
                if not _always_holds(node, fixed) and not (on_a_value and _is_shallow(node)):
                    return True
            elif name in self._borrowed and _CHECKING.match(name):
                return True
        return False


def _last_name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None) or ""


def _constants(body: list[ast.stmt]) -> set[str]:
    """Names given a number or a text. A list could be changed by the code."""
    assigned = [node for node in body if isinstance(node, ast.Assign)]
    plain = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
    return {_last_name(node.targets[0]) for node in assigned if all(isinstance(n, plain) for n in ast.walk(node.value))}


def _live(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """The nodes that can run, and whose failure would get out."""
    for statement in body:
        match statement:
            case ast.If(test=ast.Constant(value=value)):
                yield from _live(statement.body if value else statement.orelse)
            case ast.Try(handlers=handlers) if any(map(_swallows, handlers)):
                handling = [line for each in handlers for line in each.body]
                yield from _live([*handling, *statement.orelse, *statement.finalbody])
            case ast.With(items=items) if any(_suppresses(item.context_expr) for item in items):
                pass
            case ast.For(iter=ast.List(elts=[]) | ast.Tuple(elts=[])):
                pass
            case ast.For() | ast.While() | ast.If() | ast.With():
                for part in ast.iter_child_nodes(statement):
                    yield from () if isinstance(part, ast.stmt) else ast.walk(part)
                yield from (*_live(statement.body), *_live(getattr(statement, "orelse", [])))
            case _:
                yield from ast.walk(statement)
        if isinstance(statement, ast.Return):
            return


def _swallows(handler: ast.ExceptHandler) -> bool:
    catches = handler.type is None or not _SWALLOWING.isdisjoint(map(_last_name, ast.walk(handler.type)))
    return catches and not any(isinstance(node, ast.Raise) or is_assertion(node) for node in ast.walk(handler))


def _suppresses(opener: ast.expr) -> bool:
    names = set(map(_last_name, ast.walk(opener)))
    return "suppress" in names and not _SWALLOWING.isdisjoint(names)


def _is_shallow(node: ast.AST) -> bool:
    """Which of the user's own classes a result has can be its whole point, so only built-in types count."""
    match node:
        case ast.Assert(test=test):
            return _is_shallow(test)
        case ast.BoolOp(op=op, values=values):
            return (any if isinstance(op, ast.Or) else all)(map(_is_shallow, values))
        case ast.Compare(ops=[ast.IsNot() | ast.NotEq()], comparators=[ast.Constant(value=None)]):
            return True
        case ast.Compare(left=ast.Call(func=ast.Name(id="type")), comparators=[kind]):
            return _is_fixed(kind, set(dir(builtins)))
        case ast.Call(func=called, args=[_, kind, *_]) if _last_name(called) in ("isinstance", "assertIsInstance"):
            return _is_fixed(kind, set(dir(builtins)))
    return isinstance(node, ast.Call) and _last_name(node.func) == "assertIsNotNone"


def _opposed(first: ast.expr, second: ast.expr) -> bool:
    """As `x` and `not x`, or `x == 1` and `x != 1`."""
    one, other = ast.unparse(first), ast.unparse(second)
    return other == f"not {one}" or any(other == one.replace(*pair, 1) != one for pair in _OPPOSITES)


def _always_holds(node: ast.AST, fixed: set[str]) -> bool:
    match node:
        case ast.Assert(test=ast.Constant(value=value)):
            return bool(value)  # `assert False` marks a line that must not be reached.
        case ast.Assert(test=test):
            return _always_holds(test, fixed) if not isinstance(test, ast.Call) else _is_fixed(test, fixed)
        case ast.Call(args=arguments) if is_assertion(node):
            is_same = len(arguments) == 2 and ast.dump(arguments[0]) == ast.dump(arguments[1])
            compares = _last_name(node.func).startswith("assert") and not _last_name(node.func).startswith("assert_")
            is_plain = compares and "Raises" not in _last_name(node.func) and "Warns" not in _last_name(node.func)
            return is_same or (is_plain and all(_is_fixed(each, fixed) for each in arguments))
        case ast.BoolOp(op=ast.Or(), values=values) if any(_opposed(*pair) for pair in permutations(values, 2)):
            return True
        case ast.BoolOp(op=op, values=values):
            return (any if isinstance(op, ast.Or) else all)(_always_holds(value, fixed) for value in values)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if ast.dump(left) == ast.dump(right):
            return not isinstance(op, ast.NotEq | ast.IsNot)  # Two calls can be meant to differ.
        case ast.Compare(left=ast.Call(func=ast.Name("len")), ops=[ast.GtE()], comparators=[ast.Constant(value=0)]):
            return True
        case ast.Tuple() | ast.List() | ast.Lambda() | ast.GeneratorExp():
            return True
    return isinstance(node, ast.expr) and _is_fixed(node, fixed)


def _is_fixed(node: ast.AST, fixed: set[str]) -> bool:
    parts = list(ast.walk(node))
    of_self = any(isinstance(each, ast.Attribute) and _last_name(each.value) == "self" for each in parts)
    return not of_self and all(each.id in fixed for each in parts if isinstance(each, ast.Name))


def syntax_flaws(code: str) -> list[Flaw]:
    """None for a file that parses and holds a statement."""
    if not (error := _error(code)):
        return [] if parse(code).body else [Flaw(Mode.EMPTY, "the file holds no code")]
    flaws = []
    if (bare := _without_prose(code)) != code:
        flaws.append(Flaw(Mode.PROSE, "the file holds prose or a Markdown fence"))
    if error := _error(bare):
        where = f"line {error.lineno}: {error.msg}" if error.lineno else error.msg
        is_cut = _stops_short(bare, error)
        flaws.append(Flaw(Mode.TRUNCATED, f"it is cut off ({where})") if is_cut else Flaw(Mode.MALFORMED, where))
    return flaws


def salvaged(code: str) -> str:
    """The file less its prose, and less each top-level statement that does not parse."""
    code = _without_prose(code) if _error(code) else code
    for _ in range(MAX_REPAIRS):
        if not (error := _error(code)):
            return code
        lines = code.split("\n")
        at = min(error.lineno or 1, len(lines)) - 1
        starts = [n for n, line in enumerate(lines) if re.match(r"[\w@]", line) and not (n and lines[n - 1][:1] == "@")]
        start = max((n for n in starts if n <= at), default=0)
        code = "\n".join(lines[:start] + lines[min((n for n in starts if n > at), default=len(lines)) :])
    return ""


def _error(code: str) -> SyntaxError | None:
    try:
        parse(code)
    except SyntaxError as error:
        return error
    return None


def _without_prose(code: str) -> str:
    """Prose becomes blank lines, so that the others keep their numbers."""
    if blocks := list(_FENCED.finditer(code)):
        kept, end = "", 0
        for block in blocks:
            kept, end = kept + "\n" * code.count("\n", end, block.start(1)) + block[1], block.end(1)
        return kept
    lines = code.split("\n")
    for _ in range(MAX_REPAIRS):
        at = (error.lineno or 0) - 1 if (error := _error("\n".join(lines))) else -1
        if not 0 <= at < len(lines) or _STATEMENT.match(text := lines[at].strip()) or not _SENTENCE.fullmatch(text):
            break
        lines[at] = ""
    return "\n".join(lines)


def _stops_short(code: str, error: SyntaxError) -> bool:
    """The fault is in the last statement, and more text could mend it."""
    lines = code.rstrip().split("\n")
    after = lines[error.lineno or 0 :]
    if any(phrase in error.msg for phrase in _LEFT_OPEN):
        return "triple" in error.msg or not any(re.match(r"\s*(?:def|class|assert) ", line) for line in after)
    if "unmatched" in error.msg or "does not match" in error.msg:
        return False
    return not after and ((error.offset or 0) >= len(lines[-1]) or error.msg.startswith(("unterminated", "expected")))
