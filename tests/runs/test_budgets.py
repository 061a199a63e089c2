import json
import threading
import time
from pathlib import Path

import pytest

from qalab.runtime.balance import Balance, Bill, Claim
from tests.labs.prompt.test_probe import PROMPT
from tests.support.chat_server import Raw, completion
from tests.support.judges import competent

PRICES = {"scripted": {"input": 1000, "output": 2000}}
"""Each scripted call reads 10 tokens and writes 5, so it costs two cents."""


def suite_on(server, cases=20, **more):
    rows = [{"input": f"case {number}"} for number in range(cases)]
    return {"target": {"model": server.model}, "checks": [{"equals": "ok"}], "cases": rows, **more}


def test_a_limit_on_calls_stops_the_run_resumably(run, chat_server):
    server = chat_server(lambda request: "ok")
    stopped = run(suite_on(server), max_calls=7)
    assert (len(server.requests), stopped.summary.passed, stopped.summary.causes) == (7, 7, {"budget_spent": 13})
    assert (stopped.exit_code, stopped.run.status) == (3, "stopped")
    assert run(suite_on(server), max_calls=7, resume=True).summary.passed == 14
    finished = run(suite_on(server), max_calls=6, resume=True)
    assert (finished.exit_code, finished.run.status, len(server.requests)) == (0, "finished", 20)


def test_a_stopped_run_does_not_pass_even_a_lenient_gate(run, chat_server):
    suite = suite_on(chat_server(lambda request: "ok"), gate={"min_pass_rate": 0.5, "max_inconclusive": 0.5})
    assert run(suite, max_calls=19).exit_code == 3


def test_retries_and_the_judges_calls_count_too(run, chat_server, quick_retries):
    agent, judge = chat_server(lambda request: "ok"), chat_server(lambda request: Raw(500))
    run(
        suite_on(agent, checks=[{"rubric": "Is kind."}], judge=judge.model, judge_exam=False),
        max_calls=9,
        concurrency=1,
    )
    assert (len(agent.requests), len(judge.requests)) == (2, 7)


def test_a_limit_on_cost_is_not_passed_even_with_many_calls_at_once(run, chat_server):
    server = chat_server(lambda request: "ok")
    stopped = run(suite_on(server, prices=PRICES), max_cost=0.11)
    assert (len(server.requests), stopped.exit_code) == (5, 3)
    assert stopped.summary.spend["agent"].cost_usd == pytest.approx(0.10)
    assert run(suite_on(server, prices=PRICES), resume=True).summary.spend["agent"].cost_usd == pytest.approx(0.40)


def test_a_cost_that_is_unknown_is_not_taken_for_free(run, chat_server):
    server = chat_server(lambda request: "ok")
    stopped = run(suite_on(server), max_cost=5)
    assert (len(server.requests), stopped.exit_code) == (1, 3)
    assert "--price" in stopped.run.stop.detail


def test_the_agents_and_the_judges_spending_are_shown_apart(write, command, chat_server):
    agent = chat_server(
        lambda request: completion("ok", usage=None if "0" in request["messages"][-1]["content"] else (10, 5))
    )
    judge = chat_server(competent())
    path = write("s.yaml", suite_on(agent, 3, checks=[{"rubric": "Is kind."}], judge=judge.model))
    done = command("run", path, "--price", "scripted=1000,2000", "--json", "r.json")
    spend = json.loads(Path("r.json").read_text())["summary"]["spend"]
    assert [(each["calls"], each["tokens"], each["unmetered"]) for each in spend.values()] == [(3, 30, 1), (11, 165, 0)]
    assert "agent  3 calls   30 tokens (unknown for 1 call), $0.040 (unknown for 1 call)" in done.stdout
    assert "judge  11 calls  165 tokens, $0.22" in done.stdout


def test_a_dry_run_calls_nothing_writes_nothing_and_counts_what_the_run_then_does(write, command, chat_server):
    agent, judge = chat_server(lambda request: "ok"), chat_server(competent())
    cases = [{"turns": ["a", "b"], "checks": ["criteria"]}, {"input": "c"}]
    suite = suite_on(agent, checks=[{"rubric": "Is kind."}], judge=judge.model, prices=PRICES, repeat=2) | {
        "cases": cases
    }
    done = command("run", write("s.yaml", suite), "--dry-run", "--json", "-")
    estimate = json.loads(done.stdout)
    assert (done.exit_code, agent.requests, judge.requests, Path(".qalab").exists()) == (0, [], [], False)
    assert estimate["cost_usd"] == pytest.approx(sum(party["cost_usd"] for party in estimate["parties"].values()))
    assert estimate["parties"]["agent"]["cost_usd"] > 6 * 150 * 2000 / 1e6
    command("run", "s.yaml")
    assert [party["calls"] for party in estimate["parties"].values()] == [len(agent.requests), len(judge.requests)]
    assert json.loads(command("run", "s.yaml", "--dry-run", "--resume", "--json", "-").stdout)["calls"] == 0


def test_a_dry_run_needs_no_key_and_no_download_and_says_what_it_cannot_price(command, write):
    assert "$0.00" in command("probe", PROMPT, "--dry-run", "--model", "local").stdout
    hosted = command("probe", PROMPT, "--dry-run", "--model", "openai-compatible:mine@http://127.0.0.1:9/v1").stdout
    assert all(words in hosted for words in ("agent", "judge", "author 7 calls", "unknown cost", "--price"))


