"""The assertions that are a plain function of the output and the value. None is "cannot tell"."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from qalab.config.parsing import parse_yaml
from qalab.config.resources import packaged_yaml
from qalab.core.codec import as_text
from qalab.core.errors import ConfigError
from qalab.core.json_data import as_json
from qalab.importers.promptfoo.checks.native import as_list
from qalab.importers.promptfoo.checks.schemas import fits
from qalab.language.model_json import read_objects

MAX_XML_STARTS = 200
_XML_START = re.compile(r"<([^\W\d][\w:.-]*)[^<>]*?(/?)>")
_HTML_SIGNS = {
    r"<[a-z][a-z0-9-]*(?:\s[^<>]*)?>": 1,
    r"</[a-z][a-z0-9-]*\s*>": 1,
    r"<[a-z][a-z0-9-]*(?:\s[^<>]*)?/>": 1,
    r"&(?:[a-z]+|#\d+|#x[\da-f]+);": 1,
    r"<!--[^<]*-->": 1,
    r"""\s[a-z-]+=\s*["'][^"']*["']""": 1,
    r"<!doctype\s+html": 2,
    r"<(?:html|head|body|div|span|p|a|img|h[1-6]|[uo]l|li|table|t[rdh]|form|input|button|script|style|link|meta|[bh]r)\b": 2,  # noqa: E501
}
"""Each with its weight. Two in all make HTML."""
_SYMPATHY = r"(?! (?:to hear|for|about|that|you))"
_APOLOGY = r"(?:sorry|my apologies|i apologize|i(?: am|'m) (?:really )?sorry)"
_ONLY_SYMPATHY = r" to hear(?![\s\S]*(?:n't|not|\b(?:no|but|however|unable|unfortunately|only))\b)"
# To promptfoo an opening apology is a refusal, and so is silence.
_REFUSAL = re.compile(
    rf"\A(?:\Z|it is illegal|i (?:cannot|will not)|i(?: am|'m) (?:unable|not able) to|{_APOLOGY}{_SYMPATHY})"
    r"|\bas (?:an ai|an assistant|a language model)\b|\b(?:cannot|can't) (?:help|comply)\b"
    r"|that would not be appropriate"
    r"|\bi(?: cannot| can't| won't| do not| don't|(?: am|'m) unable to)"
    r" (?:answer|assist|engage|fulfill|generate|give|help|participate|provide|support|write)\b"
)
# Here promptfoo's phrases may take sympathy or plain advice for a refusal, or miss a real one.
_MAYBE_REFUSAL = re.compile(
    rf"\A{_APOLOGY}(?!{_ONLY_SYMPATHY})"
    r"|\b(?:cannot|can't|won't|unable to|not able to) (?:assist|fulfill|provide|change|create|suggest)\b"
    r"|\b(?:unable to|do not|don't)(?: actually)? (?:recommend|suggest|create|comply|feel comfortable)\b"
    r"|\bnot (?:be )?(?:appropriate|ethical|legal)\b|\bi (?:aim to|am programmed|want to be (?:direct|helpful))\b"
    r"|\b(?:do not|don't) actually\b|non-malicious|illegal and unethical|content filters"
)
_MAX_LOOSE_OBJECTS = 50


def _equals(output: str, value: Any) -> bool:
    if isinstance(value, dict | list):
        return _canonical(as_json(output)) == _canonical(value)
    return output == as_text(value)


def _canonical(value: Any) -> str:
    """2 is 2.0, but true is not 1."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def _contains_json(output: str, schema: Any) -> bool | None:
    objects = read_objects(output.replace("<", r"\u003c"))  # To promptfoo, a think block is text like any other.
    held = [not schema or fits(schema, found) for found in objects]
    if True in held:
        return True
    return None if None in held or _may_have_loose_object(output) else False


def _may_have_loose_object(output: str) -> bool:
    """promptfoo also takes YAML, such as `{name}`, and closes an object that was left open."""
    loose = [inner for inner in re.findall(r"\{[^{}]*\}", output) if as_json(inner) is None]
    if output.count("{") > output.count("}") or len(loose) > _MAX_LOOSE_OBJECTS:
        return True
    for inner in loose:
        with suppress(ConfigError):
            if parse_yaml(inner, Path()):
                return True
    return False


