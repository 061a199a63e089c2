"""What to run, and one execution of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Protocol

from msgspec import Struct, field
from msgspec.structs import replace

from qalab.core.case import Case
from qalab.core.knowledge import Knowledge
from qalab.core.spend import Spend
from qalab.core.transcript import Ending

MAX_CONCURRENCY = 10_000


class Tool(Struct, frozen=True, omit_defaults=True):
    """A tool that an agent may call.

    A model is shown its `name`, `description` and `parameters`, a JSON Schema. `changes` says whether it changes
    anything. The trial's environment runs one that is `in_environment`. Any other is a mock, which returns `result`.
    """

    name: str
    description: str
    parameters: dict[str, Any]
    result: Any
    changes: bool
    in_environment: bool = False

    @property
    def definition(self) -> dict[str, Any]:
        """The OpenAI function definition."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function}


class Variant(Struct, frozen=True):
    """The agent under test, with one prompt and one model. `name` tells it from the suite's other variants.

    `kind` names its type of target. `config` is that target as written in a suite file, less the `system_prompt`, the
    mock `tools`, the `template` that a case's vars fill, and `traces`, which says where its spans are read.
    `environment` is the suite's entry of that name.
    """

    kind: str
    config: dict[str, Any]
    system_prompt: str | None = None
    tools: tuple[Tool, ...] = ()
    name: str = "default"
    template: Any = None
    traces: dict[str, Any] | None = None
    environment: dict[str, Any] | None = None

    @property
    def label(self) -> str:
        """The agent in a few words: its model, function, address or command."""
        named = self.config.get(self.kind, self.kind)
        if (model := self.config.get("model") or self.config.get("stand_in")) and model != named:
            return f"{named} with {model}"
        if isinstance(named, dict):
            named = next((named[key] for key in ("agent", "url") if key in named), self.kind)
        return " ".join(named) if isinstance(named, list) else str(named)


class Gate(Struct, frozen=True):
    """The rules that a run must meet to pass. A rule that is None is not applied.

    `min_pass_rate` is the least share of trials that pass, and every trial with one of the `critical_tags` must.
    `max_inconclusive` is the share of trials that may be set aside. With None, none is set aside and any number is
    allowed, as long as the rate is met without them.

    `min_score` is the least mean score, in which checks count by their `weights`. `min_check_scores` holds single
    checks to a score, and `min_case_score` single cases. `min_stability` is the share of a case's repeats that must
    agree. `regressions` says which falls from the baseline fail. With a `variant`, only that one is held to the rules.
    """

    min_pass_rate: float | None = 1.0
    critical_tags: tuple[str, ...] = ()
    max_inconclusive: float | None = 0.0
    min_score: float | None = None
    weights: dict[str, float] = field(default_factory=dict)
    min_check_scores: dict[str, float] = field(default_factory=dict)
    min_case_score: float | None = None
    min_stability: float | None = None
    regressions: Literal["any", "significant"] | None = None
    variant: str | None = None


class Price(Struct, frozen=True):
    """A model's price in US dollars for a million tokens of `input`, and for a million of `output`."""

    input: float
    output: float


class Limits(Struct, frozen=True):
    """How calls are made. None is unset.

    `concurrency` is the most trials at once, `timeout` the seconds for one call, and `retries` the further attempts.
    `max_per_host` caps calls at once, by HOST, HOST:PORT, or * for every host. `prices` are by model name.
    """

    concurrency: int | None = None
    timeout: float | None = None
    retries: int | None = None
    max_per_host: dict[str, int] = field(default_factory=dict)
    prices: dict[str, Price] = field(default_factory=dict)

    def over(self, other: Limits) -> Limits:
        return Limits(
            concurrency=self.concurrency or other.concurrency,
            timeout=self.timeout or other.timeout,
            retries=other.retries if self.retries is None else self.retries,
            max_per_host=other.max_per_host | self.max_per_host,
            prices=other.prices | self.prices,
        )


class Source(Protocol):
    """Cases that can be counted, and read more than once."""

    def __iter__(self) -> Iterator[Case]: ...

    def __len__(self) -> int: ...


class Demand(Struct, frozen=True):
    """The `file` and `line` at which a suite first uses a `key` that not every target can honour, for this `tool`."""

    key: str
    tool: str | None
    file: Path
    line: int | None


