"""What a kind of target registers."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from qalab.config.capabilities import Capabilities
from qalab.config.forms import Form
from qalab.core.protocols import Target
from qalab.core.suite import Variant
from qalab.runtime.context import Runtime

if TYPE_CHECKING:
    from qalab.targets.gateway_form import GatewayForm


class TargetConfig(Form):
    """Its fields are the keys under `target:`, less the prompt and the tools, which every kind shares."""

    capabilities: ClassVar[Capabilities] = Capabilities()

    @abstractmethod
    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        """Get ready to converse, or raise ConfigError."""

    def gateway_form(self) -> "GatewayForm | None":
        """How the gateway is to stand before the agent's model, if it is."""
        return None

    def placeholders(self) -> set[str]:
        """Those that its own keys hold."""
        return set()

    def takes(self, variant: Variant, folder: Path, *, may_import: bool) -> frozenset[str] | None:
        """What the agent is handed, by the names of the placeholders. None if only importing it could tell."""
        return frozenset(self.placeholders())

    def how_to_hand(self, name: str) -> str | None:
        """What a user must do for the agent to be handed this, if there is a way."""
        way = self.capabilities.how_to_hand_over
        return way and way.format(name="mcp_url" if name == "environment" else name)

    @classmethod
    def moved(cls, config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
        """The same target for a suite in another folder. `relocate` rewrites one path."""
        return config


def with_cwd_moved(config: dict[str, Any], relocate: Callable[[str], str]) -> dict[str, Any]:
    """For a program. Nobody can tell which of its arguments are paths, so it keeps its folder."""
    folder = relocate(config.pop("cwd", "."))
    return config if folder == "." else config | {"cwd": folder}
