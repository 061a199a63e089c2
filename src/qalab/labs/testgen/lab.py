"""`testgen generate`, `score` and `eval`, each as a suite on the common pipeline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from msgspec import Struct

from qalab.config.files import read_prompt, read_text
from qalab.config.plugins import require_extra
from qalab.core.case import Case, CheckSpec, Turn
from qalab.core.codec import digest
from qalab.core.errors import ConfigError
from qalab.core.protocols import Model
from qalab.core.suite import Gate, Limits, Suite, Variant
from qalab.core.trial import Trial
from qalab.labs.testgen.asking import Generator, Reviewer, prompts
from qalab.labs.testgen.golden import OWN_SET, Entry, read_set
from qalab.labs.testgen.loop import Task, Toolchain
from qalab.labs.testgen.pycode.measurement import MIN_COVERAGE, MIN_MUTATION, generation_in
from qalab.labs.testgen.pycode.project import helpers_of, read_source
from qalab.labs.testgen.pycode.source import MAX_BYTES
from qalab.labs.testgen.report import describe_run
from qalab.labs.testgen.subjects import find_subjects, name_of, one_module
from qalab.labs.testgen.target import Answer, Tester, generating, scene_of, scoring
from qalab.models.metered import open_metered
from qalab.models.registry import NONE, check_model, default_model, is_embedded
from qalab.models.structured import Structured
from qalab.reports.result import Result
from qalab.runs.execute import execute
from qalab.runs.named_limits import check_named_limits
from qalab.runs.options import helper_model
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.runs.subrun import exploring_gate
from qalab.sandbox.session import Sandbox, open_sandbox
from qalab.suites.writer import save_text

LAB = "testgen"
LIMITS = Limits(concurrency=4)
"""Each trial keeps a processor busy."""


class Request(Struct, frozen=True, kw_only=True):
    """The lab's own options. `model` is the generator's, which may be none."""

    model: str | None = None
    reviewer: str | None = None
    prompt: str | None = None
    reviewer_prompt: str | None = None
    attempts: int = 3
    search: bool = True
    seconds: float | None = None
    sandbox: bool = True
    min_tests: int | None = None
    min_coverage: float = MIN_COVERAGE
    min_mutation: float = MIN_MUTATION
    fail_under: float | None = None


async def generate(
    invocation: Invocation, request: Request, reference: str, output: Path | None, missed_by: Path | None = None
) -> Result:
    """With `missed_by`, a test file or a folder of them, it writes only what those tests miss."""
    subjects, skipped = find_subjects(reference, output, missed_by, request.min_tests)
    sandbox = await _sandbox(request)
    async with _open_run(invocation, LAB, subjects[0].path if not subjects[1:] else None) as session:
        variant, toolchain = await _open_toolchain(session, request)
        for note in skipped:
            session.runtime.note(note)
        entries = [Entry(each.name, each.task.source) for each in subjects]
        cases = [_case(session, request, entry, toolchain, only_gaps=bool(missed_by)) for entry in entries]
        suite = _suite(session, f"tests for {reference if subjects[1:] else entries[0].name}", variant, cases, Gate())
        answer = generating(toolchain, [each.task for each in subjects], sandbox, session.runtime)
        await _play(session, suite, entries, answer, request)
        trials = list(session.store.trials(session.run_id))
        wanted = {each.name: each.output for each in subjects if each.output}
        delivered = [file for name, file in wanted.items() if _deliver([t for t in trials if t.case.id == name], file)]
        session.report(describe_run(trials, delivered, wanted=list(wanted.values())))
    return session.result()


async def score(invocation: Invocation, request: Request, reference: str, tests_file: Path) -> Result:
    source, path = read_source(one_module(reference))
    tests, sandbox = read_text(tests_file, "test file", MAX_BYTES), await _sandbox(request)
    entry = Entry(name_of(reference, source, path), source)
    async with _open_run(invocation, LAB, tests_file) as session:
        variant = Variant(LAB, {LAB: tests_file.name})
        suite = _suite(session, f"tests for {entry.name}", variant, [_case(session, request, entry, None)], Gate())
        folders = [Path(), tests_file.parent, (path or tests_file).parent]
        answer = scoring(tests, helpers_of(tests, tests_file, path), folders, sandbox, session.runtime.chosen_timeout)
        await _play(session, suite, [entry], answer, request)
        session.report(describe_run(session.store.trials(session.run_id)))
    return session.result()


async def evaluate(invocation: Invocation, request: Request, path: Path | None) -> Result:
    entries, sandbox = read_set(path or OWN_SET), await _sandbox(request)
    gate = exploring_gate(request.fail_under)
    async with _open_run(invocation, f"{LAB} eval", path) as session:
        variant, toolchain = await _open_toolchain(session, request)
        cases = [_case(session, request, entry, toolchain, of_model=bool(toolchain.generator)) for entry in entries]
        suite = _suite(session, (path or OWN_SET).stem, variant, cases, gate)
        tasks = [Task(entry.source, request.min_tests or entry.min_tests) for entry in entries]
        await _play(session, suite, entries, generating(toolchain, tasks, sandbox, session.runtime), request)
        session.report(describe_run(session.store.trials(session.run_id), as_set=True))
    return session.result()


async def _sandbox(request: Request) -> Sandbox:
    require_extra("testgen", ("coverage", "pytest", "ruff"), "qalab testgen")
    return await open_sandbox(unconfined=not request.sandbox)


async def _open_toolchain(session: RunSession, request: Request) -> tuple[Variant, Toolchain]:
    async def opened(name: str, party: str) -> Model:
        return Structured(await open_metered(name, party, session.runtime, essential=True), session.runtime)

    name = request.model or default_model(session.settings)
    model = None if name == NONE else name
    reviewer = helper_model(request.reviewer, model)
    if not model and not request.search:
        raise ConfigError("with no model and no search, nothing would write tests")
    if request.seconds and not request.search:
        raise ConfigError("--seconds is the time for the search, which --no-search turns off")
    if request.reviewer_prompt and not reviewer:
        raise ConfigError("there is no reviewer to take --reviewer-prompt. Name its model with --reviewer")
    for each in filter(None, (model, reviewer)):
        check_model(each)
    writing, reviewing = (
        read_prompt(Path(file)) if file else None for file in (request.prompt, request.reviewer_prompt)
    )
    toolchain = Toolchain(
        Generator(await opened(model, "generator"), is_embedded(model), writing) if model else None,
        Reviewer(await opened(reviewer, "reviewer"), is_embedded(reviewer), reviewing) if reviewer else None,
        searches=request.search,
        attempts=request.attempts,
        seconds=request.seconds,
    )
    config: dict[str, object] = {LAB: model or "the search alone", "reviewer": reviewer, "search": request.search}
    config |= {"seconds": request.seconds} if request.seconds else {}
    return Variant(LAB, config | {"attempts": request.attempts, "prompts": digest([writing, reviewing])}), toolchain


def _case(
    session: RunSession,
    request: Request,
    entry: Entry,
    toolchain: Toolchain | None,
    *,
    of_model: bool = False,
    only_gaps: bool = False,
) -> Case:
    def checks() -> Iterator[CheckSpec]:
        yield CheckSpec("syntax_valid")
        if request.min_tests or not only_gaps:
            yield CheckSpec("covers_min_tests", request.min_tests or entry.min_tests)
        yield from map(CheckSpec, ("tests_pass",) if only_gaps else ("has_assertions", "uses_pytest", "tests_pass"))
        yield from (CheckSpec("coverage", request.min_coverage), CheckSpec("mutation", request.min_mutation))
        if entry.bugs and request.sandbox:
            yield CheckSpec("catches_bugs", list(entry.bugs))
        if of_model:
            yield CheckSpec("usable_draft")
        if session.options.judge not in (None, NONE):
            rubrics = ["meaning", "review"] if toolchain and toolchain.reviewer else ["meaning"]
            yield from (CheckSpec("rubric", prompts()["rubrics"][name]) for name in rubrics)

    return Case(entry.name, (Turn(entry.source.text),), tuple(checks()), scene_of(entry.source), tags=entry.tags)


def _suite(session: RunSession, name: str, variant: Variant, cases: list[Case], gate: Gate) -> Suite:
    return Suite(name, (variant,), cases, Path(), gate, session.options.repeat or 1, limits=LIMITS)


def _open_run(invocation: Invocation, lab: str, source: Path | None) -> AbstractAsyncContextManager[RunSession]:
    """Tests are full of made-up passwords, and would not run with them masked. The settings' secrets still are."""
    return open_run(invocation, lab, source, LIMITS, recognises_secrets=False)


async def _play(session: RunSession, suite: Suite, entries: Sequence[Entry], answer: Answer, request: Request) -> None:
    await check_named_limits(session)
    if not request.sandbox:
        session.runtime.note("The code ran with no sandbox.")
        if any(entry.bugs for entry in entries):
            session.runtime.note("The planted bugs were not tried, since that takes a sandbox.")
    await execute(session, suite, {suite.variants[0].name: Tester((entry.source for entry in entries), answer)})


def _deliver(trials: Sequence[Trial], output: Path) -> bool:
    """Of several repeats, the file that kills most. Nothing is written when no file passes on the code."""
    found = [(trial, generation_in(trial.transcript)) for trial in trials]
    files = [(made.measurement, trial.reply) for trial, made in found if made and trial.reply]
    sound = [(each.mutation or 0, tests) for each, tests in files if each.passed and not each.flaws]
    if sound:
        output.parent.mkdir(parents=True, exist_ok=True)
        save_text(max(sound)[1], output)
    return bool(sound)
