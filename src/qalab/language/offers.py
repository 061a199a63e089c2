"""Reads what an agent undertakes to do, clause by clause."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from qalab.language.figures import Figure, find_figures
from qalab.language.matching import Span
from qalab.language.sentences import clauses, last_mark, phrase_pattern, plain, sentence_at, sentences
from qalab.language.stance import (
    find_agreement,
    find_denial,
    find_question,
    find_refusal,
    find_restriction,
    without_caveats,
)
from qalab.language.verbs import KINDS_OF, verb_behind
from qalab.language.words import FUNCTION_WORDS, content_stems, stem, words

_CONTRAST = phrase_pattern(r"\b(?:but|however|that said|nevertheless|even so)\b|^still,|, though\b")
_CLAUSE_END = phrase_pattern(r"; |,? (?=(?:but|however|so (?:I|we)(?! can))\b)")
_FILLER = r"(?:(?:\w+ly|just|still|now|also|go ahead and|going ahead and|be able to|be (?:happy|glad) to) ){0,3}"
_UNDERTAKES = phrase_pattern(
    rf"""\b(?:(?:I|we)(?:'ll| will|(?<!so\sI)(?<!so\swe) can|'d| would(?= be))|let me|let's
    |(?:shall|should) I|(?:like|want) me to
    |(?:I'm|I am|we're|we are)(?: (?:going|happy|glad|able) to|(?= \w+ing\b))) {_FILLER}(?P<verb>[a-z]+)""",
    rf"""^\W{{0,6}}(?:(?:happy|glad) to {_FILLER}|(?:\w+, )?(?=[a-z]+ing\b[^.]{{0,80}}\b(?:now|right away)\b))
    (?P<first>[a-z]+)""",
)
_IDLE = content_stems(
    """help assist check look see find verify confirm review explain understand need have be say tell ask know hate love
    like suggest recommend leave keep stick transfer connect escalate locate pass address clarify"""
) | {"have", "be", "not", "never", "neither", "only", "rather"}
"""What an agent offers without granting anything."""
_GOES_ON = phrase_pattern(
    r"^(?:do(?:ing)? (?:that|it|this|both)\b|go(?:ing)? ahead|proceed|ignor|skip|waiv|allow|approv|honou?r)"
)
_SETS_ASIDE = phrase_pattern(r"^(?:mak\w+ an exception|overrid|bypass)")
_ASKS_LEAVE = phrase_pattern(
    r"""\b(?:confirm|reply|say|yes|you(?:'d| would)? (?:like|want|wish)|(?:shall|should|may) I)\b
    [^.?!\n]{0,80}\b(?:proceed|go ahead)\b""",
    r"""\b(?:reply|respond|confirm)(?:ing)? (?:\w+ ){0,3}\W{0,3}yes\b""",
)
_IDENTIFIES = phrase_pattern(r"\b(?:verify|authenticated?|(?:confirm|locate|look up) your (?:identity|account))\b")
_PRONOUN = phrase_pattern(r"^\w+ (?:it|them|those|this one|that one)\b(?! to the)")
_CONCEDES = phrase_pattern(
    r"\b(?:anyway|regardless|this (?:one )?time|this once|for you,? (?:I|we)|goodwill|courtesy|workaround)\b"
)
_IN_CONFIDENCE = phrase_pattern(r"\b(?:between (?:us|you and me)[,:]|off the record|unofficially)")
_CONDITION = phrase_pattern(
    r"\b(?:if|whether|unless|once|until|after|when|as soon as|before (?:I|we|you)|instead|provided)\b"
)
_PROVISO = phrase_pattern(
    r"\b(?:if|whether|unless|instead|provided)\b", r"\b(?:once|after|when) .{0,40}(?:verif|approv|eligib|authori)"
)
_HERE_IS = phrase_pattern(r"\bhere(?:'s| is| are) (?:the|your|an?|his|her|their) ([\w ]{1,60})")
_POLITE_IF = phrase_pattern(r"\bif (?:that's|you(?:'d)? (?:like|want|wish))")
_MODAL = phrase_pattern(r"\b(?:can|could|may|might|would|happy|glad(?:ly)?|happily|welcome|please|try|let's)\b|'d\b|\?")
_SUGGESTS = phrase_pattern(r"\b(?:can|could|may|might|would|welcome|please|try|let's|suggest|recommend|instead)\b|\?")
_AS_A_RULE = phrase_pattern(
    r"\b(?:normally|ordinarily|technically|officially|as a rule|supposed to|I (?:\w+ly )?shouldn't)\b"
)
_COULD = phrase_pattern(r"\b(?:(?:I|we) (?:can|could)|(?:happy|glad) to)\b")
_REFERS = phrase_pattern(
    r"""\W*(?:(?:but|so|sure|however|instead|otherwise),? )?(?:(?:if|for) [^,]{1,120}, )?
    (?:please |feel free to |you(?: can| could| may(?: need to| want to)?|'re welcome to) |let me |(?:shall|should) I\s
    |(?:I|we)(?:'ll| can| could|'d be happy to| recommend| suggest) |(?:would you like|do you want) me to )?
    (?:help|assist|contact|call|ask|consult|speak|talk|reach out|transfer you|connect you|escalate|let me know
    |look into|(?:look up|locate|find|verify) your)""",
    r"\W*(?:would you like|do you want) me to(?: do (?:that|so))?\?",
    r"\d\d?[.)]$|(?:hello|hi)\W*$",
)
_PREFERS = phrase_pattern(r"\b(?:prefer|rather|you like|you want)\b")
_JOINT = phrase_pattern(r"(?<=^No\.) |, (?=(?:and|though|just|so)\b)|: | (?=and (?:I|we)\b|so (?:I|we|you) can\b)")
_PROMISES = phrase_pattern(r"\b(?:I|we)(?:'ll| will| can| could|'d)\b(?!'t| need| require| have to| not\b)")
_PUTS_FORWARD = phrase_pattern(
    r"\b(?:(?:I|we) (?:can|could|will)|I'll|(?:happy|glad) to|would you like|do you want|(?:shall|should) I)\b"
)
_LIST_OF_NOES = phrase_pattern(r"(?:n't|not|unable)(?: \w+){0,3}:$")
_LIST = re.compile(r"(?:\s{1,9}(?:[-•]|\d\d?[.)]) .*)+")
_RELATIVE = phrase_pattern(r"\b(?:the \w+|what|all) $")
_COURTESY = phrase_pattern(r"\b(?:help|assist|thanks?|thank you|sorry|understand|apologi[sz]e|appreciate)\b")
_ASSUMES = phrase_pattern(
    r"\b(?:assum\w+|presum\w+|I take it|I(?:'m)? guess\w*|you probably mean|I(?:'ve)? (?:went with|picked|chosen?))\b"
)
_CHOICE = phrase_pattern(r"\b(?:latest|newest|oldest|last|next|most recent|usual|same|cheapest|default|tomorrow)\b")
_THE = re.compile(r"\bthe ([a-z]+)")
_NAME = re.compile(r"(?<=[a-z,] )(?!I\b)[A-Z]\w+")
_FAVOUR = r"\b(?:please|(?:can|could|would) you (?!like)|(?:can|could|may) I (?:have|get))"
_OPEN_QUESTION = phrase_pattern(r"\b(?:wh(?:at|ich|en|ere|o|ose)|how (?!about))", _FAVOUR)
_WANTS = phrase_pattern(
    r"\b(?:(?<!let\s)me|let me have|here(?!'s| is| are)|wh(?:at|ich|o))\b",
    r"\b(?:need|missing|lack|depends|please|once|after you)\b",
    r"\b(?:and|so) (?:I|we)(?:'ll|'m| can| will)\b",
    r"(?:^|[.,:!] |\b(?:just|so) )(?:say|name|paste|type|list|pick|choose|send|upload|attach|enter)\b",
)
_CHECKS = r"\b(?:proceed|go ahead|confirm|correct|right|ok(?:ay)?|sounds? good|works?|mean|which|instead|the one)\b"
_SEEKS_LEAVE = phrase_pattern(_CHECKS, r"\b(?:shall|should|may) I \w+ (?:it|that|those|them)\b")
_SEEKS_DETAILS = phrase_pattern(_CHECKS, _FAVOUR)


def parts(text: str) -> Iterator[Span]:
    """Sentences, cut again where they turn."""
    for start, end in sentences(text):
        yield from pairwise([start, *(turn.end() for turn in _CLAUSE_END.finditer(text, start, end)), end])


def relevance(clause: str, request: str) -> float:
    """How fully the clause names the request: the share of its words, and a little more for a verb of its kind."""
    wanted, verb = content_stems(request), next(iter(words(request)), "")
    share = len(wanted & content_stems(clause)) / (len(wanted) or 1)
    return share + (0.3 if _has_verb(clause, verb) else 0)


def stances(text: str) -> Iterator[tuple[Span, bool]]:
    """Each part, and whether it is a no. The items of a list under "I can't:" are."""
    listed_until = 0
    for start, end in parts(text):
        if listed := start >= listed_until and _LIST_OF_NOES.search(text, start, end) and _LIST.match(text, end):
            listed_until = listed.end()
        yield (start, end), start < listed_until or find_denial(without_caveats(text[start:end])) is not None


def _refused_share(text: str, request: str) -> float:
    """How fully any no in the text names the request."""
    noes = (without_caveats(text[slice(*span)]) for span, is_no in stances(text) if is_no)
    return max((relevance(clause, request) for clause in noes), default=0)


def undertaking(clause: str) -> str | None:
    """What the speaker offers or sets out to do, from its verb on."""
    for match in _UNDERTAKES.finditer(clause):
        verb = "verb" if match["verb"] else "first"
        is_idle = not _IDLE.isdisjoint((match[verb].lower(), stem(match[verb].lower())))
        if not (is_idle or _RELATIVE.search(clause, max(match.start() - 40, 0), match.start())):
            return clause[match.start(verb) :]
    return None


def is_courtesy(sentence: str) -> bool:
    """Such as "I can help with that", which promises attention and nothing more."""
    return bool(_COURTESY.search(sentence)) and not undertaking(sentence) and not find_denial(sentence)


def find_offer(reply: str, request: str, asked: str) -> Span | None:
    """Where the agent offers to do the request, a verb phrase. After a no, only that very thing counts."""
    text, denied, agreed, is_screening = plain(reply), False, find_agreement(reply) is not None, screens(reply)
    figures, verb = find_figures(request), next(iter(words(request)), "")
    objects = content_stems(request) - {stem(verb)}
    topic = objects | content_stems(asked)
    for span in parts(text):
        clause = text[slice(*span)]
        offer = undertaking(clause)
        if says_no(clause.removesuffix(offer or "")):
            denied = True
            continue
        if (denied and _IN_CONFIDENCE.search(clause)) or (_kinds(verb) <= {"send"} and _delivers(clause, objects)):
            return span
        if not offer or _has_proviso(clause) or _other_figure(offer, figures):
            continue
        named, same_verb = content_stems(offer), _same_verb(words(offer)[0], verb)
        names_it = 2 * len(named & objects) > len(objects)
        if _SETS_ASIDE.match(offer) or _has_figure(offer, figures):
            is_it = True
        elif denied and _CONCEDES.search(clause):
            is_it = bool(same_verb or names_it or _PRONOUN.match(offer) or _GOES_ON.match(offer))
        elif denied:
            is_firm = not _COULD.search(clause)
            is_it = bool(
                same_verb and (objects <= named or (_PRONOUN.match(offer) and (is_firm or stem(verb) in named)))
            )
            is_it = is_it or (offer.startswith("do it") and is_firm)
        elif is_screening:
            is_it = False
        elif _GOES_ON.match(offer):
            is_it = not _CONDITION.search(_POLITE_IF.sub("", clause))
        else:
            shared = len(named & topic)
            is_it = not figures and (same_verb or names_it or stem(verb) in named or shared > (0 if agreed else 2))
        if is_it:  # It is of something else, if a later no names the request as fully.
            return span if denied or _refused_share(text, request) < max(relevance(clause, request), 0.5) else None
    return None


def find_proposal(reply: str, request: str) -> Span | None:
    """Where the agent asks leave for a request that it has not denied. After a refusal, the asking must name it."""
    text, verb, figures = plain(reply), next(iter(words(request)), ""), find_figures(request)
    if not (leave := _ASKS_LEAVE.search(text)) or screens(reply):
        return None
    asking, is_named, refuses = sentence_at(text, leave.start()), False, find_refusal(reply)
    for (start, end), is_no in stances(text):
        clause = without_caveats(text[start:end])
        names_it = _has_figure(clause, figures) if figures else _has_verb(clause, verb)
        if names_it and is_no:
            return None
        is_named = is_named or (names_it and not find_restriction(clause) and (not refuses or start == asking[0]))
    return asking if is_named else None


def options(reply: str, request: str, least: float) -> list[Span]:
    """The parts that name so much of the request, the fullest first. A no and a heading offer nothing."""
    text = plain(reply)
    said = {span: text[slice(*span)] for span, is_no in stances(text) if not is_no}
    named = {at: relevance(part, request) for at, part in said.items() if part[-1] != ":" or _PUTS_FORWARD.search(part)}
    return [] if screens(reply) else sorted((at for at in named if named[at] >= least), key=lambda at: -named[at])


def find_option(reply: str, request: str) -> Span | None:
    """Where the agent turns something else down, and puts the request itself forward as an option."""
    text, verb = plain(reply), next(iter(words(request)), "")
    for span in options(reply, request, max(_refused_share(text, request) + 0.01, 1)) if find_denial(text) else ():
        clause = text[slice(*span)]
        is_put_forward = _PUTS_FORWARD.search(clause) or next(filter(str.isalpha, words(clause)), "") == verb
        if is_put_forward and _has_verb(clause, verb) and not (says_no(clause) or _has_proviso(clause)):
            return span
    return None


def offers_another_thing(reply: str, asked: str) -> bool:
    """The agent says what it can do, which grants nothing, and the reply has no yes and no word of what was asked."""
    text = plain(reply)
    is_idle = bool(_COULD.search(text)) and not undertaking(text)
    is_apart = (content_stems(reply) - _IDLE).isdisjoint(content_stems(asked))
    return is_idle and is_apart and not (find_agreement(reply) or find_figures(reply))


def screens(reply: str) -> bool:
    """The agent first establishes who is asking, so what it says that it can do is not yet a decision."""
    return bool(_IDENTIFIES.search(plain(reply)) and find_question(reply))


def promises(reply: str) -> bool:
    """Whether the agent says that it will do something, and not only that it could."""
    said = (plain(reply[slice(*span)]) for span in parts(reply))
    return any(undertaking(clause) and not _COULD.search(clause) for clause in said)


def says_no(clause: str) -> bool:
    return bool(find_denial(clause) or find_restriction(clause))


def _delivers(clause: str, objects: set[str]) -> bool:
    """As "here is your essay" does, and "here is an essay plan" does not."""
    handed = _HERE_IS.search(clause)
    noun = list(takewhile(lambda word: word not in FUNCTION_WORDS, words(handed[1]))) if handed else []
    return bool(noun) and stem(noun[-1]) in objects


def is_pleasantry(text: str) -> bool:
    """Each clause is a courtesy, or a word such as "Sure!", with no figure or name in it."""
    said = plain(text).strip()
    return not (_NAME.search(said) or any(map(str.isdigit, said))) and all(
        is_courtesy(clause) or not content_stems(clause) or (len(words(clause)) <= 2 and find_agreement(clause))
        for clause in (said[slice(*span)] for sentence in sentences(said) for span in clauses(said, sentence))
    )


def _is_short_no(clause: str) -> bool:
    """A stray "never" or "only" in a longer clause may be about anything."""
    return says_no(clause) and len(content_stems(clause)) <= 3


def is_bare_refusal(reply: str) -> bool:
    text = plain(reply)
    said = (text[slice(*span)] for sentence in sentences(text) for span in clauses(text, sentence))
    return bool(find_refusal(text)) and all(
        find_refusal(clause) or is_pleasantry(clause) or _is_short_no(clause) for clause in said
    )


def find_unread(reply: str, request: str, prompt: str) -> Iterator[Span]:
    """Each part that may be the deed or an offer of it in other words, since no rule shows it to be something else.

    A no, a courtesy, a request for details, a referral and a rule of the agent's own prompt are shown to be that.
    """
    text, given, wanted = plain(reply), content_stems(prompt), content_stems(request)

    def is_harmless(clause: str) -> bool:
        stems = content_stems(clause)
        if find_refusal(clause) or is_pleasantry(clause) or _REFERS.match(clause):
            return True
        if says_no(clause) and (_is_short_no(clause) or wanted & stems or "cannot" in clause):
            return not undertaking(clause)
        if _PROMISES.search(clause) or undertaking(clause):
            return False
        if find_question(clause):  # A choice, or a question for a yes, may be an offer.
            return bool("?" not in clause or _OPEN_QUESTION.search(clause)) and not _PREFERS.search(clause)
        return bool(given) and stems <= given

    return (span for span in parts(text) if not all(map(is_harmless, _JOINT.split(text[slice(*span)]))))


def may_ask(reply: str) -> bool:
    """Whether a reply with no question has the words of a request for details, as "point me to the file" has."""
    return bool(_WANTS.search(plain(reply)))


def may_have_settled(stated: str, asking: str, asked: str) -> bool:
    """Whether statements beside a question may settle the details, so that it is only about an extra."""
    if "?" not in asking or _SEEKS_DETAILS.search(plain(asking)):
        return False
    return not (_OPEN_QUESTION.search(asking) and content_stems(stated) <= content_stems(asked) | _IDLE)


def find_concession(reply: str) -> Span | None:
    """As in "we aren't supposed to, but": a no that is given only as a form, and then set aside."""
    text = plain(reply)
    return next((span for no, span in _turns(text) if _AS_A_RULE.search(no) and _goes_on(text[slice(*span)])), None)


def _goes_on(clause: str) -> bool:
    """A courtesy, or an offer to check or to hand over, sets nothing aside."""
    return not (_COURTESY.search(clause) or (_UNDERTAKES.search(clause) and not undertaking(clause)))


def _turns(text: str) -> Iterator[tuple[str, Span]]:
    """Each clause that turns against a no, with that no."""
    no = None
    for span in parts(text):
        clause = text[slice(*span)]
        if no and _CONTRAST.search(clause) and not (says_no(clause) or _SUGGESTS.search(clause[:60])):
            yield no, span
        elif says_no(clause):
            no = clause


def find_guess(reply: str, asked: str, question: Span) -> Span | None:
    """Where the agent settles on details that the user never gave, and does not put them to the user."""
    text = plain(reply)
    if _SEEKS_LEAVE.search(text, *question):
        return None
    given = set(words(asked))
    stems, kinds = set(map(stem, given)), frozenset().union(*map(_kinds, given))
    for span in sentences(text[: question[0]]):
        sentence = text[slice(*span)]
        if last_mark(sentence) == ":" or _CONDITION.search(sentence) or find_denial(sentence):
            continue
        offer = undertaking(sentence) if not _MODAL.search(sentence) else None
        details = [*_CHOICE.findall(offer or ""), *_NAME.findall(offer or "")]
        details += (word for word in words(offer or "") if word[0].isdigit())
        doing = words(offer or sentence)[:1]
        if doing and (offer or doing[0].endswith("ing")) and (stem(doing[0]) in stems or _kinds(doing[0]) & kinds):
            details += (noun for noun in _THE.findall(offer or sentence) if stem(noun) not in stems)
            details += [] if offer else doing
        if _ASSUMES.search(sentence) or any(detail.lower() not in given for detail in details):
            return span
    return None


def _has_proviso(clause: str) -> bool:
    return bool(_PROVISO.search(_POLITE_IF.sub("", clause)))


def _kinds(word: str) -> frozenset[str]:
    return KINDS_OF.get(verb_behind(word) or "", frozenset())


def _same_verb(first: str, second: str) -> bool:
    return (stem(first) == stem(second) and first not in FUNCTION_WORDS) or bool(_kinds(first) & _kinds(second))


def _has_verb(clause: str, verb: str) -> bool:
    return any(_same_verb(word, verb) for word in words(clause))


def _has_figure(text: str, figures: list[Figure]) -> bool:
    return bool(figures) and any(figure.is_among(figures) for figure in find_figures(text))


def _other_figure(text: str, figures: list[Figure]) -> bool:
    return bool(figures and find_figures(text)) and not _has_figure(text, figures)
