"""Runs a function and watches which way it goes: its jumps, and how near each comparison came to turning."""

from __future__ import annotations
import __future__

import ast
import operator
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType, ModuleType, TracebackType
from typing import Any

from qalab.labs.testgen.pycode.mutants import Mutant
from qalab.labs.testgen.pycode.search.calling import Result, Timed
from qalab.labs.testgen.pycode.search.kinds import parameters_of
from qalab.labs.testgen.pycode.source import Source, lines_of

FIRST_SECONDS = 0.25
WATCHED_STEPS = 3000
"""After so many lines, a call runs on unwatched, at full speed."""

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "In": lambda a, b: a in b,
    "NotIn": lambda a, b: a not in b,
}
_HOOK = "qalab_compare_"


@dataclass
class Trace:
    """`sides` has how each comparison came out; `leads` is what is new enough to follow up, but worth no test."""

    arcs: Counter[tuple[int, int]] = field(default_factory=Counter)
    sides: set[tuple[Any, ...]] = field(default_factory=set)
    leads: set[tuple[Any, ...]] = field(default_factory=set)
    near: dict[int, list[Any]] = field(default_factory=dict)
    steps: int = 0

    @property
    def is_whole(self) -> bool:
        return self.steps < WATCHED_STEPS


class Subject:
    """One function of a loaded module, whose definitions it swaps for watched or mutated ones."""

    def __init__(self, module: ModuleType, source: Source) -> None:
        (self.name,), self.module = source.names, module
        self.function = getattr(module, self.name)
        self.parameters = parameters_of(self.function)
        self.timed, self._trace = Timed(self.parameters, FIRST_SECONDS), Trace()
        self._flags = __future__.annotations.compiler_flag if "annotations" in vars(module) else 0
        lines, self._texts = source.text.split("\n"), {}
        for span in map(lines_of, source.definitions()):
            self._texts[span] = "\n" * (span.start - 1) + "\n".join(lines[number - 1] for number in span)
        raising = (node for node in ast.walk(ast.parse(source.text)) if isinstance(node, ast.Raise | ast.Assert))
        self._raising = {line for node in raising for line in lines_of(node)}
        vars(module)[_HOOK] = self._compare
        self._watched: dict[str, Any] = {}
        for text in self._texts.values():
            self._watched |= self._defined(ast.fix_missing_locations(_Watcher().visit(ast.parse(text))))

    def call(self, arguments: tuple[Any, ...], replacing: dict[str, Any] | None = None) -> Result:
        with self._using(replacing or {}):
            return self.timed.call(getattr(self.module, self.name), arguments)

    def watch(self, arguments: tuple[Any, ...]) -> Trace:
        self._trace, seconds = Trace(), self.timed.seconds
        self.timed.seconds += 0.02
        sys.settrace(self._enter)
        try:
            self.call(arguments, self._watched)
        finally:
            sys.settrace(None)
            self.timed.seconds = seconds
        self._trace.leads |= {(arc, min(count.bit_length(), 4)) for arc, count in self._trace.arcs.items()}
        return self._trace

    def mutated(self, mutant: Mutant) -> dict[str, Any] | None:
        """What `call` takes to run this mutant. None if it cannot even be defined."""
        try:
            text = next(text for span, text in self._texts.items() if mutant.line in span)
            return self._defined(ast.parse(mutant.applied_to(text)))
        except Exception:
            return None

    def is_meant(self, result: Result) -> bool:
        """A result, or an exception from the code's own `raise`. Any other shows only that the input does not fit."""
        if result.effect != "raises":
            return result.effect != "hangs"
        last: TracebackType = result.value.__traceback__
        while last.tb_next:
            last = last.tb_next
        return last.tb_frame.f_code.co_filename == self.module.__file__ and last.tb_lineno in self._raising

    def _defined(self, tree: ast.Module) -> dict[str, Any]:
        defined: dict[str, Any] = {}
        exec(compile(tree, str(self.module.__file__), "exec", self._flags, True), vars(self.module), defined)
        return {name: each for name, each in defined.items() if not isinstance(each, type)}

    @contextmanager
    def _using(self, definitions: dict[str, Any]) -> Iterator[None]:
        names = vars(self.module)
        kept = {name: names[name] for name in definitions}
        names.update(definitions)
        getattr(names[self.name], "cache_clear", bool)()
        try:
            yield
        finally:
            names.update(kept)

    def _enter(self, frame: FrameType, event: str, argument: object) -> Any:
        if frame.f_code.co_filename != self.module.__file__:
            return None
        trace, last = self._trace, 0

        def step(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal last
            line = frame.f_lineno if event == "line" else 0
            trace.arcs[last, line] += 1
            last, trace.steps = line, trace.steps + 1
            if not trace.is_whole:
                sys.settrace(None)
            return step

        return step

    def _compare(self, site: int, name: str, left: Any, right: Any) -> Any:
        answer, trace = _COMPARISONS[name](left, right), self._trace
        if trace.is_whole and type(answer) is bool:
            trace.sides.add((site, answer))
            if type(left) in (int, float) and type(right) in (int, float) and abs(left) < 1e12 > abs(right):
                gap = left - right
                trace.sides.add((site, "at" if gap == 0 else "over" if gap > 0 else "under"))
                trace.leads.add((site, gap > 0, int(abs(gap)).bit_length()))
                trace.near[site] = [gap, left, right]
            elif isinstance(left, str):
                others = [right] if isinstance(right, str) else list(right)[:12] if name.endswith("In") else []
                trace.near[site] = [each for each in (left, *others) if isinstance(each, str) and len(each) < 20]
        return answer


class _Watcher(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        name = type(node.ops[0]).__name__
        if len(node.ops) > 1 or name not in _COMPARISONS:
            return node
        site = ast.Constant(node.lineno * 1000 + node.col_offset)
        call = ast.Call(ast.Name(_HOOK, ast.Load()), [site, ast.Constant(name), node.left, *node.comparators], [])
        return ast.copy_location(call, node)
