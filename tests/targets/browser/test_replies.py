import pytest

from qalab.targets.browser.replies import Asked, Line


def reply(message, now, before=()):
    lines = [line if isinstance(line, Line) else Line(line) for line in now]
    return Asked(message, list(map(Line, before))).reply(lines, by_selector=False, is_idle=False)


@pytest.mark.parametrize(
    "shown",
    [
        ["Is **order** 12 late?"],
        ["You", "Is order 12 late?"],
        ["[09:14] Sam: Is order 12 late?"],
        ["Is order 12 late? Delivered ✓"],
        ["Is order", "12 late?"],
        ["Welcome back!", "IS ORDER 12 LATE?"],
        [Line("Is order 12 late?", furniture=True), "Is order 12 late?"],
        [],
    ],
)
def test_the_users_message_is_left_out_however_it_is_shown(shown):
    assert reply("Is **order** 12 late?", [*shown, "It is not."]).text == "It is not."


@pytest.mark.parametrize(
    ("message", "now"),
    [
        ("hello", ["hello", "hello"]),
        ("hello", ["You said: hello"]),
        ("hello", ["hello", "Echo: hello"]),
        ("hi", ["Hi, how can I help?"]),
        ("10:30", ["10:30", "Booked for 10:30."]),
        ("👍", ["👍", "Glad to help 👍"]),
    ],
)
def test_a_reply_that_repeats_the_message_is_kept(message, now):
    assert reply(message, now).text == now[-1]


def test_a_counter_is_no_reply_and_a_typing_indicator_means_more_will_come():
    found = reply("hi", ["Online: 13", "hi", "Let me see.", "Agent is typing…"], before=["Online: 12"])
    assert (found.text, found.waiting) == ("Let me see.", True)


@pytest.mark.parametrize("title", ["My parcel is lost in Oslo", "My parcel is lo…", "my parcel is..."])
def test_a_chats_title_after_the_reply_is_not_the_agents(title):
    assert reply("My parcel is lost in Oslo", ["My parcel is lost in Oslo", "Sorry.", title]).text == "Sorry."


@pytest.mark.parametrize(
    ("shown", "text", "error"),
    [
        (["Oops! Something went wrong. Please try again."], "", True),
        (["TypeError: Failed to fetch"], "", True),
        (["Your refund", Line("Verbindung getrennt", error=True)], "Your refund", True),
        ([Line("The model is unavailable", alert=True)], "", True),
        ([Line("We open at nine.", alert=True)], "We open at nine.", False),
        ([Line("lookup", error=True), "I could not look."], "lookup\nI could not look.", False),
        (["Something went wrong with your card."], "Something went wrong with your card.", False),
    ],
)
def test_a_pages_error_is_no_reply(shown, text, error):
    found = reply("hi", ["hi", *shown])
    assert (found.text, bool(found.error)) == (text, error)
