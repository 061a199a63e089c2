from hypothesis import given
from hypothesis import strategies as st

from qalab.language.matching import excerpt, locate, normal

TEXT = st.text("aA ßİé\u0301e退🙂\n", max_size=8)


@given(TEXT, TEXT.filter(str.strip), TEXT, st.booleans())
def test_the_span_found_holds_the_needle(before, needle, after, fold):
    needle = f"<{needle}>"
    text = f"{before} {needle} {after}"
    start, end = locate(text, needle, fold=fold)
    assert normal(text[start:end], fold=fold) == normal(needle, fold=fold)


def test_an_excerpt_is_one_short_line():
    assert excerpt("a\n b") == '"a b"'
    assert excerpt("abcdef", 4) == '"abc…"'
