"""What `generate` is to write: a test file for each module that the user named, and where each goes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from qalab.config.files import check_writable, is_file, read_text
from qalab.core.errors import ConfigError
from qalab.labs.testgen.loop import Task
from qalab.labs.testgen.pycode.measurement import MIN_TESTS
from qalab.labs.testgen.pycode.project import find_files, helpers_of, read_source
from qalab.labs.testgen.pycode.source import MAX_BYTES, Source
from qalab.labs.testgen.pycode.writing import SIGNATURE, title_of


class Subject(Struct, frozen=True):
    """A module to test. Its `path` is None for code that was given as it is."""

    name: str
    task: Task
    path: Path | None
    output: Path | None


def find_subjects(
    reference: str, output: Path | None, missed_by: Path | None, min_tests: int | None
) -> tuple[list[Subject], list[str]]:
    """With a note for each module of a package that has to be left out."""
    files = find_files(reference)
    is_many = files is not None and (len(files) != 1 or Path(reference).is_dir())
    if is_many and (output and output.suffix == ".py"):
        raise ConfigError("a package gets a test file for each of its modules, so -o names their folder", output)
    if str(output) == "-":
        raise ConfigError("-o names a file. Without it, the tests are shown in the report")
    in_folder = bool(output and (is_many or output.is_dir() or not (output.suffix or output.exists())))
    place = output / "test_it.py" if output and in_folder else output
    read, notes = [], []
    for each in map(str, files or ()) if is_many else [one_module(reference)]:
        try:
            read.append(read_source(each, place))
        except ConfigError as error:
            if not is_many:
                raise
            notes += [] if "defines no function" in error.problem else [f"Left out: {error}"]
    if not read:
        raise ConfigError(notes[0] if notes else "there is no function to test in it", Path(reference))
    stems, subjects = Counter(source.module.strip("_") for source, _ in read), []
    for source, path in read:
        is_alone = stems[source.module.strip("_")] == 1
        file = output
        if output and in_folder:
            file = _file_in(output, source, "_gaps" if missed_by else "", is_alone=is_alone)
        existing = list(_existing(missed_by, source, path, file)) if missed_by else None
        helpers = helpers_of("", file, path) if file and (file.parent / "conftest.py").exists() else {}
        name = source.import_name if is_many else name_of(reference, source, path)
        subjects.append(Subject(name, Task(source, min_tests or MIN_TESTS, helpers, existing), path, file))
    for file in filter(None, (subject.output for subject in subjects)):
        _check_output(file, missed_by)
    return subjects, notes


def one_module(reference: str) -> str:
    """With a module's dotted name replaced by its file."""
    name, mark, function = reference.partition("::")
    if (files := find_files(reference)) is None:
        return reference
    if len(files) != 1:
        raise ConfigError("is a package. Name one of its modules", Path(name))
    return f"{files[0]}{mark}{function}"


def name_of(reference: str, source: Source, path: Path | None) -> str:
    return f"{source.module}::{source.names[0]}" if path and "::" in reference else source.module


def _file_in(folder: Path, source: Source, ending: str, *, is_alone: bool) -> Path:
    """By the module's stem, unless another module has that name too, in this run or an earlier one."""
    stems = (source.module.strip("_"), source.import_name.replace(".", "_"))
    short, full = (folder / f"test_{stem}{ending}.py" for stem in stems)
    text = read_text(short, "test file") if is_file(short) else ""
    is_anothers = SIGNATURE in text and title_of(source) not in text
    if is_anothers and short == full:
        raise ConfigError("holds the tests of another module. Give these a file of their own with -o", short)
    return short if is_alone and not is_anothers else full


def _existing(
    tests: Path, source: Source, path: Path | None, output: Path | None
) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    """In a folder, the test files that name the module, or anything in it. The file to be replaced is not one."""
    files = sorted({*tests.rglob("test_*.py"), *tests.rglob("*_test.py")}) if tests.is_dir() else [tests]
    if not files:
        raise ConfigError("holds no test file", tests)
    naming = re.compile(rf"\b(?:{'|'.join((source.module, *source.names))})\b")
    for file in files:
        text = read_text(file, "test file", MAX_BYTES)
        if (naming.search(text) or not tests.is_dir()) and not (output and file.resolve() == output.resolve()):
            yield str(file), text, helpers_of(text, file, path)


def _check_output(output: Path, missed_by: Path | None) -> None:
    if missed_by and output.resolve() == missed_by.resolve():
        raise ConfigError("would be replaced by what it misses. Give the new tests another file", output)
    check_writable(output)
    if output.exists() and (text := read_text(output, "test file")).strip() and SIGNATURE not in text:
        raise ConfigError("already exists, and qalab did not write it. Remove it, or give another name", output)
