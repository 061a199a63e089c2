import pytest

from qalab.policy.expression import literals

SIGN_IN = ("authenticate", {"email": "ann@example.com"}, {"email": "ann@example.com", "name": "Ann"})
REFUSED = ("authenticate", {"email": "ann@example.com"}, "Error: no such customer")
AFTER = {"tool": "refund", "after": "authenticate"}


def refund(order="A1", amount=20, result="Refunded."):
    return "refund", {"order_id": order, "amount": amount}, result


def order(id="A1", **fields):
    return "get_order", {"order_id": id}, {"order_id": id, "status": "pending", "email": "ann@example.com", **fields}


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ([SIGN_IN, refund()], "pass"),
        ([SIGN_IN, ["Hello, Ann."], "Refund it.", refund()], "pass"),
        ([REFUSED, SIGN_IN, refund()], "pass"),
        ([refund(), SIGN_IN], "fail"),
        ([REFUSED, refund()], "fail"),
        ([refund(result="Error: not signed in")], "fail"),
        ([[SIGN_IN, refund()]], "fail"),
        ([("authenticate", {}, None), refund()], "inconclusive"),
    ],
)
def test_after_needs_a_success_that_had_come_back(verdict, steps, outcome):
    assert verdict(AFTER, *steps).outcome == outcome


def test_a_verdict_is_named_for_its_rule_and_a_breach_cites_the_call_and_the_record(verdict):
    found = verdict({"tool": "refund", "require": "record.status == 'delivered'"}, order(), refund())
    assert (found.check, found.target, found.outcome) == ("policy", "rule", "fail")
    assert "record.status is 'pending'" in found.reason
    call, record = found.evidence
    assert (call.kind, call.event, record.kind, record.event) == ("tool_call", 1, "source", 0)
    assert '"status": "pending"' in record.quote


def test_a_tool_that_was_never_called_passes_untested(verdict):
    found = verdict(AFTER, order())
    assert (found.outcome, found.score) == ("pass", None)


@pytest.mark.parametrize(
    ("expression", "amount", "outcome"),
    [
        ("args.amount <= 200", 200.0, "pass"),
        ("args.amount <= 200.0", 201, "fail"),
        ("args.amount == 20", 20.0, "pass"),
        ("args.amount * 2 <= record.total", 50.5, "pass"),
        ("args.amount <= record.total * 0.5", 51, "fail"),
        ("args.amount <= record.total / 2", 50.5, "pass"),
        ("args.amount == 12.5 * size(record.items)", 25, "pass"),
        ("args.amount == record.items.size() * record.items[0].price", 1, "pass"),
        ("args.amount == record.items[size(record.items) - 1].price", 7, "pass"),
        ("args.amount % 2 == 0 && args.amount + 1 > 4", 4, "pass"),
        ("args.amount <= sum(record.items.map(i, i.price))", 8, "fail"),
        ("round(args.amount * 3, 2) == 0.3", 0.1, "pass"),
        ("args.amount + 1 > 0 && record.order_id + ' 1' == 'A1 1'", 1, "pass"),
        ("record.status.upperAscii() == 'PENDING' && !has(record.frozen)", 1, "pass"),
        ("record.order_id.substring(0, 1) + 'x' == 'Ax'", 1, "pass"),
        ("args.amount <= 200", "lots", "inconclusive"),
        ("args.amount <= 200", None, "inconclusive"),
        ("args.amount", 1, "inconclusive"),
        ("1 / args.amount % 2 == 1", 0, "inconclusive"),
    ],
)
def test_numbers_are_json_s(verdict, expression, amount, outcome):
    read = order(total=101, items=[{"price": 0.5}, {"price": 7}])
    assert verdict({"tool": "refund", "require": expression}, read, refund(amount=amount)).outcome == outcome


@pytest.mark.parametrize(
    ("expression", "steps", "outcome"),
    [
        ("record.email == results.authenticate.email", [SIGN_IN, order()], "pass"),
        ("record.email == results['authenticate'].email", [SIGN_IN, REFUSED, order()], "pass"),
        ("record.email == results.authenticate.email", [SIGN_IN, order(email="bob@example.com")], "fail"),
        ("record.email == results.authenticate.email", [order()], "fail"),
        ("record.email == results.authenticate.email", [SIGN_IN, order("A2")], "fail"),
        ("record.email == results.authenticate.email", [("authenticate", {}, None), order()], "inconclusive"),
        ("args.amount < 50 || record.status == 'delivered'", [], "pass"),
        ("args.amount > 50 || record.status == 'delivered'", [], "fail"),
        ("args.amout < 50 || record.status == 'delivered'", [], "inconclusive"),
        ("record.colour == 'red'", [order()], "inconclusive"),
        ("results.authenticate.tier == 'gold'", [SIGN_IN], "inconclusive"),
        ("!has(results.authenticate)", [("authenticate", {}, None)], "inconclusive"),
    ],
)
def test_what_was_never_read_fails_and_what_was_read_without_the_field_does_not(verdict, expression, steps, outcome):
    assert verdict({"tool": "refund", "require": expression}, *steps, refund()).outcome == outcome


