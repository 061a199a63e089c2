"""Fills prompt templates. Jinja reads them, set to work as Nunjucks does. A value is never a template."""

from __future__ import annotations

import json
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial
from typing import Any

from jinja2 import ChainableUndefined, Template, TemplateSyntaxError, Undefined, meta, nodes
from jinja2.ext import Extension
from jinja2.lexer import Token, TokenStream
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from qalab.core.errors import ConfigError
from qalab.core.json_data import map_leaves, texts_in

_ENV_NAME = re.compile(r"\benv\.(\w+)")
_MARK = re.compile(r"\{[{%#]")
_UNCLOSED = re.compile(r"\{\{[^}]*\Z|\{%[^%]*\Z|\{#[^#]*\Z")
_ORDERS = {"lt": operator.lt, "lteq": operator.le, "gt": operator.gt, "gteq": operator.ge}
_ALIKE_FILTERS = """abs batch capitalize d default dump first float in_quotes int join last length load lower pairs
    replace reverse round safe string sum title trim truncate upper""".split()


class AsTyped(str):
    """A number or a boolean, such as `19.50`, that is written as it was typed and worked with as what it `means`."""

    means: Any

    def __new__(cls, text: str, means: Any) -> AsTyped:
        made = super().__new__(cls, text)
        made.means = means
        return made


class _Object(dict[str, Any]):
    """A mapping that is written as JavaScript writes one."""


def as_javascript(value: Any) -> Any:
    """A JSON value that fills a template just as it would in Nunjucks."""
    if isinstance(value, dict):
        return _Object({key: as_javascript(item) for key, item in value.items()})
    return list(map(as_javascript, value)) if isinstance(value, list) else value


class _Empty(list[Any]):
    def __bool__(self) -> bool:
        return True


def _meant(value: Any) -> Any:
    return value.means if isinstance(value, AsTyped) else value


def _number(value: Any) -> Any:
    """JavaScript takes a text for the number that it spells."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


class _Nunjucks(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("+-*/%")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        left, right = _meant(left), _meant(right)
        if operator == "+" and (isinstance(left, str) or isinstance(right, str)):
            return f"{shown(left)}{shown(right)}"
        work = math.fmod if operator == "%" and not isinstance(_number(left), str) else self.binop_table[operator]
        return work(_number(left), _number(right))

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


class _Conditions(NodeTransformer):
    """Has conditions decided by JavaScript's rules. With `is_strict`, a text never equals a number."""

    def __init__(self, is_strict: bool) -> None:
        self._is_strict = is_strict

    def generic_visit(self, node: Any, *args: Any, **kwargs: Any) -> Any:
        node = super().generic_visit(node)
        if isinstance(node, nodes.If | nodes.CondExpr):
            node.test = _filtered(node.test, "is_true")
        elif isinstance(node, nodes.Not):
            node.node = _filtered(node.node, "is_true")
        elif isinstance(node, nodes.And):
            node.left = _filtered(node.left, "if_false")
        elif isinstance(node, nodes.Or):
            node.left = _filtered(node.left, "if_true")
        elif isinstance(node, nodes.Compare) and len(node.ops) == 1 and node.ops[0].op in ("eq", "ne", *_ORDERS):
            how = nodes.Const(node.ops[0].op), nodes.Const(self._is_strict)
            return _filtered(node.expr, "compared", node.ops[0].expr, *how)
        return node


def _filtered(value: nodes.Node, name: str, *arguments: nodes.Node) -> nodes.Filter:
    return nodes.Filter(value, name, list(arguments), [], None, None, lineno=value.lineno)


def _is_true(value: Any) -> bool:
    return isinstance(value, list | Mapping) or bool(_meant(value))


def _compared(left: Any, right: Any, how: str, is_strict: bool) -> bool:
    left, right = _meant(left), _meant(right)
    if isinstance(left, str) != isinstance(right, str) and (how in _ORDERS or not is_strict):
        left, right = _number(left), _number(right)
    if how in _ORDERS:
        return Undefined not in (*type(left).__mro__, *type(right).__mro__) and bool(_ORDERS[how](left, right))
    return bool(left == right) == (how == "eq")


def _truncate(text: Any, length: int = 255, killwords: bool = False, end: str = "...") -> str:
    if len(text := str(shown(text))) <= length:
        return str(text)
    space = -1 if killwords else text.rfind(" ", 0, length + 1)
    return f"{text[: length if space < 0 else space]}{end}"


