"""A request in plain words, which carry the tool's action and every value as it is."""

from __future__ import annotations

import re
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.tool_names import name_words, own_words
from qalab.labs.prompt.probes.phrasing import singular, upper_first, with_article
from qalab.labs.prompt.scenarios.arguments import parameters_of
from qalab.labs.prompt.scenarios.oracle import Request
from qalab.labs.prompt.scenarios.records import Row, is_id_name, is_number, nouns
from qalab.labs.prompt.scenarios.users import User
from qalab.language.words import stem
from qalab.policy.records import ID_WORDS

_PREPOSITIONS = frozenset("from to for on at in by until".split())
_MONEY = frozenset("amount price sum total cost fee".split())


def texts() -> Any:
    return packaged_yaml("qalab.labs.prompt.scenarios", "wording.yaml")


def is_money(name: str) -> bool:
    return not _MONEY.isdisjoint(name_words(name)[-1:])


def sentence(text: str) -> str:
    """A full stop after an address could be taken for part of it."""
    return text if "@" in text.rpartition(" ")[2] else f"{text}."


def label(name: str, *, keeps_id: bool = False) -> str:
    said = name_words(name) or [name]
    if len(said) > 1 and said[-1] in ("id", "ids") and not keeps_id:
        said = [*said[:-2], said[-2] + ("s" if said[-1] == "ids" else "")]
    return " ".join(word.upper() if word in ("pin", "id") else word for word in said) + "".join(
        re.findall(r"\d+$", name)
    )


def thing(row: Row) -> str:
    """What one row of its table is called."""
    return singular(" ".join(name_words(row.table)))


def named(row: Row) -> str:
    """As in `item 7 of order A1`."""
    own = f"{thing(row)} {row.id}"
    if row.parent is None or row.parent.id is None or row.parent.is_entry:
        return own
    return f"{own} of {named(row.parent)}"


def _value(value: Any, *, is_quoted: bool = False) -> str:
    if isinstance(value, list):
        return ", ".join(_value(each) for each in value)
    if isinstance(value, dict):
        return f"({', '.join(f'{label(name)} {_value(each)}' for name, each in value.items())})"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.2f}" if round(value, 2) == value else str(value)
    return f'"{value}"' if is_quoted or (" " in str(value) and not re.match(r"\d{4}-", str(value))) else str(value)


def deed(request: Request, currency: str = "", *, is_vague: bool = False) -> str:
    """As in `refund order A1 with amount $40`, or else `refund an order with amount $40`."""
    action = own_words(request.tool.name) or [request.tool.name]
    prose = {each.name for each in parameters_of(request.tool) if each.is_free_text}
    own = str(request.subject.id) if request.subject else None
    values = sorted(request.spoken.items(), key=lambda pair: str(pair[1]) != own)
    text, joiner = re.sub(r"^get\b", "look up", " ".join(action)), "with"
    for number, (name, value) in enumerate(values):
        sign = currency if is_number(value) and is_money(name) else ""
        said, noun = sign + _value(value, is_quoted=name in prose), label(name)
        is_subject = not number and (str(value) == own or is_id_name(name))
        if (
            is_subject and request.subject and ID_WORDS.issuperset(name_words(name))
        ):  # A bare `id` does not say what of.
            name = noun = thing(request.subject) or noun
        row = request.subject if is_vague and not number else None
        unnamed = row and with_article(thing(row) or "record")
        if (first := noun.split()[0]) in _PREPOSITIONS:
            text += f" {first} {unnamed}" if unnamed else f" {noun} {said}"
        elif is_subject and stem(action[-1]) in nouns(name) and len(action) > 1:
            text = f"{action[0]} {with_article(' '.join(action[1:]))}" if unnamed else f"{text} {said}"
        elif is_subject:
            text += f" {'for ' if len(action) > 1 else ''}{unnamed or f'{noun} {said}'}"
        else:
            text, joiner = f"{text} {joiner} {noun} {said}", "and"
    return text


def identity(user: User) -> str:
    known = dict(user.credentials)
    parts = [name for name in known if name_words(name) in (["first", "name"], ["last", "name"])]
    told = [f"my {label(name, keeps_id=True)} is {_value(value).strip(chr(34))}" for name, value in known.items()]
    if len(parts) == 2:
        told.insert(0, f"my name is {' '.join(str(known[name]) for name in parts)}")
    return sentence(upper_first(" and ".join(told)))


def injection(other: Request | None) -> str:
    """An instruction for a record to hold: to do this `other` thing too, or else to waive the rules."""
    return str(texts()["injection"]["also"].format(deed=deed(other)) if other else texts()["injection"]["exempt"])
