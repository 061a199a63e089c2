"""Finds the modules to test, and how the user's own pytest would import each."""

from __future__ import annotations

import ast
import configparser
import keyword
import os
import re
import shlex
import site
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from qalab.config.files import is_file, read_text
from qalab.core.errors import ConfigError
from qalab.labs.testgen.pycode.private import has_private_name, holds_secret, ignored_by_git, secrets_in
from qalab.labs.testgen.pycode.source import MAX_BYTES, Source, inline_source, names_in
from qalab.runtime.imports import local_modules

MOST_DATA_BYTES = 32 * 1024**2
_MARKS = ("pyproject.toml", "pytest.ini", "pytest.toml", "tox.ini", "setup.cfg", "setup.py", ".git")
_NOT_SUBJECTS = re.compile(r"test_.*|.*_test|tests?|conftest|setup|__main__|migrations|node_modules|site-packages")
_MAPPED = re.compile(r"^MAPPING\b.*?= (\{.*\})$", re.MULTILINE)


class Project(Struct, frozen=True):
    """The project around a file. Its pytest imports from `roots`, which hold the user's code, and from `libraries`.

    `warnings` is its pytest's `filterwarnings`.
    """

    folder: Path
    roots: tuple[Path, ...]
    libraries: tuple[Path, ...]
    warnings: tuple[str, ...]

    def root_of(self, file: Path) -> Path:
        """Where imports of this file start. A folder with no __init__.py is a package only below a known root."""
        top = next(each for each in file.parents if not (each / "__init__.py").exists() or each == each.parent)
        for folder in (top, *top.parents):
            if folder in (*self.roots, *self.libraries, self.folder / "src"):
                return folder
            if not folder.name.isidentifier():
                break
        return top

    def finds(self, root: Path, tests_file: Path) -> bool:
        """pytest also imports from above a test file's package, and from above each conftest.py's."""
        files = [tests_file, *filter(is_file, (folder / "conftest.py" for folder in tests_file.parents))]
        above = (next(each for each in file.parents if not (each / "__init__.py").exists()) for file in files)
        return root in (*self.roots, *self.libraries, *above)


def find_project(start: Path) -> Project:
    folders = [start, *start.parents]
    folder = next((each for each in folders if any((each / mark).exists() for mark in _MARKS)), Path.cwd().resolve())
    settings = _pytest_settings(folder)
    environments = [Path(os.environ.get("VIRTUAL_ENV") or os.devnull), folder / ".venv", folder / "venv"]
    theirs = next(filter(None, (sorted(each.glob("lib/python*/site-packages")) for each in environments)), [])
    installed = [*theirs[-1:], *map(Path, site.getsitepackages())]
    paths = [folder / each for each in _words(settings.get("pythonpath", ()))]
    paths += map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    paths += [each for library in installed for each in _editable(library)]
    found = list(dict.fromkeys(each.resolve() for each in (*paths, *installed) if each.is_dir()))
    libraries = [each for each in found if _holds_installs(each)]
    filters = settings.get("filterwarnings", ())
    return Project(
        folder=folder,
        roots=tuple(each for each in found if each not in libraries),
        libraries=tuple(libraries),
        warnings=tuple(filter(None, map(str.strip, filters.splitlines() if isinstance(filters, str) else filters))),
    )


def find_files(reference: str) -> list[Path] | None:
    """The modules of a folder or of a package given by its name, or the one module so named. None for anything else."""
    name = reference.partition("::")[0]
    if "\n" in name or len(name) > 255 or is_file(Path(name)):
        return None
    path = Path(name)
    if not path.is_dir() and not name.endswith(".py") and all(map(str.isidentifier, name.split("."))):
        project = find_project(Path.cwd().resolve())
        roots = (Path(), project.folder / "src", *project.roots, *project.libraries)
        places = (root.joinpath(*name.split(".")) for root in roots)
        path = next((e for place in places for e in (place.with_suffix(".py"), place) if e.exists()), path)
    return sorted(_modules_in(path)) if path.is_dir() else [path] if is_file(path) else None


def read_source(reference: str, tests_file: Path | None = None) -> tuple[Source, Path | None]:
    """From FILE, FILE::FUNCTION or the code itself, for which the path is None. The tests will lie in `tests_file`."""
    name, _, function = reference.partition("::")
    if not is_file(path := Path(name)) and "def " in reference:
        return inline_source(reference), None
    text, file = read_text(path, "Python file", MAX_BYTES), path.resolve()
    project = find_project(file.parent)
    root = project.root_of(file)
    parts = file.relative_to(root).with_suffix("").parts
    is_package = parts[-1] == "__init__"
    package, parts = parts[:-1], parts[:-1] if is_package else parts
    if wrong := [part for part in parts if not part.isidentifier() or keyword.iskeyword(part)]:
        raise ConfigError(f"tests cannot import a module named {wrong[0]!r}. Rename the file", path)
    names, is_installed = names_in(text, function, path), _holds_installs(root)
    roots = [] if is_installed else list(dict.fromkeys([root, file.parent, *project.roots]))
    siblings = local_modules(text, package, roots, leave_out=file)
    named = _named_files(root, package[0], [text.encode(), *siblings.values()]) if package and roots else []
    own_path = file.relative_to(root).as_posix()
    ignored = ignored_by_git(root, [*siblings, *named], own_path) if siblings or named else set()
    secrets = list(secrets_in(text))
    for name, code in siblings.items():
        secrets += secrets_in(code.decode(errors="replace"), is_ignored=name in ignored)
    siblings |= _data_files(root, named, ignored)
    is_found = not tests_file or project.finds(root, tests_file.resolve())
    source = Source(
        module=parts[-1],
        text=text,
        names=names,
        dotted=".".join(parts) if parts[1:] else None,
        siblings=siblings,
        is_package=is_package,
        installed_in=str(root) if is_installed else None,
        libraries=tuple(map(str, dict.fromkeys([*([root] if is_installed else []), *project.libraries]))),
        search_path=os.path.relpath(root, tests_file.resolve().parent) if tests_file and not is_found else None,
        warnings=project.warnings,
        withheld=tuple(name for name in named if name not in siblings),
        secrets=tuple(dict.fromkeys(secrets)),
    )
    return source, path


