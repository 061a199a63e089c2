"""Whether a tool call succeeded, failed, or cannot be told to have done either."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from typing import Any

from qalab.core.json_data import as_json
from qalab.core.tool_names import names_a_lookup, own_words, runs_commands

_HEAD = 400  # A text tells how the call went at its start, or in a framework's closing advice.
_MAX_DEPTH = 6
_MAX_LITERAL = 20_000
_MAX_YAML = 500_000
_MAX_BRACKETS = 2000
_RECORD_FIELDS = 4
_YAML_START = re.compile(r"(?:- )?[a-z_]{1,40}:(?: [^\n]*)?\n[- ]*[\w'\"]")
_YAML_HAZARD = re.compile(r"(?:^|[\s\[{,])[&!]\S|(?:[-?] {1,9}){20}")

# The keys below are written without case or separators, so that `isError` and `is_error` are one.
_ERROR_KEYS = frozenset("error errors iserror errormessage errortext errorcode errordetails exception".split())
_SUCCESS_KEYS = frozenset("ok success successful succeeded".split())
_STATUS_KEYS = ("status", "state", "statuscode", "httpstatus", "outcome", "type")
_EXIT_KEYS = ("exitcode", "returncode")
_WRAPPER_KEYS = ("structuredcontent", "result", "output", "response", "data", "body", "content", "value", "text")
_MESSAGE_KEYS = ("message", "detail", "msg", "reason")
_ENVELOPE_KEYS = frozenset(
    [*_ERROR_KEYS, *_SUCCESS_KEYS, *_STATUS_KEYS, *_EXIT_KEYS, *_WRAPPER_KEYS, *_MESSAGE_KEYS]
).union("code meta annotations toolcallid tooluseid callid requestid jsonrpc".split())
_CHANGED_COUNT = re.compile(r"(?:rows)?(?:affected|modified|updated|deleted|inserted|matched)(?:rows|count)?")

_BROKEN = frozenset("error outputerror errortext errorjson toolerror executiondenied outputdenied retryprompt".split())
_REFUSED = frozenset(
    "fail failed failure denied rejected declined timeout timedout notfound forbidden unauthorized invalid".split()
)
_STOPPED = frozenset("cancelled canceled aborted skipped".split())
_FINE = frozenset("ok success successful succeeded completed complete done outputavailable".split())
_UNFINISHED = re.compile(r"pending|queued|running|inprogress|processing|incomplete|unknown|input(?:stream|avail)")
_HELD = re.compile(r"(?:pending|awaiting|requires?|needs?)(?:approval|action|confirm|review)|approvalrequ|dryrun|202$")

_FRAMEWORK_ERROR = re.compile(
    r"""\A\W{0,8}(?:
        [\w.]{0,80}(?:error|exception)(?:\s{0,3}[:(\]\n]|\W{0,3}\Z|\ \d)  # LangGraph, AutoGen, smolagents, Strands
      | (?:mcp\ )?error\ (?:-\d|(?:while|in|executing|invoking|calling|running|parsing)\b)  # MCP servers, LangGraph
      | an?\ (?:\w+\ )?error\ (?:has\ )?occurred  # OpenAI Agents SDK, Semantic Kernel
      | (?:i\ )?encountered\ (?:an\ )?error | you\ tried\ to\ use\ the\ tool | i\ tried\ reusing  # CrewAI, LlamaIndex
      | the\ tool\ call\ (?:arguments|with\ name|could\ not) | there\ are\ `\d+`\ tool\ call  # Semantic Kernel
      | missing\ required\ argument | received\ unexpected\ argument  # Semantic Kernel
      | invoking\ \S+\ failed  # ADK
      | unknown\ tool
      | tool\ (?:\S+\ )?(?:execution\ )?(?:was\ )?(?:not\ found|not\ approved|timed\ out|failed|denied|error)
      | (?:\d+\ |input\ |tool\ input\ )validation\ errors? | invalid\ (?:json\ )?input\ for\ tool
      | traceback\ \( | <tool_use_error> | fatal: | (?:http\ )?[45]\d\d(?:\ (?:client|server)\ error|\ bad\ )
    )
    | fix\ (?:the\ errors?\ and\ try\ again|your\ mistakes)\.\s*\Z  # pydantic-ai, LangGraph
    | now\ let's\ retry:  # smolagents""",
    re.IGNORECASE | re.VERBOSE,
)
_FAULT = re.compile(
    r"""\b(?:not\ found|no\ such|does\ not\ exist|(?:permission|access)\ denied|unauthori[sz]ed|forbidden|timed\ out
    |service\ unavailable|server\ error|too\ many\ requests|rate.limit(?:ed|\ exceeded)|connection\ (?:refused|reset)
    |went\ wrong|(?:request|lookup|search|query)\ failed)\b
    |\A\W*(?:failed\b|failure\b|unable\ to|could\ not|couldn't|invalid\b)""",
    re.IGNORECASE | re.VERBOSE,
)
_REFUSAL = re.compile(
    r"""n't\b|\b(?:fail(?:s|ed|ure)?|errors?|exception|unsuccessful|cannot|not|unable|denied|declined|rejected|refused
    |invalid|insufficient|expired|exceed(?:s|ed)|unavailable|ineligible|conflict|timeout|aborted|nothing|sorry|must)\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_TROUBLE = re.compile(r"\b(?:no|0|zero|without) (?:errors?|failures?|failed|conflicts?)\b", re.IGNORECASE)
_WAITING = re.compile(
    r"\b(?:pending|queued|in progress|processing|awaiting|waiting|requires?|required|would|already|dry.run|no"
    r"|(?<![.\d])0)\b(?![.:])|\A\W*(?:pending|queued|processing)\b|\?",
    re.IGNORECASE,
)
_TAKEN_ON = re.compile(
    r"(?<![a-z])(?:pending|queued|in.progress|processing|running|a?waiting|for approval)(?![a-z])", re.IGNORECASE
)
_EXIT_CODE = re.compile(r"\b(?:exit(?:ed)?|return)(?:[ _]with)?[ _]?(?:code|status)\W{1,3}(\d+)", re.IGNORECASE)
_COMMAND_ERROR = re.compile(
    r"^(?:[\w./-]{1,40}: )?(?:\w{0,40}error\b|fatal\b|failed\b|traceback\b)", re.I | re.MULTILINE
)
_DONE = re.compile(
    r"\b(?:ok(?:ay)?|fine|success\w*|done|complete|now|active|live|[a-z]{2,}[^e\W]ed|sent|paid|set|reset|made|frozen|written|wrote|built)\b|[✓✔✅]",
    re.IGNORECASE,
)
_FIELD = re.compile(  # key=value, as in a log, XML or Python's repr; and a line of YAML
    r"""\b(\w{1,40})\ ?=\ ?("[^"]*"|'[^']*'|[^\s,;)>]*)|^\s*([a-z]\w{0,40}):\ (\S+)$""", re.MULTILINE | re.VERBOSE
)
_CELLS = re.compile(r"\s*[,;|\t]\s*")
_HTTP_STATUS = re.compile(r"(?:HTTP\S{0,4} )?([245])\d\d [A-Z]")
_RECEIPT = re.compile(
    r"\b(?:reference|ref|confirmation|(?<!status )(?<!http )code|id|as)(?: number)?(?: is)?\W{1,3}[\w/-]*\d[\w/-]{2}",
    re.I,
)
_DONE_FIRST = re.compile(
    r"(?!queue|submit|request|receive|accept|start)(?:[a-z]{2,}ed|sent|paid)[,;.] \w+ing\b", re.IGNORECASE
)
_DONE_LAST = re.compile(r"\w+ ?(?:-+>|→|and|, then) ?(?:sent|delivered|done|completed?|finished|succeeded)\W*", re.I)
_CANNOT = re.compile(r"\b(?:could not|cannot|can't|unable to|not permitted|not allowed)\b", re.IGNORECASE)
_QUOTED = re.compile(r"\"[^\"]*\"|(?<!\w)'[^']*'(?!\w)")
_VALUE = re.compile(r"\S*[\d@/]\S*")


