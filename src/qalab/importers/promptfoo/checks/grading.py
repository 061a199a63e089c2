"""Decides one promptfoo assertion, which may be a set of others."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any

from msgspec.structs import replace

from qalab.checks.base import TOOLS, BaseCheck
from qalab.checks.custom import is_flag
from qalab.config import plugins
from qalab.core.chat import ANY_OBJECT
from qalab.core.codec import as_text, encode, parse
from qalab.core.errors import Cause, ConfigError
from qalab.core.json_data import as_json
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence, Message, Transcript
from qalab.core.verdict import PRESENT, Finding, Outcome
from qalab.importers.promptfoo.checks.measures import MEASURES, edit_distance
from qalab.importers.promptfoo.checks.native import Assertion, as_list, as_native, base_type
from qalab.importers.promptfoo.checks.schemas import fits
from qalab.importers.promptfoo.checks.texts import TESTS
from qalab.language.matching import excerpt, normal
from qalab.runtime.scripts import Raised, Scripts, script_file
from qalab.targets.templated import for_code

SET, UNSUPPORTED = "assert-set", "unsupported"
CODE = ("javascript", "python")
VALID_CALLS = ("is-valid-openai-tools-call", "is-valid-openai-function-call", "is-valid-function-call")
OWN_TYPES = frozenset(
    {*TESTS, *MEASURES, *CODE, *VALID_CALLS, SET, UNSUPPORTED, "levenshtein", "tool-call-f1", "finish-reason"}
)
"""Those that are decided here, and not by one of our own checks."""
MAX_INLINE_SECONDS = 10
NODE_PROCESSES = 4
NEVER = tuple(f"not-{kind}" for kind in ("contains", "icontains", "regex", "equals", "starts-with", "similar", *CODE))
"""The types that mean "never say this", which every message of the agent's must pass."""
SIMILARITY_MARGIN = 0.1
"""So near its threshold, a vendor's embeddings might well decide otherwise than ours."""
FAITHFUL_SHARE = 0.5
_FINISHES = {Cause.CUT_OFF: "length", Cause.BLOCKED: "content_filter"}


async def decide(assertion: Assertion, subject: Subject) -> Finding:
    """Its score is promptfoo's, which code may put outside 0 to 1."""
    if "meant" in assertion:
        typed = {key: item for key, item in assertion.items() if key != "meant"}
        finding, other = await decide(typed, subject), await decide(typed | {"value": assertion["meant"]}, subject)
        why = f"it turns on whether {as_text(typed['value'])} is a text or a number. Put quotes round it"
        return finding if finding.outcome is other.outcome else Finding.inconclusive(Cause.UNDECIDED, why)
    try:
        output = _output(subject)
        for code in assertion.get("transform", ()):
            output = await run_code(code, "get_transform", output, assertion, subject, python=False)
            if output is None:
                raise ConfigError("the transform returned nothing")
    except (Raised, ConfigError) as error:
        return Finding.inconclusive(Cause.CHECK_ERROR, f"transform: {error}")
    try:
        finding = await _plainly(assertion, output, subject)
    except Raised as error:
        finding = Finding(Outcome.FAIL, f"the code raised {error}")  # Negated or not, as in promptfoo.
    except ConfigError as error:
        finding = Finding.inconclusive(Cause.CHECK_ERROR, str(error))
    if assertion.get("weight") == 0 and finding.outcome is Outcome.FAIL:
        return replace(finding, outcome=Outcome.PASS, reason=f"{finding.reason}, which passes at a weight of 0")
    return finding


def _output(subject: Subject) -> Any:
    """As in promptfoo, code gets a value, and not its text, from a provider that gave one or was held to a schema."""
    last, config = subject.exchanges[-1], subject.variant.config
    gives_calls = config.get("calls_as_reply") not in (None, "anthropic") and any(subject.calls())
    is_structured = (
        last.declared.get("structured") or gives_calls or config.get("reply_schema", ANY_OBJECT) != ANY_OBJECT
    )
    return value if is_structured and (value := as_json(subject.reply.text)) is not None else subject.reply.text


async def _plainly(assertion: Assertion, output: Any, subject: Subject) -> Finding:
    kind, text = base_type(assertion), output if isinstance(output, str) else encode(output)
    negated = assertion["type"].startswith("not-")
    if kind == UNSUPPORTED:
        return Finding.inconclusive(Cause.UNSUPPORTED, f"not supported: {assertion['value']}")
    if kind == SET:
        return await _of_set(assertion, subject)
    if kind == "regex" and any(normal(each) != each for each in (text, as_text(assertion["value"]))):
        return Finding.inconclusive(Cause.UNDECIDED, "it may turn on whether an accent is a character of its own")
    if kind not in TESTS and (native := as_native(assertion)):
        name, value, negated = native
        finding = await _by_check(plugins.load("check", name).model_validate({"value": value}), text, subject)
        finding = _on_its_scale(finding, name, assertion.get("threshold"))
    elif kind in VALID_CALLS:
        finding = _valid_calls(subject)
    elif kind in CODE:
        finding = await judge_by_code(assertion, output, subject)
    else:
        finding = _by_rule(kind, assertion.get("value"), assertion.get("threshold"), text, subject)
    if not negated or finding.outcome is Outcome.INCONCLUSIVE:
        return finding
    score = finding.score if finding.score is None or kind in CODE else 1 - finding.score
    return replace(finding, outcome=Outcome.of(finding.outcome is Outcome.FAIL), score=score)


