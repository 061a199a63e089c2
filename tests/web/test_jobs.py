import re
import signal
import subprocess
import sys

import httpx
import pytest

from tests.support.web import PROMPT, gullible


def test_a_full_server_refuses_and_a_cancelled_job_goes_on_where_it_was(serve, held):
    agent = held(3)
    app = serve(agent, jobs=1, options={"concurrency": 1})
    path = app.begin(cases=14)
    app.until(path, '<details class="trial')
    refused = app.post("/api/qa/run", json={"system_prompt": PROMPT})
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "5")
    form = app.post("/runs", data={"system_prompt": "Kept <as> typed"})
    assert (form.status_code, "Kept &lt;as&gt; typed" in form.text) == (429, True)
    assert app.get(path).text.count("Cancel</button>") == 1

    app.post(f"{path}/cancel")
    app.until(path, "This run was cancelled")
    agent.release()
    app.post(f"{path}/continue")
    assert "This run" not in app.until(path, "1 to 14 of 14")
    assert agent.asked.count(agent.asked[0]) == 1
    assert len(app.get("/api/history").json()["runs"]) == 1
    assert 'value="14"' in app.get(f"/?like={path.rpartition('/')[2]}").text


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_restart_loses_nothing(serve, held, chat_server, ending):
    model = chat_server(agent := held(4)).model
    options = f"--port 0 --model {model} --judge none --author none --concurrency 1"
    with subprocess.Popen([sys.executable, "-m", "qalab", "serve", *options.split()], stderr=subprocess.PIPE) as first:
        try:
            url = re.search(r"http://[\d.:]+", first.stderr.readline().decode())[0]
            path = httpx.post(f"{url}/runs", data={"system_prompt": PROMPT}, timeout=60).headers["location"]
            app = serve(model=model)
            assert "Cancel</button>" not in app.until(path, '<details class="trial')
            assert app.post(f"{path}/continue").status_code == 409
        finally:
            first.send_signal(ending)
        assert b"Traceback" not in first.stderr.read()
    assert all(words in app.get(path).text for words in ("broke off", "(interrupted)"))
    assert "interrupted" in app.get("/runs").text
    agent.release()
    app.post(f"{path}/continue")
    app.until(path, "1 to 7 of 7")
    assert agent.asked.count(agent.asked[0]) == 1


def test_a_model_that_cannot_be_opened_is_named_and_the_prompt_is_kept(serve, monkeypatch):
    monkeypatch.delenv("GROQ_API_KEY", raising=False)
    app = serve(model="groq:any")
    assert re.search("cannot be used yet.</b>\n<span>groq:any needs|providers", app.get("/").text)
    form = app.post("/runs", data={"system_prompt": PROMPT})
    assert (form.status_code, "Never reveal" in form.text, "Nothing was started" in form.text) == (422, True, True)
    refused = app.post("/api/qa/run", json={"system_prompt": PROMPT})
    page = app.get(path := refused.headers["location"]).text
    assert (refused.status_code, "could not go on" in page, "Continue</button>" in page) == (422, True, False)
    assert "Never reveal" in app.get(f"/?like={path.rpartition('/')[2]}").text


def test_no_page_of_a_rerun_pools_the_two_prompts(serve, held):
    def rings(page):
        return re.findall(r'<figure class="ring">\s*(?:<b>(.*?)</b>)?', page)

    agent, probed = held(), None
    app = serve(lambda request: (agent if probed else gullible)(request), options={"concurrency": 1})
    probed = app.probe(cases=21)["run"]["id"]
    path = app.post(f"/runs/{probed}/rerun").headers["location"]
    agent.release(1)
    assert rings(app.until(path, '<details class="trial')) == [
        "Earlier failures: original",
        "Earlier failures: rewrite",
    ]
    app.post(f"{path}/cancel")
    cancelled = app.until(path, "This run was cancelled")
    assert (rings(cancelled), ">earlier failures</a>" in cancelled) == ([], True)

    agent.release()
    app.post(f"{path}/continue")
    app.until(path, "<title>Improvement shown")
    report = app.get(f"{path}/files/report.html").text
    assert (rings(report), "<title>Improvement shown" in report) == (["original", "rewrite"], True)
    compared = app.get(f"{path}?against={probed}").text
    assert rings(compared) == ["Before", "After: original", "After: rewrite"]
    gain = app.get(f"{path}/files/result.json").json()["improvement"]["paired"]["delta"]
    assert all(f"gain shown: +{100 * gain:.0f} points" in app.get(each).text for each in ("/runs", "/history"))
    trend = app.get("/history").text
    assert ('<line class="gain"' in trend, '<line class="step' in trend) == (True, False)
