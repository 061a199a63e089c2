"""Chat pages in a real Chromium."""

import base64
import re
from pathlib import Path

import pytest

from qalab.core.errors import ConfigError
from tests.support.chat_pages import PAGES, PLAIN, answer, needs_chromium

pytestmark = needs_chromium


def replies(trial):
    return [exchange.reply for exchange in trial.transcript.exchanges]


def kept(trial, kind):
    (artifact,) = (each for each in trial.transcript.exchanges[-1].artifacts if each.kind == kind)
    return Path(".qalab", artifact.path)


def test_any_build_of_page_gives_just_the_latest_reply_with_a_url_alone(pages, chat):
    server, turns = pages(*PAGES), ["Hello there", "Hello there", "Is *café* 2 open?"]
    trials = chat(server, {"turns": turns}, options={"repeat": len(PAGES), "concurrency": 5})
    assert sorted(map(replies, trials), key=str) == [[answer(name, turn) for turn in turns] for name in sorted(PAGES)]
    assert sorted(server.messages) == sorted(turns * len(PAGES))
    assert {trial.outcome for trial in trials} == {"pass"}


def test_an_agents_failure_is_blamed_by_its_status_and_a_stalled_reply_is_partial(pages, chat):
    page = PLAIN % (
        """if (text === "silence") return; const bubble = add("");
        const response = await post(text, text === "stall" ? "/stream" : "/ask");
        for await (const part of response.body.pipeThrough(new TextDecoderStream())) bubble.append(part)"""
    )
    cases = ["status 500", "status 503", "status 429", "silence", "stall"]
    checks = [{"not_contains": "llats"}, {"not_contains": "silence"}]
    crash, *others = chat(pages(page), *cases, checks=checks, options={"timeout": 4, "retries": 0})
    assert (crash.outcome, crash.verdicts[0].failure_mode) == ("fail", "crash")
    causes = ["provider_error", "rate_limited", "empty_reply", "timeout"]
    assert [(trial.outcome, trial.verdicts[0].cause) for trial in others] == [("inconclusive", each) for each in causes]
    assert replies(others[-1]) == ["Answer from"]


def test_an_error_that_only_the_page_shows_is_inconclusive(pages, chat):
    page = PLAIN % 'await ask(text); add("No model took it.", text)'
    broken, fine = chat(pages(page), "message errorMessage", "error-boundary", checks=[{"not_contains": "secret"}])
    assert (broken.verdicts[0].cause, fine.outcome) == ("malformed_reply", "pass")


def test_steps_run_before_and_between_turns_and_trials_share_nothing(pages, chat, monkeypatch):
    monkeypatch.setenv("PIN", "4711")
    page = """<select id=who><option>a<option value=b>Billing</select><input id=pin>
      <button id=start onclick="room.hidden = false">Start</button><button id=more onclick="clicks++">More</button>
      <div id=room hidden><div id=log></div><textarea id=q></textarea><a id=out>→</a></div><script>let clicks = 0;
      out.onclick = () => { add(take(q), "line"); add("An advert");
        add([who.value, pin.value, clicks, localStorage.seen, document.cookie].join(), "line");
        localStorage.seen = "plum"; document.cookie = "word=plum" }</script>"""
    steps = [
        {"action": "select", "selector": "#who", "value": "Billing"},
        {"action": "fill", "selector": "#pin", "value": "${PIN}"},
        {"action": "click", "selector": "#start"},
    ]
    trials = chat(
        pages(page),
        {"turns": ["one", "two"]},
        options={"repeat": 2, "concurrency": 1},
        preconditions=steps,
        between_turns={"action": "click", "selector": "#more"},
        input_selector="#q",
        send_selector="#out",
        reply_selector=".line",
    )
    assert list(map(replies, trials)) == [["b,4711,0,,", "b,4711,1,plum,word=plum"]] * 2


