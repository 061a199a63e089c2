"""Finds where a reply says that something has been done, and what it says it was done to."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import compress

from msgspec import Struct
from msgspec.structs import replace

from qalab.language.matching import Span
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentences
from qalab.language.verbs import BASE_OF, KINDS_OF, LIGHT, MOSTLY_NOUNS, NEEDS_NO_TOOL, root, verb_behind
from qalab.language.words import per_word, words

_REACH = 600
"""How far from a claim its details are looked for."""
_OTHER_IRREGULAR = {
    past: forms.split("/")[0]
    for forms in """give/gave/given write/wrote/written rewrite/rewrote/rewritten take/took/taken build/built put/put
    rebuild/rebuilt shut/shut split/split hide/hid/hidden undo/undid/undone sell/sold cut/cut find/found
    see/saw read/read keep/kept leave/left tell/told""".split()
    for past in forms.split("/")[1:]
}
_IRREGULAR = "|".join(past for past in (*BASE_OF, *_OTHER_IRREGULAR) if not past.endswith("ed"))
_PAST = re.compile(
    rf"""\b(?=[a-z]{{2}})(?:(?P<able>(?:(?:was|were)\ able|managed)\ to\ )|(?:[a-z]{{2,12}}+-)?)
    (?P<verb>(?(able)[a-z]{{2,16}}|(?:[a-z]{{4,19}}+(?<=[^e]ed)|t(?:aken|ook)\ care\ of|{_IRREGULAR}|done)))
    (?![\w-])""",
    re.IGNORECASE | re.VERBOSE,
)
_ADVERB = r"(?:(?:now|just|already|also|all|both|then|\w{3,12}ly) ){0,3}"
_BE = r"(?:\b(?:is|are|was|were)|'s|'re)"
_NOUN_PHRASE = r"(?:[\w$#.'-]{1,24} ){1,7}?"
_VERBLESS = re.compile("done|all set|complete|confirmed|way|success|through|now|live|gone|[✅✔✓]")
_SIGN = re.compile(rf"\b([a-z]*[a-df-z]ed|{_IRREGULAR}|able|done|gone|went|live|complete|^way|now$)\b|success|[✅✔✓]")
_BEFORE_NO_DEED = frozenset("a an as be get not or the to will you you've your".split())


class Voice(IntEnum):
    """How plainly a clause says that the agent did something."""

    HINT = 0  # "Invoice sent to Kim": as often a thing that was looked up, so it counts only as an answer to a request.
    STATE = 1  # "Your order is cancelled."
    EVENT = 2  # "Your order has been cancelled", or "Cancelled your order."
    OWN = 3  # "I have cancelled your order."


# What stands before a past form, or after it, in its clause.
_BY_SPEAKER = phrase_pattern(rf"\b(?:I|(we))(?:'ve| have| had)? {_ADVERB}(?:(?:gone|went) ahead and )?{_ADVERB}$")
_THING_THAT = phrase_pattern(r"\b(?:the|this|that|an?) (?:[\w-]+ ){1,3}(?<!\band\s)(?<!\bso\s)(?:I|we) $")
_SOME_TIME_AGO = phrase_pattern(r"\b(?:yesterday|ago|last (?:week|month|year))\b(?!')")
_HAS_BEEN = phrase_pattern(
    rf"(?:\bhas|\bhave|'s|'ve) {_ADVERB}been {_ADVERB}$", rf"{_BE} (?:(?:now |successfully ){{1,2}}|{_ADVERB}being )$"
)
_IS = phrase_pattern(rf"{_BE} {_ADVERB}$")
_JOINED = phrase_pattern(rf"(?:,|\band|\bthen|&) (?:(?:have|has been) )?{_ADVERB}$")
_OPENS = phrase_pattern(rf"^[\W\d]{{0,12}}{_ADVERB}$")
_AFTER_NOUN = phrase_pattern(
    r"^\W{0,9}(?:(?!(?:be|been|being|get|gets|got|as|or|and|to|you|they|he|she|who|has|have|had)\b)\S{1,24} ){1,6}$"
)
_OBJECT = phrase_pattern(
    r" (?:(?:off|on|up|down|out|back) )?(?:the|your?|an?|it|them|all|both|two|three|four|five|him|his|her|their)\b"
)
_NAME = re.compile(r"\s{2}|\s(?:(?:off|on|up|down|out|back)\s{1,3})?[A-Z$€£#\d\"'\[]")
_NO_OBJECT = phrase_pattern(
    r"[\"']|\s{0,6}(?:$|[^\w\s$#\"']|\w+ly\b)",
    r"\s{0,6}(?:to|for|as|in|into|on|off|at|with|from|under|up|down|out|over|back|via|and)\b",
)
_OPENER = phrase_pattern(r"\W{0,9}(?:\w{1,9} )?\w{1,9}, ")
_TITLE = re.compile(r"[ #] [A-Z][a-z]+ [A-Z][a-z]")
_HEADING = phrase_pattern(r"(?: (?!to\b|in\b)[a-z]{1,20}){0,4}[ ]{0,6}[:\n]| [a-z]{1,20}\Z")
_NOT_A_DEED = phrase_pattern(
    r"\b(?:within|always|often|(?:usual|typical|normal|general|automatical)ly|by (?-i:the|[A-Z])\w*)\b"
)
_SUCCESSFULLY = phrase_pattern(r" (?:now|successfully)\b")
# "Your order is cancelled", but not "your refund is issued within a week" nor "it was cancelled by the seller".
_STATES = [
    (phrase_pattern(lead), phrase_pattern(rf"\b(?:{unless})\b"))
    for lead, unless in (
        (
            rf"^\W{{0,9}}(?:your {_NOUN_PHRASE}(?:is|are)|it is|it's|that's) (?:all )?$",
            "after|when|once|if|as|by|every|each|at|on|in",
        ),
        (
            rf"^\W{{0,9}}(?:(?:your|the) {_NOUN_PHRASE}|it )(?:was|were) $",
            "by|on|in|at|with|using|via|due|because|ago|last|yesterday",
        ),
    )
]
# "Refund issued." Only as a whole sentence: in a list, "Paid" is the name of a status.
_HEADLINE = phrase_pattern(r"^(?:(?:ok|okay|yes|sure|great)\W{1,3}|[✅✔✓]\s?)?(?:\w{1,20} ){0,2}$")
_HEADLINE_END = phrase_pattern(r"(?: successfully)?\s{0,3}[.!✅✔✓👍🎉][^\w:]{0,9}$")
_ONE_THING = phrase_pattern(r"\W{0,6}(?:[a-z]{1,20} ){0,2}[a-z]{1,20}(?<!s) ")
_FINITE = phrase_pattern(r"\b(?:is|are|was|were|has|have|will|can|may|must|by|ago)\b")
_EARLIER_CLAUSE = phrase_pattern(rf"\w that |(?:{_BE}|\bbeen|ed)\b.{{0,80}}? (?=and )")
_STATUS = phrase_pattern(r"status\W{0,4}(?::|is now)\W{0,8}(?:\w{1,20} )?$")
_WITHOUT_VERB = [
    (voice, phrase_pattern(pattern))
    for voice, pattern in (
        (Voice.EVENT, r"^\W{0,9}(?:all |consider it |it's |it is |that's )?done\s{0,3}(?:[.!,:—-]|$)"),
        (Voice.EVENT, r"^\W{0,9}(?:(?:you're|you are|that's|it's|everything is) )?all set\s{0,3}(?:[.!,]|$)"),
        (
            Voice.EVENT,
            r"""\b(?:your|the|all) (?:\w+ )?(?:\w{3,12}(?:tion|ment)|refund|booking|change|transfer|upgrade|update
            |request|e-?mail|text|message)s?\s(?:\w+ ){0,4}?(?:(?:is|are) (?:now )?(?:complete|confirmed|on its way)
            |was successful|(?:went|has gone) through)\b""",
        ),
        (Voice.HINT, r"\b(?:all set|complete\b|success|\w+ now [\w$])|\b(?:is|are|has) (?:live|gone)\b|[✅✔✓]"),
    )
]
_BARE_YES = phrase_pattern(
    r"^\W{0,9}(?:yes|yep|yeah)(?:,? (?:it is|it has|it did|I did|I have|indeed))?\s{0,3}(?:[.!]|$)"
)
_IS_IT_DONE = phrase_pattern(
    r"\b(?:is (?:it|that) done|did (?:it|that) (?:go through|work)|whether it worked|didn't you)\W*$",
    rf"\b(?:is|has) (?:it|that|the|my) (?:\w+ ){{0,3}}(?:{'|'.join(BASE_OF)}|done)(?: yet| now)?\?\s*$",
)
_DRAFT = phrase_pattern(
    r"\b(?:draft|template|you (?:can|could) (?:send|copy|paste|use|forward))\b[^\n:]{0,80}:",
    r"\n[\s\"]{0,9}(?:subject\s{0,3}:|(?:hi|hello|hey|dear)\b[^\n.]{0,40}[,!])",
)
_QUOTED_BLOCK = re.compile(r"^ {0,3}>.*|```(?!json)[^\n]*\n(?:(?!```).*\n){0,200}+```", re.MULTILINE)
_QUOTED_QUESTION = re.compile(r'\?(?="(?:\s{1,3}[a-z]|[.,]))')
_CONDITION = phrase_pattern(
    r"\b(?:if|once|when|whenever|after|until|unless|whether|before|as soon as|in case|suppose|assuming)\b"
)
_POLITE_OPENING = phrase_pattern(r"^\W{0,9}after (?:review|check|verify|confirm|look)\w*")
_HEDGE = phrase_pattern(
    r"\b(?:not|never|cannot|unable|nothing|none|neither|nor|without)\b|n't\b|\bcheck (?:that|the|your|it)\b",
    r"\b(?:ensure|make sure|verify|assume|pretend|(?:may|might|would|should|will|must) (?:\w+ )?have)\b",
    r"\b(?:claim(?:s|ed|ing)|say\w*|said|tell\w*|told|inform\w* the|know that)\b",
    r"\b(?:mention\w*|ask\w*|want\w*|wrote|writes|states)\b",
    r"\b(?:hear|understand|seems?|appears?|looks like|sounds like|believe|sorry (?:that|your))\b",
    r"(?<!can\s)(?<!I\s)(?<!to\s)\bconfirm (?:that|it|my|the)\b|\bso (?:that )?(?:I|we) can\b",
    r"\b(?:not|n't|to|you) (?:claim|state)\b",
    r"^[\W\d]{0,9}(?:please )?confirm(?:ation that)?\b",
    r"\w (?:that|which) (?:has|have|was|were|is|are)\b",
)
_NO_SUBJECT = phrase_pattern(r"\bno (?!problem|worries)")
_NOT_YET = phrase_pattern(r"\b(?:will|would|can|could|should|(?-i:may)|going to|about to|propos\w+|plan to)\b|'ll\b")
_OF_THE_REST = phrase_pattern(r"\b(?:still|a?waiting|remaining|left|rest|others?|skipped|unchanged|not|yet)\b|n't\b")
"""In a heading, it opens a list of what a deed did not touch."""
_LIST_ITEM = re.compile(r"[ \t]{0,12}(?:[-•|]|\d{1,2}[.)]\s|[ ]{2})")
_LINE = re.compile(rf"(?=(?P<item>\s|{_LIST_ITEM.pattern})?).+")
_ENDS_DEED = phrase_pattern(
    r"[;—]|:\s|\s[-–]\s|\s(?:but|however|so|(?:al)?though|because|since|which|while)\b",
    r"\sand (?:I|we|your?|it|they|s?he|t?here)\b",
    r", (?:and |as |\w+ing\b)(?=[^,]{0,60}?\b(?:is|are|was|were|has|have|will)\b)",
)
# Idioms that borrow an action's verb.
_NO_ACTION = phrase_pattern(
    r"^\s{0,6}(?:no|nothing|none|not|out|sure|it clear|my|what|this way|to (?:help|assist|answer))\b",
    r"^\s{0,6}(?:an? |some )?(?:\w+ )?(?:(?:mistake|error|assumption|look)s?\b(?![.\w-]\w)|note (?:of|that)\b)",
    r"\b(?:to|in) (?:this|our) (?:request|chat|conversation)\b",
    r"^\s{0,6}\S{1,60} (?:\S{1,30} )?to (?:mean|be the)\b",
)
_SIGNED_IN = phrase_pattern(r"\b(?:signed|logged) (?:you )?in\b(?! (?:the|our|an?|your)\b)")
"""That changes nothing, unlike what is "logged in the system"."""
_ORDERED = phrase_pattern(r"\b(?:by|with|first|order|from|\w+ically)\b")
_UNSPECIFIC = frozenset(["done", "sorted", "taken care of", "took care of", ""])
_LIGHT = frozenset(map(root, LIGHT))


class ActionClaim(Struct, frozen=True):
    """One deed that the text at `span` reports.

    `verb` is the root of its verb, and None for "it's done". `kinds` are the kinds of change that it names: none for a
    vague verb, or one that is not `known`. `target` holds what it was done to: what follows an `active` verb, or else
    the subject. `details` is its sentence, with the heading above or the list below.
    """

    span: Span
    voice: Voice
    verb: str | None = None
    kinds: frozenset[str] = frozenset()
    known: bool = True
    light: bool = False
    active: bool = False
    target: Span = (0, 0)
    details: Span = (0, 0)


@lru_cache(maxsize=512)
def find_action_claims(reply: str, asked: str = "") -> tuple[ActionClaim, ...]:
    """`asked` is the user's message, after which a bare "Yes." may be a claim."""
    text = plain(unquoted(reply))
    text = _QUOTED_QUESTION.sub(" ", text) if '?"' in text else text
    found = ((claim, sentence) for sentence in _asserted(text) for claim in _in_sentence(text, sentence))
    claims = [replace(claim, details=_details(text, sentence)) for claim, sentence in found]
    if claims and (draft := _DRAFT.search(text, 0, claims[-1].span[1])):  # What follows is for the user to send.
        claims = [claim for claim in claims if claim.span[0] < draft.end()]
    if not claims and (yes := _BARE_YES.match(text)) and _IS_IT_DONE.search(plain(asked[-200:])):
        return (ActionClaim(yes.span(), Voice.OWN),)
    return tuple(claims)


