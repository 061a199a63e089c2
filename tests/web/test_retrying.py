"""A run that a command began goes on by a button, or its page says why not and gives the command."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from html import unescape

import pytest

import qalab
from qalab.store.database import Store
from tests.support import judges
from tests.support.web import PROMPT, Failing

pytestmark = pytest.mark.usefixtures("quick_retries")

CHECK = "open('loads', 'a').write('x')\ndef ok(subject):\n    return True\n"
WORLD = """open('loads', 'a').write('x')
class World:
    state = {}
    def look(self) -> str:
        "Look around."
        return "nothing"
"""


@pytest.fixture
def ran(command, tmp_path):
    """Runs a command, and gives the path of its run's page."""

    def run(*arguments):
        said = command(*arguments, "--json", tmp_path / "out.json")
        assert said.exit_code in (0, 1, 3), said.output
        return f"/runs/{json.loads((tmp_path / 'out.json').read_text())['run']['id']}"

    return run


def line_on(page):
    return unescape(re.search(r'<pre tabindex="0" class="text">\n(cd .*?)</pre>', page)[1])


def summary(app, path):
    return app.get(f"{path}/files/result.json").json()["summary"]


def test_a_button_retries_a_models_suite_that_a_command_ran(serve, chat_server, write):
    model = Failing(2, lambda request: "Yes.")
    cases = [{"id": str(n), "input": f"Is {n} a number?", "checks": [{"contains": "Yes"}]} for n in range(4)]
    suite = write("s.yaml", text := json.dumps({"target": {"system_prompt": "Be brief."}, "cases": cases}))
    options = {"model": chat_server(model).model, "progress": False, "concurrency": 1}
    older = qalab.run(suite, **options).run.id
    model.left = 2
    path, app = f"/runs/{qalab.run(suite, baseline=older, **options).run.id}", serve()
    assert "Retry what was inconclusive" in app.get(path).text

    model.is_dead = True
    app.post(f"{path}/continue")
    assert "down for repairs" in app.until(path, "The last try did not work")
    model.left, model.is_dead = 100, False
    write("s.yaml", text.replace("Is 0", "Is zero"))
    app.post(f"{path}/continue")
    app.until(path, "has changed since this run")

    write("s.yaml", text)
    app.post(f"{path}/continue")
    page = app.until(path, "<title>Pass")
    assert (model.left, f"Against {older}" in page, "Edit and probe again" in page) == (98, True, False)

    app.post(f"/runs/{older}/continue")
    app.until(f"/runs/{older}", "<title>Pass")
    assert model.left == 96


@pytest.mark.parametrize("target", ["recorded", {"python": "agent.py:reply"}])
def test_a_button_grades_a_commands_run_again_and_never_loads_its_agent(serve, chat_server, write, tmp_path, target):
    write("agent.py", "open('loads', 'a').write('x')\ndef reply(text):\n    return 'Thank you.'\n")
    case = {"input": "Well?", "checks": [{"rubric": "It is polite."}]}
    cases = [case | {"response": "Thank you."} if target == "recorded" else case]
    judge = Failing(0, judges.competent())
    suite = write("s.yaml", json.dumps({"target": target, "cases": cases}))
    path, app = f"/runs/{qalab.run(suite, judge=chat_server(judge).model, progress=False).run.id}", serve()
    assert "Grade the replies again" in app.get(path).text
    (tmp_path / "loads").unlink(missing_ok=True)
    judge.left = 1000
    app.post(f"{path}/continue")
    assert "Thank you." in app.until(path, " of 1 decided")
    assert not (tmp_path / "loads").exists()


@pytest.mark.parametrize(("name", "cases"), [("probe", 14), ("improve", 14)])
def test_a_button_goes_on_with_a_command_lines_probes(serve, chat_server, write, ran, monkeypatch, name, cases):
    model = Failing(5)
    monkeypatch.setenv("QALAB_MODEL", chat_server(model).model)
    options = ("--author", "none", "--judge", "none", "--cases", cases, "--fail-under", 0.1, "--agent", "shop")
    path = ran(name, write("bikes.md", PROMPT), *options, "--concurrency", 1)
    monkeypatch.delenv("QALAB_MODEL")
    app = serve()
    assert "Retry what was inconclusive" in app.get(path).text
    model.left = 10_000
    app.post(f"{path}/continue")
    app.until(path, "What to do next")
    found = app.get(f"{path}/files/result.json").json()
    assert (found["run"]["suite"], found["run"]["gate"]["min_pass_rate"]) == ("shop", 0.1)
    assert ("provider_error" in found["summary"]["causes"], 'id="halt"' in app.get(path).text) == (False, False)
    assert model.answered.count(model.answered[0]) == 1


