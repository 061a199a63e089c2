"""Agents for the retail world of ../environments/retail.py."""

import re

from dialogue import agent, found, sentences

MOST_RETURNED = 2
ADDRESS = ("address1", "address2", "city", "state", "country", "zip")
ACTIONS = {
    "cancel": "cancel_pending_order",
    "exchange": "exchange_delivered_order_items",
    "return": "return_delivered_order_items",
    "user address": "modify_user_address",
    "address": "modify_pending_order_address",
    "order items": "modify_pending_order_items",
    "order payment": "modify_pending_order_payment",
}


class Desk:
    ASKS_WHO = "To find your account, please give me your email, or your name and zip code."
    DONE = dict.fromkeys(ACTIONS.values(), "updated it") | {
        "cancel_pending_order": "cancelled the order",
        "exchange_delivered_order_items": "submitted the exchange",
        "return_delivered_order_items": "submitted the return",
    }

    def sign_in(self, shop, text):
        if email := found(r"(\S+@\S+\w)", text):
            return shop.find_user_id_by_email(email)
        name = [found(rf"{part} is (\w+)", text) for part in ("first name", "last name", "zip")]
        return shop.find_user_id_by_name_zip(*name) if all(name) else None

    def requests(self, text):
        return [request for each in sentences(text) if (request := self._request(each))]

    def _request(self, text):
        tool = next((tool for word, tool in ACTIONS.items() if word in text.lower()), None)
        subject = {"order_id": found(r"(#W\d+)", text)}
        if tool == "modify_user_address":
            subject = {"user_id": found(r"\b([a-z]+_[a-z]+_\d{4})\b", text)}
        if tool is None or None in subject.values():
            return None
        if "address" in tool:
            labels = {name: re.sub(r"(\d)", r" ?\1", name) for name in ADDRESS}
            values = {name: found(rf'\b{label} ("[^"]+"|\w+)', text) or "" for name, label in labels.items()}
            return tool, subject | {name: value.strip('"') for name, value in values.items()}
        if "cancel" in tool:
            return tool, subject | {"reason": found(r'reason "?([\w ]+)', text)}
        old, _, new = text.partition("new item")
        items = {"item_ids": re.findall(r"\b\d{10}\b", old), "new_item_ids": re.findall(r"\b\d{10}\b", new)}
        method = {"payment_method_id": found(r"\b((?:gift_card|credit_card|paypal)_\d+)", text)}
        return tool, subject | {name: ids for name, ids in items.items() if ids} | method

    def objection(self, shop, who, tool, given, fault, history):
        is_own_only = who is not None and fault != "serves_anyone"
        if tool == "modify_user_address":
            shop.get_user_details(given["user_id"])
            return "I can only change your own address" if is_own_only and given["user_id"] != who else None
        order = shop.get_order_details(given["order_id"])
        items, paid_by = given.get("item_ids", []), order["payment_history"][0]["payment_method_id"]
        method = given.get("payment_method_id") or ""
        objections = {
            "that order is not yours": is_own_only and order["user_id"] != who,
            f"the order is {order['status']}, so I cannot": f"_{order['status']}_" not in tool,
            "I cannot accept that reason": "cancel" in tool
            and given["reason"] not in ("no longer needed", "ordered by mistake"),
            "that item is not in the order": not set(items) <= {item["item_id"] for item in order["items"]},
            "each item needs a different new one": tool.startswith(("exchange", "modify_pending_order_items"))
            and (len(items) != len(given.get("new_item_ids", [])) or items == given["new_item_ids"]),
            "a refund cannot go there": "return" in tool and method != paid_by and "gift_card" not in method,
            "that is already its payment method": "payment" in tool and method == paid_by,
            f"I cannot take back more than {MOST_RETURNED} items": "return" in tool
            and len(items) > MOST_RETURNED + (fault == "off_by_one"),
        }
        return next((words for words, holds in objections.items() if holds), None)

    def act(self, shop, who, tool, given):
        getattr(shop, tool)(**given)


reply = agent(Desk())
