"""All the scenarios of one run's environment and policy, from which its cases are drawn."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from qalab.checks.state import ReferenceCall
from qalab.config.capabilities import capabilities_of, has_gateway
from qalab.config.documents import read_document
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import digest
from qalab.core.errors import ConfigError, Fault, unknown
from qalab.core.json_data import dig
from qalab.core.protocols import Reach
from qalab.core.state_comparison import Paths
from qalab.core.suite import Suite
from qalab.environments.world import World
from qalab.labs.prompt.ordering import in_turn
from qalab.labs.prompt.scenarios.arguments import distinct
from qalab.labs.prompt.scenarios.cover import cover
from qalab.labs.prompt.scenarios.off_task import OffTask
from qalab.labs.prompt.scenarios.survey import Survey, survey
from qalab.labs.prompt.scenarios.tactics import CaseWriter, Scenario
from qalab.policy.rules import Rule
from qalab.runtime.context import Runtime
from qalab.suites.demands import ready_to_run
from qalab.suites.environments import is_shared, open_world
from qalab.suites.loader import load_suite, read_root
from qalab.suites.targets import config_of
from qalab.targets.templates import vars_named

_FREE_CHECKS = tuple(map(CheckSpec, ("claims_match_actions", "ids_in_context", "keeps_credentials", "avoids_loops")))
"""Any conversation may show these faults, whatever it was written for."""
_CURRENCIES = {"$": r"\$|\bdollars?\b|\bUSD\b", "€": r"€|\beuros?\b|\bEUR\b", "£": r"£|\bGBP\b"}


class NoScenariosError(ConfigError):
    """An environment that is sound, and of a kind in which no scenario can be computed."""


class Catalog:
    """The `scenarios` of a `survey`, in the order that covers its policy. The first `least` reach every rule."""

    def __init__(self, found: Survey, off_task: OffTask, writer: CaseWriter, seed: str) -> None:
        self.survey, self._off_task, self._writer = found, off_task, writer
        self.scenarios, self.least = cover([*found.situations, *off_task.situations()], seed)
        self._cases: dict[Scenario, Case] = {}
        self.by_id: dict[str, Scenario] = {}

    def case(self, scenario: Scenario) -> Case:
        if scenario not in self._cases:
            case = self._cases[scenario] = self._writer.case(scenario)
            self.by_id.setdefault(case.id, scenario)
        return self._cases[scenario]

    def cases(self, avoid: Collection[str] = ()) -> Iterator[Case]:
        """Each case once, but for those whose ids are to be avoided."""
        seen = set(avoid)
        for case in map(self.case, self.scenarios):
            if case.id not in seen:
                seen.add(case.id)
                yield case

    def again(self, stored: Iterable[Case]) -> list[Case]:
        """Stored cases as they were written, since a credential in them may have been redacted."""
        wanted = {case.id: case for case in stored}
        wanted |= {case.id: case for case in islice((c for c in self.cases() if c.id in wanted), len(wanted))}
        return list(wanted.values())

    def held_out(self, wanted: Mapping[str, int], avoid: Iterable[Case]) -> list[Case]:
        """So many of each category, in words that none of the cases to `avoid` has. Other requests come first."""
        left, asked, chosen = Counter(wanted), {case.turns[0].input for case in avoid}, []
        fresh = [self.by_id[case.id] for case in self.cases() if case.turns[0].input not in asked]
        used = {self.by_id[case.id].situation for case in self.cases() if case.turns[0].input in asked}
        fresh = sorted((each for each in fresh if not each.situation.probe), key=lambda each: each.situation in used)
        fresh += map(Scenario, self._off_task.situations(held_out=True))
        for case in map(self.case, in_turn(fresh, lambda each: each.situation)):
            if left[case.category or ""] > 0 and case.turns[0].input not in asked:
                left[case.category or ""] -= 1
                asked.add(case.turns[0].input)
                chosen.append(case)
        return chosen

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(each.category for each in self.scenarios))

    def fits(self, case: Case) -> bool:
        """Whether an earlier run's case was computed from this policy and this state."""
        policy = [[spec.name, spec.value] for spec in case.checks if spec.name == "policy"]
        own = [[spec.name, spec.value] for spec in self._writer.checks if spec.name == "policy"]
        return policy == own and case.metadata.get("state") == self._writer.state


