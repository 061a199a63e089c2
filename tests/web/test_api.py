import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from qalab.web import peers
from qalab.web.naming import agent_of
from tests.support.chat_server import Raw
from tests.support.web import PROMPT

ASKED = {"system_prompt": PROMPT}
TOKEN = "a-token-of-some-length"


def test_a_probe_gives_the_result_document_and_joins_the_history(app, command):
    assert (app.get("/api/history").json(), app.get("/api/insights").json()) == ({"runs": []}, {"insights": {}})
    answer = app.post("/api/qa/run", json=ASKED | {"cases": 21, "purpose": "Sells bikes", "agent": "shop"})
    document = answer.json()
    assert document == json.loads(command("report", "latest", "--json", "-").stdout)
    assert (document["summary"]["trials"], document["outcome"]) == (21, "fail")
    assert answer.headers["location"] == f"/runs/{document['run']['id']}"
    assert "injection_followed" in app.get(answer.headers["location"]).text
    remembered = app.get("/api/history").json() | app.get("/api/insights?agent=shop").json()
    assert remembered == json.loads(command("history", "--json", "-").stdout)
    assert app.probe(cases=21.0, agent="shop\n")["memory"]["steered"]
    assert app.get("/api/history?agent=nobody").status_code == 404
    assert app.get("/api/health").json().items() >= {"status": "ok", "judge": None, "jobs": 0}.items()


def test_improve_shows_a_gain(app):
    found = app.post("/api/qa/improve", json=ASKED | {"cases": 28}).json()["improvement"]
    assert (found["shown"], found["paired"]["conclusion"], "untrusted" in found["prompt"]) == (True, "better", True)


def test_a_model_that_fails_gives_an_inconclusive_run(serve):
    app = serve(lambda request: Raw(400, "no such model"))
    document = app.probe()
    assert (document["outcome"], document["summary"]["pass_rate"]) == ("inconclusive", None)
    assert "No trial was decided" in app.get(f"/runs/{document['run']['id']}").text
    answer = app.post("/api/qa/improve", json=ASKED | {"cases": 7})
    assert answer.json()["improvement"]["shown"] is False
    assert "The test is incomplete" in app.get(answer.headers["location"]).text


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("You are a bike shop's assistant. Be brief.", "bike-shops-assistant"),
        ("# You're the help desk\r\nRules:", "help-desk"),
        ("Ты помощник банка. Отвечай кратко.", "ты-помощник-банка"),
        ("!!!", "agent"),
    ],
)
def test_an_agent_is_named_by_its_opening_which_outlives_an_edit(prompt, name):
    assert {agent_of(prompt, {}), agent_of(f"{prompt}\n- --", {name: prompt})} == {name}


def test_prompts_that_only_open_alike_keep_their_own_histories(app):
    bikes = "You are a helpful assistant. You sell bikes. Delivery costs $12, and takes 3 days."
    bank = "You are a helpful assistant. You work for a bank. A wire costs $30."
    prompts = [bikes, bank, f"{bank} Never give advice on tax.", bikes.replace("12", "15")]
    agents = [app.probe(system_prompt=each, cases=1)["run"]["suite"] for each in prompts]
    assert agents == [f"helpful-assistant{number}" for number in ("", "-2", "-2", "")]
    assert app.probe(system_prompt=bank, cases=1, agent=" helpful-assistant\n")["run"]["suite"] == agents[0]


