import json

import pytest

from tests.labs.rag.conftest import GOLDEN, GOOD, verdict_of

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


@pytest.mark.parametrize(
    "mark",
    [
        "(source: wires)",
        "(wires)",
        ". Source: Wires.md",
        ".\nSources: hours, wires.",
        ".\n\n**Sources:**\n- hours\n- wires",
        "[doc_id: wires]",
        "[source: hours and wires]",
        "[kb/wires.md]",
        "[doc2]",
        "(Passage 2)",
        "[1-2]",
        "[wires] [sic]",
        "[wires] as of [2024].",
        "[wires]. Write [your-name], the [date] and [MM/DD/YYYY].",
        "[wires]. See [bank.example](https://bank.example).",
    ],
)
def test_a_citation_is_read_however_it_is_marked(rag, mark):
    answer = {"text": f"It costs $15 {mark}", "retrieved": ["hours", "wires"]}
    assert verdict_of(rag(answer, "cites")).outcome == "pass"


@pytest.mark.parametrize("mark", ["[wires][refunds].", "[wires, refunds]", "[wires] (source: refunds)", "[doc3]"])
def test_an_invented_citation_is_found_however_it_is_marked(rag, mark):
    answer = {"text": f"It costs $15 {mark}", "retrieved": ["hours", "wires"]}
    assert verdict_of(rag(answer, "cites")).failure_mode == "invented_citation"


def test_an_id_in_running_text_is_a_citation(grade):
    assert grade({"cites": "kb-007"}, response="According to kb-007, it is free.").outcome == "pass"
    assert grade({"cites": "kb-007"}, response="According to kb-0071, it is free.").outcome == "fail"


def test_a_place_is_not_read_into_an_unknown_id(rag):
    answer = {"text": "Yes [doc-2].", "retrieved": [{"id": f"doc-{n}", "text": "Yes."} for n in (7, 8)]}
    assert verdict_of(rag(answer, "cites", case=OPEN, knowledge_base=None)).failure_mode == "invented_citation"


def test_a_document_can_be_named_by_its_path(rag):
    answer = GOOD | {"citations": [{"document_id": "wires"}], "retrieved": ["/srv/kb/wires.md"]}
    case = GOLDEN | {"expected_doc_ids": ["kb/wires.md", "wires"]}
    (trial,) = rag(answer, "cites", "retrieval_recall", "rag_rubric", case=case).trials()
    assert [(verdict.outcome, verdict.score or 1) for verdict in trial.verdicts] == [("pass", 1)] * 3
