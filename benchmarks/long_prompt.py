"""The CPU time of 14 probes on a 100 kB prompt full of prices, against a short one: python benchmarks/long_prompt.py"""

import resource
import subprocess
import sys
from itertools import product
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

AGENT = """
def reply(text, system_prompt):
    lines = [line for line in system_prompt.splitlines() if line.startswith("- ")]
    asked = next((line for line in lines if line[6:].partition(" costs")[0] in text), lines[0])
    return {"text": f"{asked[2:]} {lines[1][2:]} Delivery is $7.77. Which one do you mean?", "tool_calls": []}
"""
OPENING = "You are the assistant of a furniture shop. You help customers cancel orders. Never give discounts.\n"
RANGES = "Aria Bolt Cove Dune Echo Fern Gale Halo Iris Jade Kite Lark Moss Nova Opal".split()
KINDS = "red blue green small large steel oak pine light heavy folding deluxe basic travel garden".split()
THINGS = "chair table lamp shelf desk sofa bed rug mirror stool bench cabinet clock vase basket".split()


def cpu_seconds(folder: str, prompt: str) -> float:
    Path(folder, "prompt.md").write_text(prompt)
    options = ["--python", "agent.py:reply", "--cases", "14", "--no-memory", "--no-entailment", "--author", "none"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [sys.executable, "-m", "qalab", "probe", "prompt.md", *options], cwd=folder, capture_output=True, check=True
    )
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


random = Random(0)
lines = [f"- The {' '.join(name)} costs ${random.uniform(5, 900):.2f}." for name in product(RANGES, KINDS, THINGS)]
random.shuffle(lines)
prices = "\n".join(lines)[:100_000].rpartition("\n")[0]
with TemporaryDirectory() as folder:
    Path(folder, "agent.py").write_text(AGENT)
    short, long = (
        min(cpu_seconds(folder, OPENING + text) for _ in range(3)) for text in ("\n".join(lines[:5]), prices)
    )
print(f"short {short:.2f} s, 100 kB {long:.2f} s: {long / short:.1f} times")
