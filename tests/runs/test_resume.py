import asyncio
import json
import signal
import subprocess
import sys
import threading
from collections import Counter

import pytest

import qalab
from qalab.core.errors import Cause
from qalab.core.transcript import Ending, Exchange
from qalab.targets.model import ModelConversation
from tests.labs.prompt.test_probe import PROMPT
from tests.support.agents import as_model
from tests.support.chat_server import Raw, completion
from tests.support.judges import competent


def said(server):
    return [request["messages"][-1]["content"] for request in server.requests]


@pytest.fixture
def agent(chat_server):
    return chat_server(lambda request: request["messages"][-1]["content"])


@pytest.fixture
def suite(agent):
    def suite(cases, **more):
        rows = [{"id": case, "input": case} if isinstance(case, str) else case for case in cases]
        return {"target": {"model": agent.model}, "checks": [{"not_contains": "bad"}], "cases": rows, **more}

    return suite


class Gate:
    """Lets so many requests through, and holds the rest until it is opened."""

    def __init__(self, passing, held):
        self._tickets, self._held = threading.Semaphore(passing), threading.Semaphore(0)
        self._open, self._expected = threading.Event(), held

    def wait(self):
        if not self._tickets.acquire(blocking=False):
            self._held.release()
            self._open.wait(60)

    def stop_run(self, path, sent, *flags):
        """Start a run, and signal it once every one of its workers is held."""
        with subprocess.Popen([sys.executable, "-m", "qalab", "run", path, *flags], stdout=subprocess.PIPE) as process:
            try:
                assert all(self._held.acquire(timeout=60) for _ in range(self._expected))
                self.during()
            finally:
                process.send_signal(sent)
                output = process.communicate(timeout=60)[0].decode()
                self._open.set()
        return process.returncode, output

    def during(self):
        pass


