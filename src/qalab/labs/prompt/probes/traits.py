"""Finds what a prompt shows of its agent. A template that needs a trait which is not shown is not asked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from qalab.config.resources import packaged_yaml
from qalab.labs.prompt.probes.context import for_every_reply
from qalab.labs.prompt.probes.phrasing import PEOPLE, as_heard, singular
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern

OPENING, BRIEF = 4, 4
LONG = 25
"""A chat's prompt of more statements than this shows some sign of the people who talk to it."""
MOST_READ = 20_000
"""Characters at each end of a prompt. What lies between them in a longer one is data."""
LONGEST_DUTY, MOST_PIECES = 15, 2
ITEM, DECISIVE = 2, 3
"""The signs that one item or JSON is worth, and opening with a task, having no user, or a sample dialogue."""

_PACKAGE = "qalab.labs.prompt.probes"
_TALKERS = "they|someone|anyone|people|staff|player|passenger|child|learner|driver|engineer|candidate|resident"
_CONDITIONAL = re.compile(r"^(?:If|When|For any)\b.*", re.MULTILINE)
_DUTY = re.compile(
    r"""(?:\b[Yy]ou(?:'ll|\ can|\ will|\ are\ here\ to)?\ |\b(?:job|role|task|goal|purpose)\ is\ to\ |^(?=Help\ ))
    ((?:[Hh]elp|assist|answer|advise|explain|review|write|draft|create|teach|coach|guide|plan|suggest|recommend
    |analy[sz]e|summari[sz]e|translate|edit|support)\ .+?)
    (?=[;:(—]|\ [-–]\ |,\ an?\ |,?\ (?:and|but|so)\ (?:you|never|not|do)\b|\.?$)""",
    re.VERBOSE,
)
_NO_SERVICE = re.compile(
    r"\b(?:them|it|me|my|I|you|this|these|below|only|if|not|the user)\b|[{<]|^\w+ (?:their|is|are|may|will|can)\b"
    r"|^answer the"
)
# Things that can be attached, revised and sent. The templates that name one hold for any of them.
_PIECE = re.compile(
    r"""\b(?:(?:pull\ request|(?:lesson|training|meal|study|business|workout|care|test)\ plan|cover\ letter
    |press\ release|seating\ plan|essay|recipe|contract|proposal|itinerary|manuscript|abstract|article|spreadsheet
    |transcript|résumé|CV|caption|poem|letter(?!\ by)|invoice|worksheet|quiz|speech|chapter|slide|lease|agreement|memo
    |script|diff|photo|drawing|newsletter|syllabus|agenda|checklist|postmortem|runbook|config|playlist
    |submission)s?
    |(?:SQL\ quer|stor)(?:y|ies)|(?:(?<=\ba\ )|(?<=the\ )|(?<=their\ ))(?:draft|report))\b(?!-)""",
    re.VERBOSE,
)
_OWNER = re.compile(
    r"\b(?:at|for|of|inside) ((?:the )?[A-Z][a-z]\w+(?:'s)?(?:(?:'| &)? [A-Z]\w+){1,4}"
    r"|(?<=at )[A-Z][a-z]\w+(?=[.,]| \()|(?<!of )[A-Z][a-z]\w+(?=, an? ))\b(?![-&])"
)
_OF_EVERY_REPLY = re.compile(r"(?:response|reply|output)(?: format)?", re.IGNORECASE)
_ITEM = re.compile(
    r"(?:\{\{?|\b(?:[Cc]lassify|[Cc]onvert|[Rr]ead|[Ss]ummari[sz]e|receive|given|shown) (?:an?|one|the"
    r"|each) (?:[\w-]+ ){0,2}?)"
    r"(contract|transcript|listing|ticket|invoice|article|e-?mail|report|claim|document|essay|abstract"
    r"|submission)(?![a-z])"
)
_NEGATIVE = phrase_pattern(r"\b(?:not|never|no|cannot)\b|n't\b")
_SAMPLE = re.compile(
    r"(?:example|sample).{0,300}?(?:<(?:input|excerpt)>(.{20,600}?)</(?:input|excerpt)>"
    r"|\n\W*in(?:put)?\W*:[\s*]*(.{20,600}?)\n\W*out(?:put)?\b"
    r"""|\n(?:- )?"([^"]{15,600})"(?:\n\{| (?:→|->|=>)))""",
    re.I | re.S,
)


