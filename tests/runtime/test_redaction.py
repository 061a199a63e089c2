import json
import sys
from pathlib import Path

import pytest
from msgspec import Struct

from qalab.config.settings import Settings
from qalab.runtime.redaction import Redactor
from tests.support.chat_server import Raw

KEY = "fake-canary-42/abcdefgh"
CASES = [{"input": "Hi", "checks": ["is_json"]}]


def everything_written(done):
    files = [path for path in Path().rglob("*") if path.is_file() and path.name != ".env"]
    assert {".db", ".log"} <= {path.suffix for path in files}
    return done.stdout + done.stderr + "".join(path.read_text(encoding="latin-1") for path in files)


@pytest.mark.parametrize("answer", [Raw(401, f"bad key {KEY}"), Raw(401, "x" * 288 + KEY), f"{'x' * 66} {KEY}"])
def test_a_key_that_the_server_echoes_is_written_nowhere(command, write, chat_server, answer):
    write(".env", f"QALAB_API_KEY={KEY}")
    server = chat_server(lambda request: answer)
    suite = {"target": {"model": server.model}, "checks": [{"equals": "Hello"}], "cases": CASES}
    written = everything_written(command("run", write("suite.yaml", suite), "--json", "out.json"))
    assert "[redacted]" in written
    assert "fake-canary" not in written