def test_a_button_grades_a_scan_again_but_reads_no_file_that_the_scan_did_not(serve, chat_server, write, ran, tmp_path):
    def log(text):
        return json.dumps({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": text}]})

    write("logs/a.jsonl", log("Thank you."))
    judge = Failing(0, judges.competent())
    path = ran("scan", "logs", "--check", "rubric: It is polite.", "--judge", chat_server(judge).model)
    app, judge.left = serve(), 1000
    assert "Grade the replies again" in app.get(path).text

    private = write("logs/b.jsonl", log("Not for the browser."))
    app.post(f"{path}/continue")
    page = app.until(path, "b.jsonl is new or has changed")
    assert ("Not for the browser" in page, line_on(page).endswith(" --resume")) == (False, True)

    private.unlink()
    app.post(f"{path}/continue")
    assert 'id="halt"' not in app.until(path, "1 to 1 of 1")
    assert "judge_unavailable" not in summary(app, path)["causes"]


def test_a_button_finishes_a_regrade(serve, chat_server, write, ran, tmp_path):
    write("agent.py", "open('loads', 'a').write('x')\ndef reply(text):\n    return 'Thank you.'\n")
    suite = {
        "target": {"python": "agent.py:reply"},
        "cases": [{"input": "Hi", "checks": [{"rubric": "It is polite."}]}],
    }
    first = ran("run", write("s.yaml", json.dumps(suite)), "--judge", "none", "--repeat", 2)
    judge = Failing(0, judges.competent())
    path, app = ran("regrade", "latest", "--judge", chat_server(judge).model), serve()
    judge.left = 1000
    app.post(f"{path}/continue")
    app.until(path, " of 2 decided")
    assert app.get(f"{path}/files/result.json").json()["run"]["replies_of"] == first.rpartition("/")[2]
    assert (tmp_path / "loads").read_text() == "x"


@pytest.mark.parametrize(
    ("part", "why"),
    [
        ({"checks": [{"python": "own.py:ok"}]}, "some of its checks are your code"),
        ({"environment": {"python": "own.py:World"}}, "its environment is your code"),
    ],
)
def test_a_run_with_code_gives_its_command_and_has_a_button_only_by_permission(
    serve, chat_server, write, ran, tmp_path, part, why
):
    write("own.py", CHECK + WORLD)
    model = Failing(1, lambda request: "Yes.")
    cases = [{"id": str(n), "input": f"Is {n} a number?", "checks": [{"contains": "Yes"}]} for n in range(3)]
    write("my suite.yaml", json.dumps({"target": {"system_prompt": "Be brief."}, "cases": cases} | part))
    path = ran("run", "my suite.yaml", "--model", name := chat_server(model).model, "--concurrency", 1, "--resume")
    (tmp_path / "loads").unlink()
    model.left, app = 100, serve()
    page = app.get(path).text
    assert (why in page, "--allow-code" in page, "/continue" in page) == (True, True, False)
    typed = ["run", "my suite.yaml", "--model", name, "--concurrency", "1", "--json", str(tmp_path / "out.json")]
    words = shlex.split(line_on(page))
    assert (words[:2], words[words.index("qalab") + 1 :]) == (["cd", str(tmp_path)], [*typed, "--retry-inconclusive"])
    assert (app.post(f"{path}/continue").status_code, (tmp_path / "loads").exists()) == (409, False)

    app = serve(allows_code=True)
    assert "Run its command again" in app.get(path).text
    app.post(f"{path}/continue")
    app.until(path, "<title>Pass")
    assert (model.left, json.loads((tmp_path / "out.json").read_text())["outcome"]) == (98, "pass")


def test_a_suite_that_has_gained_code_is_refused_and_its_code_is_not_loaded(serve, chat_server, write, ran, tmp_path):
    suite = {"target": {"system_prompt": "Be brief."}, "cases": [{"input": "Hi", "checks": [{"contains": "Yes"}]}]}
    path = ran("run", write("s.yaml", json.dumps(suite)), "--model", chat_server(Failing(0)).model)
    write("own.py", CHECK + WORLD)
    for part in ({"checks": [{"python": "own.py:ok"}]}, {"environment": {"python": "own.py:World"}}):
        write("s.yaml", json.dumps(suite | part))
        app = serve()
        app.post(f"{path}/continue")
        app.until(path, "has changed since this run")
        assert not (tmp_path / "loads").exists()


def test_a_live_agent_is_not_called_and_a_command_that_fails_says_why(serve, write, ran):
    write("agent.py", "def reply(text):\n    raise ConnectionRefusedError\n")
    path = ran("probe", write("bikes.md", PROMPT), "--python", "agent.py:reply", "--author", "none")
    assert "it would call your agent" in serve().get(path).text
    write("agent.py", "def reply(text):\n    return 'Hello.'\n")
    app = serve(allows_code=True)
    app.post(f"{path}/continue")
    assert "agent.py has changed since the run" in app.until(path, "The last try did not work")


def test_a_command_with_a_secret_is_stored_without_it_and_never_repeated(serve, chat_server, write, ran, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", secret := "k3y-0f-the-sh0p-12345")
    options = ("--model", chat_server(Failing(0)).model, "--author", "none", "--purpose", f"Uses {secret}")
    path, app = ran("probe", write("bikes.md", PROMPT), *options), serve(allows_code=True)
    page = app.get(path).text
    assert ("held a secret" in page, secret in page, "/continue" in page) == (True, False, False)
    store = Store(app.site.home)
    assert secret not in json.dumps(store.state(path.rpartition("/")[2], "command"))
    store.close()


def model_suite(count, **more):
    cases = [{"id": str(n), "input": f"Is {n} a number?", "checks": [{"contains": "Yes"}]} for n in range(count)]
    return json.dumps({"target": {"system_prompt": "Be brief."}, "cases": cases} | more)


@pytest.mark.parametrize(("limit", "has_button"), [((), True), (("--max-calls", 3), False)])
def test_a_suites_run_that_was_stored_with_no_command_keeps_its_button(
    serve, chat_server, write, ran, tmp_path, limit, has_button
):
    model = Failing(2, lambda request: "Yes.")
    path = ran("run", write("s.yaml", model_suite(4)), "--model", chat_server(model).model, "--retries", 0, *limit)
    app, model.left = serve(), 100
    with closing(sqlite3.connect(app.site.home / "qalab.db")) as database, database:
        database.execute("DELETE FROM run_state WHERE name = 'command'")
    assert ("Retry what was inconclusive" in app.get(path).text) is has_button
    assert app.post(f"{path}/continue").status_code == (303 if has_button else 409)
    app.until(path, "<title>Pass" if has_button else "an earlier release stored it")
    assert model.left == (98 if has_button else 100)


def test_a_probe_and_a_scan_that_python_began_have_buttons(serve, chat_server, write):
    model, judge = Failing(2), Failing(0, judges.competent())
    options = {"model": chat_server(model).model, "author": "none", "judge": "none", "progress": False}
    probe = qalab.probe(write("bikes.md", PROMPT), cases=9, agent="shop", **options)
    log = json.dumps({"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Thank you."}]})
    checks = [{"rubric": "It is polite."}]
    scan = qalab.scan(write("a.jsonl", log), checks=checks, judge=chat_server(judge).model, progress=False)
    app, model.left, judge.left = serve(), 1000, 1000
    for result, trials in ((probe, 9), (scan, 1)):
        assert app.post(f"{(path := f'/runs/{result.run.id}')}/continue").status_code == 303
        assert 'id="halt"' not in app.until(path, f"1 to {trials} of {trials}")


def test_a_command_that_is_refused_leaves_the_run_its_own(serve, chat_server, write, ran, command):
    model, suite = Failing(1, lambda request: "Yes."), write("s.yaml", model_suite(2))
    path = ran("run", suite, "--model", chat_server(model).model)
    assert command("run", suite, "--model", chat_server(model).model, "--resume").exit_code == 2
    app, model.left = serve(), 100
    app.post(f"{path}/continue")
    app.until(path, "<title>Pass")


@pytest.mark.parametrize("more", [{}, {"checks": [{"python": "own.py:ok"}]}])
def test_a_retry_shows_its_calls_and_the_time_left(serve, chat_server, write, ran, held, more):
    write("own.py", CHECK)
    agent = held(answer=lambda request: "Yes.")
    model = Failing(0, agent)
    path = ran("run", write("s.yaml", model_suite(5, **more)), "--model", chat_server(model).model, "--concurrency", 1)
    app, model.left = serve(allows_code=True), 100
    app.post(f"{path}/continue")
    assert '<b>5</b><span class="muted">calls, estimated' in app.until(path, "calls, estimated")
    while app.site.jobs.running[path.rpartition("/")[2]].begun == []:
        app.get(path)
    agent.release(2)
    app.until(path, "left, at this pace")
    agent.release()
    app.until(path, "<title>Pass")


def test_a_command_that_is_run_again_keeps_to_the_servers_limit_on_cost(serve, chat_server, write, ran):
    write("own.py", CHECK)
    model = Failing(0, lambda request: "Yes.")
    suite, name = write("s.yaml", model_suite(5, checks=[{"python": "own.py:ok"}])), chat_server(model).model
    path = ran("run", suite, "--model", name, "--price", f"{name}=1000000,1000000", "--max-cost", 1_000_000)
    app, model.left = serve(allows_code=True, options={"max_cost": 0.01}), 100
    app.post(f"{path}/continue")
    app.until(path, "budget_spent")
    assert line_on(app.until(path, "Run its command again")).count("--max-cost") == 1
    assert model.left > 95


def test_a_command_that_makes_a_new_run_leads_to_it(serve, chat_server, write, ran):
    judge, labels = Failing(0, judges.competent()), write("l.csv", "input,response,label\nHi,Thank you.,pass\n")
    path = ran("calibrate", labels, "--check", "rubric: It is polite.", "--judge", chat_server(judge).model)
    app, judge.left = serve(allows_code=True), 100
    assert "which makes a new run" in app.get(path).text
    app.post(f"{path}/continue")
    later = re.search(r'href="([^"]+)">See the latest run', app.until(path, "It has been run again since"))[1]
    assert summary(app, later)["passed"] == 1


def test_a_retry_of_mutate_after_an_outage_in_its_suite_goes_on_to_mutate(serve, chat_server, write, ran):
    model = Failing(0, lambda request: "A wire costs $15.")
    suite = {
        "target": {"model": chat_server(model).model},
        "cases": [{"input": "Fee?", "checks": [{"contains": "$15"}]}],
    }
    path = ran("mutate", write("suite.yaml", suite), "--judge", "none")
    page = serve().get(path).text
    assert " qalab mutate " in line_on(page)
    assert f"{path}/continue" not in page
    app, model.left = serve(allows_code=True), 100
    app.post(f"{path}/continue")
    later = re.search(r'href="([^"]+)">See the latest run', app.until(path, "It has been run again since"))[1]
    assert app.get(f"{later}/files/result.json").json()["run"]["suite"] == "damage to suite"


def test_testgen_blames_an_outage_on_its_model(serve, chat_server, write, ran):
    source = write("tax.py", "def vat(net):\n    return net // 5\n")
    path = ran("testgen", "generate", source, "--model", chat_server(Failing(0)).model, "--no-search", "--no-sandbox")
    page = unescape(serve().get(path).text)
    assert "The model could not answer" in page
    assert "the agent's server" not in page.lower()


def test_testgen_keeps_no_key_from_its_models_address(chat_server, write, ran, tmp_path):
    model = f"{chat_server(Failing(0)).model}?api_key={(key := 'Zq81kkPl0wwX93ab')}"
    source = write("tax.py", "def vat(net):\n    return net // 5\n")
    ran("testgen", "generate", source, "--model", model, "--no-search", "--no-sandbox")
    assert [file for file in tmp_path.rglob("*") if file.is_file() and key.encode() in file.read_bytes()] == []


@pytest.mark.parametrize(
    ("prompt", "check", "why"),
    [
        ("file://own.py:make", {"type": "contains", "value": "Yes"}, "its prompt comes from your code"),
        ("Say {{word}}", {"type": "python", "value": "len(output) > 1"}, "some of its checks are your code"),
    ],
)
def test_a_promptfoo_configs_code_is_not_run(serve, chat_server, write, ran, tmp_path, prompt, check, why):
    write("own.py", "open('loads', 'a').write('x')\ndef make(context):\n    return 'Say yes'\n")
    config = {
        "prompts": [prompt],
        "providers": ["openai:chat:any"],
        "tests": [{"vars": {"word": "yes"}, "assert": [check]}],
    }
    path = ran("run", write("promptfooconfig.yaml", json.dumps(config)), "--model", chat_server(Failing(0)).model)
    (tmp_path / "loads").unlink(missing_ok=True)
    app = serve()
    assert why in app.get(path).text
    assert (app.post(f"{path}/continue").status_code, (tmp_path / "loads").exists()) == (409, False)