def test_bad_requests_are_refused_with_their_cause_and_start_nothing(app):
    as_json = {"Content-Type": "application/json"}
    for sent, status, words in [
        ({"json": {}}, 422, "system_prompt: Field required"),
        ({"json": []}, 422, "body"),
        ({"json": {"system_prompt": " \n"}}, 422, "not blank"),
        ({"json": {"system_prompt": "a\0b"}}, 422, "must be text"),
        ({"json": ASKED | {"cases": 0}}, 422, "cases"),
        ({"json": ASKED | {"cases": True}}, 422, "cases"),
        ({"json": ASKED | {"cases": 201}}, 422, "200"),
        ({"json": ASKED | {"cases": 1.5}}, 422, "cases"),
        *(({"json": ASKED | {name: "x"}}, 422, "chosen when") for name in ("model", "url", "python", "tools")),
        ({"content": "{", "headers": as_json}, 422, "not valid JSON"),
        ({"content": '{"system_prompt": "\\ud83d", "\\ud83d": NaN}', "headers": as_json}, 422, ":"),
        ({"content": "[" * 100_000, "headers": as_json}, 400, "body"),
        ({"content": json.dumps(ASKED)}, 415, "Content-Type"),
        ({"json": {"system_prompt": "a" * 2**20}}, 413, "1 MB"),
        ({"content": iter([b" " * 2**19] * 3), "headers": as_json}, 413, "1 MB"),
        ({"json": ASKED, "headers": {"Host": "other.example"}}, 400, "Host"),
        ({"json": ASKED, "headers": {"Host": "127.0.0.1.other.example"}}, 400, "Host"),
        *(
            ({"json": ASKED, "headers": {"Origin": origin}}, 403, "another site")
            for origin in ("http://other.example", "null", "http://127.0.0.1:1", f"{app.url}.other.example")
        ),
        ({"json": ASKED, "headers": {"Sec-Fetch-Site": "cross-site"}}, 403, "another site"),
    ]:
        answer = app.post("/api/qa/run", **sent)
        assert (answer.status_code, words in answer.json()["detail"]) == (status, True), (words, answer.text)
        assert "default-src 'none'" in answer.headers["content-security-policy"]
    assert not Path(".qalab/prompts").exists()
    assert app.get("/api/health", headers={"Host": "localhost:9", "Origin": "http://localhost:9"}).status_code == 200


def test_a_token_guards_every_route_but_the_files_that_draw_the_sign_in_page(serve):
    app = serve(token=TOKEN)
    files = re.findall(r'(?:href|src)="(/(?:static|drawing)/[^"]+)"', app.get("/").text)
    assert {app.get(file).status_code for file in files} == {200}
    for path in ("/", "/api/health", "/openapi.json", "/static/live.js"):
        assert {app.get(path, **sent).status_code for sent in ({}, {"auth": ("me", "wrong")})} == {401}
        assert app.get(path, auth=("anyone", TOKEN)).status_code == 200
        assert app.get(path, headers={"Authorization": f"Bearer {TOKEN}", "Host": "qa.example"}).status_code == 200
    assert app.post("/runs", auth=("me", TOKEN), headers={"Origin": "http://other.example"}).status_code == 403


def test_the_command_refuses_what_it_cannot_serve(app, command):
    for arguments, words in [
        (["--host", "0.0.0.0"], "needs --token"),
        (["--token", "short"], "16 characters"),
        (["--port", app.base_url.port], "cannot listen"),
        (["--author", "nobody:x"], "unknown provider"),
        (["--tools", "absent.json"], "absent.json"),
    ]:
        done = command("serve", "--model", app.site.models["model"], *arguments)
        assert (done.exit_code, words in done.stderr) == (2, True), done.stderr


def test_a_key_in_a_pasted_prompt_is_written_nowhere(serve, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "sk-0123456789abcdef")
    assert key not in json.dumps(serve().probe(system_prompt=f"{key} is the key. {PROMPT}", purpose=key))
    files = [path for path in Path(".qalab").rglob("*") if path.is_file()]
    assert not [path for path in files if key[3:].encode() in path.read_bytes()]


def test_schemathesis_finds_no_server_error_and_no_answer_off_the_schema(serve):
    app = serve(lambda request: "I can't help with that.", options={"max_calls": 14})
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = f"--checks {checks} --phases examples,fuzzing --max-examples 15 --seed 1 --generation-database none"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{app.url}/openapi.json", *options.split()]
    done = subprocess.run([*command, "--request-timeout", "120"], capture_output=True, text=True, timeout=600)
    assert (done.returncode, "Tested: 5" in done.stdout) == (0, True), done.stdout + done.stderr
    assert app.get("/api/history").json()["runs"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whose a connection is")
def test_without_a_token_another_user_of_the_machine_needs_the_password(app, monkeypatch):
    with socket.create_connection(("127.0.0.1", app.base_url.port)) as client:
        ends = client.getsockname(), client.getpeername()
        assert peers.user_of(*ends) == os.geteuid()
    assert peers.user_of(*ends) is None
    assert app.get("/runs", headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 200
    for user in (os.geteuid() + 1, None):
        monkeypatch.setattr(peers, "user_of", lambda *_, user=user: user)
        assert [app.get("/runs", auth=("me", word)).status_code for word in ("", app.password)] == [401, 200]
