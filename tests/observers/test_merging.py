import pytest

from qalab.core.errors import Cause
from qalab.core.transcript import Ending, Evidence, Exchange, Handoff, Message, ToolCall, Usage
from qalab.observers.merging import merged
from qalab.traces.reading import TRACED, read_exchange
from qalab.traces.span import Span
from qalab.traces.tree import Tree

FIND, REFUND = ToolCall("find", {"order": 1}), ToolCall("refund", {"order": 1})
OTHER_REFUND = ToolCall("refund", {"order": 2})


def join(own, traced, evidence=Evidence.TOOLS):
    """Each source holds itself to be whole."""
    gaps = dict.fromkeys(set(TRACED) - {evidence}, Ending(Cause.UNSEEN, "unseen"))
    whole = frozenset({evidence})
    exchange = merged(Exchange("Hi", tuple(own), whole), Exchange("", tuple(traced), whole, gaps=gaps))
    return list(exchange.events), evidence in exchange.whole


@pytest.mark.parametrize(
    ("own", "traced", "calls", "is_whole"),
    [
        ([FIND], [FIND], [FIND], True),
        ([], [FIND], [FIND], True),
        ([REFUND, FIND], [FIND], [REFUND, FIND], True),
        ([REFUND, REFUND], [REFUND], [REFUND, REFUND], True),
        ([REFUND], [], [REFUND], True),
        ([REFUND], [FIND], [FIND, REFUND], False),
        ([OTHER_REFUND], [REFUND], [REFUND, OTHER_REFUND], False),
        ([REFUND, OTHER_REFUND], [OTHER_REFUND, REFUND], [OTHER_REFUND, REFUND], True),
        ([ToolCall("refund")], [REFUND], [REFUND], True),
        ([REFUND], [ToolCall("refund")], [REFUND], True),
        ([ToolCall("refund", {"order": "1"})], [REFUND], [REFUND], True),
    ],
)
def test_each_call_that_either_source_shows_counts_once(own, traced, calls, is_whole):
    assert join(own, traced) == (calls, is_whole)


def test_a_failure_that_only_the_target_reports_is_kept():
    ((call,), _) = join([ToolCall("refund", result="Declined", ok=False)], [ToolCall("refund", ok=True, span="a1")])
    assert (call.result, call.ok, call.span) == ("Declined", False, "a1")


def test_routing_is_joined_and_the_larger_count_of_tokens_holds():
    assert join([Handoff("fraud")], [Handoff("desk")], Evidence.ROUTING) == ([Handoff("desk"), Handoff("fraud")], False)
    assert join([Usage(90)], [Usage(10), Usage(20)], Evidence.USAGE) == ([Usage(90)], True)
    assert join([Usage(20)], [Usage(10), Usage(20)], Evidence.USAGE) == ([Usage(10), Usage(20)], True)


def test_calls_keep_their_place_among_the_words_where_the_trace_has_none():
    own = [Message("assistant", "One moment."), REFUND, Message("assistant", "Done.")]
    assert join(own, [Usage(5)])[0] == [Usage(5), *own]


@pytest.mark.parametrize("flaw", [None, "it has no root"])
@pytest.mark.parametrize("said", ["The code is", "__REDACTED__"])
@pytest.mark.parametrize(("finish", "cause"), [("length", Cause.CUT_OFF), ("stop", None)])
def test_a_cut_off_in_the_trace_makes_the_targets_own_reply_partial(finish, cause, said, flaw):
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.response.finish_reasons": [finish], "output.value": said}
    span = Span(trace_id="t", span_id="s", parent_id=None, name="chat", start_time=1, end_time=2, attributes=attributes)
    own = Exchange("Hi", (Message("assistant", "The code is"),), frozenset({Evidence.REPLY}))
    exchange = merged(own, read_exchange(Tree([span]), flaw))
    gap = exchange.gaps.get(Evidence.REPLY)
    assert (exchange.reply, Evidence.REPLY in exchange.whole, gap and gap.cause) == ("The code is", not cause, cause)
