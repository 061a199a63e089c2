"""Reads a result document back into a store, so that a file can be used wherever a stored run can."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from qalab.core.case import Case
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.core.suite import Run
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.runtime.files import read_text
from qalab.runtime.redaction import Redactor
from qalab.store.database import Store

FORMAT = 1


def import_document(path: Path, store: Store) -> str:
    """Returns the run's id."""
    try:
        document = json.loads(text := read_text(path, "result file"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ConfigError("not a result file: it is not valid JSON", path, getattr(error, "lineno", None)) from None
    del text
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise ConfigError("not a result file of qalab. --json writes one", path)
    if document["format"] > FORMAT:
        raise ConfigError(f"its format ({document['format']}) is newer than this qalab's. Upgrade qalab", path)
    try:
        run = decode(Run, document["run"])
        store.save_run(run)
        store.save_diff(run.id, document.get("diff"))
        store.save_trials(run.id, enumerate(map(_trial, document["trials"])), Redactor())
    except (ValueError, LookupError, TypeError) as error:
        raise ConfigError(f"the result file is damaged: {' '.join(str(error).split())[:200]}", path) from None
    return run.id


def _trial(entry: dict[str, Any]) -> Trial:
    card, case = decode(Scorecard, entry), decode(Case, entry["definition"])
    transcript = decode(Transcript, entry["transcript"])
    return Trial(case, card.variant, card.repeat, transcript, card.verdicts, card.case_hash)
