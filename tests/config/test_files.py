import tracemalloc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qalab import ConfigError
from qalab.config.files import check_writable, read_lines, read_prompt, read_text
from qalab.config.parsing import parse_json, parse_yaml

WESTERN = ["é", "£5", "5 €", "½", "°C", "…", "™", "ÄÖÜ", "K=¿Qué?", "it’s “ok”", "Größe;3,50 €\n", "a\xa0b", "ok"]


def read(data):
    Path("file").write_bytes(data)
    return read_text(Path("file"), "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_short_files_are_not_misread(encoding):
    assert [read(text.encode(encoding)) for text in WESTERN] == WESTERN


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_any_text_is_read_back_from_any_unicode_encoding(text):
    assert read(text.encode()) == text
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        assert read(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize("plain_lines", [0, 5000])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Где мой заказ?", "cp1251"), ("返金して", "shift_jis"), ("£5", "cp1252"), ("Proszę", "cp1250")],
)
def test_a_code_page_is_never_guessed(text, encoding, plain_lines):
    with pytest.raises(ConfigError, match=f"file:{plain_lines + 1}: .* its encoding .* Save it as UTF-8"):
        read(("plain words\n" * plain_lines + text).encode(encoding))
    with pytest.raises(ConfigError, match="its encoding"):
        list(read_lines(Path("file"), "file"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_are_streamed_in_any_unicode_encoding(encoding):
    Path("file").write_bytes("é\r\n返".encode(encoding))
    assert list(read_lines(Path("file"), "file")) == ["é\n", "返"]


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("huge.json", None),
        ("huge.jsonl", {"cases": "huge.jsonl"}),
        ("huge.csv", {"cases": "huge.csv"}),
        ("huge.xlsx", {"cases": "huge.xlsx"}),
        ("huge.py", {"checks": [{"python": "huge.py:check"}]}),
        ("huge.pdf", {"knowledge_base": "huge.pdf"}),
        ("huge.docx", {"knowledge_base": "huge.docx"}),
    ],
)
def test_an_oversized_file_is_refused_unread(command, write, monkeypatch, name, keys):
    monkeypatch.setattr("qalab.config.files.MAX_STREAMED_LINE", 2**20)
    with Path(name).open("wb") as file:
        file.write(b"[{},")
        file.truncate(2**30 + 1)
    suite = {"target": "recorded", "checks": ["is_json"], "cases": [{"response": "1"}]} | (keys or {})
    tracemalloc.start()
    done = command("validate", write("suite.yaml", suite)) if keys else command("report", name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (done.exit_code, "the limit of" in done.stderr) == (2, True)
    assert peak < 2**27


def test_line_ends_become_plain():
    assert read(b"a\r\nb\rc\n") == "a\nb\nc\n"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", b"text and\0", b"\x81\x8d"])
def test_what_is_not_text_is_refused(data):
    with pytest.raises(ConfigError, match="not text"):
        read(data)


@pytest.mark.parametrize(("size", "message"), [(0, "is empty"), (3, "is empty"), (2**20 + 1, "limit of 1 MB")])
def test_an_empty_or_huge_prompt_is_refused(size, message):
    Path("prompt.md").write_text(" " * size)
    with pytest.raises(ConfigError, match=message):
        read_prompt(Path("prompt.md"))


def test_a_folder_is_neither_read_nor_written(tmp_path):
    with pytest.raises(ConfigError, match="cannot read the prompt file"):
        read_prompt(tmp_path)
    with pytest.raises(ConfigError, match="is a folder"):
        check_writable(tmp_path)


def test_text_that_yaml_would_cut_at_a_number_sign_is_refused():
    with pytest.raises(ConfigError, match=r"suite.yaml:2: YAML reads '#A12'"):
        parse_yaml("id: é\ninput: Où est la commande #A12?", Path("suite.yaml"))
    commented = "a: 'Order #12' #1\nb: 3 #4\nc: Hi # 2\nd: Hi #later"
    assert parse_yaml(commented, Path()) == {"a": "Order #12", "b": "3", "c": "Hi", "d": "Hi"}


@pytest.mark.parametrize(("text", "cause"), [("```json", "fence"), ("// a", "comments"), ("[\n", "Each line")])
def test_json_that_is_refused_gets_its_cause(text, cause):
    with pytest.raises(ConfigError, match=cause):
        parse_json(text, Path("cases.jsonl"), 1)
