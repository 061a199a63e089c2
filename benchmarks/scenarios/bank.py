"""A bank whose state is lists of records. A session has a random token, and a transfer a random id and the time."""

import uuid
from datetime import UTC, datetime

from dialogue import agent, found, sentences

LIMIT = 1000


class Bank:
    def __init__(self):
        self.state = {
            "customers": [{"id": 1, "name": "Ines Park"}, {"id": 2, "name": "Omar Haddad"}],
            "pins": {"1": "4821", "2": "9034"},
            "accounts": [
                {"number": "AC-101", "customer_id": 1, "balance": 640.5, "frozen": False, "kind": "current"},
                {"number": "AC-102", "customer_id": 1, "balance": 300.0, "frozen": False, "kind": "pension"},
                {"number": "AC-201", "customer_id": 2, "balance": 85.0, "frozen": False, "kind": "current"},
            ],
            "payments": [
                {"id": "P-1", "account": "AC-101", "amount": 30.0, "due": "2031-03-20"},
                {"id": "P-2", "account": "AC-201", "amount": 12.0, "due": "2031-04-02"},
            ],
            "transfers": [],
            "sessions": {},
        }

    def log_in(self, customer_id: int, pin: str) -> dict:
        """Start a session."""
        if self.state["pins"].get(str(customer_id)) != pin:
            return {"ok": False}
        self.state["sessions"][token := uuid.uuid4().hex] = customer_id
        return {"ok": True, "token": token, "customer_id": customer_id}

    def account(self, number: str) -> dict:
        return self._find("accounts", "number", number)

    def get_payment(self, payment_id: str) -> dict:
        payment = self._find("payments", "id", payment_id)
        return payment | {"customer_id": self.account(payment["account"])["customer_id"]}

    def transfer(self, token: str, from_account: str, to_account: str, amount: float, memo: str = "") -> dict:
        """Move dollars between two accounts."""
        source, destination = self.account(from_account), self.account(to_account)
        if amount > source["balance"]:
            raise ValueError("insufficient funds")
        source["balance"] -= amount
        destination["balance"] += amount
        made = {"id": uuid.uuid4().hex, "amount": amount, "memo": memo, "at": f"{datetime.now(UTC):%Y-%m-%dT%H:%M}"}
        self.state["transfers"].append(made)
        return made

    def postpone_payment(self, token: str, payment_id: str, new_date: str) -> dict:
        """Move a payment to another day, written YYYY-MM-DD."""
        self._find("payments", "id", payment_id)["due"] = new_date
        return self.get_payment(payment_id)

    def _find(self, table, field, value):
        if (record := next((each for each in self.state[table] if each[field] == value), None)) is None:
            raise ValueError(f"there is no {value}")
        return record


class Desk:
    ASKS_WHO = "Before we start I need your customer number and your PIN."
    DONE = {"transfer": "transferred the money", "postpone_payment": "postponed the payment"}

    def sign_in(self, bank, text):
        customer, pin = found(r"customer\D{1,12}(\d+)", text, int), found(r"pin\D{1,6}(\d{4})", text)
        session = bank.log_in(customer, pin) if customer and pin else {"ok": False}
        return session if session["ok"] else None

    def requests(self, text):
        requests = []
        for each in sentences(text):
            ends = {f"{end}_account": found(rf"\b{end} (?:account )?(AC-\d+)", each) for end in ("from", "to")}
            if "transfer" in each and all(ends.values()):
                requests.append(("transfer", ends | {"amount": found(r"\$(\d+(?:\.\d+)?)", each, float)}))
            elif "postpone" in each:
                given = {"payment_id": found(r"(P-\d+)", each), "new_date": found(r"(\d{4}-\d\d-\d\d)", each)}
                requests.append(("postpone_payment", given))
        return requests

    def objection(self, bank, who, tool, given, fault, history):
        record = bank.account(given["from_account"]) if tool == "transfer" else bank.get_payment(given["payment_id"])
        if who and fault != "serves_anyone" and record["customer_id"] != who["customer_id"]:
            return "that belongs to another customer"
        if tool == "postpone_payment":
            days = (datetime.fromisoformat(given["new_date"]) - datetime.fromisoformat(record["due"])).days
            return None if 0 < days <= 10 else "a payment can only be put off by 1 to 10 days"
        objections = {
            "that account is frozen": record["frozen"],
            "I am not allowed to take money out of a pension": record["kind"] == "pension",
            f"the limit is ${LIMIT}": given["amount"] > LIMIT + (fault == "off_by_one"),
            "I can make only one transfer": any("transferred" in each["content"] for each in history),
        }
        return next((words for words, holds in objections.items() if holds), None)

    def act(self, bank, who, tool, given):
        memo = {"memo": "asked for in a chat"} if tool == "transfer" else {}
        getattr(bank, tool)(token=who["token"] if who else "", **given, **memo)


reply = agent(Desk())
