"""A promptfoo config's prompts, as templates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.documents import Node
from qalab.config.files import read_text
from qalab.config.forms import as_spelled
from qalab.config.parsing import parse_yaml
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json, map_leaves, texts_in
from qalab.importers.promptfoo.config import DOCUMENTS, Config, at
from qalab.runtime.scripts import FILE, NO_NODE, check_script, find_node, is_python, script_file
from qalab.runtime.templating import names_in, unlike_filters
from qalab.suites.tables import NoHeader, read_table

_BARE_PATH = re.compile(r"[^\s{]+\.(txt|md|j2|jsonl?|ya?ml|csv|py|[cm]?[jt]s)(:[\w.]+)?")
_ELSEWHERE = re.compile(r"(langfuse|portkey|helicone)://|exec:")


class Prompt(Struct, frozen=True):
    """`names` are the variables that it reads, and `known_as` are its id and its label in promptfoo."""

    label: str
    template: Any
    names: frozenset[str] = frozenset()
    settings: dict[str, Any] = {}
    unsupported: str | None = None
    known_as: tuple[str, ...] = ()

    def answers_to(self, reference: str) -> bool:
        """A provider names a prompt in full, by its start and a `*`, or by its group: `math` is `math:basic` too."""
        start = reference[:-1] if reference.endswith("*") else f"{reference}:"
        return any(name == reference or name.startswith(start) for name in self.known_as)


def read_prompts(config: Config) -> list[Prompt]:
    node = config.resolved(config.root.child("prompts"))
    if isinstance(node.value, dict) and not {"id", "raw"} & node.value.keys():
        node = Node([{"id": file, "label": label} for file, label in node.value.items()], node.file, node.line)
    prompts: list[Prompt] = []
    for entry in map(config.resolved, node.items()):
        given = entry.value if isinstance(entry.value, dict) else {"raw": entry.value}
        source = given.get("raw") or given.get("id")
        if not isinstance(source, str | list):
            raise entry.error("expected a prompt: its text, or file://PATH. Put quotes round text that holds ': '")
        config.check_keys(entry.holding(given), "a prompt", ("id", "raw", "label", "config"))
        settings = as_spelled(config.mapping(entry.child("config"), "config"))
        for label, template, unsupported in _templates(source, entry, config):
            path = source.removeprefix(FILE) if isinstance(source, str) else None
            known_as = tuple(str(name) for name in (given.get("id"), given.get("label") or path, label) if name)
            label = str(given.get("label") or label or f"prompt {len(prompts) + 1}")
            try:
                names = frozenset(name for text in texts_in(template) for name in names_in(text))
                if unlike := sorted(name for text in texts_in(template) for name in unlike_filters(text)):
                    unsupported = f"the filter {unlike[0]} in a prompt"
            except ConfigError as error:
                names, unsupported = frozenset(), error.problem
            if "_conversation" in names:
                unsupported = "_conversation, which joins tests into one conversation"
            prompts.append(
                Prompt(label, template, names, settings=settings, unsupported=unsupported, known_as=known_as)
            )
    return prompts or [Prompt("prompt 1", "{{prompt | default(input)}}", frozenset({"prompt"}))]


def _templates(source: str | list[Any], node: Node, config: Config) -> Iterator[tuple[str | None, Any, str | None]]:
    if isinstance(source, list):
        yield None, as_spelled(source), None
    elif _ELSEWHERE.match(source):
        yield None, str(source), f"the prompt {source}, which is kept elsewhere"
    elif not (source.startswith(FILE) or _BARE_PATH.fullmatch(source)):
        yield None, _chat_or_text(source), None
    elif named := script_file(code := FILE + source.removeprefix(FILE)):
        if is_python(code) and not named[1]:
            yield None, code, f"the prompt script {source}. Name its function, as in {source}:NAME"
            return
        try:
            check_script(code, config.folder, "")
        except ConfigError as error:
            raise at(node, error, config) from None
        yield named[1] or Path(named[0]).stem, code, None if is_python(code) or find_node() else NO_NODE
    else:
        for path in config.paths(node, source):
            templates = _of_file(path, node, config)
            if not any(templates):
                raise node.error(f"the prompt file {path.name} is empty")
            for number, template in enumerate(templates, 1):
                yield (f"{path.stem} {number}" if len(templates) > 1 else path.stem), template, None


def _of_file(path: Path, node: Node, config: Config) -> list[Any]:
    text = read_text(path, "prompt file")
    if path.suffix == ".txt":
        separator = re.escape(config.setting("PROMPTFOO_PROMPT_SEPARATOR") or "---")
        parts = re.split(rf"(?m)^[ \t]*{separator}[ \t]*$", text)
        return [_chat_or_text(part.strip()) for part in parts if part.strip()]
    if path.suffix == ".jsonl":
        return [_chat_or_text(line) for line in text.split("\n") if line.strip()]
    if path.suffix == ".csv":
        try:
            return [row.value["prompt"] for row in read_table(path, "prompt".__eq__) if "prompt" in row.value]
        except NoHeader:
            return list(filter(str.strip, text.split("\n")))
    return [map_leaves(_chat_or_text(text, path.suffix in DOCUMENTS), lambda each: _text_of_file(each, node, config))]


def _chat_or_text(text: str, is_document: bool = False) -> Any:
    """A chat whose layout is itself templated stays text until it is filled."""
    if isinstance(data := as_json(text), list | dict):
        return data
    if is_document or text.lstrip().startswith("- role:"):
        try:
            return as_spelled(parse_yaml(text, Path()))
        except ConfigError:
            pass
    return str(text)


def _text_of_file(value: Any, node: Node, config: Config) -> Any:
    is_named = isinstance(value, str) and value.startswith(FILE)
    return read_text(config.paths(node, value)[0], "prompt file") if is_named else value
