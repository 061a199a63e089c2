"""Runs a scan: reads the conversations, checks those that are new, and reports on them all."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from qalab.analysis.findings import Group
from qalab.config.files import check_unused
from qalab.config.plugins import require_extra
from qalab.core.case import Case, CheckSpec
from qalab.core.codec import decode, digest
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.suite import Limits, RunFlags, Suite
from qalab.core.trial import Trial
from qalab.labs.scan import question
from qalab.labs.scan.account import account_section, unread_lines
from qalab.labs.scan.causes import group_failures
from qalab.labs.scan.checks import Cases, checks_of
from qalab.labs.scan.collection import Collection
from qalab.labs.scan.comparing import LAB, check_is_scan, compare_scans
from qalab.labs.scan.files import find_files, read_file
from qalab.labs.scan.options import ScanOptions
from qalab.labs.scan.pool import Pool, usual_size
from qalab.labs.scan.reuse import Reuse
from qalab.labs.scan.times import Window, window_of
from qalab.models.registry import NONE, default_model
from qalab.policy.check import POLICY, Policy
from qalab.reports.findings import findings_section
from qalab.reports.lookup import LATEST, find_result
from qalab.reports.progress import SECONDS_BETWEEN_LINES
from qalab.reports.result import FINDINGS, Result
from qalab.runner.trials import Job
from qalab.runs.code import code_of
from qalab.runs.execute import Player, RunPlan, play
from qalab.runs.named_limits import check_named_limits
from qalab.runs.requirements import Requirements, requirements_of
from qalab.runs.session import Invocation, RunSession, open_run
from qalab.runs.subrun import run_subrun
from qalab.store.reuse import latest_runs
from qalab.suites.checks import check_class
from qalab.targets.recorded import RECORDED, RECORDED_TARGETS

_FLAGS = RunFlags(has_trend=False, groups_failures=True)
_RECORDS_BETWEEN_PAUSES = 50


async def run_scan(invocation: Invocation, paths: Sequence[Path], options: ScanOptions) -> Result:
    _check_usage(invocation, paths, options)
    checks = checks_of(options)
    window = window_of(options.since, options.until, is_bounded=bool(options.servers))
    files, passed_over = find_files(paths)
    source = Path(os.path.commonpath([path.resolve() for path in paths])) if paths else None
    async with open_run(invocation, LAB, source, Limits(), _FLAGS) as session:
        baseline = _baseline(session)
        with closing(Collection()) as collection:
            await _gather(session, collection, files, options, window)
            await check_named_limits(session)
            name = "scan of " + " and ".join([*([source.name or "/"] if source else []), *options.servers])
            suite = Suite(name, (RECORDED,), cases := Cases(collection, collection.entries, checks), Path())
            await _check(_with_judge_for(session, checks, options), suite, cases, options, passed_over)
            if baseline:
                session.report(compare_scans(baseline, Result(session.home, session.run_id)))
            await _write_files(session, options)
            if options.ask:
                await _ask(session, suite, cases, options.ask, options.sample)
            run = session.store.load_run(session.run_id)
            session.store.save_run(replace(run, notes=tuple(session.runtime.notes), spend=session.runtime.spend))
    return session.result()


async def _ask(session: RunSession, suite: Suite, cases: Cases, text: str, size: int | None) -> None:
    sample = Cases(cases.collection, question.draw(cases.entries, size), (question.as_check(text),))
    asking = session.afresh().with_options(temporal=None)
    answers = await run_subrun(asking, "question", replace(suite, cases=sample), RECORDED_TARGETS)
    session.report(question.answer_section(text, answers, len(cases)))


def _check_usage(invocation: Invocation, paths: Sequence[Path], options: ScanOptions) -> None:
    if not paths and not options.servers:
        raise ConfigError("name the files or folders to scan, or a server with --phoenix, --langfuse or --tempo")
    for name, needed in {"project": "phoenix", "sample": "ask", "keep_personal": "save"}.items():
        if getattr(options, name) and not getattr(options, needed):
            raise ConfigError(f"--{name.replace('_', '-')} goes with --{needed}")
    if options.ask is not None and not (options.ask.strip() and invocation.judge_model(None, None)):
        raise ConfigError("--ask needs a question, and a judge to put it to. Name one with --judge")
    if options.rescan and invocation.options.continues:
        raise ConfigError("--rescan starts again, and --resume goes on. Give one of the two")
    outputs = [Path(file) for file in (options.save, options.suggest) if file is not None]
    for path in outputs:
        if path.suffix.lower() not in (".yaml", ".yml"):
            raise ConfigError("it is written as YAML, so its name must end in .yaml", path)
        check_unused(path)
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise ConfigError("--save and --suggest would both write to it", outputs[0])


def _baseline(session: RunSession) -> Result | None:
    """`latest` is the latest other scan: of the same files, where there is one."""
    if session.options.baseline is None:
        return None
    if (reference := os.fspath(session.options.baseline)) == LATEST:
        own = session.store.latest_run_of(LAB, session.source, other_than=session.run_id)
        others = [own.id] if own else [each for each in latest_runs(session.store, LAB, 2) if each != session.run_id]
        if not others:
            session.runtime.note("There is no earlier scan to compare with.")
            return None
        reference = others[0]
    check_is_scan(earlier := find_result(session.home, reference))
    return earlier


async def _gather(
    session: RunSession, collection: Collection, files: Sequence[Path], options: ScanOptions, window: Window
) -> None:
    told, records = time.monotonic(), (record for file in files for record in read_file(file))
    for count, record in enumerate(records, 1):
        collection.add(record)
        if count % _RECORDS_BETWEEN_PAUSES == 0:
            await asyncio.sleep(0)  # So that it can be interrupted.
            if time.monotonic() - told > SECONDS_BETWEEN_LINES:
                told = time.monotonic()
                session.runtime.say(f"Reading: {plural(count, 'record')} so far, now in {record.file}.")
    for name in options.servers:
        from qalab.labs.scan.servers import read_server

        await read_server(name, options, window, collection, session.runtime)
    collection.finish(window)
    if not collection.entries:
        outside = f": {collection.outside:,} are outside the window" if collection.outside else ""
        agentless = f": {plural(collection.agentless, 'trace')} with no agent" if collection.agentless else ""
        raise ConfigError(
            "\n".join([f"there is no conversation to scan{outside or agentless}", *unread_lines(collection.unread)])
        )
    if window != Window() and (untimed := sum(entry.time is None for entry in collection.entries)):
        session.runtime.note(f"The window could not be applied to {plural(untimed, 'conversation')} with no time.")


def _needs(checks: tuple[CheckSpec, ...]) -> Requirements:
    return requirements_of([Case("", (), checks)])


def _with_judge_for(session: RunSession, checks: tuple[CheckSpec, ...], options: ScanOptions) -> RunSession:
    """A judge that reads thousands of conversations costs money, so it does only when it is asked for just that."""
    if only_judged := _needs(checks).only_judged:
        if not session.judge_model(None, None):
            raise ConfigError(f"--check: only a judge can decide {only_judged[0]}. Name one with --judge")
        return session
    return session if session.options.judge and not options.ask else session.with_options(judge=NONE)


async def _check(session: RunSession, suite: Suite, cases: Cases, options: ScanOptions, others: Sequence[Path]) -> None:
    needs, entries, store = _needs(cases.checks), cases.entries, session.store
    code, judge = code_of(session, suite, needs), session.judge_of(suite, needs)
    versions = [(spec.name, spec.value, check_class(spec.name)[0].version) for spec in cases.checks]
    keys = [digest([entry.id, entry.digest]) for entry in entries]
    reuse = Reuse(session, keys, digest([version("qalab"), versions, code, judge]), is_wanted=not options.rescan)
    jobs = (Job(position, cases.case_of(entries[position]), RECORDED, 0) for position in reuse.left)
    plan = RunPlan(suite, needs, jobs, len(reuse.left), is_partial=False, baseline=None, code=code)
    uses_models = bool(judge or code.settings.get("entailment") or "similarity" in needs.uses)
    player = await _player(session, plan, options, stays_here=uses_models or bool(needs.with_code))
    if not session.continued:
        store.save_run(replace(session.outline(suite), planned=len(entries)))
    try:
        reuse.apply(entries)
        await play(session, replace(plan, player=player), RECORDED_TARGETS)
    except ConfigError:
        if not session.begun and not session.continued:  # Nothing ran, so no run may be left as the latest.
            store.remove_run(session.run_id)
        raise
    finally:
        if session.begun:
            store.save_run(replace(store.load_run(session.run_id), unread=len(cases.collection.unread)))
            store.save_state(session.run_id, "sections", [])
            groups, covered = group_failures(store, session.run_id, [entry.time for entry in entries])
            session.report(findings_section(groups))
            if POLICY in needs.checks:
                session.report(Policy.section(Result(session.home, session.run_id)))
            session.report(account_section(cases.collection, len(entries) - len(reuse.left), others, covered))


async def _player(session: RunSession, plan: RunPlan, options: ScanOptions, *, stays_here: bool) -> Player | None:
    """None where this process does the work."""
    if address := session.options.temporal:
        require_extra("temporal", "temporalio", "--temporal")
        from qalab.runs.temporal.dispatcher import remote_player

        if options.processes:
            raise ConfigError("with --temporal the workers apply the checks, so --processes would change nothing")
        return await remote_player(session, plan, address)
    if stays_here and (options.processes or 1) > 1:
        raise ConfigError("--processes serves checks that need no model and no code of yours. Use --temporal for those")
    size = min(options.processes or usual_size(plan.count), plan.count)
    return None if stays_here or size < 2 else Pool(size, session.runtime)


async def _write_files(session: RunSession, options: ScanOptions) -> None:
    store, runtime, run_id = session.store, session.runtime, session.run_id

    def trials(most: int) -> Iterator[Trial]:
        """Evenly spread over the scan."""
        total = store.load_run(run_id).planned
        return filter(None, (store.trial(run_id, at * total // min(most, total)) for at in range(min(most, total))))

    if options.suggest is not None:
        from qalab.labs.scan.suggesting import MOST_READ, suggest

        runtime.say("Looking for rules that nearly all conversations keep.")
        session.report(await suggest(partial(trials, MOST_READ), Path(options.suggest), runtime.log))
    if options.save is not None:
        from qalab.labs.scan.saving import TRIALS_FOR_TOOLS, save_regressions

        count, lacking = await save_regressions(
            decode(list[Group], store.section_data(run_id, FINDINGS)),
            partial(store.trial, run_id),
            trials(TRIALS_FOR_TOOLS),
            Path(options.save),
            model=default_model(session.settings),
            judge=store.load_run(run_id).judge,
            keep_personal=options.keep_personal,
            log=runtime.log,
        )
        details = "left as they are" if options.keep_personal else "replaced by rules, which can miss some"
        saved = f"{plural(count, 'case')} saved in {options.save}. Personal details are {details}"
        runtime.note(f"{saved}: read it before you commit it." if count else "There is no case to save.")
        for name in lacking:
            runtime.note(f"No case is saved for {name}: its conversations cannot be resumed so that the fault shows.")
