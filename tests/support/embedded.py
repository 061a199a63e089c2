"""Fixtures that give a test the real embedded models. Import the ones it needs into the test's module."""

import asyncio
import logging
import os
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager

import pytest

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.models.registry import entailment_installed, open_embedder, open_entailer, open_model
from qalab.runtime.context import Runtime
from qalab.runtime.redaction import Redactor


class RecordedProgress:
    """`events` holds each note as text, and each download as [label, total bytes, bytes so far]."""

    def __init__(self):
        self.events = []

    def note(self, text):
        self.events.append(text)

    @contextmanager
    def download(self, label, total_bytes):
        bar = [label, total_bytes, 0]
        self.events.append(bar)

        def advance(size):
            bar[2] += size

        yield advance


@asynccontextmanager
async def open_runtime(timeout=None):
    async with AsyncExitStack() as resources:
        log = logging.getLogger("embedded")
        yield Runtime(Settings(dict(os.environ)), RecordedProgress(), log, Redactor(), resources, timeout)


def _opened_or_skip(open_it):
    """Only a missing extra or a failed download skips: a model that does not load is a failure."""
    if not entailment_installed():
        pytest.skip('needs the "local" extra')

    async def attempt():
        async with open_runtime() as runtime:
            return await open_it(runtime)

    try:
        return asyncio.run(attempt())
    except ConfigError as error:
        if not error.problem.startswith("cannot download"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def tiny_model():
    """The name of the smallest chat model, which is now in the cache."""
    _opened_or_skip(lambda runtime: open_model("local:tiny", runtime))
    return "local:tiny"


@pytest.fixture(scope="session")
def entailer():
    """The entailment model. Await its calls one at a time: gathering them would bind it to one event loop."""
    return _opened_or_skip(open_entailer)


@pytest.fixture
def entailment_on(entailer, monkeypatch):
    """Runs in this test use the entailment model, which is now in the cache."""
    monkeypatch.setenv("QALAB_ENTAILMENT", "on")


@pytest.fixture(scope="session")
def embedder():
    """The similarity model, which is now in the cache."""
    return _opened_or_skip(open_embedder)
