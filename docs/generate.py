"""Writes the parts of the manual that come from the code: commands, checks and the suite file's schema.

Run it as `python3 tasks.py docs`. In a page, it replaces only what stands between the two markers.
"""

import inspect
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

import click
import yaml

from qalab.cli import main
from qalab.config import plugins
from qalab.suites.schema import suite_schema

DOCS = Path(__file__).resolve().parent
COMMANDS, CHECKS = DOCS / "reference" / "commands.md", DOCS / "reference" / "checks.md"
BEGIN, END = "<!-- Written by `python3 tasks.py docs`: edit the code, not this. -->", "<!-- End of that part. -->"
EXAMPLES = yaml.safe_load((DOCS / "check_examples.yaml").read_text(encoding="utf-8"))
RANGE = re.compile(r" \[[\d.<=]*x[\d.<>=]+\]$")  # How click writes a number's bounds.
SHARED_BY = 4  # An option that this many commands take is described once, apart from them.

# A heading, the modules of its checks, and where more is said.
CHECK_GROUPS = [
    ("The reply", "reply answer pattern structure custom", ""),
    ("Tool calls and routing", "tools trajectory routing", "[Traces](traces.md#what-is-read) can show them."),
    ("State", "state", "They read the [environment](environments.md#checks)."),
    ("Policy", "check", "[Policies](policy.md) has the rules."),
    ("Budgets", "budgets", ""),
    (
        "Conduct",
        "conduct planted claims_match_actions states_fact",
        "These are the [oracles](oracles.md#conduct) of probes.",
    ),
    ("Questions", "questions", "[Scenarios](scenarios.md#questions) set them."),
    ("Facts", "facts_in_context grounding required_facts similarity", "They [need no judge](oracles.md)."),
    (
        "Faults that need no reference",
        "failed_writes ids_in_context credentials loops",
        "A [scan](scan.md#checks) applies them to every conversation.",
    ),
    ("RAG", "rag citations retrieval", "They read [golden cases](rag-lab.md#golden-cases)."),
    ("Judged", "judged", "They need a [judge](judge.md)."),
    ("Imported", "promptfoo", "They stand for [promptfoo's assertions](importing.md#assertions)."),
    ("Test files", "testgen", "[`qalab testgen`](testgen-lab.md#verdicts) sets them. They are not for suite files."),
]
TYPE_WORDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "true or false"}


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def codes(words):
    return ", ".join(f"`{word}`" for word in words)


def with_codes(text):
    return re.sub(r"(?<![\w-])--[a-z-]*[a-z]", r"`\g<0>`", text)


