"""Finds the code that a run is about to run."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from msgspec.structs import replace

from qalab.core.codec import digest, encode, parse
from qalab.core.suite import Code, Suite
from qalab.models.registry import entailment_installed
from qalab.runs.requirements import Requirements
from qalab.runs.session import RunSession
from qalab.runtime.fingerprint import file_hash, fingerprint
from qalab.suites.checks import check_class

_SCRIPTS = (".py", ".js", ".cjs", ".mjs", ".ts", ".sh", ".rb")


def agent_files(suite: Suite) -> dict[str, str]:
    named = [replace(each, kind="", name="", system_prompt=None, tools=(), traces=None) for each in suite.variants]
    return fingerprint(parse(encode(named)), suite.folder)


def check_files(suite: Suite, needs: Requirements) -> dict[str, str]:
    return fingerprint([spec.value for spec in needs.with_code.values()], suite.folder)


def code_of(session: RunSession, suite: Suite, needs: Requirements) -> Code:
    settings = {"timeouts_fail": suite.timeouts_fail}
    if "entailment" in needs.uses:
        settings["entailment"] = (
            entailment_installed() if session.wants_entailment is None else session.wants_entailment
        )
    if session.judge_of(suite, needs):
        settings["judge_exam"] = session.examines_judge(suite)
    return Code(
        agent=agent_files(suite),
        checks=check_files(suite, needs) | _plugins(needs),
        knowledge=digest(dict(suite.knowledge.texts)),
        settings=settings,
    )


def _plugins(needs: Requirements) -> dict[str, str]:
    """The modules of third parties' checks, by name."""
    names = {check_class(name)[0].__module__ for name in needs.checks}
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in names if not name.startswith("qalab.")}
    return {name: file_hash(Path(file)) for name, file in files.items() if file}


def without_written(code: Code, folder: Path) -> Code:
    """At a run's end. A data file that changed while it went on is the agent's output, such as its log, and no code."""

    def is_written(name: str, content: str) -> bool:
        path = folder / name
        if path.suffix in _SCRIPTS or os.access(path, os.X_OK):
            return False
        return not path.is_file() or file_hash(path) != content

    return replace(code, agent={name: content for name, content in code.agent.items() if not is_written(name, content)})
