"""Tells what of a project is private: the files that the code is not shown, and the values that no test may quote."""

from __future__ import annotations

import ast
import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from qalab.config.credentials import (
    credentials_in,
    is_credential,
    is_distinctive,
    is_secret_setting,
    may_hold_credential,
)
from qalab.labs.testgen.pycode.source import Function, parse

_PRIVATE_NAME = re.compile(
    r"\..*|id_(rsa|dsa|ecdsa|ed25519).*|env|.*\.(env|pem|key|der|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|asc)(\..*)?",
    re.IGNORECASE,
)
_SETTING = re.compile(r"^[ \t]*([\w.-]{2,80})[ \t]*[:=][ \t]*(\S+)[ \t\r]*$", re.MULTILINE)


def has_private_name(name: str) -> bool:
    """Of a file or a folder: a hidden one, a key's, or one such as `secrets` or `api_token.txt`."""
    return bool(_PRIVATE_NAME.fullmatch(name)) or is_secret_setting(name.partition(".")[0])


def holds_secret(content: bytes) -> bool:
    text = content.decode(errors="replace")
    if not may_hold_credential(text) and "PRIVATE KEY" not in text:
        return False
    return bool(credentials_in(text)) or any(is_credential(*each) for each in _SETTING.findall(text))


def ignored_by_git(root: Path, names: Iterable[str], source: str) -> set[str]:
    """Of these paths under `root`. None are if the `source` is too, since the repository is then not the project's."""
    with suppress(OSError):
        command = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
        asked = os.fsencode("\0".join([source, *names]))
        done = subprocess.run(command, input=asked, cwd=root, capture_output=True, check=False)
        if source not in (ignored := set(os.fsdecode(done.stdout).split("\0"))):
            return ignored - {""}
    return set()


def secrets_in(code: str | bytes, *, is_ignored: bool = False) -> Iterator[str]:
    """The credentials among a module's settings. Of one that git `is_ignored`, any text could be one."""
    with suppress(SyntaxError):
        for statement in settings_of(parse(code if isinstance(code, str) else code.decode(errors="replace"))):
            line = ast.unparse(statement)
            placed = [line[start:end] for start, end in credentials_in(line)] if may_hold_credential(line) else []
            names = [ast.unparse(each).rpartition(".")[2] for each in targets_of(statement)]
            texts = (each.value for each in ast.walk(statement) if isinstance(each, ast.Constant))
            given = (each for each in texts if isinstance(each, str) and not re.fullmatch("[A-Z_]+", each))
            named = [text for text in given if is_ignored or any(is_credential(name, text) for name in names)]
            yield from filter(is_distinctive, (*placed, *named))


def settings_of(node: ast.AST) -> Iterator[ast.Assign | ast.AnnAssign]:
    """The assignments that an import runs."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign):
            yield child
        elif not isinstance(child, Function | ast.expr):
            yield from settings_of(child)


def targets_of(statement: ast.Assign | ast.AnnAssign) -> list[ast.expr]:
    return statement.targets if isinstance(statement, ast.Assign) else [statement.target]
