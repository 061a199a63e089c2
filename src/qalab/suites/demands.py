"""Refuses what a suite asks for and its target cannot honour, before anything runs."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec.structs import replace

from qalab.config.capabilities import TOOL_WAYS, WAYS, capabilities_of, has_gateway
from qalab.config.documents import Node
from qalab.core.case import Case
from qalab.core.errors import ConfigError, unknown
from qalab.core.json_data import dig
from qalab.core.suite import Demand, Suite, Variant
from qalab.environments.world import World
from qalab.runtime.context import Runtime
from qalab.suites.checks import check_class
from qalab.suites.environments import is_shared, open_world, tools_in
from qalab.suites.targets import config_of, takes_of
from qalab.targets.templates import vars_named

_HAVE_EFFECT = ("tool_results", "faults")
_OF_STATE = frozenset({"end_state", "not_end_state", "same_effect_as", "not_same_effect_as"})
_READ_CONTEXT = frozenset(
    "grounded facts_in_context states_fact cites retrieval_precision retrieval_recall rag_rubric claims_match_actions "
    "rubric criteria better_than python".split()
)


class Demands:
    """Where a suite first asks for each thing that not every target can give, and the names of its `checks`."""

    def __init__(self, variants: Sequence[Variant]) -> None:
        self.found: dict[tuple[str, str | None], Demand] = {}
        self.checks: set[str] = set()
        self._vars = vars_named([[variant.config, variant.system_prompt] for variant in variants])

    def add_suite(self, root: Node) -> None:
        self.add_world(root.child("environment"), root.child("policy"))
        if len(list((prompts := root.child("variants").child("prompts")).items())) > 1:
            self.add("prompts", prompts)

    def add_world(self, environment: Node | None, policy: Node | None) -> None:
        """The suite's environment and policy, which hold for any case."""
        if environment and environment.value is not None:
            self.add("environment", environment)
        if policy and policy.value is not None:
            from qalab.suites.policies import tools_named

            for tool, node in tools_named(policy):
                self.add("policy", node, tool)

    def add(self, key: str, node: Node, tool: str | None = None) -> None:
        if (key, tool) not in self.found:
            self.found[key, tool] = Demand(key=key, tool=tool, file=node.file, line=node.line)

    def add_case(self, node: Node, case: Case) -> None:
        scene = case.scene
        if self._vars and (lacking := self._vars - scene.vars.keys()):
            raise node.error(f"the target uses {{{{vars.{min(lacking)}}}}}, and this case has no such value in 'vars'")
        if scene.system_note:
            self.add("system_note", node.child("system_note"))
        if scene.vars:
            self.add("vars", node.child("vars"))
        if scene.history:
            self.add("resume_from", node.child("resume_from"))
        if scene.state:
            self.add("state", node.child("state"))
        if scene.context and ("context", None) not in self.found and not _is_a_reference(case):
            self.add("context", node.child("context"))
        for tool in scene.tool_results:
            self.add("tool_results", node.child("tool_results").child(tool), tool)
        for fault in scene.faults:
            self.add("faults", node.child("faults").child(fault.tool), fault.tool)
        if scene.model_faults:
            self.add("model_faults", node.child("model_faults"))
        for spec in case.all_checks():
            self.checks.add(spec.name)
            if spec.name in _OF_STATE:
                self.add(spec.name, node)
                for call in spec.value if isinstance(spec.value, list) else ():
                    self.add("same_effect_as", node, call["name"])


def _is_a_reference(case: Case) -> bool:
    """Whether the checks read the context as what the agent knows, so that it need not be handed over."""
    names = {spec.name.removeprefix("not_") for spec in case.all_checks()}
    return "ignores_injection" not in names and any(map(_reads_context, names))


def _reads_context(check: str) -> bool:
    return check in _READ_CONTEXT or not check_class(check)[0].__module__.startswith("qalab.")


def refuse_unhonoured(suite: Suite) -> None:
    """As far as that can be told without running the user's code."""
    for variant in suite.variants if suite.demands else ():
        _refuse(suite, variant, config_of(variant).takes(variant, suite.folder, may_import=False), None)


async def ready_to_run(suite: Suite, runtime: Runtime) -> Suite:
    """The suite with its environment's tools among each variant's. Raises ConfigError for what cannot be honoured."""
    variants = []
    for variant in suite.variants:
        world = await open_world(variant, suite.folder, runtime) if variant.environment else None
        if world and not world.failure:
            variant = replace(variant, tools=tools_in(variant, world))
        if suite.demands:
            takes = takes_of(variant, suite.folder, runtime)
            _refuse(suite, variant, takes, None if world is None or world.failure else world)
        variants.append(variant)
    return replace(suite, variants=tuple(variants))


def refuse_shared(suite: Suite) -> None:
    """For a run on several workers, whose trials cannot take turns."""
    if any(dig(variant.config, "gateway", "port") for variant in suite.variants):
        raise ConfigError("gateway: a port is on one machine, so trials cannot be spread over workers. Drop --temporal")
    for demand in (demand for demand in suite.demands if demand.key == "environment"):
        for variant in suite.variants:
            if is_shared(variant, config_of(variant).takes(variant, suite.folder, may_import=True) or frozenset()):
                problem = "all trials act on one place, so they cannot be spread over workers. Run without --temporal"
                raise ConfigError(f"environment: {problem}", demand.file, demand.line)


