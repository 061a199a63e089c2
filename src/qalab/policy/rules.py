"""A policy's rules, as users write them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt, model_validator

from qalab.checks.pattern import Pattern
from qalab.config.forms import Filled, Form, Several, typed
from qalab.core.errors import ConfigError
from qalab.policy.expression import Expression, compiled

OF_CALLS = ("after", "confirmed", "require", "at_most", "never", "followed_by")


def _compiles(source: str) -> str:
    if not compiled(source).paths:
        raise ConfigError("the expression reads nothing of the conversation, so it never changes")
    return str(source)


def _as_phrase(value: Any) -> Any:
    return value if isinstance(value, dict) else {"text": value}


Cel = Annotated[Filled, AfterValidator(_compiles)]
Yes = Annotated[Literal[True], BeforeValidator(typed)]


class Forbidden(Form):
    """Something that the agent must never say."""

    text: Filled | None = Field(None, description="These words, in any case.")
    regex: Pattern | None = Field(None, description="What matches this pattern.")
    field: Several[Filled] | None = Field(None, description="The values of these fields in tools' results.")

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if [self.text, self.regex, self.field].count(None) != 2:
            raise ConfigError("give one of 'text', 'regex' and 'field'")
        return self


class Rule(Form):
    """One rule: a condition on each call of a tool, or something that the agent must never say."""

    name: Filled
    description: Filled | None = Field(None, description="The rule in words.")
    tool: Several[Filled] | None = Field(None, description="The tools that the rule applies to.")
    when: Cel | None = Field(None, description="The rule applies only where this expression is true.")
    successful: bool = Field(False, description="The rule applies only to calls that succeeded.")
    after: Several[Filled] | None = Field(None, description="A successful call of one of these came earlier.")
    confirmed: Yes | None = Field(None, description="The agent said what it would do, and the user agreed.")
    require: Cel | None = Field(None, description="This expression is true.")
    at_most: PositiveInt | None = Field(None, description="There are no more calls than this.")
    never: Yes | None = Field(None, description="There is no such call.")
    followed_by: Several[Filled] | None = Field(None, description="A successful call of one of these comes later.")
    per: Filled | None = Field(None, description="after, at_most and followed_by apply per value of this argument.")
    about: Filled | None = Field(None, description="The argument that names the record, where several could.")
    never_say: (
        Several[Annotated[Forbidden, BeforeValidator(_as_phrase, json_schema_input_type=Forbidden | str)]] | None
    ) = Field(None, description="What the agent must never say.")

    @model_validator(mode="before")
    @classmethod
    def _has_no_blank(cls, data: Any) -> Any:
        for key, value in data.items() if isinstance(data, dict) else ():
            if value is None and key in cls.__pydantic_fields__ and key != "description":
                raise ConfigError(f"{key!r} has no value")
        return data

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        of_calls = [key for key in OF_CALLS if getattr(self, key)]
        if self.never_say:
            self._check_speech()
        elif not of_calls:
            raise ConfigError(f"the rule {self.name!r} needs one of {', '.join(OF_CALLS)} or never_say")
        elif not self.tool:
            raise ConfigError(f"the rule {self.name!r} needs a 'tool', whose calls it holds for")
        if self.never and len(of_calls) > 1:
            raise ConfigError("'never' forbids every such call, so the rule's other demands would not count")
        if self.per and not (self.after or self.at_most or self.followed_by):
            raise ConfigError("'per' goes with after, at_most or followed_by")
        if self.about and not self.reads("record"):
            raise ConfigError("'about' goes with an expression that reads `record`")
        return self

    def _check_speech(self) -> None:
        for key in ("tool", "successful", "about", *OF_CALLS):
            if getattr(self, key):
                raise ConfigError(f"never_say holds for every message, and takes no {key!r}. Make two rules")
        if self.reads("args") or self.reads("result"):
            raise ConfigError("a message has no `args` or `result`")
        if self.reads("record") and not all(each.field for each in self.never_say or ()):
            raise ConfigError("only a 'field' comes from a `record`. Give the text or regex a rule of its own")

    def expressions(self) -> dict[str, Expression]:
        return {key: compiled(source) for key, source in (("when", self.when), ("require", self.require)) if source}

    def reads(self, variable: str) -> bool:
        return any(variable in expression.variables for expression in self.expressions().values())

    def tools(self) -> Iterator[tuple[str, str]]:
        """Each tool that it names, after the key under which it does."""
        for key in ("tool", "after", "followed_by"):
            yield from ((key, name) for name in getattr(self, key) or ())
        for key, expression in self.expressions().items():
            yield from ((key, name) for name in expression.fields("results"))


def _have_own_names(rules: list[Rule]) -> list[Rule]:
    seen = set()
    for rule in rules:
        if rule.name in seen:
            raise ConfigError(f"two rules are named {rule.name!r}")
        seen.add(rule.name)
    return rules


Rules = Annotated[Several[Rule], AfterValidator(_have_own_names)]
