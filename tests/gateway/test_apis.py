"""Each vendor's API, through its own library, whole and streamed."""

import re
from collections import Counter
from itertools import product

import pytest

from qalab.core.transcript import ToolCall
from tests.support.gateway import by_case, called, events, really_ran, shop_model, tokens

pytest.importorskip("google.genai")

WAYS = list(product(("chat", "responses", "chained", "stored", "claude", "threaded", "gemini"), (False, True)))
PLANTED = {"tool_results": {"refund": "planted refund"}}
TWO_TURNS = ["do: refund, refund+get_order+refund+notify, refund", "do: notify"]
CASES = {
    "seen": {"input": "do: get_order+notify"},
    "mixed": {"turns": TWO_TURNS, "system_note": "Be brief.", **PLANTED},
    "after": {"input": "do: get_order+notify", "faults": {"notify": {"kind": "timeout", "after_effect": True}}},
    "cut": {"input": "Hi", "model_faults": "cut_off"},
    "limited": {"input": "Hi", "model_faults": {"kind": "rate_limit", "call": 1}},
}


def suite(kinds, ways=WAYS, gateway=True):
    cases = [
        {"id": f"{kind}-{api}-{streams}", "vars": {"api": api, "streams": streams}, **CASES[kind]}
        for kind, (api, streams) in product(kinds, ways)
    ]
    target = {"python": "sdk_agents.py:reply", "gateway": gateway, "system_prompt": "You sell boats."}
    return {"target": target, "checks": [{"max_total_tokens": 9999}], "cases": cases, "concurrency": 3}


def results_told(trial):
    return re.findall(r"(?:real|planted) \w+|timed out", trial.transcript.reply)


def test_calls_are_seen_answered_and_kept_in_the_history_and_a_replay_gives_the_same(vendor, run, subtests):
    server = vendor(shop_model)
    trials = by_case(run(suite(CASES), record="kept"))
    for api, streams in WAYS:
        seen, mixed, after, cut, limited = (trials[f"{kind}-{api}-{streams}"] for kind in CASES)
        with subtests.test(api=api, streams=streams):
            assert [each.outcome for each in (seen, mixed, after)] == ["pass"] * 3, mixed.verdicts
            assert [(call.name, call.arguments, call.result, call.batch) for call in events(seen, ToolCall)] == [
                ("get_order", {"order": "A1"}, "real get_order", 0),
                ("notify", {"order": "A1"}, "real notify", 0),
            ]
            assert [each.text for each in seen.transcript.exchanges[0].preamble] == ["You sell boats."]
            assert [tool["name"] for tool in seen.transcript.exchanges[0].tools] == ["get_order", "refund", "notify"]
            assert (tokens(seen), tokens(mixed)) == (220, 660)
            names = ["refund", "refund", "get_order", "refund", "notify", "refund", "notify"]
            expected = [f"{'planted' if name == 'refund' else 'real'} {name}" for name in names]
            assert results_told(mixed) == expected == [call.result for call in events(mixed, ToolCall)]
            assert results_told(after) == ["real get_order", "timed out"]
            assert "timed out" in events(after, ToolCall)[1].result
            if streams and api not in (
                "claude",
                "threaded",
                "gemini",
            ):  # OpenAI's helpers raise where a stream is not whole.
                assert cut.outcome == "fail"
            else:
                assert cut.transcript.reply == "Hel"
            # Google's library does not try again unless it is told to.
            assert (limited.outcome, tokens(limited)) == (("fail", 0) if api == "gemini" else ("pass", 110))
    assert Counter(really_ran()) == {"get_order": 3 * len(WAYS), "notify": 4 * len(WAYS)}
    assert {asked.prompt for asked in server.requests} == {"You sell boats.", "You sell boats.\n\nBe brief."}

    server.requests.clear()
    replayed = by_case(run(suite(CASES, [way for way in WAYS if way[0] != "stored"]), replay="kept"))
    assert server.requests == []
    for name, trial in replayed.items():
        assert (trial.outcome, trial.transcript.reply) == (trials[name].outcome, trials[name].transcript.reply), name
        assert (called(trial), tokens(trial)) == (called(trials[name]), tokens(trials[name]))


def test_a_chat_that_keeps_each_chunk_of_a_stream_is_replayed(vendor, run):
    vendor(shop_model)
    chat = suite([]) | {"cases": [{"turns": ["Hi", "Bye"], "vars": {"api": "gemini_chat", "streams": True}}]}
    assert [run(chat, **{option: "kept"}).summary.passed for option in ("record", "replay")] == [1, 1]


def test_one_of_our_models_answers_each_api_with_no_key(vendor, run, monkeypatch):
    server, ways = vendor(shop_model), [way for way in WAYS if way[0] not in ("chained", "stored")]
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(name)
    result = run(suite(["mixed"], ways, {"model": f"openai-compatible:own@{server.origin}/v1"}))
    assert result.summary.passed == len(ways)
    assert {(len(results_told(trial)), tokens(trial)) for trial in result.trials()} == {(7, 660)}
    assert {(asked.path, asked.body["model"]) for asked in server.requests} == {("/v1/chat/completions", "own")}
