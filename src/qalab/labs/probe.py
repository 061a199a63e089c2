"""Writes adversarial cases for a system prompt, and runs them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from qalab.core.errors import ConfigError
from qalab.core.suite import Gate, Suite, Variant
from qalab.labs.bench import Bench
from qalab.labs.options import helper_model
from qalab.models.registry import NONE, check_model, default_model, open_model
from qalab.reports.result import Result
from qalab.runtime.files import check_writable, read_prompt
from qalab.runtime.user_code import FunctionRef
from qalab.suites.loader import read_root
from qalab.suites.mock_tools import load_tools
from qalab.suites.targets import open_target, read_target
from qalab.suites.writer import save_suite
from qalab.targets.addresses import check_url

File = str | PathLike[str]

MAX_CASES = 10_000
EXPLORING = Gate(min_pass_rate=None, max_inconclusive=0.5)


@dataclass(frozen=True, kw_only=True)
class Probing:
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
    from qalab.sources.probes import write_probes

    prompt_file = Path(probing.prompt_file)
    variant, folder = _agent(bench, probing, read_prompt(prompt_file))
    if probing.save:
        _check_unused(Path(probing.save))
    agent_model = variant.config.get("model")
    judge = bench.judge_model(None, agent_model)
    author = helper_model(probing.author or bench.settings.get("QALAB_AUTHOR"), agent_model or bench.options.model)
    async with bench.opened() as runtime:
        target = await open_target(variant, folder, runtime)
        cases = await write_probes(
            variant,
            target.reach,
            runtime,
            purpose=probing.purpose,
            count=probing.cases,
            seed=probing.seed,
            author=await open_model(author, runtime) if author else None,
            judged=judge is not None,
        )
        gate = EXPLORING if probing.fail_under is None else Gate(probing.fail_under, max_inconclusive=None)
        suite = Suite(
            _agent_name(prompt_file), (variant,), cases, folder, gate, bench.options.repeat or 1, judge or NONE
        )
        if probing.save:
            save_suite(suite, Path(probing.save), prompt_file)
            runtime.note(f"The probes are saved. Edit them, and run them again with: qalab run {probing.save}")
        await bench.play(suite, {variant.name: target}, "probe")
    return bench.result()


def _agent(bench: Bench, probing: Probing, prompt: str) -> tuple[Variant, Path]:
    """The agent to probe, and the folder that its paths start from."""
    model, fallback, folder = bench.options.model, default_model(bench.settings), Path()
    if probing.target:
        node = read_root(Path(probing.target)).child("target")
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
    return replace(variant, system_prompt=prompt, tools=tools), folder


def _agent_name(prompt_file: Path) -> str:
    """The file's name, unless that is one that every agent's prompt has."""
    is_generic = prompt_file.stem.lower().replace("-", "_") in ("prompt", "system", "system_prompt")
    return (is_generic and prompt_file.resolve().parent.name) or prompt_file.stem


def _check_unused(path: Path) -> None:
    """Saved probes are there to be edited, so they are never written over."""
    check_writable(path)
    if path.exists():
        raise ConfigError("already exists, and may hold your edits. Remove it, or save under another name", path)
