"""What models, targets and judges share during one run."""

from __future__ import annotations

import logging
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from qalab.core.protocols import Model, Progress
from qalab.runtime.redaction import Redactor
from qalab.runtime.settings import Settings

DEFAULT_TIMEOUT = 120.0


@dataclass
class Runtime:
    """Whatever is opened for the run registers its closing on `resources`.

    `chosen_timeout` is None when the user gave none, which leaves a slow embedded model free to take longer.
    """

    settings: Settings
    progress: Progress
    log: logging.Logger
    redactor: Redactor
    resources: AsyncExitStack
    chosen_timeout: float | None = None
    notes: list[str] = field(default_factory=list)
    models: dict[str, Model] = field(default_factory=dict)

    @property
    def timeout(self) -> float:
        return self.chosen_timeout or DEFAULT_TIMEOUT

    def say(self, text: str) -> None:
        """Tell the user now."""
        self.log.info(text)
        self.progress.note(self.redactor.text(text))

    def note(self, text: str) -> None:
        """Tell whoever reads the report."""
        if (text := self.redactor.text(text)) not in self.notes:
            self.log.warning(text)
            self.notes.append(text)
