"""Failures as examples of a dataset."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from msgspec.structs import replace

from qalab.analysis.summary import failure_modes
from qalab.core.case import Case
from qalab.core.codec import as_text, decode_json, digest, encode
from qalab.core.suite import Run, Variant
from qalab.core.trial import Trial
from qalab.core.verdict import Outcome
from qalab.phoenix.client import Client
from qalab.phoenix.spans import CommandTrace, Json, storable, trial_id
from qalab.store.browsing import parts_of
from qalab.store.database import Store
from qalab.store.memory import Memory, Regression

EXAMPLES_AT_ONCE = 200


def example_id(agent: str, case: Case) -> str:
    """By what is asked, so that a case is one example however often it fails, and whatever checks it."""
    scene = case.scene
    return digest([agent, [turn.input for turn in case.turns], scene.context, scene.system_note, scene.tool_results])


def all_trials(store: Store, run: Run, outcome: Outcome | None = None) -> Iterator[tuple[str, Variant, Trial]]:
    """Each with its run's id: first those of the run's parts, such as a replay or a search, and then its own."""
    for each in (*parts_of(store, run.id), run):
        variants = {variant.name: variant for variant in each.variants}
        yield from ((each.id, variants[trial.variant], trial) for trial in store.trials(each.id, outcome))


def _example(run: Run, case: Case, span_id: str, about: Json) -> Json:
    asked = {"input": "\n\n".join(turn.input for turn in case.turns), "context": case.scene.context}
    return {
        "example_ids": example_id(run.suite, case),
        "inputs": {name: value for name, value in asked.items() if value},
        "outputs": {"expected": case.expected} if case.expected else {},
        "metadata": {"agent": run.suite, "case": case.id, "category": case.category, **about},
        "splits": run.suite,
        "span_ids": span_id,
    }


def _examples(store: Store, run: Run) -> Iterator[Json]:
    """A case that is in the regression set goes with its entry, and so links to the trial where it first failed."""
    entries = Memory(store).regressions(run.suite)
    for entry in entries:
        if not entry.retired and any(str(name).startswith(run.id) for name in (entry.run, entry.replayed_in)):
            as_found = replace(entry, outcome=Outcome.FAIL, replayed_in=None)
            about = {"run": entry.run, "failure_modes": entry.failure_modes, "reason": entry.reason}
            span = trial_id(entry.run, entry.case.id, entry.variant, entry.repeat, Outcome.FAIL)
            yield _example(run, entry.case, span, about | {"regression": encode(as_found)})
    seen = {example_id(run.suite, entry.case) for entry in entries}
    prompts = {variant.system_prompt for variant in run.variants}  # Not those of rewrites that were turned down.
    for run_id, variant, trial in all_trials(store, run, Outcome.FAIL):
        if variant.system_prompt in prompts and (name := example_id(run.suite, trial.case)) not in seen:
            seen.add(name)
            reason = next(verdict.reason for verdict in trial.verdicts if verdict.outcome is Outcome.FAIL)
            about = {"run": run_id, "failure_modes": failure_modes(trial.verdicts), "reason": reason}
            span = trial_id(run_id, trial.case.id, trial.variant, trial.repeat, Outcome.FAIL)
            yield _example(run, trial.case, span, about)


async def send_failures(client: Client, store: Store, command: CommandTrace) -> int:
    run, added = store.find_run(command.run), 0
    examples = _examples(store, run) if run and run.traits.blames_agent else iter(())
    while batch := list({each["example_ids"]: each for each in islice(examples, EXAMPLES_AT_ONCE)}.values()):
        columns = storable({column: [example[column] for example in batch] for column in batch[0]}, limit=None)
        # Never "create", which replaces the dataset. An example whose id is there takes that one's place.
        body = {"action": "append", "name": command.dataset, **columns}
        added += (await client.post("datasets/upload", body, {"sync": "true"}))["num_created_examples"]
    return added


async def read_dataset(client: Client, name: str, agent: str | None) -> tuple[str, list[Json]]:
    """Its id, and its examples of this agent."""
    if not (named := await client.get("datasets", {"name": name})):
        return "", []
    found = await client.get(f"datasets/{named[0]['id']}/examples", {"split": agent} if agent else None)
    return named[0]["id"], found["examples"] if found else []


async def fetch_regressions(client: Client, agent: str | None) -> list[Regression]:
    """As anyone who can write to the dataset left them."""
    entries = []
    for example in (await read_dataset(client, client.place.dataset, agent))[1]:
        with suppress(ValueError):  # An authored case, or an example that someone added by hand.
            entries.append(decode_json(Regression, as_text(example["metadata"].get("regression"))))
    return entries
