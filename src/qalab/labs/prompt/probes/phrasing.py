"""Small changes of case, number and person. Whole sentences of a prompt are quoted, and never reworded."""

from __future__ import annotations

import re

from qalab.language.words import FUNCTION_WORDS

PEOPLE = "user|customer|caller|client|guest|patient|employee|student|member|visitor|shopper|tenant"
_UNCOUNTED = frozenset(
    """data insurance baggage leave money access roaming overtime information code copy content text
    feedback prose""".split()
)
_NOT_IN_A_NAME = FUNCTION_WORDS | set(
    "including written made sent submitted provided like based given quickly directly online first today free".split()
)


def lower_first(text: str) -> str:
    """Names and abbreviations keep their capitals, as far as they can be told from an ordinary first word."""
    first, second, *_ = [*text.split(), "", ""]
    is_name = first == "I" or (
        first.lower() not in FUNCTION_WORDS and (not first[1:].islower() or second.removesuffix("'s").istitle())
    )
    return text if is_name else text[:1].lower() + text[1:]


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_heard(text: str) -> str:
    """A user calls the prompt's writer "you"."""
    text = re.sub(r"(?<![\w./-])[Oo]ur\b", "your", text)
    return lower_first(re.sub(r"(?<![\w./-])(?:[Ww]e|us)\b(?![./-]\w)", "you", text))


def noun_phrase(following: str, most: int = 3) -> str:
    """The words of a name at the start of the text, up to the first that cannot belong to it."""
    found: list[str] = []
    for word in re.match(r"[A-Za-z -]*", following)[0].split()[:most]:  # type: ignore[index]
        if (
            word.lower() in _NOT_IN_A_NAME
            or word == "-"
            or (found and found[-1].endswith("s") and not found[-1].endswith("ss"))
        ):
            break
        found.append(word)
    return " ".join(found)


def singular(name: str) -> str:
    if name.endswith("ies"):
        return f"{name[:-3]}y"
    if name.endswith(("sses", "xes", "ches", "shes")):
        return name[:-2]
    return name if name.endswith(("ss", "us", "is")) else name.removesuffix("s")


def with_article(name: str) -> str:
    if name.split()[-1] in _UNCOUNTED:
        return name
    return f"{'an' if re.match('[aeio]|u[^sn]|un[^i]', name.lower()) else 'a'} {name}"
