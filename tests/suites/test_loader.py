import pytest

from qalab import ConfigError
from qalab.core.case import CheckSpec
from qalab.core.suite import Gate

CASE = "cases:\n  - {input: Hi, response: Hello, checks: [{contains: Hello}]}\n"
RECORDED = "target: recorded\n"
ONE = RECORDED + "cases:\n  - input: Hi\n    response: Hello\n"
CHECKED = RECORDED + "checks: [is_json]\ncases:\n  - input: Hi\n"

BAD_SUITES = {
    "empty file": ("", 1, "expected a suite"),
    "a list": ("- a\n", 1, "expected a suite"),
    "no target": (CASE, 1, "target: is required"),
    "no cases key": (RECORDED, 1, "cases: is required"),
    "empty cases": (RECORDED + "cases: []\n", 2, "has no cases"),
    "null cases": (RECORDED + "cases:\n", 2, "has no cases"),
    "no checks": (ONE, 3, "has no checks"),
    "two faults": (ONE + "  - {input: Bye, repeat: never}\n", 3, "has no checks"),
    "empty checks": (ONE + "    checks: []\n", 3, "has no checks"),
    "no input": ("target: {model: local}\ncases:\n  - checks: [is_json]\n", 3, "no 'input'"),
    "repeat of a live case": (
        "target: {model: local}\ncases:\n  - input: a\n    repeat: 5\n    checks: [is_json]\n",
        4,
        "give 'repeat' to the suite",
    ),
    "one column for two fields": (RECORDED + CASE + "columns: {context: Text, expected: Text}\n", 4, "two fields"),
    "input and turns": (CHECKED + "    turns: [a]\n", 4, "not both"),
    "no turns": (RECORDED + "cases:\n  - turns: []\n", 3, "turns: must not be empty"),
    "suite key": (RECORDED + CASE + "gates: {}\n", 4, "unknown key 'gates'. Did you mean 'gate'?"),
    "case key": (ONE + "    check: [is_json]\n", 5, "Did you mean 'checks'?"),
    "turn key": (RECORDED + "cases:\n  - turns:\n      - imput: a\n", 4, "Did you mean 'input'?"),
    "gate key": (RECORDED + CASE + "gate:\n  min_passrate: 1\n", 5, "Did you mean 'min_pass_rate'?"),
    "target key": ("target:\n  model: local\n  sytem_prompt: x\n" + CASE, 3, "Did you mean 'system_prompt'?"),
    "target kind": ("target:\n  pyhton: a.py:f\n" + CASE, 2, "Did you mean 'python'?"),
    "target word": ("target: recoded\n" + CASE, 1, "Did you mean 'recorded'?"),
    "two kinds": ("target:\n  model: local\n  python: a.py:f\n" + CASE, 3, "of one kind"),
    "provider": ("target:\n  model: locl\n" + CASE, 2, "Did you mean 'local'?"),
    "address": ("target:\n  model: openai-compatible:x\n" + CASE, 2, "NAME@BASE_URL"),
    "judge": (RECORDED + "judge: gpt\n" + CASE, 2, "judge: model 'gpt'"),
    "empty prompt": ("target:\n  system_prompt: ''\n" + CASE, 2, "must not be empty"),
    "blank prompt": ("target:\n  system_prompt: ' '\n" + CASE, 2, "must not be empty"),
    "prompt left out": ("target:\n  model: local\n  system_prompt:\n" + CASE, 3, "must not be empty"),
    "missing prompt file": ("target:\n  system_prompt_file: no.md\n" + CASE, 2, "no.md: no such prompt file"),
    "empty prompt file": ("target:\n  system_prompt_file: empty.md\n" + CASE, 2, "prompt file is empty"),
    "two prompts": ("target: {system_prompt: a, system_prompt_file: b}\n" + CASE, 1, "not both"),
    "missing tools file": ("target:\n  tools: no.json\n" + CASE, 2, "no such tools file"),
    "check name": (ONE + "    checks:\n      - contians: a\n", 6, "Did you mean 'contains'?"),
    "negated check name": (ONE + "    checks:\n      - not_contain: a\n", 6, "Did you mean 'not_contains'?"),
    "check without value": (ONE + "    checks: [regex]\n", 5, "regex needs a value"),
    "check with needless value": (ONE + "    checks: [{is_json: false}]\n", 5, "not_is_json"),
    "nothing expected": (ONE + "    checks: [contains]\n", 3, "no 'expected'"),
    "empty text": (ONE + "    checks: [{contains: ''}]\n", 5, "must not be empty"),
    "empty list": (ONE + "    checks: [{must_call: []}]\n", 5, "must not be empty"),
    "list for text": (ONE + "    checks: [{contains: [a, b]}]\n", 5, "expected text"),
    "pattern": (ONE + "    checks: [{regex: '('}]\n", 5, "not a valid pattern"),
    "schema": (ONE + "    checks: [{json_schema: {type: thing}}]\n", 5, "not a valid JSON Schema"),
    "zero budget": (ONE + "    checks: [{max_total_tokens: 0}]\n", 5, "greater than 0"),
    "contradiction": (ONE + "    checks: [{must_call: a}, {must_not_call: a}]\n", 3, "could never pass"),
    "checks under vars": (CHECKED + "    vars:\n      checks: [is_json]\n", 6, "indented under 'vars'"),
    "checks under metadata": (CHECKED + "    metadata:\n      checks: [is_json]\n", 6, "indented under 'metadata'"),
    "checks under a message": (
        CHECKED + "    messages:\n      - role: user\n        content: Hi\n        checks: [is_json]\n",
        8,
        "indented under 'messages'",
    ),
    "checks under target": ("target:\n  model: local\n  checks: [is_json]\n" + CASE, 3, "unknown key 'checks'"),
    "repeat 0": (RECORDED + CASE + "repeat: 0\n", 4, "repeat: must be greater than 0"),
    "repeats 0": (RECORDED + CASE + "repeats: 0\n", 4, "Did you mean 'repeat'?"),
    "rate in percent": (RECORDED + CASE + "gate: {min_pass_rate: 90}\n", 4, "less than or equal to 1"),
    "rate not a number": (RECORDED + CASE + "gate: {min_pass_rate: nan}\n", 4, "min_pass_rate: must be"),
    "critical tag": (CHECKED + "    tags: cards\ngate:\n  critical_tags: [card]\n", 7, "Did you mean 'cards'?"),
    "id twice": (CHECKED + "    id: a\n  - {id: a, input: b}\n", 6, "already used on line 4"),
    "missing case file": (RECORDED + "cases:\n  - more.csv\n", 3, "no such case file"),
    "long text for a case": (RECORDED + f"cases:\n  - {'word ' * 99}\n", 3, "written as 'input: ...'"),
    "a recording's tool": (CHECKED + "    tool_results: {a: 1}\n", 5, "a recording calls no tool"),
    "key twice": (ONE + "    checks: [is_json]\n    checks: [is_json]\n", 6, "already on line 5"),
    "tab": (RECORDED + "cases:\n\t- input: a\n", 3, "not tabs"),
    "no-break space": ("target:\xa0recorded\n" + CASE, 2, "no-break space"),
    "code fence": ("```yaml\n" + RECORDED + "```\n", 1, "code fence"),
    "colon in text": (RECORDED + "cases:\n  - input: Note: this\n", 3, "Put quotes"),
    "open quote": (RECORDED + 'cases:\n  - input: "Hi\n    response: a\n', 3, "not valid YAML"),
    "open bracket at the very end": (RECORDED + "cases: [a", 2, "not valid YAML"),
    "template": (RECORDED + "cases:\n  - input: {{ total }}\n", 3, "Put quotes"),
    "tag": (RECORDED + "cases:\n  - input: !important\n", 3, "Put quotes"),
    "star": (RECORDED + "cases:\n  - input: *bold\n", 3, "Put quotes"),
    "two documents": (RECORDED + "---\n" + CASE, 3, "second YAML document"),
    "deep nesting": (RECORDED + "cases: " + "[" * 200 + "]" * 200, 2, "levels deep"),
}


