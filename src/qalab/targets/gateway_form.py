"""A target's `gateway`, as a suite has it."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, TypeAdapter, ValidationError, model_validator

from qalab.config.forms import Filled, Form
from qalab.core.errors import ConfigError
from qalab.targets.model_options import ModelName

Vendor = Literal["openai", "anthropic", "gemini"]


def _url(text: str) -> str:
    from qalab.targets.addresses import check_url

    return check_url(text)


class GatewayForm(Form):
    """Where the agent's model calls come in, and where they go."""

    port: int | None = Field(None, ge=1, le=65535, description="For an agent that is already running.")
    host: Filled = Field("127.0.0.1", description="The address to listen on.")
    token_env: Filled | None = Field(None, description="The environment variable that holds an access token.")
    upstream: dict[Vendor, Annotated[Filled, AfterValidator(_url)]] = Field(
        {}, description="Where each vendor's requests go."
    )
    model: ModelName | None = Field(None, description="A model that answers instead of the vendor, such as local.")
    writes: Literal["real", "answered"] | None = Field(
        None, description="Whether tools with side effects are stubbed or run."
    )
    replaces: Filled | None = Field(None, description="The part of the agent's prompt that the suite's replaces.")

    @model_validator(mode="after")
    def _consistent(self) -> GatewayForm:
        if self.port is None and (self.token_env or self.host != "127.0.0.1"):
            raise ConfigError("'host' and 'token_env' are for an agent that is already running, so they need a 'port'")
        from qalab.runtime.http import is_loopback

        if not is_loopback(self.host) and not self.token_env:
            raise ConfigError(f"other machines can reach {self.host}, so name a token's variable under 'token_env'")
        if self.model and self.upstream:
            raise ConfigError("give 'model' or 'upstream', not both")
        return self


def _switched(value: Any) -> Any:
    if isinstance(value, dict | GatewayForm):
        return value
    try:
        return {} if TypeAdapter(bool).validate_python(value) else None
    except ValidationError:
        raise ConfigError("expected true, false, or a mapping such as {port: 8377}") from None


Gateway = Annotated[GatewayForm | None, BeforeValidator(_switched, json_schema_input_type=GatewayForm | bool)]
