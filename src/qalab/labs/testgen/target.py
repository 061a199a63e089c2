"""The lab's target, which is sent a function's code and replies with a test file that it has measured."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct, to_builtins

from qalab.config.files import is_file
from qalab.core.case import Scene
from qalab.core.errors import Cause, Fault
from qalab.core.protocols import Reach
from qalab.core.transcript import Ending, Evidence, Exchange, Message
from qalab.labs.testgen.loop import Loop, Task, Toolchain
from qalab.labs.testgen.pycode.measurement import Flaw, Generation, Measurement
from qalab.labs.testgen.pycode.reading import read_tests
from qalab.labs.testgen.pycode.running import open_harness
from qalab.labs.testgen.pycode.source import Source
from qalab.runtime.context import Runtime
from qalab.sandbox.session import Sandbox

Answer = Callable[[Source], Awaitable[Exchange]]
_NOT_FOUND = re.compile(r"FileNotFoundError: \[Errno 2\] [^:]*: '(.+)'$")


def scene_of(source: Source) -> Scene:
    return Scene(context=(f"To test: {', '.join(source.names)}, from the module {source.import_name}.",))


class Tester:
    """A source is known by its scene and its text."""

    reach = Reach()

    def __init__(self, sources: Iterable[Source], answer: Answer) -> None:
        self._sources, self._answer = {(scene_of(each).context, each.text): each for each in sources}, answer

    def converse(self, scene: Scene) -> _Turn:
        return _Turn(lambda text: self._answer(self._sources[scene.context, text]))


class _Turn(Struct, frozen=True):
    answer: Callable[[str], Awaitable[Exchange]]

    async def send(self, text: str) -> Exchange:
        return await self.answer(text)


def generating(toolchain: Toolchain, tasks: Sequence[Task], sandbox: Sandbox, runtime: Runtime) -> Answer:
    async def answer(source: Source) -> Exchange:
        task = next(each for each in tasks if each.source is source)
        try:
            async with open_harness(sandbox, source) as harness:
                generation = await Loop(toolchain, task, sandbox, harness, runtime).run()
        except Fault as fault:
            return Exchange(source.text, ending=Ending(fault.cause, fault.detail))
        best = generation.attempts[generation.best]
        return _exchange(source, [*([f"Review: {best.review}"] if best.review else []), best.tests], generation)

    return answer


def scoring(
    tests: str, helpers: Mapping[str, bytes], folders: Sequence[Path], sandbox: Sandbox, test_seconds: float | None
) -> Answer:
    """`folders` are those in which the tests would find the user's files outside the sandbox."""

    async def answer(source: Source) -> Exchange:
        try:
            async with open_harness(sandbox, source, helpers, test_seconds) as harness:
                found = await harness.measure(tests)
            if file := withheld_file(found.flaws, folders):
                raise Fault(Cause.SANDBOX_ERROR, f"the tests need {file}, which the sandbox does not have")
            return _exchange(source, [tests], Generation(found))
        except Fault as fault:  # What the syntax tree shows still stands.
            unrun = Generation(Measurement(read_tests(tests, source)))
            return _exchange(source, [tests], unrun, Ending(fault.cause, fault.detail))

    return answer


def _exchange(source: Source, said: list[str], generation: Generation, ending: Ending | None = None) -> Exchange:
    events = tuple(Message("assistant", text) for text in said)
    return Exchange(source.text, events, frozenset({Evidence.REPLY}), ending, declared=to_builtins(generation))


def withheld_file(flaws: Sequence[Flaw], folders: Sequence[Path]) -> Path | None:
    """The user's file that the tests failed for want of, if they failed for nothing else."""
    files = [_wanted(flaw, folders) for flaw in flaws]
    return files[0] if files and all(files) else None


def _wanted(flaw: Flaw, folders: Sequence[Path]) -> Path | None:
    if not (missing := _NOT_FOUND.search(flaw.detail)):
        return None
    # A path made from __file__ starts with the sandbox's own folders.
    steps = PurePosixPath(missing[1]).parts
    places = (folder.joinpath(*steps[first:]) for first in range(len(steps)) for folder in folders)
    return next(filter(is_file, places), None)