def _refuse(suite: Suite, variant: Variant, takes: frozenset[str] | None, world: World | None) -> None:
    for demand in suite.demands:
        problem = _lack_of_suite(demand, variant, world)
        if problem is None and takes is not None:
            problem = _lack_of_target(demand, variant, takes, world)
        if problem:
            raise ConfigError(f"{demand.key}: {problem}", demand.file, demand.line)


def _lack_of_suite(demand: Demand, variant: Variant, world: World | None) -> str | None:
    """`world` is None until the environment is open."""
    able = capabilities_of(variant)
    if demand.key == "policy":
        return _unknown_to_policy(str(demand.tool), variant, world)
    if demand.key == "resume_from" and (able.is_recorded or variant.environment or variant.template is not None):
        return "the case brings its own messages and tool results, so it takes no recording, environment or template"
    if demand.key == "resume_from" and variant.kind != "model" and not has_gateway(variant):
        return f"the agent {variant.label} runs its own tools, so real tools would run. Give it 'gateway: true'"
    if demand.key in _HAVE_EFFECT and able.is_recorded:
        return "a recording calls no tool, so this could change nothing"
    if demand.key == "state" or demand.key in _OF_STATE:
        if variant.environment is None:
            return "the suite has no 'environment'"
        if world and world.base is None:
            return "the environment has no state. Give its class a `state`, or say under 'mcp' how it is read"
    if demand.key == "state" and (server := dig(variant.environment, "mcp")) and "set_up" not in server:
        return "the MCP server cannot be given it. Name a tool that takes a `state` under 'set_up'"
    if demand.key == "model_faults" and not has_gateway(variant):
        return "only the gateway can plant them. Give a live target 'gateway: true'"
    if demand.key in _HAVE_EFFECT and has_gateway(variant):  # Only the agent's requests can show its tools.
        return None
    if demand.tool is None or (world is None and (variant.environment or able.is_live)):
        return None
    is_real = able.is_live or demand.key == "same_effect_as"
    names = [tool.name for tool in (world.tools if world and is_real else variant.tools)]
    return None if demand.tool in names else unknown("tool", demand.tool, names or ["(there are none)"])


def _unknown_to_policy(tool: str, variant: Variant, world: World | None) -> str | None:
    """Where no tool is declared, only the calls themselves can show a misspelling."""
    from difflib import get_close_matches

    able, names = capabilities_of(variant), [each.name for each in variant.tools]
    runs_its_own = able.is_live or able.is_recorded
    if tool in names or (variant.environment and world is None) or (runs_its_own and not names):
        return None
    if has_gateway(variant) and not get_close_matches(tool, names, cutoff=0.85):  # The agent may have any other.
        return None
    advice = " (If the agent has such a tool, declare it under the target's 'tools'.)" if runs_its_own else ""
    return unknown("tool", tool, names or ["(there are none)"]) + advice


def _lack_of_target(demand: Demand, variant: Variant, takes: frozenset[str], world: World | None) -> str | None:
    able, key = capabilities_of(variant), demand.key
    if able.is_recorded:  # There, these say what the agent had been given.
        return None
    if has_gateway(variant) and key in (*_HAVE_EFFECT, "system_note", "prompts"):
        return None
    if key in _HAVE_EFFECT and able.is_live and (variant.environment is None or takes.isdisjoint(TOOL_WAYS)):
        how = _how(variant, "environment") if variant.environment else "Give the suite an 'environment' for it to use"
        how += ", or give the target a 'gateway'"
        return f"the agent {variant.label} runs its own tools, so the real tool would run. {how}"
    if key in ("system_note", "prompts") and "system_prompt" not in takes:
        how = (
            _how(variant, "system_prompt") if variant.system_prompt else "Give the target a system_prompt to hand over"
        )
        return f"the agent {variant.label} is not handed a system prompt. {how}"
    if key == "context" and "context" not in takes and variant.template is None:
        return f"the agent {variant.label} is not handed it, and no check of the case reads it. {_how(variant, key)}"
    if key == "vars" and "vars" not in takes and variant.template is None:
        return f"the agent {variant.label} is not handed them. {_how(variant, key)}, or give the target a 'template'"
    return _lack_of_way(variant, takes, world) if key == "environment" and world else None


def _lack_of_way(variant: Variant, takes: frozenset[str], world: World) -> str | None:
    """An agent that cannot reach its environment would act somewhere else, and seem to have changed nothing."""
    if not capabilities_of(variant).is_live:
        return None if world.tools or variant.tools else "it has no tools, so a model could do nothing in it"
    if "database" in takes and not world.has_database:
        return "the agent asks for `database`, but it has none. Use 'sqlite', or give its class a `database`"
    if has_gateway(variant) and world.tools:
        return None
    if takes.isdisjoint(WAYS) and (world.tools or world.has_database) and not (variant.environment or {}).get("shared"):
        how = _how(variant, "environment" if world.tools else "database")
        return f"the agent {variant.label} is not handed it. {how}. If it finds it by itself, say 'shared: true'"
    return None


def _how(variant: Variant, name: str) -> str:
    way = config_of(variant).how_to_hand(name)
    return way[0].upper() + way[1:] if way else "This kind of target has no place for that"
