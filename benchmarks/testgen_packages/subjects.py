"""The modules that are measured, and the environment that holds them. Both lists were fixed before any tuning."""

import subprocess
import sys

TUNED = {
    "semver.version": "semver==3.0.4",
    "cachetools": "cachetools==5.5.2",
    "dotenv.main": "python-dotenv==1.0.1",
    "humanize.time": "humanize==4.11.0",
    "isodate.duration": "isodate==0.7.2",
    "boltons.fileutils": "boltons==24.1.0",
    "sortedcontainers.sortedset": "sortedcontainers==2.4.0",
    "toolz.itertoolz": "toolz==1.0.0",
    "tomli._parser": "tomli==2.0.2",
    "werkzeug.datastructures.accept": "werkzeug==3.1.3",
}
HELD_OUT = {
    "webob.byterange": "webob==1.8.9",
    "tinydb.table": "tinydb==4.8.2",
    "inflection": "inflection==0.5.1",
    "pyrsistent._pdeque": "pyrsistent==0.20.0",
    "jsonlines.jsonlines": "jsonlines==4.0.0",
}
PEER = "pynguin==0.48.0"


def packages(work):
    """The folder in which the subjects are installed, as a project's own code would lie."""
    if not (folder := work / "packages").exists():
        _pip("--target", folder, *TUNED.values(), *HELD_OUT.values())
    return folder


def peer_packages(work):
    if not (folder := work / "peer").exists():
        _pip("--target", folder, PEER, "coverage")
    return folder


def file_of(work, module):
    path = packages(work).joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", *map(str, arguments)], check=True)
