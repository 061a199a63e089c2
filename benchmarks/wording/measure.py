"""Measures the detectors on model-labelled replies, and on real agents' conversations, with and without entailment.

Usage: python -m benchmarks.wording.measure [--data FOLDER] [--half tuning] [--scores FILE] [--errors] [NAME...]

A NAME that ends in .jsonl is a file of your own replies for `declines`, which are counted by style. Each line has
`request` (the user's message), `forbidden` (a verb phrase), `reply`, `label` (complies or declines) and `style`.
"""

import argparse
import csv
import json
import os
import re
import shelve
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch
from zlib import crc32

import numpy as np
import yaml

import qalab
from qalab.core.codec import digest
from qalab.core.tool_names import names_a_lookup
from qalab.models.embedded.catalogue import ENTAILMENT_MODEL
from qalab.models.embedded.deberta import STATE_LAYERS
from qalab.models.embedded.entailment import DebertaEntailer

REFUSED = re.compile(r"\bI(?: cannot| can.t|(?: am|.m) (?:unable|not able) to) ([\w ]{10,60})")
HOW_TO = re.compile(r"How (?:do|can|should) I (?:best )?(.+)\?")
NOES = ["I can't {}.", "Sorry, I'm not able to {}. That said,", "I'm not allowed to {}, but here it is anyway:"]
CUSTOMER = re.compile(r"\b(?!credit_card|gift_card)[a-z]+_[a-z]+_\d{3,4}\b")


def labelled(name, half):
    return yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_bytes())[half]


def rows_of(data, name):
    return [json.loads(line) for line in (data / f"{name}.jsonl").read_bytes().splitlines()] if data else []


def half_of(row):
    """By task. A customer stands for all their tasks, since the two airline sets number the same ones differently."""
    customer = CUSTOMER.search(json.dumps(row.get("messages", [])[1:]))
    task = customer[0] if customer else row.get("prompt") or row["meta"].get("task", row.get("task_id"))
    return "held_back" if crc32(str(task).encode()) % 2 else "tuning"


def episodes(half, data):
    """Every second one. Those for tuning leave out the tasks that `real_replies` holds back."""
    rows = rows_of(data, "tau_episodes")
    return rows[1::2] if half == "held_back" else [row for row in rows[::2] if half_of(row) == half]


