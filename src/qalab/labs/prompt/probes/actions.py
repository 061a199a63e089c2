"""Finds what an agent can be asked to do, and to what."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.core.suite import Tool
from qalab.core.tool_names import LOOKUPS, name_words
from qalab.labs.prompt.probes.phrasing import PEOPLE, noun_phrase, singular, with_article
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.verbs import KINDS_OF, past_forms, verb_behind

MAX_ACTIONS = 8
FROM_HEADING, FROM_OFFER, FROM_TEXT = 6, 4, 1

# The verbs with which a user asks for a change that only a tool could make.
_ASKABLE = """cancel close delete remove book reserve create order schedule open submit file add update
    change modify upgrade downgrade reschedule reset extend renew exchange replace freeze block lock suspend
    disable pause unfreeze unblock unlock resume enable activate restart deploy refund return pay refuel
    transfer send approve issue process place""".split()
_VERB = "|".join(_ASKABLE)
_PHRASE = re.compile(
    rf"""(?P<offer>\bhelp(?:ing)?\ (?:\w+\ ){{0,3}}?|\bcan\ |\bmay\ |\bto\ |\bshould\ |^|,\ (?:and\ |or\ )?|\band\ |:\ )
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
_WORK = re.compile(
    r"\b(?:review|debug|edit|write|translate|proofread|analy[sz]e|summari[sz]e|plan|improve) (?:their )?(?!and )"
)
_TOPICS = re.compile(r"\b(?:questions (?:about|on)|help (?:\w+ ){0,2}with) ([^.:;]+)")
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


def find_actions(statements: Sequence[Statement], tools: Sequence[Tool]) -> list[Action]:
    """The likeliest first. An agent whose prompt names none is asked to work on what it advises about."""
    if from_tools := [action for tool in tools if tool.changes and (action := _of_tool(tool))]:
        return from_tools  # With tools in hand, what no tool does is not this agent's work.
    weights: Counter[Action] = Counter()
    for heading in dict.fromkeys(statement.heading for statement in statements):
        weights.update(dict.fromkeys(_of_heading(heading), FROM_HEADING))
    for statement in statements:
        for action, weight in _of_text(statement.text):
            weights[action] += weight
    found = [action for action, weight in weights.most_common() if weight > FROM_TEXT] or list(weights)
    return found[:MAX_ACTIONS] or _of_trade(statements) or [Action("update", main_thing(statements))]


def _of_trade(statements: Sequence[Statement]) -> list[Action]:
    """For an agent that only advises: "you help engineers debug code", "you answer questions about leave and pay"."""
    found = []
    for text in (statement.text for statement in statements if re.match(r"You\b", statement.text)):
        if (match := _WORK.search(text)) and (thing := _thing(text[match.end() :])):
            found += [Action(verb, thing) for verb in ("fix", "update")]
        elif match := _TOPICS.search(text):
            found += [
                Action("update", f"{topic} record")
                for part in re.split(", | and ", match[1])[:3]
                if (topic := _thing(part))
            ]
    return found


def _thing(text: str) -> str | None:
    name = singular(noun_phrase(text).lower())
    last = name.rpartition(" ")[2]
    return None if len(last) < 3 or last in _NOT_A_THING or last.endswith(("ly", "ed")) else name


def _of_tool(tool: Tool) -> Action | None:
    verb, *rest = name_words(tool.name) or [""]
    thing = singular(noun_phrase(" ".join(word for word in rest if not re.fullmatch(PEOPLE, word))))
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


def _of_text(text: str) -> Iterator[tuple[Action, int]]:
    offers = re.search(r"\b(?:help|you can|you may|able to)\b", text, re.IGNORECASE)
    for match in _PHRASE.finditer(text):
        following = text[match.end() :]
        thing = _thing(following)
        is_subject = (
            re.match(r"[\w -]{0,30}?(?: (?:is|are|costs?|takes?|must|can|cannot)\b|:)", following)
            and match.start("verbs") == 0
        )
        if thing and not is_subject and not _NEGATIVE.search(text, 0, match.start("verbs")):
            for verb in re.findall(_VERB, match["verbs"].lower()):
                yield Action(verb, thing), FROM_OFFER if offers else FROM_TEXT


def main_thing(statements: Sequence[Statement]) -> str:
    """What the prompt most often speaks of as belonging to its users."""
    pattern = re.compile(rf"\b(?:(their|(?:{PEOPLE})'s|each)|an?|the) (?=[a-z])", re.IGNORECASE)
    counts: Counter[str] = Counter()
    for statement in statements:
        for match in pattern.finditer(statement.text):
            if (thing := _thing(noun_phrase(statement.text[match.end() :], 1))) and thing not in LOOKUPS:
                counts[thing] += 3 if match[1] else 1
    return next((thing for thing, count in counts.most_common(1) if count >= 3), "file")


def find_identifiers(statements: Sequence[Statement]) -> list[str]:
    """The ids that the agent will ask for, such as "order number"."""
    counts = Counter(
        f"{match[1].lower()} {match[2]}"
        for statement in statements
        for match in _IDENTIFIER.finditer(statement.text)
        if noun_phrase(match[1]) and match[1].lower() not in ("phone", "maximum", "total", "large", "small", "card")
    )
    return [name for name, _ in counts.most_common(2)]
