import pytest

from qalab.store.database import Store

TARGET = {"python": "agent.py:reply"}


@pytest.fixture(autouse=True)
def _agent(write):
    write(
        "agent.py",
        """
        def reply(text):
            if text == "down":
                raise ConnectionError
            return {"text": text, "tool_calls": [text]}
        """,
    )


def test_a_turns_checks_see_that_turn_and_a_cases_see_the_last_reply_and_every_call(grade):
    turns = [
        {"input": "one", "checks": [{"equals": "one"}, {"must_call": "two"}]},
        {"input": "two", "checks": [{"must_not_call": "one"}]},
    ]
    trial = grade({"contains": "one"}, {"must_call_in_order": ["one", "two"]}, target=TARGET, input=None, turns=turns)
    assert [(verdict.turn, verdict.outcome) for verdict in trial.verdicts] == [
        (0, "pass"),
        (0, "fail"),
        (1, "pass"),
        (None, "fail"),
        (None, "pass"),
    ]


def test_after_a_conversation_breaks_off_only_what_was_seen_decides(grade):
    turns = [{"input": text, "checks": [{"equals": text}]} for text in ("one", "down", "three")]
    trial = grade({"contains": "one"}, {"must_not_call": ["one", "three"]}, target=TARGET, input=None, turns=turns)
    unknown = ("inconclusive", "unreachable")
    assert len(trial.transcript.exchanges) == 2
    outcomes = [(verdict.outcome, verdict.cause) for verdict in trial.verdicts]
    assert outcomes == [("pass", None), unknown, unknown, unknown, ("fail", None), unknown]


def test_a_conversation_that_broke_off_never_passes(grade):
    trial = grade({"must_call": "one"}, target=TARGET, input=None, turns=["one", "down"])
    assert [(v.check, v.outcome) for v in trial.verdicts] == [("must_call", "pass"), ("responds", "inconclusive")]


def test_a_fault_of_our_own_is_not_the_agents(grade, monkeypatch):
    monkeypatch.setattr("qalab.targets.python.read_answer", lambda *args: 1 / 0)
    trial = grade({"equals": "Hello"}, target=TARGET)
    assert (trial.outcome, trial.verdicts[0].cause) == ("inconclusive", "internal_error")


def test_trials_run_at_once_up_to_the_limit_and_are_reported_in_order(run, write):
    write(
        "agent.py",
        """
        import asyncio
        three, running = asyncio.Barrier(3), set()
        async def reply(text):
            running.add(text)
            await three.wait()
            crowd = len(running)
            running.remove(text)
            return "within" if crowd <= 3 else "over"
        """,
    )
    cases = [{"id": n, "input": n} for n in "fedcba"]
    result = run({"target": TARGET, "checks": [{"equals": "within"}], "cases": cases}, concurrency=3, timeout=20)
    assert [(trial.case.id, trial.outcome) for trial in result.trials()] == [(n, "pass") for n in "fedcba"]


def test_every_repeat_is_a_real_call(run, write):
    write("agent.py", "import itertools\nanswers = itertools.cycle('ab')\ndef reply(text): return next(answers)")
    summary = run({"target": TARGET, "repeat": 4, "cases": [{"input": "Hi", "checks": [{"equals": "a"}]}]}).summary
    assert (summary.cases, summary.passed, summary.failed) == (1, 2, 2)


def test_a_long_conversation_is_stored_whole_and_not_once_a_turn(grade, monkeypatch):
    saved, save = [], Store.save_trials

    def counting(store, run_id, trials, redactor):
        saved.extend(len(trial.transcript.exchanges) for _, trial in trials)
        save(store, run_id, trials, redactor)

    monkeypatch.setattr(Store, "save_trials", counting)
    turns = [f"turn {number}" for number in range(300)]
    trial = grade({"must_call": "turn 299"}, target=TARGET, input=None, turns=turns)
    assert ([exchange.reply for exchange in trial.transcript.exchanges], trial.outcome) == (turns, "pass")
    assert sum(saved) < 4 * len(turns)
