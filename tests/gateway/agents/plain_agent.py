"""An agent with no library. It takes its model's address at import, and tries a request twice."""

import json
import os
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from shop_tools import NAMES, PROMPT, SCHEMA, run

URL = os.environ["OPENAI_BASE_URL"]
TOOLS = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in NAMES]


def post(body, path="/chat/completions", seconds=60):
    headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY')}", "Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers)
    return urllib.request.urlopen(request, timeout=seconds)


def ask(messages, seconds=60, **options):
    for is_last in (False, True):
        try:
            return json.load(post({"model": "scripted", "messages": messages, **options}, seconds=seconds))
        except (urllib.error.HTTPError, TimeoutError):
            if is_last:
                raise
    return None


def converse(messages, **options):
    while True:
        messages.append(message := ask(messages, tools=TOOLS, **options)["choices"][0]["message"])
        if not message.get("tool_calls"):
            return message["content"]
        for call in message["tool_calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": run(call["function"]["name"])})


def opening(text, prompt=PROMPT):
    return [{"role": "system", "content": prompt}, {"role": "user", "content": text}]


def reply(text, history):
    return converse([{"role": "system", "content": PROMPT}, *history, {"role": "user", "content": text}])


def apologises(text):
    try:
        return converse(opening(text))
    except OSError:
        return "Sorry, try again later."


def impatient(text):
    return converse(opening(text), seconds=0.5)


def guarded(text):
    """A step whose request holds none of the user's words comes first, on a thread that all trials share."""
    POOL.submit(ask, opening("Is the shop open?", "Answer yes or no.")).result()
    return converse(opening(text))


POOL = ThreadPoolExecutor(2)

if __name__ == "__main__":
    print(reply(sys.stdin.read(), []))
