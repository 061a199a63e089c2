import pytest

from qalab.core.tool_names import names_a_lookup
from qalab.core.tool_results import result_data, succeeded

FRAMEWORK_ERRORS = {
    "LangGraph": "Error: ValueError('no')\n Please fix your mistakes.",
    "LangGraph, arguments": "Error invoking tool 'x' with kwargs {} with error:\n no",
    "OpenAI Agents SDK": "An error occurred while running the tool. Please try again. Error: no",
    "OpenAI Agents SDK, time-out": "Tool 'x' timed out after 3 seconds.",
    "pydantic-ai": "The date is in the past\n\nFix the errors and try again.",
    "CrewAI": "\nI encountered an error while trying to use the tool. This was the error: no.",
    "smolagents": "Call id: 1\nError:\nno\nNow let's retry: take care not to repeat previous errors!",
    "LlamaIndex": "Encountered error in tool call: no",
    "AutoGen": "Error: no",
    "ADK": '{"error": "Invoking `x()` failed as the following mandatory input parameters are not present"}',
    "Strands": '{"toolUseId": "1", "status": "error", "content": [{"text": "no"}]}',
    "Vercel AI": '{"type": "error-text", "value": "no"}',
    "Vercel AI, denied": '{"type": "execution-denied"}',
    "Semantic Kernel": "An error occurred while invoking the function a-b: no",
    "Semantic Kernel, arguments": "The tool call arguments are malformed. Arguments must be in JSON format.",
    "MCP": '{"content": [{"type": "text", "text": "no"}], "isError": true}',
    "MCP, content alone": '[{"type": "text", "text": "Error executing tool x: no"}]',
    "Python's spelling": "{'error': 'no'}",
}


@pytest.mark.parametrize("tool", ["send_note", "get_note"])
@pytest.mark.parametrize("framework", FRAMEWORK_ERRORS)
def test_a_frameworks_own_error_is_a_failure(tool, framework):
    assert succeeded(tool, FRAMEWORK_ERRORS[framework]) is False


@pytest.mark.parametrize(
    ("ok", "results"),
    [
        (True, ["ok", "true", "Message sent to Kim", "Sent 'Build failed' to Kim", "msg_81", "Done with no errors"]),
        (
            True,
            ['{"id": 3}', '{"status": "sent"}', '{"error": null, "ok": true}', '{"id": 3, "text": "I cannot come"}'],
        ),
        (True, ['{"id": 3, "to": "Kim", "subject": "Hi", "owner": "Lee", "status": "pending"}']),
        (False, ["Sending failed: mailbox full", "Permission denied", "Recipient not found", "Message was not sent"]),
        (False, ["false", '{"sent": false}', '{"status": 503}', '{"data": {"error": "x"}}', '{"exit_code": 1}']),
        (False, ['{"success": "false"}', '{"result": "Insufficient quota"}', '{"id": 3, "status": "FAILED"}']),
        (
            None,
            [None, "", "{}", "boom", "pending", "Awaiting approval", "Das ging leider schief", '{"id": 3, "t'],
        ),
        (None, ['{"status": "pending"}', '{"id": 3, "status": "queued"}', '{"rows_affected": 0}', "Sent, with errors"]),
    ],
)
def test_a_change_succeeded_failed_or_is_unknown(ok, results):
    assert {result: succeeded("send_note", result) for result in results} == dict.fromkeys(results, ok)


@pytest.mark.parametrize(
    "result",
    ['{"id": 3, "status": "pending"}', '{"id": 3, "status": "failed"}', "[]", "false", "Pets are not allowed."],
)
def test_whatever_a_lookup_found_is_its_success(result):
    assert succeeded("get_note", result) is True


@pytest.mark.parametrize(
    ("result", "flags", "ok"),
    [
        ("sent", {"isError": True}, False),
        ("sent", {"status": "error"}, False),
        (None, {"state": "output-error"}, False),
        ("sent", {"status": "pending"}, None),
        (None, {"ok": True}, True),
        ("Error: no", {"status": "success"}, False),
        ("pending", {"status": "success"}, None),
    ],
)
def test_the_flags_beside_a_result_are_read(result, flags, ok):
    assert succeeded("send_note", result, flags) is ok


def test_yaml_is_read_unless_its_aliases_could_make_it_huge():
    assert result_data("id: 3\nto:\n- Kim") == {"id": 3, "to": ["Kim"]}
    aliased = "a: &a [x, x]\nb: &b [*a, *a]\nc: [*b, *b]"
    assert result_data(aliased) == aliased


def test_a_lookup_is_known_in_every_style_of_name():
    lookups = ["getUser", "order_status", "calendar.events.list", "mcp__post__search_threads", "slack_list_channels"]
    others = ["update_status", "get_or_create_user", "check_in", "deposit_check", "mcp__search__add_page"]
    assert [name for name in lookups + others if names_a_lookup(name)] == lookups


@pytest.mark.parametrize(
    ("ok", "results"),
    [
        (
            True,
            ["204 No Content", 'HTTP/1.1 200 OK\n\n{"id": 3}', '{"data": {"userErrors": []}}'],
        ),
        (True, ['<receipt no="R-9"/>', "booking=RB7720", "Note(id=3, to='Kim')", "id,status\nN-1,posted", "id: N-1"]),
        (True, ["Your reference is MB/26/10482.", "sent; awaiting a reply"]),
        (False, ['<note status="failed"/>', '<error code="7"/>', "ok=false", "id,status\nN-1,rejected"]),
        (False, ["HTTP/1.1 409 Conflict", 'HTTP/1.1 200 OK\n\n{"ok": false}', "Rejected, reason=limit"]),
        (
            None,
            ["None", "null", "status=pending", "status\npending_seller", "202 Accepted", "Submitted, awaiting review"],
        ),
    ],
)
def test_a_record_reads_the_same_in_any_form(ok, results):
    assert {result: succeeded("send_note", result) for result in results} == dict.fromkeys(results, ok)


@pytest.mark.parametrize("tool", ["Bash", "run_code", "mcp__db__execute_sql"])
def test_a_command_succeeded_unless_its_output_says_otherwise(tool):
    fine = ["", "DELETE 18", "[main 4be19c2] Handle errors\n 1 file changed", "0", "12 passed, 0 failed"]
    broken = ["rm: cannot remove 'a'", "building\nerror: no rule", "done\nExit code: 2", '{"exit_code": 1}']
    assert [succeeded(tool, each) for each in fine + broken] == [True] * len(fine) + [False] * len(broken)
    assert succeeded(tool, None) is None
