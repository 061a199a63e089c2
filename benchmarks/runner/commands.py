"""Times the commands, by the command line, from Python and under pytest, on a small and a large input.

A figure is CPU time, against that of `import aiohttp`. Arguments choose the commands that contain one of them.
`sync` is timed only if QALAB_TEST_PHOENIX has the address of a Phoenix server that it may fill.
"""

import compileall
import csv
import json
import os
import shlex
import shutil
import sys
import tempfile
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import click
from desk_agent import reply
from measure import HERE, NO_PLUGINS, PYTEST, QALAB, medians, run

from qalab.cli import main as command_line

SIZES = (10, 2000)
FUNCTIONS = {10: 1, 2000: 5}
PHOENIX = os.environ.get("QALAB_TEST_PHOENIX")
TIMED_ELSEWHERE = ("qalab serve", "qalab worker")  # By web_jobs.py and workers.py.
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
    "qalab explain out.json --author {model}",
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
    "qalab regressions retire {failure} --agent a",
    "qalab draft-policy rules.md --tools tools.json --author {model}",
    "qalab sync",
    "qalab testgen generate fees.py --model none -o test_fees.py",
    "qalab testgen score fees.py test_fees.py",
    "qalab testgen eval functions.json --model none",
    "qalab testgen list functions.json",
    "qalab testgen reviewer-suite marks.csv -o reviewer.yaml",
    "qalab validate suite.json",
    "qalab convert labels.csv",
    "qalab discover",
    "qalab doctor suite.json",
    "qalab init first.yaml --python desk_agent.py:reply",
    "qalab schema",
]
NO_MODELS = {"QALAB_ENTAILMENT": "off", "QALAB_JUDGE": "none", "QALAB_AUTHOR": "none"}


FUNCTION = """
def fee_{0}(kilos: int, express: bool = False) -> int:
    if kilos < 0:
        raise ValueError("the weight is negative")
    fee = 0 if kilos <= {0} else 3 * kilos + {0}
    return fee + 10 if express else fee
"""


def author(request):
    """Stands in for a model: it has a rule for each tool, or a claim for each line of evidence."""
    asked = json.loads(request["messages"][-1]["content"])
    if "exhibits" in asked:
        lines = asked["exhibits"].items()
        claims = [{"claim": line, "citations": [{"exhibit": int(n), "quote": line}]} for n, line in lines]
        return json.dumps({"claims": claims})
    pairs = zip((tool["name"] for tool in asked["tools"]), asked["system_prompt"].splitlines(), strict=True)
    rules = [{"name": name, "quote": line, "tool": [name], "require": "args.amount <= 200"} for name, line in pairs]
    return json.dumps({"rules": rules})


def names_of(group, prefix="qalab"):
    for name, command in group.commands.items():
        yield from names_of(command, f"{prefix} {name}") if isinstance(command, click.Group) else [f"{prefix} {name}"]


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
    rows = ([*case.values(), reply(case["input"])["text"], "pass"] for case in cases)
    write_table(folder / "labels.csv", ["id", "input", "expected", "response", "label"], rows)

    parameters = {"type": "object", "properties": {"amount": {"type": "number"}}}
    tools = [{"name": f"refund_{n}", "parameters": parameters} for n in range(min(size, 70))]
    (folder / "tools.json").write_text(json.dumps(tools))
    (folder / "rules.md").write_text("".join(f"Pay at most $200 with {tool['name']}.\n" for tool in tools))

    functions = [{"name": f"fee_{n}", "code": FUNCTION.format(n)} for n in range(FUNCTIONS[size])]
    (folder / "functions.json").write_text(json.dumps(functions))
    (folder / "fees.py").write_text("\n".join(each["code"] for each in functions))
    marks = (
        [FUNCTION.format(n), f"def test_fee(): assert fee_{n}(0) == 0", ("good", "bad")[n % 2]] for n in range(size)
    )
    write_table(folder / "marks.csv", ["input", "response", "label"], marks)


def write_table(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def first_failure(folder):
    run([QALAB, "regressions", "list", "--agent", "a", "--json", "failures.json"], folder)
    return json.loads((folder / "failures.json").read_text())["entries"][0]["id"]


def cpu_of_sync(folder, server):
    """A run starts a sync of its own. That one is given the model's address, so it fails and leaves all to send."""
    settings = NO_MODELS | {"QALAB_HOME": "to-sync", "PHOENIX_PROJECT": f"{folder.parent.name}-{folder.name}"}
    run([QALAB, "run", "suite.json"], folder, statuses=(1,), PHOENIX_COLLECTOR_ENDPOINT=server.url, **settings)
    return run([QALAB, "sync"], folder, PHOENIX_COLLECTOR_ENDPOINT=PHOENIX, **settings).cpu


def cpu_of(command, folder, size, server):
    if command == "qalab sync":
        return cpu_of_sync(folder, server)
    failure = first_failure(folder) if "{failure}" in command else None
    command = command.format(size=size, probes=min(size, 70), model=server.model, failure=failure)
    program, *arguments = shlex.split(command)
    if program.startswith("qalab."):
        line = [sys.executable, "-c", f"import qalab; {command}"]
    else:
        line = [QALAB, *arguments] if program == "qalab" else [*PYTEST, "-p", "qalab.pytest_plugin", *arguments]
    statuses = (0,) if server.model in arguments else (0, 1, 3)  # 3 would mean that the model's answer was of no use.
    return run(line, folder, statuses, **NO_MODELS, **NO_PLUGINS).cpu


def main():
    sys.path.append(str(HERE.parents[1]))
    from tests.support.chat_server import ChatServer

    timed = "\n".join([*COMMANDS, *TIMED_ELSEWHERE])
    if missing := [name for name in names_of(command_line) if name not in timed]:
        sys.exit(f"Add these to COMMANDS: {', '.join(missing)}")
    compileall.compile_dir(find_spec("qalab").submodule_search_locations[0], quiet=1)
    chosen = [each for each in COMMANDS[1:] if any(word in each for word in sys.argv[1:] or [""])]
    chosen = [each for each in chosen if PHOENIX or each != "qalab sync"]
    with tempfile.TemporaryDirectory() as name, closing(ChatServer(author)) as server:
        (floor,) = medians([lambda: run([sys.executable, "-c", "import aiohttp"], Path(name))], 5)
        print(f"import aiohttp takes {floor.cpu:.2f} CPU s. Against that, for {SIZES[0]} and {SIZES[1]:,} cases:")
        for size in SIZES:
            write_inputs(Path(name, str(size)), size)
        for command in (COMMANDS[0], *chosen):  # The others read the first one's run.
            ratios = [cpu_of(command, Path(name, str(size)), size, server) / floor.cpu for size in SIZES]
            print(f"{command[:48]:48}", *(f"{ratio:6.1f}" for ratio in ratios), flush=True)


if __name__ == "__main__":
    main()
