"""The plug-ins that pytest has in the sandbox."""

from importlib.util import find_spec

PLUGINS = {"pytest_mock": "pytest_mock", "pytest_asyncio": "pytest_asyncio.plugin"}
"""Loaded if installed. Others are not, since each costs every run time, and many need a network."""


def plugin_options() -> list[str]:
    return [f"-p{module}" for name, module in PLUGINS.items() if find_spec(name)]
