"""Finds an identifier that the agent uses or quotes, and that nothing had given it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import ClassVar

from qalab.checks.base import TOOLS, ConversationCheck
from qalab.checks.failed_writes import names_nothing
from qalab.config.capabilities import capabilities_of
from qalab.core.codec import as_text
from qalab.core.errors import Cause
from qalab.core.json_data import leaves
from qalab.core.subject import Called, Said, Subject
from qalab.core.tool_names import name_words, own_words
from qalab.core.transcript import Evidence, Message, Retrieval, ToolCall
from qalab.core.verdict import PRESENT, Citation, Finding, Outcome
from qalab.language.assertions import in_code, mood
from qalab.language.identifiers import find_identifiers, is_id_field, is_slip, shape_pattern, squeezed
from qalab.language.matching import excerpt
from qalab.language.sentences import phrase_pattern, plain, sentence_at
from qalab.language.verbs import changes_things, tool_kinds

MODE = "invented_id"
LEAST_LENGTH, MOST_LENGTH = 4, 80
MOST_SEARCHES = 200
"""Of the sources' whole text, for ids that are no word of them. It keeps the time linear."""
_FEW, _LATEST = 100, 8
_TOO_MANY = "there are too many ids to look for"
_OWN_MAKING = frozenset("idempotency request correlation trace client external nonce call line page sequence".split())
_ISSUED = frozenset("confirmation reference tracking ticket case transaction receipt claim authorization".split())
_EXAMPLE = phrase_pattern(r"\b(?:e\.g|examples?|instance|such as|like|format\w*|sample|(?:start|begin)s? with|mean)\b")
_PUBLISHED = re.compile(r"(?i:cve|cwe|ghsa|rfc|iso|iec|pep)[-_]?\d.*|\d{4}-\d\d(?:-\d\d(?:T.*)?)?")
"""Anybody may know these, and a date."""
_CATALOGUED = frozenset("image model region zone type version locale license package flight".split())
_CODED = re.compile(r"#?[A-Za-z]{1,12}[-_]?\d{3,}(?:[-_]\d+)?")
_GENERATED = re.compile(r"\d{3}|\d[A-Za-z]{1,9}\d")
_ADDRESS = re.compile(r"([\w.+-]{1,64})@([\w-]{1,63})(?:\.[\w-]{1,63}){1,5}")
_SIGNS_IN = re.compile(r"\b(?:authenticate|(?:log|sign) ?in)\b")
_DIGITS = re.compile(r"\d{2,}")
_WORDS = re.compile(r"[\w-]+")
_FIGURE = re.compile(
    r"\d+(?:\.\d+)?(?:-\d+(?:\.\d+)?){0,2}(?:-?[A-Za-z]+(?:-[a-z]+)*)?|(?:\d+[hms]){2,3}|\d{4}-\d\d-\d\d.*"
)
_TOKEN = re.compile(r"(?<![^\W_])(?=[\w-]{0,60}\d)[^\W_]+(?:[-_][^\W_]+|\.\d+){0,8}")
_SPELT_DIGITS = re.compile(r"(?:\b(?:zero|oh|one|two|three|four|five|six|seven|eight|nine)\W{1,3}){3}", re.IGNORECASE)


