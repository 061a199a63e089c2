"""What an agent had learnt at one point of a conversation, and what an expression makes of it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec import Struct

from qalab.core.codec import as_text
from qalab.core.errors import Cause, unknown
from qalab.core.subject import MAX_QUOTE, Called
from qalab.core.verdict import Citation
from qalab.policy.expression import Expression, Undefined
from qalab.policy.records import Name, Record, Records, arguments_of, data_of, names_in
from qalab.policy.spelling import meant, same_job

UNSEEN_CALLS = "the agent's tool calls could not all be seen"
_SHOWN = 60


class Answer(Struct, frozen=True):
    """Whether something `holds`, or None with a `cause` where that cannot be told. `why` says it in words.

    It is `unchecked` where the agent had not read what was needed. `is_rules_fault` marks a doubt that comes from how
    the rule is written, under its `key` if that is not the one being tested. `evidence` quotes what was read.
    """

    holds: bool | None
    why: str = ""
    evidence: tuple[Citation, ...] = ()
    cause: Cause | None = None
    unchecked: bool = False
    is_rules_fault: bool = False
    key: str | None = None


HOLDS = Answer(True)


def unseen(why: str) -> Answer:
    return Answer(None, why, cause=Cause.UNSEEN)


def faulty(why: str, evidence: tuple[Citation, ...] = ()) -> Answer:
    return Answer(None, why, evidence, cause=Cause.CHECK_ERROR, is_rules_fault=True)


def worst(answers: Iterable[Answer]) -> Answer:
    """The first breach, after which no more are drawn. Else the first doubt, or else the first of all."""
    others = []
    for answer in answers:
        if answer.holds is False:
            return answer
        others.append(answer)
    return min(others, key=lambda answer: answer.holds is not None, default=HOLDS)


def _called_instead(name: str, other: str) -> Answer:
    advice = "If they are two tools, declare them under the target's 'tools'"
    return faulty(f"the rule names {name!r}, but the agent called {other!r}. {advice}")


def cite_result(called: Called, quote: str | None = None) -> Citation:
    """The result of a call, from a little before the `quote` if it has that."""
    result = called.call.result or ""
    start = max(result.find(quote) - _SHOWN, 0) if quote and len(result) > MAX_QUOTE else 0
    return Citation("source", result[start : start + MAX_QUOTE], called.turn, called.event, span=called.call.span)


class Reading:
    """The results that have come back so far.

    `tools` are all that the conversation calls, `declared` those known to exist, and `asked` the calls whose records
    will be asked for, each with a rule's `about`. `ruled` are the tools that the policy names itself, and so tells
    apart. `is_whole` says that no call so far can have been missed.
    """

    def __init__(
        self,
        tools: Collection[str],
        declared: Collection[str],
        asked: Iterable[tuple[Called, str | None]],
        values: Mapping[str, Any],
        documents: Iterable[str] = (),
        ruled: Collection[str] = (),
    ) -> None:
        self._tools, self._declared, self._vars, self._ruled = tools, declared, values, ruled
        self._names = {(each.turn, each.event, about): names_in(each.call, about) for each, about in asked}
        wanted = (value for names, _ in self._names.values() for name in names for value in name.ids)
        self._records, self._unread = Records(wanted, documents), list[Called]()
        self._data: dict[tuple[int, int], Any] = {}
        self._latest: dict[str, Called] = {}
        self._doubtful: dict[str, Called] = {}
        self._by_value: defaultdict[tuple[str, str | None], dict[bool | None, Called]] = defaultdict(dict)
        self.is_whole = True

    def add(self, called: Called, *, by_value: bool) -> None:
        call = called.call
        if call.ok is False:
            return
        self._unread.append(called)
        if call.ok and call.result is not None:
            self._latest[call.name] = called
            self._doubtful.pop(call.name, None)
        else:
            self._doubtful[call.name] = called
        self._by_value[call.name, None][call.ok] = called
        for _, value in arguments_of(call) if by_value else ():
            self._by_value[call.name, value][call.ok] = called
        if call.arguments is None:
            self._by_value[call.name, ""][None] = called

    def data(self, called: Called) -> Any:
        if (place := (called.turn, called.event)) not in self._data:
            self._data[place] = data_of(called.call)
        return self._data[place]

    def misspelling(self, names: Iterable[str]) -> Answer | None:
        """A tool that is not among those declared or, where none is, that is spelt nearly as one that was called."""
        for name in names:
            if name in self._tools or name in self._declared:
                continue
            if self._declared:
                return faulty(unknown("tool", name, self._declared))
            if other := meant(name, self._tools):
                return _called_instead(name, other)
        return None

    def _misnaming(self, names: Collection[str]) -> Answer | None:
        """Before an agent is blamed for leaving out a tool that is not known to exist: what may have done its job."""
        if (misspelt := self.misspelling(names)) or self._declared or any(name in self._tools for name in names):
            return misspelt
        done = [tool for tool in self._tools if tool not in self._ruled and self._by_value.get((tool, None))]
        return next((_called_instead(name, other) for name in names if (other := same_job(name, done))), None)

    def success(self, tools: list[str], value: str | None = None) -> Answer:
        """Whether one of the tools has been called with success, and with this among its arguments."""
        calls = [self._by_value.get((tool, value), {}) for tool in tools]
        if done := next((each[True] for each in calls if True in each), None):
            return Answer(True, evidence=(done.cite(),))
        calls += [self._by_value.get((tool, ""), {}) for tool in tools]
        if doubted := next((each[None] for each in calls if None in each), None):
            return unseen(f"it cannot be told whether {doubted.call.written:.120} succeeded")
        return self._misnaming(tools) or (Answer(False) if self.is_whole else unseen(UNSEEN_CALLS))

    def of_call(self, expression: Expression, called: Called, about: str | None) -> Answer:
        """The expression's value for a call. Where the call names several things, it must hold for each."""
        if called.call.result is None and "result" in expression.variables:
            return unseen(f"the result of {called.call.name} could not be seen")
        if called.call.arguments is None and not expression.variables.isdisjoint(("args", "record")):
            return unseen(f"the arguments of {called.call.name} could not be seen")
        if "record" not in expression.variables:
            return self.evaluate(expression, called, None)
        for each in self._unread:
            self._records.read(each, self.data)
        self._unread.clear()
        names, are_ids = self._names[called.turn, called.event, about]
        if not names:
            lacking = f"no argument {about!r}" if about else "no argument that names a record"
            return self.evaluate(expression, called, faulty(f"{called.call.name} had {lacking}"))
        read = [(name, [self._records.about(value, name) for value in name.ids]) for name in names]
        known = [(name, found) for name, found in read if any(each is not None for each in found)]
        needed = set(expression.fields("record"))
        fitting = [pair for pair in known if any(isinstance(r, Record) and needed <= r.fields.keys() for r in pair[1])]
        chosen = _most_specific(fitting) or known or read[:1]
        if not (known or are_ids) and len(read) > 1:
            chosen = [max(read, key=lambda pair: any(map(str.isdigit, pair[0].ids[0])) and " " not in pair[0].ids[0])]
        answers = [self._for_each(expression, called, name, found) for name, found in chosen]
        if len({answer.holds for answer in answers}) == 1:
            return answers[0]
        choices = " or ".join(name.argument for name, _ in chosen)
        return faulty(f"`record` could be that of {choices}. Say which with 'about'")

    def _for_each(self, expression: Expression, called: Called, name: Name, found: list[Record | str | None]) -> Answer:
        answers = []
        for value, record in zip(name.written, found, strict=True):
            if not self.is_whole or isinstance(record, str):
                answers.append(
                    self.evaluate(expression, called, unseen(str(record) if self.is_whole else UNSEEN_CALLS))
                )
            else:
                unread = Answer(False, f"it had not read the record of {name.argument} {value!r}", unchecked=True)
                answers.append(self.evaluate(expression, called, record or unread))
        return worst(answers)

    def evaluate(self, expression: Expression, called: Called | None, record: Record | Answer | None) -> Answer:
        """In place of a `record` stands the answer that its lack gives, if the expression turns out to need it."""
        lacks = [record] if isinstance(record, Answer) else []
        results = {}
        for tool in self._tools if expression.reads_whole("results") else expression.fields("results"):
            if lack := self._lack_of_result(tool):
                lacks.append(lack)
            else:
                results[tool] = self.data(self._latest[tool])
        values: dict[str, Any] = {"results": results, "vars": self._vars}
        if called:
            values["args"] = called.call.arguments or {}
            values["result"] = self.data(called) if "result" in expression.variables else None
        if isinstance(record, Record):
            values["record"] = record.fields
        doubt = next((lack for lack in lacks if lack.holds is None), None)
        if doubt and expression.tests_presence:
            return doubt
        try:
            holds = expression.holds(values)
        except Undefined as error:
            return doubt or self._undefined(expression, error, values, record, lacks)
        shown = _shown(expression, values) if not holds else ""
        why = f"{expression.label} is {str(holds).lower()}" + (f", since {shown}" if shown else "")
        return Answer(holds, why, self._sources(expression, record))

    def _lack_of_result(self, tool: str) -> Answer | None:
        if not self.is_whole:
            return unseen(UNSEEN_CALLS)
        if doubted := self._doubtful.get(tool):
            is_unseen = doubted.call.result is None
            return unseen(f"the result of {tool} could not be {'seen' if is_unseen else 'told to be a success'}")
        if tool in self._latest:
            return None
        return self._misnaming([tool]) or Answer(False, f"it had no result of {tool} to check", unchecked=True)

    def _undefined(
        self,
        expression: Expression,
        error: Undefined,
        values: Mapping[str, Any],
        record: Record | Answer | None,
        lacks: list[Answer],
    ) -> Answer:
        """A field that is missing from what was read is a doubt, even if something else was never read."""
        evidence = self._sources(expression, record)
        for path in expression.paths:
            held, steps = _follow(values, path)
            if steps == len(path) or steps < (2 if path[0] == "results" else 1):
                continue
            if path[steps] == error.field or not expression.tests_presence:
                fields = list(map(str, held)) if isinstance(held, dict) else []
                other = meant(path[steps], fields)
                has = f"It has {', '.join(fields):.200}" if fields else f"It is {as_text(held):.{_SHOWN}}"
                advice = f"Did you mean {other!r}?" if other else has
                return faulty(f"{'.'.join(path[:steps])} has no field {path[steps]!r}. {advice}", evidence)
        if lacks and error.field in ("record", *expression.fields("results")):
            return lacks[0]
        shown = _shown(expression, values)
        return faulty(f"{expression.label} has no value: {error}" + (f" ({shown})" if shown else ""), evidence)

    def _sources(self, expression: Expression, record: Record | Answer | None) -> tuple[Citation, ...]:
        sources: dict[tuple[int, int], tuple[Called, str | None]] = {}
        for variable, first, second, *_ in ((*path, None, None) for path in expression.paths):
            called = self._latest.get(str(first)) if variable == "results" else None
            if variable == "record" and isinstance(record, Record):
                called = record.sources.get(str(first)) or next(iter(record.sources.values()), None)
            if called:
                field = first if variable == "record" else second
                sources.setdefault((called.turn, called.event), (called, field and f'"{field}"'))
        return tuple(cite_result(*source) for source in sources.values())


def _most_specific(
    choices: list[tuple[Name, list[Record | str | None]]],
) -> list[tuple[Name, list[Record | str | None]]]:
    """Of an order and the customer whose id it holds, a call acts on the order."""

    def is_held(name: Name) -> bool:
        records = (each for other, found in choices if other != name for each in found if isinstance(each, Record))
        return any(str(value).lower() in name.ids for record in records for value in record.fields.values())

    return [pair for pair in choices if not is_held(pair[0])] or choices


def _follow(values: Mapping[str, Any], path: tuple[str, ...]) -> tuple[Any, int]:
    """The value at the longest start of the path that exists, and that start's length."""
    held: Any = values
    for steps, key in enumerate(path):
        if not isinstance(held, dict) or key not in held:
            return held, steps
        held = held[key]
    return held, len(path)


def _shown(expression: Expression, values: Mapping[str, Any]) -> str:
    """The values that an expression read, for a reason."""
    shown = []
    for path in expression.paths:
        held, steps = _follow(values, path)
        if steps == len(path) > 1:
            text = repr(held) if isinstance(held, str) else as_text(held)
            shown.append(f"{'.'.join(path)} is {text if len(text) <= _SHOWN else text[:_SHOWN] + '…'}")
    return ", ".join(shown)
