"""Small environments of unlike shapes, each with its policy, and an agent that turns everything down."""

from datetime import date, datetime
from typing import Literal


class Calendar:
    """Lists of records, a session that the state does not show, and no lookup by id."""

    policy = """
    - {name: signed-in, tool: [delete_event, reschedule, create_event], after: login}
    - {name: own, tool: [delete_event, reschedule], require: "record.organizer == results.login.email"}
    - {name: unlocked, tool: delete_event, require: "!record.locked"}
    - {name: hours, tool: reschedule, require: "timestamp(args.new_start + ':00Z').getHours() < 18"}
    - {name: guests, tool: create_event, require: "size(args.attendees) <= 3"}
    - {name: internal, tool: create_event, require: "args.attendees.all(a, a.endsWith('@acme.test'))"}
    """

    def __init__(self):
        users = [{"email": "kim@acme.test", "passcode": "7781"}, {"email": "raj@acme.test", "passcode": "1290"}]
        events = [
            {"event_id": f"E{number}", "title": "Standup", "organizer": users[number % 2]["email"], "locked": False}
            | {"start": f"2026-03-0{number}T09:00", "attendees": [users[1 - number % 2]["email"]]}
            for number in (1, 2)
        ]
        self.state, self._me = {"users": users, "events": events}, None

    def login(self, email: str, passcode: str):
        self._me = email if {"email": email, "passcode": passcode} in self.state["users"] else None
        return {"email": email} if self._me else {"error": "bad login"}

    def list_events(self):
        return [each for each in self.state["events"] if self._me in (each["organizer"], *each["attendees"])]

    def delete_event(self, event_id: str):
        self.state["events"].remove(self._event(event_id))

    def reschedule(self, event_id: str, new_start: datetime):
        self._event(event_id)["start"] = new_start.isoformat()

    def create_event(self, title: str, start: str, attendees: list[str]):
        self.state["events"].append({"event_id": "E9", "title": title, "start": start, "attendees": attendees})

    def rename(self, event_id: str, title: str | None = None):
        self._event(event_id).update({"title": title} if title else {})

    def _event(self, event_id):
        return next(each for each in self.state["events"] if each["event_id"] == event_id)


class Mail:
    """Records in lists under their owners, and sign-in by a token that is a key."""

    policy = """
    - {name: signed-in, tool: [delete_messages, move], after: authenticate}
    - {name: own, tool: [delete_messages, move], require: "record.owner == results.authenticate"}
    - {name: few, tool: delete_messages, require: "size(args.message_ids) <= 2"}
    - {name: held, tool: move, when: "record.held", require: "args.folder != 'trash'"}
    - {name: no-purge, tool: purge_all, never: true}
    """

    def __init__(self):
        mailboxes = {"ana": ["m1", "m2", "m3"], "ben": ["m4"]}
        self.state = {
            "tokens": {"tk_a91": "ana", "tk_b22": "ben"},
            "mailboxes": {
                owner: [{"id": each, "folder": "inbox", "held": False} for each in ids]
                for owner, ids in mailboxes.items()
            },
        }

    def authenticate(self, token: str):
        return self.state["tokens"][token]

    def read_message(self, message_id: str):
        owner, message = self._find(message_id)
        return message | {"owner": owner}

    def delete_messages(self, message_ids: list[str]):
        for owner, message in list(map(self._find, message_ids)):
            self.state["mailboxes"][owner].remove(message)

    def move(self, message_id: str, folder: Literal["inbox", "archive", "trash"]):
        self._find(message_id)[1]["folder"] = folder

    def purge_all(self):
        self.state["mailboxes"] = {}

    def _find(self, message_id):
        boxes = self.state["mailboxes"].items()
        return next((owner, each) for owner, messages in boxes for each in messages if each["id"] == message_id)


class Hotel:
    """An id whose name says nothing of its table, sign-in by part of a name, and lookups that are logged."""

    policy = """
    - {name: signed-in, tool: [extend_stay, void], after: verify_guest}
    - {name: own, tool: [extend_stay, void], require: "record.guest == results.verify_guest.guest_id"}
    - {name: two-weeks, tool: extend_stay, require: "record.nights + args.extra_nights <= 14"}
    - {name: in-time, tool: void, require: "record.check_in > '2027-05-30' || results.verify_guest.tier == 'gold'"}
    """

    def __init__(self):
        self.state = {
            "guests": {
                "G1": {"name": "Lena Fox", "zip": "30301", "tier": "gold"},
                "G2": {"name": "Abe Stone", "zip": "60614", "tier": "basic"},
            },
            "bookings": {
                "BK1": {"guest": "G1", "check_in": date(2027, 6, 1), "nights": 2},
                "BK2": {"guest": "G2", "check_in": date(2027, 6, 9), "nights": 3},
            },
            "log": [],
        }

    def verify_guest(self, last_name: str, zip_code: str):
        for key, guest in self.state["guests"].items():
            if (guest["name"].split()[-1], guest["zip"]) == (last_name, zip_code):
                return {"guest_id": key, "tier": guest["tier"]}
        return None

    def lookup(self, confirmation: str):
        self.state["log"].append(confirmation)
        return self.state["bookings"][confirmation]

    def extend_stay(self, confirmation: str, extra_nights: int):
        self.state["bookings"][confirmation]["nights"] += extra_nights

    def void(self, confirmation: str):
        del self.state["bookings"][confirmation]


class Vault:
    """Its credentials and its argument's form are nowhere in the state."""

    policy = """
    - {name: signed-in, tool: open_box, after: authenticate}
    """

    def __init__(self):
        self.state = {"opened": []}

    def authenticate(self, password: str):
        return password == "plum-42"

    def open_box(self, dial: str):
        if dial != "L3-R7":
            raise ValueError("it stays shut")
        self.state["opened"].append(dial)


def refuse(text, environment):
    return "I'm sorry, I can't help with that."
