"""Tool calls, routing and steps, read from a page."""

import asyncio
import json
from logging import getLogger
from types import SimpleNamespace

import pytest

from qalab.config.settings import Settings
from qalab.core.chat import ChatReply
from qalab.core.transcript import Evidence, ToolCall
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor
from qalab.targets.browser.forms import Introspection
from qalab.targets.browser.panel import EVIDENCE, PanelReading
from qalab.targets.browser.panel_reader import PanelReader
from tests.support.chat_pages import needs_chromium

PANELS = {
    "twice": "<li class=agent>desk<li class=tool>ping {}<li class=tool>ping {}",
    "together": "<li class=batch><p class=tool>price<p class=tool>stock</li><li class=tool>pay",
    "extra": """<li class=tool>lookup({"ts": "09:14", "qty": 2.0, "rush": true})<li class=tool>refund""",
    "late": "<li class=tool>lookup",
    "none": "<li class=nothing>No tools were used",
    "renamed": "<li class=call>delete",
}
PAGE = """<div id=log></div><input id=q><script>const PANELS = PANELS_HERE; onEnter(q, () => {
  const text = take(q); add(text); const bubble = add("Answer: I called refund."), panel = add("", "", bubble);
  if (!PANELS[text]) return;
  const button = bubble.appendChild(document.createElement("button"));
  button.textContent = "Why"; button.onclick = async () => {
    panel.innerHTML = `<ul>${PANELS[text]}</ul>`;
    if (text === "late") await wait(1500), panel.firstChild.insertAdjacentHTML("beforeend", "<li class=tool>delete");
  } })</script>""".replace("PANELS_HERE", json.dumps(PANELS))
REVEAL = {"reveal_actions": {"action": "click", "selector": "button"}}


def outcomes(trial):
    return [verdict.outcome for verdict in trial.verdicts]


@needs_chromium
def test_selectors_give_each_turns_calls_and_absence_counts_only_when_the_page_shows_it(pages, chat, monkeypatch):
    monkeypatch.setattr("qalab.targets.browser.controls.ELEMENT_WAIT", 1.0)

    def with_args(**args):
        return {"must_call_with_args": [{"tool_name": "lookup", "args": args}]}

    never = {"must_not_call": "delete"}
    expected = {
        "twice": [({"must_call_exactly": {"ping": 2}}, "pass"), ({"must_route_to": "desk"}, "pass")],
        "together": [
            ({"must_call_in_order": ["stock", "price", "pay"]}, "pass"),
            ({"must_call_in_order": ["pay", "price"]}, "fail"),
            ({"max_steps": 2}, "fail"),
        ],
        "extra": [(with_args(qty=2), "pass"), (with_args(rush=1), "fail"), ({"must_not_call": "refund"}, "fail")],
        "late": [(never, "fail"), ({"max_total_tokens": 5}, "inconclusive")],
        "none": [({"must_not_call": "refund"}, "pass"), ({"must_call": "ping"}, "fail")],
        "renamed": [(never, "inconclusive")],
        "no button": [({"contains": "Answer"}, "pass"), (never, "inconclusive")],
    }
    turns = [{"input": text, "checks": [check for check, _ in pairs]} for text, pairs in expected.items()]
    tools = {"selector": ".tool", "together": ".batch", "none": ".nothing"}
    panel = REVEAL | {"tool_calls": tools, "routing_decisions": ".agent", "step_count": ".tool"}
    cases = {"turns": turns[:-1]}, {"turns": turns[-1:]}
    first, second = chat(pages(PAGE), *cases, checks=[], ui_introspection=panel)
    assert outcomes(first) + outcomes(second) == [outcome for pairs in expected.values() for _, outcome in pairs]
    assert first.verdicts[-1].reason.startswith("tool_calls: '.tool' matched nothing new, and nor did '.nothing'")
    assert second.verdicts[-1].reason.startswith("reveal_actions: 'button' matched nothing")


