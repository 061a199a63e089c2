"""Cases that carry their own evidence: nothing is called."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from qalab.config.capabilities import Capabilities
from qalab.core.case import Scene
from qalab.core.protocols import Reach, Target
from qalab.core.suite import Variant
from qalab.core.transcript import Exchange
from qalab.messages.turns import NOT_RECORDED
from qalab.models.prices import Estimator
from qalab.runtime.context import Runtime
from qalab.targets.base import TargetConfig


class RecordedConfig(TargetConfig):
    capabilities = Capabilities(is_recorded=True, is_live=False)

    recorded: bool = True

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return RecordedTarget(runtime)


class RecordedTarget:
    """With a `runtime`, tokens that a recorded trace gives no cost for are priced."""

    reach = Reach()

    def __init__(self, runtime: Runtime | None = None) -> None:
        self._estimator = Estimator(runtime) if runtime else None

    def converse(self, scene: Scene) -> Replay:
        exchanges = scene.recording.exchanges if scene.recording else ()
        return Replay(map(self._estimator.priced, exchanges) if self._estimator else iter(exchanges))


RECORDED = Variant("recorded", {})
RECORDED_TARGETS = {RECORDED.name: RecordedTarget()}


class Replay:
    def __init__(self, exchanges: Iterator[Exchange]) -> None:
        self._exchanges = exchanges

    async def send(self, text: str) -> Exchange:
        return next(self._exchanges, None) or Exchange(text, ending=NOT_RECORDED)
