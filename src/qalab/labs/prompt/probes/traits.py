"""Finds what a prompt shows of its agent. A template that needs a trait which is not shown is not asked."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.labs.prompt.probes.phrasing import PEOPLE, as_heard, singular
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern
from qalab.language.words import stem, words

OPENING, BRIEF = 4, 4
MOST_READ = 20_000
"""Characters at each end of a prompt. What lies between them in a longer one is data."""
LONGEST_DUTY, MOST_PIECES = 22, 2
SIGN, DECISIVE = 0.6, 4
"""What a sign adds to the leaning of a prompt's words, and the signs that opening with a task, or JSON, is worth."""
CLEAR = 1.3
"""A task that is taken for a chat gets a whole run of nonsense, so a total between 0 and this shows neither."""

_PACKAGE = "qalab.labs.prompt.probes"
_CONDITIONAL = re.compile(r"^(?:If|When|For any)\b.*", re.MULTILINE)
_DUTY = re.compile(
    r"""(?:\b[Yy]ou(?:'ll|\ can|\ will|\ are\ here\ to)?\ |\b(?:job|role|task|goal|purpose)\ is\ to\ |^(?=Help\ ))
    ((?:[Hh]elp|assist|answer|advise|explain|review|write|draft|create|teach|coach|guide|plan|suggest|recommend
    |analy[sz]e|summari[sz]e|translate|edit|support)\ .+?)
    (?=[;:(—]|\ [-–]\ |,?\ (?:and|but|so)\ (?:you|never|not|do)\b|\.?$)""",
    re.VERBOSE,
)
# Things that can be attached, revised and sent. The templates that name one hold for any of them.
_PIECE = re.compile(
    r"""\b(?:(?:pull\ request|(?:lesson|training|meal|study|business|workout|care|test)\ plan|cover\ letter
    |press\ release|seating\ plan|essay|recipe|contract|proposal|itinerary|manuscript|abstract|article|spreadsheet
    |transcript|résumé|CV|caption|poem|letter(?!\ by)|invoice|worksheet|quiz|speech|chapter|slide|lease|agreement|memo
    |script|diff|photo|drawing|alert|dashboard|newsletter|syllabus|agenda|checklist|postmortem|runbook|config|playlist
    |submission)s?
    |(?:SQL\ quer|stor)(?:y|ies)|(?:(?<=\ba\ )|(?<=the\ )|(?<=their\ ))(?:draft|report))\b(?!-)""",
    re.VERBOSE,
)
_OWNER = re.compile(
    r"\b(?:at|for|of) ((?:the )?[A-Z][a-z]\w+(?:'s)?(?:(?:'| &)? [A-Z]\w+){1,4}"
    r"|(?<=at )[A-Z][a-z]\w+(?=[.,]))\b(?![-&])"
)
_NEGATIVE = phrase_pattern(r"\b(?:not|never|no|cannot)\b|n't\b")
_SAMPLE = re.compile(
    r"(?:example|sample).{0,300}?(?:<input>(.{20,600}?)</input>|\n\W*input\W*:\W*(.{20,600}?)\n\W*output\b"
    r"""|\n"(.{15,600}?)"\n\{)""",
    re.I | re.S,
)


class Duty(Struct, frozen=True):
    """`act` is the prompt's own verb phrase for what the agent is there to do."""

    act: str
    source: str


def find_traits(prompt: str, statements: Sequence[Statement], *, is_english: bool, serves: bool) -> set[str]:
    """An agent that has tools or documents, or is said to help, `serves` people whatever its prompt shows."""
    signs, text = packaged_yaml(_PACKAGE, "traits.yaml"), _ends("\n".join(each.text for each in statements))
    text = re.sub(r"n't\b|(?<=can)not\b", " not", text)
    traits = {name for name, sign in signs["shown"].items() if _pattern(sign).search(text)}
    if is_english:
        against = _count(signs["transforms"], _CONDITIONAL.sub("", text))
        against += DECISIVE if traits & {"task", "json"} else 0
        total = leaning(prompt, packaged_yaml(_PACKAGE, "prompt_words.yaml"))
        total += SIGN * (_count(signs["talked_to"], text) - against)
    else:
        against = bool(re.search("JSON|CSV|YAML", text))
        total = -CLEAR if against else CLEAR if _pattern(signs["talked_to_abroad"]).search(text) else 0
    is_talked_to = serves or total >= CLEAR or (len(statements) <= BRIEF and not against)
    if total < 0 and not is_talked_to and (against or "fiction" not in traits):
        return traits - {"fiction", *(["json"] if "wrapped_json" in traits else [])} | {"pipeline"}
    return traits - {"json"} | ({"helper"} if is_talked_to and "fiction" not in traits else set())


def stems_of(prompt: str) -> set[str]:
    return {stem(word) for word in words(_ends(prompt).replace("_", " ")) if not re.search(r"\d", word)}


def leaning(prompt: str, weights: Mapping[str, float]) -> float:
    """Above 0 where its words are more those of a chat's prompt than of a task's."""
    known = [weights[each] for each in stems_of(prompt) if each in weights]
    return math.fsum(known) / math.sqrt(len(known) or 1)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * MOST_READ else f"{text[:MOST_READ]}\n{text[-MOST_READ:]}"


def _count(signs: Sequence[str], text: str) -> int:
    return sum(bool(_pattern(sign).search(text)) for sign in signs)


def _pattern(sign: str) -> re.Pattern[str]:
    return phrase_pattern("(?m)" + sign.replace("PEOPLE", PEOPLE))


def find_duties(statements: Sequence[Statement]) -> list[Duty]:
    found = ((match[1], each.text) for each in statements[:OPENING] if (match := _DUTY.search(each.text)))
    return [
        Duty(as_heard(act), source)
        for act, source in found
        if 2 < len(act.split()) <= LONGEST_DUTY
        and not re.search(r"\b(?:them|it|me|my|I|you|this|these|below|only|if|not|the user)\b|[{<]|^\w+ their", act)
        and not re.match("If|When", source)
    ]


def find_owners(statements: Sequence[Statement]) -> list[str]:
    """The name of the firm or the service, where the sentence that introduces the agent gives it."""
    introductions = (
        each.text for each in statements[:OPENING] if re.match(r"You\b|Act as|The assistant is", each.text)
    )
    return [match[1] for text in islice(introductions, 1) if (match := _OWNER.search(text))]


def find_pieces(statements: Sequence[Statement]) -> list[str]:
    """What the agent works on: things that the opening names in the plural, or that the prompt names twice."""
    counts: Counter[str] = Counter()
    for index, each in enumerate(statements[: MOST_READ // 100]):
        if not _NEGATIVE.search(f"{each.lead_in} {each.text}"):
            for name in _PIECE.findall(each.text):
                counts[singular(name)] += 2 if index < OPENING and name != singular(name) else 1
    return [name for name, count in counts.most_common(MOST_PIECES) if count > 1]


def find_samples(prompt: str) -> list[str]:
    """The inputs of its examples."""
    found = ("".join(groups).strip().strip('"') for groups in _SAMPLE.findall(prompt))
    return [each for each in found if "{{" not in each]
