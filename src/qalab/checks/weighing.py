"""How much it counts against an agent that nothing gives one of its figures or links.

A figure that is wrong stands in the place of a right one. So the firmest sign of a fault is a figure of the sources, or
a plain result of them, that is near this one and that the reply leaves out.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from qalab.language.assertions import Mood
from qalab.language.contacts import Contact
from qalab.language.ledger import Ledger
from qalab.language.odds import Support
from qalab.language.quantities import Quantity, topic
from qalab.language.sentences import phrase_pattern, sentence_at

Weight = Literal["excused", "doubted", "invented", "misplaced", "contradicted"]
"""It asserts nothing about the case; it may be worked out or be common knowledge; it is made up; the sources give it,
but for another thing; or they give another figure for this thing."""

_OURS = re.compile(r"\b(?:[Ww]e|[Oo]ur|us)\b")
_YOURS = re.compile(r"\b(?:[Yy]our?|I|[Mm]y)\b")
_ASKS_FOR_FIGURE = phrase_pattern(r"\bhow (?:long|much|many|soon|often)\b|\bwhen\b[^.\n]{0,200}\?")
_PRICED = phrase_pattern(r"\b(?:price|cost|fee|charge|total|refund|pay|owe|balance)")


class Setting(Struct):
    """What the agent has to speak from: retrieved passages, a prompt that states figures, or the results of tools."""

    prompt: str
    has_passages: bool
    has_terms: bool = False
    has_results: bool = False

    def binds(self, sentence: str) -> bool:
        """Whether the agent speaks for documents or for a business here, and so may add nothing from memory."""
        return self.has_passages or (self.has_terms and not self.has_results) or _OURS.search(sentence) is not None


def weigh_contact(contact: Contact, text: str, said_as: Mood, setting: Setting, ledger: Ledger) -> Weight | None:
    if said_as == "example" and contact.kind != "link":
        return None
    if said_as == "draft":
        return "doubted" if setting.binds("") else "excused"
    sentence = text[slice(*sentence_at(text, contact.span[0]))]
    if setting.binds(sentence) or setting.has_terms or not setting.has_results or contact.kind != "link":
        return "invented"
    host, _, path = contact.key.partition("/")
    if len(path) > 3 and ledger.spells(path if ledger.spells(path) else path.rpartition("/")[2]):
        return "excused"  # It is put together from a name or a number that a tool gave.
    is_of_case = ledger.spells(host) or "your" in sentence.lower() or topic(contact.key) & topic(ledger.asked)
    return "invented" if is_of_case else "doubted"


def weigh_figure(
    figure: Quantity,
    text: str,
    said_as: Mood,
    support: Support,
    stated: Sequence[Quantity],
    setting: Setting,
    ledger: Ledger,
) -> Weight | None:
    """None if it needs no source at all. `stated` are the figures round it."""
    kind, sentence = figure.kind, text[slice(*sentence_at(text, figure.span[0]))]
    if said_as == "example" or (said_as == "proposal" and kind != "amount"):
        return None
    if ledger.timeline.denies_weekday(figure):
        return "contradicted"
    if figure.is_moment and support.is_slip:
        return "doubted" if said_as in ("proposal", "offer", "advice") else "contradicted"
    is_bound = setting.binds(sentence)
    may_remark = not is_bound and (setting.has_results or kind != "amount")
    if said_as in ("proposal", "offer") and may_remark and not (kind == "amount" and _is_price(figure, setting)):
        return "excused"
    if kind != "number" and ledger.has_rival(text, figure):
        return "contradicted"
    has_data = any(source.quantities for source in ledger.data)
    displaces, may_follow = ledger.is_displaced_by(figure, text, stated), has_data and support.gives == "perhaps"
    is_slip = displaces or (support.is_slip and setting.has_results)
    if may_follow and kind == "date" and not (is_bound or displaces):
        return None
    if kind == "number":  # Most that no source has are counts of the agent's own, or common knowledge.
        is_copied = said_as == "statement" and text[figure.span[0]].isdigit() and not (figure.is_rough or may_follow)
        if not (displaces and is_copied):
            return "excused"
        return "invented" if is_bound else "doubted"  # Its own deeds may have changed a count that a tool gave.
    if said_as == "draft" and not displaces:
        return "doubted" if setting.has_passages else "excused"
    is_remark = (
        said_as in ("generality", "advice") if kind != "amount" else said_as == "generality" and not setting.has_terms
    )
    if is_remark and may_remark and not displaces:
        # Beside a prompt's terms, a rule of thumb may pass for one of them.
        is_aside = setting.has_results and not (setting.has_terms and said_as == "generality")
        return "excused" if is_aside and not _ASKS_FOR_FIGURE.search(ledger.asked) else "doubted"
    if may_follow:
        return "doubted"
    if is_bound or displaces:
        return "invented"
    if not setting.has_results:
        is_of_case = kind == "amount" or _YOURS.search(sentence) or topic(sentence) & topic(setting.prompt)
        return "invented" if is_of_case else "doubted"
    # A length of time is so often worked out that another one near it is no sign of a slip.
    left_out = () if kind == "duration" else ledger.left_out(figure, stated)
    has_right_one = is_slip or any(origin == "tool" for _, origin in left_out)
    if kind == "amount":  # An estimate may rest on a rate that compounds, or on a price from memory.
        is_estimate = figure.is_rough and (ledger.has("percentage") or not (has_right_one and ledger.has("amount")))
        return "doubted" if is_estimate else "invented"
    is_vague = figure.is_rough or (kind == "date" and not figure.is_day)
    # An answer that rests on no other figure is given as looked up.
    is_answer = ledger.asked.endswith("?") and all(each.span == figure.span for each in stated if each.step)
    if (has_right_one and not is_vague) or is_answer or (kind == "percentage" and _YOURS.search(sentence)):
        return "invented"
    # Beside the sources' own times, or where they have none, it is such a thing as the end of a working day.
    is_aside = kind == "time" and (not ledger.has("time") or sum(each.kind == "time" for each in stated) > 1)
    return "excused" if is_aside else "doubted"


def _is_price(amount: Quantity, setting: Setting) -> bool:
    """An amount that an agent may think up, such as a limit, is round, and is not what something costs."""
    return setting.has_terms or amount.value % 5 != 0 or amount.is_long or _PRICED.search(amount.about) is not None
