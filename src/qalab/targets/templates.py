"""JSON with `{{placeholders}}`. Only the template is ever searched for them, so what fills one stays as it is."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Collection, Mapping
from typing import Any

from qalab.core.case import Scene
from qalab.core.codec import as_text
from qalab.core.environment import WorldScene
from qalab.core.errors import Cause, ConfigError, Fault, unknown
from qalab.core.json_data import texts_in
from qalab.core.protocols import Reach
from qalab.core.suite import Variant

PLACEHOLDER = re.compile(r"\{\{\s*(vars\.[\w-]+|\w+)\s*\}\}")
OF_A_TRIAL = ("session_id", "vars", "mcp_url", "database")
"""The placeholders that are the same in every turn, and so can also stand in a URL or a header."""
NAMES = ("input", "history", "context", "system_prompt", *OF_A_TRIAL)


def placeholders(template: Any) -> set[str]:
    """`{{vars.customer}}` counts as `vars`."""
    return {name.partition(".")[0] for text in texts_in(template) for name in PLACEHOLDER.findall(text)}


def vars_named(template: Any) -> set[str]:
    found = (name for text in texts_in(template) for name in PLACEHOLDER.findall(text))
    return {name.removeprefix("vars.") for name in found if name.startswith("vars.")}


def check_names(template: Any) -> Any:
    if name := min(placeholders(template).difference(NAMES), default=None):
        raise ConfigError(unknown("placeholder", name, NAMES))
    return template


def check_template(template: Any) -> Any:
    if not isinstance(check_names(template), dict | list):
        raise ConfigError('expected a mapping such as {message: "{{input}}"}, not text')
    if "input" not in placeholders(template):
        raise ConfigError('the agent would never get the message: give some key the value "{{input}}"')
    return template


def check_same_each_turn(template: Any, place: str) -> None:
    if name := min(placeholders(template).difference(OF_A_TRIAL), default=None):
        allowed = "{{session_id}}, {{vars.NAME}}, {{mcp_url}} and {{database}}"
        raise ConfigError(f"{{{{{name}}}}} cannot stand in {place}; only {allowed} can")


def how_to_put(name: str, place: str) -> str | None:
    """Advice for a target that has a `place` only for what is the same in every turn."""
    written = {"environment": "mcp_url", "vars": "vars.NAME"}.get(name, name)
    return f"put {{{{{written}}}}} in the target's {place}" if name in ("environment", *OF_A_TRIAL) else None


def reach_of(named: set[str], variant: Variant) -> Reach:
    """What a user's own template hands over is taken to be used."""
    if "system_prompt" in named and not variant.system_prompt:
        raise ConfigError("the target uses {{system_prompt}}, but has no system_prompt or system_prompt_file")
    return Reach(prompt="system_prompt" in named, memory=not named.isdisjoint({"history", "session_id"}))


def scene_values(scene: Scene) -> dict[str, Any]:
    """What fills the placeholders that a case and its environment decide."""
    values = {f"vars.{name}": value for name, value in scene.vars.items()} | {"vars": scene.vars or None}
    return values | {"mcp_url": scene.mcp_url, "database": scene.database} if isinstance(scene, WorldScene) else values


def fill(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder alone keeps its JSON type: None leaves its key out, and a list joins the list round it."""
    if isinstance(template, dict):
        return {key: fill(item, values) for key, item in template.items() if _alone(item, values) is not None}
    if isinstance(template, list):
        filled: list[Any] = []
        for item in template:
            filled += many if isinstance(many := _alone(item, values), list) else [fill(item, values)]
        return filled
    if not isinstance(template, str):
        return template
    if alone := PLACEHOLDER.fullmatch(template):
        return value_of(alone[1], values)
    return fill_text(template, values)


def fill_text(template: str, values: Mapping[str, Any], pattern: re.Pattern[str] = PLACEHOLDER) -> str:
    return pattern.sub(lambda found: within_text(found[1], values), template)


def value_of(name: str, values: Mapping[str, Any]) -> Any:
    if name not in values:  # As with a generated case.
        raise Fault(Cause.UNSUPPORTED, f"not sent: the case has no value for {{{{{name}}}}}", sent=False)
    return values[name]


def within_text(name: str, values: Mapping[str, Any]) -> str:
    value = value_of(name, values)
    return "\n\n".join(value) if name == "context" else "" if value is None else as_text(value)


def _alone(item: Any, values: Mapping[str, Any]) -> Any:
    """The value of an item that is one placeholder, and False for any other item."""
    found = isinstance(item, str) and PLACEHOLDER.fullmatch(item)
    return value_of(found[1], values) if found else False


class Marks:
    """Stands in for placeholders with words that parsing a URL leaves alone, and that no setting's value holds."""

    def __init__(self, known: Collection[str] = OF_A_TRIAL) -> None:
        self._known = known
        self._word = uuid.uuid4().hex
        self._names: list[str] = []
        self._marks = re.compile(rf"{self._word}(\d+)x")

    def put(self, template: str) -> str:
        def mark(found: re.Match[str]) -> str:
            if found[1].partition(".")[0] not in self._known:
                return found[0]
            self._names.append(found[1])
            return f"{self._word}{len(self._names) - 1}x"

        return PLACEHOLDER.sub(mark, template)

    def named_in(self, marked: str) -> set[str]:
        return {self._names[int(number)] for number in self._marks.findall(marked)}

    def fill(self, marked: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
        return self._marks.sub(lambda found: escape(within_text(self._names[int(found[1])], values)), marked)
