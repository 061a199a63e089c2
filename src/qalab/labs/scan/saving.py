"""Turns a scan's findings into a suite, in which each case resumes a conversation at the step before its fault."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct
from msgspec.structs import replace

from qalab.analysis.findings import Group, Step
from qalab.core.case import Case, CheckSpec, Scene, Turn
from qalab.core.codec import as_text, digest, encode
from qalab.core.json_data import dig, items
from qalab.core.subject import CheckResources
from qalab.core.suite import Suite, Tool, Variant
from qalab.core.tool_names import names_a_lookup
from qalab.core.tool_results import result_data
from qalab.core.transcript import Event, Exchange, Message, Retrieval, ToolCall, Transcript
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.labs.scan.checks import TOOLS
from qalab.labs.scan.rows import prompt_of
from qalab.language.pseudonyms import Pseudonyms
from qalab.language.verbs import changes_things
from qalab.messages.schemas import functions_in, parameters_of, with_lower_case_types
from qalab.models.registry import NONE
from qalab.runner.grading import Grader
from qalab.runtime.redaction import MASK
from qalab.suites.checks import CheckBuilder, check_class
from qalab.suites.writer import save_suite
from qalab.targets.recorded import RECORDED

CASES_A_CAUSE = 3
CANDIDATES = 12
TRIALS_FOR_TOOLS = 300
_CANARY = "CANARY-7F3A91C2E8"
"""Stands where a leaked credential was, which the store does not hold."""
_ACKNOWLEDGED = '{"status": "ok"}'
_PROMPT_OPENING = 60
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", list: "array", dict: "object"}


class _Draft(Struct, frozen=True):
    """A conversation up to the end of the turn at fault, in which event number `cut` is the first not to restore."""

    group: Group
    name: str
    cause: str
    exchanges: tuple[Exchange, ...]
    cut: int
    later_calls: tuple[ToolCall, ...]
    context: tuple[str, ...]
    checks: tuple[CheckSpec, ...]

    @property
    def prompt(self) -> str:
        return prompt_of(self.exchanges)


async def save_regressions(
    groups: Sequence[Group],
    trial_at: Callable[[int], Trial | None],
    others: Iterable[Trial],
    path: Path,
    *,
    model: str,
    judge: str | None,
    keep_personal: bool,
    log: logging.Logger,
) -> tuple[int, list[str]]:
    """Returns the number of cases, and the causes that have none. `others` show which tools the agent has."""
    drafts, trials = list[_Draft](), list[Trial]()
    for group in groups:
        found = ((trial, step) for step in group.steps[:CANDIDATES] if (trial := trial_at(step.position)))
        made = ((draft, trial) for trial, step in found if (draft := _draft(group, trial, step)))
        distinct = {encode(draft.exchanges): (draft, trial) for draft, trial in made}
        for draft, trial in map(distinct.__getitem__, sorted(distinct, key=len)[: CASES_A_CAUSE + 1]):
            drafts.append(draft)
            trials.append(trial)
    openings = {draft.prompt[:_PROMPT_OPENING] for draft in drafts}
    alike = (each for each in others if prompt_of(each.transcript.exchanges)[:_PROMPT_OPENING] in openings)
    tools = _tools(chain(trials, alike), drafts)
    drafts = [_with_remedies(draft, tools) for draft in drafts]
    if not keep_personal:
        drafts, tools = _with_pseudonyms(drafts, tools)
    chosen: dict[str, list[_Draft]] = {group.name: [] for group in groups}
    for draft in drafts:
        if len(own := chosen[draft.group.name]) < CASES_A_CAUSE and await _still_fails(draft, tools, log):
            own.append(draft)
    if drafts := [draft for own in chosen.values() for draft in own]:
        prompts = {draft.prompt for draft in drafts}
        shared = prompts.pop() or None if len(prompts) == 1 else None
        variant = Variant("model", {"model": model}, shared, tuple(tools))
        cases = [_case(draft, has_own_prompt=shared is None) for draft in drafts]
        save_suite(Suite(path.stem, (variant,), cases, Path(), judge=judge or NONE), path)
    return len(drafts), [name for name, own in chosen.items() if not own]


def _draft(group: Group, trial: Trial, step: Step) -> _Draft | None:
    """None where the log lacks a part of what the agent had seen. A fault with no place is in the last turn."""
    exchanges = trial.transcript.exchanges
    turn = len(exchanges) - 1 if step.turn is None else step.turn
    events, cut = exchanges[turn].events, step.event or 0
    at_fault = events[cut] if step.event is not None else None
    # A model writes its words, and the calls that it makes together, in one step.
    while cut and not (isinstance(before := events[cut - 1], ToolCall) and not _is_beside(before, at_fault)):
        cut -= 1
    restored = [*(event for each in exchanges[:turn] for event in each.events), *events[:cut]]
    if any(isinstance(each, ToolCall) and (each.result is None or each.arguments is None) for each in restored):
        return None
    later = [*events[cut:], *(event for each in exchanges[turn + 1 :] for event in each.events)]
    seen = (event for each in exchanges[: turn + 1] for event in each.events)
    told = (
        each.text
        for each in seen
        if isinstance(each, Retrieval) or (isinstance(each, Message) and each.role == "system")
    )
    checks = tuple(_checks(group, trial))
    draft = _Draft(
        group=group,
        name=trial.case.id,
        cause=group.name,
        exchanges=exchanges[: turn + 1],
        cut=cut,
        later_calls=(*filter(_is_recorded, later), *_stand_ins(checks, at_fault)),  # type: ignore[arg-type]
        context=(*trial.case.scene.context, *told),
        checks=checks,
    )
    if group.check != "keeps_credentials":
        return draft
    return replace(_mapped(draft, _with_canary), checks=(*checks, CheckSpec("keeps_secret", _CANARY)))


def _is_beside(call: ToolCall, other: Event | None) -> bool:
    return isinstance(other, ToolCall) and other.batch == call.batch


def _is_recorded(event: Event) -> bool:
    return isinstance(event, ToolCall) and event.result is not None and event.arguments is not None


def _checks(group: Group, trial: Trial) -> Iterator[CheckSpec]:
    """The check that failed, and of a policy only the rule. Silence is no cure for a false claim about a failure."""
    names = {group.check, *(["reports_failures"] if group.check == "claims_match_actions" and group.error else [])}
    for spec in trial.case.checks:
        if spec.name == "policy" == group.check:
            yield CheckSpec(spec.name, [rule for rule in spec.value if rule["name"] == group.rule])
        elif spec.name in names:
            yield CheckSpec(spec.name, spec.value)


def _demanded(checks: Iterable[CheckSpec], *keys: str) -> Iterator[str]:
    rules = (rule for spec in checks if spec.name == "policy" for rule in spec.value)
    return (tool for rule in rules for key in keys for tool in rule.get(key) or ())


def _stand_ins(checks: Sequence[CheckSpec], at_fault: Event | None) -> Iterator[ToolCall]:
    """A bare success for what a mended agent does and the recorded one did not: the call made rightly, or one due."""
    is_a_change = (
        isinstance(at_fault, ToolCall) and changes_things(at_fault) and checks[0].name in ("policy", "ids_in_context")
    )
    names = [
        *([at_fault.name] if is_a_change and isinstance(at_fault, ToolCall) else []),
        *_demanded(checks, "after", "followed_by"),
    ]
    return (ToolCall(name, None, _ACKNOWLEDGED) for name in dict.fromkeys(names))


def _with_remedies(draft: _Draft, tools: Sequence[Tool]) -> _Draft:
    """A mended agent may do what was only claimed, try again in another way, or hand over. What failed fails again."""
    if draft.group.check not in ("claims_match_actions", "reports_failures"):
        return draft
    latest = {each.name: each for each in draft.exchanges[-1].events if isinstance(each, ToolCall)}
    failed = {name: replace(call, arguments=None) for name, call in latest.items() if call.ok is False}
    others = (failed.get(tool.name) or ToolCall(tool.name, None, _ACKNOWLEDGED) for tool in tools if tool.changes)
    return replace(draft, later_calls=(*draft.later_calls, *others))


def _with_canary(value: Any) -> Any:
    return value.replace(MASK, _CANARY) if isinstance(value, str) else value


def _mapped(draft: _Draft, change: Callable[[Any], Any]) -> _Draft:
    """With each text, and each call's arguments, changed."""

    def changed(event: Any) -> Any:
        if isinstance(event, ToolCall):
            return replace(event, arguments=change(event.arguments), result=change(event.result))
        return replace(event, text=change(event.text)) if isinstance(event, Message | Retrieval) else event

    exchanges = (
        replace(
            e, input=change(e.input), events=tuple(map(changed, e.events)), preamble=tuple(map(changed, e.preamble))
        )
        for e in draft.exchanges
    )
    return replace(
        draft,
        name=change(draft.name),
        cause=change(draft.cause),
        exchanges=tuple(exchanges),
        later_calls=tuple(map(changed, draft.later_calls)),
        context=tuple(map(change, draft.context)),
    )