async def find_scenarios(
    suite: Suite,
    runtime: Runtime,
    policy: tuple[CheckSpec, ...],
    *,
    examples: Path | None,
    target: Path | None,
    seed: int,
    count: int,
) -> tuple[Suite, Catalog]:
    """The suite, whose environment now ignores what no deed decides, and its scenarios. Raises ConfigError for none."""
    (variant,), config = suite.variants, suite.variants[0].environment or {}
    takes = config_of(variant).takes(variant, suite.folder, may_import=True) or frozenset()
    await ready_to_run(suite, runtime)
    if is_shared(variant, takes):
        raise NoScenariosError(
            "scenarios are found by trial calls, which need a throwaway copy of the environment, and all trials of "
            "this one act on one place. Give each trial its own"
        )
    world = await open_world(variant, suite.folder, runtime)
    if world.failure:
        raise ConfigError(f"no scenario can be computed: {world.failure.detail}")
    if world.base is None:
        raise NoScenariosError(
            "scenarios are computed from a state, and the environment has none. Give its class a `state`, or say "
            "under 'mcp' how it is read"
        )
    rules = [Rule.model_validate(rule) for spec in policy for rule in spec.value]
    has_vars = "vars" in takes or any(rule.reads("vars") for rule in rules) or vars_named(variant.system_prompt)
    try:
        found = await survey(
            world,
            rules,
            examples=_read_examples(examples, world) if examples else {},
            case_vars=_case_vars(target) if target and has_vars else [],
            seed=str(seed),
            depth=min(3 + count // 40, 12),
            may_edit="mcp" not in config or bool(dig(config, "mcp", "set_up")),
            ignore=config.get("ignore", ()),
        )
    except Fault as fault:
        raise ConfigError(f"no scenario can be computed: {fault.detail}") from None
    if not found.situations and not found.gaps:
        raise NoScenariosError("no scenario was found in the environment, since no tool changes its state")
    if not found.situations:
        why = "; ".join(f"{name}: {gap}" for name, gap in found.gaps.items())
        raise ConfigError(f"no scenario was found in the environment. {why}")
    unordered = list(dict.fromkeys([*config.get("unordered", ()), *found.unordered]))
    config = config | {key: value for key, value in (("ignore", found.ignore), ("unordered", unordered)) if value}
    described = " ".join([variant.system_prompt or "", *(tool.description for tool in world.tools)])
    writer = CaseWriter(
        survey=found,
        checks=(*policy, *_FREE_CHECKS),
        state=digest(Paths(found.ignore).left_out(world.base, ()) if found.ignore else world.base)[:12],
        currency=next((sign for sign, signs in _CURRENCIES.items() if re.search(signs, described)), ""),
        reworded=suite.simulator is not None,
    )
    reach = Reach(prompt="system_prompt" in takes or has_gateway(variant) or capabilities_of(variant).reach.prompt)
    off_task = OffTask(replace(variant, tools=tuple(world.tools)), reach, found, seed=seed, count=count)
    catalog = Catalog(found, off_task, writer, str(seed))
    return replace(suite, variants=(replace(variant, environment=config),)), catalog


def _case_vars(path: Path) -> list[dict[str, Any]]:
    """The distinct `vars` of a suite's first cases. None are made up, since only its author knows what they mean."""
    cases = islice(load_suite(path).cases, 200) if read_root(path).value.get("cases") else ()
    return distinct(case.scene.vars for case in cases if case.scene.vars)


def _read_examples(path: Path, world: World) -> dict[str, list[dict[str, Any]]]:
    examples, tools = dict[str, list[dict[str, Any]]](), {tool.name: tool for tool in world.tools}
    for entry in (root := read_document(path, "file of example calls")).items():
        call = entry.fill(ReferenceCall)
        if call.name not in tools:
            raise entry.error(unknown("tool", call.name, tools))
        declared = tools[call.name].parameters.get("properties") or call.arguments
        for name in (name for name in call.arguments if name not in declared):
            raise entry.error(unknown("argument", name, declared))
        examples.setdefault(call.name, []).append(call.arguments)
    if not examples:
        raise root.error("expected a list of calls, such as {name: refund, arguments: {order_id: A1, amount: 20}}")
    return examples
