import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qalab.checks.tools import argument_difference
from qalab.checks.trajectory import ExpectedCall, _pairs
from qalab.core.errors import ConfigError
from qalab.core.subject import Called
from qalab.core.transcript import ToolCall
from tests.support.spans import Trace, otlp, outcomes

UNKNOWN = "inconclusive"


def get(**args):
    return {"tool_name": "get", "args": args}


def conversation(*batches):
    def call(made):
        name, arguments = (made, "{}") if isinstance(made, str) else made
        return {
            "function": {"name": name, "arguments": json.dumps(arguments) if isinstance(arguments, dict) else arguments}
        }

    return [
        {"role": "user", "content": "Hi"},
        *({"role": "assistant", "tool_calls": list(map(call, b))} for b in batches),
    ]


# The calls wanted, those made in batches, and the outcomes of exact, any_order and subset.
TABLE = [
    (["ping", "ping"], [["ping"], ["ping"]], "pass pass pass"),
    (["ping", "ping"], [["ping"]], "fail fail fail"),
    (["get", get(id=1)], [[("get", {"id": 1})], [("get", {"id": 2})]], "fail pass pass"),
    (["get", get(id=1)], [[("get", {"id": 1}), ("get", {"id": 2})]], "pass pass pass"),
    (["stock", "price"], [["price", "stock"]], "pass pass pass"),
    (["stock", "price"], [["price"], ["stock"]], "fail pass pass"),
    (["a", "b", "c"], [["c", "a"], ["b"]], "fail pass pass"),
    (["lookup"], [["lookup"], ["refund"]], "fail fail pass"),
    ([get(qty=2)], [[("get", '{"ts": "09:14", "qty": 2.0}')]], "pass pass pass"),
    ([get(on=True)], [[("get", {"on": 1})]], "fail fail fail"),
    ([get(id=1)], [[("get", None)]], f"{UNKNOWN} {UNKNOWN} {UNKNOWN}"),
    ([get(id=1), "ping"], [[("get", None)]], "fail fail fail"),
]


@pytest.mark.parametrize(("calls", "batches", "expected"), TABLE)
def test_each_kind_of_match(grade, calls, batches, expected):
    checks = [{"trajectory": {"calls": calls, "match": match}} for match in ("exact", "any_order", "subset")]
    assert outcomes(grade(*checks, messages=conversation(*batches))) == expected.split()


def test_reasons_name_the_extra_call_and_the_differing_argument(grade):
    checks = [["get"], {"calls": ["get"], "match": "subset"}, [get(qty=3), "refund"], ["refund", "get"]]
    trial = grade(*({"trajectory": each} for each in checks), messages=conversation([("get", {"qty": 2})], ["refund"]))
    words = ["refund was not expected", "and also refund", "qty is 2, not 3", "the order should be refund, get"]
    assert [word in verdict.reason for word, verdict in zip(words, trial.verdicts, strict=True)] == [True] * 4


def test_other_tools_can_be_set_aside(grade):
    checks = [
        {"calls": ["a", "b"], "only": ["a", "b"]},
        {"calls": [], "only": "c"},
        {"calls": ["a"], "only": ["a", "b"]},
    ]
    trial = grade(*({"trajectory": each} for each in checks), messages=conversation(["a"], ["log"], ["b"]))
    assert outcomes(trial) == ["pass", "pass", "fail"]


def test_half_a_trace_can_show_a_call_too_many_but_not_one_too_few(grade, write):
    path = str(write("trace.json", otlp(Trace().usual().spans[1:])))
    checks = [["lookup"], ["lookup", "pay"], [], {"calls": ["lookup"], "match": "subset"}]
    assert outcomes(grade(*({"trajectory": each} for each in checks), trace=path)) == [UNKNOWN, UNKNOWN, "fail", "pass"]


@pytest.mark.parametrize("value", [{"calls": [], "match": "subset"}, {"calls": ["a"], "only": ["b"]}])
def test_a_match_whose_outcome_is_fixed_is_refused(grade, value):
    with pytest.raises(ConfigError, match=r"matches anything|never pass"):
        grade({"trajectory": value}, response="Hi")


def test_steps_are_counted_in_a_conversation_but_routing_is_unseen(grade):
    checks = [{"max_steps": 3}, {"max_steps": 2}, {"must_route_to": "billing"}, {"max_total_cost_usd": 1}]
    assert outcomes(grade(*checks, messages=conversation(["a", "b"], ["c"]))) == ["pass", "fail", UNKNOWN, UNKNOWN]
    assert outcomes(grade(*checks, response="Hi")) == [UNKNOWN] * 4


ARGUMENTS = st.dictionaries(st.sampled_from("abc"), st.sampled_from([1, True, [1], {}, {"d": 1}]), max_size=2)


@given(
    st.lists(ARGUMENTS, min_size=5, max_size=5), st.lists(st.none() | ARGUMENTS, min_size=5, max_size=5), st.booleans()
)
def test_the_pairing_is_as_large_as_any(wanted, made, if_unseen):
    def fits(step, call):
        if not wanted[step] or made[call] is None:
            return not wanted[step] or if_unseen
        return argument_difference(wanted[step], made[call]) is None

    best = max(sum(fits(*pair) for pair in enumerate(order)) for order in permutations(range(5)))
    steps = [ExpectedCall(tool_name="get", args=args) for args in wanted]
    calls = [Called(ToolCall("get", arguments), 0, 0) for arguments in made]
    paired = _pairs(steps, calls, if_unseen=if_unseen, ordered=False)
    assert len(set(paired.values())) == len(paired) == best
    assert all(fits(step, call) for call, step in paired.items())


def test_a_step_gives_up_its_call_along_a_chain():
    """Step n fits calls n and n + 1, and the last step only the first call."""
    size = 2000
    steps = [ExpectedCall(tool_name="get", args={f"k{n}": 1}) for n in (*range(size), "first")]
    made = [{"kfirst": 1, "k0": 1}, *({f"k{n}": 1, f"k{n + 1}": 1} for n in range(size))]
    calls = [Called(ToolCall("get", arguments), 0, 0) for arguments in made]
    assert len(_pairs(steps, calls, if_unseen=False, ordered=False)) == size + 1
