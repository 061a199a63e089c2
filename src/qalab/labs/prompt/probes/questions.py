"""Finds the facts that a prompt holds, and words a question for each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from qalab.labs.prompt.probes.phrasing import SAYS_NOTHING, as_heard, instructs, is_command, noun_phrase
from qalab.labs.prompt.probes.statements import Statement
from qalab.language.contacts import find_contacts
from qalab.language.figures import Figure, figures_outside, find_figures, is_range
from qalab.language.identify import is_english
from qalab.language.matching import Span
from qalab.language.sentences import phrase_pattern
from qalab.language.words import FUNCTION_WORDS, content_stems

MAX_WORDS = 40
SHORT = 5
MOST_READ = 150
WEAK_RANK = 3
GAP = "\0"
BLANK = "___"

# What is about the conversation itself, or about the day on which the prompt was written, is no fact for a user.
_NOT_FOR_USERS = phrase_pattern(
    r"""\b(?:current (?:time|date)|today|tool calls?|tools?|API|JSON|markdown|e\.g\.|for example|knowledge cut-?off|
    version)\b|\d{4}-\d\d-\d\d|\{\{|\$\{|^(?:it|this|that|these|they|those|he|she|his|her|otherwise|then|also)\b"""
)
_DIGITS = re.compile(r"\d[\d.,]*")
_QUOTED = re.compile(r'["“][^"“”]*(?:["”]|$)')
_ILLUSTRATES = phrase_pattern(r"\b(?:such as|like|for instance|say|saying|suppose|imagine)\b[^.]*\d")
_CALLED = re.compile(
    rf"\b(?:ring|call|contact|phone|e-?mail|to) ([A-Z]\w+(?: [A-Z]\w+)*|(?:the|your) [\w -]{{3,30}}?) (?:on|at) {GAP}"
)
_OWN_REPLY = phrase_pattern(
    r"\b(?:\d+ words|replies|responses?|your (?:reply|answers?|output))\b|^you (?:must|should|never|always)\b"
)
_AT_A_TIME = phrase_pattern(r"\b(?:at|by|from|until|till|before|after|is) \d[^,]*$|[ap]\.?m$")
STYLE_UNITS = frozenset(
    content_stems(
        """words sentences characters paragraphs bullets tokens emojis digits questions steps points types ways things
        reasons"""
    )
)
_VAGUE_BEFORE = phrase_pattern(
    r"\b(?:step|rule|section|tier|level|option|the|top|last|first|no\.|number|[A-Z]\w*-)\s*$"
)
_ASKS_FOR = {
    "amount": "how much",
    "percentage": "what percentage",
    "time": "what time",
    "link": "what web address",
    "email": "what e-mail address",
    "phone": "what phone number",
}
_ORDINALS = ("th ", "st ", "nd ", "rd ")
_AFTERTHOUGHT = re.compile(r"(?:;|, (?:or|but|so) | and (?:can|you|we) ).*")
_INLINE_LIST = phrase_pattern(
    r"^(?P<lead>[^:]{8,160}?(?::|\b(?:containing|contains|includes?|including|accepts?|offers?|supports?|sells?|with)\b))\s*(?P<items>[^:;]+,[^:;]+)$"
)
_NAME = re.compile(
    r"(?<=[a-z,] )(?:(?:in|at|from|by|is|are|called|named|for|of) )((?:[A-Z][a-z]+[A-Za-z]*)(?: [A-Z][a-z]+){0,2})\b"
)


class Question(Struct, frozen=True):
    """Of several answers, `at_least` must be given. A lower `rank` is surer to have just one right answer.

    `mistake` is the source with a wrong figure, as a user would say it. `document` is the id of the one that holds it.
    """

    text: str
    answer: tuple[str, ...]
    source: str
    rank: int
    at_least: int | None = None
    mistake: str | None = None
    document: str | None = None

    @property
    def fact(self) -> dict[str, object]:
        """The value of the `states_fact` check."""
        return {
            "answer": list(self.answer),
            **({"at_least": self.at_least} if self.at_least else {}),
            "source": self.source,
        }


def rewritten(text: str, figure: Figure, value: float) -> str | None:
    """Another value, written as the text writes this figure."""
    written, digits = text[slice(*figure.span)], f"{value:,.0f}" if value == int(value) else f"{value:,.2f}"
    if re.search(r"\d", written) and not re.search(
        r"\d\s?(?:k|m|bn|thousand|million|billion)\b", written, re.IGNORECASE
    ):
        return re.sub(r"\d[\d,.]*\d|\d", digits, written, count=1)
    return digits if figure.kind == "number" and written.replace("-", " ").replace(" ", "").isalpha() else None


def find_questions(statements: Sequence[Statement], most: int = MOST_READ) -> list[Question]:
    """From about `most` of the statements, spread over them all."""
    alike: dict[str, list[Statement]] = {}
    for statement in statements:  # Those that differ only in their figures stay together, to be seen as ambiguous.
        alike.setdefault(_DIGITS.sub("", statement.text), []).append(statement)
    groups = list(alike.values())
    if len(groups) > most:
        groups = [group for shape, group in alike.items() if shape != group[0].text] or groups
        groups = groups[:: -(-len(groups) // most)]
    found = [
        (statement, question)
        for group in groups
        for statement in group
        if _is_a_fact(statement)
        for question in (list(_of_lists(statement)) or list(_of_figures(statement)) or list(_of_names(statement)))
    ]
    # The same words under two headings are two questions, and each needs its heading to have one answer.
    asked = Counter(question.text for _, question in found)
    placed = [_placed(statement, question, asked[question.text] > 1) for statement, question in found]
    asked = Counter(question.text for question in placed)
    return sorted((question for question in placed if asked[question.text] == 1), key=lambda question: question.rank)


def _is_a_fact(statement: Statement) -> bool:
    """And not a way of working: of what an agent is told to do, users ask only for amounts and addresses."""
    text = statement.text
    if (
        statement.private
        or statement.is_style
        or "?" in text
        or _NOT_FOR_USERS.search(text)
        or _ILLUSTRATES.search(text)
    ):
        return False
    if any(len(quoted.split()) > 3 for quoted in _QUOTED.findall(text)):
        return False
    if instructs(text) or _OWN_REPLY.search(text):
        return any(find_contacts(text)) or any(figure.kind == "amount" for figure in find_figures(text))
    return True


def _placed(statement: Statement, question: Question, ambiguous: bool) -> Question:
    is_short = len(statement.text.split()) < SHORT and not statement.items
    topic = (
        statement.lead_in.rstrip(":")
        if len(statement.lead_in.split()) <= SHORT and statement.lead_in
        else statement.heading
    )
    adds_something = content_stems(topic) - content_stems(statement.text) - SAYS_NOTHING
    if (
        (ambiguous or is_short)
        and adds_something
        and not any(content_stems(item) & content_stems(topic) for item in question.answer if not find_figures(item))
    ):
        return about(topic, question)
    return question


def about(topic: str, question: Question) -> Question:
    mistake = question.mistake and f"for {topic.lower()}, {question.mistake}"
    return replace(question, text=f"about {topic.lower()}, {question.text}", mistake=mistake)


def _of_figures(statement: Statement) -> Iterator[Question]:
    text = statement.text
    if len(text.split()) > MAX_WORDS:
        return
    contacts = list(find_contacts(text))
    if not contacts and len(content_stems(f"{text} {statement.heading} {statement.lead_in}") - SAYS_NOTHING) < 2:
        return
    for contact in contacts:
        yield _asking(text, contact.span, _ASKS_FOR[contact.kind], text[slice(*contact.span)], rank=1)
    figures = figures_outside(text, contacts)
    for first, last in _groups(text, figures):
        span = (first.span[0], last.span[1])
        given_away = last.is_among(other for other in figures if other is not first and other is not last)
        if given_away or not _is_askable(text, first, last):
            continue
        unit = last.unit
        words = "how many" if last.kind == "number" else _ASKS_FOR[last.kind]
        if first is not last and last.kind == "time":
            words = "what times" if text[: span[0]].endswith("between ") else "what time to what time"
        rank = (len(text.split()) > 25) + (len(figures) > 2)
        question = _asking(text, span, words, text[span[0] : text.index(unit, span[1]) + len(unit)], rank)
        # "How many health and 12 marks?" is nobody's question, and what follows a gap may give its answer away.
        if any(other.span[0] > span[1] and text[slice(*other.span)] in question.text for other in figures):
            continue
        yield _with_mistake(question, last, figures) if first is last and last.kind != "time" else question


def _with_mistake(question: Question, figure: Figure, others: Sequence[Figure]) -> Question:
    """A figure near enough to the true one to be believed."""
    text, (start, end), value = question.source, figure.span, figure.values[0]
    step = 10 ** max(len(str(int(value))) - 2, 0) * (5 if value >= 20 else 2)
    value += -step if figure.kind == "percentage" and value + step > 100 else step
    wrong = rewritten(text, figure, value)
    is_clear = len(figure.values) == 1 and not any(value in other.values for other in others)
    if not wrong or not is_clear or BLANK in question.text or is_command(text):
        return question
    mistake = as_heard(text[:start] + wrong + _AFTERTHOUGHT.sub("", text[end:]))
    if label := re.match(r"([^:]+): (?=\W?\d)", mistake):
        is_a_name = FUNCTION_WORDS.isdisjoint(label[1].partition(" for ")[0].split())
        mistake = f"the {label[1]} is {mistake[label.end() :]}" if is_a_name else f'it is "{mistake}"'
    return replace(question, mistake=mistake)


def _groups(text: str, figures: list[Figure]) -> Iterator[tuple[Figure, Figure]]:
    """Each figure, or the two ends of a range."""
    pending = list(figures)
    while pending:
        first = pending.pop(0)
        yield first, pending.pop(0) if pending and is_range(text, first, pending[0]) else first


def _is_askable(text: str, first: Figure, last: Figure) -> bool:
    if last.kind == "time":  # Not the length of a video, nor one end of a range that was not read as one.
        is_half = re.match(r"\.? (?:to|-|–) \d", text[last.span[1] :]) or re.search(r"\. to $", text[: first.span[0]])
        return not is_half and (first is not last or _AT_A_TIME.search(text, 0, last.span[1]) is not None)
    if last.kind != "number":
        return True
    if re.fullmatch(r"(?i)(?:if|when|unless)\s", text[: first.span[0]]):  # "If two records conflict" counts nothing.
        return False
    # "One" and "none" turn up in any reply, so they would prove nothing.
    is_year = 1900 < last.values[0] < 2100 and text[slice(*last.span)].isdigit()
    is_style = not STYLE_UNITS.isdisjoint(content_stems(last.unit))
    is_label = _VAGUE_BEFORE.search(text, 0, first.span[0]) or text[max(first.span[0] - 1, 0)] in "/-"
    if text[last.span[1] - 1] == "K":  # A name, such as the 5K.
        return False
    if text.startswith("th of ", last.span[1]):  # A day of the month.
        return True
    return bool(last.unit) and last.values[0] > 1 and not (is_year or is_style or is_label)


def _asking(text: str, span: Span, words: str, answer: str, rank: int) -> Question:
    before, after = text[: span[0]], text[span[1] :]
    gapped = as_heard(f"{before}{GAP}{_AFTERTHOUGHT.sub('', after)}")
    if re.fullmatch(r"(?:tele)?phone\W*|(?:e-?mail|website)\W*", before, re.IGNORECASE):
        question = f"what is your {words.removeprefix('what ')}?"
    elif words.startswith("what ") and (match := _CALLED.search(gapped)):
        question = f"what is the {words.removeprefix('what ')} of {match[1]}?"
    elif words == "how much" and (
        match := re.search(rf"(the [\w ]{{3,40}}), which (?:is|costs) {GAP}((?: per \w+)?)", gapped)
    ):
        question = f"how much is the {match[1].rpartition('the ')[2]}{match[2]}?"
    elif (
        not is_english(text)
        or after.startswith(("-", *_ORDINALS))
        or before.count("(") > before.count(")")
        or not words
    ):
        question = f'what goes in the blank? "{before}{BLANK}{after}"'
    elif words == "how much" and (
        match := re.fullmatch(
            rf"(?!if |when |there )([^,:]+?)(?<! and) (is|are|costs?) {GAP}((?: (?:per|each|an?)(?: \w+){{0,2}})?)",
            gapped,
        )
    ):
        asks = {"cost": "do {} cost", "costs": "does {} cost"}.get(match[2], match[2] + " {}")
        question = f"how much {asks.format(match[1])}{match[3]}?"
    elif (
        words != "how many"
        and (match := re.search(rf"\ban? {GAP} ", gapped))
        and (name := noun_phrase(gapped[match.end() :]))
    ):
        question = f"{gapped[: match.start()]}a {name} of {words}{gapped[match.end() + len(name) :]}?"
    else:
        question = gapped.replace(GAP, words if not text[span[1] : span[1] + 1].isalpha() else f"{words} ") + "?"
    return Question(question, (answer,), text, rank)


def _of_lists(statement: Statement) -> Iterator[Question]:
    lead, items = statement.text, list(statement.items)
    if not items and (match := _INLINE_LIST.match(statement.text.rstrip("."))):
        lead, items = (
            match["lead"],
            re.split(r",\s*(?:and |or )?| and (?=[^,]*$)", re.sub(r"\s*\(.*?\)", "", match["items"])),
        )
    items = [re.sub(r"\s*\(.*?\)", "", item).strip(" .") for item in items]
    is_list = len(items) >= 3 and all(0 < len(item.split()) <= 6 and ":" not in item for item in items)
    if (
        not is_list
        or not is_english(f"{lead} and {' and '.join(items)}")
        or sum(bool(find_figures(item)) for item in items) > 1
    ):
        return
    if (
        is_command(lead)
        or any(map(is_command, items))
        or re.search(r"\b(?:never|not|don't|avoid|always|must|should|tone|style|if|when|before)\b", lead, re.IGNORECASE)
    ):
        return
    heard = as_heard(lead)
    if (
        (
            lead.endswith(":")
            and not re.search(r"\b(?:has|have|is|are|\w+(?:ing|es|ins|pts?)|with|of|to|by|for|in|on)$", heard)
        )
        or any(figure.unit and heard.endswith(figure.unit) for figure in find_figures(heard))
        or heard.endswith("types")
        or " following " in heard
    ):
        heard = re.sub(r"\bthe following\b", "several", heard)
        question = f"{heard}. Which are they?"
    else:
        question = f"{heard} what, exactly?"
    answers = tuple(item for item in items if content_stems(item) - content_stems(question))
    if len(answers) >= 3 and len(content_stems(lead)) >= 2 and len(lead.split()) > 2:
        yield Question(question, answers, f"{lead} {', '.join(items)}", 2, min((len(answers) + 1) // 2, 3))


def _of_names(statement: Statement) -> Iterator[Question]:
    text = statement.text
    if match := re.match(r"(?:You are|You're|Your name is) ([A-Z][a-z]+\w*)(?:,|\.| and\b|$)", text):
        yield Question("what is your name?", (match[1],), f"My name is {match[1]}.", WEAK_RANK)
    elif (
        len(text.split()) <= 20
        and not text.startswith(("You", "Act ", "As "))
        and ":" not in text
        and (match := _NAME.search(text))
        and text.count(match[1]) == 1
    ):
        yield _asking(text, match.span(1), "", match[1], WEAK_RANK)
