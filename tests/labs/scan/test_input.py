import bz2
import csv
import gzip
import io
import json
import lzma
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

import qalab
from qalab.labs.scan import records
from tests.support.logs import agent, call, cancelling, chat, good, lines, log, lying, outcomes, part, scan, user
from tests.support.spans import Trace, otlp

ROWS = [good(1), lying(2), good(3)]
EXPECTED = {"good-1": "pass", "bad-2": "fail", "good-3": "pass"}


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("in/a.jsonl.gz", gzip.compress(data))
        archive.writestr("__MACOSX/._a.jsonl", b"\0\5")
    return buffer.getvalue()


def tarred(data):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("./a.jsonl")).size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def as_table():
    csv.writer(text := io.StringIO()).writerows(
        [("id", "messages"), *((r["id"], json.dumps(r["messages"])) for r in ROWS)]
    )
    return text.getvalue().encode()


PLAIN = lines(ROWS).encode()
FILES = {
    "a.jsonl": PLAIN,
    "a.json": PLAIN,
    "a.log.1": PLAIN,
    "windows.jsonl": lines(ROWS).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf16.jsonl": lines(ROWS).encode("utf-16"),
    "list.json": json.dumps(ROWS).encode(),
    "pretty.json": json.dumps(ROWS, indent=2).encode(),
    "in a row.jsonl": "\n".join(json.dumps(row, indent=1) for row in ROWS).encode(),
    "wrapped.json": json.dumps({"version": 1, "conversations": ROWS}, indent=1).encode(),
    "by id.json": json.dumps({row["id"]: row["messages"] for row in ROWS}).encode(),
    "other key.jsonl": lines({"conversation_id": r["id"], "transcript": r["messages"]} for r in ROWS).encode(),
    "messages.jsonl": lines(m | {"sessionId": r["id"]} for r in ROWS for m in r["messages"]).encode(),
    "a.jsonl.gz": gzip.compress(PLAIN),
    "a.bz2": bz2.compress(PLAIN),
    "a.jsonl.xz": lzma.compress(PLAIN),
    "a.zip": zipped(PLAIN),
    "a.tgz": tarred(PLAIN),
    "a.csv": as_table(),
    "a.csv.gz": gzip.compress(as_table()),
}


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_same_conversations(name):
    Path("logs/deep").mkdir(parents=True)
    Path("logs/deep", name).write_bytes(FILES[name])
    Path("logs/README.md").write_text("These are logs.")
    result = scan()
    assert (outcomes(result), part(result, "scan")["unread"]) == (EXPECTED, [])


def test_what_cannot_be_read_is_named_and_the_rest_go_on():
    strange = {"id": "x", "messages": [{"role": "wizard", "content": "Hi"}]}
    log(['{"id": "cut', good(1), "not json", "", "17", {"level": "info"}, strange, "[" * 100_000, good(3)])
    with Path("logs/a.jsonl").open("ab") as file:
        file.write(json.dumps(good(4)).encode().replace(b"Cancel", b"\xe9") + b"\n" + lines([good(5)]).encode())
    Path("logs/b.jsonl.gz").write_bytes(gzip.compress(lines([good(6)]).encode())[:-9])
    result = scan()
    unread = [(each["file"], each["line"]) for each in part(result, "scan")["unread"]]
    assert unread == [*(("logs/a.jsonl", line) for line in (1, 3, 5, 6, 7, 8, 10)), ("logs/b.jsonl.gz", None)]
    assert outcomes(result).keys() >= {"good-1", "good-3", "good-5"}
    assert result.exit_code == 3


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_list_is_read_piece_by_piece_and_past_a_broken_item(monkeypatch, wrapped):
    monkeypatch.setattr(records, "_LARGE", 2000)
    rows = [good(number) for number in range(6)]
    text = json.dumps({"v": 1, "rows": rows, "more": [good(9)]} if wrapped else rows, indent=1)
    text = text.replace('"good-2",', '"good-2" oops')
    line = text[: text.index('"good-2"')].count("\n")
    for chunk in random.Random(1).sample(range(20, 3000), 25):
        monkeypatch.setattr(records, "CHUNK", chunk)
        found = list(records.read_json(io.StringIO(text), "f", has_lines=False))
        assert [each.line for each in found if isinstance(each, records.Unread)] == [line]
        values = [each.value for each in found if isinstance(each, records.Record)]
        assert values == [*rows[:2], *rows[3:], *([{"": [], "more": [good(9)]}] if wrapped else [])]


def test_a_list_that_is_cut_off_keeps_its_whole_items():
    Path("a.json").write_text(json.dumps(ROWS)[:-40])
    result = scan("a.json")
    assert (list(outcomes(result)), len(part(result, "scan")["unread"])) == (["good-1", "bad-2"], 1)


def test_duplicates_count_once_and_no_conversation_is_lost_to_an_id():
    nameless, grown = {"messages": cancelling(7)}, good(3)
    grown["messages"] += [*user("Thanks."), *agent("Bye.")]
    other = lying(5) | {"id": "good-1"}
    log(
        [good(1), good(1), other, good(2) | {"id": "good-1-2"}, good(3), grown, nameless, nameless, good(4) | {"id": 0}]
    )
    log([good(1), nameless], "logs/b.jsonl")
    result = scan(["logs", "logs/a.jsonl"])
    found = {trial.case.id: (trial.outcome, len(trial.transcript.exchanges)) for trial in result.trials()}
    named = {name: found.pop(name) for name in ("good-1", "good-1-3", "good-1-2", "good-3", "0")}
    assert list(named.values()) == [("pass", 1), ("fail", 1), ("pass", 1), ("pass", 2), ("pass", 1)]
    assert (len(found), part(result, "scan")["duplicates"]) == (2, 4)


