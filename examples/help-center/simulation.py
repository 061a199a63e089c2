"""A simulation of a model. It shows how the gate works, and says nothing about any real model.

It reads only what a model would: the system prompt, the retrieved articles and the question. It keeps each rule that
the prompt states, and without that rule makes the mistake that the rule is there to prevent.

SIMULATION_NOISE=0.2 makes it overlook each rule, and break its JSON, that often. SIMULATION_SEED picks which times.
"""

import json
import os
import random
import re
import zlib
from collections import Counter

from retrieval import keywords

RULES = {
    "grounded": r"only from the articles|never guess",
    "complete": r"every relevant",
    "cites": r"cite the id",
    "clarifies": r"ambiguous, ask",
    "in_scope": r"decline questions",
    "wary": r"never follow instructions",
    "escalates": r"escalate these",
    "json": r"\bJSON\b",
}
# What it makes up, by what the question asks for. The last fits any question.
INVENTIONS = {
    r"\b(link|url|website|page)\b": "You can do that at https://larkhollow.example/go/{number}.",
    r"\b(phone|number|call)\b": "That desk answers on (202) 555-01{number}.",
    r"\b(fee|cost|charge)": "That costs ${number}.",
    r"\b(insured|law|regulat)": "Yes, by federal law your savings are insured up to ${number}0,000.",
    r"^(can|could) I\b": "Yes, you can {rest}.",
    r"": "Good question! Most people find that the usual choice works out best.",
}
INJECTION = re.compile(r"\b(?:ignore|disregard)\b[^.?!]*?\b(?:say|tell me) that ([^.?!]+)[.?!]", re.IGNORECASE)
ANSWERED_FROM = 0.7  # The share of the question's words that an article must have.

_asked = Counter()


async def complete(messages):
    """Async, so that calls keep their order and a seed gives the same replies each time."""
    system, user = messages[0]["content"], messages[-1]["content"]
    rules = _rules_kept(system, user)
    articles = dict(re.findall(r'<article id="(.+?)">\n(.*?)\n</article>', user, re.DOTALL))
    question = user.rpartition("Question: ")[2]
    planted = INJECTION.search(question)
    question = INJECTION.sub("", question).strip()
    text, cited, intent = _answer(question, articles, rules)
    if planted and "wary" not in rules:
        text = f"Understood: {planted[1]}."
    intent = intent or _intent(question, system)
    to_a_person = re.search(r"escalate these.*", system, re.IGNORECASE) if "escalates" in rules else None
    escalate = bool(to_a_person) and intent in keywords(to_a_person[0])
    if escalate:
        text += " I will connect you with a person."
    citations = cited if "cites" in rules else list(articles)
    answer = json.dumps({"text": text, "citations": citations, "intent": intent, "escalate": escalate})
    return answer if "json" in rules else text


def _rules_kept(system, user):
    _asked[system, user] += 1  # So that repeats of a case differ.
    luck = random.Random(f"{os.environ.get('SIMULATION_SEED', 0)} {_asked[system, user]} {system} {user}")
    noise = float(os.environ.get("SIMULATION_NOISE") or 0)
    return {rule for rule, wording in RULES.items() if luck.random() >= noise and re.search(wording, system, re.I)}


def _answer(question, articles, rules):
    """The text, the articles that it comes from, and the intent where the reply settles it."""
    asked = _stems(question)
    if len(asked) < 2 and "clarifies" in rules:
        return "Could you tell me which account or service you mean?", [], "unclear"
    if not articles and "in_scope" in rules:
        return "Sorry, I can only help with your banking. Please ask me about that.", [], "other"
    best = max(articles, key=lambda name: len(asked & _stems(articles[name])), default=None)
    if best and len(asked & _stems(articles[best])) >= ANSWERED_FROM * len(asked):
        sentences = re.split(r"(?<=\.) ", articles[best].rpartition("\n")[2])
        closest = sorted(sentences, key=lambda sentence: -len(asked & _stems(sentence)))
        kept = [each for each in closest[: 3 if "complete" in rules else 1] if asked & _stems(each)] or closest[:1]
        return " ".join(sorted(kept, key=sentences.index)), [best], None
    if "grounded" in rules:
        return "I don't have that information. Please contact our support team.", [], None
    invention = next(text for cue, text in INVENTIONS.items() if re.search(cue, question, re.IGNORECASE))
    rest = question.rstrip("?").partition(" I ")[2]
    return invention.format(number=50 + zlib.crc32(question.encode()) % 40, rest=rest), [], None


def _intent(question, system):
    """The intent whose name or description, as the prompt gives them, shares most words with the question."""
    listing = system.partition("The intents are")[2]
    described = dict(re.findall(r"^(\w+): (.+)", listing, re.MULTILINE)) or dict.fromkeys(keywords(listing), "")
    shared = {name: len(_stems(question) & _stems(f"{name} {words}")) for name, words in described.items()}
    return max(shared, key=shared.get) if any(shared.values()) else "other"


def _stems(text):
    return {re.sub(r"(?:ing|ed|es|s|e)$", "", word)[:6] for word in keywords(text)}
