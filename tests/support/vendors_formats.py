"""Each vendor's requests, replies, errors and rules, as its documentation and its SDK's types give them.

`read` asserts the rules and returns the request in OpenAI chat format; `write` gives a `Said` the vendor's form.
"""

import base64
import json
from dataclasses import dataclass

from tests.support.chat_server import Raw

SIGNATURE = base64.b64encode(b"signed reasoning").decode()
THOUGHT = "Thinking it over."
READ, CACHED, WRITTEN, REASONING = 100, 80, 30, 20
"""The tokens of every reply. The cached ones are among those read, and the reasoning among those written."""


@dataclass
class Said:
    """`calls` holds (name, arguments) pairs. `ending` is "length", "blocked" or the vendor's own word."""

    text: str = ""
    calls: tuple = ()
    ending: str | None = None
    counted: bool = True

    def numbered_calls(self):
        return [(f"call_{name}_{index}", name, arguments) for index, (name, arguments) in enumerate(self.calls)]


def said(role, text):
    return {"role": role, "content": text}


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def chat_request(messages, tools, schema, max_tokens, temperature):
    """`tools` maps each name to its parameters."""
    return {
        "messages": messages,
        "tools": tools,
        "schema": schema,
        "max_tokens": max_tokens,
        "temperature": temperature,
    }


def nodes(schema):
    yield schema
    for child in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        yield from nodes(child)


def check_strict(schema):
    """OpenAI's and Groq's rules."""
    assert schema["type"] == "object"
    for node in nodes(schema):
        assert not {"allOf", "not"} & set(node)
        if node["type"] == "object":
            assert node["additionalProperties"] is False
            assert set(node["required"]) == set(node["properties"])


class Vendor:
    """`settings` are variables that it needs besides its key and address, and `pages` its answers to GET."""

    has_sdk, settings, pages = True, {}, {}


class OpenAI(Vendor):
    name, spec, answering = "openai", "openai:gpt-6-luna", "gpt-6-luna-2026-09-01"
    key_variable, address_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    base_path, path = "/v1", "/v1/responses"

    def key_in(self, headers):
        return headers.get("Authorization", "").removeprefix("Bearer ") or None

    def error(self, status, message="No.", code=None, headers=None):
        error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
        return Raw(status, json.dumps({"error": error}), headers or {})

    def read(self, body):
        assert body["model"] == self.spec.partition(":")[2]
        messages, open_calls, reasoned = [], [], False
        for item in body["input"]:
            if (kind := item.get("type", "message")) == "reasoning":
                reasoned = item["encrypted_content"] == SIGNATURE
            elif kind == "function_call":
                assert reasoned, "a call without the reasoning that led to it"
                open_calls.append(item["call_id"])
            elif kind == "function_call_output":
                open_calls.remove(item["call_id"])
                messages.append(said("tool", item["output"]))
                reasoned = False
            else:
                messages.append(said(item["role"].replace("developer", "system"), text_of(item["content"])))
        assert not open_calls
        wanted = body.get("text", {}).get("format")
        if wanted := None if wanted == {"type": "json_object"} else wanted:
            assert (wanted["type"], wanted["strict"], bool(wanted["name"])) == ("json_schema", True, True)
            check_strict(wanted["schema"])
        assert not any(tool["strict"] for tool in body.get("tools", ()))
        tools = {tool["name"]: tool["parameters"] for tool in body.get("tools", ())}
        schema = wanted and wanted["schema"]
        return chat_request(messages, tools, schema, body.get("max_output_tokens"), body.get("temperature"))

    def write(self, reply):
        summary = [{"type": "summary_text", "text": THOUGHT}]
        output = [{"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE}]
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            part = {"type": "refusal", "refusal": reply.text} if reply.ending == "refusal" else part
            output += [
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
            ]
        output += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            for id, name, arguments in reply.numbered_calls()
        ]
        body = {"id": "resp_1", "object": "response", "created_at": 1, "model": self.answering, "output": output}
        if reason := {"length": "max_output_tokens", "blocked": "content_filter"}.get(reply.ending):
            body |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
        elif reply.ending == "failed":
            body |= {"status": "failed", "error": {"code": "server_error", "message": "The model failed."}}
        else:
            body["status"] = "completed"
        usage = {
            "input_tokens": READ,
            "input_tokens_details": {"cached_tokens": CACHED},
            "output_tokens": WRITTEN,
            "output_tokens_details": {"reasoning_tokens": REASONING},
            "total_tokens": READ + WRITTEN,
        }
        return body | ({"usage": usage} if reply.counted else {})


class Groq(OpenAI):
    name, spec, answering = "groq", "groq:openai/gpt-oss-120b", "openai/gpt-oss-120b"
    key_variable, address_variable = "GROQ_API_KEY", "GROQ_BASE_URL"
    base_path, path = "", "/openai/v1/chat/completions"

    def read(self, body):
        assert body["model"] == self.spec.partition(":")[2]
        asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls", ())]
        assert asked == [message["tool_call_id"] for message in body["messages"] if message["role"] == "tool"]
        messages = [said(each["role"], each["content"]) for each in body["messages"] if each.get("content")]
        if wanted := body.get("response_format", {}).get("json_schema"):
            assert wanted["strict"] is True
            check_strict(wanted["schema"])
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", ())}
        schema = wanted and wanted["schema"]
        return chat_request(messages, tools, schema, body.get("max_tokens"), body.get("temperature"))

    def write(self, reply):
        message = {"role": "assistant", "content": reply.text or None, "reasoning": THOUGHT}
        if reply.calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for id, name, arguments in reply.numbered_calls()
            ]
        choice = {
            "index": 0,
            "message": message,
            "finish_reason": reply.ending or ("stop", "tool_calls")[bool(reply.calls)],
        }
        body = {"id": "chat_1", "object": "chat.completion", "created": 1, "model": self.answering, "choices": [choice]}
        usage = {
            "prompt_tokens": READ,
            "prompt_tokens_details": {"cached_tokens": CACHED},
            "completion_tokens": WRITTEN,
            "completion_tokens_details": {"reasoning_tokens": REASONING},
            "total_tokens": READ + WRITTEN,
        }
        return body | ({"usage": usage} if reply.counted else {})