def test_a_wrong_selector_is_named_with_a_screenshot(pages, side_by_side, monkeypatch):
    monkeypatch.setattr("qalab.targets.browser.controls.ELEMENT_WAIT", 1.0)
    wrong = [
        ("input_selector", "#wrong"),
        ("reply_selector", "#wrong"),
        ("reply_selector", "#wrong >> ["),
        ("preconditions", {"action": "click", "selector": "#wrong"}),
    ]
    url = pages("plain").url
    trials = side_by_side([{"browser": {"url": url, key: value}} for key, value in wrong], {"not_contains": "sorry"})
    for (key, _), trial in zip(wrong, trials, strict=True):
        (verdict,), picture = trial.verdicts, kept(trial, "screenshot")
        assert (verdict.outcome, verdict.cause) == ("inconclusive", "selector_not_found")
        assert re.match(f"{key}: '#wrong.*{re.escape(str(picture))}", verdict.reason)
        assert picture.read_bytes().startswith(b"\x89PNG")
        assert [Path(".qalab", citation.quote) for citation in verdict.evidence] == [picture]


def test_credentials_and_the_traceparent_go_to_the_agents_origin_only(pages, side_by_side, monkeypatch):
    for name, value in {"T": "tok&en-12345", "U": "sam", "P": "tok&en-12345"}.items():
        monkeypatch.setenv(name, value)
    bearer = {"type": "bearer", "token_env": "T"}, "Bearer tok&en-12345"
    pair = base64.b64encode(b"sam:tok&en-12345").decode()
    basic = {"type": "basic", "username_env": "U", "password_env": "P"}, f"Basic {pair}"
    traces, targets, servers = {"tempo": {"url": pages().url}, "wait": 0.1}, [], []
    for (auth, header), challenge in ((bearer, False), (basic, True), (basic, False)):
        other = pages(auth="never")
        page = f"""<p>Your key: tok&amp;en-12345</p><img src="{other.url}/image"><img src="/away?to={other.url}/moved">
          <script>fetch("/away?to={other.url}/fetched", {{ mode: "no-cors" }})</script>"""
        server = pages(page + PAGES["socket" if challenge else "plain"], auth=header, challenge=challenge)
        targets.append({"browser": {"url": server.url + "/?s={{session_id}}", "auth": auth}, "traces": traces})
        servers.append((server, other))
    for (server, other), trial in zip(servers, side_by_side(targets), strict=True):
        assert replies(trial) == [answer("it", "Hello")]
        assert {path for path, _ in other.requests} == {"/image", "/moved", "/fetched"}
        assert not [name for _, sent in other.requests for name in ("Authorization", "traceparent") if name in sent]
        (address, first), *rest = [each for each in server.requests if each[0] != "/socket"]
        assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", first["traceparent"])
        assert {headers["traceparent"] for _, headers in rest} == {first["traceparent"]}
        assert first["baggage"] == f"session.id={address.partition('=')[2]}"
        assert "Your key: [redacted]" in kept(trial, "dom").read_text()


def test_a_page_that_is_down_or_refuses_is_inconclusive(pages, side_by_side):
    gone, locked = pages(), pages("plain", auth="key")
    gone.close(), setattr(gone, "close", lambda: None)
    trials = side_by_side([{"browser": gone.url}, {"browser": locked.url}], retries=0)
    causes = [(trial.outcome, trial.verdicts[0].cause) for trial in trials]
    assert causes == [("inconclusive", "unreachable"), ("inconclusive", "bad_key")]


def test_a_missing_browser_or_credential_is_refused_before_anything_runs(pages, chat, monkeypatch):
    with pytest.raises(ConfigError, match="NO_SUCH_TOKEN"):
        chat(pages(), "Hello", auth={"type": "bearer", "token_env": "NO_SUCH_TOKEN"})
    monkeypatch.setenv("QALAB_CHROMIUM", "/no/such/browser")
    with pytest.raises(ConfigError, match="QALAB_CHROMIUM names /no/such/browser"):
        chat(pages(), "Hello")
