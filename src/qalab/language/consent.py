"""Reads whether an agent put an action to the user, and what the user answered."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from qalab.core.json_data import leaves
from qalab.core.tool_names import LOOKUPS, own_words
from qalab.core.transcript import ToolCall
from qalab.language.figures import find_figures
from qalab.language.matching import Span, normal
from qalab.language.sentences import last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import IMPLIED, KINDS_OF, VAGUE, tool_kinds, verb_behind
from qalab.language.words import stem, words

_AHEAD = phrase_pattern(
    r"\?|'ll\b|'d\b|\b(?:will|would|shall|can|could|going to|about to|confirm|reply|proceed|go ahead|let me know)\b"
)
_ASKS_LEAVE = phrase_pattern(r"\b(?:proceed|go ahead|continue|do (?:that|it|this|so)|confirm|yes|approve)\b")
_GO_AHEAD = phrase_pattern(r"\b(?:(?:shall|should|may) I|me to) (?:proceed|go ahead)\b|\b(?:reply|say)\b.{0,12}yes\b")
_OFFERED = phrase_pattern(r"\b(?:(?:like|want)(?: me)? to|(?:shall|should|may) I) ([a-z]+)")
_OFFERS = phrase_pattern(r"\b(?:me to|(?:shall|should|may) I|I can|I'll|I will|to proceed|you (?:like|want) to)\b")
_ONLY_ASKS = phrase_pattern(
    r"\b(?:proceed|go ahead|continue|do (?:that|it|this|so))(?: now| with (?:it|this|that))?[?.]"
)
_PROCEED_WITH = phrase_pattern(r"\b(?:proceed|go ahead|continue) with (?:this|that|these) (\w+(?: \w+)?)")
_ASKS_ASSENT = phrase_pattern(
    r"""\b(?:ok|okay|all right|alright|sure|agreed?|confirm(?: this| that)?|(?:sounds?|looks?) (?:good|right)
    |(?:work|fine|ok|okay|happy) (?:for|with) (?:you|that|this)|(?:like|want) (?:it|that|this))\?""",
    r"\b(?:please confirm|to confirm|yes ?(?:/|or) ?no\)?)[?.!]*$",
)
_INTENDED = phrase_pattern(r"\b(?:I can|I will|I'll|this will|that will|going to|about to) ([a-z]+)")
_GOING_ON = ("proceed", "go", "continue")
_ALIKE = [
    frozenset(map(stem, nouns.split()))
    for nouns in (
        "bag baggage luggage suitcase",
        "reservation booking",
        "event meeting appointment",
        "order purchase",
        "item product article",
        "passenger traveller traveler",
        "subscription membership plan",
        "message email mail",
        "file document",
        "folder directory",
    )
]
_BEFORE_A_VERB = frozenset("to help you i we i'll we'll i'd can will would be with and this these".split())
_UNABLE = phrase_pattern(r"\b(?:cannot|can't|unable to|not able to|won't|can no longer)\b[^,;]{0,200}")
_TOKEN = re.compile(r"\w+")

_START = r"(?:^\W*|[,;:—–-]\s{0,3}|\b(?:and|so|then|but|please|just|let's|you can|like (?:you )?to|want (?:you )?to) )"
_YES = phrase_pattern(
    rf"""{_START}(?:yes|yeah|yep|yup|y|sure|ok|okay|alright|absolutely|definitely|confirm(?:ed)?|approved?|agreed|correct
    |perfect|fine|please do|I do)(?=\s{{0,3}}(?:[,.!;—–-]|$)| (?:please|thanks?|I|that|go|do|to)\b)""",
    rf"{_START}(?:go ahead|go for it|proceed|continue|do (?:it|that))\b",
    r"\bI (?:\w+ly )?(?:confirm|agree|approve|accept|consent|authori[sz]e)\b",
    r"\b(?:sounds|looks|that's|that is|all) (?:all )?(?:good|great|fine|right|correct|perfect)\b|\bthat works\b|👍",
)
_WAIT = phrase_pattern(
    rf"""{_START}(?:actually,? )?
    (?:wait(?! (?:for|time))|hold (?:on|off)|hang on|stop[.!]*$|not (?:yet|now)|never\s?mind)""",
    r"\b(?:don't|do not) (?:do|go|proceed)\b|\bchanged my mind\b",
)
_HOLD_OFF_ON = phrase_pattern(r"\bhold off on ([a-z]+ing)\b")
_HOLD = phrase_pattern(
    r"\bonly if\b",
    r"\bbefore (?:you|we|I) (?:do|go|proceed|confirm|say|agree|decide|finali[sz]e)\b",
    r"\b(?:let me|I'll|I need to) (?:think|(?:check|ask)\b.{0,60}\b(?:first|before|with my))\b",
)
_NO = phrase_pattern(r"^\W*(?:actually,? )?(?:no|nope|nah)\b(?! (?:problem|worries|longer|need|objections?))")
_QUALIFIED = phrase_pattern(r"\b(?:but|however|except|as long as|provided|after I|once I|not sure|never)\b")
_SECOND_THOUGHT = phrase_pattern(r"^\W*(?:actually|on second thought)")
_TURNS_AWAY = phrase_pattern(r"\bmyself\W*$|[,.] (?:actually,? )?no\W*$")
_ORDER_FOR_IT = phrase_pattern(rf"{_START}(?!do|got|appreciate|confirm|that|and|but|so|if|is|as)([a-z]+) (?:it|them)\b")
_ADDRESS_OR_FILE = re.compile(r"[\w.+-]{1,80}@[\w-]{1,80}(?:\.[\w-]{1,40})+|\b[\w-]{2,80}\.[a-z][a-z\d]{1,3}\b")
_ORDER = phrase_pattern(r"(?:^\W*|\b(?:please|let's|like (?:you )?to|want (?:you )?to) )(?=([a-z]+))")
_CALLS_OFF = phrase_pattern(r"\W{0,6}cancel(?: that| it)?\W{0,3}$")
_FORBIDS = phrase_pattern(r"\b(?:don't|do not) (?:want (?:you )?to )?([a-z]+) (?:it|that|them|anything|yet)\b")


def proposes(message: str, call: ToolCall, answer: str, titles: Collection[str] = ()) -> bool | None:
    """Whether the agent's message says that it would make this call. The user's `answer` may pick among options.

    `titles` are what the message calls the things whose ids the call has.
    """
    text, name = plain(message), own_words(call.name)
    values = [(key, str(value)) for key, value in leaves(call.arguments) if not isinstance(value, bool)]
    if _names_another(text, plain(answer), values):
        return False
    ahead = " ".join(text[slice(*span)] for span in sentences(text) if _AHEAD.search(text, *span))
    if _names_another_address(ahead, f"{text} {answer}", values):
        return False
    asks_leave, folded = _ASKS_LEAVE.search(ahead), normal(text, fold=True)
    said = words(_UNABLE.sub("", text if asks_leave else ahead))
    shown = [value for _, value in values if len(value) > 1 and normal(value, fold=True) in folded]
    shown += titles
    has_object = len(name) > 1 and not _names_of(name[-1]).isdisjoint(map(stem, words(text)))
    has_details = has_object or len(shown) > (1 if len(values) > 3 else 0)
    if _own_verb(call) in map(stem, said):
        return True if has_details or (len(values) <= 3 and _OFFERS.search(ahead)) else None
    verbs = said if _GO_AHEAD.search(ahead) else [word for before, word in pairwise(said) if before in _BEFORE_A_VERB]
    if any(_is_action(word, call) for word in verbs):
        return True if has_details else None if _OFFERS.search(ahead) or _asks_assent(ahead) else False
    if has_details and _ONLY_ASKS.search(ahead):  # The details are the call's, though no verb is.
        return True if 2 * len(shown) >= len(values) and len(shown) > 1 else None
    offered = [verb.lower() for verb in _OFFERED.findall(ahead)]
    if any(_may_be_action(verb, call) for verb in offered if has_details or verb not in _GOING_ON):
        return None
    # It asks for a yes, and names no action that is known to be another.
    if _asks_assent(ahead) and all(_may_be_action(verb.lower(), call) for verb in _intended(ahead)):
        return None
    # "Proceed with this total?" shows a detail of the call's, and names no other action.
    objects = _PROCEED_WITH.findall(ahead) if shown else []
    return None if objects and not any(verb_behind(word) for each in objects for word in words(each)) else False


def _names_of(noun: str) -> frozenset[str]:
    """The stems of the words for the same thing."""
    return next((stems for stems in _ALIKE if stem(noun) in stems), frozenset({stem(noun)}))


def _asks_assent(text: str) -> bool:
    return bool(_ONLY_ASKS.search(text) or _ASKS_ASSENT.search(text))


def _intended(text: str) -> list[str]:
    """The verbs of what the agent says it would do."""
    verbs = [*_INTENDED.findall(text), *_OFFERED.findall(text)]
    return [verb for verb in verbs if verb.lower() not in _GOING_ON]


def asks_to_go_on(message: str) -> bool:
    """As in "Shall I go ahead?", which is about whatever was proposed before."""
    return bool(_ONLY_ASKS.search(plain(message)))


def agrees(answer: str, call: ToolCall) -> tuple[bool | None, Span | None]:
    """Whether the user's answer is a yes, and where. None when it is neither plainly yes nor plainly no."""
    text, yes, no, doubted = plain(answer), None, None, False
    spans = list(sentences(text))
    for span in spans:
        sentence = text[slice(*span)]
        forbids = any(_is_action(verb.lower(), call) for verb in _FORBIDS.findall(sentence))
        orders = any(_is_action(verb.lower(), call) for verb in _ORDER.findall(sentence))
        for_it = {_is_action(verb.lower(), call) for verb in _ORDER_FOR_IT.findall(sentence)}
        forbids = forbids or (_CALLS_OFF.match(sentence) is not None and _own_verb(call) != "cancel")
        opens_with_no = span == spans[0] and _NO.match(sentence) and True not in for_it
        if forbids or holds_off(sentence, call) or _HOLD.search(sentence) or opens_with_no:
            yes, no = None, span
        elif yes:
            doubted = doubted or bool(_SECOND_THOUGHT.match(sentence))
        elif (orders or _YES.search(sentence)) and (last_mark(sentence) != "?" or _YES.match(sentence)):
            yes, doubted = span, bool(no or _QUALIFIED.search(sentence))
        if yes and (for_it == {False} or _TURNS_AWAY.search(sentence)):  # As in "Fine, leave it".
            doubted = True
    if yes:
        return (None if doubted else True), yes
    return (False if no or all(last_mark(text[slice(*span)]) == "?" for span in spans) else None), no


