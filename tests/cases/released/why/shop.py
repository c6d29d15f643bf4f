"""A small shop with one bug, for trying bulldogger."""

from dataclasses import dataclass
from decimal import Decimal


@dataclass
class Line:
    sku: str
    price: Decimal
    quantity: int


class Gateway:
    def __init__(self, url, api_key):
        self.url = url
        self.api_key = api_key

    def charge(self, amount):
        if amount <= 0:
            raise ValueError(f"cannot charge {amount} with {self.api_key}")
        return "paid"


def discounted(total, percent):
    return total - total * percent  # The bug: a percentage, used as a fraction.


def checkout(lines, gateway, percent_off=0):
    total = sum(line.price * line.quantity for line in lines)
    return gateway.charge(discounted(total, percent_off))
