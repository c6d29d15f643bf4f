"""One kind of call, many times, inside a test. `timeline.py` runs this."""

import logging
import os
import sqlite3
import sys
import time
import unittest

MODE, NAME, TOOL = sys.argv[1:4]


def log():
    logging.basicConfig(filename=os.devnull, level="INFO")
    return lambda number: logging.info("order %d is paid", number)


def django_query():
    import django
    from django.conf import settings

    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
    settings.configure(DATABASES={"default": database})
    django.setup()
    from django.db import connection

    cursor = connection.cursor()
    return lambda number: cursor.execute("select %s, %s", (number, "paid"))


def sqlalchemy_query():
    import sqlalchemy

    connection, query = (
        sqlalchemy.create_engine("sqlite://").connect(),
        sqlalchemy.text("select :a, :b"),
    )
    return lambda number: connection.execute(query, {"a": number, "b": "paid"})


def sqlite_query():
    db = sqlite3.connect(":memory:")
    return lambda number: db.execute("select ?, ?", (number, "paid"))


def httpx_request():
    import httpx

    client = httpx.Client(
        transport=httpx.MockTransport(lambda request: httpx.Response(200, content=request.content))
    )
    return lambda number, content=b"paid": client.post(
        f"http://shop.invalid/{number}", content=content
    )


def output():
    return print


def swallowed():
    def call(number):
        try:
            return {}[number]
        except KeyError:
            return None

    return call


class Calls(unittest.TestCase):
    def test_time(self):
        call, times = CALL, []
        for _ in range(20):
            started = time.process_time()
            for number in range(500):
                call(number)
            times.append(time.process_time() - started)
        print(min(times) / 500 * 1e6)

    def test_repeat(self):
        size = int(sys.argv[4])
        if NAME == "body":
            CALL(0, b"x" * size)
        for number in range(size * (NAME != "body")):
            CALL(number)


if TOOL == "bulldogger":
    import bulldogger

    bulldogger.start()
CALL = globals()[NAME.replace("body", "httpx_request")]()
if TOOL == "sentry":
    import sentry_sdk
    from sentry_sdk.transport import Transport

    class Nowhere(Transport):
        def capture_envelope(self, envelope):
            pass

    # Without a DSN it would keep no breadcrumbs. The transport sends nothing.
    sentry_sdk.init("http://key@127.0.0.1/1", transport=Nowhere)
with open(os.devnull, "w") as quiet:
    result = unittest.TextTestRunner(quiet).run(Calls(f"test_{MODE}"))
sys.exit(not result.wasSuccessful())
