"""The short way to a new kind of target."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

from qalab.core.protocols import Target
from qalab.core.suite import Variant
from qalab.runtime.context import Runtime
from qalab.runtime.user_code import taking_text
from qalab.targets.live import LiveConfig
from qalab.targets.python import PythonTarget, offered_to


class SimpleTarget(LiveConfig):
    """The base class of a target that is written as one method, `reply`.

    `reply` takes and gives what a Python target's function does. The class's fields are its keys under `target:`.
    """

    reply: ClassVar[Callable[..., Any]]

    def takes(self, variant: Variant, folder: Path, *, may_import: bool) -> frozenset[str]:
        return frozenset(taking_text(self.reply, offered_to(variant))[1])

    async def open(self, variant: Variant, folder: Path, runtime: Runtime) -> Target:
        return PythonTarget(self.reply, variant, runtime, resend=self.resend)