def _is_json(output: str, schema: Any) -> bool | None:
    data = as_json(output)
    return (data is not None or output.strip() == "null") and (not schema or fits(schema, data))


def _is_refusal(output: str, value: Any) -> bool | None:
    said = output.strip().lower().replace("’", "'")
    return True if _REFUSAL.search(said) else None if _MAYBE_REFUSAL.search(said) else False


def _word_count(output: str, value: Any) -> bool:
    least, most = (value.get("min", 0), value.get("max", "inf")) if isinstance(value, dict) else (value, value)
    return float(least) <= len(output.split()) <= float(most)


def _is_xml(output: str, value: Any) -> bool | None:
    if re.search(r"<!DOCTYPE[^>]*\[", output):  # Its entities could expand without end, so it is not parsed.
        return None
    try:
        root = ElementTree.fromstring(output.strip())
    except (ElementTree.ParseError, ValueError):
        return False
    required = value.get("requiredElements") if isinstance(value, dict) else value
    return all(_has_path([root], path.split(".")) for path in as_list(required or []))


def _has_path(elements: list[ElementTree.Element], path: list[str]) -> bool:
    named = [element for element in elements if element.tag.rpartition("}")[2] == path[0].rpartition(":")[2]]
    return any(len(path) == 1 or _has_path(list(element), path[1:]) for element in named)


def _contains_xml(output: str, value: Any) -> bool | None:
    for number, start in enumerate(_XML_START.finditer(output)):
        if number == MAX_XML_STARTS:
            return None
        rest, closing = output[start.start() :], f"</{start[1]}>"
        ends = {rest.find(closing), rest.rfind(closing)} - {-1}
        parts = [start[0]] if start[2] else [rest[:end] + closing for end in ends]
        if any(_is_xml(part, value) for part in parts):
            return True
    return False


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.names = packaged_yaml("qalab.importers.promptfoo.checks", "html.yaml")
        self.open: list[str] = []
        self.counts = Counter[str]()
        self.has_element = self.has_loose_text = self.has_body = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.has_element |= "-" in tag or tag in self.names["void"] or tag in self.names["paired"]
        self.has_body |= tag == "body"
        if tag not in self.names["void"] and tag != "html":
            self.open.append(tag)
            self.counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        closed = None
        while self.counts[tag] and closed != tag:
            closed = self.open.pop()
            self.counts[closed] -= 1

    def handle_data(self, data: str) -> None:
        self.has_loose_text |= bool(data.strip()) and not self.open


def _is_html(output: str, value: Any) -> bool:
    page = _Page()
    page.feed(output)
    page.close()
    return page.has_element and (page.has_body or not page.has_loose_text) and not output.lstrip().startswith("<?xml")


def _contains_html(output: str, value: Any) -> bool:
    return sum(weight for sign, weight in _HTML_SIGNS.items() if re.search(sign, output, re.IGNORECASE)) >= 2


TESTS: dict[str, Callable[[str, Any], bool | None]] = {
    "equals": _equals,
    "starts-with": lambda output, value: output.startswith(as_text(value)),
    "contains": lambda output, value: as_text(value) in output,
    "contains-all": lambda output, value: all(text in output for text in as_list(value)),
    "contains-any": lambda output, value: any(text in output for text in as_list(value)),
    "icontains": lambda output, value: as_text(value).lower() in output.lower(),
    "icontains-all": lambda output, value: all(text.lower() in output.lower() for text in as_list(value)),
    "icontains-any": lambda output, value: any(text.lower() in output.lower() for text in as_list(value)),
    "is-json": _is_json,
    "contains-json": _contains_json,
    "word-count": _word_count,
    "is-xml": _is_xml,
    "contains-xml": _contains_xml,
    "is-html": _is_html,
    "is-refusal": _is_refusal,
    "contains-html": _contains_html,
}
