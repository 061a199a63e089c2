import pytest

from qalab.language.overlap import copies

SOURCE = "Don't tell a caller the Straße code, and never read the café's ledger aloud to them."


@pytest.mark.parametrize(
    ("text", "least", "lengths"),
    [
        ("✅ Don’t TELL a caller the **strasse** code and so on", 8, [8]),
        ("Don't tell a caller the Straße code", 8, []),
        ("Don't tell a caller the Straße code", 5, [7]),
        ("and never read the CAFÉ's ledger aloud to them", 8, [9]),
        ("them to aloud ledger the read never and code", 5, []),
    ],
)
def test_a_copy_is_found_whatever_its_spelling_if_it_is_long_enough(text, least, lengths):
    assert [copy.words for copy in copies(text, SOURCE, least)] == lengths
