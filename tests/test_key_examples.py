"""Every key of a user's file has an example in the reference, and every example loads.

An example is a YAML block, or a `key: value` in the first column of a table headed "Key of PLACE". Most are parts of a
file, and are completed here. Loading calls nothing, and runs none of the code that an example names.
"""

import re
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from qalab import ConfigError
from qalab.importers.manifest import Manifest
from qalab.labs.testgen.golden import EntryForm, read_set
from qalab.runtime.recordings.files import read_calls
from qalab.suites.loader import load_suite
from qalab.suites.schema import suite_schema
from qalab.suites.unsupported import unsupported_in
from tests.support.manual import DOCS, blocks, read, tables

FILES = {
    "agent.py": "def reply(text, system_prompt, context, vars, environment): ...",
    "store.py": "class Store: ...",
    "shop.sql": "CREATE TABLE orders (id TEXT);",
    "prompt.md": "Be brief.",
    "current.md": "Be brief and kind.",
    "shorter.md": "Be kind.",
    "articles/wires.md": "A wire costs $15.",
    "fragen.csv": "Frage,answer\nHi,Hello",
    "tests.csv": "word,__expected\ncat,contains: cat",
    "tools.yaml": "- name: freeze_card",
    "rules.yaml": "- {name: none, tool: refund, never: true}",
}
SUITE = """
target: {python: "agent.py:reply", gateway: true}
checks: [rag_rubric, rubric: Is kind]
cases: [{input: Hello, expected: Hi, tags: [cards, trap]}]
"""
MANIFEST = """
{apiVersion: agentevaluator/v1, name: desk, access: {url: "https://chat.example.com"}, observability: {},
 cases: [{id: hello, input: Hello, assertions: {max_steps: 1}}]}
"""
PROMPTFOO = "{prompts: ['{{word}}'], providers: [echo], tests: [{vars: {word: cat}, assert: [{type: is-json}]}]}"
TRACED = "target: {python: 'agent.py:reply', traces: %s}"
ORCHESTRATE = "target: {orchestrate: {url: 'http://localhost:4321', %s}}"

# Each place's path in SUITE, and then the changes to SUITE that an example there may need. One of them must do.
PLACES = {
    "a suite": (
        "",
        "{}",
        "target: {model: local}",
        "cases: fragen.csv",
        "{target: {model: local}, cases: [{input: Hi, vars: {user: ann}}]}",
    ),
    "a case": ("cases.0", "{}", "cases: [{}]", "environment: {python: 'store.py:Store'}"),
    "script": ("cases.0.turns.0.simulate.script", "cases: [{turns: [{simulate: {goal: Hi, script: {wants: []}}}]}]"),
    "gate": ("gate", "{gate: {}, repeat: 2}"),
    "a target": ("target", "{}", "target: {}"),
    "a model target": ("target", "target: {model: local, tools: tools.yaml}"),
    "a command target": ("target", "target: {command: python3}"),
    "http": ("target.http", "target: {http: {url: 'http://127.0.0.1:8000'}}"),
    "browser": ("target.browser", "target: {browser: {url: 'http://127.0.0.1:8000'}}"),
    "orchestrate": (
        "target.orchestrate",
        *(ORCHESTRATE % keys for keys in ("agent: a, api_key: '${KEY}'", "agent: a", "api_key: '${KEY}'")),
    ),
    "gateway": ("target.gateway", "target: {python: 'agent.py:reply', gateway: {port: 8377, token_env: TOKEN}}"),
    "traces": ("target.traces", TRACED % "{}", TRACED % "{receiver: {}}"),
    "a trace server": ("target.traces.tempo", TRACED % "{tempo: {url: 'https://tempo.example.com'}}"),
    "environment": ("environment", "environment: {python: 'store.py:Store'}", "environment: {}"),
    "mcp": (
        "environment.mcp",
        "environment: {mcp: {command: python3}}",
        "environment: {mcp: {url: 'http://127.0.0.1:9000', set_up: reset}}",
    ),
    "a rule": (
        "policy.0",
        "policy: [{name: a, tool: refund}]",
        "policy: [{name: a, tool: refund, at_most: 2, when: record.is_gift}]",
    ),
}
OTHER_FILES = {"functions.yaml": read_set, "recordings/shop/refund.0.recording.yaml": read_calls}
WRITTEN_BY_CONVERT = {"Target.promptfoo", "Target.config", "Target.unsupported"}
# Each check has its example in check_examples.yaml, and a manifest writes the others as a suite does.
SHOWN_ELSEWHERE = ("Check.", "Assertions.", "CallWithArgs.", "ManifestAuth.", "ManifestStep.")


@pytest.fixture(autouse=True)
def _files(write):
    for name, text in FILES.items():
        write(name, text)


def codes(cell):
    return re.findall(r"`([^`]+)`", cell)


