"""The shop of tau-bench's retail episodes, written from their policy and calls, and an agent that replays them.

RETAIL_DB names the shop's data, and RETAIL_EPISODES the episodes.
"""

import json
import os
import time
from functools import cache, wraps
from pathlib import Path
from typing import Literal

DATA = Path(os.environ["RETAIL_DB"]).read_bytes()


def require(condition, problem):
    if not condition:
        raise ValueError(problem)


def timed(tool):
    @wraps(tool)
    def run(self, *values, **named):
        started = time.thread_time()
        try:
            return tool(self, *values, **named)
        finally:
            self._tool_seconds += time.thread_time() - started

    return run


def with_timed_tools(kind):
    for name, member in list(vars(kind).items()):
        if not name.startswith("_") and name != "close":
            setattr(kind, name, timed(member))
    return kind


@with_timed_tools
class Retail:
    def __init__(self):
        started = time.thread_time()
        self.state = json.loads(DATA)
        self._seconds, self._tool_seconds = time.thread_time() - started, 0

    def close(self):
        """Note what the shop took to load and free its data and to run its tools, which is its own cost."""
        started = time.thread_time()
        self.state.clear()
        with Path("building.txt").open("a") as seconds:
            print(self._seconds + time.thread_time() - started, self._tool_seconds, file=seconds)

    def find_user_id_by_email(self, email: str) -> str:
        return self._user_id(lambda user: user["email"].lower() == email.lower())

    def find_user_id_by_name_zip(self, first_name: str, last_name: str, zip: str) -> str:
        wanted = [first_name.lower(), last_name.lower(), zip]
        return self._user_id(
            lambda user: (
                wanted
                == [user["name"]["first_name"].lower(), user["name"]["last_name"].lower(), user["address"]["zip"]]
            )
        )

    def get_user_details(self, user_id: str) -> dict:
        return self._record("users", user_id)

    def get_order_details(self, order_id: str) -> dict:
        return self._record("orders", order_id)

    def get_product_details(self, product_id: str) -> dict:
        return self._record("products", product_id)

    def list_all_product_types(self) -> dict:
        return dict(sorted((product["name"], key) for key, product in self.state["products"].items()))

    def calculate(self, expression: str) -> str:
        """It changes nothing, so a replay needs no answer."""
        return ""

    def think(self, thought: str) -> str:
        return ""

    def transfer_to_human_agents(self, summary: str) -> str:
        return "Transfer successful"

    def cancel_pending_order(self, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]) -> dict:
        order = self._order(order_id, "pending")
        for payment in list(order["payment_history"]):
            self._book(order, "refund", payment["amount"], payment["payment_method_id"])
        order.update(status="cancelled", cancel_reason=reason)
        return order

    def modify_pending_order_address(
        self, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> dict:
        order = self._order(order_id, "pending", "pending (item modified)")
        order["address"] = _address(address1, address2, city, state, country, zip)
        return order

    def modify_user_address(
        self, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
    ) -> dict:
        user = self._record("users", user_id)
        user["address"] = _address(address1, address2, city, state, country, zip)
        return user

    def modify_pending_order_payment(self, order_id: str, payment_method_id: str) -> dict:
        order = self._order(order_id, "pending", "pending (item modified)")
        require(len(order["payment_history"]) == 1, "the order has more than one payment")
        (paid,) = order["payment_history"]
        require(paid["payment_method_id"] != payment_method_id, "that is the order's payment method already")
        self._method(order, payment_method_id, covering=paid["amount"])
        self._book(order, "payment", paid["amount"], payment_method_id)
        self._book(order, "refund", paid["amount"], paid["payment_method_id"])
        return order

    def modify_pending_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> dict:
        order = self._order(order_id, "pending")
        swaps, difference = self._swaps(order, item_ids, new_item_ids)
        require(all(old["item_id"] != new["item_id"] for old, new in swaps), "a new item is the same as the old one")
        self._method(order, payment_method_id, covering=difference)
        self._book(order, "payment" if difference > 0 else "refund", abs(difference), payment_method_id)
        for old, new in swaps:
            old.update(item_id=new["item_id"], price=new["price"], options=new["options"])
        order["status"] = "pending (item modified)"
        return order

    def exchange_delivered_order_items(
        self, order_id: str, item_ids: list[str], new_item_ids: list[str], payment_method_id: str
    ) -> dict:
        order = self._order(order_id, "delivered")
        _, difference = self._swaps(order, item_ids, new_item_ids)
        self._method(order, payment_method_id, covering=difference)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=round(difference, 2),
        )
        return order

    def return_delivered_order_items(self, order_id: str, item_ids: list[str], payment_method_id: str) -> dict:
        order = self._order(order_id, "delivered")
        is_gift_card = self._method(order, payment_method_id)["source"] == "gift_card"
        is_original = payment_method_id == order["payment_history"][0]["payment_method_id"]
        require(is_gift_card or is_original, "a refund goes to the original payment method or a gift card")
        _items(order, item_ids)
        order.update(
            status="return requested", return_items=sorted(item_ids), return_payment_method_id=payment_method_id
        )
        return order

    def _record(self, table, key):
        require(key in self.state[table], f"{key} is not among the {table}")
        return self.state[table][key]

    def _user_id(self, matches):
        found = [key for key, user in self.state["users"].items() if matches(user)]
        require(found, "there is no such user")
        return found[0]

    def _order(self, order_id, *statuses):
        order = self._record("orders", order_id)
        require(order["status"] in statuses, f"the order is not {statuses[0]}")
        return order

    def _method(self, order, method_id, covering=0):
        method = self.state["users"][order["user_id"]]["payment_methods"].get(method_id)
        require(method, "the user has no such payment method")
        require(method.get("balance", covering) >= covering, "the gift card's balance is too low")
        return method

    def _book(self, order, kind, amount, method_id):
        order["payment_history"].append({"transaction_type": kind, "amount": amount, "payment_method_id": method_id})
        if "balance" in (method := self._method(order, method_id)):
            method["balance"] = round(method["balance"] + (amount if kind == "refund" else -amount), 2)

    def _swaps(self, order, item_ids, new_item_ids):
        """Each old item with its new variant, and how much more the new ones cost."""
        require(len(item_ids) == len(new_item_ids), "each item needs one new item")
        swaps = []
        for old, new_id in zip(_items(order, item_ids), new_item_ids, strict=True):
            new = self.state["products"][old["product_id"]]["variants"].get(new_id)
            require(new and new["available"], f"{new_id} is no available variant of that product")
            swaps.append((old, new))
        return swaps, sum(new["price"] - old["price"] for old, new in swaps)


def _address(address1, address2, city, state, country, zip):
    return {"address1": address1, "address2": address2, "city": city, "country": country, "state": state, "zip": zip}


def _items(order, item_ids):
    """An id that is given twice stands for two items."""
    left, found = list(order["items"]), []
    for item_id in item_ids:
        places = [place for place, item in enumerate(left) if item["item_id"] == item_id]
        require(places, f"{item_id} is not in the order")
        found.append(left.pop(places[0]))
    return found


@cache
def episodes():
    return json.loads(Path(os.environ["RETAIL_EPISODES"]).read_text(encoding="utf-8"))


def replay(text, history, vars, environment):
    """Make the calls that the recorded agent made in this turn, and say what it said."""
    turn = episodes()[vars["episode"]][len(history) // 2]
    for call in turn["tool_calls"]:
        environment.call(call["name"], call["arguments"])
    return turn["text"]


def recite(text, history, vars):
    """The same conversation with no environment, which is what the rest of a trial costs."""
    return episodes()[vars["episode"]][len(history) // 2]