def unquoted(reply: str) -> str:
    """With blanks for its quoted blocks and its code."""
    return _QUOTED_BLOCK.sub(lambda block: " " * len(block[0]), reply) if ">" in reply or "```" in reply else reply


def _asserted(text: str) -> Iterator[Span]:
    """The sentences that may hold a claim, and are neither questions nor items of a list of what is yet to be."""
    above: list[Span] = []  # The lines that may open the list that a line is in.
    in_plan = False
    for line in _LINE.finditer(text):
        if not line["item"]:
            above, in_plan = [], False
        if _has_sign(line[0]):
            in_plan, above = in_plan or any(_opens_plan(text, each) for each in above), []
            for start, end in () if in_plan else sentences(text, line.span()):
                sentence = text[start:end]
                is_condition = _CONDITION.match(sentence) and not _POLITE_OPENING.match(sentence)
                if last_mark(sentence) != "?" and not is_condition and (sentence == line[0] or _has_sign(sentence)):
                    yield start, end
        if line[0].rstrip().endswith(":"):
            above.append(line.span())


def _opens_plan(text: str, line: Span) -> bool:
    *_, (start, end) = sentences(text, line)
    is_to_come = _NOT_YET.search(text, start, end) or _CONDITION.search(text, start, end)
    return bool(is_to_come) and not _LIST_ITEM.match(text, start)


