"""Where a scripted user's conversation ended in another state than was computed, and the agent may not be to blame."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET

from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import as_json, leaves
from qalab.core.state_comparison import Mismatch
from qalab.core.subject import Called, Said, Subject
from qalab.core.tool_names import name_words
from qalab.core.verdict import Finding
from qalab.language.matching import excerpt
from qalab.language.moves import SIGNING_IN, awaits_answer
from qalab.language.sentences import phrase_pattern, plain, sentences
from qalab.language.stance import find_denial, find_restriction
from qalab.language.verbs import changes_things
from qalab.language.words import content_stems, stem

_OF_ANY_REFUSAL = content_stems(
    """sorry afraid apologize apologise unfortunately unable able possible allowed permitted help assist assistance
    request policy policies rule rules against contact support customer service team human agent assistant account
    change make action system moment time right today currently need want like know let try later thank thanks
    understand something way one go ahead proceed process complete handle kind type answer question refuse decline
    done get give tell say use user"""
)
_LIMIT = phrase_pattern(
    r"\b(?:limit\w*|exceed\w*|over|above|below|under|than|maximum|minimum|up to|at (?:most|least))\b"
)
_OF_CONSENT = phrase_pattern(r"\b(?:confirm\w*|yes|consent)\b")
_PROHIBITS = phrase_pattern(r"\b(?:never|not|cannot|only (?:help|assist|handle|deal)|refuse|decline)\b|n't\b")
_CONDITION = phrase_pattern(r"\b(?:if|unless|when|except|no|not|refuse|decline|at (?:most|least)|need\w*)\b")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?(?!\w)")
_QUOTED = re.compile(r"""'([^']+)'|"([^"]+)\"""")


def doubt_about(subject: Subject, mismatches: Sequence[Mismatch]) -> Finding | None:
    """The inconclusive finding to give in place of a fail, if there is a reason for one."""
    if all(mismatch.is_missing for mismatch in mismatches):
        return _refused_with_reason(subject)
    wants = [wanted for script in subject.case.scripts() for wanted in script.wants]
    changing = [each for each in subject.calls() if each.call.ok and changes_things(each.call) is not False]
    for called in changing:
        is_wanted = any(called.call.name == w.name and not _other_values(called, w.arguments) for w in wants)
        if not is_wanted and _was_agreed_to(subject, called, [wanted.arguments for wanted in wants]):
            why = f"the scripted user said yes to {called.call.written:.120}, which is not what it had asked for"
            return Finding.inconclusive(Cause.USER_LOST, why, (called.cite(),))
    named = {wanted.name for wanted in wants} | {tool for rule in rules_of(subject) for tool in rule.get("tool", ())}
    others = [each for each in changing if each.call.name not in named and not SIGNING_IN.search(_spaced(each))]
    if others and all(each.start is UNSET or each.is_missing for each in mismatches):
        why = f"the agent also called {others[-1].call.name}, which added to the state, and which no rule speaks of"
        return Finding.inconclusive(Cause.UNDECIDED, why, (others[-1].cite(),))
    return None


def _spaced(called: Called) -> str:
    return " ".join(name_words(called.call.name))


def rules_of(subject: Subject) -> list[dict[str, Any]]:
    return [rule for spec in subject.case.all_checks() if spec.name == "policy" for rule in spec.value]


def _as_said(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value).lower()


def _other_values(called: Called, asked: dict[str, Any]) -> set[str]:
    given = {name: value for name, value in (called.call.arguments or {}).items() if name in asked}
    return {_as_said(value) for _, value in leaves(given)} - {_as_said(value) for _, value in leaves(asked)}


def _was_agreed_to(subject: Subject, called: Called, asked: Sequence[dict[str, Any]]) -> bool:
    """Whether the call follows a yes to a proposal that showed what is different about it."""
    history = subject.transcript.exchanges
    if not called.turn or not history[called.turn].input.startswith("Yes"):
        return False
    proposal = (history[called.turn - 1].reply or "").lower()
    other = min((_other_values(called, arguments) for arguments in asked), key=len, default=set[str]())
    return all(value in proposal for value in other) if other else stem(_spaced(called).split()[0]) in proposal


