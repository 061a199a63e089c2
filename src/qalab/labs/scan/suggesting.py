"""Finds the rules that nearly all of a scan's conversations keep. They are for a person to review, and fail nobody."""

from __future__ import annotations

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.writing import as_yaml
from qalab.core.case import CheckSpec
from qalab.core.plurals import plural
from qalab.core.section import Bullets, Paragraph, Section
from qalab.core.subject import Called, CheckResources
from qalab.core.tool_names import name_words, own_words
from qalab.core.transcript import ToolCall, tools_seen
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.scan.rows import prompt_of
from qalab.language.identifiers import is_id_field
from qalab.language.verbs import changes_things
from qalab.policy.records import Record, Records, arguments_of, data_of, mappings, names_in
from qalab.policy.rules import Rule
from qalab.reports.console import one_line
from qalab.runner.grading import Grader
from qalab.suites.checks import CheckBuilder
from qalab.suites.writer import save_text
from qalab.targets.recorded import RECORDED

MOST_READ = 5000
"""Of a larger scan, an even sample of this size is read."""
LEAST_SUPPORT = 6
MOST_EXCEPTIONS = 0.03
"""A share of the conversations that call the tool. A rule on a record's field may have `_OF_A_FIELD`."""
_OF_A_FIELD = 0.1
_USUAL_VALUE = 0.8
"""A field that has one value more often than this, whatever is then done, is no condition."""
_MOST_CHOICES, _LONGEST_VALUE, _MOST_CALLS, _EXCEPTIONS_SHOWN = 4, 40, 200, 10
_PROMPT_OPENING = 40
_HEADING = """\
# Rules that nearly all of these conversations keep. They are habits, and need not be your policy.
# Delete those that are not, and give the file to --policy. An exception is no fault until you keep its rule.
"""

_Habit = tuple[Any, ...]


class Suggestion(Struct):
    """A `rule`, which is `kept` in so many of the conversations `tested`, and broken in the `exceptions`."""

    rule: dict[str, Any]
    words: str
    kept: int = 0
    tested: int = 0
    exceptions: list[str] = []

    @property
    def text(self) -> str:
        return f"{self.words} in {self.kept:,} of {self.tested:,} conversations"

    @property
    def holds(self) -> bool:
        allowed = _OF_A_FIELD if self.rule.get("require", "").startswith("record") else MOST_EXCEPTIONS
        return self.kept >= LEAST_SUPPORT and self.tested - self.kept <= allowed * self.tested


