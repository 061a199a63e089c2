"""How a suite describes a chat page. The keys are those of a manifest, with a few more."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qalab.config.capabilities import Capabilities
from qalab.config.forms import ONE_OR_MORE, Filled, Form, Several, Text
from qalab.config.plugins import require_extra
from qalab.core.errors import ConfigError
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.runtime.context import Runtime
from qalab.targets.addresses import Url
from qalab.targets.live import GatewayConfig
from qalab.targets.templates import OF_A_TRIAL, how_to_put, placeholders

Exposed = Literal["tool_calls", "routing_decisions", "step_count"]
WaitMs = Annotated[int, Field(ge=100, le=120_000)]
DomBytes = Annotated[int, Field(ge=64 * 1024, le=500 * 1024**2)]
_AUTH_KEYS = {"bearer": ("token_env",), "basic": ("username_env", "password_env")}


def _or_only(key: str, form: Any) -> BeforeValidator:
    """A text stands for the form with just that key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=form | str
    )


class Auth(Form):
    type: Literal["bearer", "basic"]
    token_env: Filled | None = None
    username_env: Filled | None = None
    password_env: Filled | None = None

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        if {key for key, value in self if value and key != "type"} != set(wanted := _AUTH_KEYS[self.type]):
            raise ConfigError(f"{self.type} takes {' and '.join(wanted)}, and nothing else")
        return self


class Step(Form):
    action: Literal["click", "select", "fill"]
    selector: Filled
    value: Text | None = Field(None, description="What to select or fill in. ${NAME} reads the environment.")

    @model_validator(mode="after")
    def _value_fits(self) -> Self:
        if (self.action == "click") != (self.value is None):
            raise ConfigError("click takes no value" if self.action == "click" else f"{self.action} needs a value")
        return self


Steps = Annotated[list[Step], ONE_OR_MORE]


class StepSelectors(Form):
    selector: Filled = Field(description="Matches each call, agent or step.")
    none: Filled | None = Field(None, description="Matches what the page shows when there was none.")


class AgentSelectors(StepSelectors):
    name: Filled | None = Field(None, description="Within it, the name. By default, its first word.")


class ToolSelectors(AgentSelectors):
    arguments: Filled | None = Field(None, description="Within it, the arguments as JSON.")
    result: Filled | None = None
    together: Filled | None = Field(None, description="Matches an element that wraps parallel calls.")


class Introspection(Form):
    reveal_actions: Steps = []
    tool_calls: Annotated[ToolSelectors | None, _or_only("selector", ToolSelectors | None)] = None
    routing_decisions: Annotated[AgentSelectors | None, _or_only("selector", AgentSelectors | None)] = None
    step_count: Annotated[StepSelectors | None, _or_only("selector", StepSelectors | None)] = None
    description: Filled | None = Field(None, description="How the page shows the agent's work, for a model to read.")
    exposes: Several[Exposed] = Field(["tool_calls", "routing_decisions"], description="What the model is to read.")
    names: list[Filled] = Field([], description="Tools and agents that the model must not overlook.")

    @property
    def selected(self) -> dict[Exposed, StepSelectors]:
        given: dict[Exposed, StepSelectors | None] = {
            "tool_calls": self.tool_calls,
            "routing_decisions": self.routing_decisions,
            "step_count": self.step_count,
        }
        return {kind: selectors for kind, selectors in given.items() if selectors}

    @property
    def described(self) -> list[Exposed]:
        """What is left to a model."""
        return [kind for kind in self.exposes if self.description and kind not in self.selected]

    @model_validator(mode="after")
    def _reads_something(self) -> Self:
        if not (self.selected or self.description):
            raise ConfigError("give selectors under tool_calls, routing_decisions or step_count, or a description")
        return self


class BrowserForm(Form):
    url: Url
    auth: Auth | None = None
    preconditions: Steps = Field([], description="Done before the first turn.")
    between_turns: Steps = Field([], description="Done before each later turn.")
    input_selector: Filled | None = None
    send_selector: Filled | None = None
    reply_selector: Filled | None = Field(None, description="Matches the agent's messages.")
    busy_selector: Filled | None = Field(None, description="Matches what the page shows until the reply is complete.")
    settle_ms: WaitMs | None = Field(None, description="How long a reply must stay unchanged to be complete.")
    response_wait_ms: WaitMs | None = Field(None, description="The minimum wait for a reply.")
    max_dom_bytes: DomBytes = Field(25 * 1024**2, description="A larger DOM is not kept.")
    ui_introspection: Introspection | None = None

    @property
    def reading_selectors(self) -> dict[str, str]:
        """By key, those that the page's own CSS engine is given."""
        found = {"reply_selector": self.reply_selector, "busy_selector": self.busy_selector}
        for kind, selectors in self.ui_introspection.selected.items() if self.ui_introspection else ():
            found |= {f"{kind}.{key}": selector for key, selector in selectors}
        return {key: selector for key, selector in found.items() if selector}


class BrowserConfig(GatewayConfig):
    capabilities = Capabilities(uses_browser=True, reach=Reach(memory=True))

    browser: Annotated[BrowserForm, _or_only("url", BrowserForm)]

    def placeholders(self) -> set[str]:
        steps = (*self.browser.preconditions, *self.browser.between_turns)
        return placeholders([self.browser.url, [step.value for step in steps]]) & set(OF_A_TRIAL)

    def how_to_hand(self, name: str) -> str | None:
        return how_to_put(name, "`url`, or in a step's `value`")

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        require_extra("browser", "playwright", "a chat page")
        from qalab.targets.browser.chromium import open_chromium
        from qalab.targets.browser.target import BrowserTarget

        target = BrowserTarget(self.browser, runtime)
        target.chromium = await open_chromium(runtime)
        return target
