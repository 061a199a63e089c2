import pytest

from qalab import ConfigError
from tests.support.chat_server import completion

CHECK = {"python": "mine.py:check"}


@pytest.mark.parametrize(
    ("body", "outcome", "score"),
    [
        ("return reply == 'Hi'", "pass", None),
        ("return False", "fail", None),
        ("return 0.5", "pass", 0.5),
        ("return 0.25", "fail", 0.25),
        ("return {'pass': False, 'score': 0.9}", "fail", 0.9),
        ("assert reply == 'Ho'", "fail", None),
        ("return None", "inconclusive", None),
        ("return 'False'", "inconclusive", None),
        ("return 85", "inconclusive", None),
        ("return float('nan')", "inconclusive", None),
        ("return {'reason': 'rude'}", "inconclusive", None),
        ("return {'passed': False, 'score': 0.9}", "inconclusive", None),
        ("return {'score': 0.9, 'is_short': False}", "pass", 0.9),
        ("return 1 / 0", "inconclusive", None),
        ("raise SystemExit(0)", "inconclusive", None),
    ],
)
def test_what_the_function_returns(grade, write, body, outcome, score):
    write("mine.py", f"def check(reply):\n    {body}")
    (verdict,) = grade(CHECK, response="Hi").verdicts
    assert (verdict.outcome, verdict.score) == (outcome, score)
    assert verdict.cause == ("check_error" if outcome == "inconclusive" else None)


def test_negation_mirrors_the_score(grade, write):
    write("mine.py", "def check(reply): return 0.25")
    (verdict,) = grade({"not_python": "mine.py:check"}, response="Hi").verdicts
    assert (verdict.outcome, verdict.score) == ("pass", 0.75)


def test_the_function_gets_what_it_names(grade, write):
    write(
        "mine.py",
        """
        async def check(reply, input, expected, context, metadata):
            return {"pass": True, "reason": repr([reply, input, expected, context, metadata])}
        """,
    )
    (verdict,) = grade(CHECK, input="a", response="b", expected="c", context=["d"], metadata={"e": 1}).verdicts
    assert verdict.reason == "['b', 'a', 'c', ['d'], {'e': 1}]"


def test_a_cut_off_reply_decides_nothing(grade, write, chat_server):
    write("mine.py", "def check(reply): return False")
    server = chat_server(lambda request: completion("Hi", finish="length"))
    assert grade(CHECK, target={"model": server.model}).verdicts[0].cause == "cut_off"


@pytest.mark.parametrize(("turns", "outcome"), [(["seen", "seen"], "pass"), (["hidden", "seen"], "inconclusive")])
def test_a_function_that_reads_tool_calls_needs_those_of_every_turn(grade, write, turns, outcome):
    write("mine.py", "def check(reply, tool_calls): return not tool_calls")
    write("agent.py", "def reply(text): return {'text': text, 'tool_calls': []} if text == 'seen' else text")
    assert grade(CHECK, target={"python": "agent.py:reply"}, input=None, turns=turns).outcome == outcome


def test_a_function_that_hangs_is_inconclusive(grade, write):
    write("mine.py", "import asyncio\nasync def check(reply): await asyncio.Event().wait()")
    (verdict,) = grade(CHECK, response="Hi", options={"timeout": 0.05}).verdicts
    assert (verdict.cause, verdict.reason) == ("check_error", "mine.py:check took over 0.05 s")


def test_a_check_that_cannot_load_stops_the_run_before_any_call(grade, write, chat_server):
    write("mine.py", "import absent_module\ndef check(reply): ...")
    server = chat_server(lambda request: "Hi")
    with pytest.raises(ConfigError, match="ModuleNotFoundError"):
        grade(CHECK, target={"model": server.model})
    assert server.requests == []
