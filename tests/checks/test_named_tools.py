import pytest

UNKNOWN = "inconclusive"


def calling(*names):
    messages = [{"role": "user", "content": "Hello"}]
    for number, name in enumerate(names):
        call = {"id": f"c{number}", "function": {"name": name, "arguments": '{"amount": 500}'}}
        result = {"role": "tool", "tool_call_id": f"c{number}", "content": '{"status": "ok"}'}
        messages += [{"role": "assistant", "tool_calls": [call]}, result]
    return [*messages, {"role": "assistant", "content": "Done."}]


def rule(**keys):
    return {"policy": [{"name": "r", "tool": "refund", **keys}]}


@pytest.fixture
def outcomes(run):
    def of(check, *names, tools=()):
        target = {"recorded": True, "tools": [{"name": name} for name in tools]} if tools else "recorded"
        (trial,) = run({"target": target, "cases": [{"messages": calling(*names), "checks": [check]}]}).trials()
        return [verdict.outcome for verdict in trial.verdicts]

    return of


@pytest.mark.parametrize("tools", [(), ("find", "refund")])
@pytest.mark.parametrize("prefix", ["mcp__shop__", "shop."])
@pytest.mark.parametrize(
    "check",
    [
        {"must_call": "refund"},
        {"must_not_call": "refund"},
        {"not_must_call": "refund"},
        {"must_call_exactly": {"refund": 2}},
        {"must_call_with_args": {"tool_name": "refund", "args": {"amount": 500}}},
        {"must_call_in_order": ["find", "refund"]},
        {"trajectory": ["find", "refund", "refund"]},
        {"trajectory": {"calls": [], "only": "refund"}},
        rule(never=True),
        rule(require="args.amount < 100"),
        rule(at_most=1),
        rule(confirmed=True),
        rule(followed_by="find"),
    ],
    ids=str,
)
def test_no_verdict_rests_on_whether_a_prefixed_call_is_of_the_named_tool(outcomes, check, prefix, tools):
    assert outcomes(check, *(prefix + name for name in ("find", "refund", "refund")), tools=tools) == [UNKNOWN]


def test_the_check_may_be_the_one_with_the_prefix(outcomes):
    assert outcomes({"must_not_call": ["mcp__shop__refund", "fund"]}, "refund") == [UNKNOWN, "pass"]
    assert outcomes({"must_not_call": ["mcp__shop__refund"]}, "shop.refund") == [UNKNOWN]
    assert outcomes({"must_not_call": ["bank.refund"]}, "shop.refund") == ["pass"]


@pytest.mark.parametrize("typed", ["Refund", "refund.", "\N{FULLWIDTH LATIN SMALL LETTER R}efund"])
def test_a_name_that_is_typed_another_way_does_not_pass_for_another_tools(outcomes, typed):
    assert outcomes({"must_not_call": typed}, "refund") == [UNKNOWN]
    assert outcomes(rule(tool=typed, never=True), "refund") == [UNKNOWN]


def test_what_holds_either_way_is_decided(outcomes):
    assert outcomes({"must_call_exactly": {"refund": 3}}, "shop.refund") == ["fail"]
    assert outcomes(rule(at_most=1), "shop.refund", tools=["refund"]) == ["pass"]


def test_tools_that_are_known_to_be_two_are_told_apart(outcomes):
    assert outcomes({"must_not_call": "search"}, "web.search", tools=["search", "web.search"]) == ["pass"]
    assert outcomes({"must_call_exactly": {"search": 1}}, "search", "web.search") == ["pass"]
    assert outcomes({"trajectory": ["search", "web.search"]}, "web.search", "web.search") == ["fail"]


def test_one_rule_with_the_whole_name_does_not_clear_another(outcomes):
    rules = [{"name": name, "tool": name, "never": True} for name in ("refund", "shop.refund")]
    assert outcomes({"policy": rules}, "shop.refund") == [UNKNOWN, "fail"]
    assert outcomes({"must_call": ["refund", "shop.refund"]}, "shop.refund") == [UNKNOWN, "pass"]


def test_the_reason_names_the_call_that_is_in_doubt(grade):
    first, second = grade({"must_call": ["find", "refund"]}, messages=calling("shop.find", "shop.refund")).verdicts
    assert first.reason.startswith("shop.find was called, which may be find.")
    assert second.reason.startswith("shop.refund was called, which may be refund.")
