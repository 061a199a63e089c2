"""Translates a promptfoo config into a suite. Nothing that it asks for is dropped, and none of its code is run."""

from __future__ import annotations

from collections import Counter
from typing import Any

from qalab.config.documents import Node
from qalab.core.codec import as_text
from qalab.importers.promptfoo.checks.grading import UNSUPPORTED
from qalab.importers.promptfoo.config import Config, Unsupported, numbered
from qalab.importers.promptfoo.models import as_model
from qalab.importers.promptfoo.prompts import Prompt, read_prompts
from qalab.importers.promptfoo.providers import Provider, as_target, in_place_of, read_providers
from qalab.importers.promptfoo.tests import Tests
from qalab.runtime.templating import env_names
from qalab.targets.templated import OUTPUT

KEYS, STEMS = ("prompts", "providers", "tests", "defaultTest", "scenarios", "redteam"), ()
_REFUSED = {
    "redteam": "redteam: attacks are not generated. Try `qalab probe`",
    "extensions": "extensions: hooks",
    "assert": "'assert' at the top of the config, where it checks nothing. Put it under 'defaultTest'",
}
_KNOWN_KEYS = (
    *"description prompts providers targets tests scenarios defaultTest env evaluateOptions commandLineOptions".split(),
    *("assertionTemplates", "definitions", "$schema", *_REFUSED),
)
_RUN_OPTIONS = {"repeat": "repeat", "maxConcurrency": "concurrency", "timeoutMs": "timeout"}


def translate(root: Node, model: str | None = None) -> Node:
    """`model` replaces the providers."""
    config = Config(root)
    config.check_keys(root, "the config", _KNOWN_KEYS)
    prompts = read_prompts(config)
    variables = {name for prompt in prompts for name in prompt.names}
    tests = Tests(config, variables, [prompt.template for prompt in prompts])
    cases = list(tests.cases())
    if not cases and root.child("redteam").value is not None:
        raise root.child("redteam").error(f"the config has no tests, and {_REFUSED['redteam']}")
    for case in cases:
        case.setdefault("checks", ["no_verdict"])
    given = {"env", "null", "prompt"}.union(*(case.get("vars", ()) for case in cases))
    for name in sorted(variables - given):
        config.note(f"No test gives the variable {name!r}, so the prompts have nothing in its place.")
    if "input" in variables and root.child("prompts").value:  # Or it would be the text that stands for the case.
        for case in cases:
            case.setdefault("vars", {}).setdefault("input", "")
    _give_env(cases, prompts, config)
    is_recorded = bool(cases) and all(OUTPUT in case.get("vars", ()) for case in cases) and not model
    targets = _targets(prompts, model, config)
    if is_recorded and len(targets) == 1:  # No provider is called, so none needs its key.
        targets = [{"promptfoo": "echo", "template": targets[0]["template"]}]
    suite = {
        "name": " ".join(as_text(root.value.get("description") or "").split())[:100] or root.file.resolve().parent.name,
        "target": targets if len(targets) > 1 else targets[0],
        "judge": _judge(tests.default, model, config),
        **_run_options(config),
        "notes": list(config.notes),
        "checks": [{UNSUPPORTED: why} for key, why in _REFUSED.items() if root.value.get(key)],
        "cases": cases,
    }
    return Node({key: value for key, value in suite.items() if value or key == "cases"}, root.file)


def _give_env(cases: list[dict[str, Any]], prompts: list[Prompt], config: Config) -> None:
    """Of the config's own `env`, only what a prompt reads is kept: the rest is mostly keys."""
    read = {name for prompt in prompts for name in env_names(prompt.template)}
    if kept := {name: value for name, value in config.env.items() if name in read}:
        for case in cases:
            case["vars"] = {"env": kept} | case.get("vars", {})
    if config.env.keys() - read:
        config.note("Keys under 'env' are not passed on. Set them in the environment, or in .env.")


def _targets(prompts: list[Prompt], model: str | None, config: Config) -> list[dict[str, Any]]:
    """Each prompt on each provider."""
    node = config.root.child("providers" if "providers" in config.root.value else "targets")
    providers = list(read_providers(node, config))
    for each in providers:
        for wanted in each.prompts or ():
            if not any(prompt.answers_to(str(wanted)) for prompt in prompts):
                raise each.node.error(f"prompts: no prompt has the label or the id {wanted!r}")
    if not (model or providers):
        config.note("The config has no providers, so the default model answers.")
    targets = []
    names: Counter[str] = Counter()
    for prompt in prompts:
        played = _played(prompt, providers, model, config)
        for provider, own in played:
            target, template = own, prompt.template
            if prompt.unsupported:
                label = provider.label if provider else model or "model"
                target, template = {"promptfoo": label, UNSUPPORTED: prompt.unsupported}, "{{input}}"
            labels = [prompt.label] if len(prompts) > 1 else []
            if len(played if model else providers) > 1:
                labels.append(provider.label if provider else "")
            name = numbered(" on ".join(labels), names)
            targets.append(({"name": name} if name else {}) | target | {"template": template})
    if not targets:
        raise node.error("no prompt has a label that a provider's 'prompts' names")
    return targets


def _played(
    prompt: Prompt, providers: list[Provider], model: str | None, config: Config
) -> list[tuple[Provider | None, dict[str, Any]]]:
    """The targets of one prompt. A model in the providers' place plays it once for each form of reply."""
    played: list[tuple[Provider | None, dict[str, Any]]] = []
    for provider in providers:
        if provider.prompts is None or any(prompt.answers_to(str(name)) for name in provider.prompts):
            target = (in_place_of if model else as_target)(provider, provider.settings | prompt.settings, config)
            if not model or target not in (other for _, other in played):
                played.append((provider, target))
    if providers and not played:
        config.note(f"No provider takes the prompt {prompt.label!r}.")
    return played if providers else [(None, {})]


def _judge(default: Node, model: str | None, config: Config) -> str | None:
    """Beside --model, a vendor's judge is left out too: the user has chosen where this run's text goes."""
    node = config.resolved(default.child("options")).child("provider")
    if isinstance(node.value, dict) and "id" not in node.value and node.value.keys() & {"text", "embedding"}:
        node = node.child("text")
    for provider in read_providers(node, config):
        address = {key: value for key, value in provider.settings.items() if key in ("apiBaseUrl", "apiHost")}
        try:
            if address or not model:
                return str(as_model(provider.id, provider.label, address, provider.node, config)["model"])
        except Unsupported:
            pass
        config.note(f"The grader {provider.label} is not called. Choose the judge with --judge.")
    return None


def _run_options(config: Config) -> dict[str, Any]:
    options = {}
    for holder in ("commandLineOptions", "evaluateOptions"):
        for key, value in config.mapping(config.root.child(holder), holder).items():
            if key not in _RUN_OPTIONS:
                config.note(f"The key {key!r} in {holder} is not read.")
            elif not str(value).isdecimal():
                raise config.root.child(holder).child(key).error(f"{key}: expected a whole number")
            else:
                options[_RUN_OPTIONS[key]] = int(value) / 1000 if key == "timeoutMs" else int(value)
    return options