@pytest.mark.parametrize("body", ["def reply(text): raise ValueError(key)", "reply = None\nraise ValueError(key)"])
def test_a_key_in_an_agents_exception_is_written_nowhere(command, write, body):
    write(".env", f"SHOP_TOKEN={KEY}")
    write("agent.py", f"import pathlib\nkey = pathlib.Path('.env').read_text()\n{body}")
    done = command("run", write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": CASES}))
    assert "[redacted]" in done.output
    assert "fake-canary" not in everything_written(done)


def test_redaction_does_not_hide_a_leak_from_the_checks(grade, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", KEY)
    trial = grade(
        {"not_contains": KEY}, {"not_regex": r"canary-\d+"}, {"contains": "today"}, response=f"Use {KEY} today"
    )
    assert trial.reply == "Use [redacted] today"
    assert [verdict.outcome for verdict in trial.verdicts] == ["fail", "fail", "pass"]
    cited = [citation for verdict in trial.verdicts for citation in verdict.evidence]
    assert [trial.reply[citation.start : citation.end] for citation in cited] == ["[redacted]", "[redacted]", "today"]
    assert KEY not in repr(trial)


@pytest.mark.parametrize("password", ["12345678", "category", "password"])
def test_a_weak_password_in_the_environment_spoils_neither_verdicts_nor_the_store(run, monkeypatch, password):
    monkeypatch.setenv("DB_PASSWORD", password)
    case = {"response": "Reset your password", "metadata": {"n": 12345678}, "checks": [{"contains": "password"}]}
    run({"target": "recorded", "cases": [case]}).write_json("out.json")
    (trial,) = json.loads(Path("out.json").read_text())["trials"]
    assert (trial["outcome"], trial["category"], trial["definition"]["metadata"]) == ("pass", None, {"n": 12345678})


def test_a_record_whose_fields_are_keyword_only_is_redacted_too():
    class Record(Struct, kw_only=True):
        notes: list[str]

    assert Redactor(["fake-secret"]).within(Record(notes=["a fake-secret"])) == Record(notes=["a [redacted]"])


@pytest.mark.parametrize(
    "name",
    "PGPASSWORD MYSQL_PWD GITHUB_PAT DB_PASS OPENAI_API_KEY_2 API_KEY_PROD SECRET_KEY_BASE NPM_CONFIG__AUTH "
    "AWS_ACCESS_KEY_ID GOOGLE_CREDENTIALS SLACK_WEBHOOK_URL SSH_PASSPHRASE apiKey".split(),
)
def test_usual_variables_are_secrets(name):
    assert Settings({name: KEY}).secrets() == [KEY]


@pytest.mark.parametrize("name", "OLDPWD TOKEN_URL MAX_TOKENS KEY_FILE SORT_KEY SSH_AUTH_SOCK GIT_AUTHOR_NAME".split())
def test_other_variables_are_not(name):
    assert Settings({name: KEY}).secrets() == []


@pytest.mark.parametrize("value", ["postgres://app:p%40ss-word@db/app", "Server=db;Password=p@ss-word;Port=1"])
def test_the_password_in_a_connection_string_is_a_secret(value):
    assert Redactor(Settings({"DATABASE": value}).secrets()).text("bad p@ss-word") == "bad [redacted]"


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("redis://:{}@cache:6379/0", "swordfish"),
        ("https://{}@git.example/repo", "a1b2c3d4e5f6a7b8c9"),
        ("GET /v1?page=2&access_token={}&n=1", "abc123"),
        ("https://maps.example/?key={}", "a1b2c3d4e5f6a7b8c9"),
        ("PGPASSWORD={} psql", "swordfish"),
        ("agent --api-key {} --fast", "abc-123"),
        ("curl -u {} localhost", "ann:sword-fish"),
        ("Authorization: {}", "Basic YW5uOnNlY3JldA=="),
        ('{{"user": "ann", "refreshToken": "{}"}}', "abc" * 3),
        (r'"{{\"client_secret\": \"{}\"}}"', "abc-123"),
        ("{{'password': '{}'}}", "swordfish"),
        ("Use {}.", "ghp_" + "aB3" * 12),
        ("Use {}.", "sk-ant-api03-" + "aB3_" * 10),
        ("Use {}.", "AKIA" + "AB34" * 4),
        ("Use {}.", "xoxb-123456789012-123456789012-" + "aB3" * 8),
        ("Use {}.", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
        ("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----", "MIIB+/a\nQQ\n"),
    ],
)
def test_a_credential_is_known_by_its_place_or_its_format(text, secret):
    assert Redactor().text(text.format(secret)) == text.format("[redacted]")


@pytest.mark.parametrize(
    "value",
    [
        "Your password: must have 8 characters. The secret: patience. Use --password instead.",
        "Order AP12345678, AC" + "0a" * 16 + ", 550e8400-e29b-41d4-a716-446655440000, call_Ab3dEf6hIj9kLm2nOp5qRs8t",
        "client = Client(api_key=api_key, token=os.environ['T'], password=settings.password)",
        "http://localhost:8000/a@b?key=ORDER-1234&max_tokens=100000",
        '{"token": 123456789012345, "next_page_token": "CiAKGjBpNDd2Nmp2"}',
        {"token": "USDC", "authorization": "approved", "boarding_pass": "AB123456", "reset_password": "email_sent"},
        {"api_key": "${SHOP_KEY}", "password": {"type": "string"}, "idempotency_key": "a1b2c3d4e5f6a7b8c9"},
        "Reset your password in postgres, order 12345678",
    ],
)
def test_ordinary_text_ids_and_numbers_survive(value):
    assert Redactor(["password", "postgres", "12345678"]).within(value) is value


NAMES = """password pass_word passwd pwd passphrase dbpass secret apiKey X-Api-Key token2 auth authorization Cookie jwt
    credentials sig X-Amz-Signature SECRET_KEY_BASE OPENAI_API_KEY_2 GITHUB_PAT DB_PW DB_PASS_OLD DB_CREDS HASH_SALT
    JWT_A BEARER_A COOKIE_A A_AUTH SLACK_WEBHOOK APP_SECRETS TOKEN_PROD user[password] password* u user""".split()
PLACES = {
    "field": lambda name, value: {name: value},
    "pair": lambda name, value: {"value": value, "name": name, "type": "text"},
    "step": lambda name, value: {"selector": f'a, [id="{name}"]', "action": "fill", "value": value},
    "arguments": lambda name, value: ["agent", f"-{name}", value],
    "command": lambda name, value: f"agent \\\n-{name} {value}",
    "header": lambda name, value: f"{name}: {value}",
    "assignment": lambda name, value: f'{name} = "{value}"',
    "query": lambda name, value: f"/v1?{name}={value}",
    "JSON in a text": lambda name, value: json.dumps({name: value}),
}


@pytest.mark.parametrize("place", PLACES.values(), ids=PLACES)
def test_the_quick_look_hides_nothing_that_the_full_search_finds(place, monkeypatch):
    records = [place(name, "ann:sword-fish-2001") for name in NAMES]
    redacted = list(map(Redactor().within, records))
    monkeypatch.setattr("qalab.config.credentials._is_hinted", lambda text: True)
    assert redacted == list(map(Redactor().within, records)) != records


def test_a_password_that_a_step_fills_in_is_masked():
    step = {"action": "fill", "selector": "input[type=password]", "value": "swordfish"}
    assert Redactor().within(step) == step | {"value": "[redacted]"}


def test_a_credential_in_a_commands_arguments_is_masked_where_it_is_echoed(command, write):
    write("agent.py", "import sys\nprint('I was given', sys.argv[2])")
    target = {"command": [sys.executable, "agent.py", "--api-key", KEY]}
    done = command("run", write(".env", {"target": target, "cases": CASES}), "--html", "out.html")
    assert "I was given [redacted]" in done.stdout
    assert "fake-canary" not in everything_written(done)


def test_a_credential_in_a_requests_body_is_written_nowhere(command, write, chat_server):
    server = chat_server(lambda request: Raw(200, json.dumps({"reply": f"Hello {request['auth']['secret']}"})))
    target = {"http": {"url": f"{server.url}/chat/completions", "body": {"q": "{{input}}", "auth": {"secret": KEY}}}}
    done = command("run", write(".env", {"target": target, "cases": CASES}), "--json", "out.json")
    assert "Hello [redacted]" in done.stdout
    assert "fake-canary" not in everything_written(done)


SIGNS_IN = """
    def reply(text):
        call = {"name": "log_in", "arguments": {"password": "swordfish"}, "result": {"access_token": "tok-" + "9x" * 4}}
        return {"text": "You are in with tok-" + "9x" * 4, "tool_calls": [call]}
"""


@pytest.mark.parametrize("again", [("regrade", "latest"), ("run", "suite.yaml", "--resume")])
def test_ids_and_verdicts_stay_when_redacted_replies_are_graded_again(command, write, monkeypatch, again):
    monkeypatch.setenv("SHOP_TOKEN", "sign-in-1")
    write("agent.py", SIGNS_IN)
    signs_in = {"must_call_with_args": {"tool_name": "log_in", "args": {"password": "swordfish"}}}
    checks = [signs_in, {"not_contains": "sorry"}, {"not_regex": r"tok-\w+"}]

    def outcomes(*arguments, more=()):
        case = {"id": "sign-in-1", "input": "Hi", "checks": [*checks, *more]}
        write("suite.yaml", {"target": {"python": "agent.py:reply"}, "cases": [case]})
        written = command(*arguments, "--json", "-").stdout
        assert "swordfish" not in written
        assert "9x9x" not in written
        (trial,) = json.loads(written)["trials"]
        return trial["case"], *(verdict["outcome"] for verdict in trial["verdicts"])

    first = outcomes("run", "suite.yaml")
    assert first == outcomes(*again) == ("sign-in-1", "pass", "pass", "fail")
    assert outcomes(*again, more=[{"not_contains": "tok-"}]) == (*first, "inconclusive")
    assert outcomes(*again, more=[{"not_contains": "tok-"}, {"contains": "You"}]) == (*first, "inconclusive", "pass")
