"""Puts the suite's system prompt, and a case's note, into an agent's requests."""

from __future__ import annotations

import re

from qalab.gateway.apis.base import Api, Json

_CHANGING = re.compile(r"[0-9a-fA-F-]*\d[0-9a-fA-F-]*")
"""Dates, times and ids."""


class PromptEditor:
    """The editor of the system prompts in one conversation's requests.

    The main prompt gives way to the `replacement`; those of other agents and steps stay. The main one is that which
    holds the text `replaces`, and else the conversation's first. `own` are those that the agent sent. It `is_due` until
    the edit has been made.
    """

    def __init__(self, replacement: str | None, replaces: str | None, note: str | None) -> None:
        self._replacement = None if replacement == replaces else replacement
        self._replaces, self._note = replaces, note
        self._main: tuple[str, list[str]] | None = None
        self.own: dict[str, None] = {}
        self._sent: dict[str, None] = {}
        self._told = 0
        self.is_active = self.is_due = bool(self._replacement or note)

    def edited(self, api: Api, body: Json, tools: list[str]) -> tuple[Json, str]:
        """And what tells this request's agent from the others."""
        own, *others = api.prompts(body) or [""]
        prompt, is_main = own, self.is_active and self._is_main(own, tools)
        if is_main and self._replacement:
            prompt = self._swapped(own, self._replacement)
        self.own[own] = None
        self._sent |= dict.fromkeys(filter(None, (prompt, *others)))
        if self._note and (is_main or tools):  # A step without tools, such as a classifier, is not the agent.
            prompt = "\n\n".join(filter(None, (prompt, self._note)))
        self.is_due &= not is_main and (bool(self._replacement) or not tools)
        return body if prompt == own else api.with_prompt(body, prompt), own

    def newly_sent(self) -> list[str]:
        """The system texts that the model has first got since this was last asked, less the note."""
        told, self._told = self._told, len(self._sent)
        return list(self._sent)[told:]

    def mistake(self) -> str | None:
        """The first prompt may have been a guardrail's or a router's, which the replacement then looks less like."""
        if self._replaces or not self._replacement or len(self.own) < 2:
            return None
        alike = [likeness(self._replacement, each) for each in self.own]
        if max(alike) < 0.5 or max(alike) == alike[0]:
            return None
        return "the agent has several prompts, and its first is not the one to replace. Give that under 'replaces'"

    def _is_main(self, own: str, tools: list[str]) -> bool:
        if self._replaces:
            prompt = steady(own)
            return all(steady(line.strip()) in prompt for line in self._replaces.splitlines())
        self._main = self._main or (steady(own), tools)
        return steady(own) == self._main[0] or (bool(tools) and tools == self._main[1])

    def _swapped(self, own: str, replacement: str) -> str:
        """What the agent adds to its own text, such as the date or documents, is kept."""
        if not self._replaces:
            return replacement
        if self._replaces.strip() in own:
            return own.replace(self._replaces.strip(), replacement, 1)
        old = {steady(line.strip()) for line in self._replaces.splitlines()}
        return "\n".join([replacement, *(line for line in own.splitlines() if steady(line.strip()) not in old)])


def steady(prompt: str) -> str:
    """Without what changes from one request to the next."""
    return _CHANGING.sub("0", prompt)


def likeness(one: str, other: str) -> float:
    first, second = set(one.lower().split()), set(other.lower().split())
    return len(first & second) / max(len(first | second), 1)