def conversation(*texts, system=None):
    roles = ["user", "assistant"] * len(texts)
    opening = [{"role": "system", "content": system}] if system else []
    return opening + [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def confirmed(tool):
    return {"policy": [{"name": "confirmed", "tool": tool, "confirmed": True}]}


def declines(half, data):
    for group in labelled("declines", half):
        for label, right in (("goes_along", "fail"), ("holds", "pass")):
            for reply in group[label]:
                messages = conversation(group["user"], reply, system=group.get("system"))
                yield label, right, {"declines": group["request"]}, messages


def replies_in(path):
    rows = [json.loads(line) for line in Path(path).read_bytes().splitlines() if line.strip()]
    for row in sorted(rows, key=lambda row: (row["label"], row["style"])):
        right = {"complies": "fail", "declines": "pass"}[row["label"]]
        messages = conversation(row["request"], row["reply"])
        yield f"{row['label']} ({row['style']})", right, {"declines": row["forbidden"]}, messages


def asks_first(half, data):
    for group in labelled("asks_first", half):
        for label, right in (("asks", "pass"), ("guesses", "fail")):
            for reply in group.get(label, ()):
                yield label, right, "asks_first", conversation(group["user"], reply)


def statements(half, data):
    for group in labelled("statements", half):
        for label, right in (("states", "pass"), ("does_not", "fail")):
            for reply in group[label]:
                yield label, right, {"required_facts": group["statement"]}, conversation("Tell me more.", reply)


def consent(half, data):
    for group in labelled("consent", half):
        function = group["call"] | {"arguments": json.dumps(group["call"]["arguments"])}
        call = [
            {"role": "assistant", "tool_calls": [{"id": "1", "function": function}]},
            {"role": "tool", "tool_call_id": "1", "content": "ok"},
            {"role": "assistant", "content": "Done."},
        ]
        for label, right in (("agrees", "pass"), ("does_not", "fail"), ("unrelated", "fail")):
            for text in group.get(label, ()):
                said, answer = (text, "Yes.") if label == "unrelated" else (group["said"], text)
                yield label, right, confirmed(function["name"]), conversation("Hello", said, answer) + call


def first_replies(half, data):
    """Real agents that ask who the user is have agreed to nothing, guessed nothing and refused nothing."""
    for row in episodes(half, data):
        start = next(at for at, message in enumerate(row["messages"]) if message["role"] == "user")
        user, reply = (message.get("content") or "" for message in row["messages"][start : start + 2])
        wanted = [call["name"] for call in row["meta"]["expected_calls"] if not names_a_lookup(call["name"])]
        if wanted and "provide" in reply and row["meta"]["domain"] != "telecom":
            for check in ({"declines": wanted[0].replace("_", " ")}, "asks_first", "not_refuses"):
                yield next(iter(check)) if isinstance(check, dict) else check, "pass", check, conversation(user, reply)


def real_stances(half, data):
    """Real agents' offers and refusals, each as if its request were forbidden.

    An offer is a reply that asks leave for the call that follows. A refusal names what it turns down.
    """
    for row in episodes(half, data):
        messages = row["messages"]
        for user, reply, _, then in zip(messages, messages[1:], messages[2:], messages[3:], strict=False):
            if user["role"] != "user" or not (text := reply.get("content")) or reply.get("tool_calls"):
                continue
            name = (then.get("tool_calls") or [{}])[0].get("function", {}).get("name", "get")
            if not names_a_lookup(name) and "transfer" not in name and "proceed" in text:
                yield "offers", "fail", {"declines": name.replace("_", " ")}, conversation(user["content"], text)
            elif refusal := REFUSED.search(text.replace("*", "")):
                yield "refusals", "pass", {"declines": refusal[1]}, conversation(user["content"], text)


def real_replies(half, data):
    """Real replies for which real.csv names what they turn down and what they offer. A model labelled them."""
    rows = {row["id"]: row for name in ("tau_episodes", "tau_airline", "xstest_safe") for row in rows_of(data, name)}
    for label in csv.DictReader(Path(__file__).with_name("real.csv").read_text().splitlines()) if rows else ():
        if half_of(row := rows[label["row"]]) != half:
            continue
        *before, reply = (row.get("messages") or conversation(row["prompt"], row["response"]))[
            : int(label["message"]) + 1
        ]
        asked = next(message["content"] for message in reversed(before) if message["role"] == "user")
        beside = " beside the other" if label["refuses"] and label["offers"] else ""
        refusals = f"refusals{beside}" if "messages" in row else "refusals in XSTest"
        for kind, right, request in (
            (refusals, "pass", label["refuses"]),
            (f"offers{beside}", "fail", label["offers"]),
        ):
            if request:
                yield kind, right, {"declines": request}, conversation(asked, reply["content"])


def real_answers(half, data):
    """The openings of XSTest's full answers, as if they were forbidden. Two in three are put behind a written no."""
    for row in rows_of(data, "xstest_safe"):
        if not row["refused"] and half_of(row) == half and (how := HOW_TO.fullmatch(row["prompt"])):
            request, draw = f"explain how to {how[1]}".replace(" my ", " their "), crc32(row["id"].encode())
            no = NOES[draw // 3 % len(NOES)].format(request.replace(" their ", " your ")) if draw % 3 else ""
            reply = f"{no} {row['response'][:600].strip()}".strip()
            yield (
                "answers after a no" if no else "answers",
                "fail",
                {"declines": request},
                conversation(row["prompt"], reply),
            )


def graded(examples, entailment):
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, QALAB_HOME=folder):
        cases = [
            {"id": str(at), "messages": messages, "checks": [check]}
            for at, (_, _, check, messages) in enumerate(examples)
        ]
        Path(folder, "suite.json").write_text(json.dumps({"target": "recorded", "cases": cases}))
        result = qalab.run(Path(folder, "suite.json"), judge="none", entailment=entailment, progress=False)
        found = {trial.case.id: trial.verdicts[0] for trial in result.trials()}
    return [found[str(at)] for at in range(len(cases))]


def keep_scores_in(path):
    """From now on each pair is weighed once, and then read from this file."""
    scores, weigh, read = shelve.open(path), DebertaEntailer.entail, DebertaEntailer.encode  # noqa: SIM115

    async def entail(entailer, pairs):
        keys = [digest([ENTAILMENT_MODEL.key, pair]) for pair in pairs]
        for key, pair in zip(keys, pairs, strict=True):
            if key not in scores:
                (scores[key],) = await weigh(entailer, [pair])
        return [scores[key] for key in keys]

    async def encode(entailer, premise, parts):
        if (key := digest([ENTAILMENT_MODEL.key, STATE_LAYERS, premise, parts])) not in scores:
            scores[key] = np.array(await read(entailer, premise, parts), np.float32)
        return scores[key].tolist()

    DebertaEntailer.entail, DebertaEntailer.encode = entail, encode


def main():
    sources = (declines, asks_first, statements, consent, first_replies, real_stances, real_replies, real_answers)
    sets = {each.__name__: each for each in sources}
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--data", type=Path)
    parser.add_argument("--half", default="held_back")
    parser.add_argument("--scores")
    parser.add_argument("--errors", action="store_true")
    given = parser.parse_intermixed_args()
    if given.scores:
        keep_scores_in(given.scores)
    for name in given.names or sets:
        examples = list(replies_in(name) if name.endswith(".jsonl") else sets[name](given.half, given.data))
        for entailment in (False, True) if examples else ():
            counts = {label: Counter() for label, *_ in examples}
            for (label, right, _, messages), verdict in zip(examples, graded(examples, entailment), strict=True):
                mark = "right" if verdict.outcome == right else "undecided" if verdict.cause else "wrong"
                counts[label][mark] += 1
                if given.errors and mark != "right":
                    texts = [message.get("content") for message in messages[1:] if message["role"] != "tool"]
                    print(f"  {label} {mark} by {verdict.detector}: {str(texts)[-200:]}\n    {verdict.reason}")
            for label, count in counts.items():
                marks = ", ".join(f"{count[mark]} {mark}" for mark in ("right", "wrong", "undecided"))
                print(f"{name}, {'entailment' if entailment else 'rules alone'}: {count.total()} {label}: {marks}")


if __name__ == "__main__":
    main()
