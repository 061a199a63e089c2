"""The options that every lab takes."""

from __future__ import annotations

from dataclasses import dataclass

from qalab.core.errors import ConfigError
from qalab.models.registry import NONE, check_model, is_embedded

DEFAULT_CONCURRENCY = 16
MAX_CONCURRENCY = 10_000


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves the choice to the suite, then to the settings, then to the default."""

    model: str | None = None
    judge: str | None = None
    judge_exam: bool | None = None
    entailment: bool | None = None
    concurrency: int = DEFAULT_CONCURRENCY
    timeout: float | None = None
    repeat: int | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise ConfigError(f"concurrency must be from 1 to {MAX_CONCURRENCY:,}, not {self.concurrency}")
        if self.repeat is not None and self.repeat < 1:
            raise ConfigError(f"repeat must be 1 or more, not {self.repeat}")
        if self.timeout is not None and not 0 < self.timeout < float("inf"):
            raise ConfigError(f"timeout must be a number of seconds above 0, not {self.timeout}")
        if self.model is not None:
            check_model(self.model)
        if self.judge not in (None, NONE):
            check_model(str(self.judge))


def helper_model(chosen: str | None, agent_model: str | None) -> str | None:
    """The judge's or author's model. By default a hosted agent's own, and none beside an embedded one."""
    if chosen is None:
        return None if agent_model is None or is_embedded(agent_model) else agent_model
    return None if chosen == NONE else chosen
