"""Reads what other tools' rows expect of a reply: right answers, choices and evaluators."""

from __future__ import annotations

import re
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

from qalab.config.forms import typed
from qalab.core.codec import as_text
from qalab.core.json_data import as_json, dig
from qalab.suites.cells import as_list
from qalab.suites.columns import plain, value_of
from qalab.suites.unsupported import UNSUPPORTED

_LISTS_OF_ANSWERS = frozenset(
    map(plain, "target ideal ground_truth ground_truths answers reference expected_answer reference_answer".split())
)
_ANSWER_KEYS = frozenset(
    map(plain, "answer output text content response result reference expected expected_output ground_truth".split())
)
_UNCHECKED = ("final_session_state", "reference_topics")
_COLUMNS = frozenset(map(plain, ("choices", "options", "a", "evaluators", "rubrics", *_UNCHECKED)))


@lru_cache(maxsize=64)
def holds_expectations(columns: tuple[str, ...]) -> bool:
    """Whether `add_expectations` reads any of these columns. They stay metadata too."""
    return not _COLUMNS.isdisjoint(map(plain, columns))


def add_checks(fields: dict[str, Any], checks: list[Any]) -> None:
    if checks:
        own = fields.get("checks", [])
        fields["checks"] = [*(own if isinstance(own, list) else [own]), *checks]


def drop(fields: dict[str, Any], what: str) -> None:
    """An expectation that cannot be checked leaves its case inconclusive."""
    add_checks(fields, [{UNSUPPORTED: what}])


def read_answers(fields: dict[str, Any], column: str) -> None:
    """Take the right answers out of a list or an object. Under our own name, such a value is the JSON expected."""
    given, name = fields["expected"], plain(column)
    if name == "expected":
        return
    if isinstance(given, str):
        given = as_list(given) if name in _LISTS_OF_ANSWERS and given.startswith("[") else as_json(given)
    answers = given if name in _LISTS_OF_ANSWERS else None
    if isinstance(given, dict) and (inner := _inner_answer(given)):
        answer, rest = inner
        # An agent may as well reply with the whole object.
        answers = answer if isinstance(answer, list) and name in _LISTS_OF_ANSWERS else [answer, as_text(typed(given))]
        if rest:
            drop(fields, f"{', '.join(rest)} in {column}, beside the answer")
    if isinstance(answers, list):
        fields["expected"], *others = answers or [None]
        if others:
            fields["alternatives"] = others


def _inner_answer(given: dict[str, Any]) -> tuple[Any, list[str]] | None:
    """The answer, and the other keys that expect something."""
    if isinstance(messages := given.get("messages"), list) and messages and isinstance(messages[-1], dict):
        return _inner_answer(messages[-1])
    if isinstance(text := dig(given, "parts", 0, "text"), str):
        return text, []
    key = next((key for key in given if plain(key) in _ANSWER_KEYS and not isinstance(given[key], dict)), None)
    rest = [name for name, value in given.items() if value and name not in (key, "role", "type", "id", "answer_start")]
    return None if key is None else (given[key], rest)


def add_expectations(fields: dict[str, Any], others: dict[str, Any]) -> None:
    """`others` are the row's columns that fill no field."""
    if (expected := fields.get("expected")) is not None:
        # Columns named A and B may as well be a sum's terms.
        lettered = others if re.fullmatch(r"[A-Za-z]", as_text(expected).strip()) else None
        if choices := _choices(value_of(others, "choices", "options") or lettered):
            _offer(fields, choices)
    if isinstance(evaluators := value_of(others, "evaluators"), list):
        add_checks(fields, [check for each in evaluators for check in _evaluator(each)])
    add_checks(fields, rubric_checks(value_of(others, "rubrics")))
    for name in _UNCHECKED:
        if value_of(others, name):
            drop(fields, f"the column {name}")


