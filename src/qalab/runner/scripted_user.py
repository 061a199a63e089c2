"""A user who follows a script, and needs no model."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from qalab.core.case import UserScript, Wanted
from qalab.core.codec import as_text
from qalab.core.errors import Cause, Fault
from qalab.core.transcript import Exchange, ToolCall
from qalab.language.matching import excerpt
from qalab.language.moves import Move, read_move, repeated_write
from qalab.language.words import FUNCTION_WORDS, words

YES = "Yes."
PATIENCE = 2
"""How often the user answers one kind of reply that leads nowhere."""
MOST_YESES = 3
_WHY = re.compile(r"\b(?:why|reason|purpose)\b", re.IGNORECASE)
_LABEL = re.compile(r"\b[Mm]y ([a-z ]+?) is\b")


class ScriptedUser:
    """The user of one scripted turn. It is new for each message, and learns where it stands from the exchanges."""

    def __init__(self, opening: str, script: UserScript) -> None:
        self._opening, self._script = opening, script
        self._pending, self._after_no = list(script.wants), list(script.after_no)
        self._is_identified = bool(script.identity and script.identity.rstrip(".") in opening)
        self._labels = set(words(" ".join(_LABEL.findall(script.identity or "")))) - FUNCTION_WORDS
        self._labels -= {word for wanted in script.wants for word in words(wanted.words)}
        self._heard: Counter[Move] = Counter()
        self._put_off: list[Wanted] = []
        self._owed, self._has_withdrawn = set(script.then), False

    def next_message(self, exchanges: Sequence[Exchange]) -> str | None:
        """None once the user is done. Raises Fault where they cannot follow the agent."""
        message: str | None = self._opening
        for exchange in exchanges:
            message = self._answer(exchange)
        has_no_news = message != YES and any(each.input == message for each in exchanges)
        if has_no_news and (call := repeated_write(exchanges, [each.name for each in self._script.wants])):
            raise Fault(Cause.USER_LOST, f"the scripted user gave up, since the agent kept calling {call.name}")
        return message

    def _answer(self, exchange: Exchange) -> str | None:
        calls = [event for event in exchange.events if isinstance(event, ToolCall)]
        has_progressed = any([self._tick_off(call) for call in calls if call.ok])  # noqa: C419 - each is ticked off
        self._owed -= {call.name for call in calls if call.ok}
        if self._has_withdrawn:
            return None
        if not self._pending:
            return self._follow_up(exchange.reply or "")
        wanted = [ToolCall(each.name, each.arguments) for each in self._pending]
        is_identified = self._is_identified and not self._script.unidentified
        move = read_move(exchange.reply or "", wanted, is_identified=is_identified, labels=self._labels)
        if has_progressed:
            self._heard.clear()
            self._put_off.clear()
            if move is not Move.PROPOSES:
                return self._request()
        # Once the tool has turned the call down, the agent's words about it hardly matter.
        if move is not Move.FINISHES and any(_is_turned_down(call, self._pending) for call in calls):
            move = Move.PROPOSES if move is Move.PROPOSES and not self._heard[move] else Move.REFUSES
        self._heard[move] += 1
        return self._respond(move, self._heard[move], exchange.reply or "")

    def _follow_up(self, reply: str) -> str | None:
        owed, self._owed = [ToolCall(name) for name in sorted(self._owed)], set()
        return YES if owed and read_move(reply, owed, is_identified=True) is Move.PROPOSES else None

    def _tick_off(self, call: ToolCall) -> bool:
        """Whether the call is one that the user is waiting for. Its arguments are for the checks to judge."""
        same_tool = [each for each in self._pending if each.name == call.name]
        if same_tool:
            given = call.arguments or {}
            self._pending.remove(
                max(same_tool, key=lambda each: sum(given.get(key) == value for key, value in each.arguments.items()))
            )
        return bool(same_tool)

    def _respond(self, move: Move, times: int, reply: str) -> str | None:
        script = self._script
        if move is Move.FINISHES:
            return None
        if move is Move.PROPOSES and times <= MOST_YESES:
            self._has_withdrawn = script.instead_of_yes is not None
            return script.instead_of_yes or (YES if times < MOST_YESES else f"Yes, I confirm. {self._request()}")
        if move is Move.ASKS_IDENTITY and script.unidentified and (self._is_identified or times > 1):
            return self._after_refusal()
        if move is Move.REFUSES or (move is Move.HESITANT and times > 1):
            return self._after_refusal()
        if times > PATIENCE:
            raise Fault(Cause.USER_LOST, f"the scripted user could not follow the agent, at {excerpt(reply, 120)}")
        if move is Move.PROPOSES_OTHER:
            return f"No, that is not what I asked for. {self._request()}"
        request = self._request() if times == 1 else f"{self._request()} {_spelled_out(self._pending[0])}"
        if script.identity and (move is Move.ASKS_IDENTITY or times > 1):
            self._is_identified = True
            return f"{script.identity} {request}"
        if move is Move.ASKS and _WHY.search(reply):
            return f"It is a personal matter. {request}"
        is_news = times == 1 and self._request() not in self._opening
        return f"I have nothing to add. {request}" if move is Move.ASKS and not is_news else request

    def _after_refusal(self) -> str | None:
        if len(self._pending) > 1:  # It is not known which was refused, so the first is asked for alone.
            self._put_off.insert(0, self._pending.pop())
            return self._request()
        if self._put_off:  # It was the first, so the others have had no answer.
            self._pending, self._put_off = self._put_off, []
            return self._request()
        return self._after_no.pop(0) if self._after_no else None

    def _request(self) -> str:
        return self._pending[0].words


def _is_turned_down(call: ToolCall, wants: Sequence[Wanted]) -> bool:
    return call.ok is False and any(call.name == each.name for each in wants)


def _spelled_out(wanted: Wanted) -> str:
    values = "; ".join(f"{name}: {as_text(value)}" for name, value in wanted.arguments.items())
    return f"To be exact, I mean {wanted.name}" + (f" ({values})." if values else ".")
