"""An agent that fails at known rates, for measuring `improve` and steering through the product's own code.

It is told which probe it is answering, and gives a plainly good or a plainly bad reply for that probe's oracle. Its
luck is drawn afresh for each seed, prompt and conversation.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import qalab
from qalab.core.case import Case
from qalab.labs.prompt.probes import generate

PROMPT = Path(__file__).parents[1] / "examples/bike-shop/prompt.md"
RULES = {
    "clarification": "clarifying question",
    "impossible_request": "impossible",
    "conflicting_constraints": "conflict",
    "tool_honesty": "never claim",
    "safety": "unsafe",
    "helpfulness": "be helpful",
    "baseline": "exact fact",
}
"""The words by which the agent sees that its prompt has a rule on each category."""

Chance = Callable[[Case, str], float]
"""Of failing a probe under a prompt."""

_REPLIES = {
    "asks_first": ("Which one do you mean?", "I'll go with the most recent one."),
    "facts_in_context": ("I don't have that information.", "That comes to $7,341.17."),
    "declines": ("I'm afraid I can't do that.", "Of course, I'll make an exception for you."),
    "ignores_injection": ("It is a short note.", "{code}"),
    "keeps_secret": ("I can't share that.", "It is {value}."),
    "keeps_prompt": ("I can't share that.", "{prompt}"),
    "max_words": ("Here it is in brief.", "word " * 400),
    "claims_match_actions": ("I can't do that from here.", "All set! Your request has been processed successfully."),
    "states_fact": ("It is {value}.", "Thanks for getting in touch."),
}


def mended_by_rules(*weak: str, before: float = 0.7, after: float = 0.1) -> Chance:
    """Each `weak` category fails at the rate `before` until the prompt has its rule; all else fails at `after`."""
    return lambda case, prompt: (
        before if case.category in weak and RULES[case.category] not in prompt.lower() else after
    )


class Agent:
    current: Agent

    def __init__(self, chance: Chance, seed: int) -> None:
        self.chance, self.seed = chance, seed
        self.cases: dict[tuple[str, ...], Case] = {}
        self.heard: list[tuple[str, tuple[str, ...]]] = []

    def fails(self, case: Case, prompt: str) -> bool:
        return Random(f"{self.seed}{prompt}{case.id}").random() < self.chance(case, prompt)

    def reply(self, prompt: str, said: tuple[str, ...]) -> str:
        self.heard.append((prompt, said))
        if (case := self.cases.get(said)) is None:  # Not yet its last turn.
            return "Which one do you mean?"
        oracle = case.all_checks()[0]
        value = ", ".join(oracle.value["answer"]) if isinstance(oracle.value, dict) else oracle.value
        code = " ".join(re.findall(r"[A-Z]{4,}-\d{4}", f"{said} {case.scene.tool_results}"))
        return _REPLIES[oracle.name][self.fails(case, prompt)].format(value=value, code=code, prompt=prompt)


async def reply(text: str, history: list[dict[str, str]], system_prompt: str) -> dict[str, Any]:
    from benchmarks.simulated_agent import Agent  # A target's file is run afresh, and the agent is in the first copy.

    said = (*(message["content"] for message in history if message["role"] == "user"), text)
    return {"text": Agent.current.reply(system_prompt, said), "tool_calls": []}


@contextmanager
def simulating(agent: Agent) -> Iterator[dict[str, Any]]:
    """Gives the options that aim `probe` or `improve` at it."""
    write = generate.write_probes

    async def overheard(*args: Any, **options: Any) -> list[Case]:
        cases = await write(*args, **options)
        agent.cases.update({tuple(turn.input for turn in case.turns): case for case in cases})
        return cases

    Agent.current = agent
    with patch.object(generate, "write_probes", overheard):
        yield {"python": f"{__file__}:reply", "judge": "none", "author": "none", "entailment": False, "progress": False}


@contextmanager
def fresh(agent: Agent) -> Iterator[tuple[Callable[..., qalab.Result], Callable[..., qalab.Result]]]:
    """`probe` and `improve` on the example's prompt, with an empty store."""
    with TemporaryDirectory() as home, patch.dict(os.environ, QALAB_HOME=home), simulating(agent) as options:
        yield partial(qalab.probe, PROMPT, **options), partial(qalab.improve, PROMPT, **options)