@pytest.mark.parametrize(("text", "line", "words"), BAD_SUITES.values(), ids=BAD_SUITES)
@pytest.mark.parametrize("name", ["run", "validate"])
def test_a_bad_suite_gets_one_message_with_its_place_and_nothing_runs(command, tmp_path, name, text, line, words):
    (tmp_path / "suite.yaml").write_text(text, encoding="utf-8")
    (tmp_path / "empty.md").write_text("\n")
    done = command(name, "suite.yaml", "--json", "-")
    (message,) = done.stderr.splitlines()
    assert (done.exit_code, done.stdout) == (2, "")
    assert message.startswith(f"error: suite.yaml:{line}: ")
    assert words in message
    assert not (tmp_path / ".qalab").exists()


def test_bare_values_keep_their_spelling(load):
    (case,) = load("""
        target: recorded
        cases:
          - id: 007
            input: 12:30
            response: 1.10
            expected: no
            tags: [no, 007, 2026-03-01, 12:30, 1.10, True, 1e3]
            checks: [{contains: 1_000}, {equals: 0x1F}]
    """).cases
    assert (case.id, case.turns[0].input, case.scene.recording.reply, case.expected) == ("007", "12:30", "1.10", "no")
    assert case.tags == ("no", "007", "2026-03-01", "12:30", "1.10", "True", "1e3")
    assert case.checks == (CheckSpec("contains", "1_000"), CheckSpec("equals", "0x1F"))