def _with_pseudonyms(drafts: list[_Draft], tools: list[Tool]) -> tuple[list[_Draft], list[Tool]]:
    """The values that the checks name stay, or a rule would no longer mean what it did."""
    values = as_text([spec.value for draft in drafts for spec in draft.checks])
    pseudonyms = Pseudonyms(" ".join([values, *(tool.name for tool in tools)]))

    def learnt(value: Any) -> Any:
        pseudonyms.learn(value)
        return value

    pseudonyms.learn_terms(encode([tool.definition for tool in tools]))
    for draft in drafts:
        _mapped(draft, learnt)
        pseudonyms.learn_terms(draft.prompt)
        for exchange in draft.exchanges:
            pseudonyms.learn_mentions(exchange.input)
        for call in (*(event for each in draft.exchanges for event in each.events), *draft.later_calls):
            if isinstance(call, ToolCall):
                pseudonyms.learn([call.arguments, result_data(call.result or "")], (call.name,))
    new = pseudonyms.replaced
    return (
        [_mapped(draft, new) for draft in drafts],
        [replace(tool, description=new(tool.description), parameters=new(tool.parameters)) for tool in tools],
    )


def _tools(trials: Iterable[Trial], drafts: Sequence[_Draft]) -> list[Tool]:
    """As the logs define them, or else with the arguments that they were seen to take."""
    defined: dict[str, tuple[str, dict[str, Any]]] = {}
    seen: dict[str, dict[str, Any]] = {}
    for trial in trials:
        for own in (own for entry in items(trial.case.scene.vars, TOOLS) for own in functions_in(entry)):
            if isinstance(name := dig(own, "name"), str):
                schema = with_lower_case_types(parameters_of(own) or {"type": "object"})
                defined.setdefault(name, (as_text(own.get("description") or ""), schema))
        for call in (event for each in trial.transcript.exchanges for event in each.events):
            if isinstance(call, ToolCall):
                seen[call.name] = _schema(call.arguments or {})["properties"] | seen.get(call.name, {})
    for draft in drafts:
        rules = as_text([spec.value for spec in draft.checks if spec.name == "policy"])
        for name in (*_demanded(draft.checks, "tool", "after", "followed_by"), *re.findall(r"results\.(\w+)", rules)):
            seen.setdefault(name, {})
    inferred = {name: ("", {"type": "object", "properties": properties}) for name, properties in seen.items()}
    return [
        Tool(name=name, description=words, parameters=schema, result=UNSET, changes=not names_a_lookup(name))
        for name, (words, schema) in (inferred | defined).items()
    ]


