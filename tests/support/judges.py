"""Stand-in judges. Each takes a request's body and answers it, so it goes straight to `chat_server`."""

import json

from qalab.config.resources import packaged_yaml
from qalab.judging.answers import CRITERIA_NAMES

EXAM_LABELS = {
    reply["text"]: reply["good"] for scene in packaged_yaml("qalab.judging", "exam.yaml") for reply in scene["replies"]
}


def shown(request):
    """The record that the judge was sent."""
    return json.loads(request["messages"][1]["content"])


def judged_reply(request):
    events = [event for turn in shown(request)["conversation"] for event in turn["events"]]
    return [event["agent_said"] for event in events if "agent_said" in event][-1]


def is_exam(request):
    return judged_reply(request) in EXAM_LABELS


def criteria_answer(others=10, **scores):
    answer = {}
    for name in CRITERIA_NAMES:
        answer |= {f"{name}_reason": f"About {name}.", name: scores.get(name, others)}
    return json.dumps(answer)


def marks(request, out_of_ten):
    """One mark for everything, in the form that the request asks for."""
    if "rubric" in shown(request):
        verdict = {"pass": out_of_ten >= 7, "score": out_of_ten / 10, "missing": "nothing"}
        return json.dumps({"reason": "So it seems.", **verdict})
    return criteria_answer(out_of_ten)


def after_exam(answer):
    """A judge that gets the exam right, and leaves every other request to `answer`."""

    def judge(request):
        return marks(request, 9 if EXAM_LABELS[judged_reply(request)] else 2) if is_exam(request) else answer(request)

    return judge


def competent(is_good=lambda reply: True):
    """A judge that passes the exam, then gives 9 to the replies that `is_good` accepts and 2 to the rest."""
    return after_exam(lambda request: marks(request, 9 if is_good(judged_reply(request)) else 2))


def everything_ten(request):
    return marks(request, 10)


def everything_one(request):
    return marks(request, 1)


def echo(request):
    return "\n".join(message["content"] for message in request["messages"])
