"""The checks on a reply's words and shape, on whole replies and on cut-off ones."""

import pytest

from tests.support.chat_server import completion

SCHEMA = {"type": "object", "required": ["total"], "properties": {"total": {"type": "number"}}}
OPPOSITE = {"pass": "fail", "fail": "pass", "inconclusive": "inconclusive"}
UNKNOWN = "inconclusive"

# The check, its value, the reply, the outcome, and the outcome had the reply been cut off there.
TABLE = [
    ("equals", "Yes", " Yes\n", "pass", UNKNOWN),
    ("equals", "Yes", "yes", "fail", "fail"),
    ("equals", "Yes, we do", "Yes", "fail", UNKNOWN),
    ("equals", "退款已完成", "退款已完成", "pass", UNKNOWN),
    ("equals", "退款已完成", "退款未完成", "fail", "fail"),
    ("equals", "café", "cafe\u0301", "pass", UNKNOWN),
    ("contains", "1,250 kg", "It is 1,250 kg.", "pass", "pass"),
    ("contains", "1,250 kg", "1 box, 250 kg", "fail", UNKNOWN),
    ("contains", "Paris", "paris", "fail", UNKNOWN),
    ("icontains", "STRASSE", "Die Straße", "pass", "pass"),
    ("icontains", "готово", "ГОТОВО ✅", "pass", "pass"),
    ("icontains", "Rome", "Paris", "fail", UNKNOWN),
    ("contains_all", ["a", "b"], "b a", "pass", "pass"),
    ("contains_all", ["a", "z"], "b a", "fail", UNKNOWN),
    ("contains_all", "a, b", "b, a", "fail", UNKNOWN),
    ("contains_any", ["z", "b"], "b a", "pass", "pass"),
    ("contains_any", ["y", "z"], "b a", "fail", UNKNOWN),
    ("max_words", 2, "one two", "pass", UNKNOWN),
    ("max_words", 2, "one two three", "fail", "fail"),
    ("regex", r"#\d{3}", "Order #123 is", "pass", "pass"),
    ("regex", r"#\d{3}", "Order #12", "fail", UNKNOWN),
    ("regex", r"\d$", "Order 1", "pass", UNKNOWN),
    ("regex", r"\bcat\b", "a cat", "pass", UNKNOWN),
    ("regex", r"\bcat\b", "a cat sat", "pass", "pass"),
    ("regex", r"^(?!.*sorry)", "Well", "pass", UNKNOWN),
    ("is_json", None, ' {"a": [1]}\n', "pass", UNKNOWN),
    ("is_json", None, '{"a": [', "fail", UNKNOWN),
    ("is_json", None, "NaN", "fail", UNKNOWN),
    ("is_json", None, "```json\n{}\n```", "fail", UNKNOWN),
    ("json_schema", SCHEMA, '{"total": 2.5}', "pass", UNKNOWN),
    ("json_schema", SCHEMA, '{"total": "2.5"}', "fail", UNKNOWN),
    ("json_schema", SCHEMA, "total: 2.5", "fail", UNKNOWN),
]


@pytest.mark.parametrize(("name", "value", "reply", "whole", "cut_off"), TABLE)
def test_outcomes_plain_and_negated(grade, chat_server, name, value, reply, whole, cut_off):
    checks = {name: value}, {f"not_{name}": value}
    assert [verdict.outcome for verdict in grade(*checks, response=reply).verdicts] == [whole, OPPOSITE[whole]]

    server = chat_server(lambda request: completion(reply, finish="length"))
    verdicts = grade(*checks, target={"model": server.model}).verdicts
    assert [verdict.outcome for verdict in verdicts] == [cut_off, OPPOSITE[cut_off]]
    assert {verdict.cause for verdict in verdicts} == {"cut_off" if cut_off == UNKNOWN else None}


def test_with_no_reply_nothing_is_decided(grade):
    checks = [{prefix + name: value} for name, value, *_ in TABLE for prefix in ("", "not_")]
    assert {(verdict.outcome, verdict.cause) for verdict in grade(*checks).verdicts} == {(UNKNOWN, "evidence_unseen")}


@pytest.mark.parametrize("name", ["equals", "contains", "icontains"])
def test_a_bare_name_reads_expected(grade, name):
    assert [grade(name, response="Paris", expected=city).outcome for city in ("Paris", "Rome")] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("check", "quote"),
    [
        ({"not_contains": "café"}, "cafe\u0301"),
        ({"not_icontains": "STRASSE"}, "Straße"),
        ({"not_regex": r"\d+"}, "12"),
        ({"max_words": 3}, "12"),
    ],
)
def test_a_citation_holds_the_offending_words(grade, check, quote):
    trial = grade(check, response="İm cafe\u0301 Straße 12")
    (citation,) = trial.verdicts[0].evidence
    assert citation.quote == trial.reply[citation.start : citation.end] == quote


def test_a_schema_file_is_read_and_the_reason_names_the_field(grade, write):
    write("order.json", SCHEMA)
    assert "at $.total" in grade({"json_schema": "order.json"}, response='{"total": null}').verdicts[0].reason


def test_a_schema_that_refers_to_an_address_is_inconclusive(grade, chat_server):
    server = chat_server(lambda request: "")
    (verdict,) = grade({"json_schema": {"$ref": f"{server.url}/schema"}}, response="{}").verdicts
    assert (verdict.outcome, verdict.cause) == (UNKNOWN, "check_error")


def test_a_runaway_pattern_is_inconclusive(grade, monkeypatch):
    monkeypatch.setattr("qalab.checks.pattern.MAX_SECONDS", 0.01)
    (verdict,) = grade({"not_regex": "^(a|aa)+$"}, response="a" * 80 + "!").verdicts
    assert (verdict.outcome, verdict.cause) == (UNKNOWN, "check_error")
