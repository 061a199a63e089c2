"""Keeps text in a job's log from being obeyed by the CI system."""

from __future__ import annotations

import re

_UNSEEN = "\u00ad\u034f\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff"
"""GitHub's and Azure's runners compare text in a way that can pass over these."""
_COMMAND = re.compile(
    rf"(?:^|(?<=\r))[^\w!-~\r\n]*:(?=[{_UNSEEN}]*:)"  # GitHub's ::name::, at the start of a line
    rf"|#(?=[{_UNSEEN}]*#[a-zA-Z{_UNSEEN}]*\[)"  # ##[name], ##vso[ and ##teamcity[, anywhere
    r"|section_(?:start|end)(?=:\d)",  # GitLab's
    re.MULTILINE,
)


def without_commands(text: str) -> str:
    """With a space in each command, which makes it text."""
    return _COMMAND.sub(r"\g<0> ", text)


def without_commands_in_json(document: str) -> str:
    """The same JSON. Only a command that starts with # can stand inside a line of it."""
    return document.replace("##", r"#\u0023")
