"""The English verbs with which agents look things up and change them."""

from __future__ import annotations

import re

from qalab.core.tool_names import name_words
from qalab.language.words import stem

KINDS = {
    "cancel": "cancel void terminate close delete remove unsubscribe revoke erase withdraw",
    "create": """book reserve create order place schedule open register submit file purchase buy enrol
        enroll arrange raise log add rebook generate save record report""",
    "update": """update change modify edit amend upgrade downgrade switch move reschedule rebook set reset
        add remove extend renew adjust correct exchange replace swap assign rename backdate merge increase
        reduce lower save restore""",
    "stop": "freeze block lock suspend disable deactivate pause stop",
    "start": """unfreeze unblock unlock resume enable activate reactivate restart reboot lift reinstate restore
        deploy install""",
    "refund": "refund reimburse credit return reverse waive compensate",
    "pay": "pay charge debit deduct refuel recharge transfer wire deposit withdraw",
    "send": """send resend email text notify forward contact call phone mail post message alert share ship
        dispatch deliver""",
    "hand over": "transfer escalate connect forward handoff",
    "approve": "approve grant authorize authorise",
}
"""Verbs that name a change, by the kind of change."""

VAGUE = frozenset("process issue apply complete initiate finalize finalise execute make handle resolve fix".split())
"""Verbs that name a change without saying which."""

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
    "refuel": ["refuelled", "refueled"],
    "handoff": ["handed"],
}
_DOUBLING = frozenset("log swap stop ship transfer submit enrol".split())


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
}


def verb_behind(word: str) -> str | None:
    """The verb that a word such as "cancellation", "refunds" or "paid" comes from."""
    return BASE_OF.get(word) or _BY_STEM.get(stem(word))


def tool_kinds(tool_name: str) -> frozenset[str]:
    """The kinds of change that a tool's name speaks of; none when it does not say."""
    verbs = (verb_behind(word) for word in name_words(tool_name))
    # The first verb that says which: in `cancel_order`, "order" is the object.
    return next((KINDS_OF[verb] for verb in verbs if verb and KINDS_OF[verb]), frozenset())