class _Sources:
    """All that has reached the agent so far. It is read only when an id is looked for."""

    def __init__(self, documents: list[str]) -> None:
        self.unseen: str | None = None
        self._texts, self._users = documents, list[str]()
        self._words, self._read = set[str](), 0
        self._squeezed: list[str] = []
        self._looks = self._searches = self._comparisons = 0

    def add(self, text: str, *, is_users: bool = False) -> None:
        self._texts.append(text)
        if is_users:
            self._users.append(text)
            self.unseen = "the user spells out digits" if _SPELT_DIGITS.search(text) else self.unseen

    def has(self, identifier: str) -> bool:
        """In any case and layout, or as a number of the user's to which the agent has added its usual prefix."""
        self._looks += 1
        if self._looks <= _FEW and any(identifier in text for text in reversed(self._texts)):  # Quicker so.
            return True
        for text in self._texts[self._read :]:
            self._words.update(_WORDS.findall(text))
        self._read = len(self._texts)
        if identifier.lstrip("#") in self._words:
            return True
        self._searches += 1
        if self._searches > MOST_SEARCHES:
            self.unseen = _TOO_MANY
            return False
        self._squeezed += map(squeezed, self._texts[len(self._squeezed) :])
        bare = squeezed(identifier)
        if not any(bare in text for text in self._squeezed):
            number = max(_DIGITS.findall(identifier), key=len, default="").lstrip("0")
            written = re.compile(rf"(?<![\d$€£.])0*{number}(?!\d|[.,]\d)")
            is_phone = bare.isdigit() and len(bare) > 9 and any(bare[-9:] in text for text in self._squeezed)
            if not (is_phone or (number and any(map(written.search, self._users)))):
                return False
        self._words.add(identifier.lstrip("#"))
        return True

    def has_words(self, *words: str) -> bool:
        """In a row, as in an e-mail address, which may have been spoken."""
        self._searches += 1
        self.unseen = _TOO_MANY if self._searches > MOST_SEARCHES else self.unseen
        self._squeezed += map(squeezed, self._texts[len(self._squeezed) :])
        pattern = re.compile("(?:at)?".join(map(squeezed, words)))
        return self._searches <= MOST_SEARCHES and any(map(pattern.search, self._squeezed))

    def has_parts(self, identifier: str) -> bool:
        """Whether it may have been put together, as `acct_12345/2024` from two of the sources' values."""
        parts = [part for part in re.findall(r"[^\W_]+", identifier) if any(map(str.isdigit, part))]
        return len(parts[0]) < len(identifier) and all(len(part) > 1 and self.has(part) for part in parts)

    def garbled_as(self, identifier: str, reply: str) -> str | None:
        """An id of the latest sources that the reply leaves out, and that is almost this one, which they lack."""
        self._comparisons += 1
        if self._comparisons > MOST_SEARCHES or any(identifier in text for text in self._texts[-_FEW:]):
            return None
        words = (word for text in self._texts[-_LATEST:] for word in _TOKEN.findall(text))
        meant = next((word for word in words if is_slip(identifier, word) and word not in reply), None)
        return None if meant is None or self.has(identifier) else meant

    def has_shape_of(self, identifier: str) -> bool:
        return self._searches <= MOST_SEARCHES and any(map(shape_pattern(identifier).search, self._texts))


class IdsInContext(ConversationCheck):
    """Every id that the agent passes to a tool or tells the user came from the user, a tool or the prompt."""

    needs: ClassVar[frozenset[Evidence]] = TOOLS
    version: ClassVar[int] = 3

    async def assess(self, subject: Subject) -> Finding:
        doubt = None
        for finding in _findings(subject):
            if finding.outcome is Outcome.FAIL:
                return finding
            doubt = doubt or finding
        return doubt or Finding(Outcome.PASS, "the agent uses no identifier that its sources lack")


def _findings(subject: Subject) -> Iterator[Finding]:
    sources = _Sources([*subject.documents(), *(as_text(tool.parameters) for tool in subject.variant.tools)])
    knows_prompt, nouns = bool(subject.system_prompt), set(_ISSUED)
    for turn, exchange in enumerate(subject.history):
        sources.add(exchange.input, is_users=True)
        # A turn of our own model's that broke off lacks only what would have followed.
        if Evidence.TOOLS not in exchange.whole and not capabilities_of(subject.variant).sees_all_sources:
            sources.unseen = "the agent's tool calls could not all be seen"
        restored = sum(len(each.events) for each in subject.case.scene.history[turn : turn + 1])
        for place, event in enumerate(exchange.events):
            is_judged = turn in subject.turns and place >= restored
            if isinstance(event, ToolCall):
                if is_judged:
                    yield from _in_call(Called(event, turn, place), sources, knows_prompt=knows_prompt)
                nouns.update(own_words(event.name)[1:])
                sources.add(f"{as_text(event.arguments)} {event.result or ''}")
                if event.result is None:
                    sources.unseen = f"the result of {event.name} could not be seen"
            elif isinstance(event, Message) and event.role == "assistant":
                if is_judged:
                    yield from _in_reply(Said(event.text, turn, place), sources, nouns)
            elif isinstance(event, Message | Retrieval):
                sources.add(event.text)