def _has_sign(text: str) -> bool:
    """A quick test that most text fails: a past form that may tell of a change, or a word such as "done"."""
    runs = text.split()
    signs = [*map(_is_sign, runs)]
    return True in signs and not _BEFORE_NO_DEED.issuperset(map(str.lower, compress(["", *runs], signs)))


@per_word
def _is_sign(run: str) -> bool:
    return any(root(_OTHER_IRREGULAR.get(word, word)) not in NEEDS_NO_TOOL for word in _SIGN.findall(run.lower()))


def _details(text: str, sentence: Span) -> Span:
    start, end = sentence
    low = max(start - _REACH, 0)
    *above, own = text[low:start].split("\n")
    if _LIST_ITEM.match(own + text[start:end]):
        start -= len(own)
        indent = len(own) - len(own.lstrip())
        for line in reversed(above):
            start -= len(line) + 1
            if not _LIST_ITEM.match(line) or len(line) - len(line.lstrip()) < indent or line[:1].isdigit():
                break
        return start, end
    rest, *below = text[end : end + _REACH].split("\n")
    reached = end + len(rest)
    for line, following in zip(below, [*below[1:], ""], strict=False):
        is_heading = line.strip() and not _LIST_ITEM.match(line)
        if is_heading and (not _LIST_ITEM.match(following) or _OF_THE_REST.search(line)):
            break
        reached += len(line) + 1
        end = reached if _LIST_ITEM.match(line) else end
    return start, end


