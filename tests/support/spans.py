"""Spans for tests, as OTLP JSON."""

import secrets
import time


def _value(value):
    kind = {bool: "boolValue", int: "intValue", float: "doubleValue", str: "stringValue"}[type(value)]
    return {kind: str(value) if kind == "intValue" else value}


class Trace:
    """`start` and `end` are seconds after `at`. A span with no times of its own follows the one made before it."""

    def __init__(self, traceparent=None, session=None, at=None):
        _, self.id, self.caller, _ = (traceparent or f"00-{secrets.token_hex(16)}--01").split("-")
        self.session, self.at, self.spans = session, at or time.time(), []

    def span(self, name, parent=None, start=None, end=None, **attributes):
        start = len(self.spans) / 500 if start is None else start
        end = start + 0.001 if end is None else end
        named = {key.replace("__", "."): value for key, value in attributes.items() if value is not None}
        if self.session and parent is None:
            named["session.id"] = self.session
        span = {
            "traceId": self.id,
            "spanId": secrets.token_hex(8),
            "parentSpanId": parent["spanId"] if parent else self.caller,
            "name": name,
            "startTimeUnixNano": str(int((self.at + start) * 1e9)),
            "endTimeUnixNano": str(int((self.at + end) * 1e9)),
            "attributes": [{"key": key, "value": _value(value)} for key, value in named.items()],
        }
        self.spans.append(span)
        return span

    def agent(self, name, parent=None, **more):
        return self.span(name, parent, gen_ai__operation__name="invoke_agent", gen_ai__agent__name=name, **more)

    def tool(self, name, parent, arguments=None, **more):
        more |= {"gen_ai__tool__name": name, "gen_ai__tool__call__arguments": arguments}
        return self.span(f"execute_tool {name}", parent, gen_ai__operation__name="execute_tool", **more)

    def chat(self, parent, tokens=(None, None), model="gpt-4o-mini", name="chat", **more):
        more |= {"gen_ai__usage__input_tokens": tokens[0], "gen_ai__usage__output_tokens": tokens[1]}
        return self.span(name, parent, gen_ai__operation__name="chat", gen_ai__request__model=model, **more)

    def usual(self, tool="lookup"):
        """A desk that hands over to billing, which calls one tool: 3 steps and 30 tokens."""
        billing = self.agent("billing", self.agent("desk"))
        self.chat(billing, (20, 10))
        self.tool(tool, billing, '{"id": 7}')
        return self


def otlp(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def outcomes(trial):
    return [verdict.outcome for verdict in trial.verdicts]
