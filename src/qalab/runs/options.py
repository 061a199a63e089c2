"""The options that every lab takes. A new one is a field here, and is read from `session.options` where it is used.

`qalab --help` imports this, so slow imports wait until they are needed.
"""

# ruff: noqa: RUF009 - `option` makes a field.

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from qalab.config.options import File, amount_of, at_least, between, option, validate
from qalab.core.errors import ConfigError

if TYPE_CHECKING:
    from qalab.config.settings import Settings
    from qalab.core.suite import Limits

N = TypeVar("N", int, float)

DEFAULT_CONCURRENCY = 16

AGENT = "agent"
"""The group of options for commands that call an agent."""
GRADING = "grading"
"""For every command that grades trials. These may change a verdict."""
RUNNING = "running"
"""For the same commands, but these change no verdict."""
SUITE = "suite"
"""For `run` alone."""
WEB = "web"
"""For `serve`, which gives them to each of its jobs."""


def model_rule(name: str) -> None:
    from qalab.models.registry import check_model

    check_model(name)


def helper_rule(name: str) -> None:
    return None if name == "none" else model_rule(name)


def _concurrency_rule(count: int) -> str | None:
    from qalab.core.suite import MAX_CONCURRENCY

    return between(1, MAX_CONCURRENCY)(count)


def _list_rule(texts: Sequence[str]) -> str | None:
    return "a list of texts" if isinstance(texts, str) else None


def _folder_rule(folder: File) -> str | None:
    return "the name of a folder" if folder in ("", "-") else None


def _patterns_rule(patterns: Sequence[str]) -> str | None:
    try:
        for pattern in patterns:
            re.compile(pattern)
    except re.error as error:
        return f"dates, ids or a regular expression ({error})"
    return _list_rule(patterns)


def _caps_rule(caps: int | Mapping[str, int]) -> str | None:
    return at_least(1)(caps if isinstance(caps, int) else min(caps.values(), default=1))


def _prices_rule(prices: Mapping[str, tuple[float, float]]) -> str | None:
    return None if all(0 <= rate < float("inf") for rates in prices.values() for rate in rates) else "0 or more"


