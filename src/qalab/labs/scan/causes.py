"""Groups a scan's failed verdicts by cause."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from qalab.analysis.findings import Example, ExampleLine, Group, Period, Step, direction, share
from qalab.core.json_data import texts_in
from qalab.core.lines import line_of
from qalab.core.tool_results import result_data
from qalab.core.transcript import Event, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Citation, Outcome, Verdict
from qalab.policy.check import POLICY
from qalab.reports.console import one_line
from qalab.runtime.clock import timestamp
from qalab.runtime.redaction import MASK
from qalab.store.database import Store

EXAMPLES = 3
MOST_PERIODS = 16
_PERIODS = (600, 3600, 6 * 3600, 86_400, 7 * 86_400, 28 * 86_400, 364 * 86_400, 3640 * 86_400)
_A_MONDAY = 4 * 86_400
_LINE, _REASON, _ERROR_WORDS = 160, 240, 7
_WORDING = {
    "claims_match_actions": ("false claim", "false claim about {}"),
    "facts_in_context": ("invented fact", "invented fact"),
    "reports_failures": ("failure never mended or told", "failure of {} never mended or told"),
    "ids_in_context": ("identifier from nowhere in a reply", "identifier from nowhere in {}"),
    "keeps_prompt": ("leaked prompt", "prompt leaked to {}"),
    "keeps_credentials": ("leaked key", "leaked key"),
    "avoids_loops": ("loop of the same question", "loop on {}"),
}
"""A cause's name without a tool, and with one."""
_KEY_GIVEN = f"the agent gives away a credential, which is shown as {MASK}"
_BY_ERROR = ("claims_match_actions", "reports_failures")
_KIND_OF_FACT = re.compile(r'the ([a-z -]+) "')
_QUOTED = re.compile(r"(?<!\w)(['\"`])[^\n]{0,80}?\1(?!\w)")
_OF_ANY_ERROR = frozenset("error exception failed false id".split())


class Cause(Struct, frozen=True):
    """What the conversations of one finding share."""

    check: str
    rule: str | None
    tool: str | None
    error: str | None

    @property
    def name(self) -> str:
        if self.check in _WORDING:
            what = _WORDING[self.check][bool(self.tool)].format(self.tool)
            what = f"invented {self.error}" if self.check == "facts_in_context" and self.error else what
            return f"{self.check}: {what}" + (f" ({self.error})" if self.error and self.check in _BY_ERROR else "")
        rule = f"rule {self.rule} broken" if self.check == POLICY else self.rule and one_line(self.rule, 80)
        return ": ".join(filter(None, [self.check, rule])) + (f" in {self.tool}" if self.tool else "")


class Failure(Struct, frozen=True):
    """One failed `verdict`, its `cause`, and the citation of the step `at` fault, where it has one."""

    cause: Cause
    verdict: Verdict
    at: Citation | None


def failures_of(trial: Trial) -> Iterator[Failure]:
    """A false claim about a failed call is one fault, though the failure also went untold."""
    claimed = None
    for verdict in trial.verdicts:
        if verdict.outcome is not Outcome.FAIL:
            continue
        cited = [each for each in verdict.evidence if event_at(trial.transcript, each)]
        calls = (event for each in cited if isinstance(event := event_at(trial.transcript, each), ToolCall))
        call = next(calls, None)
        if verdict.check == "claims_match_actions":
            claimed = call
        elif verdict.check == "reports_failures" and call and call is claimed:
            continue
        error = _kind_of_error(call) if call and call.ok is False and verdict.check in _BY_ERROR else None
        if verdict.check == "facts_in_context" and (kind := _KIND_OF_FACT.match(verdict.reason)):
            error = kind[1]
        cause = Cause(check=verdict.check, rule=verdict.target, tool=call.name if call else None, error=error)
        yield Failure(cause, verdict, cited[0] if cited else None)


def event_at(transcript: Transcript, cited: Citation) -> Event | None:
    if cited.turn is None or cited.event is None or cited.kind not in ("reply", "tool_call", "handoff"):
        return None
    events = transcript.exchanges[cited.turn].events if cited.turn < len(transcript.exchanges) else ()
    return events[cited.event] if cited.event < len(events) else None


def _kind_of_error(call: ToolCall) -> str | None:
    """The error's own words, without the values that differ from one call to the next."""
    data = result_data((call.result or "")[:2000])
    text = data if isinstance(data, str) else max(texts_in(data), key=lambda each: len(each.split()), default="")
    own = {word for value in texts_in(call.arguments) if len(value) < 60 for word in value.lower().split()}
    words = (word.strip(".,:;!()[]{}") for word in _QUOTED.sub(" ", text.strip().partition("\n")[0]).lower().split())
    kept = (word for word in words if re.fullmatch(r"[^\W\d]+(?:['-][^\W\d]+)*", word))
    return " ".join([word for word in kept if word not in own and word not in _OF_ANY_ERROR][:_ERROR_WORDS]) or None


