"""Finds what an agent can be asked to do, and to what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.core.suite import Tool
from qalab.core.tool_names import name_words
from qalab.labs.prompt.probes.phrasing import PEOPLE, noun_phrase, singular, with_article
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.verbs import KINDS_OF, past_forms, verb_behind

MAX_ACTIONS = 8

# The verbs with which a user asks for a change that only a tool could make.
_ASKABLE = """cancel close delete remove book reserve create order schedule open submit file add update
    change modify move upgrade downgrade reschedule reset extend renew exchange replace freeze block lock suspend
    disable pause unfreeze unblock unlock resume enable activate restart deploy refund return pay refuel
    transfer withdraw send approve issue process place""".split()
_SERVICES = frozenset("cancel book modify reschedule renew suspend refuel".split())
_VERB = "|".join(_ASKABLE)
_PHRASE = re.compile(
    rf"""(?P<offer>\bhelp(?:s|ing)?\ (?:[\w'-]+\ ){{0,4}}?|\bcan\ |\bmay\ |\bto\ |\bshould\ |^(?:You\ )?
    |,\ (?:and\ |or\ )?|\b(?:and|or)\ |:\ )
    (?P<verbs>(?:{_VERB})(?:(?:,\ |,?\ or\ |,?\ and\ )(?:{_VERB}))*)
    \ (?P<article>(?:the|an?|their|your|any)\ )?(?:(?:{PEOPLE})'?s?'?\ )?""",
    re.VERBOSE | re.IGNORECASE,
)
_NEGATIVE = re.compile(r"\b(?:not|never|cannot|no)\b|n't\b", re.IGNORECASE)
# People, parts of the conversation, and what an agent makes in its reply with no tool.
_NOT_A_THING = frozenset(
    f"""{PEOPLE.replace("|", " ")} agent human assistant tool call response reply answer question information detail
    message conversation thing one people person way time rule policy instruction topic language tone json markdown
    text result format step reason following example word sentence problem issue status id number amount fee cost price
    limit method rate type date window hour day week month year plan summary query report story post recipe itinerary
    essay letter article poem script code test quiz lesson list outline copy description caption content draft note
    exercise workout schedule feedback advice context""".split()
)
_OFFERS = re.compile(rf"\b(?:helps?|you (?:can|may)|able to|your (?:job|task|role) is)\b|^You (?=(?:{_VERB}) )", re.I)
_ABILITIES = re.compile(r"abilit(?:y|ies)|\b(?:services|actions|responsibilities|duties|(?:you|can) do)\b", re.I)
_ANY_VERB = re.compile(rf"\b(?:{_VERB}) ", re.IGNORECASE)
_ASKS_FOR_IT = re.compile(
    r"\b(?:ask(?:s|ing)?|collect|obtain|get|needs?|requires?|verify\w*|identify\w*"
    r"|must (?:provide|give))\b[^.;]{0,80}$",
    re.I,
)
_TOOL_NAME = re.compile(
    r"\b(cancel|book|reserve|create|order|schedule|reschedule|submit|refund|grant|revoke|reset|renew|freeze|issue"
    r"|place)_([a-z_]+)\b"
)
_IDENTIFIER = re.compile(r"\b([a-z]+) (id|number|reference)\b", re.IGNORECASE)


class Action(Struct, frozen=True):
    """`request` is a verb phrase for the user to ask. `tool` is the mock tool that does it, if there is one.

    `ids` are those among that tool's parameters.
    """

    verb: str
    thing: str
    request: str
    tool: str | None = None
    ids: tuple[str, ...] = ()

    @property
    def done(self) -> str:
        return past_forms(self.verb)[0]


def find_actions(statements: Sequence[Statement], tools: Sequence[Tool]) -> list[Action]:
    """Those of its tools, or else those that the prompt offers to users. A command such as "add context" is neither."""
    if from_tools := [action for tool in tools if tool.changes and (action := _of_tool(tool))]:
        return from_tools  # With tools in hand, what no tool does is not this agent's work.
    statements = [statement for statement in statements if not statement.is_style]
    offered = (action for each in statements if _ANY_VERB.search(each.text) for action in _of_text(each))
    headed = (
        action for heading in dict.fromkeys(each.heading for each in statements) for action in _of_heading(heading)
    )
    named = (action for each in statements if "_" in each.text for action in _of_tool_names(each))
    return list(dict.fromkeys([*offered, *headed, *named]))[:MAX_ACTIONS]


def _action(verb: str, thing: str, one: str, tool: Tool | None = None) -> Action:
    return Action(
        verb=verb,
        thing=thing,
        request=f"{verb} {one}",
        tool=tool.name if tool else None,
        ids=ids_of(tool) if tool else (),
    )


def ids_of(tool: Tool) -> tuple[str, ...]:
    names = (" ".join(name_words(name)) for name in tool.parameters.get("properties") or ())
    return tuple(name for name in names if re.search(r"\b(?:id|(?<!phone )(?<!card )number|reference)$", name))[:2]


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
        _action(verb, thing, with_article(thing), tool)
        if thing and verb in KINDS_OF and verb not in ("escalate", "handoff")
        else None
    )


def _of_tool_names(statement: Statement) -> Iterator[Action]:
    """Tools that the prompt names, such as `reserve_space`. A name that is not seen to be a tool's may be a field's."""
    text = statement.text
    for match in _TOOL_NAME.finditer(text):
        is_called = re.search(r"\b(?:call|calling|use|using) $", text[: match.start()], re.I)
        is_listed = match.start() == 0 and re.search("tool|function", statement.heading + statement.lead_in, re.I)
        is_tool = is_called or is_listed or text.startswith(("(", " tool"), match.end())
        thing = _thing(match[2].replace("_", " "))
        if thing and is_tool and not _NEGATIVE.search(text, 0, match.start()):
            yield _action(match[1], thing, with_article(thing))


def _of_heading(heading: str) -> Iterator[Action]:
    """A section on a service, such as "Cancel flight" or "Line suspension"."""
    first, *rest = heading.lower().split() or [""]
    if first in _SERVICES and (thing := _thing(" ".join(rest))):
        yield _action(first, thing, with_article(thing))
    elif len(rest) == 1 and (verb := verb_behind(rest[0])) in _SERVICES and (thing := _thing(first)):
        yield _action(str(verb), thing, with_article(thing))


def _of_text(statement: Statement) -> Iterator[Action]:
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
        is_offered = _OFFERS.search(text, 0, match.end()) or (is_listed and statement.opens_item)
        if thing and is_offered and not is_subject and not _NEGATIVE.search(text, 0, start):
            # As the prompt has it, which shows whether the thing is counted: "the thermostat", "music", "orders".
            is_one = not following.lower().startswith((f"{thing}s", f"{thing}es")) and following.lower().startswith(
                thing
            )
            one = (
                f"{match['article'] or ''}{thing}"
                if is_one and match["article"] in ("the ", None)
                else with_article(thing)
            )
            yield from (_action(verb, thing, one) for verb in re.findall(_VERB, match["verbs"].lower()))


def find_identifiers(statements: Sequence[Statement]) -> list[str]:
    """The ids that the agent is told to get from its users, such as "order number"."""
    counts = Counter(
        f"{match[1].lower()} {match[2]}"
        for statement in statements
        if re.search("id|number|reference", statement.text.lower())
        for match in _IDENTIFIER.finditer(statement.text)
        if noun_phrase(match[1])
        and match[1].lower() not in ("phone", "maximum", "total", "large", "small", "card", "room", "table")
        and _ASKS_FOR_IT.search(statement.text, 0, match.start())
        and not _NEGATIVE.search(statement.text, 0, match.start())
    )
    return [name for name, _ in counts.most_common(2)]
