"""Stand-ins for Tempo and Langfuse, made from their API documents. Each serves the OTLP spans in `spans`."""

import json
import re
import time
from base64 import b64encode
from datetime import UTC, datetime

from yarl import URL

from tests.support.agent_server import Reply

MISSING = Reply({"message": "not found"}, 404)
LANGFUSE_KEYS = {"LANGFUSE_PUBLIC_KEY": "pk-lf-dummy-public", "LANGFUSE_SECRET_KEY": "sk-lf-dummy-secret"}


def attributes(span):
    return {entry["key"]: next(iter(entry["value"].values())) for entry in span["attributes"]}


class StandIn:
    def __init__(self):
        self.spans = []

    def __call__(self, request):
        url = URL(request.path)
        return self.answer(url.path, url.query, request.headers)

    def between(self, start, end):
        start, end = (datetime.fromisoformat(at).timestamp() if isinstance(at, str) else at for at in (start, end))
        return [span for span in self.spans if start <= int(span["startTimeUnixNano"]) / 1e9 < end]

    def of(self, trace_id):
        return [span for span in self.spans if span["traceId"] == trace_id]


class Tempo(StandIn):
    """Its ids are base64, and its search drops leading zeros and matches part of a value."""

    has_v2, status = True, "COMPLETE"

    def answer(self, path, query, headers):
        if path == "/api/search":
            if ("start" in query) != ("end" in query) or "tags" in query:
                return Reply("bad query", 400)
            if query["q"] == "{}":
                ids = {span["traceId"] for span in self.between(int(query["start"]), int(query["end"]))}
                return {"traces": [{"traceID": each.lstrip("0")} for each in ids][: int(query["limit"])]}
            name, value = re.fullmatch(r'\{ \.([\w._]+) = (".*") \}', query["q"]).groups()
            ids = {span["traceId"] for span in self.spans if json.loads(value) in attributes(span).get(name, "")}
            found = [{"traceID": each.lstrip("0")} for each in ids][: int(query.get("limit", 20))]
            return {"traces": found} if found else {"metrics": {}}
        spans = [span | self._ids(span) for span in self.of(path.rpartition("/")[2])]
        batches = [{"scopeSpans": [{"spans": spans}]}]
        if path.startswith("/api/v2/traces/") and self.has_v2:
            return {"trace": {"resourceSpans": batches} if spans else {}, "status": self.status}
        return {"batches": batches} if spans and path.startswith("/api/traces/") else MISSING

    @staticmethod
    def _ids(span):
        return {key: b64encode(bytes.fromhex(span[key])).decode() for key in ("traceId", "spanId", "parentSpanId")}


class Langfuse(StandIn):
    """Its pages hold two rows, and under v4 every other page is empty.

    `limit` is (calls, seconds): a window begins with its first call, as in the cloud.
    """

    page_size, limit, takes_filter = 2, None, True

    def __init__(self, version):
        super().__init__()
        self.version, self.refusals, self._window = version, 0, []

    def answer(self, path, query, headers):
        if headers["Authorization"] != f"Basic {b64encode(':'.join(LANGFUSE_KEYS.values()).encode()).decode()}":
            return Reply({"message": "Invalid credentials"}, 401)
        if wait := self._wait():
            self.refusals += 1
            return Reply({"message": "Rate limit exceeded"}, 429, {"Retry-After": f"{wait:.3f}"})
        sessions = {s["traceId"]: attributes(s)["session.id"] for s in self.spans if "session.id" in attributes(s)}
        if self.version == 4 and path == "/api/public/v2/observations":
            spans = self.between(query["fromStartTime"], query["toStartTime"]) if "toStartTime" in query else self.spans
            rows = [self._row(span, query.get("fields", "")) for span in spans]
            rows = [row | {"sessionId": sessions.get(row["traceId"])} for row in rows]
            wanted = {key: [query[key]] for key in ("traceId", "sessionId") if key in query}
            for each in json.loads(query.get("filter", "[]")):
                if not self.takes_filter or (each["type"], each["operator"]) != ("stringOptions", "any of"):
                    return Reply({"message": "Invalid request data"}, 400)
                wanted[each["column"]] = each["value"]
            rows = [row for row in rows if all(row[key] in values for key, values in wanted.items())]
            if self.page_size > len(rows):
                return {"data": rows, "meta": {}}
            page = int(query.get("cursor", 0))
            meta = {"cursor": str(page + 1)} if page < len(rows) else {}
            return {"data": [] if page % 2 else rows[page : page + 2], "meta": meta}
        if self.version == 3 and path == "/api/public/traces":
            if "sessionId" in query:
                ids = [key for key, value in sessions.items() if value == query["sessionId"]]
            else:
                ids = dict.fromkeys(s["traceId"] for s in self.between(query["fromTimestamp"], query["toTimestamp"]))
            rows = [{"id": key, "sessionId": sessions.get(key)} for key in ids]
            first = (int(query["page"]) - 1) * 2
            return {"data": rows[first : first + 2], "meta": {"totalPages": (len(rows) + 1) // 2}}
        trace_id = path.removeprefix("/api/public/traces/")
        if self.version == 3 and (spans := self.of(trace_id)):
            rows = [self._row(span, "io,usage") for span in spans]
            return {"id": trace_id, "sessionId": sessions.get(trace_id), "observations": rows}
        return MISSING

    def _wait(self):
        if self.limit is None:
            return 0
        (calls, seconds), now = self.limit, time.monotonic()
        self._window = [*self._window, now] if self._window and now < self._window[0] + seconds else [now]
        return self._window[0] + seconds - now if len(self._window) > calls else 0

    @staticmethod
    def _row(span, fields):
        found = attributes(span)
        kinds = {"invoke_agent": "AGENT", "execute_tool": "TOOL", "chat": "GENERATION"}
        start, end = (int(span[f"{side}TimeUnixNano"]) / 1e9 for side in ("start", "end"))
        row = {
            "id": span["spanId"],
            "traceId": span["traceId"],
            "parentObservationId": span["parentSpanId"] or None,
            "type": kinds.get(found.get("gen_ai.operation.name"), "SPAN"),
            "name": found.get("gen_ai.tool.name", span["name"]),
            "startTime": datetime.fromtimestamp(start, UTC).isoformat(timespec="milliseconds"),
            "endTime": datetime.fromtimestamp(end, UTC).isoformat(timespec="milliseconds") if end else None,
        }
        if "io" in fields:
            row["input"] = found.get("gen_ai.tool.call.arguments")
        if "usage" in fields and "gen_ai.usage.input_tokens" in found:
            read, written = (int(found[f"gen_ai.usage.{side}_tokens"]) for side in ("input", "output"))
            row["usageDetails"] = {
                "input": read - 5,
                "input_cached_tokens": 5,
                "output": written,
                "total": read + written,
            }
        return row
