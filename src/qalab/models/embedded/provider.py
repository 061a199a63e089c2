"""The `local` provider: `local`, `local:small`, `local:tiny`, or a GGUF file on disk or on Hugging Face."""

from __future__ import annotations

from pathlib import Path

from qalab.config import plugins
from qalab.core.errors import ConfigError, Fault
from qalab.core.protocols import Model
from qalab.models.embedded.catalogue import HubName, Release, resolve
from qalab.models.embedded.threads import thread_count
from qalab.runtime.context import Runtime

MODULES = ("filelock", "gguf", "huggingface_hub", "numpy", "platformdirs", "xllamacpp")


def check_name(name: str) -> Release | HubName | Path:
    return resolve(name)


async def open_model(name: str, runtime: Runtime) -> Model:
    source, label, threads = resolve(name), f"local:{name}".removesuffix(":"), thread_count(runtime.settings)
    plugins.require_extra("local", MODULES, f"the model {label}")
    from qalab.models.embedded.chat import EmbeddedChat
    from qalab.models.embedded.downloads import converted_release, hub_gguf
    from qalab.models.embedded.llama import Llama

    if isinstance(source, Release):
        file = await converted_release(source, runtime)
    else:
        file = await hub_gguf(source, runtime) if isinstance(source, HubName) else source
    llama = Llama(file, threads, runtime.log)
    runtime.resources.push_async_callback(llama.close)
    try:
        await llama.start()
    except Fault as fault:
        remedy = "" if file is source else ". If the file is damaged, delete it, and it will be downloaded again"
        raise ConfigError(f"llama.cpp cannot load this model: {fault}{remedy}", file) from None
    return EmbeddedChat(llama, label, runtime)