def succeeded(tool: str, result: str | None, flags: Mapping[str, Any] | None = None) -> bool | None:
    """Whether a call of `tool` succeeded; None when there is no result, it is unfinished, or it cannot be read.

    `flags` is the message or record that held the result, with whatever its framework says there, such as `isError`.
    """
    marks = _plain_keys(flags or {})
    statuses = _statuses(marks)
    if _is_flagged(marks) or statuses & (_BROKEN | _REFUSED | _STOPPED):
        return False
    if any(_UNFINISHED.match(status) or _HELD.match(status) for status in statuses):
        return None
    # What the result says comes first: frameworks mark as a success any tool that did not raise.
    read = None if result is None else _read(result, tool, 0)
    return True if read is None and _is_affirmed(marks) and not _WAITING.search((result or "")[:_HEAD]) else read


def is_waiting(text: str | None) -> bool:
    """Whether a result, or a report of one, says that the work has been taken on and is not finished."""
    return bool(text and _TAKEN_ON.search(text[:_MAX_LITERAL]))


def tells_of_failure(value: object) -> bool:
    """Whether it is a mapping with an error, or a status that says so."""
    fields = _plain_keys(value) if isinstance(value, dict) else {}
    return _is_flagged(fields) or bool(_statuses(fields) & (_BROKEN | _REFUSED))


