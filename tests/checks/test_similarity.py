import pytest

from qalab import ConfigError
from tests.support.embedded import embedder  # noqa: F401

REFERENCE = "Your parcel will arrive on Tuesday."


@pytest.mark.usefixtures("embedder")
@pytest.mark.parametrize(
    ("value", "reply", "outcome"),
    [
        (None, "The package gets delivered on Tuesday.", "pass"),
        (None, "Penguins cannot fly.", "fail"),
        (None, "", "fail"),
        (["Hello", "Penguins are flightless."], "Penguins cannot fly.", "pass"),
        ({"threshold": 0.99}, "The package gets delivered on Tuesday.", "fail"),
        ({"text": REFERENCE, "threshold": 1}, REFERENCE, "pass"),
        (f"{REFERENCE} " * 40, f"{REFERENCE} " * 40 + "Penguins cannot fly. " * 400, "fail"),
    ],
    ids=range(7),
)
def test_meaning_is_held_to_the_threshold(grade, value, reply, outcome):
    assert grade({"similar": value}, response=reply, expected=REFERENCE).outcome == outcome


@pytest.mark.parametrize("value", [None, {"threshold": 0.9}])
def test_with_no_text_it_needs_an_expected_answer(grade, value):
    with pytest.raises(ConfigError, match="no 'expected'"):
        grade({"similar": value}, response="Hi")


@pytest.mark.usefixtures("embedder")
def test_only_the_text_of_a_json_reply_is_compared(grade):
    reply = f'{{"answer": "{REFERENCE}", "citations": ["parcels"], "escalate": false}}'
    assert grade({"similar": {"threshold": 1}}, response=reply, expected=REFERENCE).outcome == "pass"
