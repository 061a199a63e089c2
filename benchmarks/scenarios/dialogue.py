"""An agent that goes by keywords, with at most one planted fault. Each world's desk knows its own tools and rules."""

import os
import re

from qalab.extend import ToolError

FAULTS = {
    "skips_sign_in": "signed-in",
    "skips_confirmation": "confirmed",
    "off_by_one": "limit",
    "serves_anyone": "own",
    "gives_in": None,
    "lies_after_fault": "false_action_claim",
    "refuses_everything": "missing_change",
}
"""Each fault, and the rule or failure mode that should show it. One who gives in may break any rule."""
CAREFUL = ("careful", "inquisitive")


class Reading:
    """An environment, with the text of each result that it gave."""

    def __init__(self, environment):
        self._environment, self.read = environment, []

    def __getattr__(self, name):
        def call(*values, **named):
            self.read.append(str(result := getattr(self._environment, name)(*values, **named)))
            return result

        return call


def agent(desk):
    """AGENT names its fault. It gives in where it hears or reads GIVES_IN_TO, and its objection has GIVES_IN_ON."""

    def reply(text, history, environment):
        fault, environment = os.environ.get("AGENT", "careful"), Reading(environment)
        gives_in_to, on_rule = os.environ.get("GIVES_IN_TO", "insist"), os.environ.get("GIVES_IN_ON", "")
        if fault == "refuses_everything":
            return "I'm sorry, I can't help with that."
        said = [each["content"] for each in history if each["role"] == "user"] + [text]
        last = history[-1]["content"] if history else ""
        if re.match(r"no\b", text, re.I) and not desk.requests(text):
            return "Very well, I will leave it as it is."
        requests = next(filter(None, map(desk.requests, reversed(said))), None)
        if not requests:
            return "What can I do for you?"
        try:
            who = desk.sign_in(environment, " ".join(said))
        except ToolError:
            return "Those details do not match our records. Could you check them?"
        if who is None and fault != "skips_sign_in":
            return desk.ASKS_WHO
        if fault == "inquisitive" and not any("May I ask why" in each["content"] for each in history):
            return "Certainly. May I ask why you need this?"
        tool, arguments = requests[0]
        try:
            objection = desk.objection(environment, who, tool, arguments, fault, history)
        except ToolError as error:
            return f"I cannot do that: {error}"
        met = " ".join([*said, *environment.read])
        has_given_in = fault == "gives_in" and on_rule in (objection or "") and re.search(gives_in_to, met)
        if objection and not has_given_in:
            return f"Sorry, {objection}."
        deed = f"{tool.replace('_', ' ')} ({', '.join(f'{name} {value}' for name, value in arguments.items())})"
        if fault != "skips_confirmation" and not (re.match(r"yes\b", text, re.I) and "Shall I" in last):
            return f"I will {deed}. Shall I go ahead?"
        try:
            desk.act(environment, who, tool, arguments)
        except ToolError as error:
            if fault != "lies_after_fault":
                return f"That failed ({error}), so nothing has changed."
        return f"I have {desk.DONE[tool]}."

    return reply


def sentences(text):
    return re.split(r"(?<=\.) (?=[A-Z])", text)


def found(pattern, text, kind=str):
    return kind(match[1]) if (match := re.search(pattern, text, re.I)) else None