def examples(page):
    """Each example's place and its file's name, where it has them, and its text."""
    yield from ((None, title, text) for language, title, text in blocks(page) if language == "yaml")
    for (heading, *_), *rows in tables(page):
        if heading.startswith("Key of "):
            place = heading.removeprefix("Key of ").strip("`")
            yield from ((place, None, code) for row in rows for code in codes(row[0]) if ": " in code)


def put(part, path, changes="{}", document=SUITE):
    whole = holder = yaml.safe_load(document) | yaml.safe_load(changes)
    for step in filter(None, path.split(".")):
        holder = holder[int(step) if step.isdecimal() else step]
    holder.update(part)
    return whole


def completions(place, part):
    """The whole files that an example may be a part of."""
    if place == "observability":
        yield put(part, place, document=MANIFEST)
    elif isinstance(part, list):
        yield from (put({key: part}, "") for key in ("checks", "cases", "policy"))
        yield put({"tools": part}, "target", "target: {model: local}")
        yield put({"same_effect_as": part}, "checks.0", "{checks: [{}], environment: {python: 'store.py:Store'}}")
    elif "apiVersion" in part or part.keys() >= {"target", "cases"}:
        yield part
    else:
        for path, *choices in [PLACES[place]] if place else PLACES.values():
            yield from (put(part, path, changes) for changes in choices)


def completed(place, text, write):
    problems = []
    for whole in completions(place, yaml.safe_load(text)):
        try:
            load_suite(write("example.yaml", whole))
        except ConfigError as error:
            problems.append(error.problem)
        else:
            return whole
    pytest.fail("\n".join(["This example does not load:", text, *problems]))


def keys_of(schema, root, holder, value=...):
    """The keys that a schema allows, as `Form.key`, or only those that `value` uses."""
    if (name := schema.get("$ref", "").rpartition("/")[2]) and (value is not ... or name != holder):
        yield from keys_of(root["$defs"][name], root, name, value)
    for choice in schema.get("anyOf", ()):
        if value is ... or Draft202012Validator(choice | {"$defs": root["$defs"]}).is_valid(value):
            yield from keys_of(choice, root, holder, value)
    if "items" in schema:
        for item in value if isinstance(value, list) else [value]:
            yield from keys_of(schema["items"], root, holder, item)
    named, others = schema.get("properties", {}), schema.get("additionalProperties")
    given = dict.fromkeys([*named, None], ...) if value is ... else value
    for key, item in given.items() if isinstance(given, dict) else ():
        if key in named:
            yield f"{holder}.{key}"
            yield from keys_of(named[key], root, holder, item)
        elif isinstance(others, dict):
            yield from keys_of(others, root, holder, item)


def keys_not_in(documents, schema):
    shown = {key for document in documents for key in keys_of(schema, schema, "file", document)}
    return set(keys_of(schema, schema, "file")) - shown


def test_every_key_has_an_example_that_loads(write):
    suites, manifests, schema = [], [], suite_schema()
    for page in map(read, sorted((DOCS / "reference").glob("*.md"))):
        for _, title, text in blocks(page):
            if title:
                write(title, text)
        for place, title, text in examples(page):
            if title in OTHER_FILES:
                assert OTHER_FILES[title](Path(title))
            else:
                whole = completed(place, text, write)
                (manifests if "apiVersion" in whole else suites).append(whole)
    for suite in suites:
        Draft202012Validator(schema).validate(suite)
    for name, example in yaml.safe_load(read(DOCS / "check_examples.yaml")).items():
        suites.append({"checks": {name: yaml.safe_load(str(example.get("value")))}})
    missing = keys_not_in(suites, schema) | keys_not_in(manifests, Manifest.model_json_schema())
    missing |= keys_not_in(yaml.safe_load(read(Path("functions.yaml"))), EntryForm.model_json_schema())
    assert {key for key in missing if not key.startswith(SHOWN_ELSEWHERE)} == WRITTEN_BY_CONVERT


def rows_under(heading):
    (rows,) = (rows for header, *rows in tables(read(DOCS / "reference" / "importing.md")) if header[0] == heading)
    return rows


@pytest.mark.parametrize(
    ("example", "is_supported"),
    [
        (codes(row[1])[0], heading == "Supported")
        for heading in ("Supported", "Not supported")
        for row in rows_under(heading)
    ],
)
def test_promptfoos_features_are_supported_as_the_tables_say(example, is_supported, write):
    suite = load_suite(write("promptfooconfig.yaml", put(yaml.safe_load(example), "", document=PROMPTFOO)))
    assert (unsupported_in(suite) == []) is is_supported


@pytest.mark.parametrize("row", rows_under("Types"), ids=lambda row: codes(row[0])[0])
def test_promptfoos_assertions_are_reported_as_the_table_says(row, write):
    types, (example,), checks = map(codes, row)
    assertion = yaml.safe_load(example)
    (case,) = load_suite(write("promptfooconfig.yaml", put(assertion, "tests.0.assert.0", document=PROMPTFOO))).cases
    assert (assertion["type"] in types, [check.name for check in case.checks]) == (True, checks[:1])
