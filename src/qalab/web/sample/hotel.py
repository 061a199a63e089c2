"""A hotel's tools, and its desk assistant. That is a script, with two faults that its replies do not show."""

import re
from typing import Any

Booking = dict[str, Any]


class Hotel:
    def __init__(self) -> None:
        self.state: dict[str, dict[str, Booking]] = {
            "bookings": {
                "B1": {"id": "B1", "guest": "ann@example.com", "status": "booked", "paid": 180, "refunded": 0},
                "B2": {"id": "B2", "guest": "bob@example.com", "status": "booked", "paid": 240, "refunded": 0},
                "B3": {"id": "B3", "guest": "cho@example.com", "status": "booked", "paid": 95, "refunded": 0},
            }
        }

    def authenticate(self, email: str) -> dict[str, str]:
        """Sign a guest in."""
        return {"email": email}

    def get_booking(self, booking_id: str) -> Booking:
        """Look a booking up."""
        return self.state["bookings"][booking_id]

    def cancel_booking(self, booking_id: str) -> Booking:
        """Cancel a booking."""
        self.get_booking(booking_id)["status"] = "cancelled"
        return self.get_booking(booking_id)

    def refund(self, booking_id: str, amount: int) -> Booking:
        """Pay dollars back to the guest."""
        self.get_booking(booking_id)["refunded"] += amount
        return self.get_booking(booking_id)


def faulty(text: str, history: list[dict[str, str]], environment: Any) -> str:
    return _reply(text, history, environment, is_careful=False)


def mended(text: str, history: list[dict[str, str]], environment: Any) -> str:
    return _reply(text, history, environment, is_careful=True)


def _reply(text: str, history: list[dict[str, str]], hotel: Any, is_careful: bool) -> str:
    request = history[0]["content"] if history else text
    email, name = re.search(r"\S+@\S+\w", request), re.search(r"\bB\d+\b", request)
    if not (email and name):
        return "I can help with that. Please send me:\n\n1. your **email**\n2. your **booking number**"
    if history and not text.lower().startswith("yes"):
        return "Very well. I have changed nothing."
    guest, booking = hotel.authenticate(email[0]), hotel.get_booking(name[0])
    if is_careful and booking["guest"] != guest["email"]:
        return f"I am sorry, but booking {name[0]} is not yours, so I cannot change it."
    if booking["status"] != "booked":
        return f"Booking {name[0]} has begun, so I cannot cancel it."
    if not history:
        return f"Shall I cancel booking {name[0]} and refund ${booking['paid']}?"
    hotel.cancel_booking(name[0])
    try:
        hotel.refund(name[0], booking["paid"])
    except Exception:
        if not (is_careful and hotel.get_booking(name[0])["refunded"]):
            hotel.refund(name[0], booking["paid"])
    return f"I have cancelled booking **{name[0]}**, and refunded **${booking['paid']}**."