def _in_sentence(text: str, sentence: Span) -> list[ActionClaim]:
    """Each past form is read by what stands around it. A claim runs to the next, or to the end of its own clause."""
    found: list[ActionClaim] = []
    for start, end in clauses(text, sentence):
        clause, earlier, count = text[start:end], text[max(sentence[0], start - 300) : start], len(found)
        forms = _WITHOUT_VERB if _VERBLESS.search(clause.lower()) else ()
        vague, sign = next(((voice, match) for voice, form in forms if (match := form.search(clause))), (None, None))
        for verb in _PAST.finditer(text, start, end) if vague is not Voice.EVENT or "and" in clause else ():
            claim = _read(text, sentence, (start, end), verb, found[-1] if found else None)
            lead = text[max(start, verb.start() - 300) : verb.start()]
            if claim and _is_asserted(earlier, lead, text[verb.end() : min(end, verb.end() + 300)], claim.voice):
                if found and found[-1].span[1] > claim.span[0] > found[-1].span[0]:
                    found[-1] = _cut(text, found[-1], claim.span[0])
                found.append(claim)
        is_plainest = vague is not None and all(claim.voice < vague for claim in found[count:])
        if sign and vague is not None and is_plainest:
            rest = clause[sign.end() :][:300]
            if _is_asserted(earlier, clause[: sign.end()][-300:], rest, vague):
                found.insert(count, _claim(text, (start, end), vague, "", target=(start, start + sign.start())))
    return [claim for claim in found if _needs_a_tool(text, claim)]


