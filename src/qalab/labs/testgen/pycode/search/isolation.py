"""Watches what a run touches besides its arguments, and gives each run the same empty surroundings.

This keeps tests hermetic. It is no defence: that is the sandbox's job.
"""

from __future__ import annotations

import ctypes
import gc
import io
import logging
import os
import platform
import pwd
import random
import selectors
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

from qalab.labs.testgen.pycode.source import Source
from qalab.sandbox.server import job_folder

LONGEST_WAIT, SEED, FIXED_TIME = 0.05, 1, 1_700_000_000.0
STALL = 20
"""How many ticks go by at each look at a timer, so that no test rests on being run quickly."""
_DAY = 86400
_NOW, _NEXT_YEAR = time.time, time.gmtime().tm_year + 2
_EDGES = {6: 1, 12: -5}
"""Worlds in the first and the last seconds of a day, a month and a year, on which chance would never land."""
_PATHS_AT = {"open": 1, "os.listdir": 1, "os.scandir": 1, "os.chdir": 1, "sqlite3.connect": 1, "os.mkdir": 1}
_PATHS_AT |= {f"os.{name}": 1 for name in ("remove", "rmdir", "chmod", "chown", "utime", "truncate")}
_PATHS_AT |= {"os.rename": 2, "os.link": 2, "os.symlink": 2, "shutil.rmtree": 1}
_READING = ("os.listdir", "os.scandir", "stat")
_PROCESSES = ("subprocess.Popen", "os.system", "os.fork", "os.exec", "os.posix_spawn", "os.kill", "os.killpg")
_NETWORK = ("connect", "bind", "sendto", "getaddrinfo", "gethostbyname", "gethostname")
_REFUSED = dict.fromkeys(_PROCESSES, "starts or signals a process") | {"builtins.input": "reads the terminal"}
_REFUSED |= {f"socket.{name}": "uses the network" for name in _NETWORK}
_OUTSIDE = "uses a file outside the test's own folder"
_UNSHOWN = "looks for a file of the project that is private, or that the sandbox does not have"


class Refused(BaseException):
    """The code did what no test should. Not an Exception, so that the code does not catch it."""


class World(NamedTuple):
    """What differs from one machine or day to the next. A test must pass in all. World 0 is the present."""

    number: int = 0

    @property
    def offset(self) -> float:
        if self.number in _EDGES:
            return datetime(_NEXT_YEAR, 1, 1, tzinfo=UTC).timestamp() + _EDGES[self.number] - _NOW()
        return self.number**3 * 0.83 * _DAY + self.number * 4037

    @property
    def tick(self) -> float:
        """How much time goes by at each look at a clock, as on a busy machine."""
        return 1.1 if self.number % 2 else 0

    @property
    def zone(self) -> str:
        return ("UTC", "AAA-13", "BBB+9:30")[self.number % 3]


PRESENT = World()


@dataclass
class Touched:
    """What one run did. `paths` are as the code gave them, and `missing` the files that it looked for in vain.

    It `varies` if it read the date or drew lots that no test can fix, and `times` if it read a timer. It `draws` from
    the `random` module, which a test can seed, and the modules among `clock_readers` call `time.time`, which a test
    can replace.
    """

    paths: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    warnings: list[type[Warning]] = field(default_factory=list)
    writes: bool = False
    working_folder: bool = False
    temporary_folder: bool = False
    home: bool = False
    environment: bool = False
    varies: bool = False
    times: bool = False
    lists: bool = False
    draws: bool = False
    clock_readers: set[str] = field(default_factory=set)
    waited: float = 0.0
    refusal: str | None = None