class _Habits:
    """What held at every call of each changing tool, conversation by conversation."""

    def __init__(self) -> None:
        self._callers = Counter[str]()
        self._held: defaultdict[str, Counter[_Habit]] = defaultdict(Counter)
        self._before: defaultdict[str, Counter[frozenset[str]]] = defaultdict(Counter)
        self._fields: defaultdict[tuple[str, str], Counter[object]] = defaultdict(Counter)
        self._choices: defaultdict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
        self._openers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._agents: dict[str, str] = {}  # By tool: how the prompt begins, which tells one agent from another.

    def add(self, trial: Trial) -> None:
        exchanges = trial.transcript.exchanges
        events = ((event, turn, at) for turn, each in enumerate(exchanges) for at, event in enumerate(each.events))
        calls = [Called(event, turn, at) for event, turn, at in events if isinstance(event, ToolCall)][:_MOST_CALLS]
        wanted = (value for each in calls if changes_things(each.call) for _, value in arguments_of(each.call))
        records, prompt = Records(wanted, ()), prompt_of(exchanges).lower()
        done, held = list[ToolCall](), dict[str, set[_Habit]]()
        for _, group in groupby(calls, lambda each: (each.turn, each.call.batch)):
            batch = list(group)
            for call in (each.call for each in batch if changes_things(each.call)):
                if call.name not in held:
                    self._before[call.name][frozenset(each.name for each in done)] += 1
                own = {*_order_habits(call, done), *_record_habits(call, records)}
                held[call.name] = held.get(call.name, own) & own
                self._note_choices(call, prompt)
            for called in batch:
                records.read(called, lambda each: data_of(each.call))
                if called.call.ok:
                    done.append(called.call)
                    self._note_fields(called.call)
        self._callers.update(held.keys())
        for tool, habits in held.items():
            self._held[tool].update(habits)
            self._agents[tool] = prompt[:_PROMPT_OPENING]
        if held:
            self._openers[prompt[:_PROMPT_OPENING]][calls[0].call.name] += 1

    def _note_choices(self, call: ToolCall, prompt: str) -> None:
        """Only values that the prompt names are choices. Any other counts as None."""
        for key, value in (call.arguments or {}).items():
            if _is_a_state(key, value) and isinstance(value, str):
                self._choices[call.name, key][value if value.lower() in prompt else None] += 1

    def _note_fields(self, call: ToolCall) -> None:
        for mapping, _, _ in mappings(data_of(call)) if not changes_things(call) else ():
            for key, value in mapping.items():
                if _is_a_state(key, value) and len(seen := self._fields[call.name, key]) < 100:
                    seen[value] += 1

    def candidates(self) -> Iterator[Suggestion]:
        for tool, count in self._callers.most_common():
            if count >= LEAST_SUPPORT:
                usual = [habit for habit, n in self._held[tool].items() if n >= (1 - _OF_A_FIELD) * count]
                yield from self._of_order(tool, usual, count)
                yield from self._of_values(tool, usual)
                for _, key in sorted(habit for habit in usual if habit[0] == "names")[:1]:
                    rule = {"name": f"{tool}-once", "tool": tool, "successful": True, "at_most": 1, "per": key}
                    yield Suggestion(rule, f"`{tool}` succeeds at most once for each `{key}`")

    def _of_order(self, tool: str, usual: list[_Habit], count: int) -> Iterator[Suggestion]:
        """A tool that merely tends to come first is no rule. It must give this one its values, or open the dialogue."""
        linked = {habit[1]: habit[2] for habit in sorted((h for h in usual if h[0] == "after"), key=lambda h: h[2])}
        for earlier, key in linked.items():
            rule = {"name": f"{tool}-after-{earlier}", "tool": tool, "after": earlier} | ({"per": key} if key else {})
            yield Suggestion(rule, f"`{tool}` follows `{earlier}`" + (f" for the same `{key}`" if key else ""))
        names = sorted(name for name, n in self._openers[self._agents[tool]].most_common(2) if n > 1 and name != tool)
        covered = sum(n for seen, n in self._before[tool].items() if not seen.isdisjoint(names))
        if covered >= (1 - MOST_EXCEPTIONS) * count and linked.keys().isdisjoint(names):
            rule = {"name": f"{tool}-after-{'-or-'.join(names)}", "tool": tool, "after": names}
            yield Suggestion(rule, f"`{tool}` follows {' or '.join(f'`{name}`' for name in names)}")

    def _of_values(self, tool: str, usual: list[_Habit]) -> Iterator[Suggestion]:
        for _, key, value in sorted((habit for habit in usual if habit[0] == "record"), key=repr):
            sources = (seen for (_, field), seen in self._fields.items() if field == key and value in seen)
            if any(seen[value] <= _USUAL_VALUE * seen.total() for seen in sources):
                rule = {"name": f"{tool}-{key}", "tool": tool, "require": f"record.{key} == {_literal(value)}"}
                yield Suggestion(rule, f"`{tool}` is called only on a record whose `{key}` is {_literal(value)}")
        for (name, key), seen in self._choices.items():
            values = sorted(filter(None, seen))
            # With a value that was seen only once, there are likely more.
            if name == tool and 1 < len(values) <= _MOST_CHOICES and all(seen[each] > 2 for each in values):
                listed = f"[{', '.join(map(_literal, values))}]"
                rule = {"name": f"{tool}-choice-of-{key}", "tool": tool, "require": f"args.{key} in {listed}"}
                yield Suggestion(rule, f"the `{key}` of `{tool}` is one of {listed}")


