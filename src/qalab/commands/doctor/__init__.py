"""Finds, before a run, all that would stop it. No agent or model is called, and nothing is downloaded."""

from __future__ import annotations

import logging
from contextlib import AsyncExitStack
from pathlib import Path

from qalab.commands.doctor.machine import examine_machine
from qalab.commands.doctor.notes import Note, Notes
from qalab.commands.doctor.suite import examine_addresses, examine_models, examine_suite
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.plurals import plural
from qalab.core.section import Paragraph, Section, Table
from qalab.core.verdict import Outcome
from qalab.models.registry import default_model
from qalab.reports.progress import LiveProgress
from qalab.runs.execute import prepare_suite
from qalab.runs.options import Options
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor


async def examine(path: Path | None, model: str | None, judge: str | None) -> list[Note]:
    notes, settings, options = Notes(), Settings.load(), Options(model=model, judge=judge)
    log = logging.Logger("qalab.doctor", logging.CRITICAL)
    async with AsyncExitStack() as resources:
        runtime = Runtime(settings, LiveProgress(None), log, Redactor(settings.secrets()), resources)
        suite = None
        if path:
            try:
                suite = prepare_suite(path, options, settings)
                notes.fine("suite", f"{suite.name}: {plural(suite.trial_count, 'trial')}")
            except ConfigError as error:
                notes.problem("suite", str(error))
        if suite:
            await examine_suite(suite, options, runtime, notes)
        else:
            helpers = (judge or settings.get("QALAB_JUDGE"), settings.get("QALAB_AUTHOR"))
            await examine_models([model or (None if path else default_model(settings)), *helpers], runtime, notes)
            await examine_addresses([], runtime, notes)
        await examine_machine(settings, notes, suite)
        return runtime.redactor.within(notes.gravest_first())


def as_section(notes: list[Note]) -> Section:
    problems = sum(note.state == "problem" for note in notes)
    table = Table(("State", "Part", "Found, and the fix"), tuple((n.state, n.part, n.detail) for n in notes))
    verdict = Paragraph(f"{plural(problems, 'problem')}." if problems else "Ready.", Outcome.of(not problems))
    return Section("doctor", "Pre-flight", (table, verdict), {"ok": not problems, "checks": notes})
