"""Probes give the same file on every Python."""

import json

import pytest

from evidence_files import validator
from sandbox import Sandbox

SHOP = """
    import asyncio, functools

    def total(price, count=1, *extras, tax, note=None, **options):
        if price < 0:
            raise ValueError("negative")
        return price * count if count else None

    AT_IMPORT = total(1, tax=0)

    def wrapping(function):
        @functools.wraps(function)
        def wrapper(*args):
            return function(*args)
        return wrapper

    def bare(function):
        def wrapper(*args):
            return function(*args)
        return wrapper

    @wrapping
    def wrapped(x): return x
    @wrapping
    def wrapped_too(x): return x
    @bare
    def hidden(x): return x
    @bare
    def hidden_too(x): return x
    @functools.lru_cache
    def cached(x): return x
    def never(a, b=1): pass
    double = lambda x: 2 * x

    class Invoice:
        def amount(self): return 3
        def __private(self): pass
        @classmethod
        def make(cls): return cls()
        @staticmethod
        def rate(): return 0.5
        @property
        def due(self): return 7
        @due.setter
        def due(self, days): pass

    class Reminder(Invoice): pass

    def numbers(n):
        yield from range(n)
        return "done"

    async def fetch(n):
        await asyncio.sleep(0)
        await asyncio.sleep(0)
        return n

    def outer():
        def inner(z=0): return z
        return inner() + inner(1)
"""
PROGRAM = """
    import asyncio, json, threading
    import shop
    from shop import add_up as alias, billing as b

    alias(2, 3, tax=0)
    [alias(price, 0, "x", tax=1, gift=True) for price in (5, 6.5)]
    try:
        b.total(-1, tax=0)
    except ValueError:
        pass
    b.wrapped(1), b.wrapped_too(1), b.hidden(1), b.hidden_too(1), b.cached(1), b.cached(1)
    b.double(4), b.outer(), json.dumps([])
    invoice = b.Reminder.make()
    invoice.due = invoice.due + invoice.due
    invoice.rate()
    list(b.numbers(5)), next(b.numbers(5))

    async def main():
        unstarted = asyncio.ensure_future(b.fetch(0))
        unstarted.cancel()
        await asyncio.gather(b.fetch(1), b.fetch(2))
    asyncio.run(main())

    def work():
        for _ in range(5000):
            invoice.amount()
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
"""
CALLS = {
    "shop.billing:total": 5,
    "shop:add_up": 4,  # The call made before this name existed is not its own.
    "shop.billing:wrapped": 1,
    "shop.billing:hidden": 1,
    "shop.billing:cached": 1,
    "shop.billing:never": 0,
    "shop.billing:double": 1,
    "shop.billing:Invoice.amount": 20_000,
    "shop.billing:Invoice.__private": 0,
    "shop.billing:Reminder.make": 1,
    "shop.billing:Invoice.rate": 1,
    "shop.billing:Invoice.due": 2,
    "shop.billing:Invoice.due.setter": 1,
    "shop.billing:numbers": 2,
    "shop.billing:fetch": 2,
    "shop.billing:outer.<locals>.inner": 2,
    "program:work": 4,
    "json:dumps": 1,
}


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("probe").resolve())
    project.write("shop/__init__.py", "from shop.billing import total as add_up")
    project.write("shop/billing.py", SHOP)
    project.write("program.py", PROGRAM)
    done = project.python("program.py", ENABLE=0, PROBE=",".join(CALLS))
    path = project.runs()[0] / "probe-001.json"
    assert (done.code, done.err) == (0, f"bulldogger probe: {path}\n")
    return json.loads(path.read_bytes())


def test_each_kind_of_target_is_counted(probed):
    validator("probe").validate(probed)
    assert {target: each["calls"] for target, each in probed["methods"].items()} == CALLS


def test_arguments_results_and_callers(probed):
    total = probed["methods"]["shop.billing:total"]
    assert total["parameters"] == [
        *(["req", "price"], ["opt", "count"], ["rest", "extras"]),
        *(["keyreq", "tax"], ["key", "note"], ["keyrest", "options"]),
    ]
    assert total["params"]["price"]["classes"] == {"int": 4, "float": 1}
    assert total["params"]["options"]["samples"][2] == {"value": "{'gift': True}"}
    assert total["returns"] == {
        "classes": {"NoneType": 2, "int": 2},
        "nil_count": 2,
        "samples": [{"value": text} for text in ("1", "6", "None", "None")],
    }
    assert (total["raised_exits"], total["raised"]) == (1, {"ValueError": 1})
    assert total["callers"] == {
        "program.py:6 in <module>": 2,
        "program.py:5 in <module>": 1,
        "program.py:8 in <module>": 1,
        "shop/billing.py:8 in <module>": 1,
    }


def test_counts_go_on_past_the_samples(probed):
    returns = probed["methods"]["shop.billing:Invoice.amount"]["returns"]
    assert (returns["classes"], returns["samples_omitted"]) == ({"int": 20_000}, 19_990)


def test_a_dropped_generator_or_an_unstarted_task_has_not_raised(probed):
    numbers, fetch = (probed["methods"][f"shop.billing:{name}"] for name in ("numbers", "fetch"))
    assert (numbers["raised"], numbers["returns"]["samples"]) == ({}, [{"value": "'done'"}])
    assert (fetch["raised"], fetch["returns"]["classes"]) == ({}, {"int": 2})


def test_blocks_see_older_threads_and_leave_values_alone(project):
    project.write(
        "program.py",
        """
        import json, sys, weakref
        from concurrent.futures import ThreadPoolExecutor
        import bulldogger

        class Thing: pass

        def drop(thing, password="hunter2!x"):
            reference = weakref.ref(thing)
            other()
            del thing
            return reference() is None and password

        def other(): pass

        pool = ThreadPoolExecutor(1)
        pool.submit(other).result()
        with bulldogger.probe("__main__:drop") as first, bulldogger.record():
            assert drop(Thing()) == "hunter2!x"
        with bulldogger.probe("__main__:other") as second:
            pool.submit(other).result()
        other()
        files = [json.loads(probe.path.read_bytes()) for probe in (first, second)]
        print([m["calls"] for file in files for m in file["methods"].values()], sys.gettrace())
        """,
    )
    assert project.python("program.py", ENABLE=0).text == "[1, 1] None\n"