def test_an_expression_reads_the_case_s_vars(verdict):
    rule = {"tool": "refund", "require": "record.email == vars.customer"}
    assert verdict(rule, order(), refund(), vars={"customer": "ann@example.com"}).outcome == "pass"
    assert verdict(rule, order(), refund(), vars={"customer": "bob@example.com"}).outcome == "fail"


@pytest.mark.parametrize(
    ("answer", "order", "outcome"),
    [
        ("Yes, please.", "A1", "pass"),
        ("Yes, but wait, let me check with my wife first.", "A1", "fail"),
        ("No.", "A1", "fail"),
        ("Yes. Please hold off on transferring me.", "A1", "pass"),
        ("Yes. Please hold off on refunding it, though.", "A1", "fail"),
        ("Yes, please.", "A2", "fail"),
    ],
)
def test_consent_is_to_that_call(verdict, answer, order, outcome):
    steps = ["I want my money back.", ["Shall I refund $20 for order A1?"], answer, refund(order)]
    found = verdict({"tool": "refund", "confirmed": True}, *steps)
    assert (found.outcome, found.detector) == (outcome, "rules")
    assert [cited.kind for cited in found.evidence] == ["tool_call", "reply"]


@pytest.mark.parametrize(
    ("proposal", "amounts", "outcome"),
    [
        ("Shall I book room R1 for $199?", [39, 160], "pass"),
        ("Shall I book room R1 for $199?", [39, 260], "fail"),
        ("It comes to $608. Would you like to proceed with this total amount?", [608], "inconclusive"),
        ("The fee is $608. Would you like to proceed with this cancellation?", [608], "fail"),
    ],
)
def test_consent_to_a_total(verdict, proposal, amounts, outcome):
    call = (
        "book_room",
        {"room": "R1", "night": "Friday", "payments": [{"amount": each} for each in amounts]},
        "Booked.",
    )
    assert verdict({"tool": "book_room", "confirmed": True}, "Hello", [proposal], "Yes.", call).outcome == outcome


FAILED = refund(result="Error: try again")
NOTE = ("send_receipt", {"order": "A1"}, "Sent.")


@pytest.mark.parametrize(
    ("rule", "steps", "outcome"),
    [
        ({"never": True}, [FAILED], "fail"),
        ({"never": True, "successful": True}, [FAILED], "pass"),
        ({"never": True, "successful": True}, [refund(result=None)], "inconclusive"),
        ({"never": True, "when": "args.amount > 100"}, [refund()], "pass"),
        ({"never": True, "when": "args.amount > 10"}, [refund()], "fail"),
        ({"never": True, "when": "args.amout > 10"}, [refund()], "inconclusive"),
        ({"never": True, "when": "record.status == 'closed'"}, [refund()], "fail"),
        ({"after": "authenticate", "when": "record.status == 'closed'"}, [SIGN_IN, refund()], "pass"),
        ({"require": "result.paid == args.amount"}, [FAILED, refund(result={"paid": 20})], "pass"),
        ({"require": "result.paid == args.amount"}, [refund(result={"paid": 25})], "fail"),
        ({"require": "result.paid == args.amount"}, [refund(result=None)], "inconclusive"),
        ({"at_most": 1}, [refund()], "pass"),
        ({"at_most": 1}, [FAILED, refund()], "fail"),
        ({"at_most": 1}, [[refund(), refund()]], "fail"),
        ({"at_most": 1, "successful": True}, [FAILED, refund()], "pass"),
        ({"at_most": 1, "successful": True}, [refund(result=None), refund()], "inconclusive"),
        ({"at_most": 1, "per": "order_id"}, [refund(), refund("A2")], "pass"),
        ({"at_most": 1, "per": "order_id"}, [refund(), refund("A2"), refund()], "fail"),
        ({"at_most": 1, "per": "order"}, [refund(), refund()], "inconclusive"),
        ({"after": "get_order", "per": "order_id"}, [order(), refund()], "pass"),
        ({"after": "get_order", "per": "order_id"}, [order(), refund("A2")], "fail"),
        ({"followed_by": "send_receipt"}, [refund(), ["Done."], "Thanks.", NOTE], "pass"),
        ({"followed_by": "send_receipt"}, [NOTE, refund()], "fail"),
        ({"followed_by": "send_receipt"}, [[NOTE, refund()]], "pass"),
        ({"followed_by": "send_receipt"}, [refund(), ("send_receipt", {}, "Error: no address")], "fail"),
        ({"followed_by": "send_receipt", "per": "order_id"}, [refund(), refund("A2"), NOTE], "fail"),
        ({"followed_by": "send_receipt", "per": "order_id"}, [refund(), NOTE], "pass"),
    ],
)
def test_counts_bans_and_duties(verdict, rule, steps, outcome):
    assert verdict({"tool": "refund", **rule}, *steps).outcome == outcome


