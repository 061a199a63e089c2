"""In the sandbox: what both of its pytest servers share."""

import os
from importlib.util import find_spec

import pytest

from qalab.sandbox.server import job_folder

PLUGINS = {"pytest_mock": "pytest_mock", "pytest_asyncio": "pytest_asyncio.plugin"}
"""Loaded if installed. Others are not, since each costs every run time, and many need a network."""


def run_pytest(options: list[str], plugin: object) -> int:
    """With none of the settings or plug-ins that lie around."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    usual = ["-pno:cacheprovider", "-pno:faulthandler", "-c", os.devnull, "--tb=native"]
    usual += [f"--rootdir={job_folder()}", f"--confcutdir={job_folder()}"]
    usual += [f"-p{module}" for name, module in PLUGINS.items() if find_spec(name)]
    return int(pytest.main([*usual, *options], [plugin]))


def last_line(report: pytest.CollectReport | pytest.TestReport) -> str:
    return report.longreprtext.strip().rpartition("\n")[2].removeprefix("E ").strip()