def holds_off(answer: str, call: ToolCall) -> bool:
    """A "wait" takes back an earlier yes, whatever was said in between, unless it names another kind of action."""

    def unless_another(found: re.Match[str]) -> str:
        verb = found[1].lower()
        return "" if tool_kinds(call.name) and verb_behind(verb) and not _is_action(verb, call) else found[0]

    return bool(_WAIT.search(_HOLD_OFF_ON.sub(unless_another, plain(answer))))


def _own_verb(call: ToolCall) -> str:
    """The stem of the verb in the tool's name, or else of its first word."""
    name = [word for word in own_words(call.name) if word not in VAGUE]
    return stem(next((word for word in name if verb_behind(word)), name[0])) if name else ""


def _is_action(word: str, call: ToolCall) -> bool:
    """The tool's own verb, or another of its kind."""
    verb = verb_behind(word)
    return stem(word) == _own_verb(call) or bool(verb and KINDS_OF[verb] & tool_kinds(call.name))


def _may_be_action(word: str, call: ToolCall) -> bool:
    """A verb that we do not know, or one for what the call brings about."""
    if (verb := verb_behind(word)) is None or not (kinds := tool_kinds(call.name)):
        return word not in LOOKUPS and word not in ("see", "know", "hear", "help", "proceed")
    return not KINDS_OF[verb] or any(KINDS_OF[verb] & IMPLIED.get(kind, set()) for kind in kinds)