def test_a_recorded_message_keeps_its_spelling(load):
    (case,) = load("""
        target: recorded
        checks: [is_json]
        cases:
          - messages: [{role: user, content: True}, {role: assistant, content: 1.10}]
    """).cases
    assert (case.turns[0].input, case.scene.recording.reply) == ("True", "1.10")


def test_fields_that_hold_json_get_json_types(load):
    (case,) = load(CHECKED + "    metadata: {a: 2, b: '2', c: true, d: no, e: 007, f: 1e-300, g: 1e999, h: 1٣}\n").cases
    assert case.metadata == {"a": 2, "b": "2", "c": True, "d": "no", "e": "007", "f": 1e-300, "g": "1e999", "h": "1٣"}


def test_a_suite_written_by_a_json_library_may_hold_emoji(load):
    (case,) = load({"target": "recorded", "cases": [{"input": "🙂", "checks": ["is_json"]}]}).cases
    assert case.turns[0].input == "🙂"


def test_anchors_and_merges_share_text(load):
    first, second = load("""
        target: recorded
        cases:
          - &base {id: a, input: Hi, checks: [is_json]}
          - {<<: *base, id: b}
    """).cases
    assert (second.id, second.turns, second.checks) == ("b", first.turns, first.checks)


def test_aliases_cannot_expand_without_bound(load):
    levels = "".join(f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]\n" for n in range(9))
    with pytest.raises(ConfigError, match="aliases expand"):
        load("k0: &k0 x\n" + levels)


def test_an_id_comes_from_the_content_not_the_position(load):
    def ids(*inputs):
        suite = load({"target": "recorded", "checks": ["is_json"], "cases": [{"input": text} for text in inputs]})
        return [case.id for case in suite.cases]

    assert ids("new", "a", "b")[1:] == ids("a", "b")
    assert len(set(ids("a", "a", "a"))) == 3


def test_the_suites_checks_come_before_each_cases_own(load):
    (case,) = load(CHECKED + "    checks: [{contains: a}]\n").cases
    assert [spec.name for spec in case.checks] == ["is_json", "contains"]


@pytest.mark.parametrize(
    ("gate", "wanted"),
    [
        ("", Gate(1.0, (), 0.0)),
        ("gate: {critical_tags: t}", Gate(0.0, ("t",), 0.0)),
        ("gate: {min_pass_rate: 0.9, max_inconclusive: 0.1}", Gate(0.9, (), 0.1)),
    ],
)
def test_gate_defaults(load, gate, wanted):
    assert load(CHECKED + "    tags: t\n" + gate).gate == wanted


def test_paths_start_from_the_suites_folder(write, command):
    write("deep/prompt.md", "Be brief.")
    write("deep/tools.json", [{"name": "ping"}])
    write("deep/data/cases.csv", "input\nHi\nHo\n")
    target = {"system_prompt_file": "prompt.md", "tools": "tools.json"}
    suite = write("deep/suite.yaml", {"target": target, "checks": ["is_json"], "cases": "data/cases.csv"})
    assert command("validate", suite, "--json", "-").stdout.startswith('{"cases": 2, "trials": 2, "suite": "suite"')
