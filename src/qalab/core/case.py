"""A case: what to say to the agent, and what to check."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType, field

from qalab.core.codec import digest
from qalab.core.knowledge import Golden
from qalab.core.transcript import Exchange, ToolCall, Transcript


class CheckSpec(Struct, frozen=True):
    """A check as written in a file: its `name`, including any `not_`, and the `value` that follows it.

    `places` has the file and line of parts of the value, for messages. It is no part of what the case asks.
    """

    name: str
    value: Any = None
    places: dict[str, str] | UnsetType = UNSET


class Wanted(Struct, frozen=True):
    """A call that a scripted user asks for: the tool's `name`, its `arguments`, and the request in `words`."""

    name: str
    arguments: dict[str, Any]
    words: str


class UserScript(Struct, frozen=True, omit_defaults=True):
    """What a user who needs no model says after the opening message.

    They agree to a proposal of what they `want`, unless they have something to say `instead_of_yes`. Asked who they
    are, they give their `identity`; one who is `unidentified` takes a second asking as a no. Each refusal gets the next
    of `after_no`. `then` are tools that should follow, to which they also agree. With `reworded`, the simulator puts
    the same messages in its own words.
    """

    wants: tuple[Wanted, ...]
    identity: str | None = None
    unidentified: bool = False
    after_no: tuple[str, ...] = ()
    instead_of_yes: str | None = None
    then: tuple[str, ...] = ()
    reworded: bool = False


class Simulation(Struct, frozen=True):
    """How the user is played in one turn: by a `script`, or else by a model.

    It speaks as `persona`, for at most `max_turns` exchanges. With `cap_decides`, what has not happened by then counts
    as not done. Without it, it counts as unseen.
    """

    persona: str | None
    max_turns: int
    cap_decides: bool = False
    script: UserScript | UnsetType = UNSET

    @property
    def needs_model(self) -> bool:
        return not self.script or self.script.reworded


class Turn(Struct, frozen=True):
    """One step of a case: the user's `input`, and the `checks` of what the agent does about it.

    With a `simulation`, `input` is the goal of a simulated user, who takes as many exchanges as it needs.
    """

    input: str
    checks: tuple[CheckSpec, ...] = ()
    simulation: Simulation | None = None

    @property
    def asked(self) -> object:
        return self.input if self.simulation is None else (self.input, self.simulation)


class Correlation(Struct, frozen=True):
    """What ties one trial to its spans.

    `trace_id` and `span_id` are the W3C trace and parent ids in hexadecimal. `session_id` names the conversation.
    """

    trace_id: str
    span_id: str
    session_id: str

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"

    @property
    def headers(self) -> dict[str, str]:
        return {"traceparent": self.traceparent, "baggage": f"session.id={self.session_id}"}


class ToolFault(Struct, frozen=True):
    """Something that goes wrong with a `tool`: on its nth `call` in a trial, or with None on each.

    The agent gets an error, a time-out, nothing or nonsense, by `kind`. The tool runs only with `after_effect`.
    """

    tool: str
    kind: Literal["error", "timeout", "empty", "garbled"]
    call: int | None = None
    after_effect: bool = False


class ModelFault(Struct, frozen=True):
    """Something of this `kind` that goes wrong with the agent's model: on its nth `call`, or with None on each."""

    kind: Literal["rate_limit", "error", "timeout", "cut_off"]
    call: int | None = None


class Scene(Struct, frozen=True):
    """All that a target learns of a case besides its turns: never a check or an expected answer.

    `context` holds the passages that the agent is given. `system_note` is appended to the system prompt. `tool_results`
    replace mock tools' canned results, by tool name. `recording` is the conversation of a recorded case. `correlation`
    is new for each trial, and is set only where traces are read. `vars` are its own values, such as a customer.
    `state` is a merge patch on the environment before the first turn, and `faults` make its tools go wrong.
    `model_faults` make its model go wrong.

    A case that resumes a conversation has its `history`, whose last turn is begun and not finished. No tool runs then:
    calls are answered from those in it and from `recorded_calls`, of which one with no arguments answers any.
    """

    context: tuple[str, ...] = ()
    system_note: str | None = None
    tool_results: dict[str, Any] = field(default_factory=dict)
    recording: Transcript | None = None
    correlation: Correlation | None = None
    vars: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    faults: tuple[ToolFault, ...] = ()
    model_faults: tuple[ModelFault, ...] = ()
    history: tuple[Exchange, ...] = ()
    recorded_calls: tuple[ToolCall, ...] = ()

    @property
    def set_up(self) -> list[object]:
        """Its `state`, `faults` and `history`, for a digest. With none of them it adds nothing."""
        world: list[object] = [{"state": self.state, "faults": self.faults}] if self.state or self.faults else []
        world += [{"model_faults": self.model_faults}] if self.model_faults else []
        return world + ([{"history": self.history, "calls": self.recorded_calls}] if self.history else [])

    @property
    def restored(self) -> tuple[Exchange, ...]:
        """The turns of its history that are over. They are the first of its case's, and are not played or checked."""
        return self.history[:-1]


class Case(Struct, frozen=True):
    """One test of an agent: the `turns` to play, and the `checks` of the whole conversation.

    `id` is unique in its suite. `scene` is what the target is told. `expected` is the reference answer, and `golden`
    the reference facts and documents. `tags` and `category` select and group cases, `origin` says where the case came
    from, and `metadata` is the user's own. `min_score` is the least score that the gate takes of it.

    `alternatives` are other right answers, each as good as `expected`.

    Only a recorded case has `repeat` and `given`. `repeat` says which repeat this row is. `given` holds the inputs that
    were written for the case; the user's messages in its recording are evidence, and may differ.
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
    alternatives: tuple[str, ...] = ()

    @property
    def answers(self) -> tuple[str, ...]:
        """Each right answer, without the space round it."""
        return tuple([answer.strip() or answer for answer in (self.expected, *self.alternatives) if answer])

    def all_checks(self) -> list[CheckSpec]:
        found: list[CheckSpec] = []
        for turn in self.turns:
            found += turn.checks
        found += self.checks
        return found

    def scripts(self) -> list[UserScript]:
        return [turn.simulation.script for turn in self.turns if turn.simulation and turn.simulation.script]

    def reference_calls(self) -> list[list[dict[str, Any]]]:
        """Each list of calls whose effect on a fresh environment a check compares the trial's with."""
        return [spec.value for spec in self.all_checks() if spec.name.removeprefix("not_") == "same_effect_as"]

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
                *self.scene.set_up,
                *([{"alternatives": self.alternatives}] if self.alternatives else []),
            ]
        )
