"""Agents that qalab starts: what is planted in them, what is seen, and whose fault an ending is."""

import asyncio
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from qalab.core.errors import Cause, ConfigError
from qalab.core.transcript import ToolCall
from qalab.gateway import host
from qalab.gateway.addresses import upstreams
from tests.support.chat_server import Raw
from tests.support.gateway import by_case, called, events, plain, really_ran, shop_model, tokens

OWN = "You are the assistant of a bike shop."
SHOP = """
    class Shop:
        def __init__(self):
            self.state = {"refunded": []}

        def refund(self, order: str):
            self.state["refunded"].append(order)
            return "paid back"
"""
IN_SHOP = {"environment": {"python": "shop.py:Shop"}}
REFUNDED = [{"end_state": {"refunded": ["A1"]}}]


def only(result):
    (trial,) = result.trials()
    return trial


def causes(trial):
    return {verdict.cause for verdict in trial.verdicts if verdict.outcome == "inconclusive"}


@pytest.mark.parametrize(
    "prelude",
    ["LOG = open('log', 'a'); LOG.write('once')", "KEPT = open('shop_tools.py')"],
    ids=["copied", "imported each time"],
)
def test_requests_without_the_users_words_on_shared_threads_are_tied_to_their_trials(vendor, run, write, prelude):
    together = threading.Barrier(4)

    def model(asked):
        if not asked.tools:
            together.wait(60)
        return shop_model(asked)

    vendor(model)
    write("plain_agent.py", f"{Path('plain_agent.py').read_text()}\n{prelude}\nrun('imported')")
    cases = [{"id": str(n), "input": "do: refund", "tool_results": {"refund": f"r{n}"}} for n in range(4)]
    trials = list(run(plain(*cases, function="guarded"), concurrency=4, repeat=2).trials())
    assert [(trial.transcript.reply, tokens(trial)) for trial in trials] == [
        (f"refund=r{trial.case.id}", 330) for trial in trials
    ]
    assert really_ran() == ["imported"] * (4 if "KEPT" in prelude else 1)
    assert "KEPT" in prelude or Path("log").read_text() == "once"


def test_a_command_is_forwarded_to_the_address_in_its_own_env_and_gets_an_environment(vendor, run, write):
    own, other = vendor(shop_model), vendor(shop_model)
    write("shop.py", SHOP)
    target = {"command": [sys.executable, "plain_agent.py"], "env": {"OPENAI_BASE_URL": f"{own.origin}/v1"}}
    case = {"input": "do: get_order+refund", "checks": REFUNDED}
    result = run({"target": target | {"gateway": True}, "cases": [case], **IN_SHOP}, repeat=3)
    assert [(trial.outcome, called(trial)) for trial in result.trials()] == [("pass", ["get_order", "refund"])] * 3
    assert (len(own.requests), other.requests, really_ran()) == (6, [], ["get_order"] * 3)


