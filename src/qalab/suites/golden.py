"""Ties a case's golden fields to the checks that read them."""

from __future__ import annotations

import re
from collections import Counter

from msgspec.structs import replace

from qalab.config.documents import Node
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import decode
from qalab.core.errors import unknown
from qalab.core.knowledge import TRAP, Golden, Knowledge
from qalab.core.patterns import lazy_pattern
from qalab.core.plurals import plural
from qalab.core.suite import Source
from qalab.suites.checks import NEGATION
from qalab.suites.forms import CaseForm

RUBRIC = "rag_rubric"
_FIELDS = frozenset(Golden.__struct_fields__)
_TAKE_THEIR_FIELD = ("required_facts", "forbidden_claims")
_NEED_DOCUMENTS = ("retrieval_precision", "retrieval_recall")
_READERS = {
    "required_facts": ("required_facts", RUBRIC),
    "forbidden_claims": ("forbidden_claims", RUBRIC),
    "expected_doc_ids": ("cites", *_NEED_DOCUMENTS, RUBRIC),
    "expected_intent": (RUBRIC,),
    "should_escalate": (RUBRIC,),
}
_FILE_OF_TRAPS = lazy_pattern(r"(?<![a-z])(?:traps?|hallucinations?)(?![a-z])", re.IGNORECASE)


def with_golden(node: Node, form: CaseForm, case: Case, shared: int) -> Case:
    """The first `shared` checks are the suite's. One of those is left out of a case that gives it nothing to read."""
    if not _FIELDS.isdisjoint(form.model_fields_set):
        written = form.model_dump(include=set(_FIELDS))
        # A blank entry, as an exported empty cell leaves, would be found in every reply.
        lists = {name: list(filter(str.strip, given)) for name, given in written.items() if isinstance(given, list)}
        golden = decode(Golden, written | lists)
        is_trap = _FILE_OF_TRAPS.search(node.file.stem) and TRAP not in case.tags
        case = replace(case, golden=golden, tags=(*case.tags, TRAP) if is_trap else case.tags)
        if not any(case.all_checks()):
            return replace(case, checks=(CheckSpec(RUBRIC),))
    if not any(map(_field_read_by, case.all_checks())):
        return case
    for spec in case.checks[shared:] + tuple(spec for turn in case.turns for spec in turn.checks):
        if not _with_fields((spec,), case):
            raise node.error(f"{spec.name} reads {_field_read_by(spec)!r}, which the case {case.id!r} does not give")
    turns = tuple(replace(turn, checks=_with_fields(turn.checks, case)) for turn in case.turns)
    filled = replace(case, turns=turns, checks=_with_fields(case.checks, case))
    if not any(filled.all_checks()):
        fields = " or ".join(dict.fromkeys(repr(_field_read_by(spec)) for spec in case.checks))
        raise node.error(f"the case {case.id!r} has no {fields} for the suite's checks to read, so nothing could fail")
    return filled


def _field_read_by(spec: CheckSpec) -> str | None:
    name = spec.name.removeprefix(NEGATION)
    if name in _NEED_DOCUMENTS:
        return "expected_doc_ids"
    return name if name in _TAKE_THEIR_FIELD and spec.value is None else None


def _with_fields(specs: tuple[CheckSpec, ...], case: Case) -> tuple[CheckSpec, ...]:
    kept = []
    for spec in specs:
        if (field := _field_read_by(spec)) is None:
            kept.append(spec)
        elif given := getattr(case.golden, field, None):
            kept.append(CheckSpec(spec.name, list(given)) if field in _TAKE_THEIR_FIELD else spec)
    return tuple(kept)


class UnreadFields:
    """The golden fields that no check of their case reads."""

    def __init__(self) -> None:
        self._cases: Counter[str] = Counter()

    def honoured(self, case: Case, *, is_in_suite: bool) -> Case:
        """What the suite itself says of a reply is checked, unless its checks choose among the fields. A case file may
        serve suites that each read a part of it, and a generated case has its answer in its checks.
        """
        if case.origin != "authored":
            return case
        names = {spec.name.removeprefix(NEGATION) for spec in case.all_checks()}
        is_added = is_in_suite and all(map(names.isdisjoint, _READERS.values()))
        for field, readers in _READERS.items():
            if (given := getattr(case.golden, field)) in (None, ()) or not names.isdisjoint(readers):
                continue
            if is_added and field in _TAKE_THEIR_FIELD:
                case = replace(case, checks=(*case.checks, CheckSpec(field, list(given))))
            else:
                self._cases[field] += 1
        return case

    def notes(self) -> list[str]:
        return [
            f"No check reads {field!r} in {plural(count, 'case')}. To test it, add {' or '.join(_READERS[field])}."
            for field, count in self._cases.items()
        ]


def check_golden(root: Node, shared: tuple[CheckSpec, ...], cases: Source, knowledge: Knowledge) -> None:
    """A misspelt column or id would otherwise leave a check that never runs, or a case that never passes."""
    for spec in filter(_field_read_by, shared):
        if not any(_with_fields((spec,), case) for case in cases):
            raise root.child("checks").error(f"{spec.name} reads {_field_read_by(spec)!r}, which no case gives")
    for case in cases if knowledge.texts else ():
        for name in (case.golden and case.golden.expected_doc_ids) or ():
            if not knowledge.named(name) and not case.scene.context:
                problem = unknown("document", name, list(knowledge.texts)[:1000])
                raise root.child("knowledge_base").error(f"the case {case.id!r} expects an {problem[:400]}")
