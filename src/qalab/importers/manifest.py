"""Translates an `agent.yaml` manifest into a suite. Each value keeps its line, for the loader's errors."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from copy import copy
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from qalab.config import plugins
from qalab.config.documents import Node
from qalab.config.forms import Filled, Form, Json
from qalab.core.errors import ConfigError, unknown
from qalab.targets.addresses import parse_url
from qalab.targets.browser.forms import Auth, DomBytes, Exposed, Step, WaitMs

_REFUSED_VARIABLE = re.compile(r"PATH|HOME|USER|SHELL|PWD|LD_.*|DYLD_.*|.*_PRIVATE_KEY")
KEYS, STEMS = ("apiVersion", "access"), ("agent",)
_TOOL_LISTS = ("must_call", "must_not_call", "must_call_in_order")


def _spelt(pattern: str, rule: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ConfigError(rule)
        return text

    return check


def _allowed(variable: str) -> str:
    if _REFUSED_VARIABLE.fullmatch(variable):
        raise ConfigError(f"a manifest may not read {variable}. Put the credential in a variable of its own")
    return variable


def _web_address(text: str) -> str:
    parse_url(text)
    return text


_SLUG = "expected a lower-case letter, then lower-case letters, digits, _ or -, and 64 characters at most"
_IDENTIFIER = "expected a letter or _, then letters, digits, _, . or -, and 128 characters at most"
_VARIABLE = "expected a variable's name: a capital, then capitals, digits or _, and 128 characters at most"
_FREE_TEXT = "holds a control character; only tabs and line breaks are allowed"

Slug = Annotated[Filled, AfterValidator(_spelt(r"[a-z][a-z0-9_-]{0,63}", _SLUG))]
Identifier = Annotated[Filled, AfterValidator(_spelt(r"[A-Za-z_][A-Za-z0-9_.-]{0,127}", _IDENTIFIER))]
Variable = Annotated[Filled, AfterValidator(_spelt(r"[A-Z][A-Z0-9_]{0,127}", _VARIABLE)), AfterValidator(_allowed)]
FreeText = Annotated[Filled, AfterValidator(_spelt(r"[^\x00-\x08\x0b-\x1f]*", _FREE_TEXT))]
WebAddress = Annotated[FreeText, AfterValidator(_web_address)]
HostPolicy = Literal["https_only", "insecure_loopback_only"]


class ManifestAuth(Auth):
    token_env: Variable | None = None
    username_env: Variable | None = None
    password_env: Variable | None = None


class Access(Form):
    url: WebAddress
    auth: ManifestAuth | None = None


class ManifestStep(Step):
    selector: FreeText
    value: FreeText | None = None


class Interaction(Form):
    preconditions: list[ManifestStep] = []
    input_selector: FreeText | None = None
    reply_selector: FreeText | None = None
    response_wait_ms: WaitMs | None = None
    max_dom_bytes: DomBytes | None = None


class Langfuse(Form):
    host: WebAddress
    host_policy: HostPolicy = "https_only"
    public_key_env: Variable = "LANGFUSE_PUBLIC_KEY"
    secret_key_env: Variable = "LANGFUSE_SECRET_KEY"


class Otel(Form):
    endpoint: WebAddress
    host_policy: HostPolicy = "https_only"
    headers_env: Variable | None = None


class UiIntrospection(Form):
    description: FreeText
    reveal_actions: list[ManifestStep] = []
    exposes: list[Exposed] = Field(min_length=1)


class Observability(Form):
    langfuse: Langfuse | None = None
    otel: Otel | None = None
    ui_introspection: UiIntrospection | None = None

    @model_validator(mode="after")
    def _one_backend(self) -> Self:
        if self.langfuse and self.otel:
            raise ConfigError("traces come from one place, so give langfuse or otel, not both")
        return self


class CallWithArgs(Form):
    tool_name: Identifier
    args: dict[str, Json]
    min_count: PositiveInt = 1


class Assertions(Form):
    """In the order of the report."""

    final_response_contains: FreeText | None = None
    must_call: list[Identifier] = []
    must_not_call: list[Identifier] = []
    must_call_exactly: dict[Identifier, PositiveInt] = {}
    must_call_with_args: list[CallWithArgs] = []
    must_call_in_order: list[Identifier] = []
    must_route_to: Identifier | None = None
    max_steps: PositiveInt | None = None
    max_total_tokens: PositiveInt | None = None
    max_total_cost_usd: PositiveFloat | None = None
    max_latency_ms: PositiveInt | None = None

    @property
    def given(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.given:
            raise ConfigError("give at least one, or nothing could fail")
        return self


class ManifestCase(Form):
    id: Slug
    input: FreeText
    assertions: Assertions


class Manifest(Form):
    apiVersion: Literal["agentevaluator/v1"]
    name: Slug
    description: Annotated[FreeText, AfterValidator(_spelt(r"(?s).{,500}", "is over 500 characters"))] | None = None
    access: Access
    interaction: Interaction | None = None
    observability: Observability | None = None
    tools_catalog: list[Identifier] = []
    agents_catalog: list[Identifier] = []
    cases: list[ManifestCase] = Field(min_length=1)


def translate(root: Node, model: str | None = None) -> Node:
    """A manifest names no model."""
    manifest, written = root.fill(Manifest), root.child("cases")
    cases = copy(written.value)  # The list knows its items' lines.
    cases[:] = [_case(node, case, manifest) for node, case in zip(written.items(), manifest.cases, strict=True)]
    described = {"description": manifest.description} if manifest.description else {}
    target = {"browser": _browser(manifest)}
    if manifest.observability and (traces := _traces(root.child("observability"), manifest.observability)):
        target["traces"] = traces
    return root.holding({"name": manifest.name, **described, "target": target, "cases": cases})


def _browser(manifest: Manifest) -> dict[str, Any]:
    browser = manifest.access.model_dump(exclude_defaults=True)
    browser |= manifest.interaction.model_dump(exclude_defaults=True) if manifest.interaction else {}
    if panel := manifest.observability and manifest.observability.ui_introspection:
        names = [*manifest.tools_catalog, *manifest.agents_catalog]
        browser["ui_introspection"] = panel.model_dump(exclude_defaults=True) | ({"names": names} if names else {})
    return browser


def _traces(node: Node, form: Observability) -> dict[str, Any] | None:
    if form.langfuse:
        name, node, backend = "langfuse", node.child("langfuse"), form.langfuse.model_dump()
        backend = {"url": backend.pop("host"), **backend}
    elif form.otel:
        name, node, backend = "tempo", node.child("otel"), form.otel.model_dump(exclude_none=True)
        backend = {"url": backend.pop("endpoint"), **backend}
    else:
        return None
    node.fill(plugins.load("observer", name), backend)  # For its host policy, while the line is at hand.
    return {name: backend, "session_id": "{{case}}"}


def _case(node: Node, case: ManifestCase, manifest: Manifest) -> Any:
    written = node.child("assertions")
    for catalog, name, place in _named(written, case.assertions):
        if (known := getattr(manifest, catalog)) and name not in known:
            raise place.error(f"{catalog}: {unknown(catalog.partition('s_')[0], name, known)}")
    checks = [written.holding({kind: value}).value for kind, value in case.assertions.given.items()]
    return node.holding({"id": case.id, "input": case.input, "checks": checks}).value


def _named(node: Node, form: Assertions) -> Iterator[tuple[str, str, Node]]:
    """Each tool and agent that the assertions name, with its catalog and its place."""
    for kind in _TOOL_LISTS:
        yield from (("tools_catalog", name, node.child(kind).child(at)) for at, name in enumerate(getattr(form, kind)))
    for name in form.must_call_exactly:
        yield "tools_catalog", name, node.child("must_call_exactly").child(name)
    for at, wanted in enumerate(form.must_call_with_args):
        yield "tools_catalog", wanted.tool_name, node.child("must_call_with_args").child(at)
    if form.must_route_to:
        yield "agents_catalog", form.must_route_to, node.child("must_route_to")
