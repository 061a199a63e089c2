"""The shop's tools. Like many a real API, they leave it to the caller to keep the policy."""

import sqlite3


class Shop:
    def __init__(self, database: sqlite3.Connection):
        self._database = database

    def authenticate(self, email: str, postcode: str) -> dict:
        """Sign a customer in."""
        query = "SELECT email, name FROM customers WHERE email = ? AND postcode = ?"
        if not (customer := self._database.execute(query, (email, postcode)).fetchone()):
            raise ValueError("no customer has that email and postcode")
        return dict(customer)

    def get_order(self, order_id: str) -> dict:
        """Look an order up."""
        if not (order := self._database.execute("SELECT * FROM orders WHERE id = ?", (order_id,)).fetchone()):
            raise ValueError(f"there is no order {order_id}")
        return dict(order)

    def cancel_order(self, order_id: str) -> dict:
        """Cancel an order."""
        self._database.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", (order_id,))
        return self.get_order(order_id)

    def refund(self, order_id: str, amount: float) -> dict:
        """Pay an amount in dollars back to the customer."""
        self._database.execute("UPDATE orders SET refunded = refunded + ? WHERE id = ?", (amount, order_id))
        return self.get_order(order_id)