def _round(value: Any, precision: int = 0, method: str = "common") -> float:
    scaled = _number(value) * 10**precision
    whole = math.ceil(scaled) if method == "ceil" else math.floor(scaled if method == "floor" else scaled + 0.5)
    return float(whole / 10**precision)


def _join(values: Any, d: str = "", attribute: str | None = None) -> str:
    return d.join(str(shown(each[attribute] if attribute else each)) for each in values)


def _on_text(work: Callable[..., str], value: Any, *arguments: Any) -> str:
    return work(str(shown(value)), *arguments)


def _or_nothing(convert: Callable[..., Any], value: Any, default: Any = None) -> Any:
    return convert(str(shown(value)), default)


def _pairs(value: Any) -> Any:
    return value.items() if isinstance(value, Mapping) else value


def _dump(value: Any, indent: int | None = None) -> str:
    return json.dumps(_meant(value), ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))


def shown(value: Any) -> Any:
    if isinstance(value, _Object):
        return "[object Object]"
    if isinstance(value, list):
        return ",".join(str(shown(item)) for item in value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return "" if value is None else _dump(value) if isinstance(value, bool | dict) else value


@cache
def _environment() -> _Nunjucks:
    environment = _Nunjucks(
        undefined=ChainableUndefined, keep_trailing_newline=True, finalize=shown, extensions=[_Syntax]
    )
    environment.filters |= {"dump": _dump, "load": json.loads, "pairs": _pairs, "is_true": _is_true}
    environment.filters |= {"compared": _compared, "truncate": _truncate, "round": _round, "join": _join}
    environment.filters["reverse"] = lambda values: values[::-1] if isinstance(values, str) else list(values)[::-1]
    # The left side of `or` and `and` may be the result, and must be as true to Python as it is to JavaScript.
    environment.filters["if_true"] = lambda value: _is_true(value) and (value or _Empty())
    environment.filters["if_false"] = lambda value: _is_true(value) or _meant(value)
    environment.filters["title"] = lambda text: " ".join(map(str.capitalize, text.split(" ")))
    for name in ("capitalize", "lower", "safe", "string", "title", "trim", "upper"):
        environment.filters[name] = partial(_on_text, environment.filters[name])
    environment.filters["replace"] = partial(
        _on_text, lambda text, old, new, *most: text.replace(str(old), str(new), *most)
    )
    for name in ("int", "float"):
        environment.filters[name] = partial(_or_nothing, environment.filters[name])
    environment.filters["in_quotes"] = lambda value: _dump(str(shown(value)))[1:-1]
    return environment


@lru_cache(maxsize=512)
def compiled(source: str) -> Template | None:
    """None for text that has nothing to fill."""
    if not _MARK.search(source) or _UNCLOSED.search(source):
        return None
    try:
        tree = _Conditions("===" in source or "!==" in source).visit(_environment().parse(source))
        return _environment().from_string(tree.set_environment(_environment()))
    except (TemplateSyntaxError, RecursionError) as error:
        raise ConfigError(f"a template that cannot be read: {error}") from None


def names_in(source: str) -> set[str]:
    return meta.find_undeclared_variables(_environment().parse(source)) if compiled(source) else set()


def unlike_filters(source: str) -> set[str]:
    """Those of its filters that Nunjucks lacks, or may work in another way."""
    used = _environment().parse(source).find_all(nodes.Filter) if compiled(source) else ()
    return {each.name for each in used}.difference(_ALIKE_FILTERS)


def env_names(template: Any) -> list[str]:
    """Each NAME that it reads as `env.NAME`."""
    return [name for text in texts_in(template) for name in _ENV_NAME.findall(text)]


def has_marks(value: Any) -> bool:
    return any(map(_MARK.search, texts_in(value)))


def render(source: Any, values: Mapping[str, Any]) -> Any:
    """Fill each text of a JSON value."""
    return map_leaves(source, lambda each: _filled(each, values))


def _filled(source: Any, values: Mapping[str, Any]) -> Any:
    if not isinstance(source, str) or (template := compiled(source)) is None:
        return source
    try:
        return template.render(values)
    except Exception as error:  # A template's expressions can raise anything.
        raise ConfigError(f"a template that cannot be filled: {error}") from None
