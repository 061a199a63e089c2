"""Mutants: copies of the code, each with one small fault."""

from __future__ import annotations

import ast
import copy
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct

from qalab.labs.testgen.pycode.source import Function, Source, bare_name

MAX_MUTANTS = 100
_WORDING = {"print", "debug", "info", "warning", "warn", "error", "exception", "critical", "log"}
_ORDER = (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq)
_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod)
_SWAPS: dict[type, tuple[type, ...]] = {
    ast.Lt: (ast.LtE, ast.GtE),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.LtE),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
    ast.Pow: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.LShift: (ast.RShift,),
    ast.RShift: (ast.LShift,),
    ast.BitAnd: (ast.BitOr,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitXor: (ast.BitOr,),
}
_PAIRS = "min:max any:all lower:upper startswith:endswith floor:ceil lstrip:rstrip find:rfind isupper:islower"
_OPPOSITES = {a: b for pair in _PAIRS.split() for a, b in (pair.split(":"), pair.split(":")[::-1])}
_ADJUSTING = {"abs", "sorted", "reversed", "round", "set"}
_ADJUSTING_METHODS = {"strip", "lower", "upper", "swapcase", "title", "capitalize", "casefold", "replace"}
_KIN = (("strip", "lstrip", "rstrip"), ("isalpha", "isalnum", "isdigit", "islower"), ("lower", "title", "swapcase"))


class Mutant(Struct, frozen=True):
    """`before` starts at the byte `column` of `line`."""

    line: int
    column: int
    before: str
    after: str

    def applied_to(self, text: str) -> str:
        lines = text.encode().split(b"\n")
        start = sum(len(line) + 1 for line in lines[: self.line - 1]) + self.column
        whole = b"\n".join(lines)
        return (whole[:start] + self.after.encode() + whole[start + len(self.before.encode()) :]).decode()

    def __str__(self) -> str:
        after = self.after[1:-1] if self.after.startswith("(") else self.after
        return f"line {self.line}: {' '.join(self.before.split())} -> {after}"


def mutants_of(source: Source) -> list[Mutant]:
    """Those that tests are scored on. Of very many, always the same sample."""
    return _sample(usual_mutants(source), MAX_MUTANTS)


def usual_mutants(source: Source) -> list[Mutant]:
    return _mutants(source, further=False)


def further_mutants(source: Source, most: int) -> list[Mutant]:
    """Subtler ones, of which many change nothing. They guide the search for inputs, and count in no score."""
    return _sample(_mutants(source, further=True), most)


def harmless_rewrite(source: Source) -> str:
    """The same behaviour from other bytecode and constants. Tests that fail on it would "kill" any mutant."""
    tree = ast.parse(source.text)
    for function in [node for node in ast.walk(tree) if isinstance(node, Function)]:
        function.body.insert(ast.get_docstring(function) is not None, ast.parse("[0.577, 'x'].reverse()").body[0])
    return ast.unparse(tree)


def _sample(mutants: list[Mutant], most: int) -> list[Mutant]:
    chosen = random.Random(0).sample(mutants, most) if len(mutants) > most else mutants
    return sorted(chosen, key=lambda mutant: (mutant.line, mutant.column))


def _mutants(source: Source, *, further: bool) -> list[Mutant]:
    lines = source.text.encode().split(b"\n")
    found: dict[Mutant, None] = {}
    for function in source.functions():
        defaults = filter(None, [*function.args.defaults, *function.args.kw_defaults])
        for parent, node in (pair for part in [*defaults, *function.body] for pair in _places(function, part)):
            for change in (further_changes if further else usual_changes)(node, parent, function):
                after = change if isinstance(node, ast.stmt) else f"({change})"
                found[Mutant(node.lineno, node.col_offset, _segment(lines, node), after)] = None
    return list(found)


def _segment(lines: list[bytes], node: ast.stmt | ast.expr) -> str:
    *whole, last = lines[node.lineno - 1 : node.end_lineno]
    return b"\n".join([*whole, last[: node.end_col_offset]])[node.col_offset :].decode()


