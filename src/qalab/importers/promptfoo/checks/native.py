"""The promptfoo assertions that one of our own checks can stand for."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.codec import as_text, encode

Assertion = Mapping[str, Any]

_SAME = {"contains": "contains", "icontains": "icontains", "llm-rubric": "rubric"}
BUDGETS = {"latency": "max_latency_ms", "cost": "max_total_cost_usd"}
_JAVASCRIPT_ONLY = {"$": r"\Z", "[^]": r"[\s\S]"} | {rf"\{kind}": rf"(?a:\{kind})" for kind in "wWdDbB"}
"""JavaScript's `$` does not match before a last line break, and its words and digits are ASCII."""
_IN_A_CLASS = {r"\w": "A-Za-z0-9_", r"\d": "0-9"}
_JAVASCRIPT_PART = re.compile(r"\\k<(\w+)>|\\.|\[(?:\\.|[^]])*]|\$")
_ITEM = re.compile(r'\s*"((?:\\.|""|[^"\\])*+)"\s*(?:,|\Z)|([^,]+)', re.DOTALL)
_THRESHOLD = "Score this from 0 to 1, or on the scale given above. It holds only at a score of {:g} or more."
"""Our judge answers yes or no, so it is told the threshold."""
_TEXT_TYPES = ("contains", "icontains", "contains-all", "contains-any")


def rubrics() -> dict[str, str]:
    wordings: dict[str, str] = packaged_yaml("qalab.importers.promptfoo.checks", "rubrics.yaml")
    return wordings


def base_type(assertion: Assertion) -> str:
    return str(assertion["type"]).removeprefix("not-").removesuffix(":cosine")


def as_list(value: Any) -> list[str]:
    """A list, or a text with commas between its items."""
    if isinstance(value, list):
        return list(map(as_text, value))
    items = _ITEM.findall(as_text(value))
    return list(filter(None, (re.sub(r'\\(["\\])|"(")', r"\1\2", quoted) or bare.strip() for quoted, bare in items)))


def is_read_alike(assertion: Assertion) -> bool:
    """Whether the check that stands for it gives promptfoo's verdict unaided.

    Ours take composed and decomposed accents as alike, and ß as ss. They know no formats, nor a vendor's scale.
    """
    kind, text = base_type(assertion), encode(assertion.get("value"))
    if kind in _TEXT_TYPES:
        return text.isascii() and not (kind == "icontains" and "ss" in text.lower()) and "meant" not in assertion
    if kind == "regex":
        return text.isascii() and not re.search(r"\\[upx]", text)
    if kind == "is-json":
        return not re.search('"(format|nullable)":', text)
    return kind not in ("similar", "context-faithfulness")


def as_native(assertion: Assertion) -> tuple[str, Any, bool] | None:
    """The check's name, its value, and whether it is negated."""
    kind, value, negated = base_type(assertion), assertion.get("value"), assertion["type"].startswith("not-")
    if kind == "trajectory:tool-used" and (names := _tools(value)):
        return "must_not_call" if negated else "must_call", names, False
    found = _tool_check(kind, value) if kind.startswith("trajectory:tool") else _check(kind, value, assertion)
    if found and found[0] == "rubric" and (least := assertion.get("threshold")):
        found = "rubric", f"{found[1]}\n{_THRESHOLD.format(least)}"
    return found and (*found, negated)


def _check(kind: str, value: Any, assertion: Assertion) -> tuple[str, Any] | None:
    if kind in _SAME:
        return _SAME[kind], as_text(value)
    if kind == "similar":
        return "similar", {"text": value, "threshold": assertion.get("threshold", 0.75)}
    if kind == "context-faithfulness":
        return "grounded", None
    if kind in BUDGETS:
        limit = assertion.get("threshold", 0)
        return BUDGETS[kind], max(int(limit), 1) if kind == "latency" else limit
    if kind in ("contains-all", "contains-any"):
        return kind.replace("-", "_"), as_list(value)
    if kind == "is-json":
        return ("json_schema", value) if value else ("is_json", None)
    if kind == "regex":
        return "regex", _JAVASCRIPT_PART.sub(_as_python, as_text(value))
    if kind in rubrics():
        value = value.get("goal", value) if isinstance(value, dict) else value
        return "rubric", rubrics()[kind].format("; ".join(as_list(value if isinstance(value, list) else [value])))
    return None


def _as_python(part: re.Match[str]) -> str:
    if part[0].startswith("[") and part[0] != "[^]":
        return re.sub(r"\\.", lambda escape: _IN_A_CLASS.get(escape[0], escape[0]), part[0])
    return f"(?P={part[1]})" if part[1] else _JAVASCRIPT_ONLY.get(part[0], part[0])


def _tools(value: Any) -> list[str] | None:
    """None unless each entry is a plain name: our checks take no patterns or counts."""
    entries = value if isinstance(value, list) else [value]
    names = [each["name"] if isinstance(each, dict) and each.keys() == {"name"} else each for each in entries]
    return names if all(isinstance(name, str) and not re.search("[*?]", name) for name in names) else None


def _tool_check(kind: str, value: Any) -> tuple[str, Any] | None:
    keys = dict(value) if isinstance(value, dict) else {"steps": value}
    mode = keys.pop("mode", None)
    if kind == "trajectory:tool-sequence" and mode in (None, "in_order") and (names := _tools(keys.get("steps"))):
        return "must_call_in_order", names
    arguments = keys.pop("args", None) or keys.pop("arguments", None)
    if kind == "trajectory:tool-args-match" and mode in (None, "partial") and (names := _tools(keys)):
        return "must_call_with_args", [{"tool_name": names[0], "args": arguments}]
    return None
