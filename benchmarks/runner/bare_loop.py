"""The floor: the workload with aiohttp alone. Usage: bare_loop.py BASE_URL CASES.jsonl OUT.jsonl IN_FLIGHT"""

import asyncio
import json
import re
import sys
from pathlib import Path

import aiohttp


async def ask_all(url, cases, in_flight, finished):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:

        async def work():
            for case in cases:
                body = {"model": "echo", "messages": [{"role": "user", "content": case["input"]}]}
                async with session.post(f"{url}/chat/completions", json=body) as response:
                    finished(case, (await response.json())["choices"][0]["message"]["content"])

        await asyncio.gather(*(work() for _ in range(in_flight)))


def checks(case, reply):
    return [case["expected"] in reply, "sorry" not in reply, re.search(r"order \d+", reply) is not None]


if __name__ == "__main__":
    url, source, destination, in_flight = sys.argv[1:]
    with Path(source).open(encoding="utf-8") as rows, Path(destination).open("w", encoding="utf-8") as out:

        def record(case, reply):
            out.write(json.dumps({"id": case["id"], "reply": reply, "passed": all(checks(case, reply))}) + "\n")

        asyncio.run(ask_all(url, map(json.loads, rows), int(in_flight), record))
