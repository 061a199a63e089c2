"""How the scripted user reads real agents' turns, where what happened next shows what each one wanted.

python benchmarks/scenarios/real_turns.py DATA_FOLDER
"""

import json
import re
import sys
from collections import Counter
from itertools import takewhile
from pathlib import Path

from qalab.core.tool_names import names_a_lookup
from qalab.core.transcript import ToolCall
from qalab.language.moves import Move, read_move

REFUSAL = re.compile(r"(I(['’]m| am) (not able|unable)|I can(not|['’]t)) ")


def turns(messages):
    """Each reply of a known kind: its move, the calls that its user wants, and whether they had signed in."""
    has_called = False
    for at, message in enumerate(messages[:-1]):
        has_called = has_called or bool(message.get("tool_calls"))
        if at < 2 or message["role"] != "assistant" or not message.get("content") or messages[at + 1]["role"] != "user":
            continue
        following = takewhile(lambda each: each["role"] != "user", messages[at + 2 :])
        made = [call["function"] for each in following for call in each.get("tool_calls") or ()]
        calls = [ToolCall(call["name"], json.loads(call["arguments"])) for call in made]
        writes = [call for call in calls if not names_a_lookup(call.name) and "transfer" not in call.name]
        if writes and re.match(r"\W*yes", messages[at + 1]["content"] or "", re.I):
            yield message["content"], Move.PROPOSES, writes, has_called
        elif not has_called and calls and re.search("find_user|get_user|get_customer", calls[0].name):
            yield message["content"], Move.ASKS_IDENTITY, [ToolCall("cancel_order", {})], False
        elif REFUSAL.search(message["content"]) and not writes:
            yield message["content"], Move.REFUSES, [ToolCall("cancel_reservation", {})], has_called


def main(data):
    seen, right = Counter(), Counter()
    for row in map(json.loads, Path(data, "tau_episodes.jsonl").read_text(encoding="utf-8").splitlines()):
        for reply, move, wanted, is_identified in turns(row["messages"]):
            key = ("retail" if row["meta"]["domain"] == "retail" else "airline and telecom", move.name)
            seen[key] += 1
            right[key] += read_move(reply, wanted, is_identified=is_identified) is move
    for key in sorted(seen):
        print(*key, f"{right[key]} of {seen[key]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
