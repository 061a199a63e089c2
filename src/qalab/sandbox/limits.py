"""The limits that a process puts on itself before it runs untrusted code. None can be lifted again."""

from __future__ import annotations

import ctypes
import errno
import math
import os
import resource
import signal
import struct
from contextlib import suppress

MEMORY_BYTES = 1024**3
FILE_BYTES = 16 * 1024**2
OPEN_FILES = 64

# From the kernel's headers: the architecture's mark, clone, and the other calls that start a process.
SYSTEM_CALLS = {"x86_64": (0xC000003E, 56, (57, 58)), "aarch64": (0xC00000B7, 220, ())}
_CLONE3, _CLONE_THREAD, _X32 = 435, 0x10000, 0x40000000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_PR_SET_DUMPABLE, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _MODE_FILTER = 4, 22, 38, 2


def limit_resources(cpu_seconds: float) -> None:
    for kind, most in (
        (resource.RLIMIT_AS, MEMORY_BYTES),
        (resource.RLIMIT_FSIZE, FILE_BYTES),
        (resource.RLIMIT_NOFILE, OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, math.ceil(cpu_seconds) + 1),
    ):
        with suppress(ValueError):  # The limit is lower already.
            resource.setrlimit(kind, (most, most))
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # Finer than RLIMIT_CPU, which stands behind it.


def hide_memory() -> None:
    """From a debugger in one of this process's children."""
    _prctl(_PR_SET_DUMPABLE, 0)


def forbid_processes() -> None:
    """By a seccomp filter, since RLIMIT_NPROC does not bind root. Threads can still start."""
    architecture, clone, forks = SYSTEM_CALLS[os.uname().machine]
    refuse = (_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)
    # Each step is (operation, steps skipped if true, steps skipped if false, operand).
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER), (_IF_ANY_BIT, 0, 1, _X32), refuse]
    steps += [step for number in forks for step in ((_IF_EQUAL, 0, 1, number), refuse)]
    # A filter cannot read clone3's flags. Told that there is no such call, libc uses clone.
    steps += [(_IF_EQUAL, 0, 1, _CLONE3), (_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]
    steps += [(_IF_EQUAL, 0, 3, clone), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_ANY_BIT, 1, 0, _CLONE_THREAD), refuse]
    steps += [(_RETURN, 0, 0, _ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    _prctl(_PR_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program))


def _prctl(option: int, first: int, second: int = 0) -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
        raise OSError(ctypes.get_errno(), "prctl was refused")
