"""A suite's `environment`: from a file's entry to a variant, and from there to the run's world."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from msgspec.structs import replace
from pydantic import Field, ValidationInfo, field_validator, model_validator

from qalab.config.capabilities import capabilities_of
from qalab.config.documents import Node
from qalab.config.files import is_file
from qalab.config.forms import ONE_OR_MORE, Filled, Form, folder_of
from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.core.protocols import Target
from qalab.core.suite import MockTool, Variant
from qalab.environments.source import EnvironmentSource
from qalab.environments.world import InWorld, World
from qalab.runtime.context import Runtime
from qalab.runtime.function_field import FunctionText, function_moved
from qalab.runtime.user_code import FunctionRef

Names = Annotated[list[Filled], ONE_OR_MORE]

TOOL_WAYS = frozenset({"environment", "mcp_url"})
WAYS = TOOL_WAYS | {"database"}
"""The names under which a live agent can be handed its environment."""


class EnvironmentForm(Form):
    python: FunctionText | None = Field(None, description="FILE.py:CLASS, whose public methods are the tools.")
    sqlite: Filled | None = Field(None, description="A SQL script or a database, copied for each trial.")
    read_only: Names | None = Field(None, description="The tools that change nothing. All others are taken to.")
    shared: bool | None = Field(None, description="Whether all trials act on one place, and so must take turns.")
    ignore: Names = Field([], description="Fields or paths of the state that comparisons leave out.")
    unordered: Names = Field([], description="Lists or mappings whose entries are compared by content alone.")

    @field_validator("sqlite")
    @classmethod
    def _is_a_file(cls, value: str, info: ValidationInfo) -> str:
        if value and (folder := folder_of(info)) and not is_file(folder / value):
            raise ConfigError(f"no such file: {value}")
        return value

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if not (self.python or self.sqlite):
            raise ConfigError("an environment needs 'python' or 'sqlite'")
        return self

    def source(self, folder: Path, runtime: Runtime) -> EnvironmentSource:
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


def with_environment(root: Node, variant: Variant) -> Variant:
    """The variant in the environment of the suite at `root`, if it has one."""
    if (node := root.child("environment")).value is None:
        return variant
    if capabilities_of(variant).is_recorded:
        raise node.error("environment: a recording acts on no environment. Give the suite a model or a live agent")
    if not isinstance(node.value, dict):
        raise node.error("environment: expected a mapping such as 'python: shop.py:Shop'")
    return replace(variant, environment=node.fill(EnvironmentForm).model_dump(mode="json", exclude_defaults=True))


def environment_moved(config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
    """The same environment for a suite in another folder."""
    moved = dict(config)
    if "python" in config:
        moved["python"] = function_moved(config["python"], relocate)
    if "sqlite" in config:
        moved["sqlite"] = relocate(config["sqlite"])
    return moved


async def open_world(variant: Variant, folder: Path, runtime: Runtime) -> World:
    """All of a run's variants have one."""
    key = f"world:{digest(variant.environment)}"
    if not isinstance(world := runtime.shared.get(key), World):
        form = EnvironmentForm.model_validate(variant.environment)
        world = World(form.source(folder, runtime), runtime, form.ignore)
        await world.start()
        if form.shared:
            world.take_turns()
        runtime.shared[key] = world
    return world


def tools_in(variant: Variant, world: World) -> tuple[MockTool, ...]:
    """A model's mock tool takes the place of the environment's tool of that name."""
    own = {tool.name: tool for tool in variant.tools if not tool.in_environment}
    real = {tool.name: tool for tool in world.tools}
    return tuple((own | real if capabilities_of(variant).is_live else real | own).values())


def as_written(variants: Iterable[Variant]) -> list[Variant]:
    """Without the tools that their environment turned out to have."""
    return [replace(each, tools=tuple(tool for tool in each.tools if not tool.in_environment)) for each in variants]


async def place_in_world(
    target: Target, variant: Variant, takes: frozenset[str], folder: Path, runtime: Runtime
) -> Target:
    """`takes` is what the agent can be handed."""
    world, is_live = await open_world(variant, folder, runtime), capabilities_of(variant).is_live
    tools = tools_in(variant, world)
    if not is_live:
        return InWorld(target, world, tools, is_live=False, shows_all_calls=False)
    if takes.isdisjoint(WAYS):
        world.take_turns()
    has_no_others = bool(tools) and all(tool.in_environment for tool in tools)
    shows_all_calls = has_no_others and not takes.isdisjoint(TOOL_WAYS) and "database" not in takes
    return InWorld(target, world, world.tools, is_live=True, shows_all_calls=shows_all_calls)