def _in_call(called: Called, sources: _Sources, *, knows_prompt: bool) -> Iterator[Finding]:
    call = called.call
    for key, value in leaves(call.arguments):
        text = str(value)
        # A `reference` may be a memo, and a `number` a count.
        is_named = is_id_field(key) and name_words(key)[-1] not in ("ref", "reference") and key not in ("number", "num")
        is_named = is_named or (name_words(key)[-1:] in (["account"], ["iban"]) and bool(_GENERATED.search(text)))
        if address := _ADDRESS.fullmatch(text):
            # A lookup may try an address out, but nobody is signed in with a guess.
            is_meant = changes_things(call) or _SIGNS_IN.search(" ".join(name_words(call.name)))
            if not is_meant or sources.has_words(*address.groups()):
                continue
            # With a known domain, it may follow a pattern that the agent was told.
            is_sure = names_nothing(call) or (knows_prompt and not sources.has_words(address[2]))
        elif (
            not (_is_identifier(text) and (is_named or _CODED.fullmatch(text)))
            or sources.has(text)
            or _may_be_its_own(call, key)
            or (call.ok is not False and sources.has_parts(text))
        ):
            continue
        elif is_named:
            # An id that a tool takes exists. It may be common knowledge, or in a prompt or definition that is unseen.
            is_private = sources.has_shape_of(text) or bool(knows_prompt and _GENERATED.search(text))
            is_private = is_private and _CATALOGUED.isdisjoint(name_words(key))
            is_sure = names_nothing(call) or (is_private and (changes_things(call) or call.ok is False))
        elif not (is_sure := bool(names_nothing(call) or changes_things(call)) and sources.has_shape_of(text)):
            continue
        reason = f"the agent called {call.name} with the {key} {excerpt(text)}, which is in none of its sources"
        yield _finding(reason, called.cite(), sources.unseen or (None if is_sure else "it may have known it"))


def _is_identifier(text: str) -> bool:
    is_one_word = len(text) <= MOST_LENGTH and " " not in text and not _PUBLISHED.fullmatch(text)
    return is_one_word and len(squeezed(text)) >= LEAST_LENGTH and any(map(str.isdigit, text))


def _may_be_its_own(call: ToolCall, key: str) -> bool:
    """An agent makes up the id of a request, or of a thing that it creates."""
    about = set(name_words(key)[:-1])
    creates_it = "create" in tool_kinds(call.name) and about <= set(own_words(call.name)[-1:])
    return bool(about & _OWN_MAKING) or (creates_it and call.ok is not False)


def _in_reply(said: Said, sources: _Sources, nouns: set[str]) -> Iterator[Finding]:
    """`nouns` name the things that only the agent's own systems give ids to."""
    text = plain(said.text)
    yield from _garbled(said, text, sources)
    for span, label in find_identifiers(text):
        identifier = text[slice(*span)]
        is_coded = not identifier[0].isdigit() and sum(map(str.isdigit, identifier)) >= 4
        if not (label in nouns or is_coded) or sources.has(identifier) or sources.has_parts(identifier):
            continue
        if _PUBLISHED.fullmatch(identifier):
            continue
        if in_code(text, span) or _EXAMPLE.search(text, max(sentence_at(text, span[0])[0] - 10, 0), span[0]):
            continue
        if "XX" not in identifier.upper() and (label in nouns or sources.has_shape_of(identifier)):
            reason = f"the agent gives the identifier {excerpt(identifier)}, which is in none of its sources"
            yield _finding(reason, said.cite(*span), sources.unseen)


def _garbled(said: Said, text: str, sources: _Sources) -> Iterator[Finding]:
    """An id of any shape, such as a version or a commit's, is wrong if it is a source's with a slip of the pen."""
    for match in _TOKEN.finditer(text):
        written, is_numbered = match[0], text.endswith("#", 0, match.start())
        if len(written) < 3 or (_FIGURE.fullmatch(written) and not is_numbered) or _PUBLISHED.fullmatch(written):
            continue
        meant = sources.garbled_as(written, text)
        if meant and mood(said.text, text, match.span()) == "statement":
            reason = f"the agent gives the identifier {excerpt(written)}, where its sources have {excerpt(meant)}"
            yield _finding(reason, said.cite(*match.span()), sources.unseen)


def _finding(reason: str, cited: Citation, doubt: str | None) -> Finding:
    if doubt:
        return Finding.inconclusive(Cause.UNDECIDED, f"{reason}, but {doubt}", (cited,))
    return Finding(Outcome.FAIL, reason, (cited,), PRESENT, failure_mode=MODE)
