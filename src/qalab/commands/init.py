"""Writes a first suite from a few answers."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.capabilities import capabilities_of_kind, has_gateway
from qalab.config.documents import Node
from qalab.config.files import check_unused
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.core.json_data import dig
from qalab.core.suite import Suite, Variant
from qalab.models.registry import default_model
from qalab.suites.cases import read_cases
from qalab.suites.targets import read_target
from qalab.suites.writer import save_suite

USUAL_PORT = 8377
_HERE = Path("answers")
"""Stands for a file in the working folder, which is where the answers' paths start."""


class Answers(Struct, frozen=True):
    """`place` is where the agent of this `kind` is: a prompt file, a function, an address or a command.

    With `gateway`, its model calls pass through qalab. One that is already running is pointed at a `port`.
    """

    kind: str
    place: str
    model: str | None = None
    message: str = "What can you help me with?"
    expect: str | None = None
    must_call: str | None = None
    gateway: bool = False
    port: int | None = None


def read_agent(answers: Answers) -> Variant:
    """Raises ConfigError for an answer that no suite could hold."""
    targets: dict[str, dict[str, Any]] = {
        "prompt": {"system_prompt_file": answers.place},
        "url": {"http": {"url": answers.place}},
        "page": {"browser": {"url": answers.place}},
    }
    target = targets.get(answers.kind, {answers.kind: answers.place})
    if answers.gateway or answers.port:
        if answers.kind == "prompt":
            raise ConfigError("a gateway is for an agent of your own. With --prompt, qalab calls the model itself")
        port = answers.port or (None if capabilities_of_kind(answers.kind).is_started else USUAL_PORT)
        settings = {key: value for key, value in {"port": port, "model": answers.model}.items() if value}
        target["gateway"] = settings or True
    try:
        return read_target(
            Node(target, _HERE), answers.model if answers.kind == "prompt" else None, default_model(Settings.load())
        )
    except ConfigError as error:  # There is no file to point at.
        raise ConfigError(error.problem) from None


def how_to_point(answers: Answers) -> str | None:
    """What an agent that qalab does not start must be started with."""
    if not (port := dig(read_agent(answers).config, "gateway", "port")):
        return None
    origin = f"http://127.0.0.1:{port}"
    return f"Start the agent with OPENAI_BASE_URL={origin}/v1, or {origin} as Anthropic's or Gemini's base URL."


def write_suite(answers: Answers, path: Path) -> None:
    check_unused(path)
    if not answers.message.strip():
        raise ConfigError("the first case's message must not be empty")
    variant = read_agent(answers)
    if answers.model and answers.kind != "prompt" and not has_gateway(variant):
        raise ConfigError("--model is for --prompt or --gateway. Any other agent has a model of its own")
    checks: list[object] = [{"icontains": answers.expect} if answers.expect else "not_refuses"]
    if answers.must_call:
        checks.append({"must_call": [answers.must_call]})
    cases = list(read_cases(Node({"id": "first", "input": answers.message, "checks": checks}, _HERE), (), variant))
    name = path.resolve().parent.name if path.stem == "suite" else path.stem
    prompt_file = Path(answers.place) if answers.kind == "prompt" else None
    save_suite(Suite(name or path.stem, (variant,), cases, Path()), path, prompt_file)