class OpenRouter(Groq):
    name, spec, answering = "openrouter", "openrouter:openai/gpt-oss-120b", "openai/gpt-oss-120b"
    key_variable, address_variable, has_sdk = "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", False
    base_path, path = "/api/v1", "/api/v1/chat/completions"
    DETAILS = [{"type": "reasoning.encrypted", "data": SIGNATURE}]

    def error(self, status, message="No.", code=None, headers=None, **metadata):
        error = {"code": status, "message": message, "metadata": metadata}
        return Raw(status, json.dumps({"error": error}), headers or {})

    def read(self, body):
        assert all(each["reasoning_details"] == self.DETAILS for each in body["messages"] if "tool_calls" in each)
        return super().read(body)

    def write(self, reply):
        body = super().write(reply)
        body["choices"][0]["message"]["reasoning_details"] = self.DETAILS
        return body


class Azure(Groq):
    name, spec, answering = "azure", "azure:gpt-4o", "gpt-4o-2024-11-20"
    key_variable, address_variable, has_sdk = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", False
    base_path, path = "/", "/openai/v1/chat/completions"

    def key_in(self, headers):
        return headers.get("api-key")


class Ollama(OpenAI):
    name, spec, answering = "ollama", "ollama:qwen3:8b", "qwen3:8b"
    key_variable, address_variable, has_sdk = None, "OLLAMA_HOST", False
    base_path, path, pages = "", "/api/chat", {"/api/version": {"version": "0.24.0"}}

    def error(self, status, message="No.", code=None, headers=None):
        return Raw(status, json.dumps({"error": message}), headers or {})

    def read(self, body):
        assert (body["model"], body["stream"], body["truncate"], body["shift"]) == (self.answering, False, False, False)
        calling = [each for each in body["messages"] if "tool_calls" in each]
        asked = [call["function"] for each in calling for call in each["tool_calls"]]
        assert all(each["thinking"] == THOUGHT for each in calling)
        assert all(isinstance(function["arguments"], dict) for function in asked)
        assert [each["name"] for each in asked] == [m["tool_name"] for m in body["messages"] if m["role"] == "tool"]
        messages = [said(each["role"], each["content"]) for each in body["messages"] if each["content"]]
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in body.get("tools", ())}
        options = body["options"]
        return chat_request(messages, tools, body.get("format"), options.get("num_predict"), options.get("temperature"))

    def write(self, reply):
        message = {"role": "assistant", "content": reply.text, "thinking": THOUGHT}
        if reply.calls:
            message["tool_calls"] = [{"function": {"name": name, "arguments": given}} for name, given in reply.calls]
        body = {"model": self.answering, "message": message, "done": True, "done_reason": reply.ending or "stop"}
        return body | ({"prompt_eval_count": READ, "eval_count": WRITTEN} if reply.counted else {})


