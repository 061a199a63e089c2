from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from qalab import ConfigError
from qalab.config.files import check_writable, read_prompt, read_text

WESTERN = ["é", "£5", "5 €", "½", "°C", "…", "™", "ÄÖÜ", "K=¿Qué?", "it’s “ok”", "Größe;3,50 €\n", "a\xa0b", "ok"]


def read(data):
    Path("file").write_bytes(data)
    return read_text(Path("file"), "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_files_are_not_misread(encoding):
    assert [read(text.encode(encoding)) for text in WESTERN] == WESTERN


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_any_text_is_read_back_from_any_unicode_encoding(text):
    assert read(text.encode()) == text
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        assert read(f"\ufeff{text}".encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_accent_at_the_end_of_a_large_file_decides_its_encoding(encoding):
    assert read(("plain words\n" * 1_000_000 + "£5").encode(encoding))[-3:] == "\n£5"


def test_line_ends_become_plain():
    assert read(b"a\r\nb\rc\n") == "a\nb\nc\n"


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0", "no mark".encode("utf-16-le"), b"\x81\x8d"])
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
