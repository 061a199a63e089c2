"""Finds the git commit of a folder. It reads git's files, since starting git is slow and can hang."""

from __future__ import annotations

import re
from pathlib import Path

from msgspec import Struct

from qalab.config.settings import Settings

# For each CI service: the variable that holds the commit, then those that may hold the branch.
_CI_VARIABLES = (
    ("GITHUB_SHA", "GITHUB_HEAD_REF", "GITHUB_REF_NAME"),
    ("CI_COMMIT_SHA", "CI_COMMIT_REF_NAME"),
    ("CIRCLE_SHA1", "CIRCLE_BRANCH"),
    ("BUILDKITE_COMMIT", "BUILDKITE_BRANCH"),
    ("GIT_COMMIT", "GIT_BRANCH"),
)
_HASH = "[0-9a-f]{40}(?:[0-9a-f]{24})?"


class Revision(Struct, frozen=True):
    commit: str | None = None
    branch: str | None = None


def revision_of(folder: Path, settings: Settings) -> Revision:
    """What cannot be found is None."""
    announced = _announced_by_ci(settings)
    try:
        found = _checked_out(folder.resolve())
    except (OSError, ValueError):
        return Revision()
    # CI checks out a bare commit, and only its variables know the branch.
    if found is None or (found.commit and found.commit == announced.commit and not found.branch):
        return announced
    return found


def _announced_by_ci(settings: Settings) -> Revision:
    for commit_variable, *branch_variables in _CI_VARIABLES:
        if re.fullmatch(_HASH, commit := settings.get(commit_variable) or ""):
            return Revision(commit, next(filter(None, map(settings.get, branch_variables)), None))
    return Revision()


def _checked_out(folder: Path) -> Revision | None:
    """None outside a repository."""
    git = next((entry for parent in (folder, *folder.parents) if (entry := parent / ".git").exists()), None)
    if git is None:
        return None
    if git.is_file():  # A worktree or a submodule.
        git = git.parent / _text(git).removeprefix("gitdir: ")
    commit, branch = _text(git / "HEAD"), None
    if commit.startswith("ref: "):
        ref = commit.removeprefix("ref: ")
        commit, branch = _resolved(ref, git / _text(git / "commondir")), ref.removeprefix("refs/heads/")
    return Revision(commit, branch) if re.fullmatch(_HASH, commit) else Revision()


def _resolved(ref: str, git: Path) -> str:
    if loose := _text(git / ref):
        return loose
    packed = _text(git / "packed-refs") + "\n"
    before, found, _ = packed.partition(f" {ref}\n")
    return before.rpartition("\n")[2] if found else ""


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace").strip() if path.is_file() else ""
