"""Runs one of this folder's scripts in qalab's sandbox, which here also shows the subjects and the peer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from subjects import packages, peer_packages

from qalab.sandbox.session import jail_command


def run_jailed(work, folder, script, *arguments, **options):
    """`folder` can be written, as /out."""
    folder.mkdir(parents=True, exist_ok=True)
    shown = [str(peer_packages(work)), str(packages(work))]
    bwrap, *jail = jail_command(shutil.which("bwrap"), Path(__file__).parent, shown)
    mounts = ["--tmpfs", "/tmp", "--proc", "/proc", "--bind", folder, "/out"]
    python = [os.path.realpath(sys.executable), "-S", "-B", f"/job/{script}"]
    variables = {"PYTHONPATH": os.pathsep.join(shown), "PYTHONHASHSEED": "0", "HOME": "/scratch"}
    command = list(map(str, [bwrap, *mounts, *jail, *python, *arguments]))
    return subprocess.run(command, env=variables | {"PYNGUIN_DANGER_AWARE": "1"}, check=False, **options)
