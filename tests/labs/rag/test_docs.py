import qalab
from qalab.suites.loader import load_suite
from tests.support.manual import DOCS, blocks, read


def test_the_page_s_examples_hold(write):
    pages = read(DOCS / "rag.md") + read(DOCS / "reference" / "rag-lab.md")
    files = {title: write(title, text) for _, title, text in blocks(pages) if title}
    assert qalab.run(files["rag.yaml"], progress=False).outcome == "pass"
    assert load_suite(files["retriever.yaml"]).variants[0].label == "search.py:find with search.py:answer"
    suite = files["rag.yaml"].read_text(encoding="utf-8") + "    tags: [trap]\n"
    written = suite + files["gate.yaml"].read_text(encoding="utf-8")
    assert load_suite(write("a.yaml", suite)).gate == load_suite(write("b.yaml", written)).gate