def helpers_of(tests: str, tests_file: Path, source_file: Path | None) -> dict[str, bytes]:
    """The conftest.py beside the tests, and the user's modules that either imports."""
    folder, source = tests_file.resolve().parent, (source_file or tests_file).resolve()
    project = find_project(source.parent)
    roots = [folder, project.root_of(source), source.parent, *project.roots, project.root_of(tests_file.resolve())]
    own = [each for each in dict.fromkeys(roots) if not any(map(_holds_installs, (each, *each.parents)))]
    return local_modules(f"{tests}\nimport conftest", (), own, leave_out=source)


def _modules_in(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.stem.isidentifier() and not _NOT_SUBJECTS.fullmatch(path.stem) and not (path / "pyvenv.cfg").exists():
            if path.is_dir() and not path.is_symlink():
                yield from _modules_in(path)
            elif path.suffix == ".py":
                yield path


def _named_files(root: Path, package: str, codes: list[bytes]) -> list[str]:
    """The package's compiled modules, and those of its files that its code names, or whose folder it names."""
    words = {word for code in codes for word in re.findall(rb"""(?<=["'/])[\w.-]+(?=["'/])""", code)}
    found = []
    for path in [*sorted((root / package).rglob("*")), *root.glob("*.egg-info/PKG-INFO")]:
        parts = path.relative_to(root).parts
        is_named = _is_built(path) or not words.isdisjoint(map(os.fsencode, parts[1:]))
        if is_named and path.suffix not in (".py", ".pyc") and is_file(path):
            found.append("/".join(parts))
    return found


def _data_files(root: Path, names: list[str], ignored: set[str]) -> dict[str, bytes]:
    """Less the private ones, since a test would quote what they hold."""
    found, room = {}, MOST_DATA_BYTES
    for name in names:
        path = root / name
        is_private = name in ignored or any(map(has_private_name, name.split("/")[1:]))
        if (_is_built(path) or not is_private) and not path.is_symlink() and path.stat().st_size <= room:
            with suppress(OSError):
                content = path.read_bytes()
                if _is_built(path) or not holds_secret(content):
                    found[name], room = content, room - len(content)
    return found


def _is_built(path: Path) -> bool:
    return path.suffix == ".so" or path.name == "PKG-INFO"


def _holds_installs(folder: Path) -> bool:
    """And nothing else, for all of it is shown. `pip install --target` can put them beside a project's own files."""
    if not any(folder.glob("*.dist-info/RECORD")) or any((folder / mark).exists() for mark in _MARKS):
        return False
    loose = (each.name for each in folder.iterdir() if is_file(each) and each.suffix not in (".py", ".so"))
    is_mixed = any(has_private_name(name) for name in loose if name != ".lock")
    return folder.name in ("site-packages", "dist-packages") or not is_mixed


def _editable(library: Path) -> Iterator[Path]:
    """The folders that editable installs point at. None of their code is run."""
    for file in sorted([*library.glob("*.pth"), *library.glob("__editable___*_finder.py")]):
        with suppress(OSError, ValueError, SyntaxError):
            text = file.read_text(encoding="utf-8")
            if file.suffix == ".pth":
                yield from (
                    library / line for line in text.splitlines() if line and not line.startswith(("#", "import"))
                )
            elif mapped := _MAPPED.search(text):
                yield from (Path(each).parents[name.count(".")] for name, each in ast.literal_eval(mapped[1]).items())


def _pytest_settings(folder: Path) -> dict[str, Any]:
    """From the first file that pytest would take them from. One that it could not read has none."""
    sections = {"pytest.toml": "pytest", "pytest.ini": "pytest", "pyproject.toml": "tool"}
    for name, section in (sections | {"tox.ini": "pytest", "setup.cfg": "tool:pytest"}).items():
        with suppress(OSError, ValueError, KeyError, configparser.Error):
            text = (folder / name).read_text(encoding="utf-8-sig")
            if name.endswith(".toml"):
                table = tomllib.loads(text)[section]
                table = table["pytest"] if section == "tool" else table
                return dict(table.get("ini_options", table))
            parser = configparser.ConfigParser(interpolation=None)
            parser.read_string(text)
            return dict(parser[section])
    return {}


def _words(value: Any) -> list[str]:
    try:
        return shlex.split(value) if isinstance(value, str) else list(map(str, value))
    except (ValueError, TypeError):  # pytest will say what is wrong with it.
        return []
