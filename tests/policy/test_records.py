"""`record` is found in results of many shapes. Each conversation ends by cancelling a thing that must be pending."""

import json

import pytest

RULE = {"require": "record.status == 'pending'"}
CANCEL = ("cancel_order", {"order_id": "A1", "reason": "late"}, "Cancelled.")


def outcome(verdict, *steps, **more):
    return verdict({"tool": steps[-1][0], **RULE, **more}, *steps).outcome


def shapes(status):
    order, other = {"id": "A1", "status": status}, {"id": "A2", "status": "lost"}
    return [
        ("get_order", {"order_id": "A1"}, {"status": status}),
        ("get_order", {"id": "A1"}, {"ok": True, "order": {"status": status}}),
        ("get_order", {"order_id": "A1"}, {"status": "success", "data": order}),
        ("get_order", {"order_id": "A1"}, str(order)),
        ("get_order", {"order_id": "A1"}, {"content": [{"type": "text", "text": json.dumps(order)}]}),
        ("get_order", {"order_id": "A1"}, f"id: A1\nstatus: {status}\nplaced: 2026-01-02\n"),
        ("list_orders", {}, [order, other]),
        ("list_orders", {}, {"A1": {"status": status}, "A2": other}),
        ("get_customer", {}, {"id": "C1", "status": "active", "orders": [other, order]}),
        ("get_customer", {}, {"id": "C1", "orders": {"A1": {"status": status}}}),
        ("search", {}, [{"ref": "#a1", "status": status}, {"ref": "#a2", "status": "lost"}]),
        ("search", {}, {"hits": [{"customer_id": "C1", "confirmation": "A1", "status": status}]}),
        ("fetch_purchase", {"number": "A1"}, {"id": 17, "orderNumber": "A1", "status": status}),
        ("query", {"sql": "select"}, {"rows": [{"order_id": "A1", "customer_id": "C1", "status": status}]}),
        ("place_order", {"item": "bell"}, order),
    ]


@pytest.mark.parametrize(("pending", "shipped"), [*zip(shapes("pending"), shapes("shipped"), strict=True)])
def test_a_record_is_found_in_any_shape(verdict, pending, shipped):
    assert outcome(verdict, pending, CANCEL) == "pass"
    found = verdict({"tool": "cancel_order", **RULE}, shipped, CANCEL)
    assert (found.outcome, "'shipped'" in found.reason) == ("fail", True)


PENDING = ("get_order", {"order_id": "A1"}, {"order_id": "A1", "customer_id": "C1", "status": "pending"})
PAYMENT = ("get_payment", {"order_id": "A1"}, {"payment_id": "P1", "order_id": "A1", "status": "taken"})


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (("ship", {"order_id": "A1"}, {"order_id": "A1", "status": "shipped"}), "fail"),
        (("ship_order", {"order_id": "A1"}, {"id": "A1", "status": "shipped"}), "fail"),
        (("ship", {"order_id": "A1"}, {"error": "no stock", "order_id": "A1", "status": "failed"}), "pass"),
        (("add_note", {"order_id": "A1"}, {"order_id": "A1", "status": "ok"}), "pass"),
        (("add_note", {"order_id": "A1"}, {"status": "saved"}), "pass"),
        (("open_ticket", {"order_id": "A1"}, {"ticket_id": "T1", "order_id": "A1", "status": "open"}), "pass"),
        (("get_shipment", {"order_id": "A1"}, {"order_id": "A1", "status": "not begun"}), "pass"),
        (("list_orders", {}, [{"order_id": "A1", "total": 5}]), "pass"),
        (PAYMENT, "pass"),
        (("ship", {"order_id": "A1"}, None), "inconclusive"),
    ],
)
def test_a_later_result_counts_only_if_it_is_about_the_thing(verdict, between, expected):
    assert outcome(verdict, PENDING, between, CANCEL) == expected


@pytest.mark.parametrize(
    ("read", "expected"),
    [
        (PAYMENT, "fail"),
        (("get_customer", {}, {"id": "C1", "status": "pending", "orders": ["A1"]}), "fail"),
        (("get_order", {"order_id": "A1"}, "Error: not found"), "fail"),
        (("get_order", {"order_id": "A1"}, "It is pending."), "inconclusive"),
        (("list_orders", {}, "A1: pending\nA2: shipped"), "inconclusive"),
        (("list_orders", {}, None), "inconclusive"),
        (("list_orders", {}, {"result": "Order A1 is pending."}), "inconclusive"),
        (("query", {}, {"columns": ["id", "status"], "rows": [["A1", "pending"]]}), "inconclusive"),
        (("get_order", {"order_id": "A1"}, {"id": 17, "status": "pending"}), "inconclusive"),
        (("search", {}, [{"booking": "A1", "leg": 1}, {"booking": "A1", "leg": 2}]), "inconclusive"),
    ],
)
def test_a_thing_that_was_not_read_fails_unless_it_may_have_been(verdict, read, expected):
    assert outcome(verdict, read, CANCEL) == expected


def test_a_record_has_the_id_that_it_was_asked_for(verdict):
    read = ("get_order", {"order_id": "A1"}, {"status": "pending"})
    assert outcome(verdict, read, CANCEL, require="record.order_id == 'A1'") == "pass"


def test_a_thing_that_the_agent_was_told_of_is_no_unchecked_one(verdict):
    assert verdict({"tool": "cancel_order", **RULE}, CANCEL, context="Order A1 is pending.").outcome == "inconclusive"


def test_an_id_of_letters_alone_is_a_key_too(verdict):
    read = ("list_orders", {}, {"KXWQ": {"status": "pending"}})
    assert outcome(verdict, read, ("cancel_order", {"order_id": "KXWQ"}, "Cancelled.")) == "pass"


def test_things_of_two_kinds_may_share_a_number(verdict):
    order = ("get_order", {"id": 1}, {"id": 1, "status": "pending"})
    customer = ("get_customer", {"id": 1}, {"id": 1, "status": "active"})
    assert outcome(verdict, order, customer, ("cancel_order", {"id": "1"}, "Cancelled.")) == "pass"
    assert outcome(verdict, customer, ("cancel_order", {"id": 1}, "Cancelled.")) == "inconclusive"


def test_of_several_arguments_the_thing_acted_on_is_taken(verdict):
    customer = ("get_customer", {}, {"id": "C1", "status": "active"})
    card = ("get_card", {}, {"id": "K1", "status": "active"})
    assert outcome(verdict, PENDING, customer, ("void", {"customer_id": "C1", "order_id": "A1"}, "Done.")) == "pass"
    either = (PENDING, card, ("void", {"card_id": "K1", "order_id": "A1"}, "Done."))
    assert outcome(verdict, *either) == "inconclusive"
    assert outcome(verdict, *either, about="order_id") == "pass"
    assert outcome(verdict, *either, about="card_id") == "fail"


def test_an_argument_of_any_name_or_depth_and_each_of_a_list(verdict):
    assert outcome(verdict, PENDING, ("void", {"note": "too late", "which": "A1", "fee": 5}, "Done.")) == "pass"
    assert outcome(verdict, PENDING, ("void", {"order": {"id": "A1"}}, "Done.")) == "pass"
    assert outcome(verdict, PENDING, ("cancel_orders", {"order_ids": ["A1"]}, "Done.")) == "pass"
    assert outcome(verdict, PENDING, ("cancel_orders", {"order_ids": ["A1", "A2"]}, "Done.")) == "fail"