class Isolation:
    """Patches this process for good, so it comes before the code under test is loaded. `folder` is `tmp_path`.

    `printed` has a run's output, and `logged` the level of each entry that it logged.
    """

    def __init__(self, source: Source) -> None:
        self._package = source.import_name.partition(".")[0]
        self._incomplete = {str(folder) for name in source.withheld for folder in Path(job_folder(), name).parents[:-1]}
        self._incomplete.discard(job_folder())
        self.folder = str(Path.cwd() / "tmp_path")
        self.printed, self.logged = io.StringIO(), io.StringIO()
        handler = logging.StreamHandler(self.logged)
        handler.setFormatter(logging.Formatter("%(levelname)s"))
        logging.getLogger().addHandler(handler)
        self.touched: Touched | None = None
        self._world, self._ahead, self._is_dirty = World(), 0.0, True
        self._libraries: tuple[str, ...] = ()
        self._open = {number for number in range(64) if _is_open(number)}
        sys.stdout = self.printed
        sys.addaudithook(self._audit)
        self._watch_files()
        self._watch_environment()
        self._watch_clocks()
        self._watch_chance()
        self._watch_machine()
        warnings.showwarning = lambda message, category, *_, **__: self._note("warnings", category)

    def begin(self, world: World, variables: Iterable[tuple[str, str]]) -> Touched:
        if self._is_dirty:
            self._clean()
        if world != self._world:
            os.putenv("TZ", world.zone)
            time.tzset()
            os.umask(0o077 if world.number % 2 else 0o022)
        if os.environ:
            os.environ.clear()
        os.environ.update(variables)
        self._world, self._ahead = world, world.offset
        for stream in (self.printed, self.logged):
            stream.seek(0)
            stream.truncate()
        sys.stdout = self.printed
        self.touched = Touched()
        return self.touched

    def end(self) -> None:
        touched, self.touched = self.touched, None
        self._is_dirty = bool(touched and touched.paths)

    @contextmanager
    def glancing(self) -> Iterator[None]:
        """For a look at an object that the test can do without: whatever goes wrong in it, the run goes on."""
        refusal = self.touched.refusal if self.touched else None
        with suppress(Exception, Refused):
            yield
        if self.touched:
            self.touched.refusal = refusal

    def _clean(self) -> None:
        self._libraries = tuple(f"{path}/" for path in (*filter(None, sys.path), sys.base_prefix, "/usr/share"))
        os.chdir(Path(self.folder).parent)
        shutil.rmtree(self.folder, ignore_errors=True)
        if os.path.lexists(self.folder):  # The code took away its own rights.
            Path(self.folder).rename(f"{self.folder}-{time.perf_counter_ns()}")
        Path(self.folder).mkdir()
        os.chdir(self.folder)
        if _is_open(40):  # Code that leaks descriptors would soon have none.
            gc.collect()
            for number in set(range(64)) - self._open:
                with suppress(OSError):
                    os.close(number)

    def _note(self, name: str, value: Any) -> None:
        if self.touched is not None:
            getattr(self.touched, name).append(value)

    def _refuse(self, why: str) -> None:
        if self.touched:
            self.touched.refusal = why
            raise Refused

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.touched is None:
            return
        if event in _PATHS_AT:
            reads = event in _READING or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR))
            for path in arguments[: _PATHS_AT[event]]:
                self._check(path, reads=reads)
            self.touched.working_folder |= event == "os.chdir"
        elif event in _REFUSED:
            self._refuse(_REFUSED[event])

    def _check(self, given: Any, *, reads: bool) -> None:
        if isinstance(given, int) and given in self._open:
            self._refuse(_OUTSIDE)
        if not (touched := self.touched) or not isinstance(given, str | bytes | os.PathLike | None):
            return
        self.touched = None
        try:
            text = os.fsdecode("." if given is None else given)
            path = os.path.abspath(text)  # noqa: PTH100 - links are not to be followed
            if is_own := f"{path}/".startswith(f"{self.folder}/"):
                touched.paths.append(text)
                touched.writes |= not reads
                touched.working_folder |= not text.startswith("/")
                if reads and not os.path.lexists(path):
                    touched.missing.append(path[len(self.folder) + 1 :])
            is_library = f"{path}/".startswith(self._libraries)
            is_unshown = reads and is_library and not is_own and _may_be_unshown(path)
            is_above = f"{self.folder}/".startswith(path.rstrip("/") + "/") and text.startswith("/")
        finally:
            self.touched = touched
        if is_unshown:
            self._refuse(_UNSHOWN)
        if not (is_own or path == os.devnull or (reads and (is_library or (is_above and path != "/")))):
            self._refuse(_OUTSIDE)

    def _watch_files(self) -> None:
        for name in ("stat", "lstat", "access", "readlink"):
            _before(os, name, lambda path=None, *_, **__: self._check(path, reads=True))
        _before(os, "getcwd", self._marking("working_folder"))
        for name in ("listdir", "scandir"):
            _before(os, name, lambda path=".": self._refuse(_UNSHOWN) if str(path) in self._incomplete else None)
        listdir, scandir = os.listdir, os.scandir
        vars(os)["listdir"] = _Watched(wraps(listdir)(lambda path=".": self._in_order(listdir(path), str)))
        vars(os)["scandir"] = _Watched(wraps(scandir)(lambda path=".": _Entries(self._in_order(scandir(path), repr))))
        tempfile.tempdir = self.folder
        _before(tempfile, "_gettempdir", self._marking("temporary_folder"))
        for name in ("_exit", "abort"):
            _before(os, name, lambda *_: self._refuse("ends the process"))

    def _in_order(self, listing: Iterable[Any], key: Callable[[Any], str]) -> list[Any]:
        """Each file system lists a folder in an order of its own."""
        if self.touched:
            self.touched.lists = True
        return sorted(listing, key=key, reverse=self._world.number % 2 == 1)

    def _watch_environment(self) -> None:
        def mark(_: object, name: object = None, *__: object) -> None:
            if self.touched and not str(name).startswith("PYTHON"):  # Python's own, such as asyncio's for debugging.
                if name == "HOME" and not self.touched.home:
                    self.touched.home = True
                    os.environ["HOME"] = self.folder
                self.touched.environment = True
                if isinstance(name, str) and name != "HOME":
                    self.touched.variables.append(name)

        for name in ("__getitem__", "__setitem__", "__delitem__", "__iter__"):
            _before(type(os.environ), name, mark)

    def _watch_clocks(self) -> None:
        def shifted(clock: Callable[[], Any], unit: int, *, is_calendar: bool) -> Callable[[], Any]:
            def read() -> Any:
                if self.touched is None:
                    return clock()
                caller = sys._getframe(1)
                home = caller.f_globals.get("__name__", "")
                is_own = home.partition(".")[0] == self._package
                if clock.__name__ == "time" and is_own and "time" in caller.f_code.co_names:
                    self.touched.clock_readers.add(home)
                    return FIXED_TIME
                self.touched.varies |= is_calendar
                is_timer = not is_calendar and not home.startswith(("asyncio", "threading", "concurrent", "queue"))
                self.touched.times |= is_timer
                self._ahead += self._world.tick * (STALL if is_timer else 1)
                return clock() + (self._ahead if unit == 1 else int(self._ahead * unit))

            return wraps(clock)(read)

        for name in ("time", "monotonic", "perf_counter"):
            for ending, unit in (("", 1), ("_ns", 10**9)):
                setattr(time, name + ending, shifted(getattr(time, name + ending), unit, is_calendar=name == "time"))
        for name in ("localtime", "gmtime", "ctime"):
            real = getattr(time, name)
            setattr(time, name, lambda at=None, real=real: real(time.time() if at is None else at))
        strftime, select = time.strftime, selectors.DefaultSelector.select
        vars(time)["strftime"] = lambda form, at=None: strftime(form, at or time.localtime())
        vars(time)["sleep"] = self._wait
        selectors.DefaultSelector.select = lambda it, timeout=None: select(it, timeout and self._wait(timeout))  # type: ignore[method-assign, assignment]
        _set_on_builtin(date, today=lambda kind: kind.fromtimestamp(time.time()))
        _set_on_builtin(
            datetime,
            now=lambda kind, tz=None: kind.fromtimestamp(time.time(), tz),
            utcnow=lambda kind: kind.fromtimestamp(time.time(), UTC).replace(tzinfo=None),
        )

    def _wait(self, seconds: float) -> int:
        self._ahead += seconds
        if self.touched:
            self.touched.waited += seconds
            if self.touched.waited > LONGEST_WAIT:
                self._refuse("waits for time to pass")
        return 0

    def _watch_chance(self) -> None:
        def seed_once(*_: object, **__: object) -> None:
            if self.touched and not self.touched.draws:
                self.touched.draws = True
                seed(SEED)

        seed = random.seed
        for name in set(random.__all__) - {"Random", "SystemRandom"}:
            _before(random, name, seed_once)
        for owner, name in ((random.Random, "seed"), (random, "_urandom"), (os, "urandom")):
            _before(owner, name, self._marking("varies"))

    def _watch_machine(self) -> None:
        def by_world(real: Callable[[], int | None]) -> _Watched:
            return _Watched(wraps(real)(lambda: (real() or 0) + (1000 * self._world.number if self.touched else 0)))

        for name in ("getpid", "getuid", "geteuid", "getgid", "cpu_count"):
            setattr(os, name, by_world(getattr(os, name)))
        for owner, name in ((pwd, "getpwuid"), (pwd, "getpwnam"), (os, "getlogin"), (platform, "node")):
            _before(owner, name, lambda *_: self._refuse("depends on the user or the machine"))

    def _marking(self, flag: str) -> Callable[..., None]:
        """A watcher that sets this field of `touched`."""

        def mark(*_: object, **__: object) -> None:
            if self.touched:
                setattr(self.touched, flag, True)

        return mark


