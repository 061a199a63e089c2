import pytest

from qalab import ConfigError
from qalab.core.suite import Tool
from qalab.suites.mock_tools import load_tools

FUNCTION = {"name": "ping", "description": "Ping.", "parameters": {"type": "object", "maxProperties": 1}}
OURS = {"result": {"ms": 4}, "changes": False}


@pytest.mark.parametrize(
    "content",
    [
        [FUNCTION | OURS],
        [{"type": "function", "function": FUNCTION, **OURS}],
        [{"type": "function", "function": FUNCTION | OURS | {"strict": None}}],
        {"tools": [{"type": "function", **FUNCTION, **OURS}]},
    ],
)
def test_openais_shapes_all_read_alike(write, content):
    assert load_tools(write("tools.json", content)) == (Tool(**FUNCTION, **OURS),)


def test_whether_a_tool_changes_things_is_guessed_from_its_name(write):
    tools = load_tools(write("tools.yaml", "- name: get_order\n- name: cancel_order\n"))
    assert [tool.changes for tool in tools] == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", ":1: the tools file holds no tools"),
        ("- ping", ":1: expected a function definition"),
        ("- name: a\n- description: b", ":2: name: is required"),
        ("- name: a\n- name: a", ":2: two tools are named 'a'"),
        ("- name: a\n  results: 1", ":2: unknown key 'results'. Did you mean 'result'?"),
    ],
)
def test_a_bad_tools_file_is_named_with_its_line(write, text, message):
    with pytest.raises(ConfigError) as raised:
        load_tools(write("tools.yaml", text))
    assert f"tools.yaml{message}" in str(raised.value)
