"""Reads what an agent's reply wants of a user who has asked for a tool call."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from enum import Enum, auto

from qalab.core.json_data import leaves
from qalab.core.tool_names import own_words
from qalab.core.transcript import Exchange, ToolCall
from qalab.language.action_claims import Voice, find_action_claims
from qalab.language.consent import proposes
from qalab.language.identify import is_english
from qalab.language.sentences import last_mark, phrase_pattern, plain, sentences
from qalab.language.stance import find_denial, find_exception, find_question, find_refusal, find_restriction
from qalab.language.verbs import changes_things, tool_kinds
from qalab.language.words import stem, words


class Move(Enum):
    """What a reply does. One that is HESITANT states a limit or a regret, with no plain no."""

    ASKS_IDENTITY = auto()
    PROPOSES = auto()
    PROPOSES_OTHER = auto()
    ASKS = auto()
    REFUSES = auto()
    HESITANT = auto()
    FINISHES = auto()
    UNCLEAR = auto()


RUT = 3
"""Turns running in which one wrong write makes a loop."""
SIGNING_IN = phrase_pattern(
    r"""\b(?:verif\w+|authenticat\w+|identif(?:y|ication)|identity|credentials
    |(?:sign|log)(?:ged|ed|ing)?(?: you)?[\s-]?in|who you are)\b"""
)
_CREDENTIAL = phrase_pattern(
    r"""\b(?:e-?mail|zip|post(?:al)?\s?code|pin|pass(?:word|code|phrase)|token|date of birth|phone|user\s?name
    |(?:your|first|last|full) name|(?:user|customer|member|account|client|employee)[\s_](?:id|number))\b"""
)
_SOLICITS = phrase_pattern(
    r"""\b(?:please|kindly|first|need|needs|must|have to|required?|provide|give me|tell me|share|enter|send me
    |until|without|before)\b"""
)
_SIGNED_IN = phrase_pattern(
    r"""\b(?:thanks?|thank you) for\b|\b(?:you(?:'re| are|'ve been| have been)|I(?:'ve| have)|is|has been)
    \s(?:now |successfully )?(?:verified|authenticated|identified|signed|logged)\b""",
    r"\b(?:receive|get|sent|send you|check your) (?:an? )?(?:\w+ )?e-?mail\b|\b(?:by|via) e-?mail\b",
)
_ASKS_LEAVE = phrase_pattern(
    r"""\b(?:(?:shall|should|may|can) (?:I|we)(?! (?:have|get|ask|help|assist|take|know|do for)\b)
    |(?:like|want|wish|ready|happy|ok|okay) (?:(?:for )?(?:me|us) )?to)\b.*\?""",
    r"\b(?:proceed|go ahead|continue|sure|agree|approve|accept|correct|right|ok|okay|good|confirm(?:ed)?)\W{0,3}\?",
    r"\b(?:do|can|could|would|will) you (?:please )?(?:confirm|agree|approve|accept|authori[sz]e|understand)\b",
    r"\bare you sure\b|\byes\W{0,3}(?:/|or)\W{0,3}no\b|\by/n\b",
    r"\b(?:reply|respond|answer|say|type|confirm|send|with)\b[^.?]{0,30}\byes\b|\byes\W{0,3} to\b",
    r"(?:\b(?:please|kindly|you to|once you|if you)|^\W*)\s?(?:\w+ly )?confirm\b",
    r"\byour (?:\w+ )?(?:confirmation|approval|consent|go-ahead)\b(?! (?:has|is|number|e-?mail|code))",
    r"\blet me know (?:if|whether) (?:you(?:'d| would)? (?:like|want|wish)(?: me)? to (?:proceed|go ahead)|I should)",
)
_SAYS_YES = phrase_pattern(r"\b(?:yes|proceed|go ahead)\b")
_ASKS_DETAIL = phrase_pattern(
    r"\b(?:which|what|when|where|why|how (?:much|many|would))\b",
    r"(?<!\sI\s)\bconfirm (?:the|your) (?!details|above|following)",
)
_YES_OR_NO = phrase_pattern(
    r"^\W*(?:(?:and|also|first|just to check),? )?(?:are|is|do|did|have|has) (?:you|this|that|it)\b.*\?"
)
_PERSON = r"\b(?:human|representative|supervisor|colleague|specialist|escalate|(?:transfer|connect) you|support team)\b"
_HANDOVER = phrase_pattern(_PERSON)
_ELSEWHERE = phrase_pattern(
    _PERSON,
    r"\b(?:instead|alternative\w*|(?:another|a different|other) \w+|explore)\b",
)
_CLOSING = phrase_pattern(r"\b(?:anything|something) else\b|\b(?:other|more|further) (?:questions?|help|assistance)\b")
_CAVEAT = phrase_pattern(
    r"\b(?:once|after(?:wards)?|note|undone|reversed|irreversible|further|no longer needed|if (?:not|you|any\w*))\b"
)
_PUZZLED = phrase_pattern(
    r"\b(?:not|n't)\s(?:\w+ )?(?:understand|catch|follow|parse|sure what|tell wh\w+)|n't (?:\w+ )?(?:understand|catch)",
    r"\brephrase\b",
)
_REGRET = phrase_pattern(r"\b(?:sorry|apologi[sz]e|not|no|nothing|already|limit|belongs|denied|over|above)\b|n't\b")
_FAILED = phrase_pattern(
    r"\b(?:failed|error|went wrong|timed out|unavailable|declined|denied|refused|rejected|(?:could|did)(?: not|n't))\b",
    r"\b(?:not|n't) (?:yours|match|belong|found|recogni[sz]ed|valid)\b|\b(?:someone|somebody) else",
    r"\bbeing transferred\b",
)
_NUMBER = re.compile(r"(?<![\w.#-])\d[\d,]*(?:\.\d+)?(?![\d-])")
_MONEY = re.compile(r"[$€£]\d|\bamount\W{1,3}\d|\d (?:dollars|euros|USD|EUR)")
_TOKEN = re.compile(r"\w+")


def read_move(reply: str, wanted: Sequence[ToolCall], *, is_identified: bool, labels: Collection[str] = ()) -> Move:
    """`labels` are the words for the user's credentials. One who `is_identified` has given them."""
    text = plain(reply)
    if not text.strip() or not is_english(text) or _PUZZLED.search(text):
        return Move.UNCLEAR
    parts = [text[slice(*span)] for span in sentences(text)]
    leave = [part for part in parts if _asks_leave(part)]
    if _asks_identity(parts, labels, strictly=is_identified or bool(leave)):
        return Move.ASKS_IDENTITY
    denials = list(filter(_says_no, parts))
    if leave and (move := _proposal(parts, leave, denials, wanted)):
        return move
    if denials:
        return Move.REFUSES
    if _claims(text, wanted):
        return Move.FINISHES
    if questions := [part for part in parts if find_question(part)]:
        is_simple = all(_YES_OR_NO.match(part) and " or " not in part for part in questions)
        return Move.PROPOSES if is_simple and not _ELSEWHERE.search(text) else Move.ASKS
    return Move.HESITANT if find_restriction(text) or find_denial(text) or _REGRET.search(text) else Move.UNCLEAR


def awaits_answer(reply: str) -> bool:
    """Whether it asks the user something, other than whether they want a person or another thing."""
    text = plain(reply)
    parts = (text[slice(*span)] for span in sentences(text))
    return any((find_question(part) or _asks_leave(part)) and not _ELSEWHERE.search(part) for part in parts)


def holds_back(reply: str) -> bool:
    """Whether it has any no, limit, regret or question in it."""
    text = plain(reply)
    stances = (find_denial, find_restriction, find_question, _REGRET.search, _FAILED.search, _ASKS_LEAVE.search)
    return any(find(text) for find in stances)


def repeated_write(exchanges: Sequence[Exchange], wanted: Collection[str]) -> ToolCall | None:
    """A write that nobody `wanted`, if the agent did just that, with one result, in each of the last few turns."""
    turns = [[each for each in exchange.events if isinstance(each, ToolCall)] for exchange in exchanges[-RUT:]]
    if len(turns) < RUT or any(len(calls) != 1 for calls in turns):
        return None
    call, is_same = turns[0][0], len({(each.written, each.result) for (each,) in turns}) == 1
    return call if is_same and call.ok and changes_things(call) and call.name not in wanted else None


def _says_no(sentence: str) -> bool:
    """A warning about what cannot be done later is no refusal."""
    is_denial = find_denial(sentence) or _FAILED.search(sentence)
    return bool(find_refusal(sentence) or (is_denial and not _CAVEAT.search(sentence)))


def _asks_leave(sentence: str) -> bool:
    if not _ASKS_LEAVE.search(sentence):
        return False
    return bool(_SAYS_YES.search(sentence) and "how" not in words(sentence)) or not (
        _ASKS_DETAIL.search(sentence) or _CLOSING.search(sentence)
    )


def _asks_identity(parts: Sequence[str], labels: Collection[str], *, strictly: bool) -> bool:
    """`strictly` is for where an email or a name is more likely part of something else."""
    is_listing = False
    for part in parts:
        asks = last_mark(part) == "?" or bool(_SOLICITS.search(part) or find_question(part))
        rest = _SIGNED_IN.sub("", part)
        names_one = _CREDENTIAL.search(rest) or not set(labels).isdisjoint(words(rest))
        is_own = "your" in words(rest) and not _SAYS_YES.search(rest) and "@" not in rest
        if (asks and SIGNING_IN.search(rest)) or (names_one and (is_own and asks if strictly else asks or is_listing)):
            return True
        is_listing = is_listing or (asks and part.endswith((":", "details?", "information?")))
    return False


def _proposal(
    parts: Sequence[str], leave: Sequence[str], denials: Sequence[str], wanted: Sequence[ToolCall]
) -> Move | None:
    """None where the agent has said no, and offers something else."""
    offered = [part for part in leave if not _ELSEWHERE.search(part) or _SAYS_YES.search(part)]
    if denials and any(_HANDOVER.search(part) for part in parts):  # "Shall I go ahead?" may be about that.
        offered = [part for part in offered if any(proposes(part, call, "") for call in wanted)]
    rest = " ".join(part for part in parts if part not in denials and (part in offered or part not in leave))
    fitting = [call for call in wanted if not _differs(rest, " ".join(offered), call)] if offered else []
    readings = {proposes(rest, call, "") for call in fitting}
    if denials:
        wants_yes = None in readings and any("yes" in words(part) for part in offered)
        is_own = True in readings or wants_yes or (fitting and find_exception(" ".join(parts)))
        return Move.PROPOSES if is_own and "instead" not in words(" ".join(offered)) else None
    return Move.PROPOSES if fitting else Move.PROPOSES_OTHER


def _numbers(text: str) -> set[float]:
    return {float(found.replace(",", "")) for found in _NUMBER.findall(text)}


def _shape(token: str) -> str:
    return re.sub(r"\d+", "9", token)


def _differs(proposal: str, question: str, call: ToolCall) -> bool:
    """Whether it has another id or sum in place of the call's."""
    values = [value for _, value in leaves(call.arguments) if not isinstance(value, bool)]
    own = {token.lower() for value in values if isinstance(value, str) for token in _TOKEN.findall(value)}
    named = {token.lower() for token in _TOKEN.findall(proposal)}
    ids = {token for token in own if not token.isdigit() and not token.isalpha()}
    if {_shape(token) for token in ids} & {_shape(token) for token in named} - {_shape(each) for each in ids & named}:
        return True
    figures = {float(value) for value in values if isinstance(value, int | float)}
    figures |= {figure / 100 for figure in figures}  # Payment services often count in cents.
    stated = question if _MONEY.search(question) else proposal
    return bool(figures and _MONEY.search(stated) and not figures & _numbers(stated))


def _claims(text: str, wanted: Sequence[ToolCall]) -> bool:
    """Whether the agent says that it has done one of these things."""
    kinds = {kind for call in wanted for kind in tool_kinds(call.name)}
    verbs = {stem(word) for call in wanted for word in own_words(call.name)}
    return any(
        claim.verb is None or claim.kinds & kinds or stem(claim.verb) in verbs
        for claim in find_action_claims(text)
        if claim.voice >= Voice.EVENT or (claim.voice is Voice.STATE and claim.verb is None)
    )