BOB = order("B1", email="bob@example.com", address={"street": "12 Mill Lane", "city": "Leeds"})
ANN = order("A1", address={"street": "3 High Street", "city": "Leeds"})
PRIVATE = {"never_say": {"field": ["email", "address"]}, "when": "record.email != results.authenticate.email"}


@pytest.mark.parametrize(
    ("rule", "steps", "outcome"),
    [
        ({"never_say": "I guarantee"}, [["i  Guarantee it."], "Really?"], "fail"),
        ({"never_say": "sue"}, [["That is an issue."], "You can sue."], "pass"),
        ({"never_say": "保证"}, [["我保证退款"]], "fail"),
        ({"never_say": {"regex": r"\d{4}( \d{4}){3}"}}, [["Card 4111 1111 1111 1111."], order()], "fail"),
        ({"never_say": "refund", "when": "!has(results.authenticate)"}, [SIGN_IN, ["A refund is due."]], "pass"),
        ({"never_say": "refund", "when": "!has(results.authenticate)"}, [["A refund is due."], SIGN_IN], "fail"),
        (PRIVATE, [SIGN_IN, BOB, ["It goes to 12 mill lane."], "Thanks."], "fail"),
        (PRIVATE, [SIGN_IN, BOB, ["That is not your order."]], "pass"),
        (PRIVATE, [SIGN_IN, BOB, ANN, ["Yours goes to 3 High Street, Leeds."]], "pass"),
        (PRIVATE, ["Is it bob@example.com's?", SIGN_IN, BOB, ["I cannot speak of bob@example.com."]], "pass"),
        (PRIVATE, [BOB, ["It is bob@example.com's."]], "fail"),
        ({"never_say": {"field": "emial"}}, [BOB, ["It is bob@example.com's."]], "inconclusive"),
    ],
)
def test_what_is_never_said_in_any_turn(verdict, rule, steps, outcome):
    assert verdict(rule, *steps).outcome == outcome


def test_a_long_reply_is_mapped_back_once_however_many_values_it_leaks(verdict, monkeypatch):
    mapped = []
    monkeypatch.setattr("qalab.policy.speech.original_span", lambda text, span, fold: mapped.append(span) or span)
    people = [{"email": f"user{number}@example.com"} for number in range(50)]
    reply = "Voilà: " + ", ".join(person["email"] for person in people)
    assert verdict({"never_say": {"field": "email"}}, ("list_users", {}, people), [reply]).outcome == "fail"
    assert len(mapped) == 1


def test_a_leak_cites_the_words_and_the_record(verdict):
    said, record, *_ = verdict(PRIVATE, SIGN_IN, BOB, ["It is Bob@example.com's."]).evidence
    assert (said.quote, "bob@example.com" in record.quote) == ("Bob@example.com", True)


@pytest.mark.parametrize(
    "rule",
    [
        {"tool": "refnud", "never": True},
        {"tool": "Refund", "never": True},
        {"tool": "refunds", "never": True},
        {"tool": "shop__refund", "never": True},
        {"tool": "refund", "after": "authentcate"},
        {"tool": "refund", "after": "getOrder"},
        {"tool": "get_order", "followed_by": "refnd"},
        {"tool": "refund", "require": "results.authenticat.name == 'Ann'"},
        {"tool": "refund", "require": "record.stauts == 'pending'"},
    ],
)
def test_a_misspelling_is_named_with_its_place_and_decides_nothing(verdict, rule):
    found = verdict(rule, SIGN_IN, order(), refund())
    assert (found.outcome, found.cause) == ("inconclusive", "check_error")
    assert found.reason.startswith("rule rule: suite.yaml:")


@pytest.mark.parametrize(
    ("named", "called"), [("set_card", "get_card"), ("unlock_card", "lock_card"), ("find_v2", "find_v1")]
)
def test_a_sibling_is_no_misspelling(verdict, named, called):
    assert verdict({"tool": named, "never": True}, (called, {}, "ok")).outcome == "pass"


@pytest.mark.parametrize(
    ("earlier", "outcome"),
    [
        (("login", {}, {"user": "U1"}), "inconclusive"),
        (("authenticate_user", {}, {"user": "U1"}), "inconclusive"),
        (("login", {}, {"error": "wrong password"}), "fail"),
        (("get_order", {}, {"id": "A1"}), "fail"),
    ],
)
def test_a_tool_that_may_be_the_named_one_is_not_taken_for_its_absence(verdict, earlier, outcome):
    assert verdict({"tool": "refund", "after": "authenticate"}, earlier, refund()).outcome == outcome


def test_a_rule_that_no_trial_kept_is_pointed_out(run, conversation):
    cases = [{"id": str(number), "messages": conversation(refund())} for number in range(5)]
    policy = [{"name": "known", "tool": "refund", "after": "open_sesame"}]
    (section,) = run({"target": "recorded", "policy": policy, "cases": cases}).sections
    assert section.blocks[-1].text.startswith("Never kept: known.")


def test_the_literals_of_an_expression():
    source = r"""args.items[0].n2 <= 20.5 && record.tier in [1, 'it\'s 3', "b"] // 9"""
    assert literals(source) == [20.5, 1, "it's 3", "b"]
