"""Whether a model's reply ended well, by the reason that its vendor gives."""

from __future__ import annotations

from typing import Any

from qalab.core.errors import Cause
from qalab.core.transcript import Ending

CUT_OFF = Ending(Cause.CUT_OFF, "the reply was cut off at the token cap")
STILL_THINKING = Ending(Cause.CUT_OFF, "the reply stops within the model's reasoning")
UNFINISHED = Ending(Cause.CUT_OFF, "the reply is marked as unfinished")
_BLOCKED = Ending(Cause.BLOCKED, "a content filter stopped the reply")
_BROKEN = Ending(Cause.PROVIDER_ERROR, "the provider broke off the reply with an error")

# Gateways pass on each vendor's own words. These are written without case or separators.
_WHOLE = "stop toolcalls toolcall functioncall tooluse endturn stopsequence eos eostoken complete completed"
_TOO_LONG = "length modellength maxtokens maxoutputtokens modelcontextwindowexceeded"
_FILTERED = """contentfilter contentfiltered guardrailintervened refusal safety recitation blocklist prohibitedcontent
    spii modelarmor"""
_ENDINGS: dict[str, Ending | None] = {
    **dict.fromkeys(_WHOLE.split()),
    **dict.fromkeys(_TOO_LONG.split(), CUT_OFF),
    **dict.fromkeys(_FILTERED.split(), _BLOCKED),
    **dict.fromkeys(("pauseturn", "incomplete", "inprogress", "queued", "cancelled"), UNFINISHED),
    **dict.fromkeys(("error", "failed"), _BROKEN),
}


def early_ending(finish_reason: Any) -> Ending | None:
    """Why a reply is not whole. One that ended for an unknown reason, such as "abort", may not be."""
    if not finish_reason or finish_reason == "stop":
        return None
    # Some libraries record an enum's whole name, such as `FinishReason.STOP`.
    reason = str(finish_reason).rpartition(".")[2].lower().replace("_", "").replace("-", "")
    if reason in _ENDINGS:
        return _ENDINGS[reason]
    return Ending(Cause.MALFORMED_REPLY, f"the reply ended for an unknown reason: {finish_reason}")
