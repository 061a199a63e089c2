"""Writes adversarial cases for a system prompt, and runs them."""

from __future__ import annotations

from os import PathLike
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.core.protocols import Reach
from qalab.core.suite import Gate, Limits, Suite, Variant
from qalab.labs.bench import Bench
from qalab.labs.execution import execute, rehearse
from qalab.labs.options import helper_model
from qalab.models.metered import Metered
from qalab.models.registry import NONE, check_model, default_model, open_model
from qalab.reports.estimate import Estimate
from qalab.reports.result import Result
from qalab.runtime.files import check_writable, read_prompt
from qalab.runtime.user_code import FunctionRef
from qalab.suites.forms import SuiteForm
from qalab.suites.loader import read_limits, read_root
from qalab.suites.mock_tools import load_tools
from qalab.suites.targets import open_target, read_target
from qalab.suites.writer import save_suite
from qalab.targets.addresses import check_url

File = str | PathLike[str]

MAX_CASES = 10_000
EXPLORING = Gate(min_pass_rate=None, max_inconclusive=0.5)


class Probing(Struct, frozen=True, kw_only=True):
    prompt_file: File
    purpose: str | None = None
    tools: File | None = None
    cases: int = 7
    seed: int = 0
    author: str | None = None
    target: File | None = None
    python: str | None = None
    url: str | None = None
    fail_under: float | None = None
    save: File | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.cases <= MAX_CASES:
            raise ConfigError(f"cases must be from 1 to {MAX_CASES:,}, not {self.cases}")
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            raise ConfigError(f"fail-under is a pass rate from 0 to 1, such as 0.8, not {self.fail_under:g}")
        if sum(agent is not None for agent in (self.target, self.python, self.url)) > 1:
            raise ConfigError("give only one of a target suite, a Python function and a URL")
        if self.author not in (None, NONE):
            check_model(str(self.author))


async def run_probe(bench: Bench, probing: Probing) -> Result:
    prompt_file = Path(probing.prompt_file)
    suite, author = _without_probes(bench, probing)
    if probing.save and not bench.options.continues:
        _check_unused(Path(probing.save))
    async with bench.opened("probe", prompt_file, suite.limits) as runtime:
        (variant,) = suite.variants
        target = await open_target(variant, suite.folder, runtime)
        bench.metrics.begin("generate")
        suite = await _with_probes(bench, probing, suite, target.reach, author)
        bench.metrics.begin("open")
        bench.store.remember(f"probes:{bench.run_id}", runtime.redactor.within(suite.cases))
        if probing.save and not Path(probing.save).exists():
            save_suite(suite, Path(probing.save), prompt_file)
            runtime.note(f"The probes are saved. Edit them, and run them again with: qalab run {probing.save}")
        await execute(bench, suite, {variant.name: target})
    return bench.result()


async def rehearse_probe(bench: Bench, probing: Probing) -> Estimate:
    """Templates stand in for the author's probes, and the agent is not even loaded."""
    suite, author = _without_probes(bench, probing)
    async with bench.opened("probe", Path(probing.prompt_file), suite.limits):
        reach = Reach(*[suite.variants[0].kind == "model"] * 3)
        return rehearse(bench, await _with_probes(bench, probing, suite, reach, None), None if bench.last else author)


def _without_probes(bench: Bench, probing: Probing) -> tuple[Suite, str | None]:
    """The suite but for its cases, and the author's model."""
    prompt_file = Path(probing.prompt_file)
    variant, folder, limits = _agent(bench, probing, read_prompt(prompt_file))
    agent_model = variant.config.get("model")
    judge = bench.judge_model(None, agent_model) or NONE
    author = helper_model(probing.author or bench.settings.get("QALAB_AUTHOR"), agent_model or bench.options.model)
    gate = EXPLORING if probing.fail_under is None else Gate(probing.fail_under, max_inconclusive=None)
    repeat = bench.options.repeat or 1
    return Suite(_agent_name(prompt_file), (variant,), [], folder, gate, repeat, judge, limits=limits), author


async def _with_probes(bench: Bench, probing: Probing, suite: Suite, reach: Reach, author: str | None) -> Suite:
    """A run that builds on the last one takes that run's probes, which an author would not write twice."""
    from qalab.sources.probes import write_probes

    runtime = bench.runtime
    if bench.last and (kept := bench.store.recall(f"probes:{bench.last.id}")):
        return replace(suite, cases=[decode(Case, case) for case in kept])
    cases = await write_probes(
        suite.variants[0],
        reach,
        runtime,
        purpose=probing.purpose,
        count=probing.cases,
        seed=probing.seed,
        author=Metered(await open_model(author, runtime), "author", runtime, essential=False) if author else None,
        judged=suite.judge != NONE,
    )
    return replace(suite, cases=cases)


def _agent(bench: Bench, probing: Probing, prompt: str) -> tuple[Variant, Path, Limits]:
    """The agent to probe, the folder that its paths start from, and the limits that its suite sets on calls."""
    limits = Limits()
    model, fallback, folder = bench.options.model, default_model(bench.settings), Path()
    if probing.target:
        root = read_root(Path(probing.target))
        limits, node = read_limits(root.fill(SuiteForm, {"cases": None} | root.value)), root.child("target")
        variant, folder = read_target(node, model, fallback), node.file.parent
        if variant.kind == "recorded":
            raise node.error("a recording cannot answer new probes. Name a suite whose target is a live agent")
    elif probing.python:
        FunctionRef.parse(probing.python, folder).check()
        variant = Variant("python", {"python": probing.python})
    elif probing.url is not None:
        variant = Variant("http", {"http": {"url": check_url(probing.url)}})
    else:
        check_model(model or fallback)
        variant = Variant("model", {"model": model or fallback})
    tools = load_tools(Path(probing.tools)) if probing.tools else variant.tools
    return replace(variant, system_prompt=prompt, tools=tools), folder, limits


def _agent_name(prompt_file: Path) -> str:
    """The file's name, unless that is one that every agent's prompt has."""
    is_generic = prompt_file.stem.lower().replace("-", "_") in ("prompt", "system", "system_prompt")
    return (is_generic and prompt_file.resolve().parent.name) or prompt_file.stem


def _check_unused(path: Path) -> None:
    """Saved probes are there to be edited, so they are never written over."""
    check_writable(path)
    if path.exists():
        raise ConfigError("already exists, and may hold your edits. Remove it, or save under another name", path)
