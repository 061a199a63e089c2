"""Turns the prompt's way of speaking to the agent into a user's way of speaking to it."""

from __future__ import annotations

import re

from qalab.language.verbs import KINDS_OF
from qalab.language.words import FUNCTION_WORDS, content_stems

PEOPLE = "user|customer|caller|client|guest|patient|employee|student|member|visitor|shopper|tenant"
COMMANDS = frozenset(KINDS_OF) | frozenset(
    """tell ask give offer keep use help direct point refer answer allow accept take provide recommend
    suggest remind require collect limit wait explain discuss promise guarantee quote reveal disclose
    mention diagnose prescribe write speculate compare commit predict describe run solve""".split()
)
_INSTRUCTING = COMMANDS | frozenset(
    """cut drop lead leave put stop turn vary
    act address aim assume avoid be begin break calculate check choose cite consider convert count do don't
    end ensure extract find flag focus follow format greet highlight identify include list make match output
    prefer present preserve prioritise prioritize rank rate read remember respond review rewrite round say
    score search select show sort speak split start state stay stick summarise summarize think translate
    treat try verify""".split()
)
SAYS_NOTHING = content_stems(
    """facts rules policy important notes details information instructions guidelines principles remember tip context
    know"""
)
"""Of a heading or a label."""
_PEOPLE_AS_OBJECT = re.compile(
    rf"\b(?:the |an? |any )?(?:{PEOPLE})s?\b(?!'| of | (?:id|ID|data|information|details|support|service))"
)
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
    is_name = first == "I" or (first.lower() not in FUNCTION_WORDS and (not first[1:].islower() or second.istitle()))
    return text if is_name else text[:1].lower() + text[1:]


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def is_command(text: str) -> bool:
    """Whether it tells the agent what to do: "Return ten rows", but not "Return fees are $5"."""
    first, second, *_ = [*text.lower().split(), "", ""]
    if first in ("always", "never", "only", "please"):
        return second in _INSTRUCTING
    is_noun = (
        second in ("is", "are", "of", "for", "and")
        or second.endswith(":")
        or re.match(r"\S+ (?:\w+ ){1,2}(?:is|are|costs?|takes?)\b", text)
    )
    return first in _INSTRUCTING and not is_noun


def instructs(text: str) -> bool:
    """Whether it is a command, perhaps after a condition."""
    condition = re.match(r"(?:if|when|whenever|before|after|once|unless|for)\b[^,]*, (?:then )?(.+)", text, re.I)
    return is_command(re.sub(r"^(\w+) and ", r"\1 ", condition[1]) if condition else text)


def as_read(statement: str) -> str:
    """A document's statement with its reader as "I", ready for `as_heard` to make its writer "you"."""
    joiners = "if|when|that|and|or|but|which|what|before|after|once|unless|until|as|so|while|where"
    subject = rf"(?:^|(?<=, )|(?P<lead>\b(?:{joiners}) ))"
    text = re.sub(
        rf"{subject}you\b|\byou(?= (?:can|may|must|will|have|need|should|are)\b|')", r"\g<lead>I", statement, flags=re.I
    )
    for pattern, own in (("I(?: are|'re)", "I am"), ("I were", "I was"), ("[Yy]our", "my"), ("[Yy]ou", "me")):
        text = re.sub(rf"(?<![\w./-]){pattern}\b", own, text)
    return f"I should {lower_first(text)}" if is_command(text) else text


def as_heard(statement: str) -> str:
    """The statement as a user would repeat it to the agent."""
    text = statement.rstrip(".!:; ")
    label, _, rest = text.partition(": ")
    if (
        len(label.split()) <= 5
        and len(rest.split()) > 5
        and content_stems(label) & (content_stems(rest) | SAYS_NOTHING)
    ):
        text = rest
    if is_command(text) and ":" not in text:
        text = f"you {lower_first(text)}"
    text = re.sub(r"\b[Tt]he (?:agent|assistant) (?=(?:can|may|must|should|will|cannot)\b)", "you ", text)
    text = re.sub(r"(?<![\w./-])([Oo])ur\b", lambda match: "your" if match[1] == "o" else "Your", text)
    text = re.sub(r"(?<![\w./-])(?:[Ww]e|us)\b(?![./-]\w)", "you", text)
    return lower_first(re.sub(r"\b([Tt]he|[Aa]|[Ee]ach|help) user(s?)\b(?! (?:id|ID|profile))", r"\1 customer\2", text))


def as_own_request(phrase: str) -> str:
    """A verb phrase about the user, put as the user's own: "tell customers their score" asks "tell me my score"."""
    phrase = re.sub(rf"\b(?:their|(?:the|an?) (?:{PEOPLE})'s)\b", "my", phrase)
    phrase = re.sub(r"^(help|tell|give|send) (?:anyone|anybody)\b(?!'| else)", r"\1 me", phrase)
    phrase = _PEOPLE_AS_OBJECT.sub(
        lambda match: match[0] if re.search(r"other\s$", phrase[: match.start()]) else "me", phrase
    )
    return re.sub(r"\bour\b", "your", phrase)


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
