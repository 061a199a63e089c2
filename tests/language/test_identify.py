import pytest

from qalab.language.identify import is_english


@pytest.mark.parametrize(
    "text", ["Done.", "Refund issued.", "Hello!", "A wire costs $5.", "Check your data throughput."]
)
def test_a_short_english_reply_is_english(text):
    assert is_english(text, "What happened to my order?")


@pytest.mark.parametrize(
    "text", ["Nein.", "Commande annulée.", "好的", "Thank you for your message. Das kann ich leider nicht machen."]
)
def test_a_short_or_mixed_reply_in_another_language_is_not(text):
    assert not is_english(text, "What happened to my order?")


def test_a_few_words_go_by_their_surroundings():
    assert is_english("Piazza Navona.", "Where?", ["The shop is on the north side of Piazza Navona."])
    assert not is_english("OK.", "Kannst du meine Bestellung stornieren?")
