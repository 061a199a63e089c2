import json
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from openpyxl import Workbook

from qalab.core.errors import ConfigError
from qalab.core.knowledge import NEAREST, Knowledge
from qalab.messages.turns import from_response
from tests.labs.rag.conftest import ARTICLES, GOLDEN, GOOD, verdict_of

CASES = [{"input": "Hi", "response": "Hi", "checks": ["facts_in_context"]}]


def pdf(*pages):
    """A page of None has a drawing and no text. A reader rebuilds the missing table of offsets."""
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for text in pages:
        drawn = f"BT /F 12 Tf 9 9 Td ({text}) Tj ET" if text else "9 9 50 50 re f"
        objects.append(f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 99]{font}/Contents {len(objects) + 2} 0 R>>")
        objects.append(f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream")
    body = "".join(f"{number} 0 obj\n{each}\nendobj\n" for number, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF"


def word(body):
    namespace = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    document = f"<w:document {namespace}><w:body>{body}</w:body></w:document>"
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("word/document.xml"), document)
    return file.getvalue()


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
        ("kb/007.HTML", "<style>p {top: 1px}</style><p>Fees,&#32;in <b>short</b>.<script>a = 5</script>"),
        ("kb/007.pdf", pdf("Fees, in short.")),
        ("kb/007.docx", word("<w:p><w:r><w:t>Fees, in sh</w:t></w:r><w:r><w:t>ort.</w:t></w:r></w:p>")),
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
        ("kb/a.pptx", "x", "cannot read documents from a '.pptx' file"),
        ("kb/a.pdf", pdf(None), "a.pdf: the document has no text"),
        ("kb/a.pdf", "%PDF-1.4", "a.pdf: cannot read the document"),
        ("kb/a.docx", "x", "a.docx: cannot read the document"),
        ("kb/a.html", "<script>draw()</script>", "a.html: the document has no text"),
        ("kb/a.yaml", "- {id: a, text: x}\n- {id: a, text: y}", "a.yaml:2: two documents have the id 'a'"),
        ("kb/a.yaml", "- {name: a, text: x}", "has no 'id'. Its fields are: name, text"),
        ("kb/a.csv", "id,words\na,b", "no column is named 'text'"),
    ],
)
def test_a_bad_knowledge_base_is_refused(write, knowledge, name, content, message):
    write(name, content)
    with pytest.raises(ConfigError, match=message):
        knowledge("kb")


def test_what_is_not_read_is_named(write, load):
    write("kb/terms.pdf", pdf("Fees.", None))
    write("kb/prices.png", "x")
    suite = load({"target": "recorded", "knowledge_base": "kb", "cases": CASES})
    assert [note.rpartition(": ")[2] for note in suite.notes] == ["2.", "prices.png."]
    assert suite.knowledge.named("help/Terms.pdf") == "terms"


def test_a_linked_folder_is_read_once_and_a_broken_link_is_refused(write, knowledge):
    write("kb/a.md", "A.")
    write("elsewhere/b.md", "B.")
    Path("kb/more").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../kb")
    assert knowledge("kb") == {"a": "A.", "more/b": "B."}
    Path("kb/c.md").symlink_to("gone.md")
    with pytest.raises(ConfigError, match="no such knowledge base file"):
        knowledge("kb")


def test_a_sheet_without_the_header_is_not_passed_over(knowledge):
    workbook = Workbook()
    for sheet, header in ((workbook.active, "text"), (workbook.create_sheet(), "words")):
        sheet.append(["id", header])
        sheet.append([header, "Fees."])
    workbook.save("kb.xlsx")
    with pytest.raises(ConfigError, match="no column is named 'text'"):
        knowledge("kb.xlsx")


def test_the_cells_of_a_table_stay_apart(write, knowledge):
    cells = "".join(f"<w:tc><w:p><w:r><w:t>{text}</w:t></w:r></w:p></w:tc>" for text in ("$18", "2 days"))
    write("kb/a.docx", word(f"<w:tbl><w:tr>{cells}</w:tr></w:tbl>"))
    write("kb/b.html", "<table><tr><td>$18</td><td>2 days</td></tr></table>")
    assert [text.split() for text in knowledge("kb").values()] == [["$18", "2", "days"]] * 2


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


def test_a_hidden_sheet_of_documents_is_read(knowledge):
    workbook = Workbook()
    for rows, state in [(("text", "a"), "visible"), (("text", "b"), "hidden"), (("colour", "c"), "hidden")]:
        sheet = workbook.create_sheet()
        sheet.append(["id", rows[0]])
        sheet.append([rows[1], "Fees."])
        sheet.sheet_state = state
    workbook.save("kb.xlsx")
    assert list(knowledge("kb.xlsx")) == ["a", "b"]


def test_a_word_files_headers_and_footers_are_read_once(write, knowledge):
    path = write("kb/a.docx", word("<w:p><w:r><w:t>Wires.</w:t></w:r></w:p>"))
    runs = "<w:r><w:t>Fee</w:t><w:tab/><w:t>$7</w:t></w:r><w:r><w:t>7</w:t><w:instrText>PAGE</w:instrText></w:r>"
    with zipfile.ZipFile(path, "a") as archive:
        for name in ("header1", "footer2"):
            archive.writestr(f"word/{name}.xml", f'<w:hdr xmlns:w="urn:w"><w:p>{runs}</w:p></w:hdr>')
    assert knowledge("kb") == {"a": "Wires.\nFee $77"}