class _Watched:
    """Stands for a built-in function, which a class that holds it does not turn into a method."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__ = function, function.__name__

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)


class _Entries(AbstractContextManager["_Entries"]):
    """What `os.scandir` gives."""

    def __init__(self, entries: list[Any]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _Entries:
        return self

    def __next__(self) -> Any:
        return next(self._entries)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def _before(owner: Any, name: str, watch: Callable[..., object]) -> None:
    real = getattr(owner, name)

    @wraps(real)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        watch(*arguments, **keywords)
        return real(*arguments, **keywords)

    setattr(owner, name, watched if isinstance(owner, type) else _Watched(watched))


def _set_on_builtin(kind: type, **methods: Callable[..., Any]) -> None:
    """A subclass in its place would fail the code's own `isinstance`."""
    gc.get_referents(vars(kind))[0].update({name: classmethod(method) for name, method in methods.items()})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _may_be_unshown(path: str) -> bool:
    """Whether the sandbox lacks it though the user may have it: a .env beside a library, or any file of the project."""
    is_projects = (
        path.startswith(f"{job_folder()}/") and not path.endswith((".py", ".pyc")) and ".egg-info/" not in path
    )
    return (is_projects or path.rpartition("/")[2].startswith(".")) and not os.path.lexists(path)


def _is_open(descriptor: int) -> bool:
    try:
        os.fstat(descriptor)
    except OSError:
        return False
    return True
