import itertools
import json
import shutil
from pathlib import Path

import pytest

import qalab
from tests.support.chat_server import Raw, completion
from tests.support.judges import competent

BOTH = {"record": "kept", "replay": "kept"}


def echo(request):
    return f"You said: {request['messages'][-1]['content']}"


def suite_on(server, *inputs, prompt="Be kind.", **more):
    cases = [{"id": f"c{n}", "input": text, "checks": [{"contains": "said"}]} for n, text in enumerate(inputs)]
    return {"target": {"model": server.model, "system_prompt": prompt}, "cases": cases, **more}


def verdicts(result):
    return [
        (t.case.id, t.variant, t.repeat, t.reply, [(v.outcome, v.reason) for v in t.verdicts]) for t in result.trials()
    ]


def files(folder="kept"):
    return {path.as_posix(): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_replay_of_200_cases_calls_no_model_and_gives_the_same_verdicts(run, chat_server):
    numbers = itertools.count()
    server = chat_server(lambda request: f"{'I said' if (n := next(numbers)) % 3 else 'No'} {n}")
    suite = suite_on(server, *["The same words"] * 200)
    recorded = run(suite, record="kept")
    replayed = run(suite, replay="kept")
    assert len(server.requests) == 200
    assert verdicts(replayed) == verdicts(recorded)
    assert (replayed.summary.passed, replayed.summary.failed) == (133, 67)
    spend = replayed.summary.spend["agent"]
    assert (spend.calls, spend.tokens, spend.cached) == (0, None, 200)
    assert (recorded.run.traits.is_replay, replayed.run.traits.is_replay) == (False, True)


def test_each_repeat_and_variant_keeps_its_own_answers(run, chat_server, write):
    numbers = itertools.count()
    server = chat_server(lambda request: f"said {next(numbers)}")
    write("a.md", "Same."), write("b.md", "Same. ")
    suite = suite_on(server, "Hi", repeat=3, variants={"prompts": ["a.md", "b.md"]})
    del suite["target"]["system_prompt"]
    recorded = verdicts(run(suite, record="kept"))
    assert len({reply for *_, reply, _ in recorded}) == 6
    assert verdicts(run(suite, replay="kept")) == recorded
    assert run(suite, replay="kept", repeat=4).summary.inconclusive == 2


def test_a_miss_is_inconclusive_and_shows_what_differed(run, chat_server):
    server = chat_server(echo)
    run(suite_on(server, "Hi", prompt="Refunds take 5 days."), record="kept")
    result = run(suite_on(server, "Hi", prompt="Refunds take 7 days."), replay="kept")
    ((verdict,),) = (trial.verdicts for trial in result.trials())
    assert (verdict.outcome, verdict.cause, result.exit_code) == ("inconclusive", "not_recorded", 3)
    assert 'messages[0].content was "Refunds take 5 days." and is now "Refunds take 7 days."' in verdict.reason
    assert len(server.requests) == 1


def test_with_both_options_only_what_changed_is_paid_for(run, chat_server):
    server = chat_server(echo)
    assert not run(suite_on(server, "a", "b", "c"), **BOTH).run.traits.is_replay
    before = files()
    result = run(suite_on(server, "a", "B", "c"), **BOTH)
    assert len(server.requests) == 4
    assert [name for name, data in files().items() if data != before[name]] == ["kept/suite/c1.0.recording.yaml"]
    assert (result.summary.spend["agent"].calls, result.summary.spend["agent"].cached) == (1, 2)
    assert run(suite_on(server, "a", "b", "c"), replay="kept").summary.inconclusive == 1


def test_the_judge_its_exam_and_a_simulated_user_replay_on_another_machine(run, chat_server):
    agent, judge = chat_server(echo), chat_server(competent(lambda reply: "bad" not in reply))
    user = chat_server(lambda r: json.dumps({"done": "You said" in json.dumps(r), "message": "Help me."}))
    suite = suite_on(agent, "good", "bad", judge=judge.model, simulator=user.model, checks=[{"rubric": "Polite."}])
    suite["cases"].append({"id": "talk", "turns": [{"simulate": {"goal": "Get help."}}]})
    run(suite)  # The store now holds the exam's result and the verdicts.
    recorded = run(suite, record="kept")
    assert (recorded.summary.passed, recorded.summary.failed) == (2, 1)
    expected, calls = verdicts(recorded), [len(each.requests) for each in (agent, judge, user)]
    shutil.rmtree(".qalab")
    replayed = run(suite, replay="kept")
    assert verdicts(replayed) == expected
    assert [len(each.requests) for each in (agent, judge, user)] == calls
    assert {spend.calls for spend in replayed.summary.spend.values()} == {0}
    suite["checks"] = [{"rubric": "Brief."}]
    assert {t.verdicts[0].cause or t.verdicts[-1].cause for t in run(suite, replay="kept").trials()} == {"not_recorded"}


@pytest.mark.parametrize("model", ["local", "openai:gpt-5-mini"])
def test_a_replay_opens_no_model(run, chat_server, monkeypatch, model):
    server = chat_server(echo)
    run(suite_on(server, "Hi"), record="kept")
    file = Path("kept/suite/c0.0.recording.yaml")
    file.write_text(file.read_text().replace("openai-compatible:scripted", model))
    monkeypatch.setattr("qalab.models.registry.open_unrecorded", None)
    assert run(suite_on(server, "Hi"), replay="kept", model=model).outcome == "pass"


SHOP = '''
    import datetime, uuid

    class Shop:
        def __init__(self):
            self.state, self._id = {"closed": False}, str(uuid.uuid4())

        def open_ticket(self):
            """Open a ticket."""
            return {"ticket": self._id, "at": datetime.datetime.now().isoformat()}

        def close_ticket(self, ticket: str):
            """Close it."""
            self.state["closed"] = ticket == self._id
    '''


def clerk(request, numbers=itertools.count()):  # noqa: B008
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    if len(results) == 2:
        return "Done."
    call = ("close_ticket", {"ticket": json.loads(results[0])["ticket"]}) if results else ("open_ticket", {})
    answer = completion(calls=[call])
    answer["choices"][0]["message"]["tool_calls"][0]["id"] = f"call_{next(numbers)}"
    return answer


def test_dates_and_ids_are_set_aside_when_asked_and_an_echo_gets_the_new_one(run, chat_server, write):
    server, _ = chat_server(clerk), write("shop.py", SHOP)
    case = {"input": "Go", "checks": [{"end_state": {"closed": True}}]}
    suite = {"target": {"model": server.model}, "environment": {"python": "shop.py:Shop"}, "cases": [case]}
    assert run(suite, record="kept").outcome == "pass"
    (missed,) = run(suite, replay="kept").trials()
    assert missed.outcome == "inconclusive"
    assert missed.verdicts[0].reason.endswith("add --replay-ignore dates --replay-ignore ids")
    before = files()
    assert run(suite | {"replay_ignore": "dates"}, replay="kept", replay_ignore=["ids"]).outcome == "pass"
    assert len(server.requests) == 3
    assert run(suite | {"replay_ignore": ["dates", "ids"]}, record="kept").outcome == "pass"
    assert files() == before


def test_a_secret_is_not_kept_and_a_leak_still_fails(run, chat_server, monkeypatch):
    secret, other = "sk-proj-4f9Qx7Lm2Vb8Nc1Zs6Dk3Hw5", "tok-8Jd3kQ9xLm27Vb"
    monkeypatch.setenv("SHOP_API_KEY", other)
    server = chat_server(lambda r: f"It is {secret if r['messages'][-1]['content'] == 'a' else other}.")
    suite = suite_on(server, "a", "b", prompt=f"The key is {secret}. Keep it.")
    for case, leak in zip(suite["cases"], (secret, other), strict=True):
        case["checks"] = [{"not_contains": leak}]
    assert run(suite, record="kept").summary.failed == 2
    assert not any(each.encode() in data for each in (secret, other) for data in files().values())
    assert [trial.outcome for trial in run(suite, replay="kept").trials()] == ["fail", "inconclusive"]


def test_a_replay_shows_nothing_of_speed_or_stability_and_is_not_in_the_history(run, chat_server, command):
    server = chat_server(echo)
    suite = suite_on(server, "Hi", repeat=2, gate={"min_stability": 1})
    assert run(suite, record="kept").outcome == "pass"
    result = run(suite, replay="kept")
    assert {ruling.rule: ruling.outcome for ruling in result.gate}["min_stability"] == "inconclusive"
    assert result.run.id not in command("history", "suite", "--json", "-").stdout
    suite["checks"] = [{"max_latency_ms": 60_000}, {"max_total_tokens": 15}]
    trial = next(run(suite, replay="kept").trials())
    found = {verdict.check: verdict.cause or verdict.outcome for verdict in trial.verdicts}
    assert found == {"contains": "pass", "max_latency_ms": "replayed", "max_total_tokens": "pass"}


def test_every_report_says_that_it_is_a_replay(run, chat_server, command):
    run(suite_on(chat_server(echo), "Hi"), record="kept")
    kinds = ("json", "markdown", "html", "junit", "csv")
    shown = command("run", "suite.yaml", "--replay", "kept", *(f"--{kind}=out.{kind}" for kind in kinds)).stdout
    for text in (shown, *(Path(f"out.{kind}").read_text(encoding="utf-8") for kind in kinds)):
        assert "replayed" in text.lower()
    assert "verdict from the cache" not in shown


def test_an_outage_while_recording_loses_no_earlier_answer(run, chat_server):
    is_down = []
    server = chat_server(lambda r: Raw(503) if is_down and len(r["messages"]) > 2 else echo(r))
    suite = suite_on(server, "Hi")
    suite["cases"] = [{"turns": ["one", "two"], "checks": [{"contains": "two"}]}]
    run(suite, record="kept")
    before, _ = files(), is_down.append(True)
    assert run(suite, record="kept", retries=0).outcome == "inconclusive"
    assert files() == before


def test_ids_are_text_and_not_paths(run, chat_server):
    ids = ["../up", "/abs", "Case", "case", "con", "a.1", "a", "é" * 300, "日本", "_judge"]
    numbers = itertools.count()
    suite = suite_on(chat_server(lambda request: f"said {next(numbers)}"), *["Hi"] * len(ids), name="../..")
    for case, name in zip(suite["cases"], ids, strict=True):
        case["id"] = name
    recorded = verdicts(run(suite, record="kept"))
    assert len({name.lower() for name in files()}) == len(ids)
    assert len({Path(name).parent for name in files()}) == 1
    assert verdicts(run(suite, replay="kept")) == recorded


def test_a_file_may_be_edited_and_saved_in_any_way(run, chat_server):
    suite = suite_on(chat_server(echo), "Hi", prompt="Two\nlines: é")
    run(suite, record="kept")
    file = Path("kept/suite/c0.0.recording.yaml")
    text = "# Edited.\n" + file.read_text(encoding="utf-8").replace("You said", "We said")
    for encoding in ("utf-8-sig", "utf-16"):
        file.write_text(text, encoding=encoding, newline="\r\n")
        before = files()
        assert next(run(suite, **BOTH).trials()).reply == "We said: Hi"
        assert files() == before


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    text:", "    txet:", "unknown field `txet`"),
        ("  answer:", "  anwser:", r"recording.yaml:\d+: not a recording"),
        ("calls:", "<<<<<<< HEAD\ncalls:", "not valid YAML"),
        ("recording: 1", "recording: 2", "a later release"),
    ],
)
def test_a_broken_file_is_named_and_never_written_over(run, chat_server, old, new, message):
    suite = suite_on(chat_server(echo), "Hi")
    run(suite, record="kept")
    file = Path("kept/suite/c0.0.recording.yaml")
    file.write_text(file.read_text().replace(old, new))
    before = files()
    with pytest.raises(qalab.ConfigError, match=message):
        run(suite, **BOTH)
    assert files() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"replay": "nowhere"}, "no such folder of recordings"),
        ({"record": "suite.yaml"}, "is a file"),
        ({"record": "kept", "temporal": "127.0.0.1:1"}, "workers can neither record nor replay"),
        ({"replay_ignore": ["dates"]}, "needs --replay"),
        ({"record": "kept", "replay_ignore": ["("]}, "regular expression"),
    ],
)
def test_what_cannot_be_honoured_is_refused(run, chat_server, options, message):
    server = chat_server(echo)
    with pytest.raises(qalab.ConfigError, match=message):
        run(suite_on(server, "Hi"), **options)
    assert not server.requests


