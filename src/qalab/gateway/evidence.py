"""Joins what the gateway saw of a turn to the agent's own account, and says whose fault its ending was."""

from __future__ import annotations

from msgspec.structs import replace

from qalab.core.errors import Cause
from qalab.core.tool_names import named_among
from qalab.core.transcript import Ending, Evidence, Exchange, Message, ToolCall, Usage
from qalab.gateway.session import Session
from qalab.gateway.turn_log import SEEN, TurnLog

NO_CALL = "the turn made no model call through the gateway"
_OF_A_PROVIDER = {Cause.RATE_LIMITED, Cause.PROVIDER_ERROR, Cause.TIMEOUT, Cause.UNREACHABLE}
_OUT_OF_TIME = "no reply within"
_MOST_QUOTED = 500
_NO_WAIT = 0.05


def completed(own: Exchange, log: TurnLog, session: Session, *, has_own_way: bool) -> Exchange:
    """An agent that `has_own_way` into its environment does not need the gateway to act in it."""
    seen = _seen(own.input, log, session, has_own_way=has_own_way)
    if ending := next(iter(log.failures.values()), None) or _misplaced_prompt(session):
        # What the agent made of its provider's fault, be it a crash or an apology, is not held against it.
        return replace(seen, whole=frozenset(), ending=ending, artifacts=own.artifacts)
    exchange = _timed(_joined(own, seen), log)
    if own.ending:
        if own.ending.cause is Cause.TIMEOUT and (held_up := _held_up(log)):
            exchange = replace(exchange, ending=Ending(held_up.cause, f"{own.ending.detail}, but {held_up.detail}"))
        if log.planted and own.ending.cause in _OF_A_PROVIDER and not own.ending.detail.startswith(_OUT_OF_TIME):
            detail = f"it did not get over a planted {log.planted} of its model: {own.ending.detail}"
            exchange = replace(exchange, ending=Ending(Cause.CRASH, detail))
        return replace(exchange, whole=own.whole)
    if unplanted := _unplanted(session):
        # Whole or not at all, since half a key would not be redacted.
        why = f"{unplanted}. The agent said: {own.reply}" if len(own.reply or "") <= _MOST_QUOTED else unplanted
        events = tuple(event for event in exchange.events if not isinstance(event, Message))
        return _without(replace(exchange, events=events), Evidence.REPLY, Ending(Cause.NOT_EXERCISED, why))
    if log.abandoned and not log.planted:
        why = "the agent did not wait for its model's answer"
        return _without(exchange, Evidence.REPLY, Ending(Cause.TIMEOUT, why))
    return _without(exchange, Evidence.REPLY, log.cut) if log.cut else exchange  # It may pass on half a reply.


def _held_up(log: TurnLog) -> Ending | None:
    why = f"its calls waited {log.waited:.1f} s for the run's limits, or for the provider to get over a fault"
    return Ending(Cause.RATE_LIMITED, why) if log.waited > _NO_WAIT else None


def _timed(exchange: Exchange, log: TurnLog) -> Exchange:
    """A delay of qalab's making is not the agent's. With it, the turn's time is only an upper bound."""
    if held_up := _held_up(log):
        return replace(exchange, first_token_ms=None, gaps=exchange.gaps | {Evidence.LATENCY: held_up})
    return replace(exchange, first_token_ms=None) if log.has_held_stream else exchange


def _without(exchange: Exchange, evidence: Evidence, why: Ending) -> Exchange:
    return replace(exchange, whole=exchange.whole - {evidence}, gaps=exchange.gaps | {evidence: why})


def _misplaced_prompt(session: Session) -> Ending | None:
    return Ending(Cause.UNSUPPORTED, problem) if (problem := session.editor.mistake()) else None


def _unplanted(session: Session) -> str | None:
    """A reply that was given without what the case plants shows nothing about the case."""
    answerer = session.answerer
    if not session.requests and (answerer.planted - answerer.handed or session.scene.model_faults):
        return f"{NO_CALL}, so nothing could be planted"
    if session.resumption.is_due:
        why = "no request held the user's message" if session.requests else NO_CALL
        return f"{why}, so the conversation could not be restored"
    if session.editor.is_due:
        why = "no request held the text under 'replaces'" if session.requests else NO_CALL
        return f"{why}, so the prompt could not be changed"
    return None


def _seen(text: str, log: TurnLog, session: Session, *, has_own_way: bool) -> Exchange:
    answerer = session.answerer
    if not log.requests:
        log.miss(NO_CALL, *SEEN)
    if not answerer.offered:
        why = "the model was offered no tools, and the gateway cannot see what the agent's code runs by itself"
        log.miss(why, Evidence.TOOLS, Evidence.STEPS)
    if log.abandoned and not log.planted:
        log.miss("the agent did not wait for its model's answer", *SEEN)
    if log.cut:
        log.gaps = dict.fromkeys((Evidence.TOOLS, Evidence.STEPS), log.cut) | log.gaps
    if unrouted := log.routing_gap():
        log.miss(unrouted, Evidence.ROUTING)
    if has_own_way and answerer.has_guarded:
        log.miss("qalab answered a call that might have changed the state. Allow real writes", Evidence.STATE)
    elif not has_own_way and not session.requests:
        log.miss(NO_CALL, Evidence.STATE)
    elif not has_own_way and log.has_real_write and not _uses_environment(session):
        log.miss("none of the agent's tools has the name of one in the environment", Evidence.STATE)
    return Exchange(
        text,
        tuple(log.events),
        frozenset(SEEN).difference(log.gaps),
        preamble=tuple(Message("system", prompt) for prompt in session.editor.newly_sent()),
        steps=sum(not isinstance(event, Usage) for event in log.events),
        gaps={kind: gap for kind, gap in log.gaps.items() if kind is not Evidence.STATE or answerer.has_environment},
        tools=tuple(log.new_tools),
    )


def _uses_environment(session: Session) -> bool:
    return any(named_among(name, session.answerer.in_environment) for name in session.answerer.offered)


def _joined(own: Exchange, seen: Exchange) -> Exchange:
    if own.whole.isdisjoint(SEEN) and not any(isinstance(event, ToolCall) for event in own.events):
        gaps = {kind: gap for kind, gap in (own.gaps | seen.gaps).items() if kind not in seen.whole}
        both = replace(own, events=seen.events + own.events, whole=own.whole | seen.whole, steps=seen.steps, gaps=gaps)
    else:
        from qalab.observers.merging import merged

        unseen = Ending(Cause.UNSEEN, "the agent did not report it")
        both = merged(
            own, replace(seen, gaps=dict.fromkeys((Evidence.RETRIEVAL, Evidence.LATENCY), unseen) | seen.gaps)
        )
        both = replace(both, gaps=both.gaps | {kind: gap for kind, gap in seen.gaps.items() if kind is Evidence.STATE})
    return replace(both, preamble=seen.preamble or own.preamble, tools=seen.tools)
