"""The extension points."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Literal, Protocol, runtime_checkable

from msgspec import Struct

from qalab.core.case import Case, Scene, Turn
from qalab.core.chat import ChatReply, ChatRequest, Entailment
from qalab.core.subject import CheckResources, Subject
from qalab.core.transcript import Evidence, Exchange, Transcript
from qalab.core.verdict import Finding, Outcome


class Model(Protocol):
    """A chat model."""

    async def complete(self, request: ChatRequest) -> ChatReply:
        """Answer within the run's time-out, or raise Fault."""


@runtime_checkable
class Paced(Protocol):
    """A model or target that knows its own speed."""

    async def estimate_seconds(self, system_prompt: str, calls: int) -> float | None:
        """How long so many calls under one system prompt will take in all."""


class Entailer(Protocol):
    """A model that weighs whether one text follows from another."""

    async def entail(self, pairs: Sequence[tuple[str, str]]) -> list[Entailment]:
        """Weigh each (premise, hypothesis) pair."""

    async def encode(self, premise: str, parts: Sequence[str]) -> list[list[float]]:
        """Its hidden states on reading the parts as one hypothesis: a vector for the pair, then one for each part."""


class Embedder(Protocol):
    """A model that measures how near two texts are in meaning."""

    async def similarity(self, first: str, second: str) -> float:
        """The cosine of the two texts' embeddings."""


class Judge(Protocol):
    """A model that grades a subject. Its faults, and a failed exam, come back as inconclusive findings."""

    @property
    def name(self) -> str: ...

    async def rubric(self, rubric: str, subject: Subject) -> Finding: ...

    async def criteria(self, subject: Subject) -> Finding: ...

    async def compare(self, rival: str, subject: Subject) -> Finding: ...


class Reach(Struct, frozen=True):
    """What of an agent we control: its `prompt`, the results of its `tools`, and its `memory` of earlier turns."""

    prompt: bool = False
    tools: bool = False
    memory: bool = False


class Conversation(Protocol):
    """One trial's dialogue with the agent."""

    async def send(self, text: str) -> Exchange:
        """Play one turn. What goes wrong is the exchange's ending, not an exception."""


# The runner asks after these for each trial, which takes several times as long with an ABC or a protocol.
class Restorable:
    """A conversation whose whole state is its transcript."""

    @abstractmethod
    def restore(self, exchanges: Sequence[Exchange]) -> None:
        """Go on as if these turns had just been played."""


class Concluding:
    """A conversation that can tell only at its end whether it tested what its case asks for."""

    @abstractmethod
    def concluded(self, last: Exchange) -> Exchange: ...


class Closable:
    """A conversation that holds something, such as a browser's page, until its trial ends."""

    @abstractmethod
    async def close(self) -> None: ...


class SimulatedUser(Protocol):
    """A model that plays the user of a simulated turn."""

    async def next_message(self, turn: Turn, transcript: Transcript) -> str | None:
        """None once it is done. Raises Fault."""

    async def reword(self, turn: Turn, message: str, transcript: Transcript) -> str:
        """A scripted message in other words. Raises Fault."""


class Target(Protocol):
    """An agent that is ready to be tested."""

    @property
    def reach(self) -> Reach: ...

    def converse(self, scene: Scene) -> Conversation:
        """Start a conversation that shares nothing with any other."""


class Traced:
    """A target whose turns are completed from their traces, which may be filed under the case's id."""

    @abstractmethod
    def follow(self, case: Case) -> Conversation: ...


class Check(Protocol):
    """A test of one subject, which gives findings.

    `needs` is the evidence it reads, and `uses` the models it can call on. A check that reads only the last reply sets
    `last_turn_only`, and stays decided when an earlier one was cut off. `version` rises when its rules change.
    """

    needs: ClassVar[frozenset[Evidence]]
    uses: ClassVar[frozenset[Literal["judge", "entailment", "similarity"]]]
    last_turn_only: ClassVar[bool]
    version: ClassVar[int]

    async def assess(self, subject: Subject) -> Finding | Sequence[Finding]: ...

    def prepare(self, resources: CheckResources) -> None: ...

    def forbids(self, negated: bool) -> bool: ...

    def targets(self) -> Sequence[str | None]:
        """What each finding is about, so that a verdict keeps its identity when the check cannot run."""


class Progress(Protocol):
    """Where long work tells the user how far it is."""

    def note(self, text: str) -> None: ...

    def download(self, label: str, total_bytes: int) -> AbstractContextManager[Callable[[int], None]]:
        """A bar that advances by bytes."""

    def trials(self, total: int) -> AbstractContextManager[Callable[[Outcome], None]]:
        """A bar that advances by one trial."""
