"""The shape of an `agent.yaml` manifest. Where a suite has the same keys, these forms only add its stricter rules."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from qalab.core.errors import ConfigError
from qalab.runtime.forms import Filled, Form, Json
from qalab.targets.addresses import parse_url
from qalab.targets.browser.forms import Auth, DomBytes, Exposed, Step, WaitMs

_REFUSED_VARIABLE = re.compile(r"PATH|HOME|USER|SHELL|PWD|LD_.*|DYLD_.*|.*_PRIVATE_KEY")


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
