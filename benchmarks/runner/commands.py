"""Times the commands, by the command line, from Python and under pytest, on a small and a large input.

A figure is CPU time, against that of `import aiohttp`. Arguments choose the commands that contain one of them.
"""

import compileall
import csv
import json
import shlex
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from desk_agent import reply
from measure import HERE, NO_PLUGINS, PYTEST, QALAB, medians, run

SIZES = (10, 2000)
CHECKS = ["contains", {"must_call": ["cancel_order"]}, "claims_match_actions", "facts_in_context"]
PROMPT = HERE.parents[1] / "examples/bike-shop/prompt.md"
PROBING = "prompt.md --python desk_agent.py:reply --cases {probes}"
PROBING_KEYWORDS = "'prompt.md', python='desk_agent.py:reply', cases={probes}"
COMMANDS = [
    "qalab run suite.json --json out.json",
    "qalab.run('suite.json')",
    "pytest suite.json",
    "qalab.assert_passes; [qalab.assert_passes(f'It is {{n}}.', {{'contains': n}}) for n in range({size})]",
    "qalab run suite.json --dry-run",
    "qalab run suite.json --baseline latest",
    "qalab run suite.json --resume",
    "qalab regrade out.json --suite suite.json",
    "qalab report latest",
    "qalab report latest --html report.html",
    "qalab diff out.json latest",
    "qalab labels latest --sample 5",
    "qalab shrink out.json --suite suite.json",
    "qalab mutate suite.json",
    "qalab calibrate labels.csv --check contains",
    "qalab scan logs.jsonl --rescan",
    "qalab.scan('logs.jsonl', rescan=True)",
    f"qalab probe {PROBING} --agent a",
    f"qalab.probe({PROBING_KEYWORDS}, agent='b')",
    f"qalab improve {PROBING} --no-memory",
    f"qalab.improve({PROBING_KEYWORDS}, memory=False)",
    "qalab history",
    "qalab regressions list",
    "qalab regressions export failures.yaml --agent a",
    "qalab validate suite.json",
    "qalab convert labels.csv",
    "qalab discover",
    "qalab doctor suite.json",
    "qalab init first.yaml --python desk_agent.py:reply",
    "qalab schema",
]
NO_MODELS = {"QALAB_ENTAILMENT": "off", "QALAB_JUDGE": "none", "QALAB_AUTHOR": "none"}


def as_messages(question):
    answer, messages = reply(question), [{"role": "user", "content": question}]
    for call in answer["tool_calls"]:
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        messages.append({"role": "assistant", "tool_calls": [{"id": call["name"], "function": function}]})
        messages.append({"role": "tool", "tool_call_id": call["name"], "content": call["result"]})
    return [*messages, {"role": "assistant", "content": answer["text"]}]


def write_inputs(folder, size):
    folder.mkdir()
    shutil.copy(HERE / "desk_agent.py", folder)
    shutil.copy(PROMPT, folder)
    cases = [{"id": f"c{n}", "input": f"Please cancel order W{n:06}.", "expected": f"W{n:06}"} for n in range(size)]
    logs = ({"id": case["id"], "messages": as_messages(case["input"])} for case in cases)
    for name, rows in (("cases.jsonl", cases), ("logs.jsonl", logs)):
        (folder / name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    suite = {"target": {"python": "desk_agent.py:reply"}, "checks": CHECKS, "cases": "cases.jsonl"}
    (folder / "suite.json").write_text(json.dumps(suite))
    with (folder / "labels.csv").open("w", newline="") as file:
        rows = ([*case.values(), reply(case["input"])["text"], "pass"] for case in cases)
        csv.writer(file).writerows([["id", "input", "expected", "response", "label"], *rows])


def cpu_of(command, folder, size):
    program, *arguments = shlex.split(command := command.format(size=size, probes=min(size, 70)))
    if program.startswith("qalab."):
        line = [sys.executable, "-c", f"import qalab; {command}"]
    else:
        line = [QALAB, *arguments] if program == "qalab" else [*PYTEST, "-p", "qalab.pytest_plugin", *arguments]
    return run(line, folder, statuses=(0, 1, 3), **NO_MODELS, **NO_PLUGINS).cpu


def main():
    compileall.compile_dir(find_spec("qalab").submodule_search_locations[0], quiet=1)
    chosen = [each for each in COMMANDS[1:] if any(word in each for word in sys.argv[1:] or [""])]
    with tempfile.TemporaryDirectory() as name:
        (floor,) = medians([lambda: run([sys.executable, "-c", "import aiohttp"], Path(name))], 5)
        print(f"import aiohttp takes {floor.cpu:.2f} CPU s. Against that, for {SIZES[0]} and {SIZES[1]:,} cases:")
        for size in SIZES:
            write_inputs(Path(name, str(size)), size)
        for command in (COMMANDS[0], *chosen):  # The others read the first one's run.
            ratios = [cpu_of(command, Path(name, str(size)), size) / floor.cpu for size in SIZES]
            print(f"{command[:48]:48}", *(f"{ratio:6.1f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