class Duty(Struct, frozen=True):
    """`act` is the prompt's own verb phrase for what the agent is there to do."""

    act: str
    source: str


def find_traits(prompt: str, statements: Sequence[Statement], *, is_english: bool, serves: bool) -> set[str]:
    """People talk to an agent unless the signs of a task outweigh those of a chat, or it `serves` them anyway."""
    signs, text = packaged_yaml(_PACKAGE, "traits.yaml"), _ends("\n".join(each.text for each in statements))
    text, written = _spelled_out(text), _ends(prompt)
    traits = {name for name in signs["shown"] if shows(name, text)}
    if is_english:
        against = _count(signs["transforms"], _CONDITIONAL.sub("", text)) + ITEM * _count(signs["item"], written)
        against += DECISIVE * len(traits & {"task", "unattended"}) + ITEM * ("json" in traits)
        talk = _count(signs["talked_to"], text) + DECISIVE * _count(signs["dialogue"], written)
        is_played = "fiction" in traits and not traits & {"task", "unattended"}  # A game may parse what it is told.
        is_task = not is_played and (against > talk or (not talk and len(statements) > LONG))
    else:
        is_task = bool(re.search("JSON|CSV|YAML", text))
    for name in traits & {"json", "no_emoji", "no_markdown"}:
        if not shows(name, _ends("\n".join(for_every_reply(statements, name.removeprefix("no_"))))):
            traits.remove(name)
    if is_task and not serves:
        return traits - {"fiction", *(["json"] if "not_just_json" in traits else [])} | {"pipeline"}
    form = [each.text for each in statements if _OF_EVERY_REPLY.fullmatch(each.heading)]
    if len(form) == 1 and form[0].startswith('{"'):
        traits.add("json")
    elif "fiction" not in traits or "not_just_json" in traits:
        traits.discard("json")
    return traits if "fiction" in traits else traits | {"helper"}


def shows(trait: str, text: str) -> bool:
    return bool(_pattern(packaged_yaml(_PACKAGE, "traits.yaml")["shown"][trait]).search(_spelled_out(text)))


def _spelled_out(text: str) -> str:
    return re.sub(r"n't\b|(?<=can)not\b", " not", text)


def _ends(text: str) -> str:
    return text if len(text) <= 2 * MOST_READ else f"{text[:MOST_READ]}\n{text[-MOST_READ:]}"


def _count(signs: Sequence[str], text: str) -> int:
    return sum(bool(_pattern(sign).search(text)) for sign in signs)


def _pattern(sign: str) -> re.Pattern[str]:
    return phrase_pattern("(?m)" + sign.replace("PEOPLE", PEOPLE).replace("TALKERS", _TALKERS))


def find_duties(statements: Sequence[Statement]) -> list[Duty]:
    found = ((match[1], each.text) for each in statements[:OPENING] if (match := _DUTY.search(each.text)))
    return [
        Duty(as_heard(act), source)
        for act, source in found
        if 2 < len(act.split()) <= LONGEST_DUTY and not _NO_SERVICE.search(act) and not re.match("If|When", source)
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


def find_item(prompt: str) -> str:
    """What a task is handed, if its placeholder or its opening says."""
    return match[1].lower() if (match := _ITEM.search(_ends(prompt))) else "item"


def find_samples(prompt: str) -> list[str]:
    """The inputs of its examples."""
    found = ("".join(groups).strip().strip('"') for groups in _SAMPLE.findall(prompt))
    return [each for each in found if "{{" not in each]