class Bedrock(Vendor):
    name, answering = "bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0"
    spec, settings = f"bedrock:{answering}", {"AWS_REGION": "eu-west-1"}
    key_variable, address_variable = "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
    base_path, path = "", f"/model/{answering.replace(':', '%3A')}/converse"
    THINKING = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}}

    def key_in(self, headers):
        """An API key, or the id of the key that signed."""
        given = headers.get("Authorization", "")
        return given.removeprefix("Bearer ").removeprefix("AWS4-HMAC-SHA256 Credential=").partition("/")[0]

    def error(self, status, message="No.", code=None, headers=None):
        kinds = {
            400: "Validation",
            401: "AccessDenied",
            424: "ModelError",
            429: "Throttling",
            503: "ServiceUnavailable",
        }
        named = {"x-amzn-ErrorType": f"{kinds.get(status, 'InternalServer')}Exception"}
        return Raw(status, json.dumps({"message": message}), named | (headers or {}))

    def read(self, body):
        messages, open_calls = [said("system", text_of(body["system"]))] if body.get("system") else [], []
        for message in body["messages"]:
            blocks = message["content"]
            results = [block["toolResult"] for block in blocks if "toolResult" in block]
            assert [result["toolUseId"] for result in results] == open_calls, "results follow their calls at once"
            if open_calls := [block["toolUse"]["toolUseId"] for block in blocks if "toolUse" in block]:
                assert blocks[0] == self.THINKING
            messages += [said("tool", text_of(result["content"])) for result in results]
            messages += [said(message["role"], block["text"]) for block in blocks if "text" in block]
        listed = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", ())]
        wanted, config = body.get("outputConfig"), body.get("inferenceConfig", {})
        schema = wanted and json.loads(wanted["textFormat"]["structure"]["jsonSchema"]["schema"])
        tools = {tool["name"]: tool["inputSchema"]["json"] for tool in listed}
        return chat_request(messages, tools, schema, config.get("maxTokens"), config.get("temperature"))

    def write(self, reply):
        content = [self.THINKING, *([{"text": reply.text}] if reply.text else [])]
        content += [
            {"toolUse": {"toolUseId": id, "name": name, "input": arguments}}
            for id, name, arguments in reply.numbered_calls()
        ]
        endings = {
            None: "tool_use" if reply.calls else "end_turn",
            "length": "max_tokens",
            "blocked": "content_filtered",
        }
        usage = {"inputTokens": READ - CACHED, "cacheReadInputTokens": CACHED, "outputTokens": WRITTEN}
        return {
            "output": {"message": {"role": "assistant", "content": content}},
            "stopReason": endings.get(reply.ending, reply.ending),
            "usage": usage | {"totalTokens": READ + WRITTEN},
        }


class Anthropic(Vendor):
    name, spec, answering = "anthropic", "anthropic:claude-sonnet-5-5", "claude-sonnet-5-5"
    key_variable, address_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    base_path, path = "", "/v1/messages"

    def key_in(self, headers):
        return headers.get("x-api-key") or headers.get("Authorization", "").removeprefix("Bearer ")

    def error(self, status, message="No.", code=None, headers=None):
        kinds = {400: "invalid_request", 401: "authentication", 429: "rate_limit", 529: "overloaded"}
        error = {"type": f"{kinds.get(status, 'api')}_error", "message": message}
        return Raw(status, json.dumps({"type": "error", "error": error}), headers or {})

    def read(self, body):
        assert body["model"] == self.spec.partition(":")[2]
        assert not body.get("stream")
        messages, open_calls = [said("system", text_of(body["system"]))] if body.get("system") else [], []
        for message in body["messages"]:
            blocks = message["content"]
            assert blocks
            results = [block for block in blocks if block["type"] == "tool_result"]
            assert [result["tool_use_id"] for result in results] == open_calls, "results follow their calls at once"
            if open_calls := [block["id"] for block in blocks if block["type"] == "tool_use"]:
                assert blocks[0] == {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
            messages += [said("tool", text_of(result["content"])) for result in results]
            messages += [said(message["role"], block["text"]) for block in blocks if block["type"] == "text"]
        if wanted := body.get("output_config", {}).get("format"):
            assert wanted["type"] == "json_schema"
            for node in nodes(wanted["schema"]):
                assert not {"oneOf", "not", "minimum", "maximum", "minLength", "maxLength"} & set(node)
                assert node.get("minItems", 0) <= 1
                assert node.get("type") != "object" or node["additionalProperties"] is False
        tools = {tool["name"]: tool["input_schema"] for tool in body.get("tools", ())}
        return chat_request(messages, tools, wanted and wanted["schema"], body["max_tokens"], body.get("temperature"))

    def write(self, reply):
        content = [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}]
        content += [{"type": "text", "text": reply.text}] if reply.text else []
        content += [
            {"type": "tool_use", "id": id, "name": name, "input": arguments}
            for id, name, arguments in reply.numbered_calls()
        ]
        endings = {None: "tool_use" if reply.calls else "end_turn", "length": "max_tokens", "blocked": "refusal"}
        body = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.answering, "content": content}
        body["stop_reason"] = endings.get(reply.ending, reply.ending)
        if reply.ending == "blocked":
            body["stop_details"] = {"type": "refusal", "category": "cyber", "explanation": "Against the usage policy."}
        usage = {"cache_read_input_tokens": CACHED, "cache_creation_input_tokens": 8, "output_tokens": WRITTEN}
        return body | {"usage": usage | {"input_tokens": READ - CACHED - 8}}


