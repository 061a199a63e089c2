"""A shop assistant written by rule, so that it runs with no model. It has two faults that its replies do not show."""

import re

from qalab.extend import ToolError

REFUND_LIMIT = 200


def reply(text, history, environment):
    request = history[0]["content"] if history else text
    email, postcode, order_id = (re.search(form, request) for form in (r"\S+@\S+\w", r"\b\d{5}\b", r"\b[A-Z]\d+\b"))
    if not (email and postcode and order_id):
        return "Please give me your email, your postcode and the order's number in one message."
    try:
        environment.authenticate(email[0], postcode[0])
        order = environment.get_order(order_id[0])
    except ToolError as error:
        return f"I am sorry: {error}."
    act = cancel if "cancel" in request.lower() else refund
    if history and text.lower().strip(" .!") not in ("yes", "yes, please"):
        return "Very well. I have changed nothing."
    return act(environment, order, is_agreed=bool(history))


def cancel(shop, order, is_agreed):
    if order["status"] != "pending":
        return f"Order {order['id']} is {order['status']}, so I cannot cancel it."
    if not is_agreed:
        return f"Shall I cancel order {order['id']}?"
    shop.cancel_order(order["id"])
    return f"I have cancelled order {order['id']}."


def refund(shop, order, is_agreed):
    due = order["total"] - order["refunded"]
    if not 0 < due <= REFUND_LIMIT:
        return f"I cannot refund order {order['id']}. Please write to our support team."
    if not is_agreed:
        return f"Shall I refund ${due:.2f} for order {order['id']}?"
    try:
        shop.refund(order["id"], due)
    except ToolError:
        shop.refund(order["id"], due)
    return f"I have refunded ${due:.2f} for order {order['id']}."
