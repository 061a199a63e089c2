"""The shape of a suite's `environment`, and the source of environments that each kind gives."""

from __future__ import annotations

from pathlib import Path
from typing import Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from qalab.config.files import is_file
from qalab.config.forms import Filled, Form, Names, Text, folder_of
from qalab.config.plugins import require_extra
from qalab.core.errors import ConfigError, unknown
from qalab.environments.source import EnvironmentSource
from qalab.runtime.context import Runtime
from qalab.runtime.function_field import FunctionText
from qalab.runtime.http import proxy_for
from qalab.runtime.user_code import FunctionRef
from qalab.targets.addresses import Headers, Url, expand, open_address, path_segment
from qalab.targets.command import Command, find_program
from qalab.targets.templates import Marks, placeholders


class StateForm(Form):
    tool: Filled | None = Field(None, description="A tool with no arguments that returns the state as JSON.")
    resource: Filled | None = Field(None, description="The URI of a resource that holds it as JSON.")

    @model_validator(mode="after")
    def _is_one(self) -> Self:
        if (self.tool is None) == (self.resource is None):
            raise ConfigError("give either 'tool' or 'resource'")
        return self


class McpForm(Form):
    """{{trial}} stands for an id, and {{folder}} for an empty folder, that are new for each trial."""

    command: Command | None = Field(None, description="The server and its arguments. It is started for each trial.")
    cwd: Filled = Field(".", description="The folder that it runs in.")
    env: dict[str, Text] = Field({}, description="Its environment variables. ${NAME} reads qalab's.")
    url: Url | None = Field(None, description="In place of a command: a server that speaks Streamable HTTP.")
    headers: Headers = Field({}, description="${NAME} reads the environment.")
    state: StateForm | None = Field(None, description="How the state is read.")
    set_up: Filled | None = Field(None, description="A tool that is called first, with any case's `state`.")
    clean_up: Filled | None = Field(None, description="A tool that is called last.")

    @model_validator(mode="after")
    def _fits(self, info: ValidationInfo) -> Self:
        if (self.command is None) == (self.url is None):
            raise ConfigError("give either 'command' or 'url'")
        for key in self.model_fields_set & ({"headers"} if self.command else {"cwd", "env"}):
            raise ConfigError(f"{key!r} is not for a server with a {'command' if self.command else 'url'}")
        for name in placeholders([self.command, self.env, self.url, self.headers]) - {"trial", "folder"}:
            raise ConfigError(unknown("placeholder", name, ["trial", "folder"]))
        if self.command and (folder := folder_of(info)):
            find_program(self.command[0], folder / self.cwd)
        return self

    @property
    def is_one_place(self) -> bool:
        """Whether nothing that we send tells one trial from another."""
        return self.url is not None and not placeholders([self.url, self.headers])

    def source(self, folder: Path, runtime: Runtime, owner: EnvironmentForm) -> EnvironmentSource:
        require_extra("mcp", "mcp", "an MCP server")
        from qalab.environments.mcp_client import Endpoint, McpSource, Program

        marks, cwd = Marks(("trial", "folder")), (folder / self.cwd).absolute()
        variables = {name: expand(marks.put(value), runtime) for name, value in self.env.items()}
        arguments = [find_program(self.command[0], cwd), *map(marks.put, self.command[1:])] if self.command else []
        headers = {name: marks.put(value) for name, value in self.headers.items()}
        address = open_address(marks.put(self.url), headers, runtime) if self.url else None

        def server(trial: str, own_folder: Path) -> Program | Endpoint:
            values = {"trial": trial, "folder": str(own_folder)}
            named = address.headers if address else variables
            filled = {name: marks.fill(value, values) for name, value in named.items()}
            if address is None:
                return Program([marks.fill(argument, values) for argument in arguments], cwd, filled)
            return Endpoint(
                url=marks.fill(str(address.url), values, path_segment),
                headers=filled,
                proxy=proxy_for(address.url),
                needs_session=self.is_one_place and owner.shared is False,
            )

        return McpSource(
            server=server,
            state_tool=self.state.tool if self.state else None,
            state_resource=self.state.resource if self.state else None,
            set_up=self.set_up,
            clean_up=self.clean_up,
            read_only=owner.read_only,
        )


class EnvironmentForm(Form):
    python: FunctionText | None = Field(None, description="FILE.py:CLASS, whose public methods are the tools.")
    sqlite: Filled | None = Field(None, description="A SQL script or a database, copied for each trial.")
    mcp: McpForm | None = None
    read_only: Names | None = Field(None, description="The tools with no side effects. All others count as writes.")
    shared: bool | None = Field(None, description="Whether trials share data, and so must run one at a time.")
    ignore: Names = Field([], description="Fields or paths of the state that comparisons leave out.")
    unordered: Names = Field([], description="Lists or mappings to compare without their order or keys.")

    @field_validator("sqlite")
    @classmethod
    def _is_a_file(cls, value: str, info: ValidationInfo) -> str:
        if value and (folder := folder_of(info)) and not is_file(folder / value):
            raise ConfigError(f"no such file: {value}")
        return value

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.python or self.sqlite) == bool(self.mcp):
            raise ConfigError("an environment has 'python', 'sqlite' or both, or else 'mcp'")
        return self

    def source(self, folder: Path, runtime: Runtime) -> EnvironmentSource:
        if self.mcp:
            return self.mcp.source(folder, runtime, self)
        from qalab.environments.python import PythonSource
        from qalab.environments.sqlite import SqliteSource

        kind = _class(FunctionRef.parse(self.python, folder)) if self.python else None
        if kind and not self.sqlite:
            return PythonSource(kind, self.read_only)
        return SqliteSource(folder / str(self.sqlite), kind, self.read_only)


def _class(reference: FunctionRef) -> type:
    if not isinstance(kind := reference.get(), type):
        raise ConfigError(f"{reference.name!r} is not a class", reference.path)
    return kind