def _number(kind: type[N], text: str) -> N:
    try:
        return kind(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a{' whole' if kind is int else ''} number") from None


def _parse_caps(texts: tuple[str, ...]) -> dict[str, int]:
    return {host or "*": _number(int, cap) for host, _, cap in (text.rpartition("=") for text in texts)}


def _parse_prices(texts: tuple[str, ...]) -> dict[str, tuple[float, ...]]:
    prices = {}
    for model, _, rates in (text.rpartition("=") for text in texts):
        if not model or rates.count(",") != 1:
            raise ValueError("expected MODEL=IN,OUT, as in my-model=0.5,1.5")
        prices[model] = tuple(_number(float, rate) for rate in rates.split(","))
    return prices


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Options:
    """What a user asks of a run. None leaves the choice to the suite, then to the settings, then to the default."""

    until_decided: bool = option(False, "Stop as soon as the gate, and any comparison, is known.", None, SUITE)
    temporal: str | None = option(None, "Run the trials on workers, through this Temporal server.", "HOST:PORT", SUITE)
    model: str | None = option(
        None,
        "The agent's model: local, local:small, local:tiny, openai-compatible:NAME@URL, or openai:, anthropic:, "
        "gemini:, vertex:, groq: or ollama: and a name. Default: the suite's, else QALAB_MODEL, else local.",
        "MODEL",
        AGENT,
        WEB,
        rule=model_rule,
    )
    repeat: int | None = option(
        None, "Trials for each case. Default: the suite's, else 1.", "N", AGENT, rule=at_least(1)
    )
    ids: Sequence[str] = option(
        (), "Only the cases with this id; * is a wildcard.", "PATTERN", AGENT, flag="id", parse=tuple, rule=_list_rule
    )
    tags: Sequence[str] = option(
        (), "Only the cases with this tag.", "TAG", AGENT, flag="tag", parse=tuple, rule=_list_rule
    )
    only_failed: bool = option(False, "Only the cases that failed in the last run.", None, AGENT)
    resume: bool = option(False, "Resume the last run, making only the missing calls.", None, AGENT)
    retry_inconclusive: bool = option(
        False, "Resume the last run, and also rerun its inconclusive trials.", None, AGENT
    )
    dry_run: bool = option(False, "Estimate calls and cost, and call nothing.", None, AGENT)
    baseline: File | None = option(None, "Compare with this run: an id, latest, or a result file.", "RUN", RUNNING)
    judge: str | None = option(
        None,
        "The judge's model, or none. Default: the suite's, else QALAB_JUDGE, else the agent's if it is hosted.",
        "MODEL",
        GRADING,
        WEB,
        rule=helper_rule,
    )
    judge_exam: bool | None = option(None, "Whether the judge must first pass an exam. Default: yes.", None, GRADING)
    judge_cache: bool = option(True, "Whether to reuse the judge's cached verdicts. Default: yes.", None, RUNNING)
    entailment: bool | None = option(
        None,
        "Whether checks may use the embedded entailment model. Default: if the local extra is installed.",
        None,
        GRADING,
        WEB,
    )
    concurrency: int | None = option(
        None, "Trials at once. Default: 16, or 1 on an embedded model.", "N", RUNNING, WEB, rule=_concurrency_rule
    )
    max_per_host: int | Mapping[str, int] = option(
        dict[str, int](), "Calls at once to one host.", "[HOST=]N", RUNNING, parse=_parse_caps, rule=_caps_rule
    )
    timeout: float | None = option(
        None, "The limit for one call. Default: 120.", "SECONDS", RUNNING, WEB, rule=amount_of("seconds")
    )
    retries: int | None = option(None, "Retries after a transient error. Default: 3.", "N", RUNNING, rule=at_least(0))
    max_calls: int | None = option(None, "Stop after this many calls.", "N", RUNNING, rule=at_least(1))
    max_cost: float | None = option(
        None, "Stop before spending more than this.", "USD", RUNNING, WEB, rule=amount_of("dollars")
    )
    prices: Mapping[str, tuple[float, float]] = option(
        {},
        "A model's price, in dollars per million tokens.",
        "MODEL=IN,OUT",
        RUNNING,
        flag="price",
        parse=_parse_prices,
        rule=_prices_rule,
    )
    record: File | None = option(
        None, "Record the models' answers in this folder.", "FOLDER", RUNNING, rule=_folder_rule
    )
    replay: File | None = option(
        None,
        "Use the answers recorded in this folder, and call no model. With --record, call only for what it lacks.",
        "FOLDER",
        RUNNING,
        rule=_folder_rule,
    )
    replay_ignore: Sequence[str] = option(
        (),
        "What may differ from a recorded request: dates, ids, or a regular expression.",
        "WHAT",
        RUNNING,
        parse=tuple,
        rule=_patterns_rule,
    )

    def __post_init__(self) -> None:
        validate(self, Options)
        if self.replay_ignore and not self.uses_recordings:
            raise ConfigError("--replay-ignore needs --replay or --record")
        if self.dry_run and self.replay is not None:
            raise ConfigError("a dry run cannot know what is recorded. --replay alone calls nothing, and shows that")
        if self.temporal and self.uses_recordings:
            raise ConfigError("workers can neither record nor replay. Leave out --temporal")

    @property
    def only_replays(self) -> bool:
        return self.replay is not None and self.record is None

    @property
    def uses_recordings(self) -> bool:
        return self.record is not None or self.replay is not None

    @property
    def continues(self) -> bool:
        return self.resume or self.retry_inconclusive

    def judge_model(self, settings: Settings, suite_judge: str | None, agent_model: str | None) -> str | None:
        return helper_model(self.judge or suite_judge or settings.get("QALAB_JUDGE"), agent_model or self.model)

    @property
    def limits(self) -> Limits:
        from qalab.core.suite import Limits, Price
        from qalab.runtime.context import ANY_HOST

        caps = {ANY_HOST: self.max_per_host} if isinstance(self.max_per_host, int) else dict(self.max_per_host)
        prices = {model: Price(*rates) for model, rates in self.prices.items()}
        return Limits(
            concurrency=self.concurrency, timeout=self.timeout, retries=self.retries, max_per_host=caps, prices=prices
        )


def helper_model(chosen: str | None, agent_model: str | None) -> str | None:
    """The judge's or author's model. By default a hosted agent's own, and none beside an embedded one."""
    from qalab.models.registry import NONE, is_embedded

    if chosen is None:
        return None if agent_model is None or is_embedded(agent_model) else agent_model
    return None if chosen == NONE else chosen


def author_model(chosen: str | None, settings: Settings, agent_model: str | None) -> str | None:
    return helper_model(chosen or settings.get("QALAB_AUTHOR"), agent_model)
