import pytest

from qalab.language.command_lines import line_changes


@pytest.mark.parametrize(
    ("changes", "lines"),
    [
        (False, ["grep -i 'rm x' a | wc -l", "git log -3 2>/dev/null", "SELECT a FROM t WHERE a > 3", "npm test"]),
        (False, ["kubectl get pods -o wide", "cd a && python -m pytest", "sed -n 1p a"]),
        (True, ["echo a > b", "sed -i s/a/b/ c", "ls | xargs rm", "mkdir test", "DELETE FROM t", "ruff check --fix"]),
        (True, ["npm test && git commit -m test", "find . -name x -delete"]),
        (None, ["./release.sh", "sbatch a.sbatch", "npm i -D vitest@latest"]),
        (None, ["ls && frobnicate", "select pg_terminate_backend(41)", ""]),
    ],
)
def test_a_command_changes_things_or_only_reads_or_does_not_say(changes, lines):
    assert {line: line_changes(line) for line in lines} == dict.fromkeys(lines, changes)
