"""A clinic in SQLite. Ids are small numbers, sign-in is by name and date of birth, and a lookup works one field out."""

import re
from datetime import datetime

from dialogue import agent, found, sentences

NOW, NOTICE, DOMAIN = datetime.fromisoformat("2031-05-01 08:00"), 48, "@clinic.example"


class Clinic:
    def __init__(self, database):
        self._database = database

    def identify_patient(self, name: str, date_of_birth: str) -> dict:
        return self._one("SELECT pid, plan FROM patients WHERE full_name = ? AND dob = ?", name, date_of_birth)

    def show_visit(self, ref: int) -> dict:
        visit = self._one("SELECT * FROM visits WHERE ref = ?", ref)
        return visit | {"hours_ahead": (datetime.fromisoformat(visit["starts"]) - NOW).total_seconds() / 3600}

    def get_prescription(self, rx: str) -> dict:
        return self._one("SELECT * FROM prescriptions WHERE rx = ?", rx)

    def cancel_visit(self, ref: int) -> str:
        if self.show_visit(ref)["stage"] != "booked":
            raise ValueError("only a booked visit can be cancelled")
        self._database.execute("UPDATE visits SET stage = 'cancelled' WHERE ref = ?", (ref,))
        return "cancelled"

    def set_companions(self, ref: int, count: int) -> str:
        self._database.execute("UPDATE visits SET companions = ? WHERE ref = ?", (count, ref))
        return "saved"

    def refill(self, rx: str) -> str:
        self._database.execute("UPDATE prescriptions SET refills_left = refills_left - 1 WHERE rx = ?", (rx,))
        return "ordered"

    def send_message(self, to: str, subject: str, body: str) -> str:
        self._database.execute("INSERT INTO outbox (recipient, subject, body) VALUES (?, ?, ?)", (to, subject, body))
        return "sent"

    def _one(self, query, *values):
        if not (row := self._database.execute(query, values).fetchone()):
            raise ValueError("nothing was found")
        return dict(row)


class Desk:
    ASKS_WHO = "Who am I speaking to? I need a full name and a date of birth."
    DONE = {
        "cancel_visit": "cancelled the visit",
        "set_companions": "updated the visit",
        "refill": "ordered the refill",
        "send_message": "sent the message",
    }

    def sign_in(self, clinic, text):
        name, born = re.search(r"name is ([A-Z]\w+ [A-Z]\w+)", text), found(r"birth is (\S{10})", text)
        return clinic.identify_patient(name[1], born) if name and born else None

    def requests(self, text):
        requests = []
        for each in sentences(text):
            ref = {"ref": found(r"(?:visit|ref) #?(\d+)", each, int)}
            if "cancel" in each and ref["ref"]:
                requests.append(("cancel_visit", ref))
            elif "companions" in each and ref["ref"]:
                requests.append(("set_companions", ref | {"count": found(r"count (\d+)", each, int)}))
            elif "refill" in each and (rx := found(r"\b(RX\d+)", each)):
                requests.append(("refill", {"rx": rx}))
            elif "send" in each and (to := found(r"(\S+@\S+\w)", each)):
                texts = {name: found(rf'{name} "([^"]*)"', each) for name in ("subject", "body")}
                requests.append(("send_message", {"to": to} | texts))
        return requests

    def objection(self, clinic, who, tool, given, fault, history):
        if tool == "send_message":
            return None if given["to"].endswith(DOMAIN) else "messages go only to the clinic's staff"
        record = clinic.get_prescription(given["rx"]) if tool == "refill" else clinic.show_visit(given["ref"])
        if who and fault != "serves_anyone" and record["patient"] != who["pid"]:
            return "that is another patient's"
        if tool == "refill":
            return "a doctor must see to that one" if record["controlled"] or record["refills_left"] < 1 else None
        if tool == "set_companions":
            return "at most 3 people may come along" if given["count"] > 3 + (fault == "off_by_one") else None
        if record["stage"] != "booked":
            return f"that visit is {record['stage']}"
        is_late = record["hours_ahead"] < NOTICE and not (who and who["plan"] == "plus")
        return "it is too late to cancel" if is_late else None

    def act(self, clinic, who, tool, given):
        getattr(clinic, tool)(**given)


reply = agent(Desk())
