"""The short way to a new kind of target."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from qalab.core.protocols import Target
from qalab.core.suite import Variant
from qalab.runtime.context import Runtime
from qalab.targets.live import LiveConfig
from qalab.targets.python import PythonTarget


class SimpleTarget(LiveConfig):
    """The base class of a target that is written as one method, `reply`.

    `reply` takes and gives what a Python target's function does. The class's fields are its keys under `target:`.
    """

    reply: ClassVar[Callable[..., Any]]

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return PythonTarget(self.reply, variant, runtime, resend=self.resend)