class Suite(Struct, frozen=True):
    """What to run: every one of `cases` on every one of `variants`, `repeat` times, held to a `gate`.

    `folder` is where the relative paths of its target and checks start. `judge` and `simulator` name the models that
    grade and that play the user; `judge_exam` turns the judge's exam on or off. With `timeouts_fail`, an agent that
    answers too late fails. `limits` govern its calls, `knowledge` is its documents, and `notes` go in its report.
    `demands` are what its targets must be able to honour. `replay_ignore` is what may differ from a recorded request.
    """

    name: str
    variants: tuple[Variant, ...]
    cases: Source
    folder: Path
    gate: Gate = field(default_factory=Gate)
    repeat: int = 1
    judge: str | None = None
    judge_exam: bool | None = None
    timeouts_fail: bool = False
    limits: Limits = field(default_factory=Limits)
    knowledge: Knowledge = field(default_factory=Knowledge)
    notes: tuple[str, ...] = ()
    simulator: str | None = None
    description: str | None = None
    demands: tuple[Demand, ...] = ()
    replay_ignore: tuple[str, ...] = ()

    @property
    def trial_count(self) -> int:
        return len(self.cases) * len(self.variants) * self.repeat


class Sample(Struct, frozen=True):
    """The draw of a run that may stop early: its `cases` in a random order, after the `critical` ones."""

    cases: int
    critical: int


class RunFlags(Struct, frozen=True):
    """What a lab says of its runs, so that nothing below it needs to know the labs.

    A run that `has_trend` is a point in its agent's history, unlike one that measures a judge, a suite or one input.
    One that `blames_agent` has failures that are an agent's own, and not planted or a test generator's. One that
    `samples_probes` is a first look, which more probes would sharpen. One that `groups_failures` has examples of
    them in a section, which stand for them all on a terminal. One that `is_replay` took models' answers from
    recordings.
    """

    has_trend: bool = True
    blames_agent: bool = False
    tags_repeat_categories: bool = False
    samples_probes: bool = False
    groups_failures: bool = False
    is_replay: bool = False

    @property
    def as_replay(self) -> RunFlags:
        """Old answers are no new point in the agent's history, and no new failure."""
        return replace(self, has_trend=False, blames_agent=False, is_replay=True)


class Code(Struct, frozen=True):
    """What a run's verdicts rest on, besides its cases, its variants and its judge.

    `agent` and `checks` hold the hash of each local file that those name or import, by its path from the suite's
    folder. `knowledge` is the hash of the knowledge base, and `settings` are the switches that bear on grading.
    """

    agent: dict[str, str] = field(default_factory=dict)
    checks: dict[str, str] = field(default_factory=dict)
    knowledge: str = ""
    settings: dict[str, bool] = field(default_factory=dict)

    def agent_change(self, other: Code) -> str | None:
        """In words, a difference that could change a reply."""
        if name := _first_change(self.agent, other.agent):
            return f"the agent's {name}"
        return "the knowledge base" if self.knowledge != other.knowledge else None

    def grading_change(self, other: Code) -> str | None:
        """In words, a difference that could change only a verdict."""
        if name := _first_change(self.checks, other.checks):
            return f"the checks' {name}"
        return (name := _first_change(self.settings, other.settings)) and f"the setting {name}"


def _first_change(ours: Mapping[str, object], theirs: Mapping[str, object]) -> str | None:
    """What only one side has is no change: other cases need other checks, and a new import changes its importer."""
    return next((name for name, value in ours.items() if theirs.get(name, value) != value), None)


NO_LAB = "run"
"""The `lab` of a run whose cases came straight from a suite file."""


class Run(Struct, frozen=True):
    """One execution of the `suite` of that name by a `lab`, with the `variants`, `gate`, `judge` and `repeat` it had.

    `planned` counts the trials it set out to do. `notes` are what a reader of its report should know. `source` is its
    suite or prompt file, seen from the folder that holds the store; `commit` and `branch` are git's, for that file.
    `spend` is the judge's and the author's; the agent's is in the trials.

    Its `status` is "decided" when its `sample` gave the answer before the end, and `stop` is why it stopped early. It
    `is_partial` when filters left cases out. A run that is `part_of` another, such as a replay, is never the latest. A
    regrade has the `replies_of` another. `traits` are what its lab says of it. Its `code` is None if it was stored by
    a release that did not record it. `unread` counts the records of its logs that could not be read.
    """

    id: str
    suite: str
    lab: str
    started_at: str
    planned: int
    variants: tuple[Variant, ...]
    gate: Gate
    judge: str | None = None
    status: Literal["running", "finished", "decided", "interrupted", "stopped"] = "running"
    ended_at: str | None = None
    notes: tuple[str, ...] = ()
    source: str = ""
    stop: Ending | None = None
    repeat: int = 1
    is_partial: bool = False
    sample: Sample | None = None
    spend: dict[str, Spend] = field(default_factory=dict)
    commit: str | None = None
    branch: str | None = None
    part_of: str | None = None
    replies_of: str | None = None
    traits: RunFlags = RunFlags()
    code: Code | None = None
    unread: int = 0
