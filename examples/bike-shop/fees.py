"""The shop's delivery fee: something to try `qalab testgen` on."""


def delivery_fee(bikes: int, express: bool = False) -> int:
    """The fee in dollars. Standard delivery is free from three bikes.

    >>> delivery_fee(1)
    12
    """
    if not 1 <= bikes <= 4:
        raise ValueError("an order has 1 to 4 bikes")
    if express:
        return 20 + 5 * bikes
    return 0 if bikes >= 3 else 12