@pytest.mark.parametrize(
    "flags",
    [("--max-calls", "0"), ("--max-cost", "nan"), ("--retries", "-1"), ("--max-per-host", "a=b"), ("--price", "m=1")],
)
def test_a_bad_limit_is_bad_usage(command, flags):
    done = command("probe", PROMPT, "--dry-run", *flags)
    assert done.exit_code == 2
    assert flags[0].lstrip("-") in done.stderr


@pytest.mark.parametrize(("prices", "calls"), [(PRICES, 1), ({}, 8)])
def test_empty_replies_that_may_be_billed_count_against_the_limit(run, chat_server, quick_retries, prices, calls):
    server = chat_server(lambda request: completion(None))
    assert run(suite_on(server, prices=prices), max_cost=0.11).run.stop.cause == "budget_spent"
    assert len(server.requests) == calls


BY_THE_REPLY = {"scripted": {"input": 0, "output": 10}}


class Writer:
    """A model whose first replies are short and the rest long. It stops at a request's cap, and keeps its own bill."""

    def __init__(self, tokens, short=1):
        self.tokens, self.short, self.written, self._lock = tokens, short, [], threading.Lock()

    def __call__(self, request):
        with self._lock:
            wanted = 5 if len(self.written) < self.short else self.tokens
            self.written.append(written := min(wanted, request.get("max_tokens") or wanted))
        time.sleep(0.02)
        reply = completion("ok", usage=(10, written))
        reply["choices"][0]["finish_reason"] = "length" if written < wanted else "stop"
        return reply

    @property
    def billed(self):
        return sum(self.written) * 10 / 1e6


@pytest.mark.parametrize("own_cap", [None, 3000])
@pytest.mark.parametrize(("limit", "short"), [(0.01, 0), (0.05, 1), (0.3, 20)])
def test_cheap_calls_let_no_dear_one_pass_the_limit(run, chat_server, limit, short, own_cap):
    server = chat_server(model := Writer(2000, short))
    suite = suite_on(server, 40, prices=BY_THE_REPLY) | {"target": {"model": server.model, "max_tokens": own_cap}}
    stopped = run(suite, max_cost=limit)
    assert limit - 0.02 <= model.billed <= limit
    assert sum(each.cost_usd or 0 for each in stopped.summary.spend.values()) == pytest.approx(model.billed)
    assert (stopped.exit_code, set(stopped.summary.causes)) == (3, {"budget_spent"})
    assert run(suite, resume=True).summary.passed == 40


def test_a_request_that_alone_could_pass_the_limit_is_not_sent(run, chat_server):
    server = chat_server(lambda request: "ok")
    assert run(suite_on(server, prices=PRICES) | {"cases": [{"input": "word " * 100}]}, max_cost=0.11).exit_code == 3
    assert server.requests == []


def test_a_limit_with_room_cuts_no_reply_short(run, chat_server):
    server = chat_server(Writer(10_000))
    assert run(suite_on(server, 5, prices=BY_THE_REPLY), max_cost=5).summary.passed == 5


def test_a_server_that_refuses_a_cap_is_asked_without_one(run, chat_server):
    server = chat_server(lambda request: Raw(400) if "max_tokens" in request else "ok")
    assert run(suite_on(server, 5, prices=BY_THE_REPLY), max_cost=5, concurrency=1).summary.passed == 5
    assert len(server.requests) == 6


PRICED_AGENT = """
import time
def reply(text):
    time.sleep(0.02)
    return {"text": "ok", "usage": {"total_tokens": 1, "cost_usd": float(text)}}
"""


def live_suite(cheap):
    cases = [{"id": f"c{n}", "input": "0.001" if n < cheap else "1"} for n in range(40)]
    return {"target": {"python": "agent.py:reply"}, "checks": [{"equals": "ok"}], "cases": cases}


@pytest.mark.parametrize(("cheap", "dear"), [(1, 1), (3, 1), (8, 3), (20, 4)])
def test_calls_of_unknown_cost_widen_slowly(run, write, cheap, dear):
    write("agent.py", PRICED_AGENT)
    assert cheap < run(live_suite(cheap), max_cost=0.05).summary.passed <= cheap + dear


def test_calls_of_unknown_cost_do_widen_and_narrow_again_after_a_surprise():
    balance = Balance(dollars_left=100)
    for cost, width in [(0.01, 1)] * 3 + [(0.015, 2)] * 5 + [(0.01, 3), (1, 1)]:
        balance.pay(Bill(Claim(), cost, cost))
        assert balance.width == width


def test_a_live_agent_is_not_begun_on_a_conversation_that_the_limit_could_cut(run, write):
    write("agent.py", "def reply(text):\n    return 'Shall I go ahead?'\n")
    script = {"wants": [{"name": "refund", "arguments": {}, "words": "Please refund it."}]}
    turn = {"simulate": {"goal": "Please refund it.", "script": script, "max_turns": 3}}
    cases = [{"id": name, "turns": [turn], "checks": ["says_something"]} for name in "ab"]
    stopped = run({"target": {"python": "agent.py:reply"}, "cases": cases}, max_calls=5)
    assert (stopped.run.status, stopped.summary.spend["agent"].calls) == ("stopped", 3)
