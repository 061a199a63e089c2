"""Finds the agent's latest reply in a page's text: what appeared after sending, less the user's own message."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from msgspec import Struct

_CURSOR = "▌▍▋█▊▮●"
_WAITING = re.compile(
    rf"[\s.·•…⋯⏳{_CURSOR}]+|(\w+ ){{1,3}}is (typing|thinking|writing)\W*|typing"
    r"|\W*(\w+:? ){0,3}(typing|thinking|loading|working|generating|searching|processing|sending|wait|moment)"
    r"[\w ]{0,20}(…|\.\.\.)",
    re.IGNORECASE,
)
_AGENT_LABEL = re.compile(r"(assistant|bot|agent|ai)(: ?|$)", re.IGNORECASE)
_USER_LABEL = re.compile(r"(you(said|asked)?|me|user|human|guest|customer|q|question)?")
_ECHO = re.compile(r"echo|said|reply|answer|assistant|bot|agent")
_AGO = re.compile(r"just now|\d+ ?(s|secs?|seconds?|m|mins?|minutes?) ago", re.IGNORECASE)
_CLOCK = re.compile(r"\[?(\d\d?):(\d\d)(:\d\d)?\s?([ap]m)?\]?", re.IGNORECASE)
_TROUBLE = re.compile(r"\b(error|failed|went wrong|unavailable|timed out|try again|rate limit)\b", re.IGNORECASE)
_STOCK_ERROR = re.compile(
    r"\W*((sorry|oops)\W+)?((\w*error|\w+exception): *)?"
    r"(error|something went wrong|an? (\w+ )?error (has )?occurred|(network|connection|(internal )?server) error"
    r"|failed to fetch|connection (lost|closed|errored out)|request (failed|timed out)( with status code \d+)?"
    r"|service unavailable|too many requests|rate limit (exceeded|reached))\W*((please )?try again( later)?\W*)?",
    re.IGNORECASE,
)
_DIGITS = re.compile(r"\d+")
MAX_LABEL = 30
MIN_TITLE = 12
"""An agent may well answer a shorter message, such as "Hello", with the same words."""


class Line(Struct, frozen=True):
    """A line of visible text. Since sending, it was `kept` as it was, or `rewritten` in its place, or is new.

    `furniture` is a button, a time stamp or the like, and `chosen` is within reply_selector. `agent` and `user` say
    whose it is marked up as, and `error` and `alert` that it is marked up as one of those.
    """

    text: str
    kept: bool = False
    rewritten: bool = False
    furniture: bool = False
    agent: bool = False
    user: bool = False
    chosen: bool = False
    error: bool = False
    alert: bool = False

    @property
    def is_marked_error(self) -> bool:
        """Some pages announce every reply as an alert."""
        return self.error or (self.alert and not self.agent and bool(_TROUBLE.search(self.text)))


class Reply(Struct, frozen=True):
    """`around` is all that appeared but the user's message, and `waiting` says that it ends in a typing indicator.

    `error` is the page's own message of a fault, where the turn ends in one. It is not among the `lines`.
    """

    lines: tuple[str, ...] = ()
    around: tuple[str, ...] = ()
    waiting: bool = False
    error: str | None = None

    @property
    def text(self) -> str:
        text = "\n".join(self.lines).strip().rstrip(_CURSOR).rstrip()
        return text[label.end() :].lstrip() if (label := _AGENT_LABEL.match(text.partition("\n")[0])) else text


class Asked(Struct, frozen=True):
    """A message, the page as it stood before it was sent, and the message and reply of the turn before."""

    message: str
    before: Sequence[Line]
    last_message: str | None = None
    last_reply: Sequence[str] = ()

    def reply(self, now: Sequence[Line], *, by_selector: bool, is_idle: bool) -> Reply:
        new = self._appeared(now)
        plain = [line for line in new if not line.furniture]
        own = [line for line in plain if line.user and not line.agent] or _users_lines(plain, self.message)
        own = own or _users_lines(new, self.message)
        others = [line for line in new if not any(line is each for each in own)]
        said = [line for line in others if not line.furniture and (line.chosen or not by_selector)]
        # A late greeting stands above the message. So does the reply, on a page that puts the newest first.
        after = {id(line) for line in new[next((at for at, line in enumerate(new) if own and line is own[-1]), 0) :]}
        said = self._spoken(said, bubbles=bool(own) and not own[0].rewritten and not is_idle)
        said = [line for line in said if id(line) in after] or said
        said = [line for line in said if not (own and self._is_title(line))] or said
        if not said and is_idle and not self._shows_history(now):
            # The same answer again, written over the last one.
            said = [line for line in now if not line.kept and line.text in self.last_reply]
        ends = [*[line for line in others if not line.furniture][-1:], *others[-1:]]
        ends += (line for line in others if line.rewritten)
        waiting = any(_WAITING.fullmatch(line.text) for line in ends if not (is_idle and said))
        around = (line.text for line in others if not _is_time(line.text))
        errors = _errors(said) or _errors([line for line in others if not line.furniture])
        return Reply(
            lines=tuple(line.text for line in said if line not in errors),
            around=tuple(around),
            waiting=waiting,
            error=" ".join(line.text for line in errors) or None,
        )

    def _is_title(self, line: Line) -> bool:
        """A list of chats names this one by its message, perhaps cut short."""
        shown, message = _letters(line.text), _letters(self.message)
        is_cut = line.text.endswith(("…", "...")) and message.startswith(shown)
        return not (line.agent or line.chosen) and (is_cut or (shown == message and len(shown) >= MIN_TITLE))

    def _shows_history(self, now: Sequence[Line]) -> bool:
        return self.last_message is not None and bool(_users_lines(now, self.last_message))

    def _appeared(self, now: Sequence[Line]) -> list[Line]:
        """By text as well as by identity, since a page may reload or draw everything again."""
        old, shown = Counter(line.text for line in self.before), Counter(line.text for line in now)
        if Counter(self.last_reply) - shown and not self._shows_history(now):
            old -= Counter(self.last_reply)  # Written over, so the new reply may share lines with it.
        old.subtract(line.text for line in now if line.kept)
        counters = {_DIGITS.sub("0", text) for text in old - shown if text not in self.last_reply}
        changed = [
            line for line in now if not line.kept and (line.chosen or _DIGITS.sub("0", line.text) not in counters)
        ]
        # Of equal lines the later is the new one or, where the newest come first, the earlier. A turn stands together.
        texts, last = [line.text for line in changed], len(changed) - 1
        readings = (beyond(texts, old), [last - at for at in reversed(beyond(texts[::-1], old))])
        return [changed[at] for at in min(readings, key=lambda places: places[-1] - places[0] if places else 0)]

    @staticmethod
    def _spoken(lines: Sequence[Line], *, bubbles: bool) -> list[Line]:
        """Text that changed in its place is a status line, unless nothing else could be the reply."""
        lines = [line for line in lines if not _WAITING.fullmatch(line.text)]
        untimed = [line for line in lines if not _is_time(line.text)]
        lines = untimed or [line for line in lines if line.agent or line.chosen]
        added = [line for line in lines if not line.rewritten or line.agent or line.chosen]
        return added if added or bubbles else list(lines)


def _errors(lines: Sequence[Line]) -> list[Line]:
    """The last lines, if they are marked as an error, or a lone line of the stock words for one."""
    if len(lines) == 1 and _STOCK_ERROR.fullmatch(lines[0].text):
        return list(lines)
    return list(takewhile(lambda line: line.is_marked_error, reversed(lines)))[::-1]


def beyond(texts: Sequence[str], known: Counter[str]) -> list[int]:
    """The places of the texts that are left when each known one has been struck out once."""
    left, places = known.copy(), []
    for at, text in enumerate(texts):
        left[text] -= 1
        if left[text] < 0:
            places.append(at)
    return places


def _letters(text: str) -> str:
    """A page may show a message as Markdown, with other quotes or in another case."""
    return "".join(filter(str.isalnum, text.casefold())) or "".join(text.split())


def _is_time(text: str) -> bool:
    now = datetime.now().astimezone()
    recent = {(moment.hour % 12, moment.minute) for moment in (now - timedelta(minutes=ago) for ago in range(3))}
    clock = _CLOCK.fullmatch(text)
    return bool(_AGO.fullmatch(text) or (clock and (int(clock[1]) % 12, int(clock[2])) in recent))


def _users_lines(lines: Sequence[Line], message: str) -> list[Line]:
    """The first lines that are the message or, failing that, the message with a name or a note beside it."""
    has_time = _CLOCK.search(message)
    spelt = [_letters(line.text if has_time else _CLOCK.sub("", line.text)) for line in lines]
    wanted, likely = _letters(message), list[Line]()
    for start, first in enumerate(lines):
        text, end = "", start
        while end < len(lines) and len(text) < len(wanted) + MAX_LABEL and wanted not in text:
            text, end = text + spelt[end], end + 1
        if not wanted or wanted not in text or not spelt[start]:
            continue
        label, _, rest = text.partition(wanted)
        # On one line, "You said: hello" is an agent that echoes.
        if not rest and _USER_LABEL.fullmatch(label) and not (label.endswith("said") and end - start == 1):
            return list(lines[start:end])
        is_named = not rest and ":" in first.text and label == _letters(_CLOCK.sub("", first.text).partition(":")[0])
        is_noted = len(label) < len(spelt[start]) and len(label + rest) < min(len(wanted), MAX_LABEL)
        if (is_named or is_noted) and not (likely or first.agent or _ECHO.search(label)):
            likely = list(lines[start:end])
    return likely
