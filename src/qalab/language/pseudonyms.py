"""Replaces personal details with made-up ones: each with the same, wherever and however it is written."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count
from typing import Any

from qalab.config.resources import packaged_yaml
from qalab.core.json_data import as_json
from qalab.core.tool_names import name_words
from qalab.language.contacts import find_contacts
from qalab.language.dates import MONTHS
from qalab.language.identify import is_english
from qalab.language.words import FUNCTION_WORDS

_LETTERS = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"\w+(?:[.-]\w+)*")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+'-]{1,64}(?:@|%40)[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[^\W\d_]{2,24}")
_NUMBER = re.compile(r"(?<![\d$€£])(?<!\d[.,])\d(?:[ .()–-]{0,2}\d){3,40}(?![.,]?\d)")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){9,15}(?![\w-])")
_IBAN = re.compile(r"\b[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}(?: ?[A-Z\d]{1,3}\b)?")
_NATIONAL_ID = re.compile(r"(?<![\w-])\d{3}-\d\d-\d{4}(?![\w-])")
_IP_ADDRESS = re.compile(r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)|\b[\da-f]{4}(?::[\da-f]{0,4}){3,7}\b")
_PASSWORD = re.compile(r"\b(?i:password|passphrase)(?: is:?|:) [\"'`]?(?=\S{0,30}\d)([^\s\"'`]{5,60}\w)")
_LABELLED = re.compile(
    r"\b(?i:account|acct|routing|sort code|passport|licen[cs]e|ssn|social security|insurance|NI|NHS|tax id|pin|cvv|cvc"
    r"|passcode)(?: (?i:number|no\.?|code))?(?: is)?[ :#]{1,3}(?=[^\s,;]{0,12}\d)(?!\d+[.,]\d)"
    r"(\d[\d -]{1,24}\d|\w[\w-]{3,30})(?![\w%])"
)
_LOGIN = re.compile(r"(?:/home/|[/\\]Users[/\\]{1,2}|(?<![^\s(])@)([A-Za-z]{3,20})(?![\w-]*[(@])")
_LAST_FOUR = re.compile(
    r"(?:\bend(?:s|ing)(?: in| with)?|\blast (?:four|4)(?: digits)?(?: are| is)?"
    r"|[*•]{3})\W{0,4}(\d{4})\b",
    re.I,
)
_POSTCODE = re.compile(
    r"\b(?i:zip|postal|post) ?(?i:code)?(?: is)?\W{1,4}(\d{4,6}(?:-\d{4})?)\b|\b[A-Z]{2},? (\d{5})(?:-\d{4})?\b"
    r"|\b([A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] \d[A-Z]\d)\b"
)
_BIRTHDAY = re.compile(
    r"\b(?:born(?: on)?|birth(?:day|date)?|DOB)(?: is)?\W{1,6}(\d{1,4}[/.-]\d\d?[/.-]\d{2,4}|\w+ \w+,? \d{4})", re.I
)
_WAYS = (
    "street st avenue ave road rd lane ln drive dr boulevard blvd way court ct place pl terrace square close parkway"
)
_STREET = re.compile(
    rf"\b\d{{1,6}}[A-Za-z]?,? (?:(?:(?:[A-Z][\w'-]*|\d+(?:st|nd|rd|th)) ){{1,3}}(?i:{_WAYS.replace(' ', '|')})"
    r"|(?:[a-z]+ ){1,2}(?:street|avenue|road|lane|boulevard)"
    r"|(?i:rue|avenue|via|calle) (?:[a-z]{1,3} ){0,2}[A-Z][\w'-]+)\b"
    r"|\b[A-Z]\w+(?:stra(?:ß|ss)e|str\.|weg|gasse|platz|straat|gatan) \d{1,4}[a-z]?\b"
)
_CAPITALISED = r"[^\W\d_a-z][^\W\d_A-Z]+(?:[A-Z][a-z]+)?(?:['-][^\W\d_]{2,})?"
_FULL_NAME = (
    rf"((?:[A-Z]')?{_CAPITALISED}"
    rf"(?: (?:(?:van|von|der|de|da|la|bin|al|[A-Z]\.) )?(?:[A-Z]')?{_CAPITALISED}){{0,2}})"
)
_INTRODUCED = re.compile(
    r"\b(?:(?i:name(?:'s| is|:)|named|i am|i'm|this is|call me|speaking (?:to|with)|on behalf of|signed in as"
    r"|(?:my|your|his|her) (?:wife|husband|partner|son|daughter|mother|father|mom|dad|sister|brother|friend|colleague"
    r"|boss|manager|doctor)(?: is)?,?|(?:customer|user|client|patient|passenger|guest|employee|member|holder)"
    r"(?: is(?= \w+ [A-Z])|:)"
    r"|me llamo|je m'appelle|ich heiße|mi chiamo"
    r"|hi|hello|hey|dear|thanks|thank you|welcome back|regards|sincerely|cheers|best,|sorry),?"
    r"|(?:Mr|Mrs|Ms|Dr|Prof)\.?)"
    rf"[\s*]{{1,4}}{_FULL_NAME}"
)
_ADDRESSED = re.compile(
    r"\b(?i:cc|e-?mail|invite|tell|ask|ping|text|remind|notify|pay|meet"
    r"|(?:meeting|1:1|call|lunch|dinner|sync|appointment|chat|interview|share\w*(?: \w+){1,3}) with"
    r"|(?:sen[dt]|transfer\w*|pa(?:y|id)|wire|forward|assign|write|reply)(?: [^\s.]+(?:\.\d+)?){0,4} to)"
    rf" {_FULL_NAME}|{_FULL_NAME}\"? <[\w.+-]+@"
)
_TOWN = re.compile(rf", {_FULL_NAME},? (?:[A-Z]{{2}},? \d{{5}}|[A-Z]{{1,2}}\d[A-Z\d]? \d[A-Z]{{2}})\b")
_PROPER_NAME = re.compile(rf"(?<!\w){_CAPITALISED}")
_REST_OF_A_NAME = re.compile(_FULL_NAME)
_SIGNED = re.compile(rf"(?:^|(?<=[.!,] )){_FULL_NAME} (?:here|speaking)\b|\b[Ii]t(?:'s| is) (?=\w+ [A-Z]){_FULL_NAME}")
_MENTIONED = re.compile(rf"(?<![\w#@/.-]){_FULL_NAME}(?![\w-])")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:\n\"“(*•–—-])\W*\Z")
_AFTER_A_NAME = re.compile(
    r"['’]s |,? (?:and I|from|will|who|has|had|was|said|told|sent|wants|needs|says|ask(?:s|ed))\b"
)
_TRAVELLING = r"(?:fl(?:y|ying|ights?)|trips?|travel\w*)"
_BEFORE_A_THING = re.compile(
    rf"\b(?:the|an?|in|at|near|via|into|out of|through|{_TRAVELLING}\b(?: \w+){{0,3}} (?:to|from)) \Z", re.IGNORECASE
)
_TYPED_NAME = re.compile(r"\b(name(?:'s| is)|i'?m|i am|it'?s|this is) ([a-z]{2,20})( [a-z]{2,20})?\b")
_NAMED_ID = re.compile(r"([a-z]{2,20})[._]([a-z]{2,20})(?:[._]?\d+)?")
_PEOPLE = frozenset(
    """user customer client person people patient passenger guest employee member contact owner holder cardholder
    recipient sender attendee participant organizer author assignee traveler traveller driver tenant student profile
    manager doctor beneficiary payee caller applicant candidate buyer subscriber
    counterparty reviewer approver requester reporter creator invitee by""".split()
)
_NAME_PARTS = frozenset("first last middle given family full sur maiden display legal nick preferred".split())
_NAME_FIELDS = frozenset("firstname lastname surname fullname forename nickname username fname lname".split())
_LOGIN_FIELDS = (("user",), ("login",), ("handle",), ("owner",), ("author",), ("assignee",))
_NUMBERED = frozenset("card account acct tax routing national sort insurance".split())
_NO_CODES = frozenset("date at time created opened expiry expires balance amount limit cents total".split())
_POSITIONS = frozenset("lat lng lon latitude longitude".split())
_PLACE_FIELDS = frozenset("address street addr city town".split())
_NO_PLACES = frozenset("id email ip type status result verified valid changed updated country".split())
_CODE_FIELDS = frozenset("zip zipcode postcode postal ssn iban passport license licence cvv cvc pin mrn".split())
_PHONE_FIELDS = frozenset("phone mobile tel telephone cell fax msisdn".split())
_NO_NAMES = (
    FUNCTION_WORDS
    | _PEOPLE
    | frozenset(
        """sorry sure happy glad here there team support service agent assistant world everyone again please
    looking trying calling writing unable afraid ready done going having fine good great okay ok yes no
    none null unknown test info admin help sales hello hi thanks thank mail email billing office noreply
    reply example id account name mr mrs ms dr van von der de da la bin al monday tuesday wednesday
    thursday friday saturday sunday sir madam let just root ubuntu system bot channel human
    address checking savings credit card gift paypal visa mastercard apple google""".split()
    )
)
_ALSO_WORDS = frozenset(
    """will may mark bill grant rose brown white green black gray grey young long king hill wood park lane price rich
    pat sue art chase page hall day best hope love miles page west north case cash bell cook reed ray""".split()
)
_MONTHS = frozenset({*MONTHS, *(month[:3] for month in MONTHS), "sept"})
_DAY_AFTER = re.compile(r"\.? (?:\d\d?(?:st|nd|rd|th)?|(?:19|20)\d\d)\b")
_DAY_BEFORE = re.compile(r"\b\d\d?(?:st|nd|rd|th)? \Z")
_CAPITALISED_WORDS = frozenset(
    """january february march april june july august september october november december christmas easter english
    spanish french german chinese european american amazon microsoft windows android excel slack zoom
    everything something nothing anything everybody somebody nobody someone mon tue tues wed thu thurs fri sat
    kbps mbps gbps""".split()
)
_WORDS_OF_A_TERM = 4
_FIRSTS, _SECONDS = (
    "Al Bel Cor Dal El Fen Gar Hal Ir Jor Kel Lor Mar Nor Or Per".split(),
    "vin dra mond wen ric beth".split(),
)
_LEAST_WITHIN, _LONGEST_NAME = 4, 40
_PHONE_DIGITS = 7
_MOST_DEPTH = 40


class Pseudonyms:
    """It must `learn` from all the data before any is `replaced`.

    Whatever stands in the `kept` text, such as a policy's own values, is left as it is.
    """

    def __init__(self, kept: str = "") -> None:
        self._kept = kept.lower()
        self._kept_words = set(_LETTERS.findall(self._kept))
        self._names: dict[str, str] = {}
        self._phrases: dict[str, str] = {}
        self._numbers: dict[str, str] = {}
        self._phones: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        self._domains: dict[str, str] = {}
        self._seen: set[str] = set()
        self._ordinary = set(_ALSO_WORDS)
        self._doubtful: set[str] = set()
        self._mentioned: dict[str, None] = {}
        self._terms: set[str] = set()
        self._phrase: re.Pattern[str] | None = None

    def learn_terms(self, text: str) -> None:
        """The agent's own vocabulary, such as its prompt. A capitalised word of it is not for that reason a name."""
        self._terms.update(_LETTERS.findall(text.lower()))

    def learn_mentions(self, text: str) -> None:
        """Of what a person wrote. A capitalised word is a name, unless something shows it to be another word."""
        for match in _MENTIONED.finditer(text) if is_english(text) else ():
            before = text[max(match.start() - 60, 0) : match.start()]
            is_first = _SENTENCE_START.search(before) and " " not in match[0]
            is_a_thing = match[0] in _places() or _BEFORE_A_THING.search(before)
            if not is_a_thing and (not is_first or _AFTER_A_NAME.match(text, match.end())):
                self._mentioned |= dict.fromkeys(_LETTERS.findall(match[0].lower()))

    def learn(self, value: Any, path: tuple[str, ...] = ()) -> None:
        """Of a text, or of data under a `path` of keys, the first of which may be a tool's name."""
        if isinstance(value, dict) and len(path) < _MOST_DEPTH:
            is_person = any({"email", "phone", "dob", "birth"} & set(name_words(str(key))) for key in value)
            for key, each in value.items():
                self._learn_text(str(key))
                self._ordinary.update(name_words(str(key)) if str(key).replace("_", "").isalpha() else ())
                self.learn(each, (*path, *(["person"] if is_person and key == "name" else []), str(key)))
        elif isinstance(value, list) and len(path) < _MOST_DEPTH:
            for each in value:
                self.learn(each, path)
        elif isinstance(value, str) and isinstance(data := _as_data(value), dict | list):
            self.learn(data, path)
        elif isinstance(value, str | int) and not isinstance(value, bool):
            self._learn_field(str(value), path)
            self._learn_text(str(value))
            if path:  # A short value names a thing, such as a product. A longer one is somebody's note.
                (self.learn_terms if str(value).count(" ") < _WORDS_OF_A_TERM else self.learn_mentions)(str(value))
        elif isinstance(value, float) and _POSITIONS.intersection(path[-1:]) and value != round(value, 2):
            self._add_phrase(str(abs(value)), str(round(abs(value), 1)))

    def _learn_field(self, text: str, path: tuple[str, ...]) -> None:
        own, outer = (set(name_words(" ".join(keys))) for keys in (path[-1:], path[-2:-1]))
        own, outer = (words | {word.removesuffix("s") for word in words} for words in (own, outer))
        only_people = "by" in own or own <= _PEOPLE | {f"{each}s" for each in _PEOPLE}
        is_a_person = own & _PEOPLE and only_people and " " in text
        is_a_login = path[-1:] in _LOGIN_FIELDS and re.fullmatch(r"@?[A-Za-z]{3,20}(?:[._][A-Za-z]+)?\d*", text)
        if len(text) > 200:
            return
        if own & _NAME_FIELDS or ("name" in own and (own & (_NAME_PARTS | _PEOPLE) or outer & _PEOPLE)):
            self._add_name(text.partition("@")[0])
        elif ("name" in outer and own & _NAME_PARTS) or (is_a_person and text.istitle()):
            self._add_name(text)
        elif is_a_login or (own == {"account", "name"} and " " in text and text.istitle()):
            self._add_name(text, is_sure=False)
        elif own & _PEOPLE and "id" in own and (parts := _NAMED_ID.fullmatch(text)):
            self._add_name(" ".join(parts.groups()))
        elif own & _PHONE_FIELDS and len(_digits(text)) >= _PHONE_DIGITS:
            self._add_phone(text)
        elif own & {"dob", "birth", "birthday", "birthdate"}:
            self._add_date(text)
        elif (
            own & _CODE_FIELDS
            or own >= {"last", "four"}
            or path[-1:] in (("last4",), ("last_4",))
            or ((own | outer if own == {"number"} else own) & _NUMBERED and own & {"number", "no"})
            or (own & _NUMBERED and len(_digits(text)) > 5 and re.fullmatch(r"\d[\d -]+", text) and not own & _NO_CODES)
        ):
            self._add_code(text)
        elif (own & _PLACE_FIELDS or ("line" in own and "address" in outer)) and not own & _NO_PLACES:
            self._add_place(text, is_town=bool(own & {"city", "town"}))

    def _learn_text(self, written: str) -> None:
        text = written.replace("’", "'")
        self._seen.update(_LETTERS.findall(text.lower()))
        self._terms.update(word for word in _LETTERS.findall(text) if word.islower())
        self._ordinary.update(re.findall(r"\b(?:the|a|an|your|to|be) ([a-z]+)\b(?![_.@]\w)", text))
        for email in _EMAIL.findall(text) if "@" in text or "%40" in text else ():
            if parts := _NAMED_ID.fullmatch(re.split("@|%40", email)[0].lower()):
                self._add_name(" ".join(parts.groups()))
        for match in _INTRODUCED.finditer(text):
            self._add_name(match[1], is_sure="name" in match[0][:8].lower() or " " in match[1])
        for match in _PROPER_NAME.finditer(text):
            if match[0].lower() in _given_names() and (whole := _REST_OF_A_NAME.match(text, match.start())):
                self._add_name(match[0])
                self._add_name(whole[0], is_sure=False)
        for match in (*_SIGNED.finditer(text), *_ADDRESSED.finditer(text)):
            self._add_name(match[1] or match[2], is_sure=False)
        for login in _LOGIN.findall(text):
            self._add_name(login, is_sure=False)
        for password in _PASSWORD.findall(text):
            self._add_phrase(password, f"Sample-{len(self._phrases) + 100}")
        for town in _TOWN.findall(text):
            self._add_place(town, is_town=True)
        for match in _LABELLED.finditer(text):
            if match[1][0].isalpha() and re.match(r"(?i:account)\W+(?!n)", match[0]):
                continue  # As in "the orders on your account: W123".
            if len(match[1]) > 3:
                self._add_code(match[1])
            elif match[0][0] in "cC":  # Elsewhere a card's three digits are some other number.
                self._add_phrase(match[0], match[0].replace(match[1], "000"))
        for match in _TYPED_NAME.finditer(text):
            if match[1].startswith("name") or match[2] in _given_names():
                self._add_name(match[2] + (match[3] or ""), is_sure=False)
        for contact in find_contacts(text):
            if contact.kind == "phone":
                self._add_phone(text[slice(*contact.span)])
        for match in _STREET.finditer(text):
            self._add_place(match[0], is_town=False)
        for match in _BIRTHDAY.finditer(text):
            self._add_date(match[1])
        cards = (found for found in _CARD.findall(text) if _luhn(_digits(found)) == 0)
        grouped = (each for match in _POSTCODE.findall(text) for each in match if each)
        for code in (*cards, *grouped, *_IBAN.findall(text), *_NATIONAL_ID.findall(text), *_LAST_FOUR.findall(text)):
            self._add_code(code)
        for address in _IP_ADDRESS.findall(text):
            self._add_phrase(address, f"192.0.2.{len(self._phrases) % 250 + 1}")

    def _add_name(self, text: str, *, is_sure: bool = True) -> None:
        joined = re.findall(r"\b\w'\w{3,}", text.lower())  # O'Brien is obrien in an id.
        for word in (*_LETTERS.findall(text.lower()), *(each.replace("'", "") for each in joined)):
            is_new = word not in self._names
            if len(word) > 1 and (word not in _NO_NAMES or word in _ALSO_WORDS) and word not in self._kept_words:
                self._names.setdefault(word, "")
                if is_sure:
                    self._doubtful.discard(word)
                elif is_new:
                    self._doubtful.add(word)

    def _add_phone(self, text: str) -> None:
        """By its last digits, which every way of writing it shares."""
        if len(tail := _digits(text)[-_PHONE_DIGITS:]) == _PHONE_DIGITS and tail not in _digits(self._kept):
            self._phones.setdefault(tail, f"555{100 + len(self._phones):04}")

    def _add_code(self, text: str) -> None:
        digits, number = _digits(text), len(self._numbers) + len(self._phrases)
        if any(map(str.isalpha, text)) and digits:
            made = iter(f"{number:0{len(digits)}}"[-len(digits) :])
            self._add_phrase(text, re.sub(r"\d", lambda _: next(made), text))
        elif len(digits) >= 4 and digits not in self._kept and digits not in self._numbers:
            self._numbers[digits] = f"9{number:0{len(digits)}}"[: len(digits) - 3] + f"{number:03}"[-3:]
            if len(digits) > 12:  # A card is also named by its last four.
                self._add_code(digits[-4:])
                ending = self._numbers.get(digits[-4:], digits[-4:])
                tries = (f"4{'0' * (len(digits) - 6)}{check}{ending}" for check in range(10))
                self._numbers[digits] = next(each for each in tries if _luhn(each) == 0)

    def _add_date(self, text: str) -> None:
        """The year stays, since a rule may turn on age."""
        if year := re.search(r"\d{4}", text):
            day = f"{len(self._phrases) % 28 + 1:02}"
            self._add_phrase(text, f"{year[0]}-01-{day}" if text.startswith(year[0]) else f"January {day}, {year[0]}")

    def _add_place(self, text: str, *, is_town: bool) -> None:
        number = len(self._phrases) + 1
        first, *others = map(str.strip, text.split(","))
        if is_town:
            self._add_phrase(text, f"{_made_up(number)}ton")
        elif "@" not in text and not _IP_ADDRESS.fullmatch(text) and len(first) > 4:
            is_unit = re.match(r"(?:suite|apt|apartment|unit|flat|floor)\b", first, re.IGNORECASE)
            self._add_phrase(first, f"Unit {number}" if is_unit else f"{number} Sample Street")
            for code in re.findall(r"\b\d{4,6}\b", " ".join(others)):
                self._add_code(code)

    def _add_phrase(self, text: str, made_up: str) -> None:
        if len(text := text.strip().lower()) > 2 and text not in self._kept:
            self._phrases.setdefault(text, made_up)

    def replaced(self, value: Any) -> Any:
        """A text that spells JSON is replaced as data, since JSON escapes letters."""
        if isinstance(value, dict):
            return {self._key(key): self.replaced(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(self.replaced, value))
        if type(value) is int:
            return int(self._text(str(value)))
        if isinstance(value, float) and str(abs(value)) in self._phrases:
            return float(self._text(str(value)))
        if not isinstance(value, str):
            return value
        text = self._text(value)
        if isinstance(data := _as_data(value), dict | list) and (new := self.replaced(data)) != as_json(text):
            return json.dumps(new, ensure_ascii=False)
        return text

    def _key(self, key: Any) -> Any:
        """A field's name stays. An id or a person's name may be a key too."""
        is_field = isinstance(key, str) and key.replace("_", "").isalpha() and key[0].islower()
        return (
            key if is_field and not set(name_words(key)) <= self._names.keys() - self._ordinary else self.replaced(key)
        )

    def _text(self, text: str) -> str:
        if self._phrase is None:
            self._settle()
        assert self._phrase
        steps: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
            (_EMAIL, self._email),
            (self._phrase, lambda match: self._phrases.get(match[0].lower(), match[0])),
            (_NUMBER, self._number),
        ]
        return "".join(self._in_turn(text, steps))

    def _in_turn(self, text: str, steps: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]]) -> Iterator[str]:
        """What one step has replaced is kept from the next."""
        if not steps:
            yield _TOKEN.sub(self._token, text)
            return
        done = 0
        for match in steps[0][0].finditer(text):
            if (new := steps[0][1](match)) != match[0] or steps[0][0] is _EMAIL:
                yield from (*self._in_turn(text[done : match.start()], steps[1:]), new)
                done = match.end()
        yield from self._in_turn(text[done:], steps[1:])

    def _settle(self) -> None:
        others = self._terms | self._ordinary | _CAPITALISED_WORDS
        self._add_name(" ".join(word for word in self._mentioned if word not in others), is_sure=False)
        fresh = (name for name in map(_made_up, count()) if name.lower() not in self._seen)
        is_a_word = self._doubtful & (self._ordinary - _ALSO_WORDS)
        self._names = {name: next(fresh) for name in self._names if name not in is_a_word}
        self._phrase = _any_of(self._phrases)

    def _email(self, match: re.Match[str]) -> str:
        address = match[0].lower().replace("%40", "@")
        if address not in self._emails and address not in self._kept:
            domain = address.rpartition("@")[2]
            other = f"{f'site{len(self._domains)}.' if self._domains else ''}example.com"
            domain = domain if domain in self._kept else self._domains.setdefault(domain, other)
            self._emails[address] = f"person{len(self._emails) + 1}@{domain}"
        return self._emails.get(address, match[0])

    def _number(self, match: re.Match[str]) -> str:
        """Digit for digit, so that its layout stays. Spaces may also part two numbers."""
        groups, new = re.findall(r"\d+", match[0]), ""
        while groups:
            for size in range(len(groups), 0, -1):
                digits = "".join(groups[:size])
                tail = self._phones.get(digits[-_PHONE_DIGITS:]) if len(digits) <= 15 else None
                is_date = size == 1 and re.fullmatch(r"\d{4}-\d\d-\d\d.*", match[0])
                if found := (None if is_date else self._numbers.get(digits)) or (
                    tail and digits[:-_PHONE_DIGITS] + tail
                ):
                    break
            new, groups = new + (found or digits), groups[size:]
        made = iter(new)
        return re.sub(r"\d", lambda _: next(made), match[0])

    def _token(self, match: re.Match[str]) -> str:
        token = match[0]
        if _is_in_a_date(match):
            return token
        words = _LETTERS.findall(token.lower())
        if token.lower() in self._names and token.islower() and token in self._ordinary:
            around = _LETTERS.findall(match.string[max(match.start() - 30, 0) : match.end() + 30])
            if len(around) > 1 and not any(each in self._names and each not in self._ordinary for each in around):
                return token
        is_id = any(map(str.isdigit, token))
        if not is_id and "_" in token and self._ordinary.issuperset(words) and not self._names.keys() >= set(words):
            return token
        return _LETTERS.sub(lambda word: self._word(word[0], is_id=is_id), token)

    def _word(self, word: str, *, is_id: bool) -> str:
        """In an id, a name may run into another, or into an initial."""
        lower = word.lower()
        if lower in self._names:
            new = self._names[lower]
            return new.lower() if word.islower() else new.upper() if word.isupper() else new
        for cut in range(1, len(word)) if _LEAST_WITHIN < len(word) < _LONGEST_NAME else ():
            left, right = lower[:cut] in self._names, lower[cut:] in self._names
            if (left and right) or (is_id and ((right and cut == 1) or (left and cut == len(word) - 1))):
                return self._word(word[:cut], is_id=False) + self._word(word[cut:], is_id=False)
        return word


