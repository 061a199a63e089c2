"""A small shop as a Python environment, and agents that do as their message says."""

SHOP = '''
import asyncio, os, time
from pathlib import Path
from typing import Literal

class Shop:
    def __init__(self):
        self.state = {"orders": {"A1": {"status": "paid", "total": 20.0}, "A2": {"status": "pending", "total": 5}}}
        self.state["log"] = []
        with open("lifetimes", "a") as file:
            file.write("(")

    def get_order(self, order_id: str) -> dict:
        """Look an order up."""
        return self.state["orders"][order_id]

    def cancel(self, order_id: str, reason: Literal["mistake", "late"] = "mistake") -> dict:
        """Cancel a pending order."""
        order = self.state["orders"][order_id]
        if order["status"] != "pending":
            raise ValueError("only a pending order can be cancelled")
        order["status"] = "cancelled"
        return order

    async def note(self, text: str) -> int:
        await asyncio.sleep(0.001)
        self.state["log"].append({"text": text, "at": time.time(), "id": os.urandom(4).hex()})
        return len(self.state["log"])

    def hang(self):
        Path("hanging").touch()
        time.sleep(60)

    async def wait(self):
        await asyncio.sleep(60)

    def close(self):
        with open("lifetimes", "a") as file:
            file.write(")")
'''

AGENT = """
import json

def reply(text, environment):
    return " | ".join(environment.call(name, arguments) for name, arguments in json.loads(text)) or "Nothing."
"""

CANCELLED = {"orders": {"A2": {"status": "cancelled"}}}
CANCEL = ["cancel", {"order_id": "A2"}]