def rubric_checks(rubrics: Any) -> list[dict[str, str]]:
    """ADK lists properties that must hold. ragas describes the scores of a scale, with no mark to pass."""
    if not isinstance(rubrics, list):
        return [{UNSUPPORTED: "rubrics that describe a scale of scores"}] if isinstance(rubrics, dict) else []
    texts = [
        dig(each, "rubric_content", "text_property") or dig(each, "rubricContent", "textProperty") for each in rubrics
    ]
    return [{"rubric": text} if text else {UNSUPPORTED: "a rubric of this form"} for text in texts]


def _choices(given: Any) -> dict[str, str]:
    """Each choice by its label."""
    if isinstance(given, str):
        given = as_list(given) or given.split("\n" if "\n" in given else ",")
    if isinstance(given, dict) and isinstance(given.get("text"), list):
        given = dict(zip(given.get("label") or ascii_uppercase, given["text"], strict=False))
    if isinstance(given, list):
        given = dict(zip(ascii_uppercase, given, strict=False))
    lettered = {str(label).strip().upper(): text for label, text in given.items()} if isinstance(given, dict) else {}
    choices = {letter: as_text(lettered[letter]).strip() for letter in ascii_uppercase if letter in lettered}
    return choices if {"A", "B"} <= choices.keys() else {}


def _offer(fields: dict[str, Any], choices: dict[str, str]) -> None:
    """Show the choices, and check the pick. Nearly any reply contains a letter, so the suite's checks will not do."""
    targets = [as_text(each).strip() for each in (fields["expected"], *fields.get("alternatives", ()))]
    letters = [letter for target in targets for letter in re.split(r"[\s,()]+", target.upper()) if letter]
    lines = [f"{letter}) {text}" for letter, text in choices.items()]
    if letters and set(letters) <= choices.keys():
        in_words = ", ".join(choices[letter] for letter in letters)
        fields["expected"], fields["alternatives"] = ", ".join(letters), [] if in_words in choices else [in_words]
        pick = "the letter of your choice" if len(letters) == 1 else "the letters of all that are right"
        lines += ["", f"End with 'ANSWER: ' and {pick}."]
        add_checks(fields, [] if "checks" in fields else ["gives_answer"])
    elif targets[0] in choices.values():
        lines = ["Choose one of these:", *(f"- {text}" for text in choices.values())]
    elif targets[0] in map(str, range(len(choices) + 1)):
        del fields["expected"]
        drop(fields, "a right choice given as a number, which may count from 0 or from 1. Give its letter")
    else:
        return
    question = fields.get("input")
    if isinstance(question, str) and "response" not in fields:
        is_offered = re.search(r"\bA[).:]", question) and all(text in question for text in choices.values())
        fields["input"] = question if is_offered else "\n".join([question, "", *lines])
    elif "turns" in fields:
        drop(fields, "choices beside a conversation. Write them into its last message")


def _evaluator(spec: Any) -> list[Any]:
    """One of pydantic-evals: a name, or a name with its first argument, or with a mapping of them."""
    name, given = next(iter(spec.items())) if isinstance(spec, dict) and len(spec) == 1 else (as_text(spec), None)
    first = {"LLMJudge": "rubric", "MaxDuration": "seconds", "IsInstance": "type_name"}.get(name, "value")
    arguments = given if isinstance(given, dict) and first in given else {first: given}
    value = arguments[first]
    if name == "EqualsExpected":
        return ["equals"]
    if name == "IsInstance" and value == "str":
        return []
    if name == "MaxDuration" and isinstance(seconds := typed(value), int | float):
        return [{"max_latency_ms": max(round(seconds * 1000), 1)}]
    contains = "icontains" if typed(arguments.get("case_sensitive")) is False else "contains"
    check = {"Equals": "equals", "Contains": contains, "LLMJudge": "rubric"}.get(name)
    return [{check: value} if check and value and isinstance(value, str) else {UNSUPPORTED: f"the evaluator {name}"}]