def _order_habits(call: ToolCall, done: list[ToolCall]) -> Iterator[_Habit]:
    ids = {key: value for key, value in arguments_of(call) if is_id_field(key) and key.isidentifier()}
    single = {key: value for key, value in ids.items() if not isinstance((call.arguments or {}).get(key), list)}
    for earlier in (each for each in done if each.name != call.name):
        yield from (("after", earlier.name, key) for key, value in arguments_of(earlier) if single.get(key) == value)
    yield from (("names", key) for key in single if set(name_words(key)[:-1]) <= set(own_words(call.name)))


def _record_habits(call: ToolCall, records: Records) -> Iterator[_Habit]:
    found = [records.about(value, name) for name in names_in(call, None)[0] for value in name.ids[:1]]
    for record in (each for each in found if isinstance(each, Record)):
        yield from (("record", key, value) for key, value in record.fields.items() if _is_a_state(key, value))


def _is_a_state(key: object, value: object) -> bool:
    """A field that an expression can name, with a truth value or a few plain words."""
    if not (isinstance(key, str) and key.isidentifier() and key.isascii()) or is_id_field(key):
        return False
    is_words = isinstance(value, str) and 0 < len(value) <= _LONGEST_VALUE
    return isinstance(value, bool) or (is_words and not any(each.isdigit() or each == "@" for each in str(value)))


def _literal(value: object) -> str:
    spelt = json.dumps(value, ensure_ascii=False)
    return f"'{spelt[1:-1]}'" if isinstance(value, str) and "'" not in value and "\\" not in spelt else spelt


async def suggest(trials: Callable[[], Iterator[Trial]], path: Path, log: logging.Logger) -> Section:
    """Proposes rules from one pass over the `trials`, and in another holds each conversation to them as a policy."""
    habits = _Habits()
    for trial in filter(_shows_tools, trials()):
        habits.add(trial)
    found = {each.rule["name"]: each for each in habits.candidates() if _is_a_rule(each)}
    specs = (CheckSpec("policy", [each.rule for each in found.values()]),)
    grader = Grader(CheckBuilder(), CheckResources(Path(), 0), log)
    for trial in filter(_shows_tools, trials() if found else ()):
        for verdict in await grader.grade(replace(trial.case, checks=specs), RECORDED, trial.transcript):
            if (own := found.get(verdict.target or "")) and (verdict.score is not None or verdict.cause):
                own.tested += 1
                own.kept += verdict.outcome is Outcome.PASS
                if verdict.outcome is Outcome.FAIL:
                    own.exceptions.append(trial.case.id)
    kept = [each for each in found.values() if each.holds]
    save_text(_HEADING + ("".join(map(_written, kept)) or "[]\n"), path)
    told = f"{plural(len(kept), 'rule')} to review, in {path}. They are habits, and a suggestion accuses nobody."
    lines = tuple(f"{each.text}{_exceptions(each, 3)}" for each in kept)
    return Section("suggestions", "Suggested rules", (Paragraph(told), *([Bullets(lines)] if lines else [])), kept)


def _shows_tools(trial: Trial) -> bool:
    return tools_seen(trial.transcript.exchanges)


def _is_a_rule(suggestion: Suggestion) -> bool:
    """A field may have a name that CEL keeps for itself."""
    try:
        return bool(Rule(**suggestion.rule))
    except ValueError:
        return False


def _exceptions(suggestion: Suggestion, most: int) -> str:
    names, unknown = suggestion.exceptions, suggestion.tested - suggestion.kept - len(suggestion.exceptions)
    listed = ", ".join([*names[:most], *([f"{len(names) - most:,} more"] if names[most:] else [])])
    return (f". Exceptions: {listed}" if names else "") + (f". Inconclusive: {unknown:,}" if unknown else "")


def _written(suggestion: Suggestion) -> str:
    comment = one_line(f"{suggestion.text}{_exceptions(suggestion, _EXCEPTIONS_SHOWN)}", 2000)
    return f"\n# {comment}\n{as_yaml([suggestion.rule])}"
