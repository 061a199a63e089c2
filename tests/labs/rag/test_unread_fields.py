import json

import pytest

from tests.labs.rag.conftest import GOLDEN, GOOD, verdict_of

WRONG = GOOD | {"text": "Wires are free."}
QUICK = {"entailment": False}


def outcomes(result):
    return {verdict.check: verdict.outcome for trial in result.trials() for verdict in trial.verdicts}


def unread(result):
    return {note.split("'")[1] for note in result.run.notes if note.startswith("No check reads")}


@pytest.mark.parametrize(("answer", "outcome"), [(GOOD, "pass"), (WRONG, "fail")])
def test_what_a_suite_says_of_the_reply_is_checked_beside_other_checks(rag, answer, outcome):
    result = rag(answer, {"max_words": 50}, options=QUICK)
    assert outcomes(result) == {"max_words": "pass", "required_facts": outcome, "forbidden_claims": outcome}
    assert unread(result) == {"expected_doc_ids", "expected_intent", "should_escalate"}


def test_a_case_file_adds_no_check_to_a_suite(rag, write):
    write("golden.jsonl", json.dumps(GOLDEN))
    result = rag(WRONG, {"max_words": 50}, case="golden.jsonl")
    assert (outcomes(result), unread(result)) == ({"max_words": "pass"}, GOLDEN.keys() - {"input"})


def test_a_suite_may_choose_among_the_fields_and_is_told_of_the_rest(rag):
    result = rag(WRONG, "cites")
    assert outcomes(result) == {"cites": "pass"}
    assert unread(result) == {"required_facts", "forbidden_claims", "expected_intent", "should_escalate"}


@pytest.mark.parametrize(("check", "origin"), [("rag_rubric", "authored"), ("facts_in_context", "generated")])
def test_nothing_is_added_to_the_rubric_or_to_a_generated_case(rag, check, origin):
    result = rag(GOOD, check, case=GOLDEN | {"origin": origin}, options=QUICK)
    assert (verdict_of(result).check, unread(result)) == (check, set())
