"""Empties the outbox. Every step can be repeated without doubling anything, so a sync may be cut off anywhere."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from time import monotonic

from qalab.core.codec import as_text, decode_json, encode
from qalab.core.errors import Cause, Fault
from qalab.core.plurals import plural
from qalab.core.suite import Run
from qalab.core.trial import Trial
from qalab.phoenix.client import Client
from qalab.phoenix.regressions import all_trials, example_id, read_dataset, send_failures
from qalab.phoenix.spans import (
    ANNOTATION,
    LABELS,
    RUN_SPAN,
    SCORES,
    CommandTrace,
    Entry,
    Json,
    Span,
    Spans,
    read_entry,
    root_id,
    storable,
)
from qalab.store.database import Store
from qalab.store.locks import is_locked
from qalab.store.memory import Memo, Memory
from qalab.store.outbox import Outbox

ENTRIES_AT_ONCE = 50
IDS_A_QUERY = 100
PATIENCE = 60
"""Seconds without one more span showing up, after which the rest are taken to be dropped."""

Batch = Sequence[tuple[int, Entry]]


@dataclass
class Sent:
    """`refused` entries stay in the outbox, and `problem` is why the last one did."""

    spans: int = 0
    annotations: int = 0
    failures: int = 0
    experiments: int = 0
    refused: int = 0
    problem: str = ""


async def send_outbox(client: Client, store: Store) -> Sent:
    """Raises Fault when Phoenix cannot be used at all."""
    await client.check()
    outbox, sent, last = Outbox(store), Sent(), 0
    for run_id in outbox.holders():
        if not is_locked(store.path.parent, run_id):  # It was killed.
            outbox.release(run_id)

    async def send(batch: Batch) -> None:
        try:
            await _send(client, store, [entry for _, entry in batch], sent)
            outbox.remove(number for number, _ in batch)
        except Fault as fault:
            if fault.cause is not Cause.BAD_REQUEST:
                raise
            if len(batch) == 1:  # One that Phoenix will not take must not hold up the rest.
                sent.refused, sent.problem = sent.refused + 1, fault.detail
                return
            await send(batch[: len(batch) // 2])
            await send(batch[len(batch) // 2 :])

    while rows := outbox.after(last, ENTRIES_AT_ONCE):
        last = rows[-1][0]
        for batch in _alike([(number, read_entry(body)) for number, body in rows]):
            await send(batch)
    return sent


def _alike(rows: Batch) -> Iterator[Batch]:
    """Spans of one project go together, and each command's trace alone."""
    return (
        list(batch) for _, batch in groupby(rows, lambda row: row[1].project if isinstance(row[1], Spans) else row[0])
    )


async def _send(client: Client, store: Store, entries: Sequence[Entry], sent: Sent) -> None:
    if isinstance(first := entries[0], CommandTrace):
        sent.spans += await _send_spans(client, first.project, [run_span(store, first)])
        sent.failures += await send_failures(client, store, first)
        sent.experiments += await send_experiments(client, store, first)
        return
    groups = [entry for entry in entries if isinstance(entry, Spans)]
    sent.spans += await _send_spans(client, first.project, [span for entry in groups for span in entry.spans])
    if annotations := [annotation for entry in groups for annotation in entry.annotations]:
        await client.post("span_annotations", {"data": annotations}, {"sync": "true"})
        sent.annotations += len(annotations)


async def _send_spans(client: Client, project: str, spans: Sequence[Json]) -> int:
    """Returns once Phoenix holds them. Until then they are in a queue that it loses when it stops, and a link to one
    of them would be dropped without a word.
    """
    by_id, path = {span["context"]["span_id"]: span for span in spans}, f"projects/{project}/spans"
    # Phoenix refuses a whole request for one span that it has.
    if not (missing := await _missing(client, path, list(by_id))):
        return 0
    await client.post(path, {"data": [by_id[span_id] for span_id in missing]})
    count, pause, deadline = len(missing), 0.1, monotonic() + PATIENCE
    while missing:
        if monotonic() > deadline:
            raise Fault(Cause.BAD_REQUEST, f"Phoenix took {plural(len(missing), 'span')} that it has not stored")
        await asyncio.sleep(pause := min(pause * 1.5, 2))
        before, missing = len(missing), await _missing(client, path, missing)
        deadline = monotonic() + PATIENCE if len(missing) < before else deadline
    return count


async def _missing(client: Client, path: str, ids: list[str]) -> list[str]:
    held: set[str] = set()
    for start in range(0, len(ids), IDS_A_QUERY):
        found = await client.get(path, {"span_id": ids[start : start + IDS_A_QUERY], "limit": IDS_A_QUERY})
        held.update(span["context"]["span_id"] for span in found or ())
    return [span_id for span_id in ids if span_id not in held]


async def send_experiments(client: Client, store: Store, command: CommandTrace) -> int:
    """Nothing is run again: each example gets the last reply that the prompt gave it anywhere in the run."""
    run = store.find_run(command.run)
    found = store.section_data(command.run, "improvement")
    if run is None or found is None:
        return 0
    dataset, examples = await read_dataset(client, command.dataset, run.suite)
    if not examples:
        return 0
    path, nodes = f"datasets/{dataset}/experiments", {example["id"]: example["node_id"] for example in examples}
    known = {experiment["name"]: experiment for experiment in await client.get(path)}
    # Cases that were chosen for failing prove nothing, so the held-out result goes with them.
    about = {"run": run.id, "improvement_shown": found.get("shown"), "held_out": found.get("paired")}
    for variant in run.variants:
        name, metadata = f"improve {run.id}: {variant.name}", about | {"prompt": variant.system_prompt}
        body = storable({"name": name, "splits": [run.suite], "metadata": metadata})
        experiment = known.get(name) or await client.post(path, body)
        trials = {
            node: trial
            for _, played, trial in all_trials(store, run)
            if played.system_prompt == variant.system_prompt and (node := nodes.get(example_id(run.suite, trial.case)))
        }
        await _send_replies(client, experiment["id"], run, trials, command.trace_id)
    return len(run.variants)


async def _send_replies(client: Client, experiment: str, run: Run, trials: Mapping[str, Trial], trace_id: str) -> None:
    path = f"experiments/{experiment}/runs"
    times = {"start_time": run.started_at, "end_time": run.ended_at or run.started_at}
    logged = {each["dataset_example_id"]: each for each in await client.get(path)}
    for node, trial in trials.items():
        body = {"dataset_example_id": node, "output": trial.reply, "repetition_number": 1, "trace_id": trace_id}
        reply = logged.get(node) or await client.post(path, storable(body | times))
        reason = "\n".join(verdict.reason for verdict in trial.verdicts if verdict.outcome is trial.outcome)
        result = {"label": LABELS[trial.outcome], "score": SCORES.get(trial.outcome), "explanation": reason}
        verdict = {"experiment_run_id": reply["id"], "name": ANNOTATION, "annotator_kind": "CODE", "result": result}
        await client.post("experiment_evaluations", storable(verdict | times))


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
