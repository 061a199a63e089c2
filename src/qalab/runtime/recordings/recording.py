"""The model calls of one trial: those that an earlier run recorded, and those that this run keeps."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from qalab.core.codec import digest, encode
from qalab.core.errors import Cause, ConfigError, Fault
from qalab.core.transcript import Ending, Evidence, Exchange
from qalab.runtime.recordings.files import Call, read_calls, storable, write_calls
from qalab.runtime.recordings.masks import Masks
from qalab.runtime.recordings.matching import KINDS, Matched, Matcher, difference
from qalab.runtime.recordings.texts import substituted
from qalab.runtime.redaction import MASK, Redactor

T = TypeVar("T")

AGENT = "agent"
_NOT_TIMED = Ending(Cause.REPLAYED, "the model's answers were replayed, so the time shows nothing")
_MASKED = Ending(Cause.REPLAYED, f"the check may turn on a secret, which is recorded as {MASK}")


class Request:
    """A request that a recording has seen. If it `is_replayed`, `answer` gives the answer; else the model is asked."""

    def __init__(self, by: str, to: str, masks: Masks, matched: Matched, tally: Counter[str]) -> None:
        self.by, self.to, self.masks, self.matched, self._tally = by, to, masks, matched, tally
        self.key = digest([by, to, matched.value])
        self.call: Call | None = None
        self.replayed: dict[str, Any] | None = None

    @property
    def is_replayed(self) -> bool:
        return self.replayed is not None

    def keep(self, answer: dict[str, Any] | None) -> None:
        """Record what the model answered. None, as for a passing fault, keeps nothing."""
        if answer is not None:
            self._tally["recorded"] += 1
            masked = self.masks.answer(storable(answer))
            self.call = Call(by=self.by, to=self.to, request=self.masks.request, answer=masked)


class Recording:
    """The model calls of one trial.

    It answers requests from the file `source`, and at `close` writes them to the file `destination`. Either may be
    None. `of` says in the file whose calls these are. `tally` counts calls by what became of them: replayed, recorded
    or missed. Whoever plays the trial sets `is_whole` once it has gone from start to end.
    """

    def __init__(
        self,
        source: Path | None,
        destination: Path | None,
        of: dict[str, Any],
        matcher: Matcher,
        redactor: Redactor,
        tally: Counter[str],
    ) -> None:
        self._source, self._destination, self._of = source, destination, of
        self._matcher, self._redactor, self._tally = matcher, redactor, tally
        self._recorded = read_calls(source) if source else None
        # Read now, so that a file that is no recording is refused before anything is paid for.
        self._replaced = self._recorded if destination == source else destination and read_calls(destination)
        self._unused: dict[str, list[tuple[Call, Matched]]] = {}
        for call in self._recorded or ():
            matched = matcher.matched(call.request)
            self._unused.setdefault(digest([call.by, call.to, matched.value]), []).append((call, matched))
        self._requests: list[Request] = []
        self._renamed: dict[str, str] = {}
        self._turn_start = 0
        self.is_whole = False
        self._miss: Ending | None = None
        self._broken: ConfigError | None = None

    def request(self, to: str, body: dict[str, Any], by: str = AGENT) -> Request:
        """`to` names the model or the path. Raises Fault for a miss, unless the model may be asked."""
        masks = Masks(storable(body), self._redactor)
        request = Request(by, self._redactor.text(to), masks, self._matcher.matched(masks.request), self._tally)
        if waiting := self._unused.get(request.key):
            self._tally["replayed"] += 1
            self._replay(request, waiting)
        elif self._destination is None:
            self._tally["missed"] += 1
            fault = Fault(Cause.NOT_RECORDED, self._explained(request), sent=False)
            if by == AGENT:
                self._miss = self._miss or Ending(fault.cause, fault.detail)
            raise fault
        self._requests.append(request)
        return request

    def answer(self, request: Request, read: Callable[[dict[str, Any]], T]) -> T:
        """A replayed request's answer, as `read` takes it. Raises Fault if it was edited into another shape."""
        assert request.replayed is not None
        try:
            return read(request.replayed)
        except msgspec.ValidationError as error:
            problem = f"a recorded answer is of the wrong shape: {error}. Mend it, or delete it and record again"
            self._broken = ConfigError(problem, self._source)
            raise Fault(Cause.NOT_RECORDED, str(self._broken), sent=False) from None

    def reviewed(self, exchange: Exchange) -> Exchange:
        """The turn that has just ended, with no evidence that a replay or a miss has spoiled."""
        turn = [each for each in self._requests[self._turn_start :] if each.by == AGENT and each.call]
        miss, self._miss, self._turn_start = self._miss, None, len(self._requests)
        if miss:  # What the agent made of the error, such as a crash or an apology, is not what it does with an answer.
            exchange = Exchange(exchange.input, ending=miss, preamble=exchange.preamble)
        if not any(replayed := tuple(each.is_replayed for each in turn)):
            return exchange
        gaps = {Evidence.LATENCY: _NOT_TIMED}
        if any(each.is_replayed and MASK in encode(each.replayed) for each in turn):
            gaps |= dict.fromkeys(exchange.whole & {Evidence.REPLY, Evidence.TOOLS}, _MASKED)
        return replace(
            exchange,
            whole=exchange.whole.difference(gaps),
            gaps=exchange.gaps | gaps,
            latency_ms=None,
            first_token_ms=None,
            replayed=replayed,
        )

    def close(self) -> None:
        """A party's earlier answers are dropped only if it has had all of its own."""
        answered = [each for each in self._requests if each.call]
        if self._destination and answered:
            keys = Counter(each.key for each in answered)
            unanswered = {each.by for each in self._requests if each.key not in keys}
            renewed = {each.by for each in answered} - unanswered if self.is_whole else set()
            calls = [each.call for each in answered if each.call]
            for call in self._replaced or ():
                keys[key := digest([call.by, call.to, self._matcher.matched(call.request).value])] -= 1
                if call.by not in renewed and keys[key] < 0:
                    calls.append(call)
            if self._is_changed(calls):
                write_calls(self._destination, self._of, calls)
        if self._broken:
            raise self._broken

    def _is_changed(self, calls: list[Call]) -> bool:
        if not self._replaced or calls == self._replaced:
            return not self._replaced
        now, then = (
            sorted((call.by, call.to, self._matcher.gist(call.request, call.answer)) for call in each)
            for each in (calls, self._replaced)
        )
        return now != then

    def _replay(self, request: Request, waiting: list[tuple[Call, Matched]]) -> None:
        """The answer may repeat a date or an id that was set aside, and then it gets this run's."""
        now = request.matched.set_aside
        exact = (index for index, (_, then) in enumerate(waiting) if then.set_aside == now)
        request.call, then = waiting.pop(next(exact, 0))
        pairs = list(zip(then.set_aside, now, strict=False))
        self._renamed |= dict(pairs) | {old: new for old, new in pairs if old == new}
        changed = {old: new for old, new in self._renamed.items() if old != new}
        request.replayed = substituted(request.call.answer, changed | request.masks.secrets)

    def _explained(self, request: Request) -> str:
        whose = f"the {request.by}'s request"
        if self._recorded is None:
            return f"{whose} was not recorded: there is no {self._source}"
        if request.key in self._unused:
            return f"{whose} was made more often than it was recorded"
        unused = [pair for pairs in self._unused.values() for pair in pairs if pair[0].by == request.by]
        if not unused:
            made = sum(call.by == request.by for call in self._recorded)
            return f"{whose} was not recorded: it is one more than the {made} in {self._source}"
        recorded = [{"to": call.to} | matched.value for call, matched in unused]
        nearest, words = difference({"to": request.to} | request.matched.value, recorded)
        return f"{whose} was not recorded: {words}{self._remedy(request, unused[nearest][0])}"

    def _remedy(self, request: Request, nearest: Call) -> str:
        for kinds in (*([kind] for kind in KINDS), [*KINDS]) if nearest.to == request.to else ():
            wider = Matcher([*self._matcher.ignored, *kinds])
            if wider.matched(nearest.request).value == wider.matched(request.masks.request).value:
                return f". To set that aside, add {' '.join(f'--replay-ignore {kind}' for kind in kinds)}"
        return ""
