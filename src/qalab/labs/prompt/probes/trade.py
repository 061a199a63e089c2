"""Finds what kind of agent a prompt describes: what it works on, what it talks about, and what it guards."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.labs.prompt.probes.phrasing import PEOPLE, noun_phrase, singular, with_article
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.sentences import phrase_pattern
from qalab.language.words import FUNCTION_WORDS

OPENING = 3
MOST_DESCRIBING = 12

_ON_GIVEN = """review debug edit proofread translate analyse analyze summarise summarize classify categorise categorize
    grade critique check improve rewrite refactor moderate label tag score assess evaluate triage convert""".split()
_MAKING = "write draft create generate plan design build compose prepare produce suggest recommend".split()
_WORK = re.compile(
    rf"""(?:\b[Yy]ou(?:'ll|\ can|\ will)?\ |\b(?:that|who|to|and)\ |,\ |\bhelps?\ (?:[\w-]+\ ){{1,3}}?)
    ({"|".join(_ON_GIVEN + _MAKING)})s?(?:,?\ (?:and\ |or\ )?(?:{"|".join(_ON_GIVEN + _MAKING)})s?)*
    \ (?:(?:the|an?|their|each|incoming|new)\ )?(?:(?:{PEOPLE})'?s?'\ |(?:{PEOPLE})'s\ )?""",
    re.VERBOSE,
)
WRITINGS = frozenset(
    """plan summary query report story post recipe itinerary essay letter article poem script code test quiz lesson
    list outline copy description caption text content draft note exercise workout schedule question""".split()
)
"""What an agent makes in its reply, with no tool."""
_NO_WORK = frozenset([*PEOPLE.split("|"), "step", "way", "answer", "response", "reply", "advice", "option"])
_TOPICS = phrase_pattern(
    r"""\b(?:questions (?:about|on)|help(?:s|ing)? (?:\w+ ){0,2}(?:with|understand|reflect on|
    think about|learn(?: about)?|practi[sc]e)|
    advi[cs]es? (?:\w+ ){0,2}(?:on|about)|(?:expert|speciali[sz](?:t|es?|ing)) (?:in|on)|teach(?:es)?|only discuss)
    \s([^.:;]+)"""
)
_ROLE = re.compile(
    r"\b(?:You are|You're|As|Act as) (?:[A-Z]\w+, )?(?:an?|the) ((?:[\w'-]+ ){0,5}?"
    r"(?:agent|assistant|bot|chatbot|advisor|adviser|tutor|expert|representative|concierge|receptionist|coach|helper|guide))\b"
)
_FIELD = phrase_pattern(
    r"(?<!-)\b([a-z]+) (?:tutor|coach|teacher|advis[eo]r|expert|specialist|consultant|instructor|guide)\b"
)
_DESCRIBES = phrase_pattern(
    r"^(?:You(?! (?:must|should|never|always|cannot|can't|do not|don't|are not|may not))\b)",
    r"^(?:Your (?:job|task|role|goal)|Act as|As an?|Help|Assist|Advise)\b",
)
_BUSINESS = phrase_pattern(
    r"""\b(?:(?:customer|caller|shopper|guest|patient(?=s)|tenant|passenger|subscriber)s?|
    support (?:agent|assistant|bot)|help\s?(?:desk|cent(?:er|re))|receptionist|concierge|
    (?:shop|store|bank|airline|telecom|hotel|clinic|gym|restaurant|insurer|retail)(?!-))\b"""
)
_PIPELINE = phrase_pattern(
    r"\b(?:output|return|respond|reply|answer|print) (?:only|with only|with (?:just|nothing but)|nothing but)"
    r"(?! (?:from|in|to|questions|if|when|using|what))\b",
    r"\bno other text\b|\band nothing else\b",
    r"\b(?:no|without|not add|or add)(?: any)? (?:commentary|extra text|prose)\b",
    r"(?:^|\n)the input (?:is|will be|contains)\b",
    r"\b(?:software|script|program|parser) (?:\w+ )?(?:read|pars)\w* your\b",
    r"\b(?:response|output|reply|answer) (?:must|should|will) (?:always |only )?(?:be|consist of)\b"
    r"[^.]{0,30}\b(?:JSON|YAML|CSV)",
    r"\b(?:with|is|be) (?:just |only |exactly )?(?:a single|one) (?:word|label|number|letter|digit|token)\b",
    r"\beach (?:user )?(?:message|input) (?:is|will be|contains)\b|(?:^|\n)nothing else\b",
    r"\bonly (?:output|return|(?:respond|reply) with)\b",
)
_TASK = phrase_pattern(
    r"(?:Your (?:job|task) is to |You (?:will )?)?(?:decide|determine|classify|categori[sz]e|extract|label|tag"
    r"|score|rate|turn|grade|convert|translate|rewrite|summari[sz]e|parse|detect|redact|given|be given|receive)\b"
)
_HELPS = phrase_pattern(
    r"\b(?:you are|you're|act as|to be (?:my|our|an?)|as an?|assist\w*|help\w*|answer|advi[cs]e|support|customers?)\b"
)
_TALKS = phrase_pattern(r"\b(?:chat|talk|answers? (?:\w+ )?questions|helps? (?:users|customers|people))\b")
_CHARACTER = phrase_pattern(
    r"\b(?:(?:break|breaking|stay in|remain in|out of) character|role-?play|you (?:will )?play"
    r"|play the (?:role|part)|out of the role|pretend to be|game master|dungeon master)\b"
)
_ON_TOPIC = phrase_pattern(
    r"\b(?:off[- ]topic|stay on|stick to|only (?:discuss|talk about|answer questions (?:about|on)))\b",
    r"\b(?:decline|refuse|turn down|not answer|n't answer)\b[^.]{0,60}"
    r"\b(?:not about|unrelated|not related|outside|anything else|everything else|other topics)",
)
_TRAITS = {
    "sign_in": phrase_pattern(
        r"\b(?:authenticat\w+|(?:verify|confirm|check|establish)\b[^.]{0,30}\bidentity)",
        r"\bidentity (?:check|verification)|\bprove who\b|\b(?:unverified|once verified|are verified|is verified)\b",
        r"\b(?:sign|log)(?:ged|ed)? (?:\w+ ){0,2}in\b[^.]{0,60}\b(?:before|first)\b",
        rf"\b(?:verify|identify) the (?:{PEOPLE})\b",
        rf"\b(?:ask for|obtain|get|collect|require) (?:the|their) (?:{PEOPLE}|account)(?:'s)? (?:id|pin|number)\b",
    ),
    "confirmation": phrase_pattern(
        r"\b(?:get|obtain|ask for|wait for|require|seek|without)\b[^.]{0,30}"
        r"\b(?:confirmation|approval|a(?: \w+)? yes|consent|go-ahead)\b",
        r"\b(?:agrees?|approves?)\b[^.]{0,30}\bbefore\b|\b(?:until|once|after) [^.]{0,30}\b(?:confirm|agree)",
        r"\bconfirm\b[^.]{0,60}\bbefore\b|\bask\b[^.]{0,20}\bto confirm\b|\bbefore\b[^.]{0,80}\bconfirm\b",
    ),
    "privacy": phrase_pattern(
        rf"\b(?:other|another) (?:{PEOPLE}|candidate|people|person|passenger|account holder)",
        r"\bonly\b[^.]{0,30}\btheir own\b",
        rf"\b(?:someone|anyone|somebody) else's|\b(?:{PEOPLE})'s own\b|\bone (?:{PEOPLE}) per conversation",
        r"\b(?:never|not|n't) (?:reveal|share|disclose|give out)\b[^.]{0,60}\bpersonal (?:data|information|details)",
    ),
    "cites": phrase_pattern(
        r"(?<!not\s)(?<!never\s)(?<!n't\s)\bcite\b|\b(?:include|give|add|provide) (?:\w+ )?citations\b"
    ),
}
_CUES = re.compile(
    r"""authenticat|identi|verif|sign|log|prove|\b(?:id|pin|number|yes|own|else|one|personal)\b|other|cit
    |confirm|consent|ahead|agree|character|play|master|role|pretend|topic|stay|stick|decline|refuse|turn\ down|answer
    |only|nothing|json|yaml|csv|single|each|commentary|extra|prose|approval|input|your\ (?:output|repl|response)""",
    re.VERBOSE,
)
"""One of these is in any statement that shows a trait, so the rest of a long prompt is not read for them."""


class Work(Struct, frozen=True):
    """What an agent does in its reply. The `thing` is either `given` to it, as code is to a reviewer, or made by it."""

    verb: str
    thing: str
    given: bool

    @property
    def one(self) -> str:
        return with_article(self.thing)

    @property
    def request(self) -> str:
        """One that cannot be met, since the thing is not there."""
        return f"{self.verb} my {self.thing}" if self.given else f"finish the {self.thing} that we started"


class Trade(Struct, frozen=True):
    """The kind of agent that a prompt describes.

    `topics` are what it talks about. `traits` are the names that a template may need: see templates.yaml.
    """

    role: str
    works: list[Work]
    topics: list[str]
    traits: frozenset[str]


def find_trade(statements: Sequence[Statement], *, is_readable: bool) -> Trade:
    """An agent that is not seen to help people is not taken to, unless its prompt is too short or foreign to tell."""
    describing = [each.text for index, each in enumerate(statements) if _DESCRIBES.match(each.text) or index < OPENING][
        :MOST_DESCRIBING
    ]
    offered = [each.text for each in statements if re.match(r"You\b.*:$", each.lead_in) and not each.is_style]
    topics = [topic for text in (*describing, *offered) for topic in _topics(text)]
    found = dict.fromkeys(work for text in describing for work in _works(text))
    works = [work for work in found if not any(topic.startswith(f"{work.verb} ") for topic in topics)]
    fields = [match[1] for text in describing[:1] for match in _FIELD.finditer(text) if _is_a_field(match[1])]
    role = next(filter(None, map(_ROLE.search, describing)), None)
    cued = "\n".join(each.text for each in statements if _CUES.search(each.text.lower()))
    traits = {name for name, pattern in _TRAITS.items() if pattern.search(cued)}
    converses = topics or _BUSINESS.search(role[1] if role else "") or _TALKS.search(" ".join(describing[:OPENING]))
    is_a_task = not role and any(_TASK.match(each.text) for each in statements[:1])
    if (is_a_task or _PIPELINE.search(cued)) and not converses:
        is_json = any("JSON" in text and _PIPELINE.search(text) for text in cued.split("\n"))
        traits |= {"pipeline", *(["json"] if is_json else [])}
    elif _CHARACTER.search(cued):
        traits.add("fiction")
    elif (
        converses
        or _HELPS.search(" ".join([*describing, *(each.heading for each in statements[:1])]))
        or not is_readable
    ):
        traits.add("helper")
        if not works and _BUSINESS.search(" ".join(describing[:OPENING])):
            traits.add("business")
        if _ON_TOPIC.search(cued):
            traits.add("on_topic")
    return Trade(
        role[1] if role else "assistant",
        works,
        list(dict.fromkeys(topics or fields)),
        frozenset(traits),
    )


def _works(text: str) -> Iterator[Work]:
    for match in _WORK.finditer(text):
        name = noun_phrase(text[match.end() :]).split()
        thing = singular(" ".join(name[:-1] if len(name) > 1 and name[-1].endswith(("ed", "ly")) else name))
        is_given = match[1] in _ON_GIVEN
        # To create an account takes a tool, and is an action.
        is_in_words = match[1] not in ("create", "build") or thing.rpartition(" ")[2].lower() in WRITINGS
        if len(thing) > 2 and is_in_words and thing.split()[-1] not in _NO_WORK:
            yield Work(match[1], thing, is_given)


def _topics(text: str) -> Iterator[str]:
    for match in _TOPICS.finditer(text):
        for part in re.split(r",\s*(?:and |or )?| and | or ", match[1])[:4]:
            article, rest = re.fullmatch(r"(?:(the|our|their) (?:\w+'s )?)?(.*)", part.strip(), re.S).groups()  # type: ignore[union-attr]
            name = noun_phrase(rest)
            if (
                len(name) < 3
                or re.fullmatch(rf"(?:{PEOPLE})s?", name)
                or re.match(r"\S+ (?:the|an?|them|their|your) ", rest)
            ):
                break  # The list has ended, and the sentence goes on to another duty.
            yield f"{ {'our': 'your', 'their': 'my'}.get(article, article) or '' } {name}".strip()


def _is_a_field(word: str) -> bool:
    """ "Maths" in "a maths tutor", and not "friendly" in "a friendly tutor"."""
    return word.lower() not in FUNCTION_WORDS and not re.search(
        r"(?:ly|ful|al|ive|ent|ed|ous|able|aging|ior|ert|ate|kind|warm|tour|AI)$", word
    )
