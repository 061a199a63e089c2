"""Reads the working that a reply shows, such as "($75 − $30) × 12/30 = $18"."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Sequence

from qalab.language.quantities import Quantity

REACH = 200
_SIGNS = str.maketrans("×·÷−–", "**/--")
_EQUALS = re.compile(r"[=≈→][\s~*+-]{0,6}$")
_WORDS = re.compile(r"/[^\W\d]\w*|(?<=\s)(x|of)(?=\s)|[^\W\d][\w'-]*")
_NO_ARITHMETIC = re.compile(r"[^\d. ()+*/-]")
_OPERATIONS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


def is_shown_result(figure: Quantity, text: str, shown: Sequence[Quantity]) -> bool:
    results = _results(text, figure.span[0], [each for each in shown if each.kind != "date"])
    scales = (1, 100) if figure.kind == "percentage" else (figure.unit,)
    return any(abs(result * scale - figure.value) <= figure.slack + 1e-9 for result in results for scale in scales)


def _results(text: str, start: int, operands: Sequence[Quantity]) -> Iterator[float]:
    """The value of what stands before an equals sign at `start`, read from each place where it may begin.

    It reaches back no further than a figure that is not among the `operands`.
    """
    low = max(start - REACH, text.rfind("\n", max(start - REACH, 0), start) + 1)
    if not (equals := _EQUALS.search(text, low, start)):
        return
    written, at = "", low
    for each in sorted(operands, key=lambda each: each.span):
        if at <= each.span[0] < equals.start():
            value = each.value / 100 if each.kind == "percentage" else each.count
            written, at = f"{written}{_signs(text[at : each.span[0]])} {value:f} ", each.span[1]
    expression = _NO_ARITHMETIC.split(written + _signs(text[at : equals.start()]))[-1]
    for opening in re.finditer(r"\(|(?<![\d.])\d", expression):
        try:
            tree = ast.parse(expression[opening.start() :].strip(), mode="eval").body
            if isinstance(tree, ast.BinOp):
                yield abs(_value(tree))
        except (SyntaxError, LookupError, ZeroDivisionError):
            continue


def _signs(between: str) -> str:
    """Words name the operands, and are dropped. A digit here is of an unbacked figure, and ends the expression."""
    wordless = _WORDS.sub(lambda word: "*" if word[1] else "", between.replace("**", ""))
    return re.sub(r"[\d.]", "#", wordless).translate(_SIGNS).replace("( )", "").replace("()", "")


def _value(node: ast.expr) -> float:
    if isinstance(node, ast.BinOp):
        return _OPERATIONS[type(node.op)](_value(node.left), _value(node.right))
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        return node.value
    raise LookupError(node)
