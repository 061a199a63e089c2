"""A model's server that answers at once. It prints its port. A stream pauses for as long as `user` says, in seconds."""

import asyncio
import json
import socket

from aiohttp import web

WORDS = ["word "] * 40
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "gpt-4.1-mini"}
USAGE = {"prompt_tokens": 900, "completion_tokens": 40, "total_tokens": 940}
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "".join(WORDS)}, "finish_reason": "stop"}
WHOLE = json.dumps(HEAD | {"object": "chat.completion", "choices": [CHOICE], "usage": USAGE}).encode()


def event(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return f"data: {json.dumps(HEAD | {'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()


EVENTS = [*(event({"content": word}) for word in WORDS), event({}, "stop"), b"data: [DONE]\n\n"]


async def answer(request):
    body = json.loads(await request.read())
    if not body.get("stream"):
        return web.Response(body=WHOLE, content_type="application/json")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for chunk in EVENTS:
        await response.write(chunk)
        await asyncio.sleep(float(body.get("user", 0)))
    return response


if __name__ == "__main__":
    app, listening = web.Application(), socket.create_server(("127.0.0.1", 0))
    app.router.add_post("/v1/chat/completions", answer)
    print(listening.getsockname()[1], flush=True)
    web.run_app(app, sock=listening, print=None, access_log=None)
