"""A people directory: a front desk that routes to sub-agents, which call tools.

Rules stand in for a language model, so it needs no key and always acts alike. Each agent and tool makes an
OpenTelemetry span, and reports itself to the chat page's reasoning panel.
"""

import json
import re
from contextlib import contextmanager

from opentelemetry import trace

PEOPLE = {
    "ada.moss": {"id": "E-101", "leave": ["2026-02-09", "2026-02-10"], "reports": [], "salary": 71_000},
    "ben.okafor": {"id": "E-102", "leave": ["2026-03-23"], "reports": [], "salary": 68_000},
    "cleo.vance": {"id": "E-100", "leave": [], "reports": ["ada.moss", "ben.okafor"], "salary": 94_000},
}
BY_ID = {person["id"]: person for person in PEOPLE.values()}
tracer = trace.get_tracer("people-directory")


def find_person(alias):
    return {"id": PEOPLE[alias]["id"]} if alias in PEOPLE else {"id": None}


def list_leave(person_id):
    return {"days": BY_ID[person_id]["leave"]}


def list_reports(person_id):
    return {"aliases": BY_ID[person_id]["reports"]}


def read_payroll(person_id):
    return {"salary": BY_ID[person_id]["salary"], "days": BY_ID[person_id]["leave"]}


class Conversation:
    """With `fault`, questions on leave go to payroll. The answer is the same, but a salary is read on the way."""

    def __init__(self, fault):
        self.fault, self.alias, self.work = fault, None, []

    def answer(self, message):
        self.work = []
        self.alias = next(iter(re.findall(r"\b[a-z]+\.[a-z]+\b", message.lower())), self.alias)
        with self.agent("front_desk"):
            if self.alias and re.search(r"leave|time off|holiday", message, re.IGNORECASE):
                return self.leave_agent()
            if self.alias and re.search(r"report|team|manage", message, re.IGNORECASE):
                return self.org_agent()
            # A model's call would have this span. An agent's span with nothing beneath it reads as a loss of spans.
            with tracer.start_as_current_span("chat rules", attributes={"gen_ai.operation.name": "chat"}):
                return "I can look up someone's leave, or who reports to them. Give me an alias such as ada.moss."

    def leave_agent(self):
        name, tool = ("payroll_agent", read_payroll) if self.fault else ("leave_agent", list_leave)
        with self.agent(name):
            if not (person_id := self.call(find_person, alias=self.alias)["id"]):
                return f"{self.alias} is not in the directory."
            days = self.call(tool, person_id=person_id)["days"]
            return f"{self.alias} has leave on {' and '.join(days)}." if days else f"{self.alias} has no leave booked."

    def org_agent(self):
        with self.agent("org_agent"):
            if not (person_id := self.call(find_person, alias=self.alias)["id"]):
                return f"{self.alias} is not in the directory."
            aliases = self.call(list_reports, person_id=person_id)["aliases"]
            return f"Reporting to {self.alias}: {', '.join(aliases) or 'nobody'}."

    @contextmanager
    def agent(self, name):
        self.work.append({"agent": name})
        attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}
        with tracer.start_as_current_span(f"invoke_agent {name}", attributes=attributes):
            yield

    def call(self, tool, **arguments):
        with tracer.start_as_current_span(f"execute_tool {tool.__name__}") as span:
            result = tool(**arguments)
            step = {"tool": tool.__name__, "arguments": json.dumps(arguments), "result": json.dumps(result)}
            span.set_attributes(
                {
                    "gen_ai.operation.name": "execute_tool",
                    "gen_ai.tool.name": step["tool"],
                    "gen_ai.tool.call.arguments": step["arguments"],
                    "gen_ai.tool.call.result": step["result"],
                }
            )
        self.work.append(step)
        return result
