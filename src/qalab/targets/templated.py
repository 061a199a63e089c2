"""Puts each message into a prompt template before any kind of target gets it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qalab.config.parsing import parse_yaml
from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.json_data import as_json
from qalab.core.protocols import Closable, Conversation, Paced, Reach, Restorable, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Ending, Evidence, Exchange, Message
from qalab.runtime.context import Runtime
from qalab.runtime.scripts import Raised, Scripts, script_file
from qalab.runtime.templating import AsTyped, env_names, has_marks, render
from qalab.targets.python import as_data

PREFIX, SUFFIX, OUTPUT, UNSUPPORTED = "__prefix", "__suffix", "__providerOutput", "__unsupported"
"""Variables that say how a case is played: text round the prompt, a ready reply, and why it cannot be played."""
MEANT = "__meant"
"""The variables that are kept as typed, such as `19.50`, as the numbers and booleans that YAML makes of them."""
MAX_FUNCTION_SECONDS = 60


def for_code(values: Mapping[str, Any]) -> dict[str, Any]:
    """A case's variables as its user's code gets them."""
    return {name: value for name, value in values.items() if not name.startswith("__")} | dict(values.get(MEANT, {}))


def for_templates(values: Mapping[str, Any]) -> dict[str, Any]:
    meant = values.get(MEANT, {})
    return {**values, **{name: AsTyped(values[name], meant[name]) for name in meant if isinstance(values[name], str)}}


def template_values(template: Any, scene: Scene, text: str, runtime: Runtime) -> dict[str, Any]:
    names, given = env_names(template), scene.vars.get("env", {})
    env = {name: runtime.settings.get(name) for name in names} | given if isinstance(given, dict) else given
    return {"input": text, "context": "\n\n".join(scene.context), **for_templates(scene.vars), "env": env}


class Templated:
    reach = Reach()

    def __init__(self, target: Target, variant: Variant, runtime: Runtime, folder: Path) -> None:
        self.target, self.variant, self.runtime = target, variant, runtime
        self._scripts = Scripts(folder, processes=2)

    async def prompt(self, scene: Scene, text: str) -> Any:
        template = self.variant.template
        if not script_file(template):
            return _filled(template, template_values(template, scene, text, self.runtime))
        given = for_code(scene.vars) or {"input": text}
        context = {"vars": given, "provider": {"id": self.variant.config.get("model"), "label": self.variant.name}}
        try:
            async with self._scripts.places, asyncio.timeout(MAX_FUNCTION_SECONDS):
                made = await self._scripts.run(template, "", {"context": context})
            made = as_data({"prompt": made})["prompt"]
        except TimeoutError:
            raise ConfigError(f"the prompt function ran past its limit of {MAX_FUNCTION_SECONDS} s") from None
        except (Raised, Fault) as error:
            raise ConfigError(f"the prompt function failed: {error}") from None
        if not made or not isinstance(made, str | list):
            raise ConfigError("a prompt function that returns neither a text nor a list of messages")
        values = template_values(made, scene, text, self.runtime)
        # What it returns is a template too, unless the marks in it may be a user's own text.
        return _filled("{{made}}", values | {"made": as_text(made)}) if has_marks(given) else _filled(made, values)

    def converse(self, scene: Scene) -> TemplatedConversation:
        return TemplatedConversation(self, scene)

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        return await self.target.estimate_seconds(system_prompt, calls) if isinstance(self.target, Paced) else None


class TemplatedConversation(Closable):
    def __init__(self, owner: Templated, scene: Scene) -> None:
        self._owner, self._scene = owner, scene
        self._inner: Conversation | None = None

    async def send(self, text: str) -> Exchange:
        scene, variant = self._scene, self._owner.variant
        try:
            if UNSUPPORTED in scene.vars:
                raise ConfigError(scene.vars[UNSUPPORTED])
            prompt = await self._owner.prompt(scene, text)
            if OUTPUT in scene.vars:
                reply = Message("assistant", as_text(scene.vars[OUTPUT]))
                return Exchange(as_text(prompt), (reply,), frozenset({Evidence.REPLY}))
            chat = _as_chat(prompt) if variant.kind == "model" else None
        except ConfigError as error:
            return Exchange(text, ending=Ending(Cause.UNSUPPORTED, f"not supported: {error.problem}"))
        system, said = chat or ("", [as_text(prompt)])
        if self._inner is None:
            note = "\n\n".join(filter(None, [system, scene.system_note])) or None
            # The template says where the context goes.
            self._inner = self._owner.target.converse(replace(scene, context=(), system_note=note))
            if isinstance(self._inner, Restorable):
                pairs = zip(said[:-1:2], said[1::2], strict=True)
                self._inner.restore([Exchange(asked, (Message("assistant", answer),)) for asked, answer in pairs])
        exchange = await self._inner.send(said[-1])
        return replace(exchange, preamble=(Message("system", system),)) if system else exchange

    async def close(self) -> None:
        if isinstance(self._inner, Closable):
            await self._inner.close()


def _filled(template: Any, values: Mapping[str, Any]) -> Any:
    """The texts of a chat are filled one by one, so that a quote in a value cannot break it."""
    if not isinstance(template, str):
        return render(template, values)
    text = f"{values.get(PREFIX, '')}{render(template, values)}{values.get(SUFFIX, '')}"
    return parse_yaml(text, Path()) if template.lstrip().startswith("- role:") else text


def _as_chat(prompt: Any) -> tuple[str, list[str]] | None:
    """The system text, and the user's and the assistant's in turn. None for a prompt that is no chat."""
    messages = as_json(prompt) if isinstance(prompt, str) else prompt
    if not (isinstance(messages, list) and messages and all(isinstance(m, dict) and "role" in m for m in messages)):
        return None
    if not all(isinstance(message.get("content"), str) for message in messages):
        raise ConfigError("a chat prompt with a message that is not plain text")
    system = [message["content"] for message in messages if message["role"] in ("system", "developer")]
    said = [message for message in messages if message["role"] not in ("system", "developer")]
    if [message["role"] for message in said] != ["user", *["assistant", "user"] * (len(said) // 2)]:
        raise ConfigError("a chat prompt that does not go from user to assistant in turn, and end with the user")
    return "\n\n".join(system), [message["content"] for message in said]
