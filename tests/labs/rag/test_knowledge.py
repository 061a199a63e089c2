import json
from pathlib import Path

import pytest

from qalab.core.errors import ConfigError
from qalab.core.knowledge import NEAREST, Knowledge
from qalab.targets.recorded import from_response
from tests.labs.rag.conftest import ARTICLES, GOLDEN, GOOD, verdict_of

CASES = [{"input": "Hi", "response": "Hi", "checks": ["facts_in_context"]}]


@pytest.fixture
def knowledge(load):
    return lambda path: load({"target": "recorded", "knowledge_base": path, "cases": CASES}).knowledge.texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.json", {"007": "Fees, in short."}),
        ("kb.json", [{"id": "007", "text": "Fees, in short."}]),
        ("kb.json", {"articles": [{"docId": "007", "content": "Fees, in short."}]}),
        ("kb.yaml", "- {id: 007, body: 'Fees, in short.'}"),
        ("kb.jsonl", '{"id": "007", "text": "Fees, in short."}\n\n'),
        ("kb.csv", "Our articles\nID;Text\n007;Fees, in short.\n"),
        ("kb/007.md", "Fees, in short."),
        ("kb/other.md", "---\nid: 007\n---\nFees, in short.\n"),
    ],
)
def test_every_form_gives_the_same_documents(write, knowledge, name, content):
    write(name, content)
    assert knowledge(name.partition("/")[0]) == {"007": "Fees, in short."}


def test_a_folder_is_read_in_depth_without_hidden_or_foreign_files(write, knowledge):
    for name in ("kb/cards/lost.txt", "kb/.git/notes.md", "kb/logo.png"):
        write(name, "Freeze it.")
    write("kb/more.json", [{"id": 7, "title": "Wires", "text": "They cost $15."}])
    assert knowledge("kb") == {"cards/lost": "Freeze it.", "7": "Wires\nThey cost $15."}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("elsewhere.md", "x", "no such file or folder: kb"),
        ("kb/logo.png", "x", "holds no documents"),
        ("kb/a.md", "", "'a' has no text"),
        ("kb/a.yaml", "- {id: a, text: x}\n- {id: a, text: y}", "a.yaml:2: two documents have the id 'a'"),
        ("kb/a.yaml", "- {name: a, text: x}", "has no 'id'. Its fields are: name, text"),
        ("kb/a.csv", "id,words\na,b", "no column is named 'text'"),
    ],
)
def test_a_bad_knowledge_base_is_refused(write, knowledge, name, content, message):
    write(name, content)
    with pytest.raises(ConfigError, match=message):
        knowledge("kb")


def test_it_backs_a_case_with_no_context_and_is_not_stored(rag):
    result = rag("A wire costs $15.", "facts_in_context")
    result.write_json("result.json")
    assert result.outcome == "pass"
    assert "public holidays" not in Path("result.json").read_text(encoding="utf-8")
    assert rag("A wire costs $16.", "facts_in_context").outcome == "fail"


def test_a_case_s_own_context_takes_its_place(rag):
    assert (
        rag("A wire costs $15.", "facts_in_context", case={"input": "Fee?", "context": "It is $9."}).outcome == "fail"
    )


@pytest.mark.parametrize("retrieved", ["wires", {"id": "Wires.md"}, "A domestic wire costs $15 to send."])
def test_only_the_retrieved_documents_back_a_reply(rag, retrieved):
    assert rag({"text": "It costs $15.", "retrieved": [retrieved]}, "facts_in_context").outcome == "pass"
    assert rag({"text": "It costs $38.", "retrieved": [retrieved]}, "facts_in_context").outcome == "fail"


def test_a_bare_model_is_given_the_documents_with_their_ids(rag, chat_server):
    server = chat_server(lambda request: json.dumps(GOOD))
    assert rag(None, target={"model": f"openai-compatible:m@{server.url}"}).outcome == "pass"
    assert f"[hours] {ARTICLES['hours']}" in server.requests[0]["messages"][0]["content"]


def test_an_expected_document_must_exist(rag):
    with pytest.raises(ConfigError, match=r"unknown document 'wire'\. Did you mean 'wires'"):
        rag(GOOD, case=GOLDEN | {"expected_doc_ids": ["wire"]})


def test_a_file_in_the_rag_lab_s_names_gets_the_rubric_and_its_traps(rag, write):
    row = {"id": "a", "userQuestion": GOLDEN["input"], "expectedIntent": "fees", "requiredFacts": ["$15"]}
    row |= {"forbiddenClaims": [], "expectedDocIds": ["wires"], "shouldEscalate": False, "minimumScore": 0.9}
    write("hallucination-cases.json", [row])
    result = rag(GOOD, case="hallucination-cases.json")
    assert (verdict_of(result).check, verdict_of(result).score) == ("rag_rubric", 1)
    assert result.run.gate.critical_tags == ("trap",)


def test_a_bare_check_reads_the_case_s_field_and_skips_a_case_without_it(rag):
    cases = [GOLDEN, {"input": "Hello", "required_facts": []}]
    result = rag("It is cheap.", "required_facts", {"max_words": 9}, cases=cases)
    found = [[(verdict.check, verdict.outcome) for verdict in trial.verdicts] for trial in result.trials()]
    assert found == [[("required_facts", "fail"), ("max_words", "pass")], [("max_words", "pass")]]


@pytest.mark.parametrize(
    ("checks", "case", "message"),
    [
        (["required_facts", "cites"], {"input": "Hi"}, "which no case gives"),
        (["retrieval_recall"], {"input": "Hi"}, "nothing could fail"),
        (["cites"], {"input": "Hi", "checks": ["forbidden_claims"]}, "reads 'forbidden_claims', which the case"),
    ],
)
def test_a_check_with_nothing_to_read_is_refused(rag, checks, case, message):
    with pytest.raises(ConfigError, match=message):
        rag(GOOD, *checks, case=case)


def test_of_many_documents_checks_get_those_near_the_conversation(rag, write):
    others = {f"note-{number}": f"The lounge charges ${number} for lunch." for number in range(100, 400)}
    write("many.json", others | ARTICLES)
    suite = {"knowledge_base": "many.json"}
    assert rag("A domestic wire costs $15 [301].", "facts_in_context", "cites", **suite).outcome == "pass"
    knowledge = Knowledge(others | ARTICLES)
    near = knowledge.behind(from_response("What does a wire cost?", "A domestic wire costs $15."))
    assert (len(near), next(iter(near))) == (NEAREST, "wires")


@pytest.mark.parametrize(
    ("retrieved", "outcome"),
    [([], "fail"), (["Herons nest in tall trees near open water."], "fail"), (["chunk-17"], "pass"), (None, "pass")],
)
def test_the_knowledge_base_backs_nothing_that_is_seen_not_to_be_retrieved(rag, retrieved, outcome):
    answer = {"text": "It costs $15.", "retrieved": retrieved, "tool_calls": []}
    assert rag(answer, "facts_in_context").outcome == outcome