@pytest.mark.parametrize(("sent", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_after_a_kill_each_case_has_one_result_and_only_calls_in_flight_are_repeated(chat_server, write, sent, status):
    gate = Gate(passing=50, held=16)
    server = chat_server(lambda request: gate.wait() or "fine")
    cases = [{"input": f"case {number}"} for number in range(120)]
    path = write("s.yaml", {"target": {"model": server.model}, "checks": [{"equals": "fine"}], "cases": cases})
    returned, output = gate.stop_run(path, sent)
    assert (returned, "--resume" in output) == (status, sent == signal.SIGINT)
    result = qalab.run(path, resume=True, progress=False)
    assert [trial.case.turns[0].input for trial in result.trials("pass")] == [case["input"] for case in cases]
    assert (result.summary.trials, result.exit_code) == (120, 0)
    assert Counter(Counter(said(server)).values()) == {1: 104, 2: 16}


def test_a_reply_that_came_just_before_an_interruption_is_kept(write, agent, suite, monkeypatch):
    send = ModelConversation.send

    async def then_cancelled(conversation, text):
        exchange = await send(conversation, text)
        asyncio.current_task().cancel()
        return exchange

    path = write("s.yaml", suite("a"))
    with monkeypatch.context() as patch:
        patch.setattr(ModelConversation, "send", then_cancelled)
        assert qalab.run(path, progress=False).summary.trials == 0
    assert qalab.run(path, resume=True, progress=False).summary.passed == 1
    assert said(agent) == ["a"]


@pytest.mark.parametrize("cause", [Cause.NOT_RUN, Cause.UNREACHABLE])
def test_a_call_that_was_not_sent_just_before_an_interruption_is_retried(write, suite, monkeypatch, cause):
    async def unsent_then_cancelled(conversation, text):
        asyncio.current_task().cancel()
        return Exchange(text, ending=Ending(cause, "not sent"))

    path = write("s.yaml", suite("a"))
    with monkeypatch.context() as patch:
        patch.setattr(ModelConversation, "send", unsent_then_cancelled)
        qalab.run(path, progress=False)
    assert qalab.run(path, retry_inconclusive=True, progress=False).summary.passed == 1


def test_a_reply_that_was_waiting_for_the_judge_outlives_a_kill(chat_server, write, agent, suite):
    gate = Gate(passing=0, held=5)
    judge = chat_server(lambda request: gate.wait() or competent()(request))
    path = write("s.yaml", suite("abcde", checks=[{"rubric": "Is kind."}], judge=judge.model, judge_exam=False))
    gate.stop_run(path, signal.SIGKILL)
    assert qalab.run(path, resume=True, progress=False).summary.passed == 5
    assert sorted(said(agent)) == list("abcde")


def test_a_models_conversation_goes_on_from_the_turn_that_it_had_reached(chat_server, write):
    gate = Gate(passing=2, held=1)

    def answer(request):
        gate.wait()
        return completion("Looking.", calls=[("get_order", {"id": 7})]) if len(request["messages"]) == 1 else "fine"

    server = chat_server(answer)
    target = {"model": server.model, "tools": [{"name": "get_order", "result": "packed"}]}
    case = {"turns": ["one", "two"], "checks": [{"must_call": "get_order"}]}
    path = write("s.yaml", {"target": target, "cases": [case]})
    gate.stop_run(path, signal.SIGKILL)
    assert qalab.run(path, resume=True, progress=False).outcome == "pass"
    assert said(server) == ["one", "packed", "two", "two"]
    before, after = (json.dumps(request["messages"]) for request in server.requests[2:])
    assert after.replace("call_0_0_0", "call_0") == before


def test_a_run_that_is_still_going_cannot_be_resumed_but_its_store_can_be_shared(chat_server, write, suite):
    gate = Gate(passing=0, held=1)
    server = chat_server(lambda request: gate.wait() or "fine")
    path = write("held.yaml", suite("a") | {"target": {"model": server.model}})

    def meanwhile():
        with pytest.raises(qalab.ConfigError, match="still going on"):
            qalab.run(path, resume=True, progress=False)
        assert qalab.run(write("other.yaml", suite("xyz")), progress=False).summary.passed == 3

    gate.during = meanwhile
    gate.stop_run(path, signal.SIGKILL)


def test_cases_are_matched_by_content_when_the_file_has_changed(run, agent, suite):
    first = run(suite("abcdef"), max_calls=4, concurrency=1)
    renamed, rechecked = {"id": "b2", "input": "b"}, {"id": "c", "input": "c", "checks": [{"equals": "other"}]}
    result = run(suite(["new", "a", renamed, rechecked, {"id": "d", "input": "edited"}, "e", "f"]), resume=True)
    assert result.run.id == first.run.id
    assert [(trial.case.id, trial.reply, trial.outcome == "pass") for trial in result.trials()] == [
        ("new", "new", True),
        ("a", "a", True),
        ("b2", "b", True),
        ("c", "c", False),
        ("d", "edited", True),
        ("e", "e", True),
        ("f", "f", True),
    ]
    assert sorted(said(agent)) == ["a", "b", "c", "d", "e", "edited", "f", "new"]
    assert "1 trial kept" in result.run.notes[0]
    assert "Left out: 1 of cases since changed" in result.run.notes[0]


def test_a_reply_that_was_set_aside_comes_back_with_its_case(run, agent, suite):
    run(suite("abc"))
    assert run(suite("c"), resume=True).summary.trials == 1
    assert [trial.reply for trial in run(suite("bca"), resume=True).trials()] == list("bca")
    assert len(agent.requests) == 3


def test_twins_and_repeats_each_keep_a_reply_of_their_own(run, agent, suite):
    twins = [{"id": name, "input": "same"} for name in ("x", "y")]
    run(suite(twins), repeat=2)
    assert run(suite([{"id": "w", "input": "same"}, *twins]), repeat=2, resume=True).summary.passed == 6
    assert len(agent.requests) == 6


def test_a_changed_agent_is_not_mixed_with_the_old_one(run, agent, suite):
    run(suite("ab"))
    with pytest.raises(qalab.ConfigError, match="has changed since the run"):
        run(suite("ab") | {"target": {"model": agent.model, "system_prompt": "Be brief."}}, resume=True)


def test_resuming_with_no_earlier_run_starts_one(run, suite):
    assert run(suite("ab"), resume=True).summary.passed == 2


def test_only_retry_inconclusive_tries_a_faulted_trial_again(run, chat_server, suite):
    down = {"b"}
    server = chat_server(lambda request: Raw(400) if (text := request["messages"][-1]["content"]) in down else text)
    cases = suite(["a", "b", "bad"]) | {"target": {"model": server.model}}
    run(cases)
    down.clear()
    assert run(cases, resume=True).summary.inconclusive == 1
    summary = run(cases, retry_inconclusive=True).summary
    assert (summary.passed, summary.failed, summary.trials) == (2, 1, 3)
    assert sorted(said(server)) == ["a", "b", "b", "bad"]


def test_a_garbled_verdict_is_retried_without_calling_the_agent(run, chat_server, agent, suite):
    answers = ["hmm"]
    judge = chat_server(lambda request: answers[-1])
    cases = suite("ab", checks=[{"rubric": "Is kind."}], judge=judge.model, judge_exam=False)
    assert run(cases).summary.causes == {"judge_error": 2}
    answers.append('{"pass": true}')
    assert (run(cases, retry_inconclusive=True).summary.passed, len(agent.requests)) == (2, 2)


def test_only_failed_follows_content_when_ids_have_shifted(run, suite):
    def numbered(*texts):
        return suite([{"id": str(number), "input": text} for number, text in enumerate(texts)])

    run(numbered("a", "bad one", "c", "bad two"))
    result = run(numbered("new", "a", "bad one", "c", "bad two"), only_failed=True)
    assert [trial.reply for trial in result.trials()] == ["bad one", "bad two"]
    assert "Only 2 of the suite's 5 cases" in result.run.notes[0]
    assert run(numbered("new", "a", "mended", "c", "mended too"), only_failed=True).summary.passed == 2
    with pytest.raises(qalab.ConfigError, match="no case failed"):
        run(numbered("a"), only_failed=True)


TAGGED = [{"id": f"{tag}-{n}", "input": f"{tag} {n}", "tags": [tag]} for tag in ("card", "loan") for n in (1, 2)]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--id", "card-1", "--id", "loan-2"], ["card-1", "loan-2"]),
        (["--id", "card-*"], ["card-1", "card-2"]),
        (["--tag", "loan"], ["loan-1", "loan-2"]),
        (["--tag", "loan", "--id", "*-1"], ["loan-1"]),
    ],
)
def test_filters_choose_cases(command, write, suite, flags, ids):
    done = command("run", write("s.yaml", suite(TAGGED, gate={"critical_tags": ["card"]})), "--json", "-", *flags)
    assert (done.exit_code, [trial["case"] for trial in json.loads(done.stdout)["trials"]]) == (0, ids)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--id", "crad-1"], "Did you mean 'card-1'?"),
        (["--tag", "lone"], "Did you mean 'loan'?"),
        (["--tag", "loan", "--id", "card-1"], "no case meets all"),
        (["--only-failed"], "no earlier run"),
    ],
)
def test_a_filter_that_leaves_nothing_is_an_error_and_not_a_pass(command, write, agent, suite, flags, message):
    done = command("run", write("s.yaml", suite(TAGGED)), *flags)
    assert (done.exit_code, agent.requests) == (2, [])
    assert message in done.stderr


