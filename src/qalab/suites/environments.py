"""A suite's `environment`: from a file's entry to a variant, and from there to the run's world."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from qalab.config.capabilities import TOOL_WAYS, WAYS, capabilities_of, has_gateway
from qalab.config.documents import Node
from qalab.config.plugins import require_extra
from qalab.core.codec import digest
from qalab.core.protocols import Target
from qalab.core.suite import Tool, Variant
from qalab.environments.trial import InWorld
from qalab.environments.world import World
from qalab.runtime.context import Runtime
from qalab.runtime.function_field import function_moved
from qalab.targets.base import with_cwd_moved

if TYPE_CHECKING:
    from qalab.environments.mcp_server import McpServer
    from qalab.suites.environment_forms import EnvironmentForm


def with_environment(root: Node, variant: Variant) -> Variant:
    """The variant in the environment of the suite at `root`, if it has one."""
    if (node := root.child("environment")).value is None:
        return variant
    from qalab.suites.environment_forms import EnvironmentForm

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
    if "command" in config.get("mcp", ()):
        moved["mcp"] = with_cwd_moved(dict(config["mcp"]), relocate)
    return moved


def _form(variant: Variant) -> EnvironmentForm:
    from qalab.suites.environment_forms import EnvironmentForm

    return EnvironmentForm.model_validate(variant.environment)


def is_shared(variant: Variant, takes: frozenset[str]) -> bool:
    """Whether all its trials act on one place, outside this process."""
    form = _form(variant)
    if form.shared is not None:
        return form.shared
    is_unhanded = capabilities_of(variant).is_live and takes.isdisjoint(WAYS) and not has_gateway(variant)
    return is_unhanded or (form.mcp is not None and form.mcp.is_one_place)


async def open_world(variant: Variant, folder: Path, runtime: Runtime) -> World:
    """All of a run's variants have one."""
    key = f"world:{digest(variant.environment)}"
    if not isinstance(world := runtime.shared.get(key), World):
        form = _form(variant)
        world = World(form.source(folder, runtime), runtime, form.ignore)
        await world.start()
        runtime.shared[key] = world
    return world


def tools_in(variant: Variant, world: World) -> tuple[Tool, ...]:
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
    """`takes` is what the agent is handed."""
    world = await open_world(variant, folder, runtime)
    tools = tools_in(variant, world)
    if is_shared(variant, takes):
        world.take_turns()
    if not capabilities_of(variant).is_live:
        return InWorld(target=target, world=world, tools=tools, is_live=False, shows_all_calls=False)
    has_no_others = not has_gateway(variant) and bool(tools) and all(tool.in_environment for tool in tools)
    return InWorld(
        target=target,
        world=world,
        tools=world.tools,
        is_live=True,
        shows_all_calls=has_no_others and not takes.isdisjoint(TOOL_WAYS) and "database" not in takes,
        serve=_mcp_server(runtime).address_of if "mcp_url" in takes else None,
    )


def _mcp_server(runtime: Runtime) -> McpServer:
    require_extra("mcp", "mcp", "an MCP address for the agent")
    from qalab.environments.mcp_server import McpServer

    if not isinstance(server := runtime.shared.get("mcp server"), McpServer):
        server = runtime.shared["mcp server"] = McpServer(runtime)
    return server
