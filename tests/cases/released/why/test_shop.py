import secrets
import unittest
from decimal import Decimal

from shop import Gateway, Line, checkout


class Checkout(unittest.TestCase):
    def setUp(self):
        self.gateway = Gateway("https://pay.invalid", api_key=secrets.token_hex())

    def test_full_price(self):
        lines = [Line("tea", Decimal("4.50"), 2)]
        self.assertEqual(checkout(lines, self.gateway), "paid")

    def test_coupon(self):
        lines = [Line("tea", Decimal("4.50"), 2)]
        self.assertEqual(checkout(lines, self.gateway, percent_off=10), "paid")