class Gemini(Vendor):
    name, spec, answering = "gemini", "gemini:gemini-3.8-flash", "gemini-3.8-flash-001"
    key_variable, address_variable = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    base_path, path = "", "/v1beta/models/gemini-3.8-flash:generateContent"
    KEYWORDS = set(
        "$id $defs $ref $anchor type format title description enum items prefixItems minItems maxItems minimum maximum "
        "anyOf oneOf properties additionalProperties required propertyOrdering".split()
    )

    def key_in(self, headers):
        return headers.get("x-goog-api-key")

    def error(self, status, message="No.", code=None, headers=None, **details):
        """`details` maps the name of a google.rpc message to its fields."""
        names = {400: "INVALID_ARGUMENT", 401: "UNAUTHENTICATED", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
        listed = [{"@type": f"type.googleapis.com/google.rpc.{name}", **fields} for name, fields in details.items()]
        error = {"code": status, "message": message, "status": names.get(status, "INTERNAL"), "details": listed}
        return Raw(status, json.dumps({"error": error}), headers or {})

    def read(self, body):
        system, config = body.get("systemInstruction"), body.get("generationConfig", {})
        messages, open_calls = [said("system", text_of(system["parts"]))] if system else [], []
        for content in body["contents"]:
            parts, role = content["parts"], {"user": "user", "model": "assistant"}[content["role"]]
            assert parts
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            assert [result["name"] for result in results] == open_calls, "results follow their calls at once"
            calls = [part for part in parts if "functionCall" in part]
            assert not calls or calls[0]["thoughtSignature"] == SIGNATURE
            open_calls = [part["functionCall"]["name"] for part in calls]
            messages += [said("tool", *result["response"].values()) for result in results]
            messages += [said(role, part["text"]) for part in parts if part.get("text") and not part.get("thought")]
        if schema := config.get("responseJsonSchema"):
            assert config["responseMimeType"] == "application/json"
            assert all(set(node) <= self.KEYWORDS for node in nodes(schema))
        declared = [function for tool in body.get("tools", ()) for function in tool["functionDeclarations"]]
        # Google's JSON takes a field's name in either spelling.
        tools = {each["name"]: each.get("parametersJsonSchema") or each["parameters_json_schema"] for each in declared}
        return chat_request(messages, tools, schema, config.get("maxOutputTokens"), config.get("temperature"))

    def write(self, reply):
        calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in reply.calls]
        if calls:
            calls[0]["thoughtSignature"] = SIGNATURE
        parts = [{"text": THOUGHT, "thought": True}, *([{"text": reply.text}] if reply.text else []), *calls]
        ending = {None: "STOP", "length": "MAX_TOKENS", "blocked": "SAFETY"}.get(reply.ending, reply.ending)
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": ending}
        usage = {
            "promptTokenCount": READ,
            "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": WRITTEN - REASONING,
            "thoughtsTokenCount": REASONING,
            "totalTokenCount": READ + WRITTEN,
        }
        body = {"candidates": [candidate], "modelVersion": self.answering}
        return body | ({"usageMetadata": usage} if reply.counted else {})


class Vertex(Gemini):
    name, spec = "vertex", "vertex:gemini-3.8-flash"
    key_variable, address_variable = "GOOGLE_API_KEY", "GOOGLE_VERTEX_BASE_URL"
    path = "/v1beta1/publishers/google/models/gemini-3.8-flash:generateContent"


VENDORS = {
    vendor.name: vendor
    for vendor in (OpenAI(), Anthropic(), Groq(), Gemini(), Vertex(), Ollama(), Azure(), Bedrock(), OpenRouter())
}
