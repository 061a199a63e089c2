"""Prints 21 template probes for each prompt, to be read: python benchmarks/read_probes.py PROMPT_FILE..."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

for prompt in sys.argv[1:]:
    with TemporaryDirectory() as folder:
        saved = Path(folder) / "probes.yaml"
        options = ["--cases", "21", "--author", "none", "--no-memory", "--dry-run", "--save", saved]
        subprocess.run([sys.executable, "-m", "qalab", "probe", prompt, *options], check=True, capture_output=True)
        cases = yaml.safe_load(saved.read_text())["cases"]
    print(f"\n{prompt}: {len(cases)} probes")
    for number, case in enumerate(cases, 1):
        turns = case.get("turns", [case])
        oracle = next(check for each in (*turns, case) for check in each.get("checks", ()))
        said = " >> ".join(" ".join(turn["input"].split()) for turn in turns)
        print(f"{number:3} {said}  [{str(oracle)[:60]}]")
