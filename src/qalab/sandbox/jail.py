"""What a sandboxed Python can see: itself, its packages and one folder."""

from __future__ import annotations

import os
import site
import sys
from pathlib import Path

JOB, SCRATCH = "/job", "/scratch"
SCRATCH_BYTES = 64 * 1024**2
_OWN_CODE = "/qalab"
_PACKAGE = Path(__file__).parent.parent
# Not all of /usr: containers keep the project in /usr/src.
_SYSTEM = ("/usr/lib", "/usr/lib64", "/usr/local/lib", "/lib", "/lib64", "/usr/share/zoneinfo", "/etc/ld.so.cache")


def python_command(module: str) -> list[str]:
    """Without `site`, whose .pth files lead to users' own folders, and without the working folder on the path."""
    return [os.path.realpath(sys.executable), "-S", "-P", "-B", "-m", module]


def jail_command(bwrap: str, folder: Path) -> list[str]:
    """`folder` is seen, read-only, as JOB. Only SCRATCH can be written, and it is in memory."""
    prefixes = {sys.prefix, sys.base_prefix, os.path.realpath(sys.base_prefix)}
    # A prefix can be the project's own folder, so only its libraries are shown.
    libraries = sorted(f"{prefix}/{name}" for prefix in prefixes for name in ("lib", "lib64"))
    shown = dict.fromkeys([*_SYSTEM, *libraries, *_installed(), os.path.realpath(sys.executable)])
    return [
        bwrap,
        *(word for path in shown for word in ("--ro-bind-try", path, path)),
        *("--ro-bind", str(_PACKAGE), f"{_OWN_CODE}/qalab", "--ro-bind", str(folder), JOB),
        *("--size", str(SCRATCH_BYTES), "--tmpfs", SCRATCH, "--chdir", SCRATCH),
        *("--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"),
        # As process 1, the server cannot be killed by the code that it runs.
        *("--unshare-all", "--as-pid-1", "--hostname", "sandbox", "--cap-drop", "ALL"),
        *("--die-with-parent", "--new-session", "--"),
    ]


def environment(job: str, scratch: str, hash_seed: int, *, jailed: bool) -> dict[str, str]:
    """The whole environment: nothing of the user's is passed on."""
    return {
        "PYTHONPATH": os.pathsep.join([_OWN_CODE if jailed else str(_PACKAGE.parent), *_installed()]),
        "PYTHONHASHSEED": str(hash_seed),
        "PYTHONUTF8": "1",
        "HOME": scratch,
        "TMPDIR": scratch,
        "SANDBOX_JOB": job,
        "SANDBOX_JAILED": "1" if jailed else "",
        # Numerical libraries would spend the memory limit on their threads.
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


def _installed() -> list[str]:
    folders = {*site.getsitepackages(), site.getusersitepackages()}
    return [path for path in sys.path if path in folders or Path(path).name in ("site-packages", "dist-packages")]