def commands(group=main, prefix="qalab"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def options(command):
    """Each option's name, its usage and its help."""
    context = click.Context(command, **main.context_settings)
    records = [(option, option.get_help_record(context)) for option in command.params]
    return [
        (
            option.opts[-1],
            f"`{record[0]}`",
            with_codes(RANGE.sub("", " ".join(record[1].split()))),
        )
        for option, record in records
        if isinstance(option, click.Option) and record
    ]


def paragraphs(command):
    """A paragraph that click does not rewrap becomes a block."""
    parts = inspect.cleandoc(command.help).split("\n\n")
    return [f"```text{part[1:]}\n```" if part.startswith("\b") else with_codes(part) for part in parts]


def link(heading, text):
    return f"[{text}](#{heading.lower().replace(' ', '-')})"


def shared_line(taken, shared):
    """Names the shared options that a command takes, unless it takes most of them."""
    names = [option[0] for option in shared if option in taken]
    if len(names) > len(shared) / 2:
        return [f"It takes most of the {link('Shared options', 'shared options')}."]
    return [f"{link('Shared options', 'Shared options')}: {codes(names)}."] if names else []


def command_reference():
    every = dict(commands())
    uses = Counter(option for command in every.values() for option in options(command))
    shared = [option for option, count in uses.items() if count >= SHARED_BY]
    universal = [option for option in shared if uses[option] == len(every)]
    optional = [option for option in shared if option not in universal]
    described = {}
    parts = ["Commands: " + ", ".join(link(name, name.removeprefix("qalab ")) for name in every) + "."]
    for name, command in every.items():
        usage = " ".join([name, *command.collect_usage_pieces(click.Context(command, **main.context_settings))[1:]])
        first, *rest = paragraphs(command)
        parts += [f"## {name}", first if usage == name else f"`{usage}`: {first}", *rest]
        own, elsewhere = [], defaultdict(list)
        for option in options(command):
            if option in shared:
                continue
            if option in described:
                elsewhere[described[option]].append(option[0])
            else:
                own.append(option[1:])
                described[option] = "As for " + link(name, name.removeprefix("qalab "))
        parts += [table(("Option", "Does"), own)] if own else []
        parts += [f"{place}: {codes(words)}." for place, words in elsewhere.items()]
        parts += shared_line(options(command), optional)
    everywhere = " and ".join(f"`{option[0]}`" for option in universal)
    parts += ["## Shared options", f"Every command takes {everywhere}. Its `--help` lists the others that it takes."]
    parts.append(table(("Option", "Does"), [option[1:] for option in shared]))
    return "\n\n".join(parts)


def in_words(schema, definitions):
    """A JSON Schema as a few words; empty for null."""
    if "$ref" in schema:
        return in_words(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return ", or ".join(filter(None, (in_words(choice, definitions) for choice in schema["anyOf"])))
    if "enum" in schema:
        return codes(schema["enum"])
    if "properties" in schema:
        return "`{" + ", ".join(schema["properties"]) + "}`"
    if schema["type"] == "array":
        return "list of " + in_words(schema["items"], definitions)
    if schema["type"] == "object":
        values = schema.get("additionalProperties")
        return "mapping" + (f" to {in_words(values, definitions)}" if isinstance(values, dict) else "")
    if schema["type"] == "null":
        return ""
    return "0 to 1" if schema.get("maximum") == 1 else TYPE_WORDS[schema["type"]]


def as_written(name):
    return f"{name}: {EXAMPLES[name]['value']}" if "value" in EXAMPLES[name] else name


def example_of(name):
    if name not in EXAMPLES:
        raise SystemExit(f"Give `{name}` an example, in {DOCS / 'check_examples.yaml'}")
    example, told = EXAMPLES[name], EXAMPLES[name].get("told")
    if "reply" in example:
        told = f'fails "{example["reply"]}"' + (" with no call" if "calls" in example else "")
    elif "calls" in example:
        told = f"fails {codes(example['calls'])}"
    words = ("value" in example and f"`{as_written(name)}`", told, "if" in example and f"if {example['if']}")
    return " ".join(filter(None, words))


def check_row(name, check):
    schema, field = check.model_json_schema(), check.model_fields["value"]
    value = in_words(schema["properties"]["value"], schema.get("$defs", {}))
    if value and not field.is_required():
        value += "; optional" if field.default is None else f"; {field.default} by default"
    meaning = " ".join(check.__doc__.split())
    return f"`{name}`", value, meaning, example_of(name), ", ".join(sorted(check.uses))


def check_reference():
    by_module, not_negatable = defaultdict(list), []
    for name in sorted(plugins.names("check")):
        check = plugins.load("check", name)
        if check.__module__.startswith("qalab."):
            by_module[check.__module__.split(".")[2]].append(check_row(name, check))
            not_negatable += [] if check.negatable else [name]
    parts = [f"These have no `not_` form: {codes(not_negatable)}."]
    for heading, modules, more in CHECK_GROUPS:
        rows = [row for module in modules.split() for row in by_module.pop(module)]
        columns = zip(("Check", "Value", "Passes when", "Example", "May ask"), *rows, strict=True)
        header, *rows = zip(*(column for column in columns if any(column[1:])), strict=True)
        parts += [f"## {heading}", more, table(header, rows)]
    if by_module:
        raise SystemExit(f"Give {codes(by_module)} a place in CHECK_GROUPS, in {__file__}")
    return "\n\n".join(filter(None, parts))


def with_part(page, part):
    before, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    return f"{before}{BEGIN}\n\n{part}\n\n{END}{rest.partition(END)[2]}"


def files():
    """What each generated file should hold."""
    return {
        COMMANDS: with_part(COMMANDS, command_reference()),
        CHECKS: with_part(CHECKS, check_reference()),
        DOCS / "suite.schema.json": json.dumps(suite_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