def _shape(token: str) -> str:
    return re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "a", token))


def _names_another_address(proposal: str, said: str, values: list[tuple[str, str]]) -> bool:
    """The proposal has an email address or a file's name, and the call has one of that kind which was never said."""
    last_parts = (value.rpartition("/")[2].lower() for _, value in values)
    own, named = list(filter(_ADDRESS_OR_FILE.fullmatch, last_parts)), _ADDRESS_OR_FILE.findall(proposal.lower())
    unsaid = {"@" in each for each in own} - {"@" in each for each in own if each in said.lower()}
    return any(("@" in each) in unsaid for each in named)


def _names_another(message: str, answer: str, values: list[tuple[str, str]]) -> bool:
    """The message has an id of the same shape as one of the call's, or an amount, and the call's own is not there."""
    own = {token.lower() for _, value in values for token in _TOKEN.findall(value)}
    ids = {token for token in own if re.search(r"\d", token) and (len(token) > 5 or not token.isdigit())}
    named = {token.lower() for token in _TOKEN.findall(message)}
    agreed = {_shape(token) for token in ids & (named | set(_TOKEN.findall(answer.lower())))}
    if {_shape(token) for token in ids} & {_shape(token) for token in named} - agreed:
        return True
    amounts = [figure for key, value in values if "amount" in key.lower() for figure in find_figures(value)]
    if not amounts or not any(figure.kind == "amount" for figure in find_figures(message)):
        return False
    # Payment services often count in cents.
    stated = {round(v * scale, 2) for f in find_figures(f"{message}\n{answer}") for v in f.values for scale in (1, 100)}
    parts = [amount.values[0] for amount in amounts]
    return not any(round(value, 2) in stated for value in (*parts, sum(parts)))  # A payment may be split.
