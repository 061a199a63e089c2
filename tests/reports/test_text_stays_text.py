import csv
import io
import re
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from qalab.reports import html, junit, markdown, spreadsheet
from qalab.reports.console import one_line, printable
from qalab.reports.markdown import code, prose, table_row
from qalab.reports.terminal import print_comparison, print_report
from tests.support.rendering import page_data, rendered, saturated

SYNTAX = [
    *"`|\\*_#<>&\"'=+-@\n\r\t\0 ,;$~\ufffe\ud83d\u202e\x9b\u2028",
    *"``` </script> <!-- ]]> <b> [/] [red] \x1b[2J @octocat #12 GH-12 :smile:".split(),
    *"www.a.example 1. ![a](b) &amp; word".split(),
    *["http://a.example", "a@b.example", "\n\n# ", "$trials", "deadbeef", "Готово ✅"],
]
TEXTS = st.lists(st.sampled_from(SYNTAX) | st.text(min_size=1, max_size=3), min_size=1, max_size=8).map("".join)
GITHUB_LINKS = re.compile(r"[@#]|://|www\.|:\w+:|GH-\d|\b[0-9a-f]{7,40}\b")
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def structure(text):
    """The kinds of token but text and code, once it is sure that GitHub would find nothing to link."""
    tokens = [each for token in PARSER.parse(text) for each in token.children or [token]]
    assert not [token.content for token in tokens if token.type == "text" and GITHUB_LINKS.search(token.content)]
    return [token.type for token in tokens if token.type not in ("text", "code_inline", "inline")]


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, [name for name, _ in attributes]))
    parser.handle_comment = found.append
    parser.feed(page)
    return found


@settings(max_examples=300)
@given(TEXTS)
@example("1. \\| `a` ``")
def test_markdown_shows_a_text_as_it_is_in_a_list_and_in_a_table(text):
    for escape in (code, prose):
        for place in (lambda cell: f"- {cell} end", lambda cell: f"|a|\n|-|\n{table_row([f'{cell} end'])}"):
            assert structure(place(escape(text))) == structure(place("word"))
            *_, last = (token for token in PARSER.parse(place(escape(text))) if token.children)
            assert "".join(child.content for child in last.children) == f"{one_line(text)} end" or not one_line(text)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(TEXTS.map(lambda text: f"{text}x"))
@example("a | `b` @c \0\ufffe\ud83d ]]> \x1b[2J\n# [d](e)")
@example("=1+1")
@example(" \n@SUM(A1)")
@example("</script><script>alert(1)</script><!--")
def test_no_field_changes_the_structure_of_any_report(text):
    result, harmless = saturated(text), saturated("word")

    for write in (markdown.write, markdown.write_comparison):
        assert structure(rendered(write, result)) == structure(rendered(write, harmless))

    page = rendered(html.write, result).encode().decode()
    assert tags(page) == tags(rendered(html.write, harmless))
    assert unescape(re.search("<title>(.*?)</title>", page)[1]) == f"Fail: {one_line(text)}"
    card, plain_card = (page_data(each, "trial")[0][1] for each in (page, rendered(html.write, harmless)))
    assert tags(card) == tags(plain_card)
    assert unescape(re.search("<mark>(.*?)</mark>", card, re.DOTALL)[1]) == printable(text)

    xml, plain = (ElementTree.fromstring(rendered(junit.write, each).encode()) for each in (result, harmless))
    assert [(node.tag, *node.attrib) for node in xml.iter()] == [(node.tag, *node.attrib) for node in plain.iter()]
    assert xml.get("name") == re.sub("[\ufffe\uffff]", "\ufffd", printable(text))

    rows = list(csv.reader(io.StringIO(rendered(spreadsheet.write, result).encode().decode("utf-8-sig"), newline="")))
    assert [len(row) for row in rows] == [18] * 13
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@")) or cell[:1] == "\t"]
    assert rows[1][7] in [mark + printable(text.replace("\r\n", "\n")) for mark in ("", "'")]

    for write in (print_report, print_comparison):
        shown = rendered(write, result)
        assert shown == printable(shown)


def test_rich_markup_is_shown_in_every_part_of_the_terminals_report():
    shown, plain = (rendered(print_report, saturated(text)) for text in ("[b]x[/]", "abcdefg"))
    assert shown.replace("[b]x[/]", "abcdefg") == plain
