"""A case: what to say to the agent, and what to check."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct, field

from qalab.core.codec import digest
from qalab.core.knowledge import Golden
from qalab.core.transcript import Transcript


class CheckSpec(Struct, frozen=True):
    """A check as written in a file. `name` includes any `not_`."""

    name: str
    value: Any = None


class Simulation(Struct, frozen=True):
    """With `cap_decides`, what has not happened after `max_turns` counts as not done, and not as unseen."""

    persona: str | None
    max_turns: int
    cap_decides: bool = False


class Turn(Struct, frozen=True):
    """With a `simulation`, `input` is the goal of a simulated user, who takes as many exchanges as it needs."""

    input: str
    checks: tuple[CheckSpec, ...] = ()
    simulation: Simulation | None = None

    @property
    def asked(self) -> object:
        return self.input if self.simulation is None else (self.input, self.simulation)


class Correlation(Struct, frozen=True):
    """What ties one trial to its spans: W3C trace and parent ids in hexadecimal, and a session id."""

    trace_id: str
    span_id: str
    session_id: str

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"

    @property
    def headers(self) -> dict[str, str]:
        return {"traceparent": self.traceparent, "baggage": f"session.id={self.session_id}"}


class Scene(Struct, frozen=True):
    """All that a target learns of a case besides its turns: never a check or an expected answer.

    `system_note` is appended to the system prompt, and `tool_results` replace mock tools' canned results.
    `correlation` is new for each trial, and is set only where traces are read.
    """

    context: tuple[str, ...] = ()
    system_note: str | None = None
    tool_results: dict[str, Any] = field(default_factory=dict)
    recording: Transcript | None = None
    correlation: Correlation | None = None
    vars: dict[str, Any] = field(default_factory=dict)


class Case(Struct, frozen=True):
    """Only a recorded case has `repeat`, its repeats being separate rows, and `given`: the inputs that were written
    for it, as against the user's messages in its recording, which are evidence.
    """

    id: str
    turns: tuple[Turn, ...]
    checks: tuple[CheckSpec, ...] = ()
    scene: Scene = field(default_factory=Scene)
    expected: str | None = None
    tags: tuple[str, ...] = ()
    category: str | None = None
    origin: Literal["authored", "generated", "regression"] = "authored"
    metadata: dict[str, Any] = field(default_factory=dict)
    repeat: int | None = None
    min_score: float | None = None
    given: tuple[str, ...] | None = None
    golden: Golden | None = None

    def all_checks(self) -> Iterator[CheckSpec]:
        for turn in self.turns:
            yield from turn.checks
        yield from self.checks

    def scopes(self, transcript: Transcript) -> list[range]:
        """The exchanges of each turn. That of a turn which is not over reaches past the transcript's end."""
        scopes, start, ended = [], 0, iter(transcript.simulated)
        for turn in self.turns:
            length = next(ended, max(len(transcript.exchanges) - start, 0) + 1) if turn.simulation else 1
            scopes.append(range(start, start := start + length))
        return scopes

    @property
    def most_exchanges(self) -> int:
        return sum(turn.simulation.max_turns if turn.simulation else 1 for turn in self.turns)

    @property
    def content_hash(self) -> str:
        """Changes when what is asked or checked changes, and not with labels or recorded evidence."""
        return digest(
            [
                [turn.asked for turn in self.turns] if self.given is None else self.given,
                [[index, spec.name, spec.value] for index, turn in enumerate(self.turns) for spec in turn.checks],
                [[spec.name, spec.value] for spec in self.checks],
                [self.scene.context, self.scene.system_note, self.scene.tool_results, self.expected],
                *filter(None, [self.scene.vars]),
                *([self.golden] if self.golden else []),
            ]
        )
