import subprocess
from pathlib import Path

import pytest

import qalab
from qalab.config.settings import Settings
from qalab.runtime.revision import Revision, revision_of

CI = {"GITHUB_SHA": "a" * 40, "GITHUB_REF_NAME": "7/merge", "GITHUB_HEAD_REF": "fix"}


def git(*args):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *settings, *args], check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture
def commit():
    git("init", "-b", "team/main", "repo")
    git("-C", "repo", "commit", "--allow-empty", "-m", "Start")
    return git("-C", "repo", "rev-parse", "HEAD")


def test_a_run_records_the_commit_of_its_suites_folder(commit, write):
    suite = write("repo/evals/suite.yaml", {"target": "recorded", "cases": [{"response": "1", "checks": ["is_json"]}]})
    run = qalab.run(suite, progress=False).run
    assert (run.commit, run.branch) == (commit, "team/main")


def test_packed_refs_and_worktrees(commit):
    git("-C", "repo", "worktree", "add", "-b", "side", "../tree")
    git("-C", "repo", "pack-refs", "--all")
    assert revision_of(Path("repo"), Settings(CI)) == Revision(commit, "team/main")
    assert revision_of(Path("tree"), Settings({})) == Revision(commit, "side")


def test_ci_names_the_branch_of_a_bare_commit_only_if_it_is_the_same_commit(commit):
    git("-C", "repo", "checkout", "--detach")
    assert revision_of(Path("repo"), Settings(CI)) == Revision(commit, None)
    assert revision_of(Path("repo"), Settings(CI | {"GITHUB_SHA": commit})) == Revision(commit, "fix")


def test_without_a_checkout_only_ci_knows():
    assert revision_of(Path(), Settings({})) == Revision()
    assert revision_of(Path(), Settings(CI)) == Revision("a" * 40, "fix")


def test_an_empty_or_damaged_repository_has_no_commit(write):
    git("init", "empty")
    write("damaged/.git", "gitdir: \0")
    assert {revision_of(Path(name), Settings({})) for name in ("empty", "damaged")} == {Revision()}
