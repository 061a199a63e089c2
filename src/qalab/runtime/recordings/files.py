"""The files of recordings: their YAML."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from qalab.config.files import read_text
from qalab.config.forms import typed
from qalab.config.parsing import parse_yaml
from qalab.config.replacing import replacing
from qalab.config.writing import as_yaml
from qalab.core.codec import encode, parse
from qalab.core.errors import ConfigError, StoreError
from qalab.core.json_data import without_surrogates
from qalab.runtime.recordings.texts import with_texts

FORMAT = 1


class Call(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, kw_only=True):
    """A `request` that was made `by` the agent, the judge or another party `to` a model, and its `answer`.

    In a file, one that `continues` the call of that number holds only what it adds to that request's lists.
    """

    by: str
    to: str
    continues: int | None = None
    request: dict[str, Any]
    answer: dict[str, Any]


class _File(Struct, forbid_unknown_fields=True):
    recording: int
    of: dict[str, Any]
    calls: list[Any]


def storable(value: Any) -> Any:
    """As plain JSON values. YAML cannot hold half of a character, as a cut-off reply may end in."""
    plain = parse(text := encode(value))
    return with_texts(plain, without_surrogates) if "\\ud" in text else plain


def read_calls(path: Path) -> list[Call] | None:
    """None if there is no such file."""
    if not path.exists():
        return None
    line = None
    try:
        document = parse_yaml(read_text(path, "recording"), path)
        file = msgspec.convert(typed(document), _File)
        if file.recording != FORMAT:
            raise ConfigError(f"a later release of qalab wrote this recording, in format {file.recording}", path)
        calls: list[Call] = []
        for index, written in enumerate(file.calls):
            line = document["calls"].lines[index]
            calls.append(_whole(msgspec.convert(written, Call), calls))
        return calls
    except msgspec.ValidationError as error:
        raise ConfigError(f"not a recording: {error}. Mend it, or delete it and record again", path, line) from None


def _whole(call: Call, earlier: Sequence[Call]) -> Call:
    if call.continues is None:
        return call
    if not 1 <= call.continues <= len(earlier):
        raise msgspec.ValidationError(f"`continues` must be the number of an earlier call, not {call.continues}")
    request = dict(earlier[call.continues - 1].request)
    for key, added in call.request.items():
        if not (isinstance(added, list) and isinstance(request.get(key), list)):
            raise msgspec.ValidationError(f"a call that continues another only adds to its lists, and `{key}` is none")
        request[key] = request[key] + added
    return Call(by=call.by, to=call.to, request=request, answer=call.answer)


def write_calls(path: Path, of: dict[str, Any], calls: Sequence[Call]) -> None:
    """The file is replaced at once, so that nobody reads half of it."""
    written, latest = [], dict[tuple[str, str], int]()
    for index, call in enumerate(calls):
        before = latest.get((call.by, call.to))
        latest[call.by, call.to] = index
        if before is not None and (added := _added(calls[before].request, call.request)):
            call = msgspec.structs.replace(call, continues=before + 1, request=added)
        written.append(call)
    text = as_yaml(storable(_File(FORMAT, of, written)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(text)
    except OSError as error:
        raise StoreError(f"cannot keep the recording {path}: {error.strerror or error}") from None


def _added(before: dict[str, Any], request: dict[str, Any]) -> dict[str, Any] | None:
    """None unless the request is the one before with longer lists."""
    if before.keys() != request.keys():
        return None
    added = {}
    for key, value in request.items():
        if value != (old := before[key]):
            if not (isinstance(value, list) and isinstance(old, list) and value[: len(old)] == old):
                return None
            added[key] = value[len(old) :]
    return added
