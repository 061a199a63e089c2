"""Fills prompt templates. Jinja reads them, set to write values as Nunjucks does. A value is never a template."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, meta
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import ImmutableSandboxedEnvironment

from qalab.core.errors import ConfigError
from qalab.core.json_data import texts_in

_ENV_NAME = re.compile(r"\benv\.(\w+)")
_MARK = re.compile(r"\{[{%#]")
_UNCLOSED = re.compile(r"\{\{[^}]*\Z|\{%[^%]*\Z|\{#[^#]*\Z")


class _Nunjucks(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        if isinstance(obj, Mapping):  # Or `order.items` would be a method.
            return obj.get(attribute, self.undefined(name=attribute))
        return len(obj) if attribute == "length" and isinstance(obj, list | str) else super().getattr(obj, attribute)


class _Syntax(Extension):
    """Nunjucks has `===`, `!==` and `elseif`, and its `for key, value in` takes a mapping."""

    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        last = ""
        head: list[str] = []
        for token in stream:
            head = [] if token.type == "block_begin" else [*head, token.value][:3]
            if token.type == "block_end" and head[::2] == ["for", ","]:
                yield from (Token(token.lineno, "pipe", "|"), Token(token.lineno, "name", "pairs"))
            if head == ["elseif"] and last == "block_begin":
                yield token._replace(value="elif")
            elif token.type != "assign" or last not in ("eq", "ne"):
                yield token
            last, head = token.type, [] if token.type == "block_end" else head


def _pairs(value: Any) -> Any:
    return value.items() if isinstance(value, Mapping) else value


def _dump(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def shown(value: Any) -> Any:
    if isinstance(value, list):
        return ",".join(str(shown(item)) for item in value)
    return "" if value is None else _dump(value) if isinstance(value, bool | dict) else value


@cache
def _environment() -> _Nunjucks:
    environment = _Nunjucks(
        undefined=ChainableUndefined, keep_trailing_newline=True, finalize=shown, extensions=[_Syntax]
    )
    environment.filters |= {"dump": _dump, "load": json.loads, "pairs": _pairs}
    environment.filters["in_quotes"] = lambda value: _dump(str(shown(value)))[1:-1]
    return environment


@lru_cache(maxsize=512)
def compiled(source: str) -> Template | None:
    """None for text that has nothing to fill."""
    if not _MARK.search(source) or _UNCLOSED.search(source):
        return None
    try:
        return _environment().from_string(source)
    except (TemplateSyntaxError, RecursionError) as error:
        raise ConfigError(f"a template that cannot be read: {error}") from None


def names_in(source: str) -> set[str]:
    return meta.find_undeclared_variables(_environment().parse(source)) if compiled(source) else set()


def env_names(template: Any) -> list[str]:
    """Each NAME that it reads as `env.NAME`."""
    return [name for text in texts_in(template) for name in _ENV_NAME.findall(text)]


def has_marks(value: Any) -> bool:
    return any(map(_MARK.search, texts_in(value)))


def render(source: Any, values: Mapping[str, Any]) -> Any:
    """Fill each text of a JSON value."""
    if isinstance(source, dict):
        return {key: render(item, values) for key, item in source.items()}
    if isinstance(source, list):
        return [render(item, values) for item in source]
    if not isinstance(source, str) or (template := compiled(source)) is None:
        return source
    try:
        return template.render(values)
    except Exception as error:  # A template's expressions can raise anything.
        raise ConfigError(f"a template that cannot be filled: {error}") from None
