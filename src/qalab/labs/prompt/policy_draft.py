"""Has a model draft a policy from a prompt and its tools. Its word is not taken: each rule is checked against both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.documents import Node
from qalab.config.files import check_unused
from qalab.config.resources import packaged_yaml
from qalab.config.writing import as_yaml
from qalab.core.chat import closed_object
from qalab.core.errors import ConfigError, Fault, unknown
from qalab.core.protocols import Model
from qalab.core.suite import Tool
from qalab.labs.prompt.probe import ProbeSetup, without_probes
from qalab.language.figures import find_figures
from qalab.language.model_json import JsonForm, ask_json
from qalab.language.words import words
from qalab.models.metered import open_metered
from qalab.models.registry import check_keys
from qalab.models.structured import Structured
from qalab.policy.expression import Expression, Undefined, literals
from qalab.policy.rules import Rule
from qalab.runs.session import Invocation, open_run
from qalab.suites.environments import open_world, tools_in
from qalab.suites.writer import save_text

SHORTEST_QUOTE = 8
"""In letters."""
MOST_FIELDS, ROWS_READ, MOST_TOKENS = 300, 200, 4000

_TEXT, _NAMES, _FLAG = {"type": "string"}, {"type": "array", "items": {"type": "string"}}, {"type": "boolean"}
_RULE = closed_object(
    name=_TEXT,
    quote=_TEXT,
    tool=_NAMES,
    after=_NAMES,
    confirmed=_FLAG,
    require=_TEXT,
    when=_TEXT,
    at_most={"type": "integer"},
    per=_TEXT,
    never=_FLAG,
    followed_by=_NAMES,
)
_SAMPLES: dict[str, Any] = {"string": "1", "number": 1.5, "integer": 1, "boolean": True}


class _Answer(Struct, frozen=True):
    rules: list[dict[str, Any]]
    uncovered: list[str] = []


class PolicyDraft(Struct, frozen=True):
    """The `rules` that passed, each with the doubts that remain, and the `rejected` ones, each with its problem.

    `uncovered` are sentences of the prompt that the author could make no rule of.
    """

    rules: list[tuple[Rule, list[str]]]
    rejected: list[tuple[dict[str, Any], str]]
    uncovered: list[str]

    def text(self, author: str) -> str:
        heading = _texts()["heading"].format(author=author)
        parts = ["".join(map(_comment, heading.splitlines()))]
        for rule, doubts in self.rules:
            remarks = "".join(_comment(f"Check: {doubt}") for doubt in doubts)
            parts.append(remarks + as_yaml([rule.model_dump(exclude_defaults=True)]))
        left_out = [f"Rejected: {each.get('name')}, for {each.get('quote')!r}: {why}" for each, why in self.rejected]
        left_out += [f"No rule covers: {sentence}" for sentence in self.uncovered]
        return "\n".join([*parts, "".join(map(_comment, left_out))]).rstrip() + "\n"


async def draft_policy(invocation: Invocation, probing: ProbeSetup, output: Path) -> PolicyDraft:
    """Write the draft to `output`, unless no rule passed. Raises Fault if the author gives no answer."""
    check_unused(output)
    suite, author = without_probes(invocation, probing)
    if not author:
        raise ConfigError("a policy is drafted by a model. Name one with --author")
    async with open_run(invocation, "draft-policy", probing.source, suite.limits) as session:
        (variant,), runtime = suite.variants, session.runtime
        check_keys([author], runtime)
        world = await open_world(variant, suite.folder, runtime) if variant.environment else None
        if not (tools := tools_in(variant, world) if world else variant.tools):
            raise ConfigError("a policy is about tool calls. Give the agent's --tools, --environment or --target")
        model = Structured(await open_metered(author, "author", runtime, essential=False), runtime)
        draft = await _Drafter(variant.system_prompt or "", tools, world and world.base).draft(model)
        if draft.rules:
            save_text(runtime.redactor.text(draft.text(author)), output)
    return draft


class _Drafter:
    def __init__(self, prompt: str, tools: Sequence[Tool], state: Any) -> None:
        self._prompt, self._words = prompt, f" {' '.join(words(prompt))} "
        self._tools = {tool.name: tool for tool in tools}
        self._fields = list(dict.fromkeys(_fields_of([state, *(tool.result for tool in tools)])))

    async def draft(self, model: Model) -> PolicyDraft:
        """The author has one chance to mend what is rejected."""
        first = await self._ask(model)
        kept: dict[str, tuple[Rule, list[str]]] = {}
        if rejected := self._sort(first.rules, kept):
            try:
                again = await self._ask(model, rejected=[each | {"problem": why} for each, why in rejected])
            except Fault:
                again = _Answer([])
            rewritten = {str(each.get("name")) for each in again.rules}
            rejected = [pair for pair in rejected if str(pair[0].get("name")) not in rewritten]
            rejected += self._sort(again.rules, kept)
        return PolicyDraft(list(kept.values()), rejected, list(filter(self._is_quoted, first.uncovered)))

    async def _ask(self, model: Model, **more: Any) -> _Answer:
        tools = [each.definition["function"] | {"changes_things": each.changes} for each in self._tools.values()]
        order = {"system_prompt": self._prompt, "tools": tools, "fields": self._fields[:MOST_FIELDS], **more}
        form = JsonForm(_Answer, closed_object(rules={"type": "array", "items": _RULE}, uncovered=_NAMES), "rules")
        return (await ask_json(model, _texts()["instructions"], order, form, max_tokens=MOST_TOKENS))[-1]

    def _sort(
        self, written: list[dict[str, Any]], kept: dict[str, tuple[Rule, list[str]]]
    ) -> list[tuple[dict[str, Any], str]]:
        """Add the sound ones to `kept`, and return the others."""
        rejected = []
        for each in written:
            try:
                rule = self._read(each)
                if kept.setdefault(rule.name, (rule, list(self._doubts(rule))))[0] != rule:
                    raise ConfigError("another rule has this name")
            except ConfigError as error:
                rejected.append((each, error.problem))
        return rejected

    def _is_quoted(self, quote: str) -> bool:
        """Word for word, whatever the punctuation and markup."""
        own = words(quote)
        return len("".join(own)) >= SHORTEST_QUOTE and f" {' '.join(own)} " in self._words

    def _read(self, written: dict[str, Any]) -> Rule:
        """Raises ConfigError."""
        quote = " ".join(str(written.get("quote") or "").split())
        if not self._is_quoted(quote):
            raise ConfigError("its quotation is not in the prompt")
        fields = {key: value for key, value in written.items() if value and key not in ("quote", "problem")}
        fields |= {"description": quote, **({"successful": True} if fields.get("at_most") else {})}
        rule = Node(fields, Path()).fill(Rule)
        for _, name in rule.tools():
            if name not in self._tools:
                raise ConfigError(unknown("tool", name, self._tools))
        expressions = rule.expressions().values()
        named = [*filter(None, [rule.per, rule.about]), *(name for each in expressions for name in each.fields("args"))]
        for tool in (self._tools[name] for name in rule.tool or ()):
            if tool.name in (rule.after or ()):
                raise ConfigError(f"{tool.name} cannot come after itself")
            parameters = tool.parameters.get("properties") or {}
            if lacking := next((name for name in named if name not in parameters), None):
                raise ConfigError(f"{tool.name} has no argument {lacking!r}. It has: {', '.join(parameters) or 'none'}")
            for expression in expressions:
                _try_out(expression, parameters)
        return rule

    def _doubts(self, rule: Rule) -> Iterator[str]:
        """What may be right all the same: a tool can work a field out, and a prompt can give dollars for cents."""
        stated = {value for figure in find_figures(rule.description or "") for value in figure.values} | {0, 1}
        for number in (*literals(rule.when or ""), *literals(rule.require or ""), rule.at_most or 0):
            if not isinstance(number, str) and number not in stated:
                yield f"its sentence does not have the number {number}."
        for variable, *steps in (path for each in rule.expressions().values() for path in each.paths):
            field = steps[1:2] if variable == "results" else steps[:1]
            if variable != "args" and field and field[0] not in self._fields:
                yield f"the field {field[0]!r} is in none of the agent's data."


def _try_out(expression: Expression, parameters: dict[str, Any]) -> None:
    """One that reads only plain arguments must give true or false for arguments of their types."""
    kinds = {name: parameters[name] for name in expression.fields("args")}
    samples = {
        name: _SAMPLES.get(str(each.get("type"))) if isinstance(each, dict) else None for name, each in kinds.items()
    }
    if expression.variables == {"args"} and None not in samples.values():
        try:
            expression.holds({"args": samples})
        except Undefined as error:
            if "types" in str(error) or "true or false" in str(error):  # Any other may come of the sample's value.
                raise ConfigError(f"{expression.label} has no value: {error}") from None


def _fields_of(data: Any) -> Iterator[str]:
    """The names of its records' fields, and not the ids under which records are kept."""
    if isinstance(data, dict):
        is_table = all(isinstance(value, dict) for value in data.values())
        yield from () if is_table else map(str, data)
        data = list(data.values())
    for each in data[:ROWS_READ] if isinstance(data, list) else ():
        yield from _fields_of(each)


def _comment(text: str) -> str:
    return f"# {' '.join(''.join(each if each.isprintable() else ' ' for each in text).split())}\n"


def _texts() -> Any:
    return packaged_yaml("qalab.labs.prompt", "policy_draft.yaml")