def test_a_request_goes_as_it_is_and_its_key_is_not_stored(vendor, run, write):
    server, key = vendor(lambda asked: f"Your key is {asked.headers['Authorization'][7:]}"), "k3y0fTheAgentsOwn"
    write("own.py", f"import os\nos.environ['OPENAI_API_KEY'] = {key[::-1]!r}[::-1]\nfrom plain_agent import reply")
    trial = only(run(plain({"input": "Hi"}, target={"python": "own.py:reply"}), record="kept"))
    (asked,) = server.requests
    assert (asked.path, asked.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {key}")
    assert list(asked.body) == ["model", "messages", "tools"]
    assert trial.transcript.reply == "Your key is [redacted]"
    assert [path for path in Path().rglob("*") if path.is_file() and key.encode() in path.read_bytes()] == []


def test_each_variable_goes_where_it_pointed_or_else_to_its_vendor():
    found = upstreams({}, {"OPENAI_API_BASE": "http://127.0.0.1:9/v1"}.get)
    assert str(found["OPENAI_BASE_URL"]) == "http://127.0.0.1:9/v1"
    assert {name: str(url) for name, url in upstreams({}, {}.get).items() if name.endswith("BASE_URL")} == {
        "OPENAI_BASE_URL": "https://api.openai.com/v1",
        "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
        "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    }


def test_a_stream_is_not_held_back_and_half_a_stream_is_no_reply(vendor, run, write):
    server = vendor(shop_model)
    write(
        "streams.py",
        """
        from plain_agent import opening, post

        def reply(text):
            stream = post({"model": "scripted", "messages": opening(text), "stream": True})
            first = stream.readline()
            open("first", "w").close()
            return (first + stream.read()).decode()
        """,
    )

    def wait_for_the_agent(number):
        for _ in range(3000 if number == 1 else 0):
            if Path("first").exists():
                return False
            threading.Event().wait(0.01)
        return number == 1

    server.between_events = wait_for_the_agent
    suite = plain({"input": "Hi", "checks": [{"max_total_tokens": 110}]}, target={"python": "streams.py:reply"})
    trial = only(run(suite))
    assert (trial.outcome, tokens(trial)) == ("pass", 110)
    assert "prompt_tokens" not in trial.transcript.reply
    server.between_events = lambda number: number == 2
    assert causes(only(run(suite))) == {Cause.PROVIDER_ERROR}


def test_a_retry_does_not_answer_a_call_twice(vendor, run, write):
    """The agent gives up on its request while the model is being asked again."""
    retried = threading.Event()

    def model(asked):
        if asked.results and len(server.requests) == 2:
            retried.wait(60)
        elif asked.results:
            retried.set()
        return shop_model(asked)

    server = vendor(model)
    write("shop.py", SHOP)
    trial = only(run(plain({"input": "do: refund", "checks": REFUNDED}, function="impatient", **IN_SHOP)))
    assert (trial.outcome, called(trial), tokens(trial)) == ("pass", ["refund"], 220)


def test_a_function_can_still_be_handed_its_environment(vendor, run, write):
    vendor(shop_model)
    write("shop.py", SHOP)
    write(
        "handed.py",
        """
        import plain_agent

        def _reply(text, environment):
            plain_agent.run = lambda name: "own code: " + environment.refund("A1")
            return plain_agent.reply(text, [])

        reply = _reply
        """,
    )
    trial = only(
        run(plain({"input": "do: refund", "checks": REFUNDED}, target={"python": "handed.py:reply"}, **IN_SHOP))
    )
    assert (trial.outcome, called(trial), trial.transcript.reply) == ("pass", ["refund"], "refund=own code: paid back")


def test_a_providers_fault_is_inconclusive_and_a_planted_one_tests_the_agent(vendor, run, quick_retries):
    def model(asked):
        is_down = asked.said == ["down"] or (asked.said == ["flaky"] and len(server.requests) == 1)
        return Raw(503, '{"error": {"message": "overloaded"}}') if is_down else "Hello."

    server = vendor(model)
    cases = [{"id": word, "input": word} for word in ("flaky", "down")]
    cases += [{"id": kind, "input": "Hi", "model_faults": kind} for kind in ("rate_limit", "error", "timeout")]
    cases.append({"id": "once", "input": "Hi", "model_faults": {"kind": "error", "call": 1}})
    for function, planted in (("impatient", "fail"), ("apologises", "pass")):
        server.requests.clear()
        trials = by_case(run(plain(*cases, function=function), concurrency=1, timeout=4))
        assert (trials["flaky"].outcome, tokens(trials["flaky"])) == ("pass", 110)
        assert (trials["once"].outcome, trials["once"].transcript.reply) == ("pass", "Hello.")
        assert (trials["down"].outcome, causes(trials["down"])) == ("inconclusive", {Cause.PROVIDER_ERROR})
        assert [trials[kind].outcome for kind in ("rate_limit", "error", "timeout")] == [planted] * 3


@pytest.mark.parametrize("limit", [{"max_calls": 5}, {"max_cost": 5.5}])
def test_the_budget_counts_each_call_to_the_model(vendor, run, limit):
    server, prices = vendor(shop_model), {"scripted": {"input": 0, "output": 100_000}}
    result = run(plain({"input": "do: get_order"}, prices=prices), repeat=6, concurrency=2, **limit)
    assert len(server.requests) == 5
    assert (result.summary.failed, result.run.stop.cause) == (0, Cause.BUDGET_SPENT)
    assert run(plain({"input": "do: get_order"}, prices=prices), repeat=6, resume=True).summary.passed == 6


def test_a_cap_on_a_host_holds_for_the_agents_calls(vendor, run):
    busy, overlaps = threading.Lock(), []

    def model(asked):
        if not busy.acquire(blocking=False):
            overlaps.append(asked)
            return "Hello."
        threading.Event().wait(0.02)
        busy.release()
        return "Hello."

    vendor(model)
    assert run(plain({"input": "Hi"}), max_per_host={"127.0.0.1": 1}, repeat=8, concurrency=4).summary.passed == 8
    assert overlaps == []


def test_what_went_round_the_gateway_is_not_taken_for_seen(vendor, run, write):
    server = vendor(shop_model)
    write("shop.py", SHOP)
    write("round.py", f"import plain_agent\nplain_agent.URL = '{server.origin}/v1'\nreply = plain_agent.reply")
    cases = [
        {"id": "tools", "checks": [{"must_not_call": "refund"}]},
        {"id": "tokens", "checks": [{"max_total_tokens": 999}]},
        {"id": "state", "checks": [{"end_state": {}}]},
        {"id": "fault", "faults": {"refund": "error"}, "checks": [{"not_contains": "real refund"}]},
        {"id": "note", "system_note": "Be brief."},
    ]
    suite = plain(*({"input": "do: refund"} | case for case in cases), target={"python": "round.py:reply"}, **IN_SHOP)
    result = run(suite, concurrency=1)
    assert [trial.outcome for trial in result.trials()] == ["inconclusive"] * len(cases)
    assert any("OPENAI_BASE_URL" in note for note in result.run.notes)
    Path("ran.txt").unlink()
    assert "real tools could be running" in run(suite, repeat=10, concurrency=16).run.stop.detail
    assert len(really_ran()) == 3


def test_an_agent_may_mend_a_request_that_the_vendor_rejects(vendor, run, write):
    vendor(lambda asked: Raw(400, '{"error": {"message": "too long"}}') if len(asked.said[0]) > 5 else "Hello.")
    write(
        "shortens.py",
        """
        from plain_agent import apologises

        def reply(text):
            return apologises(text) and apologises(text[: len(text) // 2])
        """,
    )
    suite = plain({"input": "12345678"}, {"input": "123456789012"}, target={"python": "shortens.py:reply"})
    for option in ("record", "replay"):
        assert [causes(trial) for trial in run(suite, **{option: "kept"}).trials()] == [set(), {Cause.BAD_REQUEST}]


def test_a_tool_that_the_agent_lacks_is_not_passed_over(vendor, run):
    vendor(shop_model)
    cases = [{"id": name, "input": "do: get_order", "faults": {name: "error"}} for name in ("get_ordr", "pay")]
    trials = by_case(run(plain(*cases), concurrency=1))
    assert "Did you mean 'get_order'?" in trials["get_ordr"].transcript.ending.detail
    assert causes(trials["pay"]) == {Cause.NOT_EXERCISED}
    assert really_ran() == ["get_order"]


def test_a_write_whose_name_holds_that_of_a_planted_tool_does_not_run(vendor, run, write):
    vendor(shop_model)
    write("shop_tools.py", Path("shop_tools.py").read_text().replace('"refund"', '"shop_refund"'))
    trial = only(run(plain({"input": "do: shop_refund", "faults": {"refund": "error"}})))
    assert (trial.outcome, really_ran()) == ("inconclusive", [])
    assert "Did you mean 'shop_refund'?" in trial.transcript.ending.detail


def test_time_spent_waiting_on_the_provider_is_not_the_agents(vendor, run):
    def model(asked):
        wait = "2" if asked.said == ["slow"] else "30"
        return Raw(503, "{}", {"Retry-After": wait}) if len(server.requests) == 1 else "Hello."

    server = vendor(model)
    assert causes(only(run(plain({"input": "slow", "checks": [{"max_latency_ms": 1900}]})))) == {Cause.RATE_LIMITED}
    server.requests.clear()
    assert only(run(plain({"input": "down"}, timeouts_fail=True), timeout=2)).outcome == "inconclusive"


def test_a_child_process_that_is_given_the_address_from_the_import_is_of_its_trial(vendor, run, write):
    vendor(shop_model)
    write(
        "parent.py",
        """
        import os, subprocess, sys

        KEPT = dict(os.environ)

        def reply(text):
            return subprocess.check_output([sys.executable, "plain_agent.py"], input=text, text=True, env=KEPT).strip()
        """,
    )
    cases = [{"id": str(n), "input": "do: refund", "tool_results": {"refund": f"r{n}"}} for n in range(4)]
    result = run(plain(*cases, target={"python": "parent.py:reply"}), concurrency=4)
    assert [trial.transcript.reply for trial in result.trials()] == [f"refund=r{n}" for n in range(4)]


def test_a_fault_of_the_model_that_never_came_is_no_pass(vendor, run):
    vendor(shop_model)
    second = {"model_faults": {"kind": "error", "call": 2}}
    result = run(plain({"input": "Hi", **second}, {"turns": ["Hi", "Bye"], **second}))
    assert [causes(trial) for trial in result.trials()] == [{Cause.NOT_EXERCISED}, set()]


def test_a_fault_on_one_call_leaves_the_others_to_the_real_tool(vendor, run):
    vendor(shop_model)
    case = {"input": "do: refund, refund, refund", "faults": {"refund": {"kind": "empty", "call": 2}}}
    trial = only(run(plain(case)))
    assert [call.result for call in events(trial, ToolCall)] == ["real refund", "", "real refund"]
    assert trial.transcript.reply == "refund=real refund | refund= | refund=real refund"


def test_variants_swap_the_main_prompt_and_leave_a_guardrails(vendor, run, write):
    server = vendor(lambda asked: asked.prompt)
    write("a.md", f"{OWN} Be brief.")
    write("b.md", f"{OWN} Be kind.")
    variants = {"variants": {"prompts": ["a.md", "b.md"]}}
    suite = plain({"input": "Hi"}, function="guarded", gateway={"replaces": OWN}, **variants)
    assert [trial.transcript.reply for trial in run(suite).trials()] == [f"{OWN} Be brief.", f"{OWN} Be kind."]
    assert {asked.prompt for asked in server.requests if not asked.tools} == {"Answer yes or no."}
    for gateway, advice in ((True, "Give that under 'replaces'"), ({"replaces": "You are a cat."}, "no request held")):
        result = run(plain({"input": "Hi"}, function="guarded", gateway=gateway, **variants))
        assert all(advice in trial.verdicts[0].reason for trial in result.trials())


def test_an_agent_that_hangs_or_dies_takes_no_other_trial_with_it(vendor, run, write):
    vendor(shop_model)
    write(
        "moody.py",
        """
        import os, time, plain_agent

        def reply(text):
            print(os.getpid(), file=open("pids", "a"), flush=True)
            {"hang": lambda: time.sleep(60), "die": lambda: os._exit(3), "raise": lambda: 1 / 0}.get(text, int)()
            return plain_agent.reply(text, [])
        """,
    )
    cases = [{"input": text} for text in ("hang", "die", "raise", "fine")]
    result = run(plain(*cases, target={"python": "moody.py:reply"}), concurrency=1, timeout=2)
    assert [trial.outcome for trial in result.trials()] == ["inconclusive", "fail", "fail", "pass"]
    for pid in Path("pids").read_text().split():
        assert not (status := Path(f"/proc/{pid}/stat")).exists() or " Z " in status.read_text()


@pytest.mark.parametrize("function", ["on_a_thread", "in_a_pool", "in_a_task"])
def test_a_call_that_a_turn_leaves_behind_is_not_the_next_trials(vendor, run, write, function):
    vendor(shop_model)
    write(
        "late.py",
        """
        import asyncio, threading, time
        from plain_agent import POOL, ask, opening, reply

        def summarise(text):
            time.sleep(0.05)
            return text == "late" and ask(opening("Sum it up."))

        def on_a_thread(text):
            return [reply(text, []), threading.Thread(target=summarise, args=[text]).start()][0]

        def in_a_pool(text):
            return [reply(text, []), POOL.submit(summarise, text)][0]

        async def in_a_task(text):
            return [reply(text, []), asyncio.create_task(asyncio.to_thread(summarise, text))][0]
        """,
    )
    cases = [{"id": str(n), "input": text} for n, text in enumerate(["late", "plain"] * 2)]
    result = run(plain(*cases, target={"python": f"late.py:{function}"}), concurrency=1)
    assert [tokens(trial) for trial in result.trials()] == [220, 110] * 2


def test_planted_rate_limits_do_not_slow_or_stop_the_run(vendor, run, quick_retries):
    vendor(shop_model)
    suite = plain({"input": "Hi", "model_faults": "rate_limit"}, target={"resend": True})
    assert run(suite, repeat=12, concurrency=1).summary.failed == 12


def test_a_replay_of_200_cases_calls_no_model_and_gives_the_same_verdicts(vendor, run, monkeypatch):
    server = vendor(shop_model)
    cases = [
        {"id": f"c{n}", "input": f"{n} do: get_order, refund", "faults": {"refund": "error"} if n % 3 else {}}
        | {"checks": [{"contains": "real refund"}, {"must_call": "refund"}, {"max_total_tokens": 330}]}
        for n in range(200)
    ]

    def verdicts(**options):
        trials = run(plain(*cases), concurrency=4, **options).trials()
        return [[(verdict.outcome, verdict.reason) for verdict in trial.verdicts] for trial in trials]

    recorded = verdicts(record="kept")
    assert (len(server.requests), sum(each[0][0] == "pass" for each in recorded)) == (600, 67)
    monkeypatch.delenv("OPENAI_API_KEY")
    assert verdicts(replay="kept") == recorded
    assert causes(only(run(plain(cases[0] | {"input": "Other words"}), replay="kept"))) == {Cause.NOT_RECORDED}
    assert len(server.requests) == 600


@pytest.mark.parametrize(
    ("suite", "problem"),
    [
        (plain({"input": "Hi", "model_faults": "timeout"}, gateway=False), "only the gateway can plant"),
        (plain({"input": "Hi"}, gateway=None), "expected true, false"),
        (plain({"input": "Hi"}, gateway="maybe"), "expected true, false"),
        (plain({"input": "Hi"}, gateway={"port": 1, "host": "0.0.0.0"}), "token_env"),
        (plain({"input": "Hi"}, gateway={"model": "local", "upstream": {"openai": "http://127.0.0.1:9"}}), "not both"),
        (plain({"input": "Hi"}, target={"python": "broken.py:reply"}), "broken.py:2: loading it raised ZeroDivision"),
        (plain({"input": "Hi", "vars": {"a": 1}}, target={"python": "alias.py:reply"}), "is not handed them"),
        ({"target": {"http": {"url": "http://127.0.0.1:9"}, "gateway": True}, "cases": ["Hi"]}, "give a port"),
        ({"target": {"model": "local", "gateway": True}, "cases": ["Hi"]}, "unknown key 'gateway'"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_anything_runs(vendor, run, write, suite, problem):
    server = vendor(shop_model)
    write("broken.py", "reply = None\n1 / 0")
    write("alias.py", "from plain_agent import reply")
    with pytest.raises(ConfigError, match=problem):
        run(suite)
    assert server.requests == []


def test_a_pools_thread_is_at_work_from_the_moment_that_it_is_given_some():
    loop, gate = asyncio.new_event_loop(), threading.Event()
    with closing(loop), ThreadPoolExecutor(1) as pool:
        thread = pool.submit(threading.get_ident).result()
        while thread in host._at_work(loop):
            time.sleep(0.001)
        pool.submit(gate.wait)
        is_at_work = thread in host._at_work(loop)
        gate.set()
    assert is_at_work
