"""Lays out `--help`: the commands by job, and each command's usual options before the rest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import click

JOBS: dict[str, dict[str, str]] = {
    "Start": {
        "init": "Write a first suite.",
        "doctor": "Check keys, extras and addresses.",
        "serve": "Start the web app.",
    },
    "Find faults": {
        "probe": "Write cases for a prompt or an agent, and run them.",
        "draft-policy": "Have a model draft a policy from a prompt and its tools.",
        "scan": "Find faults and their causes in real conversations.",
        "shrink": "Cut a failure to its shortest input.",
        "explain": "Have a model analyse a run.",
    },
    "Test and gate a change": {
        "run": "Run a suite, and apply its gate.",
        "improve": "Search for a better prompt, and test it on fresh cases.",
        "diff": "Compare two runs.",
        "testgen": "Write or score pytest tests.",
    },
    "Read stored runs": {
        "report": "Show a run again, or write its reports.",
        "regrade": "Apply today's checks to a run's replies.",
        "history": "Show each agent's pass rate over time.",
        "regressions": "List, retire or export past failures.",
    },
    "Test the checks": {
        "calibrate": "Measure a judge or a check against labels.",
        "labels": "Write a sample of a run to label.",
        "mutate": "Damage good replies, and see what a suite misses.",
    },
    "Work with suite files": {
        "validate": "Check a suite, calling nothing.",
        "convert": "Turn a promptfoo config or a case file into a suite.",
        "discover": "List the suites under a folder.",
        "schema": "Print the JSON Schema of suite files.",
    },
    "Share the work": {
        "worker": "Execute trials for runs started with --temporal.",
        "sync": "Exchange runs and failures with Phoenix.",
    },
}
_AGENT = "model environment policy tools target cases"
_USUAL = {
    "run": "model repeat id baseline watch record replay html",
    "probe": f"{_AGENT} save html",
    "improve": f"output {_AGENT}",
    "scan": "policy save baseline html",
    "regrade": "suite judge",
    "explain": "author",
    "shrink": "fails output",
    "calibrate": "check label judge",
    "mutate": "fail-under model",
    "serve": "port model",
    "generate": "output model seconds",
    "score": "min-coverage min-mutation",
    "eval": "model fail-under",
}
_LIMITS = "concurrency max-per-host timeout retries max-calls max-cost price"
_REPORTS = "all json markdown html junit csv save-baseline log-format metrics"


class HelpContext(click.Context):
    """A command's context, which draws its help in sections."""

    def get_help(self) -> str:
        command, formatter = self.command, self.make_formatter()
        command.format_usage(self, formatter)
        command.format_help_text(self, formatter)
        sections = _options_by_use(self)
        if isinstance(command, click.Group):
            sections = _commands_by_job(command.commands, is_main=self.parent is None) | sections
        rows = [row for section in sections.values() for row in section]
        width = min(max(len(term) for term, _ in rows), 28)  # One column for all the sections.
        for title, section in sections.items():
            if section:
                with formatter.section(title):
                    formatter.write_dl([(term.ljust(width), text) for term, text in section], col_max=width)
        return formatter.getvalue().rstrip("\n")


def _commands_by_job(commands: Mapping[str, click.Command], *, is_main: bool) -> dict[str, list[tuple[str, str]]]:
    jobs = JOBS if is_main else {}
    placed = {title: [row for row in job.items() if row[0] in commands] for title, job in jobs.items()}
    others = (name for name in commands if not any(name in job for job in jobs.values()))
    return placed | {"Commands": [(name, commands[name].get_short_help_str(limit=200)) for name in others]}


def _options_by_use(context: click.Context) -> dict[str, list[tuple[str, str]]]:
    options = (each for each in context.command.get_params(context) if isinstance(each, click.Option))
    records = ((each, each.get_help_record(context)) for each in options)
    rest = {max(each.opts, key=len).removeprefix("--"): record for each, record in records if record}

    def taken(names: Iterable[str]) -> list[tuple[str, str]]:
        return [rest.pop(name) for name in names if name in rest]

    if not (usual := taken(_USUAL.get(context.command.name or "", "").split())):
        return {"Options": list(rest.values())}
    limits, reports = taken(_LIMITS.split()), taken(_REPORTS.split())
    return {"Usual options": usual, "More options": list(rest.values()), "Limits": limits, "Reports": reports}
