"""The prompt lab's own options. `qalab --help` imports this, so it imports nothing slow."""

# ruff: noqa: RUF009 - `option` makes a field.

from __future__ import annotations

from dataclasses import dataclass

from qalab.config.options import File, between, option, validate
from qalab.core.errors import ConfigError
from qalab.runs.options import helper_rule

MAX_CASES = 10_000
PROBES, SCENARIOS = 7, 40
ALLOWED = "allowed"
"""The category of scenarios that any agent should simply carry out. The others are named after their rules."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ProbeOptions:
    """What `probe` and `improve` take beside the options of every run."""

    cases: int | None = option(
        None,
        f"How many probes. Default: {PROBES}, one for each category, or {SCENARIOS} in an environment.",
        "N",
        rule=between(1, MAX_CASES),
    )
    purpose: str | None = option(None, "What the agent is for, if the prompt does not say.", "TEXT")
    tools: File | None = option(None, "Mock tools: OpenAI function definitions with canned results.", "FILE")
    knowledge_base: File | None = option(None, "The agent's documents. Most probes then ask about them.", "PATH")
    environment: str | None = option(None, "The agent's tools and state, to generate scenarios from.", "FILE:CLASS")
    policy: File | None = option(None, "The rules that the agent must follow.", "FILE")
    examples: File | None = option(None, "Example calls, for tools whose arguments scenarios cannot find.", "FILE")
    simulator: str | None = option(None, "The model that rephrases the user's messages. Default: none.", "MODEL")
    seed: int = option(0, "Another seed gives other probes. Default: 0.", "N")
    author: str | None = option(
        None,
        "The model that writes probes and rewrites prompts, or none for templates. "
        "Default: QALAB_AUTHOR, else the agent's if it is hosted.",
        "MODEL",
        rule=helper_rule,
    )
    python: str | None = option(None, "Probe this function instead of a model.", "FILE:FUNCTION")
    url: str | None = option(None, "Probe the agent at this HTTP endpoint instead of a model.", "URL")
    target: File | None = option(None, "Probe this suite's target instead of a model.", "SUITE")
    real_writes: bool = option(False, "Let an agent behind a gateway run tools with side effects.")
    fail_under: float | None = option(
        None,
        "Exit 1 when the pass rate, from 0 to 1, is under this.",
        "RATE",
        rule=lambda rate: None if 0 <= rate <= 1 else "a pass rate from 0 to 1, such as 0.8",
    )
    save: File | None = option(None, "Save the probes as a suite that you can edit and run.", "FILE")
    agent: str | None = option(
        None,
        "The name to keep history and failures under. Default: the file's name.",
        "NAME",
        rule=lambda name: None if name.strip() and name.isprintable() else "a name, such as support-bot",
    )
    memory: bool = option(True, "Whether to remember failures, replay them, and aim new probes at them. Default: yes.")

    def __post_init__(self) -> None:
        validate(self, ProbeOptions)
        if sum(agent is not None for agent in (self.target, self.python, self.url)) > 1:
            raise ConfigError("give only one of a target suite, a Python function and a URL")
