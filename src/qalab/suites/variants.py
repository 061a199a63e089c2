"""Reads a suite's variants: its target with each of several prompts, on each of several models."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from qalab.config.capabilities import capabilities_of
from qalab.config.documents import Node
from qalab.config.files import read_prompt
from qalab.core.errors import ConfigError
from qalab.core.suite import Variant
from qalab.models.registry import check_model
from qalab.runtime.redaction import Redactor
from qalab.suites.forms import VariantsForm
from qalab.suites.targets import takes_model


def read_variants(node: Node, form: VariantsForm | None, target: Variant, model: str | None) -> tuple[Variant, ...]:
    """`model`, from the command line, replaces the list of models."""
    if form is None:
        return (target,)
    if capabilities_of(target).is_recorded or (form.models and not takes_model(target.kind)):
        raise node.error(f"variants: a {target.kind} target has no {'model' if form.models else 'prompt'} to vary")
    if not (form.prompts or form.models):
        raise node.error("variants: give 'prompts', 'models' or both")
    for name, listed in (("prompts", form.prompts), ("models", form.models)):
        if len(set(listed)) < len(listed):
            raise node.child(name).error(f"variants: one of the {name} is listed twice")
    stems = [Path(file).stem for file in form.prompts]
    names = stems if len(set(stems)) == len(stems) else form.prompts
    prompts = {name: _prompt(entry) for name, entry in zip(names, node.child("prompts").items(), strict=True)}
    models = [] if model else [_model(entry) for entry in node.child("models").items()]
    return tuple(
        replace(
            target,
            name=Redactor().text(" on ".join(filter(None, (prompt_name, each)))) or target.name,
            system_prompt=prompt,
            config=target.config | ({"model": each} if each else {}),
        )
        for prompt_name, prompt in prompts.items() or [("", target.system_prompt)]
        for each in models or [""]
    )


def _prompt(entry: Node) -> str:
    try:
        return read_prompt(entry.file.parent / entry.value)
    except ConfigError as error:
        raise entry.error(str(error)) from None


def _model(entry: Node) -> str:
    try:
        check_model(entry.value)
    except ConfigError as error:
        raise entry.error(error.problem) from None
    return str(entry.value)
