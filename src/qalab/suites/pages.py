"""The text of HTML, PDF and Word files, for a knowledge base."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile

from qalab.config.files import plain_lines, read_archive, read_bytes, read_text
from qalab.config.plugins import require_extra
from qalab.core.errors import ConfigError
from qalab.core.patterns import lazy_pattern

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

WHAT = "knowledge base file"
_MARGIN = lazy_pattern(r"word/(?:header|footer)\d*\.xml")


def read_page(file: Path, notes: list[str]) -> str:
    """`notes` gains what could not be read of a file that has other text."""
    require_extra("documents", ["html_text", "mammoth", "pypdfium2"], f"Reading {file}")
    try:
        text = READERS[file.suffix.lower()](file, notes)
    except ConfigError:
        raise
    except Exception as error:  # A damaged file fails in each library in its own way.
        raise ConfigError(f"cannot read the document, which may be damaged or have a password: {error}", file) from None
    if not text.strip():
        remedy = "Recognise a scan's text first (OCR), or take the file out of the knowledge base"
        raise ConfigError(f"the document has no text that can be read. {remedy}", file)
    return text


def _html(file: Path, notes: list[str]) -> str:
    return _text_of(read_text(file, WHAT))


def _word(file: Path, notes: list[str]) -> str:
    from xml.etree import ElementTree

    import mammoth

    packed = read_archive(file, WHAT)
    body = _text_of(mammoth.convert_to_html(packed, convert_image=lambda image: []).value)
    with ZipFile(packed) as archive:  # mammoth leaves out the pages' headers and footers.
        parts = [ElementTree.fromstring(archive.read(name)) for name in filter(_MARGIN.fullmatch, archive.namelist())]
    margins = (_words_of(paragraph) for part in parts for paragraph in part.iterfind(".//{*}p"))
    # A scan with a footer still has no text.
    return body and "\n".join([body, *filter(None, dict.fromkeys(margins))])


def _words_of(paragraph: Element) -> str:
    spelt = {"t": "{}", "tab": " ", "ptab": " ", "br": " ", "noBreakHyphen": "-"}
    pieces = (spelt.get(each.tag.rpartition("}")[2], "").format(each.text or "") for each in paragraph.iter())
    return "".join(pieces).strip()


def _text_of(markup: str) -> str:
    import html_text

    return html_text.extract_text(markup)


def _pdf(file: Path, notes: list[str]) -> str:
    import pypdfium2

    texts, unread = [], []
    with closing(pypdfium2.PdfDocument(read_bytes(file, WHAT))) as document:
        for number, page in enumerate(document, 1):
            texts.append(page.get_textpage().get_text_bounded())
            if not texts[-1].strip() and any(page.get_objects()):
                unread.append(str(number))
            page.close()
    if unread:
        notes.append(f"These pages of {file.name} have no text, and may be scans: {', '.join(unread)}.")
    # PDFium puts this character in place of a hyphen that ends a line.
    return plain_lines("\n\n".join(texts)).replace("\x02", "-")


READERS: dict[str, Callable[[Path, list[str]], str]] = {".html": _html, ".htm": _html, ".pdf": _pdf, ".docx": _word}
