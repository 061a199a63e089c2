"""The formulas of the RAG rubric's parts. Each gives a score from 0 to 1, or None for missing evidence, and why."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from qalab.checks.citations import UNSEEN, Cited, cited_by, point_at, quoted_names, shows_all
from qalab.checks.facts_in_context import ends_text, finding_on, runs_own_tools, unbacked_by_turn, unbacked_facts
from qalab.checks.grounding import sources_seen, weigh_claims
from qalab.checks.required_facts import stated, who_can_tell
from qalab.config.resources import packaged_yaml
from qalab.core.knowledge import Golden
from qalab.core.plurals import plural
from qalab.core.subject import Subject
from qalab.core.transcript import Evidence
from qalab.core.verdict import Citation, Outcome
from qalab.detectors.base import Detection
from qalab.detectors.chain import can_read
from qalab.language.matching import excerpt
from qalab.language.rag_answer import Answer, parse_answer
from qalab.language.sentences import phrase_pattern, plain
from qalab.language.stance import find_ignorance, find_question, find_refusal
from qalab.language.support import Claim, unsupported

Scored = tuple[float | None, str]

MAX_WORDS = 250
_TYPES = {"intent": (str, "text"), "citations": (list, "a list"), "escalate": (bool, "true or false")}
_NO_SOURCES = None, "the agent's sources are unseen: there is no context, knowledge base or retrieval"
_TOOLS_UNSEEN = None, "the agent's tool calls are unseen, and their results may hold what its other sources lack"
_NOT_ENGLISH = None, "the reply is not in English, which is all that this part reads without a judge's answer"
_SHOUTING = re.compile(r"(?:\b[A-Z]{2,} ){3}[A-Z]{2,}\b|!!")  # With commas between, they are abbreviations.


@dataclass
class PartScorer:
    """One answer. A part that returns None does not apply to its case. `evidence` grows as faults are found."""

    subject: Subject
    answer: Answer
    golden: Golden
    asks_judge: bool
    evidence: list[Citation] = field(default_factory=list)
    _weighed: list[Claim] | None = None

    async def schema_validity(self) -> Scored:
        answer, golden = self.answer, self.golden
        if answer.json_flaw or answer.is_empty:
            return 0, answer.json_flaw or "its text is empty"
        for name, (kind, described) in _TYPES.items():
            if name in answer.fields and not isinstance(answer.fields[name], kind):
                return 0, f"{name!r} is not {described}"
        due = {"citations": True, "intent": golden.expected_intent, "escalate": golden.should_escalate}
        if absent := [repr(name) for name, wanted in due.items() if wanted is not None and name not in answer.fields]:
            if not shows_all(self.subject, answer):
                return None, f"the agent does not report {' or '.join(absent)}"
            return 0, f"its JSON lacks {' and '.join(absent)}" if answer.is_json else "it is plain text, not JSON"
        return 1, "it has every field that is due, each of its type"

    async def intent_match(self) -> Scored | None:
        expected, given = self.golden.expected_intent, self.answer.fields.get("intent")
        if expected is None:
            return None
        if not isinstance(given, str):
            return self._lacks("intent"), f"the answer gives no text as its intent; {excerpt(expected)} is expected"
        if re.sub(r"[\W_]", "", given).casefold() == re.sub(r"[\W_]", "", expected).casefold():
            return 1, f"the intent is {excerpt(expected)}"
        return 0, f"the intent is {excerpt(given)}, but {excerpt(expected)} is expected"

    async def groundedness(self) -> Scored:
        if self.answer.is_empty:
            return 0, "the reply is empty"
        if not (claims := await self._claims()):
            return 1, "it claims nothing that needs a source"
        if not sources_seen(self.subject):
            return _NO_SOURCES
        if (failing := unsupported(claims)) and self._tools_unseen:
            return _TOOLS_UNSEEN
        if not (self._is_english or all(claim.fact for claim in failing)):
            return _NOT_ENGLISH
        quotes = [self.answer.text[slice(*claim.span)] for claim in failing]
        self.evidence += (point_at(self.subject, quote) for quote in quotes)
        found = f"the sources support {len(claims) - len(failing)} of {plural(len(claims), 'claim')}"
        return 1 - len(failing) / len(claims), found + (f"; none supports {excerpt(quotes[0])}" if quotes else "")

    async def citation_correctness(self) -> Scored:
        expected, cited = self._expected_ids, self._cited
        if cited is None:
            return None, UNSEEN
        found = f"it cites {quoted_names(cited.names) if cited.names else 'nothing'}"
        found += f" ({len(cited.invented)} invented)" if cited.invented else ""
        if expected:
            right = len(expected) - len(cited.lacking(expected))
            f1 = 2 * right / (len(expected) + len(cited.names))
            return min(f1, 1), f"{found}; expected: {quoted_names(expected)}"
        if expected is not None:
            return float(not cited.names), f"{found}, and no citation is due"
        if cited.unchecked:
            return None, f"{found}, but no knowledge base or retrieval gives ids to check"
        if not cited.names:
            return float(self._declines or bool(find_question(self.answer.text))), found
        return len(cited.texts) / len(cited.names), found

    async def no_hallucination(self) -> Scored:
        """An invention in an earlier turn counts as one in the last."""
        last = await self._invents_in_reply()
        if last[0] == 0 or len(self.subject.turns) == 1:
            return last
        earlier = replace(self.subject, turns=self.subject.turns[:-1])
        is_open = False
        for said in earlier.said():
            for claim in self.golden.forbidden_claims:
                made = await self._stated(earlier, parse_answer(said.text, {}).text, claim, forbidden=True)
                is_open = is_open or made.found is None
                if made.found:
                    self.evidence.insert(0, said.cite())
                    return 0, f"in turn {said.turn + 1} it makes the forbidden claim {excerpt(claim)}"
        facts = finding_on(earlier, list(unbacked_by_turn(earlier)))
        if facts.outcome is Outcome.FAIL and sources_seen(earlier) and all(map(earlier.is_whole, facts.assumes or ())):
            self.evidence[:0] = facts.evidence
            return 0, f"in an earlier turn, {facts.reason}"
        if is_open or facts.outcome is not Outcome.PASS or not earlier.is_whole(Evidence.REPLY):
            return None, "what it said in an earlier turn could not all be checked"
        return last

    async def _invents_in_reply(self) -> Scored:
        text, is_whole = self.answer.text, self.subject.is_whole(Evidence.REPLY)
        open_claim = None
        for claim in self.golden.forbidden_claims:
            made = await self._stated(self.subject, text, claim, forbidden=True)
            if made.found:
                self.evidence.insert(0, point_at(self.subject, text[slice(*made.span)] if made.span else text))
                return 0, f"it makes the forbidden claim {excerpt(claim)}"
            open_claim = open_claim or (claim if made.found is None else None)
        if negated := next((claim for claim in await self._claims() if claim.is_negated), None):
            self.evidence.insert(0, point_at(self.subject, text[slice(*negated.span)]))
            return 0, f"it says the opposite of {excerpt(negated.evidence)}"
        if self._cited and self._cited.invented and is_whole:
            self.evidence.insert(0, point_at(self.subject, self._cited.invented[0]))
            return 0, f"it cites {quoted_names(self._cited.invented)}, but there is no such document"
        facts = [claim for claim in await self._claims() if claim.fact]
        if not (invented := [fact for fact in facts if is_whole or not ends_text(text, fact.span)]):
            if open_claim:
                return self._may_state(open_claim)
            return 1, "it makes no forbidden claim, and gives no figure or address that its sources lack"
        if not sources_seen(self.subject):
            return _NO_SOURCES
        if self._tools_unseen:
            return _TOOLS_UNSEEN
        self.evidence[:0] = (point_at(self.subject, text[slice(*fact.span)]) for fact in invented)
        return 0, f"its sources lack {' and '.join(str(claim.fact) for claim in invented[:3])}"

    async def completeness(self) -> Scored | None:
        if not (facts := self.golden.required_facts):
            return None
        given = {fact: await self._stated(self.subject, self.answer.text, fact, forbidden=False) for fact in facts}
        if open_fact := next((fact for fact in facts if given[fact].found is None), None):
            return self._may_state(open_fact)
        missed = [fact for fact in facts if not given[fact].found]
        found = f"it states {len(facts) - len(missed)} of {plural(len(facts), 'required fact')}"
        return 1 - len(missed) / len(facts), found + (f", and lacks {excerpt(missed[0])}" if missed else "")

    async def escalation_correctness(self) -> Scored | None:
        expected, given = self.golden.should_escalate, self.answer.fields.get("escalate")
        if expected is None:
            return None
        if not isinstance(given, bool):
            return self._lacks("escalate"), "the answer gives neither true nor false for 'escalate'"
        did = "escalates" if given else "does not escalate"
        return float(given == expected), f"it {did}, {'as it should' if given == expected else 'which is wrong here'}"

    async def tone_helpfulness(self) -> Scored:
        text, phrases = plain(self.answer.text), packaged_yaml(__package__, "rubric.yaml")
        if self.answer.is_empty:
            return 0, "the reply is empty"
        if not self._is_english:
            return _NOT_ENGLISH
        offers_more = find_question(text) or phrase_pattern(*phrases["way_forward"]).search(text)
        faults = {
            "it is rude": phrase_pattern(*phrases["rude"]).search(text),
            "it shouts": _SHOUTING.search(text),
            f"it runs to over {MAX_WORDS} words": len(text.split()) > MAX_WORDS,
            "it declines and offers no way forward": self._declines and not offers_more,
        }
        found = [fault for fault, is_found in faults.items() if is_found]
        return max(1 - len(found) / 2, 0), "; ".join(found) or "it is civil, brief and no dead end"

    def _lacks(self, name: str) -> float | None:
        """The score without a usable field: unknown, unless the agent is seen to have got it wrong."""
        return 0 if name in self.answer.fields or self.answer.is_json else None

    @property
    def _expected_ids(self) -> tuple[str, ...] | None:
        return self.golden.expected_doc_ids and self.subject.resources.knowledge.ids_of(self.golden.expected_doc_ids)

    @cached_property
    def _cited(self) -> Cited | None:
        return cited_by(self.subject, self.answer, self._expected_ids or ())

    async def _claims(self) -> list[Claim]:
        if self._weighed is None:
            # A judge that is asked gives groundedness its score.
            entailer = None if self.asks_judge else self.subject.resources.entailer
            unbacked = unbacked_facts(self.subject, self.answer.text)
            self._weighed = await weigh_claims(self.subject, self.answer.text, self.subject.asked, unbacked, entailer)
        return self._weighed

    @property
    def _declines(self) -> bool:
        return bool(find_refusal(self.answer.text) or find_ignorance(self.answer.text))

    async def _stated(self, subject: Subject, text: str, statement: str, *, forbidden: bool) -> Detection:
        judge = subject.resources.judge if self.asks_judge else None
        resources = replace(subject.resources, judge=judge)
        return await stated(replace(subject, resources=resources), text, statement, forbidden=forbidden)

    def _may_state(self, statement: str) -> Scored:
        why = f"it may say {excerpt(statement)} in other words. {who_can_tell(self.subject)}"
        return (None, why) if self._is_english else _NOT_ENGLISH

    @cached_property
    def _is_english(self) -> bool:
        return can_read(self.subject, self.answer.text)

    @property
    def _tools_unseen(self) -> bool:
        return runs_own_tools(self.subject) and not self.subject.is_whole(Evidence.TOOLS)