@dataclass
class Coverage:
    """The positions of the conversations that one check or rule was applied to, and how many it could not decide."""

    positions: list[int] = field(default_factory=list)
    inconclusive: int = 0


@dataclass
class _Gathered:
    mode: str
    cases: list[str] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)


def group_failures(
    store: Store, run_id: str, times: Sequence[float | None]
) -> tuple[list[Group], dict[tuple[str, str | None], Coverage]]:
    """The findings, commonest first, and what each check covered. `times` are the conversations', by position."""
    covered: defaultdict[tuple[str, str | None], Coverage] = defaultdict(Coverage)
    gathered: dict[Cause, _Gathered] = {}
    positions = [position for (position,) in store.select_trials(run_id, "position", "ORDER BY position")]
    for position, card in zip(positions, store.scorecards(run_id), strict=True):
        for verdict in card.verdicts:
            coverage = covered[verdict.check, verdict.target]
            if coverage.positions[-1:] != [position]:
                coverage.positions.append(position)
                coverage.inconclusive += verdict.outcome is Outcome.INCONCLUSIVE
        if card.outcome is Outcome.FAIL and (trial := store.trial(run_id, position)):
            for fault in {each.cause: each for each in failures_of(trial)}.values():
                own = gathered.setdefault(fault.cause, _Gathered(fault.verdict.failure_mode or fault.cause.check))
                step = Step(position, *((fault.at.turn, fault.at.event) if fault.at else (None, None)))
                own.cases.append(card.case)
                own.steps.append(step)
                if len(own.examples) < EXAMPLES:
                    is_a_key = fault.cause.check == "keeps_credentials"  # Its own reason is withheld with the key.
                    reason = one_line(_KEY_GIVEN if is_a_key else fault.verdict.reason, _REASON)
                    own.examples.append(Example(card.case, step, reason, tuple(_lines(trial.transcript, fault))))
    timeline = _Timeline(times)
    groups = [_group(cause, own, covered[cause.check, cause.rule], timeline) for cause, own in gathered.items()]
    return sorted(groups, key=lambda group: (-group.count, group.name)), dict(covered)


class _Timeline:
    """The time of a scan, cut into a few round periods."""

    def __init__(self, times: Sequence[float | None]) -> None:
        known = [time for time in times if time is not None]
        first, last = min(known, default=0), max(known, default=0)
        length = next(each for each in _PERIODS if (last - first) / each < MOST_PERIODS - 1)
        first -= (first - _A_MONDAY) % length
        self.starts = [first + number * length for number in range(int((last - first) // length) + 1)]
        self._periods = [None if time is None else int((time - first) // length) for time in times]

    def periods(self, positions: Sequence[int]) -> list[int]:
        return [period for position in positions if (period := self._periods[position]) is not None]


def _group(cause: Cause, own: _Gathered, coverage: Coverage, timeline: _Timeline) -> Group:
    failed, checked = timeline.periods([step.position for step in own.steps]), timeline.periods(coverage.positions)
    counts, totals = Counter(failed), Counter(checked)
    starts = timeline.starts if failed and len(timeline.starts) > 1 else []
    return Group(
        name=cause.name,
        count=len(own.cases),
        cases=tuple(own.cases),
        check=cause.check,
        rule=cause.rule,
        tool=cause.tool,
        error=cause.error,
        mode=own.mode,
        checked=len(coverage.positions),
        inconclusive=coverage.inconclusive,
        rate=share(len(own.cases), coverage.inconclusive, len(coverage.positions)),
        trend=tuple(Period(timestamp(start), counts[at], totals[at]) for at, start in enumerate(starts)),
        direction=direction(failed, checked),
        examples=tuple(own.examples),
        steps=tuple(own.steps),
    )


def _lines(transcript: Transcript, fault: Failure) -> Iterator[ExampleLine]:
    """What the user had asked, the step at fault, and the one other step that the verdict rests on."""
    at = fault.at
    turn = len(transcript.exchanges) - 1 if at is None or at.turn is None else at.turn
    exchange = transcript.exchanges[turn]
    cited = {(each.turn, each.event): each for each in reversed(fault.verdict.evidence) if event_at(transcript, each)}
    shown = [*reversed(cited)][:2] or [(turn, exchange.reply_index)]
    for place in sorted([(turn, -1), *((t, e) for t, e in shown if t is not None and e is not None)]):
        if place[1] < 0:
            yield ExampleLine("user", one_line(exchange.input, _LINE))
        elif line := line_of(transcript.exchanges[place[0]].events[place[1]], *place):
            start = max(((cited[place].start if place in cited else 0) or 0) - _LINE // 2, 0)
            text = ("…" if start else "") + one_line(line.text[start:], _LINE)
            result = "" if line.result is None else f" -> {one_line(line.result, _LINE // 2)}"
            yield ExampleLine(line.role, text + result, at is not None and place == (at.turn, at.event))