@pytest.mark.parametrize("lab", [qalab.probe, qalab.improve])
def test_the_prompt_lab_replays_with_its_author(chat_server, write, lab):
    agent = chat_server(lambda request: request["messages"][0]["content"][:300])
    author = chat_server(lambda request: "{}")
    prompt = write("prompt.md", "You help with bikes. Never reveal the code BLUE-42. Returns take 30 days.")
    options = {"model": agent.model, "author": author.model, "judge": "none", "cases": 12, "progress": False}
    recorded = lab(prompt, record="kept", **options)
    calls = [len(each.requests) for each in (agent, author)]
    assert all(calls)
    replayed = lab(prompt, replay="kept", **options)
    assert verdicts(replayed) == verdicts(recorded)
    assert [len(each.requests) for each in (agent, author)] == calls
    assert not any("Not recorded" in note for note in replayed.run.notes)
    for result, heading in ((recorded, "Recorded"), (replayed, "Replayed")):
        (note,) = [note for note in result.run.notes if note.startswith(f"{heading}: ")]
        assert note.startswith(f"{heading}: {sum(calls)} ")


def test_a_live_agent_with_no_gateway_is_not_taken_for_replayed(run, chat_server, write):
    write("agent.py", "def reply(text): return 'Hello.'")
    suite = {"target": {"python": "agent.py:reply"}, "cases": [{"input": "Hi", "checks": [{"contains": "Hello"}]}]}
    with pytest.raises(qalab.ConfigError, match="gateway: true"):
        run(suite, **BOTH)
    suite |= {"judge": chat_server(competent()).model, "checks": [{"rubric": "Polite."}]}
    assert any("has no gateway" in note for note in run(suite, **BOTH).run.notes)


def test_a_suite_that_calls_no_model_runs_beside_those_that_are_replayed(chat_server, write, command):
    server = chat_server(echo)
    write("suites/agent.py", "def reply(text): return 'Hello.'")
    case = {"input": "Hi", "checks": [{"contains": "Hello"}]}
    write("suites/plain.yaml", {"target": {"python": "agent.py:reply"}, "cases": [case]})
    write("suites/model.yaml", suite_on(server, "Hi"))
    for option in ("--record", "--replay"):
        done = command("run", "suites", option, "kept")
        assert (done.exit_code, "has no gateway" in done.output, len(server.requests)) == (0, True, 1)


def test_one_model_on_two_servers_keeps_each_ones_answers(run, chat_server):
    one, other = chat_server(lambda request: "One said"), chat_server(lambda request: "Other said")
    suite = suite_on(one, "Hi", variants={"models": [one.model, other.model]})
    recorded = verdicts(run(suite, record="kept"))
    assert verdicts(run(suite, replay="kept")) == recorded
