"""Times 20 browser cases on an agent that takes 2 s, one at a time and five at once.

Run from the checkout: python -m benchmarks.browser_concurrency
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.chat_pages import ChatPages

CASES, AGENT_SECONDS = 20, 2


def timed(folder: str, concurrency: int) -> float:
    """The whole command, with Python's and Chromium's start. It fails unless every case passes."""
    command = [sys.executable, "-m", "qalab", "run", "suite.yaml", "--concurrency", str(concurrency)]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True, env=os.environ | {"QALAB_HOME": folder})
    return time.perf_counter() - started


def main() -> None:
    server = ChatPages("plain", seconds=AGENT_SECONDS)
    cases = [{"input": f"case {n}", "checks": [{"contains": f"case {n}"[::-1]}]} for n in range(CASES)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.yaml").write_text(json.dumps({"target": {"browser": {"url": server.url}}, "cases": cases}))
        one, five = timed(folder, 1), timed(folder, 5)
    server.close()
    print(f"{os.cpu_count()} cores: one at a time {one:.1f} s, five at once {five:.1f} s, ratio {five / one:.2f}")


if __name__ == "__main__":
    main()
