"""A promptfoo config's tests and scenarios, as cases."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from qalab.config.documents import Node
from qalab.config.files import read_text
from qalab.config.forms import as_spelled, typed
from qalab.config.parsing import MAX_ALIASED_CHARACTERS
from qalab.core.codec import as_text, encode
from qalab.core.errors import ConfigError
from qalab.core.json_data import texts_in
from qalab.importers.promptfoo.assertions import Assertions
from qalab.importers.promptfoo.checks.grading import UNSUPPORTED
from qalab.importers.promptfoo.config import Config, Unsupported, as_meant, numbered
from qalab.importers.promptfoo.sheets import as_test, read_sheet
from qalab.runtime.scripts import FILE, script_file
from qalab.runtime.templating import as_javascript, compiled, has_marks, names_in, render
from qalab.suites import tables
from qalab.targets import templated

MAX_EXPANDED = 100_000
_REFUSED_KEYS = ("provider", "providers", "prompts", "assertScoringFunction")
_KEYS = ("description", "vars", "assert", "options", "threshold", "metadata", "providerOutput", *_REFUSED_KEYS)
_OPTIONS = {"prefix", "suffix", "transform", "postprocess", "provider", "rubricPrompt", "runSerially", "factuality"}
_OPTIONS |= {"disableVarExpansion", "disableDefaultAsserts", "disableConversationVar"}
_MEDIA = re.compile(r".*\.(pdf|png|jpe?g|gif|webp|svg|mp[34]|wav|ogg|webm)", re.IGNORECASE)
_READS_CONTEXT = re.compile(r'"(not-)?context-(faithfulness|recall|relevance)"|of the agent.s context')
_RAW = re.compile(r"\{%-?\s*raw\s*-?%\}.*\{%-?\s*endraw\s*-?%\}", re.DOTALL)
_FILLS = 5
"""How deep variables may name each other, as in promptfoo."""


class Tests:
    """`variables` are those that the `prompts` read. A test is made of layers, of which `defaultTest` is the first."""

    def __init__(self, config: Config, variables: Collection[str], prompts: list[Any]) -> None:
        self._config, self._variables, self._prompts = config, variables, prompts
        self.default = next(self._tests(config.root.child("defaultTest")), Node({}, config.root.file))
        self._names: Counter[str] = Counter()

    def cases(self) -> Iterator[dict[str, Any]]:
        root, config = self._config.root, self._config
        layered = [[test] for test in self._tests(root.child("tests"))]
        for scenario in config.entries(root.child("scenarios")):
            if not isinstance(scenario.value, dict) or "config" not in scenario.value:
                raise scenario.error("expected a scenario: a mapping with 'config' and 'tests'")
            config.check_keys(scenario, "a scenario", ("description", "config", "tests"))
            tests = list(self._tests(scenario.child("tests"))) or [Node({}, root.file)]
            layered += map(list, product(self._tests(scenario.child("config")), tests))
        if not layered and (root.child("tests").value is not None or root.child("redteam").value is not None):
            return
        for layers in layered or [[]]:
            yield from self._cases([self.default, *layers])

    def _tests(self, node: Node, depth: int = 0) -> Iterator[Node]:
        for entry in self._config.entries(node, depth):
            source = entry.value.get("path") if isinstance(entry.value, dict) else entry.value
            keys = entry.value.keys() if isinstance(entry.value, dict) else set()
            if keys == {"tests"}:
                yield from self._tests(entry.child("tests"), depth + 1)
            elif keys.isdisjoint(("vars", "assert")) and not (keys - {*_KEYS, "path"}).isdisjoint(self._variables):
                yield entry.holding(as_test(entry))  # A flat row, as in a CSV file.
            elif not isinstance(source, str):
                self._config.check_keys(entry, "a test", _KEYS)
                yield entry
            elif source.lower().endswith(tables.SUFFIXES) and not source.startswith("http"):
                for path in self._config.paths(entry, source):
                    yield from read_sheet(path, self._variables)
            elif "://" in source.removeprefix(FILE) or script_file(FILE + source) or "#" in source or "*" in source:
                yield Node({"description": source, UNSUPPORTED: f"tests from {source}"}, entry.file, entry.line)
            else:
                raise entry.error(f"expected a test, or the path of a YAML, JSON, CSV or xlsx file; got {source!r}")

    def _cases(self, layers: list[Node]) -> Iterator[dict[str, Any]]:
        config = self._config
        options, metadata = (
            {key: item for layer in layers for key, item in config.mapping(layer.child(name), name).items()}
            for name in ("options", "metadata")
        )
        last = {key: layer.child(key) for layer in layers for key, item in layer.value.items() if item is not None}
        asserting = layers[1:] if typed(options.get("disableDefaultAsserts")) else layers
        assertions = [entry for layer in asserting for entry in config.entries(layer.child("assert"))]
        refused = [f"a test's own {key}" for key in _REFUSED_KEYS if key in last]
        refused += [f"the option {key}" for key in options if key not in _OPTIONS]
        if UNSUPPORTED in last:
            refused.append(last[UNSUPPORTED].value)
        try:
            choices = self._choices(layers, expand=not typed(options.get("disableVarExpansion")))
        except Unsupported as why:
            choices, refused = {}, [*refused, str(why)]
        if math.prod(map(len, choices.values())) > MAX_EXPANDED:
            raise layers[-1].error(f"the lists under 'vars' make more than the limit of {MAX_EXPANDED:,} cases")
        for combination in product(*choices.values()):
            given = dict(zip(choices, combination, strict=True))
            spelled = as_spelled(given)
            meant = {name: value for name, value in as_meant(given).items() if value != spelled[name]}
            values, unfilled = self._filled(spelled | ({templated.MEANT: meant} if meant else {}), layers)
            unfilled += _written_otherwise([self._prompts, spelled, [node.value for node in assertions]], values)
            threshold = last.get("threshold", Node(None, config.root.file))
            checks = Assertions(config, templated.for_templates(values), options).checks(assertions, threshold)
            special = {
                templated.PREFIX: options.get("prefix"),
                templated.SUFFIX: options.get("suffix"),
                templated.OUTPUT: last["providerOutput"].value if "providerOutput" in last else None,
                templated.UNSUPPORTED: "; ".join([*refused, *unfilled]),
            }
            case = {
                "id": self._id(layers[-1].value.get("description")),
                "input": None if values else "",
                "vars": values | {name: as_spelled(item) for name, item in special.items() if item},
                "context": _context(values) if _READS_CONTEXT.search(encode(checks)) else None,
                "checks": checks or ([{UNSUPPORTED: "; ".join(refused)}] if refused else []),
                "metadata": as_spelled(metadata),
            }
            yield {key: item for key, item in case.items() if item not in (None, [], {})}

    def _id(self, description: Any) -> str | None:
        name = " ".join(as_text(description or "").split())
        return numbered(name, self._names) if name else None

    def _choices(self, layers: list[Node], expand: bool) -> dict[str, list[Any]]:
        """The values of each variable. A list of texts, like a pattern of files, gives a case for each."""
        nodes: dict[str, Node] = {}
        for holder in (entry for layer in layers for entry in self._config.entries(layer.child("vars"))):
            given = self._config.mapping(holder, "vars")
            if isinstance(given.get("assert"), list):
                raise holder.child("assert").error("'assert' is indented under 'vars', where it would check nothing")
            nodes |= {name: self._config.resolved(holder.child(name)) for name in given}
        choices = {}
        for name, node in nodes.items():
            if not isinstance(node.value, list):
                choices[name] = self._loaded(node)
            elif expand and node.value and isinstance(typed(node.value[0]), str):
                choices[name] = [value for item in node.items() for value in self._loaded(item)]
            else:
                choices[name] = [node.value]
        return choices

    def _loaded(self, node: Node) -> list[Any]:
        value = node.value
        if not isinstance(value, str) or not value.startswith((FILE, "package:")):
            return [value[:-1] if isinstance(value, str) and value.endswith("\n") else value]
        if script_file(value) or _MEDIA.fullmatch(value) or value.startswith("package:"):
            raise Unsupported(f"the variable {value}, which is not a text file")
        return [
            encode(typed(self._config.document(path).value))
            if path.suffix in (".yaml", ".yml")
            else read_text(path, "variable's file").strip()
            for path in self._config.paths(node, value)
        ]

    def _filled(self, values: dict[str, Any], layers: list[Node]) -> tuple[dict[str, Any], list[str]]:
        """The variables, filled with the others that they name; and what could not be filled."""
        templates = {name: reads for name in values if (reads := _reads(values[name], values)) is not None}
        for name, reads in templates.items():
            if name in reads or (not reads and has_marks(_RAW.sub("", values[name]))):
                return values, [f"the template in the variable {name!r}. Put {{% raw %}} and {{% endraw %}} round it"]
        shared = self._shared(layers) if templates else set()
        # A test's own variable may be anybody's text, which must not bring a key out of the environment.
        unfilled = [f"env in the variable {n!r}" for n in templates if "env" in templates[n] and n not in shared]
        filled = dict(values)
        for name in [] if unfilled else list(templates) * min(len(templates), _FILLS):
            try:
                given = {"env": self._config.environment(values[name])} | templated.for_templates(filled)
                filled[name] = render(values[name], given)
            except ConfigError as error:
                return values, [f"the variable {name!r}, {error.problem}"]
            if len(filled[name]) > MAX_ALIASED_CHARACTERS // 100:
                raise layers[-1].error(f"the variable {name!r} is too long once it is filled")
        return filled, unfilled

    def _shared(self, layers: list[Node]) -> set[str]:
        """The variables that only `defaultTest` gives."""
        default, *own = (
            {name for entry in self._config.entries(layer.child("vars")) for name in entry.value} for layer in layers
        )
        return default.difference(*own)


def _reads(value: Any, values: dict[str, Any]) -> set[str] | None:
    """The variables that one is filled with. As in promptfoo, a text that names an unknown one is no template."""
    with suppress(ConfigError):
        if isinstance(value, str) and compiled(value) and (reads := names_in(value)) <= {"env", *values}:
            return reads
    return None


def _written_otherwise(templates: list[Any], values: dict[str, Any]) -> Iterator[str]:
    """Each variable that promptfoo would write in another way: `1.10` as 1.1, or an object as `[object Object]`."""
    ours, meant = templated.for_templates(values), values.get(templated.MEANT, {})
    for name, value in templated.for_code(values).items():
        if name not in meant and not isinstance(value, dict | list):
            continue
        theirs = ours | {name: as_javascript(value)}
        for text in texts_in(templates):
            with suppress(ConfigError):  # A template that cannot be filled is reported where it is used.
                if name in text and name in names_in(text) and render(text, ours) != render(text, theirs):
                    advice = "Put quotes round its numbers" if name in meant else "Write an object with `| dump`"
                    yield f"the variable {name!r}, which promptfoo would write in another way. {advice}"
                    break


def _context(values: dict[str, Any]) -> list[str]:
    """To promptfoo, the variable `context` is what a reply must be faithful to."""
    given = values.get("context") or []
    return list(map(as_text, given if isinstance(given, list) else [given]))
