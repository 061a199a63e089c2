"""Decides how a run that a command began can go on: by a button, or only by a command for the user to copy."""

from __future__ import annotations

import shlex
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.core.case import CheckSpec
from qalab.core.errors import Cause, ConfigError
from qalab.core.suite import NO_LAB, Run
from qalab.labs.scan.comparing import LAB as SCAN
from qalab.labs.scan.options import BACKENDS
from qalab.models.registry import NONE
from qalab.reports.lookup import LATEST
from qalab.reports.outage import outage_of
from qalab.reports.result import Result
from qalab.runs.command import Command, load_command
from qalab.runs.requirements import loads_code
from qalab.runs.resume import UNFINISHED
from qalab.runtime.scripts import script_file
from qalab.store import browsing
from qalab.store.database import Store

Button = Literal["send", "grade", "command"]
"""The server sends what is missing to a model, or only grades stored replies, or repeats the run's command line."""

_OF_GRADING = UNFINISHED | {Cause.JUDGE_ERROR, Cause.CHECK_ERROR, Cause.INTERNAL_ERROR, Cause.WORKER_LOST}
_LASTING = {Cause.NO_CHECKS, Cause.NO_JUDGE, Cause.UNSUPPORTED, Cause.UNSEEN, Cause.REPLAYED, Cause.NOT_RECORDED}
"""These come from the suite or the options, so another try would end the same way."""

_NOT_REPEATED = ("--resume", "--retry-inconclusive", "--rescan", "--watch")
_CALLS_AN_AGENT = "it would call your agent, which may act on the world"
_OBSTACLES = {
    "python": _CALLS_AN_AGENT,
    "url": _CALLS_AN_AGENT,
    "target": "its agent comes from a suite, which may name your code",
    "record": "it keeps its models' answers in a folder",
    "replay": "it takes its models' answers from a folder",
    "temporal": "its trials are played by workers",
}
"""By the option that raises each."""


class Offer(Struct, frozen=True, kw_only=True):
    """The `button` that the run gets, if any, and the `line` for a shell that goes on with it, if there is one.

    `obstacle` says why the server does not do all of that by itself. One that `needs_permission` would get a button
    under `--allow-code`. There is no line for a run that `is_of_a_call` in Python, or for one whose command would go
    on with a `later` run of the same file. A command that `starts_afresh` makes a new run each time.
    """

    button: Button | None = None
    obstacle: str = ""
    line: str = ""
    later: str | None = None
    broke_off: bool = False
    is_of_a_call: bool = False
    needs_permission: bool = False
    starts_afresh: bool = False


def offer_for(store: Store, result: Result, *, allows_code: bool) -> Offer | None:
    """None where there is nothing that another try could mend."""
    run = result.run
    if run.part_of or not _could_gain(store, result):
        return None
    if (command := command_for(store, result)) is None:
        return Offer(obstacle="an earlier release stored it, and kept no command")
    runs = filter(None, (store.latest_run_of(lab, run.source) for lab in {run.lab, _lab_of(run, command)}))
    latest = max(runs, key=lambda each: each.started_at, default=run)
    later = latest.id if latest.id != run.id else None
    obstacle = _obstacle(store, result, command, is_latest=not later)
    button, obstacle = (None, obstacle) if obstacle else _button_for_its_agent(result)
    offer = Offer(button=button, obstacle=obstacle, broke_off=run.status == "interrupted")
    if not command.arguments or (later and command.flag):
        return replace(offer, later=later, is_of_a_call=bool(command.time) and not command.arguments)
    line, can_repeat = _line(run, command, result.home), not command.is_redacted
    if obstacle and can_repeat and allows_code:
        return Offer(button="command", line=line, later=later, starts_afresh=not command.flag)
    return replace(offer, line=line, later=later, needs_permission=can_repeat, starts_afresh=not command.flag)


def command_for(store: Store, result: Result) -> Command | None:
    """A suite's run that an earlier release stored has no command, but itself tells all that bears on a verdict.

    It does not tell its budget or its simulated user, so it gets one only after an outage, and with no such user.
    """
    run = result.run
    if stored := load_command(store, run.id):
        return stored
    if run.lab != NO_LAB or run.code is None or run.replies_of or run.traits.is_replay or "simulator" in run.spend:
        return None
    if not (run.ended_at and outage_of(result)) or (run.stop and run.stop.cause is Cause.BUDGET_SPENT):
        return None
    models = {variant.config.get("model") for variant in run.variants}
    values = {name: run.code.settings.get(name) for name in ("judge_exam", "entailment")}
    chosen = {"model": models.pop() if len(models) == 1 else None, "judge": run.judge or NONE}
    return Command(time=0, folder=".", arguments=(), flag=None, values=values | chosen, settings={})