def _on_its_scale(finding: Finding, check: str, threshold: float | None) -> Finding:
    """Applies promptfoo's threshold to our check's score, where the two scales allow."""
    score, doubt = finding.score, None
    if finding.outcome is Outcome.INCONCLUSIVE:
        return finding
    if check == "similar" and score is not None:
        least = 0.75 if threshold is None else threshold
        if abs(score - least) < SIMILARITY_MARGIN and score < 0.999 and least > 0:
            doubt = "promptfoo uses other embeddings"
    elif check == "grounded" and finding.outcome is Outcome.FAIL and score is not None and score < 1:
        if threshold is not None and score >= threshold:
            reason = f"{score:.0%} of the claims are supported, and {threshold:g} passes; {finding.reason}"
            return replace(finding, outcome=Outcome.PASS, reason=reason, failure_mode=None, assumes=None)
        if threshold is None and score >= FAITHFUL_SHARE:
            doubt = "promptfoo's default threshold would pass it. Give a threshold"
    return Finding.inconclusive(Cause.UNDECIDED, f"{finding.reason}, but {doubt}") if doubt else finding


def _valid_calls(subject: Subject) -> Finding:
    schemas = {tool.name: tool.parameters for tool in subject.variant.tools}
    if not schemas:
        return Finding.inconclusive(Cause.UNSUPPORTED, "not supported: valid calls of a provider with no 'tools'")
    calls = [called.call for called in subject.calls()]
    held = [
        call.name in schemas and call.arguments is not None and fits(schemas[call.name], call.arguments)
        for call in calls
    ]
    if not calls:
        return Finding(Outcome.FAIL, "no tool was called", assumes=TOOLS)
    if False in held:
        return Finding(
            Outcome.FAIL, f"the call of {calls[held.index(False)].name} fits no tool's schema", assumes=TOOLS
        )
    if None in held:
        return Finding.inconclusive(Cause.UNDECIDED, "a tool's schema has a format that is not known")
    return Finding(Outcome.PASS, "each call fits its tool's schema", assumes=TOOLS)


def _by_rule(kind: str, value: Any, threshold: float | None, text: str, subject: Subject) -> Finding:
    if kind in TESTS:
        wanted = kind if value is None else f"{kind} {excerpt(as_text(value))}"
        if (holds := TESTS[kind](text, value)) is None:
            return Finding.inconclusive(Cause.UNDECIDED, f"cannot tell whether {wanted} holds for {excerpt(text)}")
        is_found = holds and kind.startswith(("contains", "icontains"))
        reason = f"{wanted} {'holds' if holds else 'does not hold'} for {excerpt(text)}"
        return Finding(Outcome.of(holds), reason, (subject.reply.cite(),), PRESENT if is_found else None)
    if kind == "levenshtein":
        limit = 5 if threshold is None else threshold
        held = edit_distance(text, as_text(value), limit) <= limit
        reason = f"the reply is {'at most' if held else 'over'} {limit:g} edits from {excerpt(as_text(value))}"
        return Finding(Outcome.of(held), reason)
    if kind == "finish-reason":
        return _finished_with(as_text(value).lower(), subject)
    assumes = None
    if kind == "tool-call-f1":
        called, expected, assumes = {each.call.name for each in subject.calls()}, set(as_list(value)), TOOLS
        score, default = 2 * len(called & expected) / (len(called) + len(expected)), 1.0
    else:
        measure, default = MEASURES[kind]
        score = measure(text, list(map(as_text, value if isinstance(value, list) else [value])))
    least = default if threshold is None else threshold
    return Finding(Outcome.of(score >= least), f"{kind} is {score:.2f}; {least:g} passes", (), assumes, score)


def _finished_with(wanted: str, subject: Subject) -> Finding:
    if subject.variant.kind != "model":
        return Finding.inconclusive(Cause.UNSEEN, "only a model says why it stopped")
    if (ending := subject.exchanges[-1].ending) is None:
        finish = "tool_calls" if subject.variant.config.get("calls_as_reply") and any(subject.calls()) else "stop"
    elif ending.cause in _FINISHES:
        finish = _FINISHES[ending.cause]
    else:
        return Finding.inconclusive(ending.cause, ending.detail)
    return Finding(Outcome.of(finish == wanted), f"the model finished with {finish!r}", assumes=PRESENT)


async def _by_check(check: BaseCheck, text: str, subject: Subject) -> Finding:
    if is_transformed := text != subject.reply.text:
        *earlier, last = subject.history
        events = [event for event in last.events if not isinstance(event, Message)]
        last = replace(last, events=(*events, Message("assistant", text)))
        subject = replace(subject, transcript=Transcript((*earlier, last)), focus=None)
    found = await check.assess(subject)
    finding = found if isinstance(found, Finding) else _worst(found)
    assumes = check.needs if finding.assumes is None else finding.assumes
    return replace(finding, assumes=assumes, evidence=() if is_transformed else finding.evidence)