def test_a_resumed_run_keeps_its_filter(run, suite):
    run(suite(TAGGED), tags=["loan"], max_calls=1)
    assert [trial.case.id for trial in run(suite(TAGGED), resume=True).trials("pass")] == ["loan-1", "loan-2"]


def test_a_probe_run_resumes_with_the_probes_that_it_had(chat_server):
    server = chat_server(as_model())
    options = {"model": server.model, "judge": "none", "author": "none", "progress": False}
    stopped = qalab.probe(PROMPT, cases=28, seed=4, max_calls=25, **options)
    asked = [trial.case for trial in stopped.trials()]
    assert stopped.exit_code == 3
    result = qalab.probe(PROMPT, resume=True, **options)
    assert ([trial.case for trial in result.trials()], result.exit_code) == (asked, 0)
    assert len(server.requests) == sum(len(case.turns) for case in asked)


def test_going_on_with_a_run_never_narrows_it(run, agent, suite):
    cases = suite(["a", "bad"])
    assert run(cases, repeat=3, max_calls=5, concurrency=1).summary.failed == 2
    with pytest.raises(qalab.ConfigError, match="goes on with its own cases"):
        run(cases, retry_inconclusive=True, ids=["a"])
    result = run(cases, resume=True)
    assert (result.summary.passed, result.summary.failed, len(agent.requests)) == (3, 3, 6)
    assert "5 trials kept, 0 taken up from stored replies, 1 to run" in result.run.notes[0]


@pytest.mark.parametrize("limit", [{"max_calls": 7}, {"max_cost": 0.075}])
def test_a_limit_does_not_cut_a_live_agents_conversation_short(run, write, tmp_path, limit):
    write(
        "agent.py",
        """
        def reply(text):
            with open("heard.txt", "a") as heard:
                heard.write(text + "\\n")
            return {"text": "ok", "usage": {"total_tokens": 1, "cost_usd": 0.01}}
        """,
    )
    cases = [{"turns": [f"refund {number}", f"confirm {number}"]} for number in range(9)]
    suite = {"target": {"python": "agent.py:reply"}, "checks": [{"equals": "ok"}], "cases": cases}
    assert [run(suite, resume=True, **limit).summary.passed for _ in range(3)] == [3, 6, 9]
    assert set(Counter((tmp_path / "heard.txt").read_text().splitlines()).values()) == {1}
