"""Opens the model that a name such as `local:small` or `openai-compatible:NAME@URL` stands for."""

from __future__ import annotations

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from qalab.config import plugins
from qalab.config.settings import Settings
from qalab.core.errors import ConfigError, unknown
from qalab.core.protocols import Embedder, Entailer, Model
from qalab.models.managed import Managed
from qalab.models.prices import Meter
from qalab.models.vendors import VENDORS
from qalab.runtime.calls import Caller
from qalab.runtime.context import Runtime

NONE = "none"
EMBEDDED = "local"
_ENTAILMENT_MODULES = ("filelock", "numpy", "onnxruntime", "platformdirs", "tokenizers", "xllamacpp")


def default_model(settings: Settings) -> str:
    return settings.get("QALAB_MODEL") or EMBEDDED


def is_embedded(spec: str) -> bool:
    return spec.partition(":")[0] == EMBEDDED


def check_model(spec: str) -> None:
    """Refuse a name that no provider knows, without opening anything."""
    provider, _, name = spec.partition(":")
    _provider(provider, spec).check_name(name)


def _provider(name: str, spec: str) -> Any:
    """A plug-in comes before a vendor of the same name."""
    if name in plugins.names("model"):
        return plugins.load("model", name)
    if name not in VENDORS:
        problem = unknown("provider", name, [*plugins.names("model"), *VENDORS])
        other = "" if problem.endswith("?") else ". Any other server is openai-compatible:NAME@BASE_URL"
        raise ConfigError(f"model {spec!r}: {problem}{other}")
    from qalab.models.hosted.compatible import CompatibleProvider

    return CompatibleProvider(name)


async def open_model(spec: str, runtime: Runtime) -> Model:
    """The agent, the judge and the author share one client, and so one rate limit, when they name one model."""
    if spec not in runtime.models:
        check_model(spec)
        runtime.redactor.learn(spec)  # Its address may hold a key.
        if runtime.recordings:
            from qalab.models.recorded import RecordedModel

            model = RecordedModel(spec, runtime.recordings, lambda: open_unrecorded(spec, runtime))
            if not runtime.recordings.replay:
                await model.opened()
            runtime.models[spec] = model
        else:
            runtime.models[spec] = await open_unrecorded(spec, runtime)
    return runtime.models[spec]


async def open_unrecorded(spec: str, runtime: Runtime) -> Model:
    """A client of its own, which `--record` and `--replay` pass by."""
    provider, _, name = spec.partition(":")
    model: Model = await _provider(provider, spec).open_model(name, runtime)
    if provider == EMBEDDED:  # It keeps its own queue and time, and has no passing faults.
        return Managed(model, Caller(runtime, spec, None, resend=False, deadline=False), Meter(spec, runtime))
    return model


def check_keys(specs: Iterable[str | None], runtime: Runtime) -> None:
    """For models that open late: refuses a key that could be either of two hosts', before one of them is sent it."""
    for provider, _, name in (spec.partition(":") for spec in specs if spec):
        if provider == "openai-compatible":
            _provider(provider, provider).find_own_key(name, runtime)


def entailment_installed() -> bool:
    return all(map(find_spec, _ENTAILMENT_MODULES))


async def open_entailer(runtime: Runtime) -> Entailer:
    plugins.require_extra("local", _ENTAILMENT_MODULES, "the entailment model")
    from qalab.models.embedded.entailment import open_entailer

    return await open_entailer(runtime)


async def open_embedder(runtime: Runtime) -> Embedder:
    plugins.require_extra("local", _ENTAILMENT_MODULES, "the check 'similar'")
    from qalab.models.embedded.similarity import open_embedder

    return await open_embedder(runtime)