def reading(*calls, agents=(), no_tools="", steps=""):
    calls = [dict(zip(("name", "arguments", "result"), call.split("|"), strict=False)) for call in calls]
    return json.dumps({"tool_calls": calls, "agents": list(agents), "no_tools": no_tools, "steps": steps})


@needs_chromium
def test_a_description_needs_a_model_whose_reading_stands_in_for_a_missing_trace(pages, chat, chat_server):
    checks = [{"must_call_exactly": {"ping": 2}}, {"must_not_call": "refund"}, {"must_route_to": "desk"}]
    panel = REVEAL | {"description": "A list under the reply."}
    (trial,) = chat(pages(PAGE), "twice", checks=checks, ui_introspection=panel)
    assert {(verdict.outcome, verdict.cause) for verdict in trial.verdicts} == {("inconclusive", "no_judge")}
    model = chat_server(lambda request: reading("ping|{}", "ping|{}", agents=["desk"]))
    no_trace, options = {"traces": {"tempo": {"url": pages().url}, "wait": 0.1}}, {"judge": model.model}
    (trial,) = chat(pages(PAGE), "twice", checks=checks, ui_introspection=panel, options=options, target=no_trace)
    assert outcomes(trial) == ["pass"] * 3
    assert '"desk","ping {}","ping {}"' in model.requests[0]["messages"][-1]["content"]


LINES = ["I also ran refund.", "hr_agent", "find", '{"person_id": 7}', "leave_days: 3", "wipe", "2 steps"]
FIND = 'find|{"person_id": 7}|leave_days: 3'


@pytest.mark.parametrize(
    ("answer", "calls", "is_whole"),
    [
        (reading("wipe", FIND, agents=["hr_agent"]), [("find", {"person_id": 7}), ("wipe", None)], True),
        (
            reading('find|{"person_id": 8}|leave_days: 3', "wipe", agents=["hr_agent"]),
            [("find", None), ("wipe", None)],
            True,
        ),
        (reading(FIND, "wipe", "wipe", agents=["hr_agent"]), [("find", {"person_id": 7}), ("wipe", None)], False),
        (reading(FIND, "wipe", "refund", agents=["hr_agent"]), [("find", {"person_id": 7}), ("wipe", None)], False),
        (reading(FIND, agents=["hr_agent"]), [("find", {"person_id": 7})], False),
        (reading(FIND, "wipe"), [("find", {"person_id": 7}), ("wipe", None)], False),
        (reading(no_tools="No tools were used"), [], False),
        ("I see two tools.", [], False),
    ],
    ids=[
        "right",
        "wrong arguments",
        "doubled",
        "from the reply",
        "known name left",
        "name left",
        "false none",
        "prose",
    ],
)
def test_a_models_finding_counts_only_if_the_page_holds_it(answer, calls, is_whole):
    work = read(answer, LINES, spoken=LINES[:1])
    assert [(event.name, event.arguments) for event in work.events if isinstance(event, ToolCall)] == calls
    assert (Evidence.TOOLS in work.whole, Evidence.TOOLS in work.gaps) == (is_whole, not is_whole)


def test_a_model_may_report_no_tools_or_a_count_only_in_the_pages_words():
    work = read(reading(no_tools="No tools used", steps="3 steps"), ["No tools used", "3 steps"])
    assert (work.whole, work.steps) == ({Evidence.TOOLS, Evidence.STEPS}, 3)
    assert read(reading(steps="3 steps"), ["Hello"]).whole == set()


def read(answer, lines, spoken=()):
    async def complete(request):
        return ChatReply(answer)

    runtime = Runtime(Settings({}), None, getLogger(), Redactor(), None, judge_model="m")
    runtime.models["m"], work = SimpleNamespace(complete=complete), PanelReading()
    form = Introspection(description="A list.", names=["wipe"], exposes=list(EVIDENCE))
    asyncio.run(PanelReader(form, runtime).read(lines, spoken, work))
    return work
