import pytest

from qalab.messages.reasoning import split_reasoning


@pytest.mark.parametrize(
    "text",
    [
        "<think>Lyon?</think>Nice.",
        "\n<Think>\nLyon?\n</Think>\n\nNice.",
        "Lyon?\n</think>\n\nNice.",
        "<thinking>Lyon?</thinking> Nice.",
        "<thought>Lyon?</thought>Nice.",
        "<reasoning>Lyon?</reasoning>Nice.",
        "[THINK]Lyon?[/THINK]Nice.",
        "◁think▷Lyon?◁/think▷Nice.",
        "<seed:think>Lyon?</seed:think>Nice.",
        "<|channel>thought\nLyon?<channel|>Nice.",
        "<|START_THINKING|>Lyon?<|END_THINKING|><|START_RESPONSE|>Nice.<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>Lyon?<|end|><|start|>assistant<|channel|>final<|message|>Nice.<|return|>",
        "Nice.\n<think>Lyon?</think>",
    ],
)
def test_marked_reasoning_is_not_the_reply(text):
    assert split_reasoning(text) == ("Nice.", "Lyon?", True)


@pytest.mark.parametrize(
    "text",
    [
        " Plain, with its spaces. ",
        "Models write `<think>` and then `</think>`.",
        "The <think> tag ends with </think> in that model.",
        "Like so:\n```\n<think>a</think>\n```",
        '{"reason": "It wrote a</think>b"}',
        "<answer>4</answer><reasoning>Two and two.</reasoning>",
    ],
)
def test_a_mark_that_is_only_spoken_of_stays(text):
    assert split_reasoning(text) == (text, "", True)


def test_a_text_that_stops_within_its_reasoning_has_no_reply():
    assert split_reasoning("<think>Perhaps Lyon") == ("", "Perhaps Lyon", False)


def test_each_step_may_have_its_own_reasoning():
    assert split_reasoning("<think>a</think>One.\n<think>b</think>Two.") == ("One.\nTwo.", "a\nb", True)


def test_json_after_the_reasoning_keeps_the_marks_that_it_quotes():
    assert split_reasoning('<think>a</think>{"saw": "x<think>y"}').reply == '{"saw": "x<think>y"}'
