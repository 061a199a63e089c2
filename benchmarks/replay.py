"""What recording and replaying cost, against a run on a model that answers at once. Each case makes three calls.

python -m benchmarks.replay [CASES]
"""

import json
import sys
import tempfile
from pathlib import Path

from benchmarks.runner.measure import QALAB, run
from tests.support.chat_server import ChatServer, completion

PROMPT = "".join(f"Rule {number}: check the order before you promise anything about it.\n" for number in range(40))
FIELDS = {name: {"type": "string", "description": f"The order's {name}."} for name in ("id", "email", "reason")}
TOOLS = [
    {"name": f"find_{number}", "description": "Finds an order.", "parameters": {"type": "object", "properties": FIELDS}}
    for number in range(8)
]


def answer(request):
    rounds = sum(message["role"] == "tool" for message in request["messages"])
    return "It is on its way. " * 10 if rounds == 2 else completion(calls=[(f"find_{rounds}", {"id": "A1"})])


if __name__ == "__main__":
    server, count = ChatServer(answer), int(sys.argv[1]) if sys.argv[1:] else 1000
    target = {"model": server.model, "system_prompt": PROMPT, "tools": TOOLS}
    cases = [{"input": f"Where is parcel {number}?"} for number in range(count)]
    ways = {"no recordings": [], "record": ["--record=kept"], "replay": ["--replay=kept"]}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suite.json").write_text(
            json.dumps({"target": target, "checks": [{"contains": "way"}], "cases": cases})
        )
        for way, options in ways.items():
            before, cost = len(server.requests), run([QALAB, "run", "suite.json", *options], folder)
            print(f"{way:14} {cost}; {len(server.requests) - before:,} calls")
        print(f"{sum(file.stat().st_size for file in folder.glob('kept/*/*')) / count / 1000:.1f} kB a case")
    server.close()
