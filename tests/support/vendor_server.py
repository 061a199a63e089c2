"""A loopback server that speaks OpenAI's two APIs, Anthropic's and Gemini's, whole or streamed, as a test scripts it.

Like the vendors, it refuses a history in which a call lacks its result, or a model's step lacks its signature.
"""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.chat_server import Raw

SIGNATURE = "c2lnbmVk"
READ, WRITTEN = 100, 10


@dataclass
class Asked:
    """A request, whatever its API. `results` are the (tool, result) pairs since the user's last words."""

    path: str
    body: dict
    headers: dict
    prompt: str = ""
    said: list = field(default_factory=list)
    results: list = field(default_factory=list)
    all_results: list = field(default_factory=list)
    tools: list = field(default_factory=list)
    waiting: list = field(default_factory=list)

    def user(self, text):
        assert not self.waiting, "a call has no result"
        self.said.append(text)
        self.results = []

    def result(self, key, text):
        assert key in [each for each, _ in self.waiting], "a result has no call"
        place = [each for each, _ in self.waiting].index(key)
        self.results.append((self.waiting.pop(place)[1], text))
        self.all_results.append(self.results[-1])


def words(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


class Chat:
    def read(self, asked, stored):
        asked.tools = [tool["function"]["name"] for tool in asked.body.get("tools", ())]
        for message in asked.body["messages"]:
            if message["role"] in ("system", "developer"):
                asked.prompt = asked.prompt or words(message["content"])
            elif message["role"] == "user":
                asked.user(words(message["content"]))
            elif message["role"] == "tool":
                asked.result(message["tool_call_id"], words(message["content"]))
            else:
                assert not asked.waiting, "a call has no result"
                asked.waiting = [(call["id"], call["function"]["name"]) for call in message.get("tool_calls") or ()]

    def whole(self, text, calls, number):
        message = {"role": "assistant", "content": text}
        if calls:
            message["tool_calls"] = [
                {"id": own, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for own, name, arguments in calls
            ]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        head = {"id": f"chatcmpl-{number}", "object": "chat.completion", "created": 1, "model": "scripted"}
        return head | {"choices": [choice], "usage": usage}

    def events(self, whole, body):
        choice, head = whole["choices"][0], whole | {"object": "chat.completion.chunk", "usage": None}
        deltas = [{"role": "assistant"}, *({"content": half} for half in halves(choice["message"]["content"] or ""))]
        for index, call in enumerate(choice["message"].get("tool_calls", ())):
            deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
            for half in halves(call["function"]["arguments"]):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
        yield from (head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if body.get("stream_options", {}).get("include_usage"):
            yield head | {"choices": [], "usage": whole["usage"]}
        yield "[DONE]"


class Responses:
    def history(self, body, stored):
        given = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        return [*stored.get(body.get("previous_response_id") or body.get("conversation"), ()), *given]

    def read(self, asked, stored):
        asked.prompt = asked.body.get("instructions") or ""
        asked.tools = [tool.get("name") for tool in asked.body.get("tools", ())]
        for before, item in itertools.pairwise([{}, *self.history(asked.body, stored)]):
            if item.get("type") == "function_call":
                assert before.get("type") in ("reasoning", "function_call"), "a call lacks its reasoning"
                asked.waiting.append((item["call_id"], item["name"]))
            elif item.get("type") == "function_call_output":
                asked.result(item["call_id"], words(item["output"]))
            elif item.get("role") == "user":
                asked.user(words(item["content"]))
            elif item.get("role") in ("system", "developer"):
                asked.prompt = asked.prompt or words(item["content"])

    def whole(self, text, calls, number):
        output = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": SIGNATURE}]
        for own, name, arguments in calls:
            call = {"type": "function_call", "id": f"fc_{own}", "call_id": own, "name": name, "status": "completed"}
            output.append(call | {"arguments": json.dumps(arguments)})
        if not calls:
            said = {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed"}
            output.append(said | {"content": [{"type": "output_text", "text": text, "annotations": []}]})
        usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
        head = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "scripted", "tools": []}
        return head | {"status": "completed", "output": output, "usage": usage, "tool_choice": "auto"}

    def events(self, whole, body):
        yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
        for index, item in enumerate(whole["output"]):
            at = {"output_index": index, "item_id": item["id"]}
            begun = item | {"content": []} if item["type"] == "message" else item
            yield {"type": "response.output_item.added", **at, "item": begun}
            for part in item.get("content", ()):
                yield {"type": "response.content_part.added", **at, "content_index": 0, "part": part | {"text": ""}}
                for half in halves(part["text"]):
                    yield {
                        "type": "response.output_text.delta",
                        **at,
                        "content_index": 0,
                        "delta": half,
                        "logprobs": [],
                    }
            yield {"type": "response.output_item.done", **at, "item": item}
        yield {"type": "response.completed", "response": whole}


class Anthropic:
    def in_thread(self, body, stored):
        """The whole request. A thread keeps the prompt and tools, and goes on from each response only once."""
        if (earlier := body.get("thread", {}).get("previous_message_id")) is None:
            return body
        assert earlier in stored, "the thread is lost, or has gone on already"
        assert not {"system", "tools"} & body.keys(), "a thread's prompt and tools are given when it is made"
        kept = stored.pop(earlier)
        return kept | {"messages": [*kept["messages"], *body["messages"]]}

    def read(self, asked, stored):
        asked.body = self.in_thread(asked.body, stored)
        asked.prompt = words(asked.body.get("system"))
        asked.tools = [tool["name"] for tool in asked.body.get("tools", ())]
        for message in asked.body["messages"]:
            blocks = [] if isinstance(message["content"], str) else message["content"]
            if message["role"] == "assistant":
                assert not asked.waiting, "a call has no result"
                asked.waiting = [(block["id"], block["name"]) for block in blocks if block["type"] == "tool_use"]
                is_signed = blocks and (blocks[0].get("thinking"), blocks[0].get("signature")) == ("Hmm.", SIGNATURE)
                assert is_signed or not asked.waiting, "a call lacks its thinking"
                continue
            for block in (block for block in blocks if block["type"] == "tool_result"):
                asked.result(block["tool_use_id"], words(block["content"]))
            assert not asked.waiting, "the results are not in the next message"
            if text := words(message["content"]):
                asked.user(text)

    def whole(self, text, calls, number):
        content = [{"type": "thinking", "thinking": "Hmm.", "signature": SIGNATURE}]
        content += [{"type": "tool_use", "id": own, "name": name, "input": given} for own, name, given in calls]
        head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "scripted"}
        return head | {
            "content": content if calls else [*content, {"type": "text", "text": text}],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": READ, "output_tokens": WRITTEN},
        }

    def events(self, whole, body):
        usage = {"input_tokens": READ, "output_tokens": 1}
        yield {"type": "message_start", "message": whole | {"content": [], "stop_reason": None, "usage": usage}}
        for index, block in enumerate(whole["content"]):
            texts = [key for key in ("text", "thinking") if key in block]
            empty = dict.fromkeys(texts, "") | {k: v for k, v in {"input": {}, "signature": ""}.items() if k in block}
            yield {"type": "content_block_start", "index": index, "content_block": block | empty}
            deltas = [{"type": f"{key}_delta", key: half} for key in texts for half in halves(block[key])]
            if "input" in block:
                deltas = [{"type": "input_json_delta", "partial_json": h} for h in halves(json.dumps(block["input"]))]
            if "signature" in block:
                deltas.append({"type": "signature_delta", "signature": SIGNATURE})
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ended = {"stop_reason": whole["stop_reason"]}
        yield {"type": "message_delta", "delta": ended, "usage": {"output_tokens": WRITTEN}}
        yield {"type": "message_stop"}


class Gemini:
    def read(self, asked, stored):
        asked.prompt = words(asked.body.get("systemInstruction", {}).get("parts"))
        asked.tools = [each["name"] for tool in asked.body.get("tools", ()) for each in tool["functionDeclarations"]]
        for content in asked.body["contents"]:
            parts = content["parts"]
            if content["role"] == "model":
                assert not asked.waiting, "a call has no result"
                asked.waiting = [(part["functionCall"]["name"],) * 2 for part in parts if "functionCall" in part]
                assert not asked.waiting or parts[0].get("thoughtSignature") == SIGNATURE, "a call lacks its signature"
                continue
            for result in (part["functionResponse"] for part in parts if "functionResponse" in part):
                assert asked.waiting[:1] == [(result["name"],) * 2], "the results are out of order"
                asked.result(result["name"], json.dumps(result["response"]))
            assert not asked.waiting, "the results are not in the next message"
            if text := words(parts):
                asked.user(text)

    def whole(self, text, calls, number):
        parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls] or [
            {"text": text}
        ]
        parts[0]["thoughtSignature"] = SIGNATURE
        usage = {"promptTokenCount": READ, "candidatesTokenCount": WRITTEN, "totalTokenCount": READ + WRITTEN}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": "scripted"}

    def events(self, whole, body):
        candidate = whole["candidates"][0]
        if text := candidate["content"]["parts"][0].get("text"):
            first, second = halves(text)
            yield {"candidates": [{"content": {"role": "model", "parts": [{"text": first}]}}]}
            candidate = candidate | {"content": {"role": "model", "parts": [{"text": second}]}}
        yield whole | {"candidates": [candidate]}


APIS = {"/chat/completions": Chat(), "/responses": Responses(), "/v1/messages": Anthropic(), "enerateContent": Gemini()}


class VendorServer:
    """`script` takes an `Asked`, and returns text, a list of (tool, arguments) pairs, or a `Raw`.

    `between_events` is called before each event of a stream, with its number. If it returns true, the stream breaks.
    """

    def __init__(self, script):
        self.requests, self.refused, self.between_events = [], [], lambda number: None
        outer, numbers, stored = self, itertools.count(), {}

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                outer.requests.append(asked := Asked(self.path, body, dict(self.headers)))
                if (api := next((api for mark, api in APIS.items() if mark in self.path), None)) is None:
                    return self.send(script(asked))
                try:
                    api.read(asked, stored)
                    assert not asked.waiting, "a call has no result"
                except AssertionError as error:
                    outer.refused.append(str(error))
                    return self.send(Raw(400, json.dumps({"error": {"message": str(error)}})))
                if isinstance(answer := script(asked), Raw):
                    return self.send(answer)
                text, calls = (answer, []) if isinstance(answer, str) else (None, answer)
                whole = api.whole(text, [(f"call_{next(numbers)}", *call) for call in calls], next(numbers))
                if isinstance(api, Responses):
                    stored[body.get("conversation") or whole["id"]] = [*api.history(body, stored), *whole["output"]]
                if "thread" in body:
                    step = {"role": "assistant", "content": whole["content"]}
                    stored[whole["id"]] = asked.body | {"messages": [*asked.body["messages"], step]}
                if body.get("stream") or "streamGenerate" in self.path:
                    return self.stream(api.events(whole, body))
                return self.send(Raw(200, json.dumps(whole)))

            def send(self, raw):
                self.send_response(raw.status)
                for name, value in {"Content-Type": "application/json", **raw.headers}.items():
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(raw.body.encode())))
                self.end_headers()
                self.wfile.write(raw.body.encode())

            def stream(self, events):
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.send_header("Transfer-Encoding", "chunked")
                self.end_headers()
                for number, event in enumerate(events):
                    if outer.between_events(number):
                        break
                    name = f"event: {event['type']}\n" if "type" in event else ""
                    data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
                    self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
                self.wfile.write(b"0\r\n\r\n")

            def log_message(self, *args):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256

            def handle_error(self, request, address):
                """A client may hang up."""

        self._server = Server(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.origin = f"http://127.0.0.1:{self._server.server_port}"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