def _places(parent: ast.AST, node: ast.AST) -> Iterator[tuple[ast.AST, ast.stmt | ast.expr]]:
    """All but wording, which no test should pin, and what is no part of behaviour."""
    if isinstance(node, ast.Expr) and (isinstance(node.value, ast.Constant) or _only_words(node.value)):
        return
    if isinstance(node, ast.stmt | ast.expr):
        yield parent, node
    if isinstance(node, ast.Raise | ast.JoinedStr):
        return
    for name, value in ast.iter_fields(node):
        if name not in ("annotation", "returns", "decorator_list", "msg", "pattern", "type"):
            for child in value if isinstance(value, list) else [value]:
                yield from _places(node, child) if isinstance(child, ast.AST) else ()


def _only_words(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and bare_name(node.func) in _WORDING


def usual_changes(node: ast.stmt | ast.expr, parent: ast.AST, function: ast.AST) -> Iterator[str]:
    match node:
        # Another operator on texts or lists only raises, so that any test at all would kill it.
        case ast.BinOp(op=ast.Add() | ast.Mult() | ast.Mod()) if _is_sequence(node, function):
            yield ast.unparse(node.left if _is_sequence(node.left, function) else node.right)
        case ast.AugAssign(op=ast.Add()) if _is_sequence(node.target, function) or _is_sequence(node.value, function):
            yield "pass"
        case ast.Compare(ops=ops):
            for index, op in enumerate(ops):
                yield from (_with(node, ops=[*ops[:index], new(), *ops[index + 1 :]]) for new in _SWAPS[type(op)])
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op):
            yield from (_with(node, op=new()) for new in _SWAPS.get(type(op), ()))
        case ast.UnaryOp(operand=operand, op=ast.Not() | ast.USub() | ast.Invert()):
            yield ast.unparse(operand)
        case ast.Constant(value=bool(value)):
            yield repr(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield repr(value + 1)
        case ast.Constant(value=str(value)):
            yield repr("XX" if value != "XX" else "")
        case ast.Call():
            yield from _changed_calls(node)
        case ast.Expr(value=ast.Call() | ast.Await()) | ast.Raise() | ast.Break() | ast.Continue():
            yield "pass"
        case ast.Return(value=ast.expr() as value) if not isinstance(value, ast.Constant):
            yield "return None"
            # 0, "", [] or False: the fault that a test of the result's type lets by.
            if any(isinstance(each, ast.Name) for each in ast.walk(value)):
                yield f"return type({ast.unparse(value)})()"
    if _is_condition(node, parent) and not isinstance(node, ast.Compare | ast.BoolOp | ast.UnaryOp | ast.Constant):
        yield f"not ({ast.unparse(node)})"


def further_changes(node: ast.stmt | ast.expr, parent: ast.AST, function: ast.AST) -> Iterator[str]:
    match node:
        case ast.Compare(ops=[op]) if isinstance(op, _ORDER):
            yield from (_with(node, ops=[new()]) for new in _ORDER if not isinstance(op, new))
        case ast.BinOp(op=op, left=left, right=right):
            yield from (_with(node, op=new()) for new in _ARITHMETIC if not isinstance(op, new))
            yield from (ast.unparse(left), ast.unparse(right), _with(node, left=right, right=left))
        case ast.AugAssign(target=target, value=value):
            yield from ("pass", f"{ast.unparse(target)} = {ast.unparse(value)}")
        case ast.Assign() | ast.Return():
            yield "pass"
        case ast.BoolOp(values=values):
            yield from (_with(node, values=rest) for rest in less_one(values))
        case ast.Constant(value=int(value) | float(value)):
            yield repr(value - 1)
            yield from [repr(value // 2)] if value >= 4 else []
        case ast.Constant(value=str(value)) if 1 < len(value) <= 12:
            yield from (repr("".join(rest)) for rest in less_one(value))
        case ast.List(elts=items, ctx=ast.Load()) | ast.Tuple(elts=items, ctx=ast.Load()) | ast.Set(elts=items):
            yield from (_with(node, elts=rest) for rest in less_one(items))
        case ast.Dict(keys=keys, values=values):
            yield from (_with(node, keys=k, values=v) for k, v in zip(less_one(keys), less_one(values), strict=True))
        case ast.Subscript(value=value, slice=ast.Slice(), ctx=ast.Load()):
            yield ast.unparse(value)
        case ast.Call(func=called, args=arguments, keywords=keywords):
            yield from (_with(node, keywords=rest) for rest in less_one(keywords))
            yield from (_with(node, args=rest) for rest in less_one(arguments))
            yield from (ast.unparse(each) for each in arguments[:1] if not isinstance(each, ast.Starred))
            if isinstance(called, ast.Attribute):
                yield ast.unparse(called.value)
                kin = next((names for names in _KIN if called.attr in names), ())
                yield from (_with(node, func=ast.Attribute(called.value, name)) for name in kin if name != called.attr)
        case ast.JoinedStr(values=parts):
            yield from (_with(node, values=rest) for rest in less_one(parts))
            for at, part in enumerate(parts):
                if isinstance(part, ast.FormattedValue) and part.format_spec:
                    yield _with(node, values=[*parts[:at], ast.FormattedValue(part.value, -1), *parts[at + 1 :]])
        case ast.Name(id=name, ctx=ast.Load()) if name in (variables := _variables(function)):
            at = variables.index(name)  # Those that are bound side by side are the ones that get mixed up.
            yield from (other for other in variables[max(at - 1, 0) : at + 2] if other != name)
            yield from (f"{name} + 1", f"{name} - 1", f"abs({name})", f"{name}[1:]", f"{name}[:-1]")
            yield from (f"{name}.lower()", f"sorted({name})", f"list(dict.fromkeys({name}))")
    if _is_condition(node, parent):
        yield from ("True", "False")


def _changed_calls(node: ast.Call) -> Iterator[str]:
    match node:
        case ast.Call(func=ast.Name(id=name), args=[first, *_]):
            if name in _OPPOSITES:
                yield _with(node, func=ast.Name(_OPPOSITES[name]))
            if name in _ADJUSTING and not isinstance(first, ast.Starred):
                yield ast.unparse(first)
        case ast.Call(func=ast.Attribute(value=owner, attr=name)):
            if name in _OPPOSITES:
                yield _with(node, func=ast.Attribute(owner, _OPPOSITES[name]))
            if name in _ADJUSTING_METHODS:
                yield ast.unparse(owner)


def _is_condition(node: ast.AST, parent: ast.AST) -> bool:
    if isinstance(parent, ast.comprehension):
        return node in parent.ifs
    return isinstance(parent, ast.If | ast.IfExp | ast.While) and node is parent.test


def _is_sequence(node: ast.AST, function: ast.AST | None) -> bool:
    """Whether it is plainly a text or a list."""
    match node:
        case ast.BinOp(left=left, right=right):
            return _is_sequence(left, function) or _is_sequence(right, function)
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name in {"str", "list", "sorted", "chr", "join", *_ADJUSTING_METHODS}
        case ast.Name(id=name) if function:
            assigned = (each for each in ast.walk(function) if isinstance(each, ast.Assign))
            return any(ast.unparse(each.targets[0]) == name and _is_sequence(each.value, None) for each in assigned)
        case ast.Constant(value=str()) | ast.Subscript(slice=ast.Slice()) | ast.JoinedStr() | ast.List():
            return True
    return False


@lru_cache(1)
def _variables(function: ast.AST) -> list[str]:
    bound = (
        node.arg if isinstance(node, ast.arg) else node.id
        for node in ast.walk(function)
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store))
    )
    return list(dict.fromkeys(bound))


def less_one(items: Sequence[Any]) -> Iterator[list[Any]]:
    return ([*items[:index], *items[index + 1 :]] for index in range(len(items)))


def _with(node: ast.AST, **fields: object) -> str:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return ast.unparse(changed)
