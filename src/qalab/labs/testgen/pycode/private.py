"""Tells what of a project is private: the files that the code is not shown, and the values that no test may quote."""

from __future__ import annotations

import ast
import os
import re
import string
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from qalab.config.credentials import (
    credentials_in,
    is_credential,
    is_distinctive,
    is_secret_setting,
    may_hold_credential,
)
from qalab.labs.testgen.pycode.source import Function, Source, bare_name, parse

SECRET_START = 11
"""Of a long value, pytest shows at least so many characters."""
_PRIVATE_NAME = re.compile(
    r"\..*|id_(rsa|dsa|ecdsa|ed25519).*|env|.*\.(env|pem|key|der|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|gpg|asc)(\..*)?",
    re.IGNORECASE,
)
_SETTING = re.compile(r"^[ \t]*([\w.-]{2,80})[ \t]*[:=][ \t]*(\S+)[ \t\r]*$", re.MULTILINE)
_RUNS = (string.digits, "abcdef", "ABCDEF", string.ascii_lowercase[6:], string.ascii_uppercase[6:])
_SHIFTED = str.maketrans("".join(_RUNS), "".join(run[1:] + run[0] for run in _RUNS))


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


def secrets_in(code: str, *, is_ignored: bool = False) -> Iterator[str]:
    """The credentials that a module assigns. Of one that git `is_ignored`, any text among its settings could be one."""
    with suppress(SyntaxError):
        tree = parse(code)
        unshared = set(_settings_of(tree) if is_ignored else ())
        for statement in (each for each in ast.walk(tree) if isinstance(each, ast.Assign | ast.AnnAssign)):
            line = ast.unparse(statement)
            placed = [line[start:end] for start, end in credentials_in(line)] if may_hold_credential(line) else []
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            given = [text for _, text in _texts(statement) if not re.fullmatch("[A-Z_]+", text)]
            if statement not in unshared:
                given = [text for text in given if any(is_credential(bare_name(each), text) for each in targets)]
            yield from filter(is_distinctive, (*placed, *given))


def quotes_secret(source: Source, *texts: object) -> bool:
    """A long value is shown by its start, and inputs are made of the code's words, so those count too."""
    words = (word for each in source.secrets for word in re.findall(r"[^\W_]+", each) if is_distinctive(word))
    marks = (repr(each[:SECRET_START])[1:-1] for each in (*source.secrets, *words))
    return any(mark in str(text) for mark in marks for text in texts)


def masked(source: Source, text: str) -> str:
    for secret in source.secrets:
        text = text.replace(secret, _another(secret))
    return text


def with_other_secrets(source: Source) -> Source:
    """The code with each secret replaced by another of the same shape. A test that fails on it rests on a secret."""

    def changed(code: str) -> str:
        tree = parse(code)
        for node, text in _texts(tree):
            text = masked(source, text)
            node.value = text if isinstance(node.value, str) else text.encode("latin-1")
        return ast.unparse(tree)

    siblings = dict(source.siblings)
    for name in (name for name in siblings if name.endswith(".py")):
        with suppress(SyntaxError):
            siblings[name] = changed(siblings[name].decode(errors="replace")).encode()
    return replace(source, text=changed(source.text), siblings=siblings)


def _another(secret: str) -> str:
    """A prefix such as `sk-` or `https://` stays, since code may ask for it, and what was hexadecimal still is."""
    prefix, rest = re.split(r"\A([a-z]{2,5}[-_:]|)", secret)[1:]
    return prefix + rest.translate(_SHIFTED)


def _texts(holder: ast.AST) -> Iterator[tuple[ast.Constant, str]]:
    """Its literals of text and of bytes."""
    for node in ast.walk(holder):
        if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
            yield node, node.value if isinstance(node.value, str) else node.value.decode("latin-1")


def _settings_of(node: ast.AST) -> Iterator[ast.Assign | ast.AnnAssign]:
    """The assignments that an import runs."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Assign | ast.AnnAssign):
            yield child
        elif not isinstance(child, Function | ast.expr):
            yield from _settings_of(child)