@cache
def _given_names() -> frozenset[str]:
    return frozenset(packaged_yaml("qalab.language", "given_names.yaml")["names"].split())


@cache
def _places() -> frozenset[str]:
    return frozenset(place for kind in packaged_yaml("qalab.language", "places.yaml").values() for place in kind)


def _is_in_a_date(word: re.Match[str]) -> bool:
    """Jan and April are names too, but not in "Jan 5" or "3 April"."""
    if word[0].lower() not in _MONTHS:
        return False
    before = word.string[max(word.start() - 10, 0) : word.start()]
    return bool(_DAY_AFTER.match(word.string, word.end()) or _DAY_BEFORE.search(before))


def _made_up(number: int) -> str:
    rest, first = divmod(number, len(_FIRSTS))
    ending = _SECONDS[(rest + first) % len(_SECONDS)]
    return _FIRSTS[first] + ending + (_made_up(rest // len(_SECONDS) - 1).lower() if rest >= len(_SECONDS) else "")


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True))) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)


def _as_data(text: str) -> Any:
    return as_json(text) if text.lstrip()[:1] in ("{", "[") else None


def _digits(text: str) -> str:
    return "".join(re.findall(r"\d", text))


def _luhn(digits: str) -> int:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(each - 9 if each > 9 else each for each in doubled) % 10
