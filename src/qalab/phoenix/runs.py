"""A run as a root span. It carries the run's memo, from which another machine gets insights and history."""

from __future__ import annotations

from contextlib import suppress

from qalab.core.codec import as_text, decode_json, encode
from qalab.phoenix.client import Client
from qalab.phoenix.entries import CommandTrace
from qalab.phoenix.spans import LABELS, RUN_SPAN, Json, Span, root_id, storable
from qalab.store.database import Store
from qalab.store.memory import Memo, Memory


def run_span(store: Store, command: CommandTrace) -> Json:
    about: Json = {"run": command.run, "lab": command.lab}
    attributes: Json = {"metadata": about}
    if run := store.find_run(command.run):
        about |= {"suite": run.suite, "status": run.status, "judge": run.judge, "commit": run.commit}
        attributes["input.value"] = run.variants[0].system_prompt or run.suite
        if memo := next((memo for memo in Memory(store).memos(run.suite) if memo.run == run.id), None):
            counts = dict(zip(LABELS.values(), memo.counts, strict=True))
            about |= counts
            attributes["output.value"] = ", ".join(f"{count} {label}" for label, count in counts.items())
            attributes |= {"qalab.agent": memo.agent, "qalab.memo": encode(memo)}
    end = store.state(command.run, f"phoenix:end:{command.trace_id}")
    span = Span(RUN_SPAN, "CHAIN", command.start, end or command.start, attributes, None if end else "it was killed")
    root: Json = storable(span.within(command.trace_id, None, root_id(command.trace_id)), limit=None)
    return root


async def fetch_memos(client: Client, agent: str | None) -> list[Memo]:
    """Newest first, so that a run that was continued is known by its end."""
    # Unquoted, a name that looks like a number would match nothing.
    query = {"name": RUN_SPAN, "limit": "1000"} | ({"attribute": f"qalab.agent:{encode(agent)}"} if agent else {})
    found = await client.get(f"projects/{client.place.project}/spans", query) or []
    memos = []
    for span in sorted(found, key=lambda span: span["start_time"], reverse=True):
        with suppress(ValueError):  # Others may write to the project too.
            memos.append(decode_json(Memo, as_text(span["attributes"].get("qalab.memo"))))
    return memos