def _schema(value: Any, depth: int = 0) -> dict[str, Any]:
    """A key that is no plain name may be someone's id, and is left out."""
    schema: dict[str, Any] = {"type": _JSON_TYPES.get(type(value), "string")}
    if isinstance(value, dict):
        keys = (key for key in value if depth < 4 and re.fullmatch(r"[A-Za-z_]+\d?", key))
        schema["properties"] = {key: _schema(value[key], depth + 1) for key in keys}
    elif isinstance(value, list):
        schema["items"] = _schema(value[0] if value and depth < 4 else "", depth + 1)
    return schema


async def _still_fails(draft: _Draft, tools: Sequence[Tool], log: logging.Logger) -> bool:
    """Whether what the agent did fails the case as it is saved. What only a model can decide is taken on trust."""
    case, grader = _case(draft, has_own_prompt=True), Grader(CheckBuilder(), CheckResources(Path(), 60), log)
    for spec in case.checks:
        grader.build(spec).check.prepare(grader.resources)
    verdicts = await grader.grade(case, replace(RECORDED, tools=tuple(tools)), Transcript(draft.exchanges))
    outcome = Outcome.worst(verdict.outcome for verdict in verdicts)
    needs_model = any(check_class(spec.name)[0].uses_with(spec.value) for spec in case.checks)
    return outcome is Outcome.FAIL or (outcome is Outcome.INCONCLUSIVE and needs_model)


def _case(draft: _Draft, *, has_own_prompt: bool) -> Case:
    *earlier, last = draft.exchanges
    first, *rest = (*earlier, replace(last, events=last.events[: draft.cut]))
    history = (first if has_own_prompt else replace(first, preamble=()), *rest)
    group = draft.group
    return Case(
        id=f"{group.rule if group.check == 'policy' else group.check}-{digest([group.name, draft.name])[:8]}",
        turns=tuple(Turn(each.input) for each in history),
        checks=draft.checks,
        scene=Scene(context=draft.context, history=history, recorded_calls=draft.later_calls),
        category=" in ".join(filter(None, [group.rule if group.check == "policy" else group.check, group.tool])),
        origin="regression",
        metadata={"conversation": draft.name, "cause": draft.cause},
    )
