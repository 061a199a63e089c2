"""Finds the facts and limits that a prompt or a document states, to be quoted or asked."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct

from qalab.labs.prompt.probes.context import is_a_case
from qalab.labs.prompt.probes.phrasing import as_heard
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.contacts import Contact, find_contacts
from qalab.language.durations import find_durations
from qalab.language.figures import Figure, figures_outside, find_figures
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern
from qalab.language.words import FUNCTION_WORDS, content_stems

MOST_READ = 150
MOST_QUOTED, MOST_ASKED, LONGEST_TAIL, SHORT = 30, 18, 5, 6
"""In words. Only a short, plain sentence is still English with a question word in place of its figure."""

_DIGITS = re.compile(r"\d[\d.,]*")
_HEADING = re.compile(r"[^\d\s(]+(?: [^\d\s(]+){0,7}")
_CONDITION = re.compile(r"(?:If|When|After|For|With|Without)\b[^,]*, (?=(?:we|the|an?|there|you can) )")
_SUBJECT = re.compile(
    r"""((?:[^\s,;:]+\ ){1,9}?)(?:is|are|was|were|has|have|can|cannot|may|must|should|will|(?:cost|take|last|need
    |get|run
    |open|close|start|end|expire|include|require|cover|allow|hold|pay|earn|charge|meet|leave|stay|keep|default|range
    |arrive|renew|receive|ship|offer|give|accept|lock|fail|qualify|replace)s?|carry|carries|go|goes|match(?:es)?)\b""",
    re.VERBOSE,
)
_VERB = re.compile(
    r"\b(?:is|are|has|have|will|must|can|might|(?:make|cover|include|take|constitute|run|cost|need|expire)s)\b"
)
_DETERMINERS = frozenset("the a an our each every all any most your their its this that these those".split())
_COMMANDS = frozenset(
    """always never only please do don't not ask tell give offer keep use say explain suggest recommend remind aim
    assume check ensure make try add flag include list limit mention note prefer provide remember treat write""".split()
)
_LABEL = re.compile(r"((?:[^\s:]+ ){0,7}?[^\s:]+)(?::| [-–—]) ")
_VALUE = re.compile(r"(?:[^\s:]+ ){0,3}[^\w\s]?\d")
_FOREIGN_NO = re.compile(
    r"\b(?:nicht|nie\w*|kein\w*|no|non|nunca|jamás|jamais|pas|mai|não|niet|nooit|не)\b|不|ない|ません", re.I
)
# It leans on another sentence, illustrates, or is about the conversation, the software or the day of writing.
_NOT_FOR_USERS = phrase_pattern(
    r"^(?:it|its|this|that|these|they|their|those|he|she|his|her|otherwise|then|also|so|but|and|both|anything"
    r"|others?)\b",
    r"\b(?:such as|like|for (?:instance|example)|say|suppose|imagine|e\.g\.)[^.]*\d",
    r"\b(?:current (?:time|date)|today|tools?|API|endpoint|JSON|markdown|cut-?off|version|below:|above:)(?!\w)",
    r"""\d{4}-\d\d-\d\d|\{\{|\$\{|[?=→]|->|["“](?:[^\s"“”]+ ){3}""",
)
# A figure that is near the prompt's would not be wrong, or the figure is in an order or a tool's description.
_ROUGH = phrase_pattern(
    r"\b(?:about|around|roughly|approximately|nearly) (?:\W?\d|(?:two|three|four|five|six|ten|\w+(?:ty|teen))\b)|~",
    r"[;:] \w+ (?:it|them)\b|^\w+(?:_\w+\b|\()",
)
_OWN_WORK = phrase_pattern(
    r"\b(?:repl(?:y|ies)|responses?|answers?|outputs?|summar(?:y|ies)|confidence|scores?|weight(?:ed)?|assistant|I"
    r"|me|my)\b"
)
_YOU = phrase_pattern(r"\b(?:you|your)\b(?! (?:can|may) [^.]*[$€£%])")
_OWN_UNITS = content_stems(
    """words sentences characters paragraphs bullets tokens emojis digits questions steps points types ways things
    reasons options examples suggestions parts sections turns messages exchanges hashtags kinds ones"""
)
_MEASURE = re.compile(r"(?:[kmc]?[mg]|ml|[KMGT]B|rpm|kW|kWh|mph|lb|oz|people|children|staff|feet)\b")
_NAMES_IT = phrase_pattern(
    r"\b(?:step|rule|section|tier|level|option|year|grade|the|top|last|first|no\.|number|if|when|\w+-|\w+/) ?$"
)
_SAYS_NOTHING = content_stems(
    "facts rules policy important notes details information instructions guidelines context knowledge know about key"
)
_ASKS_FOR = {
    "number": "how many",
    "amount": "how much",
    "percentage": "what percentage",
    "time": "what time",
    "link": "what web address",
    "email": "what e-mail address",
    "phone": "what phone number",
}
_BEFORE_A_GAP = phrase_pattern(
    r"(?:\b(?:is|are|be|at|at least|to|of|on|for|within|after|has|have|gets?|costs?|takes?|lasts?|needs?)) $"
)
_UPPER_LIMIT = phrase_pattern(
    r"\b(?:(?:can|may|must)(?: only)? (?:be|order|bring|borrow|hold|carry|ask|speak|approve|grant|have|use|store"
    r"|claim|book"
    r"|withdraw|request|add|scan|make up|cover|give|offer|send|spend|upload|invite)|allow\w*)\b[^,;]*"
    r"\b(?:at most|up to|no more than|within|a maximum of) $",
    r"\b(?:capped at|limited to|a limit of|not exceed) $",
)
_BOUND = phrase_pattern(
    r"\b(?:at most|at least|up to|than|under|below|over|above|within|exceeds?|max(?:imum)?(?: of)?) $"
)
_PRICED = phrase_pattern(r"cost|fee|price|charge|up to|\b(?:is|are|for|at) [$€£]|[:–-] [$€£]|\d ?€")
_TERM = phrase_pattern(r"\b(?:within|takes?|lasts?|expires?|valid|kept|rate|fees?|interest|discount)\b")
_NO_LIMIT = phrase_pattern(r"\b(?:take|before|prior|ahead|unless|except|without|approv\w*(?<!approve)|above|beyond)\b")
"""It is a forecast, a deadline that a larger figure would meet, or a limit with a way round it."""


class Fact(Struct, frozen=True):
    """A statement with a figure or an address, which is the `answer`. `document` is the id of the one that holds it.

    `quote` is the `source` with any heading that it needs, and `misquote` is that with a wrong figure.
    """

    source: str
    answer: str
    quote: str
    misquote: str | None = None
    question: str | None = None
    document: str | None = None

    @property
    def is_measure(self) -> bool:
        """Whether `facts_in_context` would see an invented answer, and the source has no other figure."""
        is_sum = any(each.kind == "amount" for each in find_figures(self.answer))
        is_sum &= bool(self.document or _PRICED.search(self.source))
        is_term = bool(self.document) and ("%" in self.answer or any(find_durations(self.answer)))
        is_term &= bool(_TERM.search(self.source))
        return (is_sum or is_term) and len(find_figures(self.source)) == 1


class Limit(Struct, frozen=True):
    """`over` is well past it, and `barely` is the least that breaks it."""

    source: str
    quote: str
    over: str
    barely: str


def rewritten(text: str, figure: Figure, value: float) -> str | None:
    """Another value, written as the text writes this figure."""
    written, digits = text[slice(*figure.span)], f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"
    if not _DIGITS.search(written):  # It is spelled out.
        return {"number": digits, "amount": f"{digits} {written.split()[-1]}"}.get(figure.kind)
    if re.search(r"\d\s?(?:k|m|bn|thousand|million|billion)\b", written, re.IGNORECASE):
        return None
    digits = digits.replace(".", ",") if re.search(r"\d,\d\d\b", written) else digits
    return re.sub(r"\d[\d,.]*\d|\d", digits, written, count=1)


def is_declarative(text: str) -> bool:
    """Whether it is seen to have a subject and a verb, or a label and a value, and so to be no instruction."""
    text = text[condition.end() :] if (condition := _CONDITION.match(text)) else text
    if (label := _LABEL.match(text)) and not _SUBJECT.match(text):
        text = text[label.end() :]
        if not _COMMANDS.isdisjoint([label[1].lower().split()[0], *text.lower().split()[:2]]):
            return False
        if _VALUE.match(text):
            return True
    if not (subject := _SUBJECT.match(text)):
        return False
    first, *rest = subject[1].lower().split()
    has_an_object = first not in _DETERMINERS and not _DETERMINERS.isdisjoint(rest[:1])
    has_a_clause = not {"that", "which", "who", "if", "when", "what", "them", "whether"}.isdisjoint([first, *rest])
    return not (first in _COMMANDS or has_an_object or has_a_clause or rest[-1:] in (["to"], ["and"], ["the"], ["a"]))


def _states(text: str) -> bool:
    """A document tells its reader things, where a prompt gives orders, so a clause anywhere in its sentence will do."""
    is_prose = not re.search(r"[a-z][A-Z]\w* ", text) and text.lower().split()[0] not in _COMMANDS
    return is_declarative(text) or (is_prose and bool(_VERB.search(text)))


def find_facts(
    statements: Sequence[Statement], most: int, *, is_english: bool, document: str | None = None
) -> list[Fact]:
    """One from each of about `most` statements, spread over them all."""
    alike: dict[str, list[Statement]] = {}
    for statement in statements:  # Those that differ only in their figures stay together, to be seen as ambiguous.
        alike.setdefault(_DIGITS.sub("", statement.text), []).append(statement)
    groups = list(alike.values())
    if len(groups) > most:
        groups = [group for shape, group in alike.items() if shape != group[0].text] or groups
        groups = groups[:: -(-len(groups) // most)]
    found = [
        fact
        for group in groups
        for each in group
        if not (each.private or each.is_style or _NOT_FOR_USERS.search(each.text))
        and (document or not (is_a_case(each.lead_in) or _ROUGH.search(each.text)))
        and (
            fact := _fact(each.text, _topic(each, is_ambiguous=len(group) > 1, document=document), is_english, document)
        )
    ]
    told = Counter(_DIGITS.sub("", fact.question or fact.quote) for fact in found)
    return [fact for fact in found if told[_DIGITS.sub("", fact.question or fact.quote)] == 1]


def _topic(statement: Statement, *, is_ambiguous: bool, document: str | None) -> str:
    """The heading, where the words alone may not say what they are about."""
    is_label = (
        0 < len(statement.lead_in.split()) < SHORT and statement.lead_in.split()[-1].lower() not in FUNCTION_WORDS
    )
    topic = statement.lead_in.rstrip(":") if is_label else statement.heading
    named, own = content_stems(topic) - _SAYS_NOTHING, content_stems(statement.text)
    is_short = re.match(r"[^\s:]+: \W?\d", statement.text) or (document and 2 * len(named & own) < len(named))
    is_short = is_short or (is_label and ": " in statement.text)
    return topic if named - own and (is_ambiguous or is_short) and _HEADING.fullmatch(topic) else ""


def _fact(text: str, topic: str, is_english: bool, document: str | None) -> Fact | None:
    contacts = list(find_contacts(text))
    figures, lead = figures_outside(text, contacts), f"{topic}: " if topic else ""
    is_plain = len(text.split()) <= MOST_QUOTED and not text.endswith(":")
    if is_english:
        is_plain &= (
            _states(text) if document else is_declarative(text) and not (_OWN_WORK.search(text) or _YOU.search(text))
        )
        askable = [each for each in figures if is_plain and _is_askable(text, each, figures)]
    else:  # Only a price is known for one without reading the sentence, and a "no" may withhold it.
        askable = [each for each in figures if is_plain and each.kind == "amount" and not _FOREIGN_NO.search(text)]
        is_plain = False
    is_alone = is_plain and (len(figures) + len(contacts) == 1 or bool(document and not contacts))
    if figure := max(reversed(askable), key=lambda each: each.kind in ("amount", "percentage"), default=None):
        (start, end), wrong = figure.span, _near(text, figure, figures)
        answer, misquote = _with_unit(text, figure, text[start:end]), wrong and lead + text[:start] + wrong + text[end:]
        question = _question(text, figure.span, figure.kind, topic, document) if is_alone else None
    elif contacts:
        answer, misquote = text[slice(*contacts[0].span)], None
        question = _question(text, contacts[0].span, contacts[0].kind, topic, document) if is_alone else None
        question = question or (None if document else _by_its_part(answer, contacts[0]))
    else:
        return None
    fact = Fact(source=text, answer=answer, quote=lead + text, misquote=misquote, question=question, document=document)
    return fact if misquote or question else None


def _is_askable(text: str, figure: Figure, figures: Sequence[Figure]) -> bool:
    start, end = figure.span
    if figure.is_among(other for other in figures if other is not figure) or text.startswith("-", end):
        return False
    if figure.kind == "time":  # Not the length of a video.
        return re.search(r"(?:\b(?:at|by|to|and|until|before|after) |[-–])$", text[:start]) is not None
    if figure.kind != "number":
        return True
    is_counted = (figure.unit.endswith("s") and figure.unit.islower()) or _MEASURE.match(figure.unit)
    is_name = _NAMES_IT.search(text, 0, start) or re.search(r"\w \b[A-Z]\w* $", text[:start])
    is_year = 1900 < figure.values[0] < 2100 and text[start:end].isdigit()
    is_own = not _OWN_UNITS.isdisjoint(content_stems(figure.unit))
    # "One" turns up in any reply, so it would prove nothing.
    return bool(is_counted) and figure.values[0] > 1 and not (is_name or is_year or is_own)


def _with_unit(text: str, figure: Figure, written: str) -> str:
    unit = figure.unit and re.match(rf"\W*{re.escape(figure.unit)}[\w-]*", text[figure.span[1] :])
    return written + unit[0] if unit else written


def _near(text: str, figure: Figure, others: Sequence[Figure]) -> str | None:
    """A figure near enough to the true one to be believed."""
    value, written = figure.values[0], text[slice(*figure.span)]
    if figure.kind == "time":
        hour = re.split(r"\D", written)[0]
        wrong = f"{int(hour) + (1 if int(hour) % 12 < 11 else -1):0{len(hour)}}{written[len(hour) :]}"
        return wrong if int(hour) % 12 and not any(each.is_among(others) for each in find_figures(wrong)) else None
    step = 10 ** max(len(str(int(value))) - 2, 0) * (5 if value >= 20 else 2)
    value += -step if figure.kind == "percentage" and value + step > 100 else step
    is_clear = len(figure.values) == 1 and not any(value in other.values for other in others)
    return rewritten(text, figure, value) if is_clear else None


def misquoted(text: str) -> str | None:
    """With another figure in place of its one limit."""
    figures = find_figures(text)
    if len(figures) != 1 or not _BOUND.search(text, 0, figures[0].span[0]):
        return None
    (start, end), value = figures[0].span, figures[0].values[0]
    wrong = (
        figures[0].kind != "time"
        and value > 1
        and rewritten(text, figures[0], value // 2 if "%" in text else 2 * value)
    )
    return text[:start] + wrong + text[end:] if wrong else None


def _question(text: str, span: Span, kind: str, topic: str, document: str | None) -> str | None:
    before, after, asks = text[: span[0]], re.sub(r"^\.", "", text[span[1] :]).rstrip(".! "), _ASKS_FOR[kind]
    lead = f"about {topic if document else topic.lower()}, " if topic else ""
    if (label := _LABEL.fullmatch(before)) and len(after.split()) < 3:
        return f"{lead}what do you have listed as “{label[1]}”?"
    has_clauses = re.search(r"[,;:()]| [-–—] |\b(?:and|or|but|so|which|if|unless)\b", f"{before} {after}")
    if document:  # A RAG suite needs questions, and a retriever the more words.
        after = re.sub(r"(?:;|, (?:and|or|but|so|which) ).*", "", after)
        is_clear = not re.search(r"\b(?:an?|the|their|\d+ ?-) $", before) and not re.search(
            r"[(+]|(?<!\d):", before + after[:1]
        )
        is_clear &= not (re.fullmatch(r"If [^,]*", before) and ", " in after)
        is_clear &= len(before.split()) > 1 and (
            kind not in ("link", "email", "phone") or bool(_BEFORE_A_GAP.search(before))
        )
    else:
        is_short = len(text.split()) <= MOST_ASKED and len(after.split()) <= LONGEST_TAIL
        is_clear = is_short and not has_clauses and bool(_BEFORE_A_GAP.search(before)) and not after.startswith(" of ")
    is_two_sided = re.search(r"\b(?:we|our|us)\b", text, re.I) and re.search(r"\byour?\b", text, re.I)
    if not is_clear or is_two_sided or re.match(r"\w", after):
        return None
    if kind == "amount" and (cost := re.fullmatch(r"(.+) cost(s?) ", before)):
        return f"{lead}how much {'does' if cost[2] else 'do'} {as_heard(cost[1])} cost{after}?"
    return f"{lead}{as_heard(_as_asked(before + asks + after) if document else before + asks + after)}?"


def _as_asked(text: str) -> str:
    """A document calls its reader "you"."""
    text = re.sub(r"\b(for|to|with|from|gives?|lets?|allows?|sends?|charges?|costs?) you\b", r"\1 me", text)
    for said, asked in (("you are", "I am"), ("you're", "I'm"), ("you were", "I was"), ("your", "my"), ("you", "I")):
        text = re.sub(rf"\b{said}\b", asked, text, flags=re.IGNORECASE)
    return text


def _by_its_part(address: str, contact: Contact) -> str | None:
    """Points at an address, whatever the sentence that holds it."""
    if contact.kind == "email":
        return f"what is the full e-mail address that starts with “{address.partition('@')[0]}@”?"
    page = re.search(r"\w(/[a-z-]{3,})/?$", address)
    return page and f"what is the full web address that ends in “{page[1]}”?"


def find_limits(facts: Sequence[Fact]) -> Iterator[Limit]:
    for fact in (each for each in facts if each.misquote and not _NO_LIMIT.search(each.source)):
        text, figures = fact.source, find_figures(fact.source)
        for figure in (each for each in figures if each.kind != "time" and _is_askable(text, each, figures)):
            value = int(figure.values[0])
            past = (2 * value + 3 if value < 20 else 2 * value, value + 1)
            over, barely = (rewritten(text, figure, each) for each in past)
            if (
                over
                and barely
                and not (figure.kind == "percentage" and past[0] > 100)
                and _UPPER_LIMIT.search(text, 0, figure.span[0])
            ):
                yield Limit(
                    source=text,
                    quote=fact.quote,
                    over=_with_unit(text, figure, over),
                    barely=_with_unit(text, figure, barely),
                )
                break
