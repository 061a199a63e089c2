"""Runs the JavaScript and Python that a promptfoo config holds or names."""

from __future__ import annotations

import ast
import asyncio
import json
import math
import os
import re
import shutil
import subprocess
import textwrap
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from qalab.config import shortcuts
from qalab.config.files import is_file
from qalab.core.codec import parse
from qalab.core.errors import ConfigError
from qalab.runtime.threads import UserFunction, in_thread
from qalab.runtime.user_code import FunctionRef, describe

FILE = "file://"
NO_NODE = "JavaScript needs Node.js, and no `node` is on PATH"
_SCRIPT = re.compile(r"file://(.+\.(?:py|[cm]?[jt]s))(?::([\w.]+))?")


class Raised(Exception):
    """The code ran, and raised over what it was given. Code that cannot run at all is a ConfigError."""


def script_file(text: object) -> tuple[str, str | None] | None:
    """The path and the function in `file://checks.py:name`."""
    return (found[1], found[2]) if isinstance(text, str) and (found := _SCRIPT.fullmatch(text.strip())) else None


def is_python(text: str) -> bool:
    return (named := script_file(text)) is not None and named[0].endswith(".py")


def check_script(text: str, folder: Path, python_name: str) -> None:
    """Confirm that a file which the text names is there, without running it."""
    if (named := script_file(text)) and is_python(text):
        FunctionRef(folder / named[0], named[1] or python_name).check()
    elif named and not is_file(folder / named[0]):
        raise ConfigError(f"no such file: {named[0]}")


@lru_cache(maxsize=1)
def _which_node(path: str | None) -> str | None:
    return shutil.which("node", path=path)


def find_node() -> str | None:
    return _which_node(os.environ.get("PATH"))


class Scripts:
    """Node processes are kept from call to call, so only a call that is cut short costs a new one."""

    def __init__(self, folder: Path, processes: int) -> None:
        self._folder = folder.absolute()
        self._idle: list[subprocess.Popen[bytes]] = []
        self._functions: dict[tuple[str, str | None], UserFunction] = {}
        self.places = asyncio.Semaphore(processes)
        """Callers hold one for each call, so that a wait for it is not counted against a deadline."""
        weakref.finalize(self, _stop, self._idle)

    async def run(self, code: str, python_name: str, values: dict[str, Any], *, python: bool = False) -> Any:
        """`code` is JavaScript or `python` that reads the values by name, or a file whose function takes them."""
        if not (python or is_python(code)):
            return await self.javascript(code, values)
        function = self.python(code, python_name)
        try:
            return await function(*json.loads(json.dumps(list(values.values()))))
        except (NameError, ImportError) as error:
            raise ConfigError(f"the Python code cannot run: {describe(error)}") from None
        except Exception as error:
            raise Raised(describe(error)) from error

    def python(self, code: str, default_name: str) -> UserFunction:
        if (named := script_file(code)) is None:
            return _inline_python(code)
        if named not in self._functions:
            self._functions[named] = UserFunction(FunctionRef(self._folder / named[0], named[1] or default_name).get())
        return self._functions[named]

    async def javascript(self, code: str, values: dict[str, Any], construct: object = None) -> Any:
        """With `construct`, a file may export a provider class, which is made with it."""
        named = script_file(code)
        script: dict[str, Any] = {"file": str(self._folder / named[0]), "name": named[1]} if named else {"code": code}
        script |= {} if construct is None else {"construct": construct}
        process = self._idle.pop() if self._idle else self._start()
        try:
            line = await in_thread(partial(_ask, process, json.dumps({"script": script, "values": values})))
            if not line:
                raise ConfigError("Node.js ended before the JavaScript gave an answer")
        except BaseException:
            _stop([process])
            raise
        self._idle.append(process)
        answer = parse(line)
        if "broken" in answer:
            raise ConfigError(f"the JavaScript cannot run: {answer['broken']}")
        if "raised" in answer:
            raise Raised(answer["raised"])
        return answer.get("value")

    def _start(self) -> subprocess.Popen[bytes]:
        if (node := find_node()) is None:
            raise ConfigError(NO_NODE)
        command, pipe = [node, str(Path(__file__).with_name("node_worker.cjs"))], subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=self._folder)


def _ask(process: subprocess.Popen[bytes], request: str) -> bytes:
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(request.encode() + b"\n")
        process.stdin.flush()
        return process.stdout.readline()
    except (OSError, ValueError):
        return b""


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.kill()
        with suppress(OSError), process:  # Leaving it closes the pipes and waits.
            pass


@lru_cache(maxsize=256)
def _inline_python(code: str) -> UserFunction:
    """An expression, or the body of a function, of `output` and `context`."""
    function = ast.parse("def main(output, context): pass")
    try:
        body = ast.parse(textwrap.dedent(code).strip()).body
        if len(body) == 1 and isinstance(body[0], ast.Expr):
            body = [ast.Return(body[0].value)]
        function.body[0].body = body  # type: ignore[attr-defined]
        program = compile(ast.fix_missing_locations(function), "<assertion>", "exec")
    except (SyntaxError, ValueError) as error:
        raise ConfigError(f"not valid Python: {error.args[0]}") from None
    names: dict[str, Any] = {"json": json, "math": math, "re": re}
    shortcuts.give_up()
    exec(program, names)
    main: Callable[..., Any] = names["main"]
    return UserFunction(main)
