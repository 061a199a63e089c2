"""An agent that is a program, run once for each turn."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationInfo, WithJsonSchema, field_validator

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Filled, Json, Text, folder_of
from qalab.config.overwriting import note_read
from qalab.core.case import Scene
from qalab.core.codec import encode
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json
from qalab.core.protocols import Target
from qalab.core.suite import Variant
from qalab.core.transcript import Exchange
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime
from qalab.targets.addresses import expand
from qalab.targets.answers import is_answer, read_answer
from qalab.targets.base import with_cwd_moved
from qalab.targets.blame import failure
from qalab.targets.live import ChatHistory, LiveConfig, take_turn, trace_headers
from qalab.targets.processes import Process
from qalab.targets.templates import (
    OF_A_TRIAL,
    Marks,
    check_same_each_turn,
    check_template,
    fill,
    placeholders,
    reach_of,
)

SESSION_VARIABLE = "QALAB_SESSION_ID"
JSON_INPUT = {name: f"{{{{{name}}}}}" for name in ("input", "history", "session_id", "context", "vars")}
_SHELL_WORDS = {"|", "||", "&&", ";", "<", ">", ">>", "2>&1", "&"}
_STDIN_SCHEMA = {"anyOf": [{"enum": ["text", "json"]}, {"type": "object"}]}


def _split(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    words = shlex.split(value.replace("\\", "\\\\") if os.name == "nt" else value)
    if word := next((each for each in words if each in _SHELL_WORDS), None):
        raise ConfigError(f"no shell reads the command, so {word!r} would be an argument. Use a script, or a list")
    return words


Command = Annotated[list[Text], Field(min_length=1), BeforeValidator(_split)]


class CommandConfig(LiveConfig):
    capabilities = Capabilities(is_started=True, how_to_hand_over="put {{{{{name}}}}} in the target's `stdin`")

    cwd: Filled = Field(".", description="The folder that the program runs in.")
    command: Command = Field(description="The program and its arguments. No shell reads them.")
    stdin: Annotated[Json, WithJsonSchema(_STDIN_SCHEMA)] = Field("text", description="How the message is given.")
    env: dict[str, Text] = Field({}, description="Environment variables, which may hold placeholders and ${NAME}.")

    @field_validator("env")
    @classmethod
    def _known_placeholders(cls, value: dict[str, str]) -> dict[str, str]:
        check_same_each_turn(value, "an environment variable")
        return value

    @property
    def input_template(self) -> Any:
        return None if self.stdin == "text" else JSON_INPUT if self.stdin == "json" else self.stdin

    def placeholders(self) -> set[str]:
        return placeholders([self.input_template, self.env])

    def how_to_hand(self, name: str) -> str | None:
        way = super().how_to_hand(name)
        return f"{way} or `env`" if name in ("environment", *OF_A_TRIAL) else way

    @field_validator("cwd")
    @classmethod
    def _is_a_folder(cls, value: str, info: ValidationInfo) -> str:
        if (folder := folder_of(info)) and not (folder / value).is_dir():
            raise ConfigError(f"no such folder: {value}")
        return value

    @field_validator("command")
    @classmethod
    def _can_run(cls, value: list[str], info: ValidationInfo) -> list[str]:
        if placeholders(value):
            raise ConfigError("a command holds no placeholders: the message arrives on standard input")
        if (folder := folder_of(info)) and "cwd" in info.data:
            find_program(value[0], folder / info.data["cwd"])
            for word in value:
                note_read(folder / info.data["cwd"] / word.rpartition("=")[2])
        return value

    @field_validator("stdin")
    @classmethod
    def _known_input(cls, value: Any) -> Any:
        if isinstance(value, str) and value not in ("text", "json"):
            raise ConfigError('expected text, json, or a mapping such as {question: "{{input}}"}')
        return value if isinstance(value, str) else check_template(value)

    @classmethod
    def moved(cls, config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
        return with_cwd_moved(config, relocate)

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return CommandTarget(self, variant, (folder / self.cwd).absolute(), runtime)


def find_program(name: str, folder: Path) -> str:
    """Links are not followed: a virtual environment's `python` is one."""
    is_path = Path(name).name != name
    if found := shutil.which(str((folder / name).absolute()) if is_path else name):
        return str(Path(found).absolute())
    if (folder / name).is_file():
        raise ConfigError(f"{name} is not executable" if is_path else f"{name} is not on PATH. Write ./{name}")
    raise ConfigError(f"no such program: {name}")


class CommandTarget:
    def __init__(self, config: CommandConfig, variant: Variant, folder: Path, runtime: Runtime) -> None:
        self.arguments = [find_program(config.command[0], folder), *config.command[1:]]
        self.template, self.reach = config.input_template, reach_of(config.placeholders(), variant)
        self.marks = Marks()
        self.variables = {name: expand(self.marks.put(value), runtime) for name, value in config.env.items()}
        self.folder, self.system_prompt, self.runtime = folder, variant.system_prompt, runtime
        self.caller = Caller(runtime, "the agent", None, resend=config.resend)

    def converse(self, scene: Scene) -> CommandConversation:
        return CommandConversation(self, scene, {})


class CommandConversation:
    """`variables` are set for the program, over the target's own."""

    def __init__(self, target: CommandTarget, scene: Scene, variables: dict[str, str]) -> None:
        self._target, self._memory, self._variables = target, ChatHistory(scene, target.system_prompt), variables

    async def send(self, text: str) -> Exchange:
        return self._memory.remember(await take_turn(self._target.caller, text, lambda: self._run(text)))

    async def _run(self, text: str) -> Exchange:
        target, runtime, process = self._target, self._target.runtime, Process()
        values = self._memory.offered(text)
        stdin = text if target.template is None else encode(fill(target.template, values)) + "\n"
        environment = {**os.environ, SESSION_VARIABLE: str(self._memory.session_id)}
        environment |= {name: target.marks.fill(value, values) for name, value in target.variables.items()}
        environment |= {name.upper(): value for name, value in trace_headers(self._memory.scene).items()}
        environment |= self._variables
        try:
            status = await process.run(target.arguments, stdin.encode(errors="replace"), target.folder, environment)
        finally:
            if process.errors.strip():
                runtime.log.info("the agent wrote to standard error:\n%s", process.errors)
        output = process.output.decode("utf-8-sig", errors="replace")
        if status:
            how = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
            raise failure(f"the agent {how}", process.errors.strip() or output, runtime.redactor)
        return read_answer(text, answer if is_answer(answer := as_json(output)) else output.rstrip("\r\n"))
