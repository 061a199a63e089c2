import itertools
from pathlib import Path

import pytest

from tests.support.chat_server import completion

pytest.importorskip("openai")

KEY = "sk-proj-4f9Qx7Lm2Vb8Nc1Zs6Dk3Hw5"
AGENT = """
    import datetime, json, uuid
    from pathlib import Path

    import openai

    client = openai.OpenAI()
    TOOLS = [{"type": "function", "function": {"name": name}} for name in ("open_ticket", "close_ticket")]

    def reply(text):
        ticket, prompt = str(uuid.uuid4()), Path("prompt.txt").read_text().format(now=datetime.datetime.now())
        messages = [{"role": "system", "content": prompt}, {"role": "user", "content": text}]
        while True:
            message = client.chat.completions.create(model="m", messages=messages, tools=TOOLS).choices[0].message
            if not message.tool_calls:
                return message.content
            (call,) = message.tool_calls
            given = json.loads(call.function.arguments)
            result = given["id"] == ticket if given else ticket
            messages += [message, {"role": "tool", "tool_call_id": call.id, "content": str(result)}]

    def crashing(text):
        try:
            return reply(text)
        except openai.APIError:
            raise RuntimeError("my own words") from None

    def apologising(text, environment):
        try:
            return reply(text)
        except openai.APIError:
            environment.escalate(), Path("escalated").touch()
            return "Sorry, something went wrong."
    """


@pytest.fixture
def serve(chat_server, write, monkeypatch):
    def start(answer):
        write("agent.py", AGENT), write("prompt.txt", "Be kind.")
        monkeypatch.setenv("OPENAI_BASE_URL", (server := chat_server(answer)).url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        return server

    return start


def suite(count=1, function="reply", **more):
    cases = [{"id": f"c{n}", "input": "The same words", "checks": [{"contains": "True"}]} for n in range(count)]
    return {"target": {"python": f"agent.py:{function}", "gateway": True}, "cases": cases, "concurrency": 4, **more}


def verdicts(result):
    return [(trial.case.id, trial.reply, trial.verdicts) for trial in result.trials()]


def files():
    return {path: path.read_bytes() for path in Path("kept").rglob("*.yaml")}


def test_a_replay_of_200_cases_calls_no_model_needs_no_key_and_gives_the_same_verdicts(serve, run, monkeypatch):
    numbers = itertools.count()
    server = serve(lambda request: f"{(n := next(numbers)) % 4 > 0} {n}")
    recorded = run(suite(200), record="kept")
    monkeypatch.delenv("OPENAI_API_KEY")
    replayed = run(suite(200), replay="kept")
    assert verdicts(replayed) == verdicts(recorded)
    assert (replayed.summary.passed, replayed.summary.failed, len(server.requests)) == (150, 50, 200)
    assert (replayed.summary.spend["agent"].calls, replayed.summary.spend["agent"].cached) == (0, 200)
    assert not any(KEY.encode() in data for data in files().values())


def test_a_replayed_call_gets_this_runs_id_and_new_vendors_ids_change_no_file(serve, run, write):
    numbers = itertools.count()

    def clerk(request):
        results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
        call = ("close_ticket", {"id": results[0]}) if results else ("open_ticket", {})
        answer = completion(results[1]) if results[1:] else completion(calls=[call])
        for each in answer["choices"][0]["message"].get("tool_calls", ()):
            each["id"] = f"call_{next(numbers)}"
        return answer | {"id": f"chatcmpl-{next(numbers)}", "created": next(numbers)}

    server, _ = serve(clerk), write("prompt.txt", "It is {now}.")
    changing = suite(replay_ignore=["dates", "ids"])
    assert run(changing, record="kept").outcome == "pass"
    before = files()
    assert run(changing, replay="kept").outcome == "pass"
    assert len(server.requests) == 3
    run(changing, record="kept")
    assert files() == before


@pytest.mark.parametrize("function", ["crashing", "apologising"])
def test_a_miss_is_not_blamed_on_the_agent(serve, run, write, function):
    desk = """
        class Desk:
            def __init__(self):
                self.state = {"escalated": False}

            def escalate(self):
                self.state["escalated"] = True
        """
    server, _ = serve(lambda request: "True"), write("desk.py", desk)
    checks = [{"not_contains": "Sorry"}, {"must_not_call": ["escalate"]}, {"end_state": {}}]
    played = suite(function=function, environment={"python": "desk.py:Desk"}, checks=checks)
    assert run(played, record="kept").outcome == "pass"
    write("prompt.txt", "Be curt.")
    (trial,) = run(played, replay="kept").trials()
    assert {(verdict.outcome, verdict.cause) for verdict in trial.verdicts} == {("inconclusive", "not_recorded")}
    assert Path("escalated").exists() == (function == "apologising")
    assert 'was "Be kind." and is now "Be curt."' in trial.verdicts[0].reason
    assert len(server.requests) == 1


def test_another_model_behind_the_gateway_is_a_miss(serve, run):
    server, played = serve(lambda request: "True"), suite()
    played["target"]["gateway"] = {"model": server.model}
    assert run(played, record="kept").outcome == "pass"
    played["target"]["gateway"] = {"model": server.model.replace("scripted", "other")}
    assert run(played, replay="kept").outcome == "inconclusive"
