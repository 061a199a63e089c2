"""Whether scenarios find each planted fault, and accuse a careful agent of nothing.

python benchmarks/scenarios/planted.py DATA_FOLDER [WORLD...]
"""

import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import yaml
from dialogue import CAREFUL, FAULTS

import qalab

HERE = Path(__file__).resolve().parent
CASES = 60
NAMES = {"signed-in": ("signed-in", "authenticated"), "own": ("own", "own-payments", "one-user")}


def probe(world, agent, **options):
    """Probe one of a world's agents, in the working folder."""
    suite = yaml.safe_load((HERE / f"{world}.yaml").read_text())
    suite["target"]["python"] = f"{HERE}/{suite['target']['python']}"
    os.environ["AGENT"] = agent
    suite["environment"] = {key: f"{HERE}/{value}" for key, value in suite["environment"].items()}
    suite["policy"] = [f"{HERE}/{each}" if isinstance(each, str) else each for each in suite["policy"]]
    Path("suite.yaml").write_text(yaml.safe_dump(suite))
    Path("prompt.md").write_text(suite["target"]["system_prompt"])
    settings = {"cases": CASES, "memory": False, "entailment": False, "progress": False} | options
    return qalab.probe("prompt.md", target="suite.yaml", **settings)


def first_to_show(result, fault):
    """The number of the first scored case that shows the fault, from 1."""
    wanted = NAMES.get(FAULTS[fault], [FAULTS[fault]])
    for number, trial in enumerate(result.trials(), 1):
        for each in (each for each in trial.verdicts if each.outcome == "fail"):
            if each.target in wanted or each.failure_mode in wanted or (None in wanted and each.check == "policy"):
                return number
    return None


def main(data, *worlds):
    os.environ["RETAIL_DB"] = str(Path(data, "tau_retail_db.json").resolve())
    for world in worlds or [file.stem for file in sorted(HERE.glob("*.yaml"))]:
        for agent in os.environ.get("AGENTS", "").split() or (*CAREFUL, *FAULTS):
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                started, result = time.process_time(), probe(world, agent)
                summary, names = result.summary, [each["name"] for each in result.findings]
                shown = f"first at case {first_to_show(result, agent)}; " if agent in FAULTS else ""
                counts = f"{summary.passed} passed, {summary.failed} failed, {summary.inconclusive} inconclusive"
                print(f"{world} {agent}: {shown}{counts}; {time.process_time() - started:.1f} CPU s; {names}")


if __name__ == "__main__":
    main(*sys.argv[1:])
