"""Keeps a Python agent behind the gateway when its own code names its model's address. It runs in its process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any


def hold_variables(gateways: dict[str, str], unset: dict[str, str], mark_for: Callable[[str, str, bool], str]) -> None:
    """`gateways` are the variables that point at the gateway. `unset` has the vendor of each that was not set before.

    Where the agent gives one an address, it gets one of the gateway's that leads there. `mark_for` takes the variable,
    the address, and whether that is only a default. It has qalab forward there, and gives the end of the gateway's.
    """
    mark_for = cache(mark_for)

    def through_gateway(name: str, address: str, *, is_default: bool = False) -> str:
        return gateways[name] + mark_for(name, address, is_default)

    def is_own(name: str, value: object) -> bool:
        return name in gateways and isinstance(value, str) and gateways[name].split("/")[3] not in value

    class Environ(os._Environ):  # type: ignore[type-arg]
        def __setitem__(self, name: str, value: str) -> None:
            if not is_own(name, value):
                return super().__setitem__(name, value)
            unset.pop(name, None)
            # A library may read another of the vendor's variables first, which only the gateway has set.
            for each in (name, *(other for other, vendor in unset.items() if vendor.upper() in name)):
                super().__setitem__(each, through_gateway(each, value))
            return None

        def __contains__(self, name: object) -> bool:
            """`load_dotenv()` sets only what is missing. Vendors' libraries must go on seeing the variable."""
            is_loading = name in unset and sys._getframe(1).f_globals.get("__name__") == "dotenv.main"
            return not is_loading and super().__contains__(name)

        def get(self, name: str, default: Any = None) -> Any:
            value = super().get(name, default)
            has_default = name in unset and default and is_own(name, default) and "~" not in str(value)
            return through_gateway(name, default, is_default=True) if has_default else value

        def setdefault(self, name: str, value: Any = None) -> Any:
            if name in unset:
                self[name] = value
            return super().setdefault(name, value)

    os.environ.__class__ = Environ