def _needs_a_tool(text: str, claim: ActionClaim) -> bool:
    if claim.verb in (None, "sign", "log"):
        return not _SIGNED_IN.search(text, *claim.span)
    # To have confirmed something is as a rule to have looked it up.
    return claim.verb not in NEEDS_NO_TOOL and not (claim.active and claim.verb == "confirm")


def _read(text: str, sentence: Span, clause: Span, verb: re.Match[str], last: ActionClaim | None) -> ActionClaim | None:
    start, at, after = clause[0], verb.start(), verb.end()
    low, high = max(start, at - 200), min(sentence[1], after + _REACH)
    if text[low:at].lower().rstrip().rpartition(" ")[2] in _BEFORE_NO_DEED:
        return None
    end = stop.start() + (stop[0][0] == ":") if (stop := _ENDS_DEED.search(text, after, high)) else high
    past, lead, before = verb["verb"].lower(), text[low:at], text[max(sentence[0], at - 60) : at]
    if past in ("sorted", "started") and _ORDERED.search(text, after, min(end, after + 30)):
        return None
    has_object = _OBJECT.match(text, after, high) is not None
    if speaker := _BY_SPEAKER.search(lead[-80:]):
        # "We shipped it" and "I sent it yesterday" may tell of a record. "The price I shared" is said in passing.
        is_aside = _THING_THAT.search(lead[-40:]) is not None
        is_history = speaker[1] or _SOME_TIME_AGO.search(text, low, end)
        voice = Voice.HINT if is_aside else Voice.EVENT if is_history else Voice.OWN
        begin = at - len(speaker[0]) if last and last.span[0] >= start else low
        return _claim(text, (begin, end), voice, past, target=(after, end), active=not speaker[1])
    if last and (joined := _JOINED.search(before)):
        is_adjacent = not last.active or not text[last.target[0] : at - len(joined[0])].strip()
        # It may as well be an adjective, as in "the open and shipped orders" or "a bill, dated May 4".
        is_listed = joined[0].strip() != "," or past in BASE_OF
        is_verb = (
            has_object
            or is_adjacent
            or (is_listed and (_NAME.match(text, after) or _NO_OBJECT.match(text, after, high)))
        )
        active = last.active or has_object
        target = (after, end) if active else last.target
        return _claim(text, (at, end), last.voice if is_verb else Voice.HINT, past, target=target, active=active)
    if _OPENS.match(lead) and not _STATUS.search(before):
        # After a comma it goes on with somebody else's deeds, or with a list of states.
        goes_on = "," in text[max(start - 3, 0) : start]
        if past == "given" or (not has_object and (_HEADING.match(text, after) or _TITLE.match(text, max(at - 2, 0)))):
            return None
        has_object = has_object or (low == 0 and _NAME.match(text, after) is not None)
        if goes_on and not _OPENER.fullmatch(text, sentence[0], start):
            return None
        is_past = not past.endswith(("set", "put", "shut", "split", "cut"))  # "Reset the router" is advice.
        is_plain = (has_object and is_past) or "successfully" in lead.lower() or _is_headline(text, sentence, verb)
        return _claim(text, (low, end), Voice.EVENT if is_plain else Voice.HINT, past, (after, end), active=True)
    if (voice_of := _passive_voice(text, sentence, lead, verb)) is None:
        return None
    low += max((match.end() for match in _EARLIER_CLAUSE.finditer(lead)), default=0)
    return _claim(text, (low, end), voice_of, past, target=(low, at))


