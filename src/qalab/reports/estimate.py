"""What a dry run reports."""

from __future__ import annotations

from typing import TextIO

from msgspec import Struct

from qalab.core.codec import encode
from qalab.core.plurals import plural
from qalab.reports.console import commandless, dollars, printable


class Share(Struct, frozen=True):
    """One party's part. None is unknown."""

    model: str | None
    calls: int
    tokens: int | None
    cost_usd: float | None


class Estimate(Struct, frozen=True):
    trials: int
    parties: dict[str, Share]

    @property
    def calls(self) -> int:
        return sum(share.calls for share in self.parties.values())

    @property
    def cost_usd(self) -> float | None:
        costs = [share.cost_usd for share in self.parties.values()]
        return None if None in costs else sum(filter(None, costs))

    def write_json(self, file: TextIO) -> None:
        totals = {"dry_run": True, "trials": self.trials, "calls": self.calls, "cost_usd": self.cost_usd}
        print(encode(totals | {"parties": self.parties}), file=file)

    def print(self, stream: TextIO) -> None:
        lines = [
            f"Dry run: {plural(self.trials, 'trial')} would make about {plural(self.calls, 'call')}. None was made."
        ]
        for party, share in self.parties.items():
            tokens = "unknown tokens" if share.tokens is None else f"about {plural(share.tokens, 'token')}"
            cost = "unknown cost" if share.cost_usd is None else f"about {dollars(share.cost_usd)}"
            lines.append(f"  {party:<6} {plural(share.calls, 'call')}, {tokens}, {cost}  {share.model or ''}".rstrip())
        if any(share.model and share.cost_usd is None for share in self.parties.values()):
            lines.append("--price MODEL=IN,OUT gives a model's price, in dollars per million tokens.")
        lines.append(
            "Replies' lengths are a guess. Tool rounds, retries and reasoning add to this; cached verdicts take off."
        )
        print(printable("\n".join(lines)), file=commandless(stream))
