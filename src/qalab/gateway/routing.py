"""Ties each request to its trial.

An agent that qalab starts has a port to itself for as long as a trial lasts, which is exact. One that is already
running has one port for all, so its requests are told apart by their words, and turns wait until that is safe.
"""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

from qalab.core.errors import Cause, Fault
from qalab.core.json_data import texts_in
from qalab.core.transcript import Ending, Evidence
from qalab.gateway.incoming import Incoming, Reply, refusal
from qalab.gateway.session import Session
from qalab.gateway.turn_log import SEEN
from qalab.messages.parts import read_arguments
from qalab.messages.reading import texts_of

Unowned = Callable[[Incoming], Awaitable[Reply]]
"""Forwards a request that belongs to no trial."""

_UNSURE = "a model call could have been another trial's. Run with --concurrency 1"
_REMEMBERED = 64
_SHORT = 12


async def _outside_trials(incoming: Incoming, problem: Fault | None, forward: Unowned) -> Reply:
    """As when an agent starts. One with tools may be left over from a trial, and its real tools must not run."""
    if not problem and incoming.api and incoming.api.tools(incoming.body):
        problem = Fault(Cause.NOT_RUN, "no trial is under way")
    return refusal(problem) if problem else await forward(incoming)


class OwnPort:
    """A port whose requests are all of the `session` that now holds it. Without one, `owner_of` may know whose."""

    def __init__(self, forward: Unowned) -> None:
        self._forward = forward
        self.session: Session | None = None
        self.owner_of: Callable[[Incoming], Session | None] = lambda incoming: None
        self.number = 0

    async def serve(self, incoming: Incoming, problem: Fault | None) -> Reply:
        if session := self.session or self.owner_of(incoming):
            return await session.serve(incoming, problem)
        return await _outside_trials(incoming, problem, self._forward)


@dataclass(eq=False)
class _Turn:
    """A `session`'s turn on a shared port: the user's `text`, and all that was `said` in the conversation so far."""

    session: Session
    text: str
    said: str

    def clashes_with(self, other: _Turn) -> bool:
        """A short text, such as "no", may be in any request by chance."""
        return min(len(self.text), len(other.text)) <= _SHORT or self.text in other.said or other.text in self.said

    def is_foreign(self, text: str, words: str) -> bool:
        """Whether a request's `words` hold another conversation's `text`."""
        return text not in self.said and _holds(words, text)

    def has_passed_on(self, words: str) -> bool:
        """Whether they may be the task that one of its calls gave to another agent."""
        calls = self.session.log.open_calls.values()
        return any(text and text in words for call in calls for text in texts_in(read_arguments(call.arguments)))


class SharedPort:
    """A port that several trials use at once.

    The first turn runs alone. Others then run together, for as long as every request names its turn's words.
    """

    def __init__(self, forward: Unowned, note: Callable[[str], None]) -> None:
        self._forward, self._note = forward, note
        self._open: list[_Turn] = []
        self._changed = asyncio.Condition()
        self._is_proven = self._is_serial = False
        self._left_running = deque[str](maxlen=_REMEMBERED)
        self._ended = deque[str](maxlen=_REMEMBERED)

    @asynccontextmanager
    async def turn(self, session: Session, text: str, earlier: list[str]) -> AsyncIterator[None]:
        turn = _Turn(session, text.strip(), "\n".join([*earlier, text]))
        async with self._changed:
            await self._changed.wait_for(lambda: self._may_open(turn))
            self._open.append(turn)
        if turn.text in self._left_running:
            session.log.miss("the agent may still be at work on the same words, from a turn that timed out", *SEEN)
        before = session.requests
        try:
            yield
        finally:
            self._open.remove(turn)
            self._ended.append(turn.text)
            self._is_proven |= session.requests > before
            async with self._changed:
                self._changed.notify_all()

    def timed_out(self, text: str) -> None:
        self._left_running.append(text.strip())

    async def serve(self, incoming: Incoming, problem: Fault | None) -> Reply:
        if not self._open:
            return await _outside_trials(incoming, problem, self._forward)
        earlier = incoming.api and incoming.api.earlier_id(incoming.body)
        if len(going_on := [turn for turn in self._open if turn.session.was_given(earlier)]) == 1:
            return await going_on[0].session.serve(incoming, problem)
        words = _last_words(incoming)
        named = [turn for turn in self._open if turn.text and turn.text in words]
        if not named and any(_holds(words, text) for text in self._left_running):
            return refusal(Fault(Cause.NOT_RUN, "its trial is over"))
        if len(self._open) == 1:
            if not named and incoming.request.method == "POST":
                self._take_turns()
                if any(self._open[0].is_foreign(text, words) for text in self._ended):
                    self._open[0].session.log.miss("a model call held the words of an earlier trial", *SEEN)
            return await self._open[0].session.serve(incoming, problem)
        owners = [turn for turn in named if turn.text == words.strip()] or named
        if len(owners) == 1 and not any(turn.has_passed_on(words) for turn in self._open if turn not in owners):
            return await owners[0].session.serve(incoming, problem)
        if incoming.request.method != "POST":
            return await _outside_trials(incoming, problem, self._forward)
        return await self._unsure(incoming, problem)

    async def _unsure(self, incoming: Incoming, problem: Fault | None) -> Reply:
        self._take_turns()
        if not problem and not any(turn.session.plants for turn in self._open):
            for turn in self._open:
                turn.session.log.miss(_UNSURE, *SEEN, Evidence.STATE)
            turns, reply = list(self._open), await self._forward(incoming)
        else:
            turns, reply = self._open, refusal(problem or Fault(Cause.UNSEEN, _UNSURE))
        if reply.fault:
            for turn in turns:
                turn.session.log.failures[0] = Ending(reply.fault.cause, reply.fault.detail)
        return reply

    def _may_open(self, turn: _Turn) -> bool:
        is_safe = self._is_proven and not self._is_serial
        return not self._open or (is_safe and not any(map(turn.clashes_with, self._open)))

    def _take_turns(self) -> None:
        self._is_serial = True
        self._note("Turns run one at a time, because some of the agent's model calls do not hold the user's words.")


def _holds(words: str, text: str) -> bool:
    """A short text may be there by chance."""
    return bool(text) and (text == words.strip() or (len(text) > _SHORT and text in words))


def _last_words(incoming: Incoming) -> str:
    """What the request's user said last."""
    for entry in reversed(incoming.api.history(incoming.body) if incoming.api else ()):
        if said := texts_of(entry, "user"):
            return "\n".join(said)
    return ""
