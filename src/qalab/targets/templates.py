"""JSON with `{{placeholders}}`. Only the template is ever searched for them, so what fills one stays as it is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from qalab.core.codec import as_text
from qalab.core.errors import ConfigError, unknown
from qalab.core.json_data import texts_in
from qalab.core.protocols import Reach
from qalab.core.suite import Variant

PLACEHOLDER = re.compile(r"\{\{\s*(\w+)\s*\}\}")
NAMES = ("input", "history", "session_id", "context", "system_prompt")


def placeholders(template: Any) -> set[str]:
    return {name for text in texts_in(template) for name in PLACEHOLDER.findall(text)}


def check_template(template: Any) -> Any:
    named = placeholders(template)
    for name in sorted(named.difference(NAMES)):
        raise ConfigError(unknown("placeholder", name, NAMES))
    if not isinstance(template, dict | list):
        raise ConfigError('expected a mapping such as {message: "{{input}}"}, not text')
    if "input" not in named:
        raise ConfigError('the agent would never get the message: give some key the value "{{input}}"')
    return template


def reach_of(named: set[str], variant: Variant) -> Reach:
    """What a user's own template hands over is taken to be used."""
    if "system_prompt" in named and not variant.system_prompt:
        raise ConfigError("the target uses {{system_prompt}}, but has no system_prompt or system_prompt_file")
    return Reach(prompt="system_prompt" in named, memory=not named.isdisjoint({"history", "session_id"}))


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
        return values[alone[1]]
    return PLACEHOLDER.sub(lambda found: _within_text(found[1], values[found[1]]), template)


def _alone(item: Any, values: Mapping[str, Any]) -> Any:
    """The value of an item that is one placeholder, and False for any other item."""
    found = isinstance(item, str) and PLACEHOLDER.fullmatch(item)
    return values[found[1]] if found else False


def _within_text(name: str, value: Any) -> str:
    return "\n\n".join(value) if name == "context" else "" if value is None else as_text(value)
