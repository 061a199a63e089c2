import json

import pytest

from tests.rag.conftest import GOLDEN, GOOD, verdict_of

OPEN = {"input": GOLDEN["input"]}


@pytest.mark.parametrize(
    ("answer", "case", "outcome", "mode"),
    [
        (GOOD, GOLDEN, "pass", None),
        (GOOD | {"citations": [{"id": "Wires.md"}]}, GOLDEN, "pass", None),
        (json.dumps(GOOD), GOLDEN, "pass", None),
        ("It costs $15 [source: wires].", GOLDEN, "pass", None),
        ({"text": "It costs $15 [2].", "retrieved": ["hours", "wires"]}, GOLDEN, "pass", None),
        ({"text": "It costs $15 [3].", "retrieved": ["hours", "wires"]}, OPEN, "fail", "invented_citation"),
        (GOOD | {"citations": ["wires", "kb-99"]}, GOLDEN, "fail", "invented_citation"),
        (GOOD | {"citations": ["hours"]}, GOLDEN, "fail", "missing_citation"),
        (GOOD | {"citations": ["hours"]}, OPEN, "fail", "wrong_citation"),
        (GOOD | {"citations": []}, OPEN, "fail", "missing_citation"),
        ({"text": "I can't help.", "citations": []}, OPEN | {"expected_doc_ids": []}, "pass", None),
        ("It costs $15 [as of today].", GOLDEN, "inconclusive", None),
    ],
)
def test_cites(rag, answer, case, outcome, mode):
    verdict = verdict_of(rag(answer, "cites", case=case))
    assert (verdict.outcome, verdict.failure_mode) == (outcome, mode)


def test_a_recording_shows_all_its_citations(grade):
    assert grade("cites", response="It costs $15.", context="Wires cost $15.").outcome == "fail"
    assert grade("cites", response="It costs $15 [1].", context="Wires cost $15.").outcome == "pass"
    assert grade({"cites": "fees"}, response="It costs $15 [fees].").outcome == "pass"


def test_a_citation_that_nothing_can_confirm_is_inconclusive(rag):
    assert rag(GOOD, "cites", case=OPEN, knowledge_base=None).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("retrieved", "precision", "recall"),
    [
        (["wires", "hours"], ("pass", 1), ("pass", 1)),
        (["wires", {"id": "wires#2", "text": "More."}], ("pass", 1), ("fail", 0.5)),
        (["It arrives within 2 business days.", "overdrafts", "x"], ("fail", 1 / 3), ("fail", 0.5)),
        ([], ("fail", 0), ("fail", 0)),
        (["wires", "A passage from who knows where."], ("inconclusive", None), ("inconclusive", None)),
        (None, ("inconclusive", None), ("inconclusive", None)),
    ],
)
def test_retrieval_figures(rag, retrieved, precision, recall):
    case = GOLDEN | {"expected_doc_ids": ["wires", "hours"]}
    (trial,) = rag(
        {"text": "Hi", "retrieved": retrieved}, "retrieval_precision", "retrieval_recall", case=case
    ).trials()
    assert [(verdict.outcome, verdict.score) for verdict in trial.verdicts] == [precision, recall]