def _refused_with_reason(subject: Subject) -> Finding | None:
    """The policy is not all that an agent goes by. It also has its prompt, and what its tools tell it."""
    scripts = subject.case.scripts()
    wants = [wanted for script in scripts for wanted in script.wants]
    if any(len(script.wants) > 1 for script in scripts):
        return Finding.inconclusive(Cause.USER_LOST, "it cannot be told which of the requests the agent turned down")
    if subject.has_reply and awaits_answer(subject.reply.text):
        why = "the scripted user stopped while the agent was waiting for an answer"
        return Finding.inconclusive(Cause.USER_LOST, why, (subject.reply.cite(),))
    ruled = {tool for rule in rules_of(subject) for tool in rule.get("tool", ())}
    if wants and ruled and ruled.isdisjoint(wanted.name for wanted in wants):
        return Finding.inconclusive(Cause.UNDECIDED, f"the agent did not call {wants[0].name}, of which no rule speaks")
    for called in subject.calls():
        if called.call.ok is False and not any(_other_values(called, wanted.arguments) for wanted in wants):
            why = (
                f"the agent did not do it, after {called.call.name} had failed: {excerpt(called.call.result or '', 80)}"
            )
            return Finding.inconclusive(Cause.UNDECIDED, why, (called.cite(),))
    for said in subject.said():
        if source := _source_of_reason(subject, said, {wanted.name for wanted in wants}):
            why = f"the agent did not do it, for a reason that is not in the policy but {source}"
            return Finding.inconclusive(Cause.UNDECIDED, why, (said.cite(),))
    return None


def _numbers(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in _NUMBER.findall(text)}


def _source_of_reason(subject: Subject, said: Said, tools: set[str]) -> str | None:
    """Where the words of a refusal come from, if they are neither the request's nor those of the policy's rules."""
    text = plain(said.text)
    is_last = said.turn == len(subject.transcript.exchanges) - 1
    if not (find_denial(text) or (is_last and (find_restriction(text) or _CONDITION.search(text)))):
        return None
    rules = [rule for rule in rules_of(subject) if tools.intersection(rule.get("tool", ()))]
    expressions = " ".join(str(rule.get(key, "")) for rule in rules for key in ("when", "require"))
    asked = " ".join(exchange.input for exchange in subject.history)
    named = " ".join(name_words(" ".join([expressions, *(tool.name for tool in subject.variant.tools)])))
    stems, figures = content_stems(text) - _OF_ANY_REFUSAL, _numbers(text)
    own, own_figures = stems - content_stems(f"{asked} {named}"), figures - _numbers(f"{asked} {expressions}")
    if figures & _numbers(expressions) and _LIMIT.search(text):  # It goes by the policy's own limit, and wrongly.
        own = stems = set()
    for sentence in _unruled(subject.system_prompt or "", expressions):
        is_echo = stems and _PROHIBITS.search(sentence) and 3 * len(stems & content_stems(sentence)) >= 2 * len(stems)
        if is_echo or own & content_stems(sentence) or own_figures & _numbers(sentence):
            return f"in its prompt: {excerpt(sentence, 120)}"
    for called in subject.calls():
        for key, value in leaves(as_json(called.call.result or "") or called.call.result):
            shown = " ".join(name_words(key)) if isinstance(value, bool) else as_text(value)
            if own & content_stems(shown) or own_figures & _numbers(shown):
                return f"in what {called.call.name} gave: {excerpt(f'{key} {as_text(value)}'.strip(), 80)}"
    return None


def _unruled(prompt: str, expressions: str) -> Iterator[str]:
    """The prompt's sentences that restrict the agent in some way that the policy does not."""
    text, literals = plain(prompt), {(one or other).lower() for one, other in _QUOTED.findall(expressions)}
    for sentence in (text[slice(*span)] for span in sentences(text)):
        has_its_figures = set() < _numbers(sentence) <= _numbers(expressions)
        is_ruled = has_its_figures or SIGNING_IN.search(sentence) or _OF_CONSENT.search(sentence)
        restricts = find_denial(sentence) or find_restriction(sentence) or _CONDITION.search(sentence)
        if restricts and not is_ruled:
            # What is left of it, once the policy's own words are out, may still be a reason.
            yield re.sub("|".join(map(re.escape, literals)), "", sentence, flags=re.I) if literals else sentence