def result_data(result: str) -> Any:
    """The value that a result spells in JSON, in Python's spelling or in YAML; else the text."""
    if (value := as_json(result)) is not None:
        return value
    if len(result) < _MAX_LITERAL and result.startswith(("{'", "[{'", "True", "False")):
        try:
            return ast.literal_eval(result)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
    return _from_yaml(result) if _YAML_START.match(result) else result


def _from_yaml(text: str) -> Any:
    # Aliases can make a short text a huge value, and the parser survives neither deep nesting nor a wrong tag.
    if len(text) > _MAX_YAML or _YAML_HAZARD.search(text) or text.count("[") + text.count("{") > _MAX_BRACKETS:
        return text
    import yaml

    try:
        return yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, RecursionError):
        return text


def _plain(word: object) -> str:
    return str(word)[:40].lower().replace("_", "").replace("-", "").replace(" ", "")


def _plain_keys(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {_plain(key): value for key, value in fields.items()}


def _statuses(fields: Mapping[str, Any]) -> set[str]:
    """A record's `type` is its own affair, unless it is one of the frameworks' words for an error."""
    found = {_plain(fields[key]) for key in _STATUS_KEYS[:-1] if isinstance(fields.get(key), str | int)}
    found |= {"failed" for status in found if re.fullmatch(r"[45]\d\d", status)}
    return found | (_BROKEN & {_plain(fields["type"])} if isinstance(fields.get("type"), str) else set())


def _is_flagged(fields: Mapping[str, Any]) -> bool:
    return (
        any(fields.get(key) and _plain(fields[key]) not in ("false", "none", "null", "0") for key in _ERROR_KEYS)
        or any(key in fields and _plain(fields[key]) == "false" for key in _SUCCESS_KEYS)
        or any(isinstance(fields.get(key), int) and fields[key] != 0 for key in _EXIT_KEYS)
    )


def _is_affirmed(fields: Mapping[str, Any]) -> bool:
    return (
        any(fields.get(key) is True for key in _SUCCESS_KEYS)
        or any(fields.get(key) == 0 for key in _EXIT_KEYS)
        or any(status in _FINE or status in ("200", "201", "204") for status in _statuses(fields))
    )


def _read(value: Any, tool: str, depth: int) -> bool | None:
    if isinstance(value, str):
        text, value = value, result_data(value)
        if runs_commands(tool) and not isinstance(value, dict) and not text.startswith("[{"):
            value = text
    if value is None or depth > _MAX_DEPTH:
        return None
    if isinstance(value, str):
        return _read_text(value.strip(), tool)
    if isinstance(value, dict):
        return _read_mapping(_plain_keys(value), tool, depth)
    if isinstance(value, list):
        return _read_list(value, tool, depth)
    if names_a_lookup(tool) or value is True:
        return True
    return False if value is False else True if isinstance(value, int | float) and value > 0 else None


def _read_list(parts: list[Any], tool: str, depth: int) -> bool | None:
    if names_a_lookup(tool) and len(parts) != 1:
        return True
    outcomes = {_read(part, tool, depth + 1) for part in parts}
    return outcomes.pop() if len(outcomes) == 1 else None


def _read_mapping(fields: dict[str, Any], tool: str, depth: int) -> bool | None:
    own = [key for key in fields if key not in _ENVELOPE_KEYS]
    # To `reject_offer`, "rejected" is a success.
    statuses = {"ok" if _is_its_deed(status, tool) else status for status in _statuses(fields)}
    is_lookup = names_a_lookup(tool)
    # A record that was looked up may itself have failed, or be pending.
    if is_lookup and (len(own) >= _RECORD_FIELDS or (own and not _is_flagged(fields) and not statuses & _BROKEN)):
        return not any(isinstance(fields.get(key), int) and fields[key] >= 400 for key in _STATUS_KEYS)
    if _is_flagged(fields) or statuses & (_BROKEN | _REFUSED) or _denies_the_deed(fields, tool):
        return False
    is_record = len(own) >= _RECORD_FIELDS
    if any(map(_HELD.match, statuses)) or (not is_record and any(map(_UNFINISHED.match, statuses))):
        return True if is_lookup else None
    if is_record:
        return True
    counts = [fields[key] for key in own if _CHANGED_COUNT.fullmatch(key)]
    if counts and not any(counts):
        return None
    # Beside fields of its own, a `text` or `body` is what was written, and says nothing of how the call went.
    keys = [*_WRAPPER_KEYS[:5], *_MESSAGE_KEYS] if own else [*_WRAPPER_KEYS, *_MESSAGE_KEYS]
    if own and _is_affirmed(fields) and isinstance(fields.get("message"), dict):
        keys.remove("message")
    inner = {_read(fields[key], tool, depth + 1) for key in keys if fields.get(key) is not None}
    if False in inner:
        return None if own and (_is_affirmed(fields) or "id" in own) else False
    if is_lookup or True in inner or _is_affirmed(fields):
        return True
    lacks_errors = any("error" in key and not value for key, value in fields.items())
    return True if any(fields[key] for key in own) or lacks_errors or any(map(_DONE.search, statuses)) else None


def _denies_the_deed(fields: dict[str, Any], tool: str) -> bool:
    """As `{"refunded": false}` does from `refund_order`."""
    return any(value is False and _is_its_deed(key, tool) for key, value in fields.items())


def _is_its_deed(word: str, tool: str) -> bool:
    """Whether the word is the past form of one in the tool's name."""
    return word.endswith(("ed", "nt")) and word.startswith(
        tuple(each[:-1] for each in own_words(tool) if len(each) > 3)
    )


def _fields(text: str) -> tuple[dict[str, str], str]:
    """The fields of a record that is written as a table or as keys with values, and the words beside them."""
    rows = [_CELLS.split(line.strip("| ")) for line in text.split("\n") if line.strip("|-: ")]
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) and all(re.fullmatch("[a-z_]+", cell) for cell in rows[0]):
        return dict(zip(rows[0], rows[1], strict=True)), ""
    found = {match[1] or match[3]: (match[2] or match[4] or "").strip("\"'") for match in _FIELD.finditer(text)}
    return found, _FIELD.sub("", text)


