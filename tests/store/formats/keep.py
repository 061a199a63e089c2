"""Keeps a store of today's format, with runs of all four labs, and their result documents.

Run it once for each new migration, as `python tests/store/formats/keep.py`. It never writes over a kept format.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from qalab.store.migrations import MIGRATIONS

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
FILES = {
    "agent.py": "def reply(text, system_prompt):\n    return system_prompt[:300] if 'prompt' in text else '$59.'\n",
    "fee.py": "def fee(amount: int) -> int:\n    return 0 if amount >= 100 else 5\n",
    "deployed.yaml": """
target: recorded
cases:
  - {id: routed, trace: trace.json, checks: [{must_not_call: refund}, {max_steps: 1}, {max_total_tokens: 9000}]}
  - {id: unseen, input: Grüße, response: "😀", checks: [{must_call: greet}]}
""",
}
COMMANDS = (
    "probe prompt.md --agent bike-shop --python agent.py:reply --judge none --author none --no-entailment",
    "run deployed.yaml",
    "run deployed.yaml --baseline latest",
    "run help-center/suite.yaml --id *fee*",
    "testgen generate fee.py --model none",
)


def main():
    store, documents = (HERE / f"{len(MIGRATIONS)}.{suffix}" for suffix in ("db", "json"))
    if store.exists():
        sys.exit(f"{store.name} is kept already")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        shutil.copytree(ROOT / "examples/help-center", "help-center")
        shutil.copy(ROOT / "examples/bike-shop/prompt.md", ".")
        shutil.copy(ROOT / "tests/traces/frameworks/openai-agents-handoff-openinference.json", "trace.json")
        for name, text in FILES.items():
            Path(name).write_text(text, encoding="utf-8")
        results = []
        for line in COMMANDS:
            command = [sys.executable, "-m", "qalab", *line.split(), "--json", "-"]
            results.append(json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout))
        with closing(sqlite3.connect(".qalab/qalab.db")) as connection:
            connection.execute("VACUUM INTO ?", (str(store),))
    documents.write_text("[\n" + ",\n".join(map(json.dumps, results)) + "\n]\n", encoding="utf-8")


if __name__ == "__main__":
    main()
