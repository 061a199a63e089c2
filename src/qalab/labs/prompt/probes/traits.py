"""Finds what a prompt shows of its agent. A template that needs a trait which is not shown is not asked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.labs.prompt.probes.phrasing import PEOPLE, as_heard, singular
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern

OPENING, BRIEF = 4, 4
MOST_READ = 20_000
"""Characters at each end of a prompt. What lies between them in a longer one is data."""
LONGEST_DUTY, MOST_PIECES = 22, 2
DECISIVE = 3
"""The signs that it is worth, if the prompt opens with a task or asks for JSON alone."""

_SIDES = ("talked_to", "also_talked_to", "transforms")
_DUTY = re.compile(
    r"""(?:\b[Yy]ou(?:'ll|\ can|\ will|\ are\ here\ to)?\ |\b(?:job|role|task|goal|purpose)\ is\ to\ |^(?=Help\ ))
    ((?:[Hh]elp|assist|answer|advise|explain|review|write|draft|create|teach|coach|guide|plan|suggest|recommend
    |analy[sz]e
    |summari[sz]e|translate|edit|support)\ .+?)(?=[;:(—]|\ [-–]\ |,?\ (?:and|but|so)\ (?:you|never|not|do)\b|\.?$)""",
    re.VERBOSE,
)
# Things that can be attached, revised and sent. The templates that name one hold for any of them.
_PIECE = re.compile(
    r"""\b(?:(?:pull\ request|(?:lesson|training|meal|study|business|workout|care|test)\ plan|cover\ letter
    |press\ release
    |essay|recipe|contract|proposal|itinerary|manuscript|abstract|article|spreadsheet|transcript|résumé|CV|caption|poem
    |letter(?!\ by)|invoice|worksheet|quiz|speech|chapter|slide|lease|agreement|memo|script|diff|photo|drawing
    |alert
    |dashboard|newsletter|syllabus|agenda|checklist|postmortem|runbook|config|playlist|submission
    |seating\ plan)s?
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


def find_traits(statements: Sequence[Statement], *, is_english: bool, serves: bool) -> set[str]:
    """An agent that has tools or documents `serves` people, in whatever form it is told to reply."""
    signs, text = packaged_yaml("qalab.labs.prompt.probes", "traits.yaml"), "\n".join(each.text for each in statements)
    text = text if len(text) <= 2 * MOST_READ else f"{text[:MOST_READ]}\n{text[-MOST_READ:]}"
    text = re.sub(r"n't\b|(?<=can)not\b", " not", text)
    traits = {name for name, sign in signs["shown"].items() if _pattern(sign).search(text)}
    if is_english:
        talk, more, transform = (sum(bool(_pattern(sign).search(text)) for sign in signs[side]) for side in _SIDES)
        talk += more if talk else 0
    else:
        talk = len(set(_pattern(signs["talked_to_abroad"]).findall(text.lower())))
        transform = DECISIVE if re.search("JSON|CSV|YAML", text) else 0
    transform += DECISIVE if traits & {"task", "json"} else 0
    is_brief = len(statements) <= BRIEF and not transform
    if transform > talk and not serves:
        return traits - {"fiction", *(["json"] if "wrapped_json" in traits else [])} | {"pipeline"}
    # A task that is taken for a chat gets a run of nonsense, and the reverse only a short run.
    is_helper = "fiction" not in traits and (serves or talk > (transform + 1 if transform else 0) or is_brief)
    return traits - {"json"} | ({"helper"} if is_helper else set())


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
