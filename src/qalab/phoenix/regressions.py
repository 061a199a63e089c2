"""Failures as examples of a dataset, and `improve`'s replays of them as experiments on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import as_text, decode_json, digest, encode
from qalab.core.suite import Run, Variant
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.phoenix.client import Client
from qalab.phoenix.entries import Sitting
from qalab.phoenix.spans import ANNOTATION, LABELS, SCORES, Json, storable, trial_id
from qalab.runtime import plugins
from qalab.store.database import Store
from qalab.store.memory import Memory, Regression

EXAMPLES_AT_ONCE = 200
_OF_AN_AGENT = ("run", "probe", "improve")
"""The labs whose failures are an agent's own, and not a judge's or planted ones."""


def _example_id(agent: str, case: Case) -> str:
    return digest([agent, case.content_hash])


def _example(run: Run, case: Case, span_id: str, about: Json) -> Json:
    asked = {"input": "\n\n".join(turn.input for turn in case.turns), "context": case.scene.context}
    example: Json = {
        "example_ids": _example_id(run.suite, case),
        "inputs": {name: value for name, value in asked.items() if value},
        "outputs": {"expected": case.expected} if case.expected else {},
        "metadata": {"agent": run.suite, "case": case.id, "category": case.category, **about},
        "splits": run.suite,
        "span_ids": span_id,
    }
    return example


def _examples(store: Store, run: Run) -> Iterator[Json]:
    """A case that is in the regression set goes with its entry, and so links to the trial where it first failed."""
    entries = Memory(store).regressions(run.suite)
    for entry in entries:
        if not entry.retired and any(str(name).startswith(run.id) for name in (entry.run, entry.replayed_in)):
            as_found = replace(entry, outcome=Outcome.FAIL, replayed_in=None)
            about = {"run": entry.run, "failure_modes": entry.failure_modes, "reason": entry.reason}
            span = trial_id(entry.run, entry.case.id, entry.variant, entry.repeat, Outcome.FAIL)
            yield _example(run, entry.case, span, about | {"regression": encode(as_found)})
    seen = {_example_id(run.suite, entry.case) for entry in entries}
    for trial in store.trials(run.id, Outcome.FAIL):
        if (name := _example_id(run.suite, trial.case)) not in seen:
            seen.add(name)
            failed = [verdict for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL]
            modes = list(dict.fromkeys(verdict.failure_mode or verdict.check for verdict in failed))
            span = trial_id(run.id, trial.case.id, trial.variant, trial.repeat, Outcome.FAIL)
            yield _example(run, trial.case, span, {"run": run.id, "failure_modes": modes, "reason": failed[0].reason})


async def send_failures(client: Client, store: Store, sitting: Sitting) -> int:
    run, added = store.find_run(sitting.run), 0
    examples = _examples(store, run) if run and run.lab in _OF_AN_AGENT else iter(())
    while batch := list({each["example_ids"]: each for each in islice(examples, EXAMPLES_AT_ONCE)}.values()):
        columns = storable({column: [example[column] for example in batch] for column in batch[0]}, limit=None)
        # Never "create", which replaces the dataset. An example whose id is there takes that one's place.
        body = {"action": "append", "name": sitting.dataset, **columns}
        added += (await client.post("datasets/upload", body, {"sync": "true"}))["num_created_examples"]
    return added


async def _dataset(client: Client, name: str, agent: str | None) -> tuple[str, list[Json]]:
    """Its id, and its examples of this agent."""
    if not (named := await client.get("datasets", {"name": name})):
        return "", []
    found = await client.get(f"datasets/{named[0]['id']}/examples", {"split": agent} if agent else None)
    return named[0]["id"], found["examples"] if found else []


async def send_experiments(client: Client, store: Store, sitting: Sitting) -> int:
    """One for each prompt that `improve` replayed the failures on, so that Phoenix can set them side by side."""
    if sitting.lab != "improve" or not (replay := store.find_run(f"{sitting.run}-replay")):
        return 0
    dataset, examples = await _dataset(client, sitting.dataset, replay.suite)
    if not examples:
        return 0
    path, nodes = f"datasets/{dataset}/experiments", {example["id"]: example["node_id"] for example in examples}
    known = {experiment["name"]: experiment for experiment in await client.get(path)}
    for variant in replay.variants:
        name = f"improve {sitting.run}: {variant.name}"
        about = {"name": name, "splits": [replay.suite], "metadata": _about(store, sitting, variant)}
        experiment = known.get(name) or await client.post(path, storable(about))
        trials = [trial for trial in store.trials(replay.id) if (trial.variant, trial.repeat) == (variant.name, 0)]
        await _send_replies(client, experiment["id"], replay, trials, nodes, sitting.trace_id)
    return len(replay.variants)


def _about(store: Store, sitting: Sitting, variant: Variant) -> Json:
    """Replayed failures prove nothing, so the held-out result goes with them."""
    found = next((section.data for section in store.sections(sitting.run) if section.name == "improvement"), None) or {}
    held_out = {"improvement_shown": found.get("shown"), "held_out": found.get("paired")}
    return {"run": sitting.run, "prompt": variant.system_prompt, **held_out}


async def _send_replies(
    client: Client, experiment: str, replay: Run, trials: Sequence[Trial], nodes: dict[str, str], trace_id: str
) -> None:
    path, times = f"experiments/{experiment}/runs", {"start_time": replay.started_at}
    times["end_time"] = replay.ended_at or replay.started_at
    logged = {each["dataset_example_id"]: each for each in await client.get(path)}
    for trial in trials:
        if node := nodes.get(_example_id(replay.suite, trial.case)):
            body = {"dataset_example_id": node, "output": trial.reply, "repetition_number": 1, "trace_id": trace_id}
            logged[node] = logged.get(node) or await client.post(path, storable(body | times))
            reason = "\n".join(verdict.reason for verdict in trial.verdicts if verdict.outcome is trial.outcome)
            result = {"label": LABELS[trial.outcome], "score": SCORES.get(trial.outcome), "explanation": reason}
            verdict = {"experiment_run_id": logged[node]["id"], "name": ANNOTATION, "annotator_kind": "CODE"}
            await client.post("experiment_evaluations", storable({**verdict, "result": result, **times}))


async def read_regressions(client: Client, agent: str | None) -> list[Regression]:
    """Whoever can write to the dataset must not choose code to run here, so a `python` check is left behind."""
    allowed, entries = set(plugins.names("check")) - {"python"}, []
    for example in (await _dataset(client, client.place.dataset, agent))[1]:
        with suppress(ValueError):  # An authored case, or an example that someone added by hand.
            entry = decode_json(Regression, as_text(example["metadata"].get("regression")))
            if all({spec.name, spec.name.removeprefix("not_")} & allowed for spec in entry.case.all_checks()):
                entries.append(entry)
    return entries