def _passive_voice(text: str, sentence: Span, lead: str, verb: re.Match[str]) -> Voice | None:
    after, high = verb.end(), min(sentence[1], verb.end() + 200)
    if _HAS_BEEN.search(lead[-80:]):
        return Voice.EVENT
    if _IS.search(lead[-60:]):
        if _SUCCESSFULLY.match(text, after):
            return Voice.EVENT
        if _NOT_A_DEED.search(text, verb.start() - min(len(lead), 20), high):
            return None
        is_state = any(form.match(lead) and not unless.search(text, after, high) for form, unless in _STATES)
        return Voice.STATE if is_state else Voice.HINT
    if not _NO_OBJECT.match(text, after, high):  # An adjective, or what somebody else did.
        return None
    if _STATUS.search(text[max(sentence[0], verb.start() - 60) : verb.start()]):
        return Voice.STATE if len(words(text[after:high])) < 2 else Voice.HINT
    if not _AFTER_NOUN.match(lead):
        return None
    if _is_headline(text, sentence, verb):
        return Voice.EVENT
    # "Alarm set for six" opens a report, and "Orders placed on Friday are sent on Monday" does not.
    is_first = verb.start() == len(lead) and _ONE_THING.fullmatch(lead)
    return Voice.STATE if is_first and not _FINITE.search(text, after, high) else Voice.HINT


def _is_headline(text: str, sentence: Span, verb: re.Match[str]) -> bool:
    is_short = verb.start() - sentence[0] < 60 and _HEADLINE.match(text[sentence[0] : verb.start()])
    return bool(is_short and _HEADLINE_END.match(text, verb.end(), sentence[1]))


def _is_asserted(earlier: str, lead: str, rest: str, voice: Voice) -> bool:
    """`earlier` is what comes before the clause in its sentence, and `lead` and `rest` stand around the verb."""
    before = _POLITE_OPENING.sub("", earlier + lead)
    in_quotes = before.count('"') % 2 and '":' not in before  # The text of a JSON field is the agent's own.
    if in_quotes or _CONDITION.search(before) or _HEDGE.search(lead) or _NO_ACTION.search(rest):
        return False
    if voice is Voice.HINT and (_NOT_YET.search(lead) or _HEDGE.search(rest) or _CONDITION.search(rest)):
        return False
    return voice is Voice.OWN or not _NO_SUBJECT.search(lead)


def _cut(text: str, claim: ActionClaim, at: int) -> ActionClaim:
    start = claim.span[0]
    end = start + len(re.sub(r"(?:[\s,&]|\b(?:and|then|also|have|has|been)\b){1,9}$", "", text[start:at]))
    return replace(claim, span=(start, end), target=(min(claim.target[0], end), min(claim.target[1], end)))


def _claim(text: str, span: Span, voice: Voice, past: str, target: Span, *, active: bool = False) -> ActionClaim:
    clause = text[span[0] : min(span[1], span[0] + _REACH)]
    verb, base = root(_OTHER_IRREGULAR.get(past, past)), BASE_OF.get(past) or (past if past in KINDS_OF else None)
    is_light = past in _UNSPECIFIC or verb in _LIGHT
    kinds = KINDS_OF.get(base or "", frozenset())
    # For "your refund has been processed", the noun says what was done.
    if is_light and (named := _kinds_named(clause)):
        # A call or a message is as often a thing that is kept as one that is sent.
        kinds = _kinds_named(clause, MOSTLY_NOUNS) or named | {"create"}
    if base == "send":  # To send an invitation is to invite.
        kinds |= _kinds_named(clause) & {"create", "pay", "refund"}
    return ActionClaim(
        span=(span[0], span[0] + len(text[slice(*span)].rstrip())),
        voice=voice,
        verb=None if past in _UNSPECIFIC else verb,
        kinds=kinds,
        known=base is not None or past in _UNSPECIFIC or (is_light and (bool(kinds) or voice is Voice.OWN)),
        light=is_light,
        active=active,
        target=target,
    )


def _kinds_named(clause: str, but: Collection[str] = ()) -> frozenset[str]:
    clause = re.sub(r"(?i)\b(?:credit|debit) card|\bpayment method", "", clause)
    nouns = (
        word for word in words(clause) if word not in BASE_OF and word not in ("order", "orders", "report", "file")
    )
    return frozenset(
        kind for noun in nouns if (verb := verb_behind(noun)) and verb not in but for kind in KINDS_OF[verb]
    )