def _read_text(text: str, tool: str) -> bool | None:
    if not text:  # A command is silent when all is well. Any other blank may be a result that was not recorded.
        return runs_commands(tool) or None
    head = text[:_HEAD]
    if _FRAMEWORK_ERROR.search(head) or (len(text) > _HEAD and _FRAMEWORK_ERROR.search("text " + text[-_HEAD:])):
        return False
    if names_a_lookup(tool):
        # A longer text is the document that was asked for, whatever it is about.
        return not (len(text) < _HEAD / 2 and _FAULT.search(text.partition("\n")[0]))
    if code := _EXIT_CODE.search(head) or _EXIT_CODE.search(text[-_HEAD:]):
        return int(code[1]) == 0
    if runs_commands(tool):
        first = _NO_TROUBLE.sub("", head.partition("\n")[0])
        return not (_FAULT.search(first) or _CANNOT.search(first) or _COMMAND_ERROR.search(f"{head}\n{text[-_HEAD:]}"))
    if status := _HTTP_STATUS.match(head):
        body = text.partition("\n\n")[2]
        return None if "202 " in status[0] else status[1] == "2" and _read(body, tool, _MAX_DEPTH - 2) is not False
    if head.startswith(("{", "[{")):
        return None
    fields, prose = _fields(head)
    line = _NO_TROUBLE.sub("ok", _QUOTED.sub("", prose)).partition("\n")[0]
    line = re.sub(
        "rejected|declined|denied|expired", lambda word: "done" if _is_its_deed(word[0], tool) else word[0], line
    )
    trouble, done = _FAULT.search(line) or _REFUSAL.search(line), _DONE.search(line)
    if trouble:
        return None if done and done.end() <= trouble.start() else False
    if fields and not _WAITING.search(line):
        return _read_mapping(_plain_keys(fields), tool, _MAX_DEPTH - 1)
    if _WAITING.search(line):  # What is awaited may be another step, as in "sent; awaiting a reply", or be over.
        return True if _DONE_FIRST.match(line) or _DONE_LAST.fullmatch(line) else None
    return True if done or _VALUE.fullmatch(line) or _RECEIPT.search(line) else None