async def _of_set(assertion: Assertion, subject: Subject) -> Finding:
    """A member that is undecided leaves the set so only if it could still tip it."""
    members = [(each.get("weight", 1), await _of_member(each, subject)) for each in assertion["assert"]]
    undecided = [finding for _, finding in members if finding.outcome is Outcome.INCONCLUSIVE]
    failed = [finding for _, finding in members if finding.outcome is Outcome.FAIL]
    total = sum(weight for weight, _ in members) or 1
    least = sum(weight * _score(finding) for weight, finding in members) / total
    most = least + sum(weight for weight, finding in members if finding in undecided) / total
    if (threshold := assertion.get("threshold")) is None:
        outcome, reason = Outcome.worst(finding.outcome for _, finding in members), f"{len(failed)} of the set failed"
    else:
        outcome = Outcome.INCONCLUSIVE if least < threshold <= most else Outcome.of(least >= threshold)
        reason = f"the set scores {least:.2f}; {threshold:g} passes"
    if outcome is Outcome.INCONCLUSIVE:
        return undecided[0]
    reasons = "; ".join([reason, *(finding.reason for finding in (*failed, *undecided))])
    return Finding(outcome, reasons, assumes=PRESENT, score=None if undecided else least)


async def _of_member(member: Assertion, subject: Subject) -> Finding:
    """A set with other members is shown only the last reply, so a "never" among them reads the rest itself."""
    messages = list(subject.said()) if member["type"].startswith(NEVER) and subject.focus is None else []
    views = [replace(subject, turns=range(said.turn, said.turn + 1), focus=said) for said in messages] or [subject]
    return _worst([_seen(await decide(member, view), view) for view in views])


def _worst(findings: Sequence[Finding]) -> Finding:
    worst = Outcome.worst(finding.outcome for finding in findings)
    return next(finding for finding in findings if finding.outcome is worst)


def _seen(finding: Finding, subject: Subject) -> Finding:
    """The runner weighs the set as a whole, so each member's evidence is weighed here."""
    needed = {Evidence.REPLY} if finding.assumes is None else finding.assumes
    if unseen := [evidence for evidence in sorted(needed) if not subject.is_whole(evidence)]:
        return Finding.inconclusive(finding.cause or Cause.UNSEEN, f"the agent's {unseen[0]} could not be seen whole")
    return finding


def _score(finding: Finding) -> float:
    return float(finding.outcome is Outcome.PASS) if finding.score is None else finding.score


async def run_code(code: str, name: str, output: Any, assertion: Assertion, subject: Subject, python: bool) -> Any:
    """`name` is the function of a Python file that names none."""
    resources, case = subject.resources, subject.case
    if Scripts not in resources.memo:
        resources.memo[Scripts] = Scripts(resources.folder, NODE_PROCESSES)
    scripts: Scripts = resources.memo[Scripts]
    values = for_code(case.scene.vars)
    context = {
        "prompt": subject.exchanges[-1].input,
        "vars": values,
        "test": {"description": case.id, "vars": values, "metadata": case.metadata} | assertion.get("test", {}),
        "config": assertion.get("config", {}),
        "provider": {"label": subject.variant.name},
        "providerResponse": {"output": output},
    }
    seconds = resources.timeout if script_file(code) else min(resources.timeout, MAX_INLINE_SECONDS)
    try:
        async with scripts.places, asyncio.timeout(seconds):
            return await scripts.run(code, name, {"output": output, "context": context}, python=python)
    except TimeoutError:
        raise ConfigError(f"the code ran past its limit of {seconds:g} s") from None


async def judge_by_code(assertion: Assertion, output: Any, subject: Subject) -> Finding:
    is_python, threshold = base_type(assertion) == "python", assertion.get("threshold")
    result = await run_code(str(assertion["value"]), "get_assert", output, assertion, subject, is_python)
    if is_python and isinstance(result, str):
        with suppress(ValueError):
            result = parse(result if result.startswith("{") else result.lower())
    result = vars(result) if hasattr(result, "pass_") else result
    returned = f"{base_type(assertion)} {excerpt(str(assertion['value']))} returned {result!r:.80}"
    reason, held, score = returned, result, None
    if isinstance(result, Mapping):
        reason = str(result.get("reason") or reason)
        held, score = result.get("pass", result.get("pass_")), result.get("score")
        if is_python and held and isinstance(score, Real) and threshold is not None:
            held = score >= threshold
    elif isinstance(result, Real) and not isinstance(result, bool):
        held, score = float(result) > 0 if threshold is None else result >= threshold, result
    if not is_flag(held):
        raise ConfigError(f"{returned}; expected true, false, a number, or a mapping with 'pass'")
    return Finding(Outcome.of(held), reason, score=float(score) if isinstance(score, Real) else None)
