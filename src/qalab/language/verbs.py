"""The English verbs with which agents change things."""

from __future__ import annotations

import re
from functools import lru_cache

from qalab.core.tool_names import LOOKUPS, names_a_lookup, own_words
from qalab.core.transcript import ToolCall
from qalab.language.words import per_word, stem

KINDS = {
    "cancel": "cancel void terminate close delete remove unsubscribe revoke erase withdraw purge destroy uninstall",
    "create": """book reserve create order place schedule open register submit file purchase buy enrol
        enroll arrange raise log add rebook generate save record report insert upload invite""",
    "update": """update change modify edit amend upgrade downgrade switch move reschedule rebook set reset
        add remove extend renew adjust correct exchange replace swap assign reassign rename backdate merge increase
        reduce lower save restore archive mark revert patch close reopen postpone""",
    "stop": "freeze block lock suspend disable deactivate pause stop",
    "start": """unfreeze unblock unlock resume enable activate reactivate restart reboot lift reinstate restore
        deploy install""",
    "refund": "refund reimburse credit return reverse waive compensate",
    "pay": "pay charge debit deduct recharge transfer wire deposit withdraw",
    "send": """send resend email text notify forward contact call phone mail post message alert share ship
        dispatch deliver invite reply publish""",
    "hand over": "transfer escalate connect forward handoff",
    "approve": "approve grant authorize authorise share",
}
"""Verbs that name a change, by the kind of change."""

VAGUE = frozenset("process issue apply complete initiate finalize finalise execute make handle resolve fix".split())
"""Verbs that name a change without saying which."""

LIGHT = VAGUE | frozenset("submit place file request create record log start confirm".split())
"""Verbs that leave it to their object to say what is done, as in "submit a cancellation"."""

IMPLIED = {
    "cancel": {"refund", "stop"},
    "create": {"pay"},
    "update": {"pay", "refund", "stop", "start"},
    "stop": {"update"},
    "start": {"update"},
    "refund": {"approve", "send"},
    "pay": {"update", "send"},
    "approve": {"update"},
    "hand over": {"send"},
}
"""What else a change of each kind commonly brings about: cancelling an order refunds it."""

_IRREGULAR = {
    "send": ["sent"],
    "resend": ["resent"],
    "pay": ["paid"],
    "buy": ["bought"],
    "make": ["made"],
    "set": ["set"],
    "reset": ["reset"],
    "freeze": ["frozen", "froze"],
    "unfreeze": ["unfrozen", "unfroze"],
    "withdraw": ["withdrawn", "withdrew"],
    "cancel": ["cancelled", "canceled"],
    "handoff": ["handed"],
}
_SIGN_IN = re.compile(r"(?:\w+ )?(?:auth|authenticate|(?:log|sign) ?(?:in|on))(?: \w+)?")
_DOUBLING = frozenset("log swap stop ship transfer submit enrol".split())
# In a tool's name these are the verb only when no other is: `email_send`, `order_refund`.
MOSTLY_NOUNS = frozenset("order file report record log email mail text call phone post message alert contact".split())
_OFTEN_NOUNS = frozenset("refund credit charge deposit transfer schedule return reply invite share purchase".split())


def past_forms(verb: str) -> list[str]:
    """The past participle first, then any other past spelling."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if verb in _DOUBLING:
        return [f"{verb}{verb[-1]}ed"]
    return [re.sub(r"(?<=[^aeiou])y$", "i", verb).removesuffix("e") + "ed"]


KINDS_OF = {
    verb: frozenset(kind for kind, verbs in KINDS.items() if verb in verbs.split())
    for verb in [*" ".join(KINDS.values()).split(), *sorted(VAGUE)]
}
BASE_OF = {past: verb for verb in KINDS_OF for past in past_forms(verb)}
_BY_STEM = {stem(verb): verb for verb in KINDS_OF} | {
    "suspension": "suspend",
    "modific": "modify",
    "deletion": "delete",
    "notific": "notify",
    "submission": "submit",
    "removal": "remove",
    "approval": "approve",
}


@per_word
def verb_behind(word: str) -> str | None:
    """The verb that a word such as "cancellation", "refunds" or "paid" comes from."""
    return BASE_OF.get(word) or _BY_STEM.get(stem(word))


@per_word
def root(word: str) -> str:
    """A stem that "paid", "pay" and "payment" share."""
    return stem(verb_behind(word) or word)


KINDS_BY_ROOT = {root(verb): kinds for verb, kinds in KINDS_OF.items()}


def _roots(verbs: str) -> frozenset[str]:
    return frozenset(root(form) for verb in verbs.split() for form in (verb, *past_forms(verb)))


LOOKING = _roots(" ".join(LOOKUPS)) | _roots(
    """locate identify see scan examine investigate analyse analyze audit diagnose research test recheck spot detect
    discover compare evaluate assess measure peek preview"""
)
"""The roots of the verbs of finding out."""
NEEDS_NO_TOOL = LOOKING | _roots(
    """review notice know pull filter understand assume consider guess expect base pick choose select rank group round
    convert organize organise prioritize prioritise treat interpret figure
    note explain mention provide include summarize summarise translate rephrase reword shorten draft outline discuss
    cover suggest recommend ask answer quote highlight apologize apologise
    try attempt fail need want help receive authenticate use work encounter experience
    skip miss omit exclude ignore avoid keep leave wait stay remain happen pass"""
)
"""Those, and the verbs of thinking, speaking and holding back. Any other verb may name a change."""


@lru_cache(maxsize=4096)
def tool_verb(tool_name: str) -> str | None:
    """The verb of a tool's name, wherever in the name it stands; None when it has none that we know."""
    words = own_words(tool_name)
    verbs = [word for word in words if KINDS_OF.get(word) and (word not in MOSTLY_NOUNS or word == words[0])]
    return min(verbs, key=lambda verb: (verb in MOSTLY_NOUNS, verb in _OFTEN_NOUNS), default=None)


@lru_cache(maxsize=4096)
def tool_kinds(tool_name: str) -> frozenset[str]:
    """The kinds of change that a tool's name speaks of; none when it does not say."""
    verb, words = tool_verb(tool_name), own_words(tool_name)
    kinds = KINDS_OF[verb] if verb else frozenset()
    if verb in LIGHT or verb == "send" or (verb is None and not (LIGHT - MOSTLY_NOUNS).isdisjoint(words)):
        kinds = kinds.union(*(KINDS_OF[noun] for noun in map(verb_behind, words) if noun))
    return kinds


def changes_things(call: ToolCall) -> bool | None:
    """By the tool's own account, or else by its name; None for one such as `weather`, which may do anything.

    Signing in changes nothing.
    """
    return _names_a_change(call.name) if call.changes is None else call.changes


@lru_cache(maxsize=4096)
def _names_a_change(tool_name: str) -> bool | None:
    if names_a_lookup(tool_name) or _SIGN_IN.fullmatch(" ".join(own_words(tool_name))):
        return False
    return True if tool_kinds(tool_name) else None
