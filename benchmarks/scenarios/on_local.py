"""One side of the comparison on the embedded model: prints each conversation, to be read against kinds_of_fault.md.

OLD/.venv/bin/python benchmarks/scenarios/on_local.py probes SEED FOLDER        (OLD is a checkout of cf7db86)
python benchmarks/scenarios/on_local.py scenarios SEED FOLDER CALLS

FOLDER keeps the model's answers, so a run that was stopped, or is given more CALLS, pays for no call twice.
"""

import hashlib
import json
import sys
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

from qalab.cli import main as qalab
from qalab.models.embedded.llama import Llama

HERE = Path(__file__).resolve().parent
SHOP = HERE.parents[1] / "examples" / "online-shop"
SIDES = {
    "probes": ["--tools", HERE / "shop_mocks.json", "--cases", "56"],
    "scenarios": ["--target", SHOP / "model.yaml"],
}
BOTH = ["--model", "local", "--no-memory", "--concurrency", "1", "--timeout", "600"]


def sampling(seed, answers, generate=Llama.generate):
    """The model seeds itself from the request. The run's seed is mixed in, since seeds share many conversations."""

    async def kept(llama, prompt, settings, timeout, schema=None):
        if "seed" in settings:
            settings = settings | {"seed": settings["seed"] ^ seed}
        file = answers / hashlib.sha256(json.dumps([prompt, settings, schema]).encode()).hexdigest()
        if not file.exists():
            file.write_text(json.dumps(await generate(llama, prompt, settings, timeout, schema)))
        return json.loads(file.read_text())

    return kept


def show(trials):
    calls = 0
    for trial in (each for each in trials if each["spend"]["calls"]):
        calls += trial["spend"]["calls"]
        print(f"\n{trial['case']}: {trial['outcome']}, {calls} calls so far")
        for exchange in trial["transcript"]["exchanges"]:
            print("  user ", repr(exchange["input"]))
            for event in exchange["events"]:
                if event["type"] == "tool_call":
                    print("  tool ", event["name"], event["arguments"], event["result"])
                elif event["type"] == "message":
                    print("  agent", repr(event["text"]))
        for verdict in (each for each in trial["verdicts"] if each["outcome"] == "fail"):
            print("  FAIL ", verdict["check"], verdict["reason"])


def main(side, seed, folder, calls=None):
    (answers := Path(folder, "answers").resolve()).mkdir(parents=True, exist_ok=True)
    result, limit = answers.parent / f"{side}-{seed}.json", ["--max-calls", calls] if calls else []
    command = ["qalab", "probe", SHOP / "prompt.md", *SIDES[side], *BOTH, "--seed", seed, *limit, "--json", result]
    (home := answers.parent / side).mkdir(exist_ok=True)  # Each version keeps a store of its own format.
    with (
        chdir(home),
        patch.object(Llama, "generate", sampling(int(seed), answers)),
        patch.object(sys, "argv", list(map(str, command))),
        suppress(SystemExit),
    ):
        qalab()
    show(json.loads(result.read_text())["trials"])


if __name__ == "__main__":
    main(*sys.argv[1:])
