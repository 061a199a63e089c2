import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from qalab.config.settings import Settings
from qalab.core.errors import ConfigError
from qalab.models.embedded.catalogue import HubName
from qalab.models.embedded.provider import check_name
from qalab.models.embedded.threads import thread_count
from qalab.models.registry import open_entailer, open_model
from tests.support.embedded import open_runtime


def test_each_kind_of_name():
    sizes = [check_name(name).title for name in ("", "small", "tiny")]
    assert sizes == ["SmolLM2-1.7B-Instruct", "SmolLM2-360M-Instruct", "SmolLM2-135M-Instruct"]
    assert check_name("owner/repo/q8/model.gguf") == HubName("owner/repo", "q8/model.gguf")
    path = Path("owner/repo/model.gguf")
    path.parent.mkdir(parents=True)
    path.write_bytes(b"GGUF")
    assert check_name(str(path)) == path


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smal", "Did you mean 'local:small'"),
        ("Tiny", "Did you mean 'local:tiny'"),
        ("llama3", "Choose from: local, local:small"),
        ("missing.gguf", "missing.gguf: no such model file"),
        ("models/chat/misspelt.gguf", "no such model file"),
        ("owner/repo/../other.gguf", "no such model file"),
        ("models/chat/page.gguf", "is not a GGUF file"),
    ],
)
def test_a_bad_name_says_what_to_do(write, name, message):
    write("models/chat/page.gguf", "<html>")
    with pytest.raises(ConfigError, match=message):
        check_name(name)


def test_checking_a_name_imports_nothing_of_the_extra():
    code = "import sys; from qalab.models.embedded.provider import *; check_name('a/b/c.gguf'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"aiohttp", "filelock", "gguf", "numpy", "platformdirs", "tokenizers", "xllamacpp"} & set(loaded)


@pytest.mark.parametrize("open_it", [lambda runtime: open_model("local:small", runtime), open_entailer])
def test_a_missing_extra_gives_its_install_command(monkeypatch, open_it):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)

    async def attempt():
        async with open_runtime() as runtime:
            await open_it(runtime)

    with pytest.raises(ConfigError, match=r"pip install .*\[local\]"):
        asyncio.run(attempt())


@pytest.mark.parametrize(
    ("chosen", "quota", "threads"),
    [("", "max 100000", 6), ("", "150000 100000", 2), ("12", "150000 100000", 12)],
)
def test_threads_keep_to_a_containers_share_unless_chosen(monkeypatch, write, chosen, quota, threads):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: range(6), raising=False)
    assert thread_count(Settings({"QALAB_THREADS": chosen}), write("cpu.max", quota)) == threads


@pytest.mark.parametrize("chosen", ["0", "-1", "many"])
def test_a_bad_thread_count_is_refused(chosen):
    with pytest.raises(ConfigError, match="QALAB_THREADS must be"):
        thread_count(Settings({"QALAB_THREADS": chosen}))
