"""The promptfoo providers that are no model: echo, an HTTP endpoint, a Python or JavaScript file, and a program."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from pydantic import Field

from qalab.config.forms import Filled, Json
from qalab.core.case import Scene
from qalab.core.codec import as_text, encode
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json, dig, map_leaves
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Exchange
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.runtime.http import Http, host_of
from qalab.runtime.scripts import Raised, Scripts, is_python, script_file
from qalab.runtime.templating import render
from qalab.targets.addresses import open_address
from qalab.targets.answers import read_answer
from qalab.targets.base import with_cwd_moved
from qalab.targets.blame import failure
from qalab.targets.endpoint import HttpSession
from qalab.targets.live import LiveConfig, take_turn
from qalab.targets.processes import Process
from qalab.targets.templated import for_code, template_values

NODE_PROCESSES = 8
PLAIN_PATH = re.compile(r"json((?:\??\.(?!length\b)\w+|\[\d+\])*)")
"""A `transformResponse` that only picks a value, and so needs no Node."""
_VALUE = re.compile(r"\{\{-?(.+?)-?\}\}")
_IN_QUOTES = re.compile(r'"(?:\{\{.*?\}\}|\\.|[^"\\])*+"')


class PromptfooConfig(LiveConfig):
    promptfoo: Filled = Field(description="The provider: echo, http, file://FILE or exec:COMMAND.")
    config: dict[str, Json] = Field({}, description="The provider's settings, as promptfoo takes them.")
    unsupported: Filled | None = Field(None, description="Why it cannot be called. Its trials are inconclusive.")
    cwd: Filled = Field(".", description="The folder that its paths are relative to.")

    def placeholders(self) -> set[str]:
        return {"vars"}

    @classmethod
    def moved(cls, config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
        return with_cwd_moved(config, relocate)

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return Provider(self, (folder / self.cwd).absolute(), runtime)


class Provider:
    reach = Reach()

    def __init__(self, form: PromptfooConfig, folder: Path, runtime: Runtime) -> None:
        self.form, self.folder, self.runtime = form, folder, runtime
        self.scripts, host = Scripts(folder, NODE_PROCESSES), None
        if form.promptfoo == "http" and not form.unsupported:
            self.address = open_address(form.config["url"], form.config.get("headers", {}), runtime)
            self.http, host = Http(self.address.url, {}, runtime), host_of(self.address.url)
        elif is_python(form.promptfoo) and not form.unsupported:
            self.scripts.python(form.promptfoo, "call_api")
        self.caller = Caller(runtime, "the agent", host, resend=form.resend)

    def converse(self, scene: Scene) -> ProviderCall:
        return ProviderCall(self, scene)


class ProviderCall:
    def __init__(self, provider: Provider, scene: Scene) -> None:
        self._provider, self._form, self._scene = provider, provider.form, scene

    async def send(self, text: str) -> Exchange:
        if self._form.unsupported:
            return Exchange(text, ending=Ending(Cause.UNSUPPORTED, f"not supported: {self._form.unsupported}"))
        return await take_turn(self._provider.caller, text, lambda: self._attempt(text))

    async def _attempt(self, text: str) -> Exchange:
        redactor = self._provider.runtime.redactor
        try:
            answer = await self._answer(text)
        except Raised as error:
            raise failure("the agent raised an exception", str(error), redactor) from None
        except ConfigError as error:
            raise Fault(Cause.BAD_REQUEST, str(error)) from None
        if error_text := dig(answer, "error"):
            raise failure("the agent reported an error", as_text(error_text), redactor)
        if (output := dig(answer, "output")) is None:
            raise Fault(Cause.MALFORMED_REPLY, "the provider's answer has no 'output'")
        usage = {f"{kind}_tokens": dig(answer, "tokenUsage", kind) for kind in ("total", "prompt", "completion")}
        exchange = read_answer(text, {"text": output if isinstance(output, str) else encode(output), "usage": usage})
        return exchange if isinstance(output, str) else replace(exchange, declared={"structured": True})

    async def _answer(self, prompt: str) -> Any:
        name, scripts = self._form.promptfoo, self._provider.scripts
        options, context = {"id": name, "config": self._form.config}, {"vars": for_code(self._scene.vars)}
        if name == "echo":
            return {"output": prompt}
        if name == "http":
            return await self._request(prompt)
        if is_python(name):
            return await scripts.run(name, "call_api", {"prompt": prompt, "options": options, "context": context})
        if script_file(name):
            async with scripts.places:
                return await scripts.javascript(name, {"prompt": prompt, "context": context}, options)
        process = Process()
        arguments = [*shlex.split(name.removeprefix("exec:")), prompt, encode(options), encode(context)]
        if status := await process.run(arguments, b"", self._provider.folder, os.environ):
            raise failure(f"the agent exited with status {status}", process.errors, self._provider.runtime.redactor)
        return {"output": process.output.decode(errors="replace").strip()}

    async def _request(self, prompt: str) -> Any:
        provider, config, address = self._provider, self._form.config, self._provider.address
        filled = [config.get("body"), config.get("queryParams", {})]
        given = template_values(filled, self._scene, prompt, provider.runtime) | {"prompt": prompt}
        body = _json_from(filled[0], given) if isinstance(filled[0], str) else render(filled[0], given)
        query = render(filled[1], given)
        url = address.url.update_query({name: as_text(value) for name, value in query.items()})
        session = HttpSession(provider.http, provider.runtime)
        async with session.request(url, address.headers, map_leaves(body, _parsed), runs_agent=True) as reader:
            response = await reader.whole()
        text = response.text
        data, transform = as_json(text), config.get("transformResponse", "").strip()
        if not transform or transform == "text":
            return {"output": text if transform or data is None else data}
        if path := PLAIN_PATH.fullmatch(transform):
            found = dig(data, *(int(step) if step.isdecimal() else step for step in re.findall(r"\w+", path[1])))
        else:
            values = {"json": data, "text": text, "context": {"response": {"status": response.status}}}
            try:
                async with provider.scripts.places:
                    found = await provider.scripts.javascript(transform, values)
            except Raised as error:
                raise Fault(Cause.MALFORMED_REPLY, f"transformResponse raised {error}") from None
        if found is None:
            raise Fault(Cause.MALFORMED_REPLY, f"transformResponse finds nothing in the reply: {transform[:80]}")
        return found if isinstance(found, dict) and ("output" in found or "error" in found) else {"output": found}


def _json_from(template: str, values: dict[str, Any]) -> Any:
    """A body that is JSON only once it is filled. A value is escaped where the template has quotes round it."""
    quoted = _IN_QUOTES.sub(lambda text: _VALUE.sub(r"{{ (\1) | in_quotes }}", text[0]), template)
    if (body := as_json(render(quoted, values))) is None:
        raise ConfigError("the provider's body is not JSON once it is filled")
    return body


def _parsed(value: Any) -> Any:
    """As in promptfoo, a text that holds a JSON list or object is sent as one, so that a chat prompt arrives whole."""
    return data if isinstance(value, str) and isinstance(data := as_json(value), dict | list) else value
