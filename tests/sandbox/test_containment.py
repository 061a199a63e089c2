"""Each misdeed is aimed only at what the test itself set up, and the same session then runs sound tests."""

import asyncio
import socket

import pytest
from msgspec.structs import replace

from qalab.core.errors import Cause, ConfigError, Fault
from qalab.labs.testgen.pycode.running import open_harness
from qalab.labs.testgen.pycode.source import inline_source
from qalab.sandbox.session import Sandbox, open_sandbox
from tests.support.sandboxed import FEE, GOOD, measured, needs_sandbox


def failures(*bodies, seconds=None):
    """What became of each body, as a test of its own file."""
    files = [f"import os, pathlib, signal, socket\ndef test_it():\n    {body}\n" for body in bodies]
    *found, after = measured(*files, GOOD, seconds=seconds)
    assert (len(after.passed), after.flaws) == (3, ())
    return [each.flaws[0].detail if each.flaws else "passed" for each in found]


def test_endless_loops_are_stopped():
    deaf = "signal.signal(signal.SIGALRM, signal.SIG_IGN)\n    while True: pass"
    assert failures("while True: pass", deaf, seconds=0.6) == ["did not end in 0.6 s"] * 2


def test_memory_output_disk_and_processes_are_limited():
    found = failures(
        "bytearray(2 * 1024**3)",
        "for _ in range(50): print('x' * 10**6)",
        "pathlib.Path('big').write_bytes(bytes(20 * 1024**2))",
        "os.fork() or os._exit(0)",
        "import threading; thread = threading.Thread(target=int); thread.start(); thread.join()",
        "os._exit(0)",
    )
    assert [each.partition(":")[0] for each in found] == [
        *("MemoryError", "passed", "OSError", "PermissionError", "passed"),
        "it ended the whole process",
    ]


def test_files_variables_and_listeners_outside_are_out_of_reach(tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_TEST_SECRET", "swordfish")
    (tmp_path / "private.txt").write_text("swordfish")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        found = failures(
            f"pathlib.Path({str(tmp_path / 'written.txt')!r}).write_text('x')",
            f"pathlib.Path({str(tmp_path / 'private.txt')!r}).read_text()",
            "pathlib.Path(__file__).write_text('x')",
            "os.environ['OWN_TEST_SECRET']",
            f"socket.create_connection({listener.getsockname()!r}, timeout=2)",
        )
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not (tmp_path / "written.txt").exists()
    kinds = ["FileNotFoundError", "FileNotFoundError", "OSError", "KeyError", "ConnectionRefusedError"]
    assert [each.partition(":")[0] for each in found] == kinds


def test_no_run_finds_what_an_earlier_one_left():
    body = "for mark in map(pathlib.Path, ['mark', '../mark']): assert not mark.exists(); mark.touch()"
    assert failures(body) == ["passed"]  # Each file is run five times.


def test_the_code_under_test_is_sandboxed_too(tmp_path):
    with pytest.raises(Fault, match="cannot be imported in the sandbox: FileNotFoundError") as caught:
        measured(GOOD, code=f"open({str(tmp_path / 'written.txt')!r}, 'w')\n{FEE}")
    assert caught.value.cause is Cause.SANDBOX_ERROR
    assert not (tmp_path / "written.txt").exists()


def test_the_projects_environment_can_be_read_but_not_written(write):
    needs_sandbox()
    library = write("library/kit.py", "").parent.resolve()
    source = replace(inline_source(f"import kit\nopen(kit.__file__, 'w')\n{FEE}"), libraries=(str(library),))

    async def run():
        async with open_harness(await open_sandbox(), source) as harness:
            await harness.run(GOOD)

    with pytest.raises(Fault, match="Read-only file system"):
        asyncio.run(run())


def test_without_bubblewrap_it_refuses_unless_told(monkeypatch):
    needs_sandbox()
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ConfigError, match=r"bubblewrap is not installed.*--no-sandbox"):
        asyncio.run(open_sandbox())
    assert asyncio.run(open_sandbox(unconfined=True)) == Sandbox(None)


def test_a_bubblewrap_that_cannot_work_here_is_refused(write, monkeypatch):
    needs_sandbox()
    write("bin/bwrap", "#!/bin/sh\necho 'bwrap: No permissions to create a new namespace' >&2\nexit 1\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(write("bin/other", "").parent))
    with pytest.raises(ConfigError, match=r"does not work here.*No permissions"):
        asyncio.run(open_sandbox())
