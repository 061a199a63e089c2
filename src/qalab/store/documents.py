"""Reads a result document back into a store, so that a file can be used wherever a stored run can."""

from __future__ import annotations

import json
from pathlib import Path

from qalab.core.case import Case
from qalab.core.codec import decode
from qalab.core.errors import ConfigError
from qalab.core.suite import Run
from qalab.core.transcript import Transcript
from qalab.core.trial import Scorecard, Trial
from qalab.runtime.files import read_text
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
        with store.transaction():
            for position, entry in enumerate(document["trials"]):
                card, case = decode(Scorecard, entry), decode(Case, entry["definition"])
                trial = Trial(case, card.variant, card.repeat, decode(Transcript, entry["transcript"]), card.verdicts)
                store.save_trial(run.id, position, trial, card=card)
    except (ValueError, LookupError, TypeError) as error:
        raise ConfigError(f"the result file is damaged: {' '.join(str(error).split())[:200]}", path) from None
    return run.id
