"""The options that every lab takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike

from msgspec import Struct, field

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.suite import MAX_CONCURRENCY, Limits, Price
from qalab.models.registry import NONE, check_model, is_embedded
from qalab.runtime.context import ANY_HOST

DEFAULT_CONCURRENCY = 16


class Options(Struct, frozen=True, kw_only=True):
    """None leaves the choice to the suite, then to the settings, then to the default."""

    model: str | None = None
    judge: str | None = None
    judge_exam: bool | None = None
    judge_cache: bool = True
    entailment: bool | None = None
    repeat: int | None = None
    concurrency: int | None = None
    max_per_host: int | Mapping[str, int] = field(default_factory=dict)
    timeout: float | None = None
    retries: int | None = None
    prices: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    max_calls: int | None = None
    max_cost: float | None = None
    resume: bool = False
    retry_inconclusive: bool = False
    only_failed: bool = False
    ids: Sequence[str] = ()
    tags: Sequence[str] = ()
    dry_run: bool = False
    baseline: str | PathLike[str] | None = None
    until_decided: bool = False
    temporal: str | None = None

    def __post_init__(self) -> None:
        if self.concurrency is not None and not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise ConfigError(f"concurrency must be from 1 to {MAX_CONCURRENCY:,}, not {self.concurrency}")
        counts = [("repeat", self.repeat, 1), ("max-calls", self.max_calls, 1), ("retries", self.retries, 0)]
        for name, count, least in counts + [("max-per-host", cap, 1) for cap in self.limits.max_per_host.values()]:
            if count is not None and count < least:
                raise ConfigError(f"{name} must be {least} or more, not {count}")
        for name, amount, unit in (("timeout", self.timeout, "seconds"), ("max-cost", self.max_cost, "dollars")):
            if amount is not None and not 0 < amount < float("inf"):
                raise ConfigError(f"{name} must be a number of {unit} above 0, not {amount}")
        if not all(0 <= rate < float("inf") for rates in self.prices.values() for rate in rates):
            raise ConfigError("a price must be 0 or more")
        if isinstance(self.ids, str) or isinstance(self.tags, str):
            raise ConfigError("ids and tags are lists of texts")
        if self.model is not None:
            check_model(self.model)
        if self.judge not in (None, NONE):
            check_model(str(self.judge))

    @property
    def continues(self) -> bool:
        return self.resume or self.retry_inconclusive

    def judge_model(self, settings: Settings, suite_judge: str | None, agent_model: str | None) -> str | None:
        return helper_model(self.judge or suite_judge or settings.get("QALAB_JUDGE"), agent_model or self.model)

    @property
    def limits(self) -> Limits:
        caps = {ANY_HOST: self.max_per_host} if isinstance(self.max_per_host, int) else dict(self.max_per_host)
        prices = {model: Price(*rates) for model, rates in self.prices.items()}
        return Limits(self.concurrency, self.timeout, self.retries, caps, prices)


def helper_model(chosen: str | None, agent_model: str | None) -> str | None:
    """The judge's or author's model. By default a hosted agent's own, and none beside an embedded one."""
    if chosen is None:
        return None if agent_model is None or is_embedded(agent_model) else agent_model
    return None if chosen == NONE else chosen


def author_model(chosen: str | None, settings: Settings, agent_model: str | None) -> str | None:
    return helper_model(chosen or settings.get("QALAB_AUTHOR"), agent_model)
