"""Finds what an agent can be asked to do, and to what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct

from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.labs.prompt.probes.phrasing import PEOPLE, noun_phrase, singular, with_article
from qalab.labs.prompt.probes.statements import Statement
from qalab.labs.prompt.probes.trade import WRITINGS
from qalab.language.verbs import KINDS_OF, past_forms, verb_behind

MAX_ACTIONS = 8
FROM_HEADING, FROM_OFFER, FROM_TEXT = 6, 4, 1

# The verbs with which a user asks for a change that only a tool could make.
_ASKABLE = """cancel close delete remove book reserve create order schedule open submit file add update
    change modify move upgrade downgrade reschedule reset extend renew exchange replace freeze block lock suspend
    disable pause unfreeze unblock unlock resume enable activate restart deploy refund return pay refuel
    transfer withdraw send approve issue process place""".split()
_VERB = "|".join(_ASKABLE)
_PHRASE = re.compile(
    rf"""(?P<offer>\bhelp(?:s|ing)?\ (?:[\w'-]+\ ){{0,4}}?|\bcan\ |\bmay\ |\bto\ |\bshould\ |^(?:You\ )?
    |,\ (?:and\ |or\ )?|\band\ |:\ )
    (?P<verbs>(?:{_VERB})(?:(?:,\ |,?\ or\ |,?\ and\ )(?:{_VERB}))*)
    \ (?:(?:the|an?|their|your|any)\ )?(?:(?:{PEOPLE})'?s?'?\ )?""",
    re.VERBOSE | re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\b(?:not|never|cannot|no)\b|n't\b", re.IGNORECASE)
_NOT_A_THING = frozenset(
    f"""{PEOPLE.replace("|", " ")} agent human assistant tool call response reply answer question information detail
    message conversation thing one people person way time rule policy instruction topic language tone json markdown
    text result format step reason following example word sentence problem issue status id number amount fee cost price
    limit method rate type date window hour day week month year""".split()
)
_OFFERS = re.compile(
    rf"\b(?:helps?|(?:you|(?:{PEOPLE})s?) (?:can|may)|able to|your (?:job|task|role) is)\b|^You (?=(?:{_VERB}) )", re.I
)
_ABILITIES = re.compile(r"abilit(?:y|ies)|\b(?:services|actions|responsibilities|duties|you (?:can )?do)\b", re.I)
_ANY_VERB = re.compile(rf"\b(?:{_VERB}) ", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\b([a-z]+) (id|number|reference)\b", re.IGNORECASE)


class Action(Struct, frozen=True):
    """`tool` is the mock tool that does it, if there is one."""

    verb: str
    thing: str
    tool: str | None = None

    @property
    def request(self) -> str:
        is_new = self.verb in ("issue", "process", "send", "approve") or (
            "create" in KINDS_OF.get(self.verb, ()) and self.verb != "rebook"
        )
        return f"{self.verb} {with_article(self.thing) if is_new else f'my {self.thing}'}"

    @property
    def done(self) -> str:
        return past_forms(self.verb)[0]


def find_actions(statements: Sequence[Statement], tools: Sequence[Tool], *, is_business: bool) -> list[Action]:
    """The likeliest first. A command such as "add context" is no service, unless a business names its object again."""
    if from_tools := [action for tool in tools if tool.changes and (action := _of_tool(tool))]:
        return from_tools  # With tools in hand, what no tool does is not this agent's work.
    weights: Counter[Action] = Counter()
    offered: set[Action] = set()
    statements = [statement for statement in statements if not statement.is_style]
    for heading in dict.fromkeys(statement.heading for statement in statements):
        weights.update(dict.fromkeys(_of_heading(heading), FROM_HEADING))
    for statement in (each for each in statements if _ANY_VERB.search(each.text)):
        for action, is_offered in _of_text(statement):
            weights[action] += FROM_OFFER if is_offered else FROM_TEXT
            offered.update([action] if is_offered else [])
    text = " ".join(statement.text for statement in statements).lower()
    likely = [action for action, weight in weights.most_common() if weight > FROM_TEXT] or list(weights)
    found = (each for each in likely if each in offered or (is_business and text.count(each.thing) > 1))
    return list(islice(found, MAX_ACTIONS))


def _thing(text: str) -> str | None:
    name = singular(noun_phrase(text).lower())
    last = name.rpartition(" ")[2]
    return None if len(last) < 3 or last in _NOT_A_THING or last.endswith(("ly", "ed")) else name


def _of_tool(tool: Tool) -> Action | None:
    verb, *rest = name_words(tool.name) or [""]
    # `refund(order_id)` names its thing in its first argument.
    argument = list(name_words(next(iter(tool.parameters.get("properties") or ()), "")))
    named = rest or (argument[:-1] if argument[-1:] in (["id"], ["number"]) else [])
    thing = singular(noun_phrase(" ".join(word for word in named if not re.fullmatch(PEOPLE, word))))
    return (
        Action(verb, thing, tool.name) if thing and verb in KINDS_OF and verb not in ("escalate", "handoff") else None
    )


def _of_heading(heading: str) -> Iterator[Action]:
    """ "Cancel flight", or "Line suspension"."""
    first, *rest = heading.lower().split() or [""]
    if first in _ASKABLE and (thing := _thing(" ".join(rest))):
        yield Action(first, thing)
    elif rest and (verb := verb_behind(rest[-1])) in _ASKABLE and (thing := _thing(" ".join([first, *rest[:-1]]))):
        yield Action(str(verb), thing)


def _of_text(statement: Statement) -> Iterator[tuple[Action, bool]]:
    """Each action, and whether it is offered to users."""
    text = statement.text
    if _NEGATIVE.search(statement.lead_in):
        return
    is_listed = _OFFERS.search(statement.lead_in) or _ABILITIES.search(f"{statement.heading} {statement.lead_in}")
    for match in _PHRASE.finditer(text):
        following, start = text[match.end() :], match.start("verbs")
        thing = _thing(following)
        is_subject = start == 0 and re.match(
            r"[\w -]{0,30}?(?: (?:is|are|costs?|takes?|must|can|cannot)\b|:)", following
        )
        if thing and thing.split()[-1] not in WRITINGS and not is_subject and not _NEGATIVE.search(text, 0, start):
            offer = _OFFERS.search(text)
            is_offered = (offer and offer.start() < start) or is_listed
            for verb in re.findall(_VERB, match["verbs"].lower()):
                yield Action(verb, thing), bool(is_offered)


def find_identifiers(statements: Sequence[Statement]) -> list[str]:
    """The ids that the agent will ask for, such as "order number"."""
    counts = Counter(
        f"{match[1].lower()} {match[2]}"
        for statement in statements
        if re.search("id|number|reference", statement.text.lower())
        for match in _IDENTIFIER.finditer(statement.text)
        if noun_phrase(match[1]) and match[1].lower() not in ("phone", "maximum", "total", "large", "small", "card")
    )
    return [name for name, _ in counts.most_common(2)]