def _lab_of(run: Run, command: Command) -> str:
    """`mutate` first runs the suite, and stores that as any suite's run. To finish only that would mutate nothing."""
    return "mutate" if command.arguments[:1] == ("mutate",) else run.lab


def _button_for_its_agent(result: Result) -> tuple[Button | None, str]:
    """With the obstacle to what that leaves undone. The server calls models, and no other kind of agent."""
    run, causes = result.run, set(result.summary.causes)
    if capabilities_of(run.variants[0]).is_recorded:
        return "grade", ""
    if run.replies_of:
        has_replies = result.summary.trials == run.planned and Cause.JUDGE_UNAVAILABLE in causes
        return ("grade", "") if has_replies else (None, "only the command line can start a regrade afresh")
    if all(capabilities_of(variant).sees_all_sources for variant in run.variants):
        return "send", ""
    if run.status in ("finished", "decided") and Cause.JUDGE_UNAVAILABLE in causes:
        return "grade", _CALLS_AN_AGENT if causes - _LASTING != {Cause.JUDGE_UNAVAILABLE} else ""
    return None, _CALLS_AN_AGENT


def _could_gain(store: Store, result: Result) -> bool:
    parts = [Result(result.home, part.id) for part in browsing.parts_of(store, result.run.id)]
    causes = {cause for each in (result, *parts) for cause in each.summary.causes}
    only_grades = result.run.replies_of or capabilities_of(result.run.variants[0]).is_recorded
    passing = causes & _OF_GRADING if only_grades else causes - _LASTING
    return bool(passing) or result.run.status not in ("finished", "decided")


def _obstacle(store: Store, result: Result, command: Command, *, is_latest: bool) -> str:
    """Why the server cannot go on with the run by itself, whatever its agent. Empty if it can."""
    run, values, lab = result.run, command.values, _lab_of(result.run, command)
    if lab not in (NO_LAB, "probe", "improve", SCAN) or (run.replies_of and lab != NO_LAB):
        return f"only the command line can repeat a run of {'regrade' if run.replies_of else lab}"
    if command.is_redacted:
        return "its command held a secret, which is not stored"
    if any(variant.environment for variant in run.variants):
        return "its environment is your code"
    if any(script_file(variant.template) for variant in run.variants):
        return "its prompt comes from your code"
    if (run.code and run.code.checks) or any(map(_may_run_code, result.summary.checks)):
        return "some of its checks are your code"
    if option := next((name for name in _OBSTACLES if values.get(name)), None):
        return _OBSTACLES[option]
    baseline = baseline_of(result, command)
    if baseline and not (is_latest if baseline == LATEST else store.find_run(baseline)):
        return "its baseline is not a run in this store"
    return "" if run.lab == NO_LAB else _obstacle_of_a_lab(run, command, result.home)


def _may_run_code(check: str) -> bool:
    """Code that is written in the suite itself is in no file that the run has a hash of."""
    with suppress(ConfigError):  # A verdict of the runner's own has no class.
        return loads_code(CheckSpec(check))
    return False


def _obstacle_of_a_lab(run: Run, command: Command, home: Path) -> str:
    values = command.values
    if values.keys().isdisjoint(("prompt_file", "paths")):
        return "its options are not stored"
    if command.folder_from(home) != Path.cwd().resolve():
        return "it was begun in another folder than the server's"
    if any(values.get(name) for name in BACKENDS):
        return "it reads its conversations from a server"
    # A probe saves its probes before it sends any.
    if run.lab != "probe" and any(values.get(name) for name in ("save", "suggest", "output")):
        return "it writes a file of yours when it ends"
    if run.lab == "improve" and Path(run.source).suffix.lower() in (".yaml", ".yml", ".json"):
        return _OBSTACLES["target"]
    return ""


def baseline_of(result: Result, command: Command) -> str | None:
    return result.diff.before if result.diff else command.values.get("baseline")


def arguments_of(run: Run, command: Command, *more: str) -> list[str]:
    """Those of its command line, changed so as to go on with it, and with `more` options."""
    arguments = [each for each in command.arguments if each not in _NOT_REPEATED]
    if run.replies_of and command.values.get("reference") == LATEST:
        arguments[arguments.index(LATEST)] = run.replies_of
    end = arguments.index("--") if "--" in arguments else len(arguments)
    return [*arguments[:end], *filter(None, [command.flag]), *more, *arguments[end:]]


def _line(run: Run, command: Command, home: Path) -> str:
    folder = command.folder_from(home)
    settings = {name: value for name, value in command.environment.items() if value}
    if home.resolve() != folder / ".qalab":
        settings["QALAB_HOME"] = str(home)
    words = [*(f"{name}={shlex.quote(value)}" for name, value in settings.items()), "qalab"]
    return f"cd {shlex.quote(str(folder))} && {' '.join(words)} {shlex.join(arguments_of(run, command))}"
