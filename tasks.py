"""Sets up .venv and runs the project's tasks. It needs only Python 3.11 or later.

python3 tasks.py demo [OPTIONS]   probe the example agent on an embedded model; OPTIONS go to `qalab probe`
python3 tasks.py test [OPTIONS]   run the tests; OPTIONS go to pytest
python3 tasks.py lint             check style, formatting, types and import layers
python3 tasks.py docs             write the reference pages and the suite schema from the code
"""

# No syntax newer than Python 3.6 here, so that an old Python gets as far as the message that says so.
import hashlib
import importlib.util
import os
import subprocess
import sys
from pathlib import Path

SHOP = "examples/online-shop"
DEMO = ("probe", SHOP + "/prompt.md", "--target", SHOP + "/model.yaml", "--model", "local:small", "--cases", "12")

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
INSTALLED = VENV / "installed.txt"


def call(*command):
    process = subprocess.Popen([str(part) for part in command], cwd=ROOT)
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:
            continue  # The child has had the Ctrl-C too, and may have a report to finish.


def say(text):
    print(text, file=sys.stderr, flush=True)


def create_venv():
    if not all(map(importlib.util.find_spec, ("venv", "ensurepip"))):
        sys.exit("This Python has no venv module. On Debian or Ubuntu, run: sudo apt install python3-venv")
    say("Creating .venv")
    if call(sys.executable, "-m", "venv", "--clear", VENV):
        sys.exit("Could not create .venv; the reason is above.")
    INSTALLED.write_text("")


def install(*extras):
    """Install the project with these extras, unless they are there and nothing that defines them has changed."""
    if not (PYTHON.exists() and INSTALLED.exists()):
        create_venv()
    # The folder counts too: an editable install of a checkout that has since moved points at the old place.
    inputs = [bytes(ROOT), (ROOT / "pyproject.toml").read_bytes(), (ROOT / "constraints.txt").read_bytes()]
    wanted = [hashlib.sha256(b"\0".join(inputs)).hexdigest(), *extras]
    if set(wanted) <= set(INSTALLED.read_text().split()):
        return
    project = f".[{','.join(extras)}]"
    say(f"Installing {project} into .venv")
    pip = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--prefer-binary")
    if call(PYTHON, *pip, "--constraint", "constraints.txt", "--editable", project):
        sys.exit("The install failed; the reason is above. Run this command again to retry.")
    INSTALLED.write_text("\n".join([*wanted, "local"] if "all" in extras else wanted))


def demo(options):
    install("local")
    return call(PYTHON, "-m", "qalab", *DEMO, *options)


def test(options):
    install("all", "dev")
    return call(PYTHON, "-m", "pytest", "--numprocesses", "3", "--dist", "loadfile", *options)


def lint(options):
    if options:
        sys.exit("lint takes no options.")
    install("all", "dev")
    commands = [("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",)]
    statuses = [call(SCRIPTS / program, *arguments) for program, *arguments in commands]
    return int(any(statuses))


def docs(options):
    if options:
        sys.exit("docs takes no options.")
    install("all", "dev")
    return call(PYTHON, "docs/generate.py")


def main(arguments):
    if sys.version_info < OLDEST_PYTHON:
        needed, found = (".".join(map(str, version[:2])) for version in (OLDEST_PYTHON, sys.version_info))
        sys.exit(f"qalab needs Python {needed} or later; this is {found}. Get one at https://www.python.org/downloads/")
    task = {"demo": demo, "test": test, "lint": lint, "docs": docs}.get(arguments[0] if arguments else "")
    if task is None:
        say(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    return task(arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