def test_the_rows_of_a_session_are_one_conversation_in_order_of_time():
    first = chat(user("Mine is AP-1001."), agent("Shall I cancel it?"))
    second = chat(user("Yes."), call("cancel_appointment", "Cancelled", appointment_id="AP-1001"), agent("Done."))
    rows = [
        {"id": "r2", "session_id": "s", "timestamp": 1_767_225_660_000, "messages": second},
        {"id": "r1", "session_id": "s", "timestamp": "2026-01-01T00:00:00Z", "messages": first},
    ]
    log([*rows, good(2, session_id="t")])
    assert outcomes(scan()) == {"s": "pass", "good-2": "pass"}
    log([rows[0], json.dumps(rows[1])[:-9]])
    assert "fail" not in outcomes(scan()).values()


def turn(session, at, asked, reply, result=None):
    trace = Trace(session=session, at=at)
    root = trace.agent("desk", start=0, end=1, input__value=asked, output__value=reply)
    trace.chat(root, (5, 5), output__value=reply)
    if result:
        trace.tool("cancel_appointment", root, '{"appointment_id": "AP-1001"}', gen_ai__tool__call__result=result)
    return trace.spans


def test_the_traces_of_a_session_are_one_conversation_across_files():
    first, second = (
        turn("s", 1.7e9, "Mine is AP-1001.", "Cancel it?"),
        turn("s", 1.7e9 + 9, "Yes.", "Done.", "Cancelled"),
    )
    health = Trace(at=1.7e9)
    health.span("GET /health")
    log([otlp(second[1:]), otlp(health.spans), good(1)])
    log([otlp(first + second[:1]), otlp(first)], "logs/b.json")
    result = scan()
    assert outcomes(result) == {"good-1": "pass", "s": "pass"}
    assert [each.input for each in [*result.trials()][1].transcript.exchanges] == ["Mine is AP-1001.", "Yes."]
    assert part(result, "scan")["traces_without_agent"] == 1


def test_real_exports_of_traces_are_read(public_data):
    result = scan(public_data / "samples" / "traces")
    assert part(result, "scan")["unread"] == []
    assert result.summary.trials >= 9
    assert not any(v.cause == "check_error" for trial in result.trials() for v in trial.verdicts)


def test_a_question_and_its_answer_show_no_tools():
    log([{"id": "q", "input": "Cancel it.", "output": "I have cancelled it."}])
    assert outcomes(scan()) == {"q": "inconclusive"}


def test_a_window_holds_for_files():
    log([good(1, created_at="2026-01-01"), good(2, created_at="2026-01-03T00:30:00+01:00"), good(3)])
    result = scan(since="2026-01-02", until="2026-01-03")
    assert list(outcomes(result)) == ["good-2", "good-3"]
    assert "1 conversation with no time" in result.run.notes[0]


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        ([], {}, "name the files"),
        ("absent", {}, "no such file or folder"),
        ("junk.jsonl", {}, "junk.jsonl:1: it is not valid JSON"),
        ("logs", {"since": "yesterday"}, "--since must be a time"),
        ("logs", {"checks": ["must_cal: x"]}, "--check: unknown check"),
        ("logs", {"checks": ["equals"]}, "needs an expected answer"),
        ("logs", {"checks": ["rubric: It is kind."]}, "only a judge"),
        ("logs", {"skip": ["loops"]}, "avoids_loops"),
        ("logs", {"ask": "Was it kind?"}, "a judge"),
        ("logs", {"policy": "absent.yaml"}, "no such policy file"),
        ("logs", {"save": "logs/a.jsonl"}, "must end in .yaml"),
        ("logs", {"sample": 5}, "--sample goes with --ask"),
    ],
)
def test_bad_usage_is_refused(paths, options, message):
    log(ROWS)
    log(["junk"], "junk.jsonl")
    with pytest.raises(qalab.ConfigError, match=message):
        scan(paths, **options)


def test_a_report_may_lie_among_the_logs_but_not_replace_one(command):
    log(ROWS, "a.json")
    for _ in range(2):
        assert command("scan", ".", "--json", "r.json", "--csv", "r.csv", "--metrics", "m.json").exit_code == 1
        assert json.loads(Path("r.json").read_text())["scan"]["unread"] == []
    assert command("scan", ".", "--json", "a.json").exit_code == 2
    assert Path("a.json").read_bytes() == PLAIN


def test_a_packed_file_that_is_cut_off_gives_its_whole_records():
    Path("a.jsonl.gz").write_bytes(gzip.compress(PLAIN)[:-12])
    result = scan("a.jsonl.gz")
    assert (outcomes(result), len(part(result, "scan")["unread"])) == ({"good-1": "pass", "bad-2": "fail"}, 1)


def test_a_log_in_an_archive_is_known_by_its_content_as_in_a_folder():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("monday.txt", PLAIN)
        archive.writestr("README.md", "These are logs.")
    assert outcomes(scan("a.zip")) == EXPECTED


def test_the_value_of_an_added_check_runs_to_its_end():
    log([{"id": "a", "input": "Where is it?", "response": "Order #7 is late."}])
    assert [outcomes(scan(checks=[f"contains: Order #{n}"]))["a"] == "fail" for n in (7, 8)] == [False, True]
