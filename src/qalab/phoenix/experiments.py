"""`improve` as experiments on the dataset of failures: one for each prompt, which Phoenix can set side by side."""

from __future__ import annotations

from collections.abc import Mapping

from qalab.core.suite import Run
from qalab.core.trial import Trial
from qalab.phoenix.client import Client
from qalab.phoenix.entries import CommandTrace
from qalab.phoenix.regressions import all_trials, example_id, read_dataset
from qalab.phoenix.spans import ANNOTATION, LABELS, SCORES, storable
from qalab.store.database import Store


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
