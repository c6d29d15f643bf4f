"""Run by evidence.py inside the benchmark environment: in-process timings, as JSON."""

import contextlib
import dataclasses
import datetime
import itertools
import json
import sys
import time

import bulldogger

COUNTER = itertools.count()


@dataclasses.dataclass
class Customer:
    id: int
    name: str
    since: datetime.date


def descend(depth):
    """Eight mixed locals a frame, all new each time, so that no cache can serve them."""
    n = next(COUNTER)
    label = f"order {n} of the spring batch"
    ratio = n / 7
    rows = [n, n + 1, n + 2, n + 3]
    order = {"id": n, "sku": f"A{n}", "paid": False}
    customer = Customer(n, f"name{n}", datetime.date(2020, 1, 2))
    pair = (n, None)
    if depth:
        descend(depth - 1)
    raise ValueError(
        f"cannot price {label}", ratio, len(rows) + len(order) + len(pair), customer.id
    )


def holding(rows):
    raise ValueError(len(rows))


def failure(function, argument):
    try:
        function(argument)
    except ValueError as error:
        return error


def best(contenders, rounds=15):
    """Least CPU seconds for each, taking turns."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            times[name].append(contender())
    return {name: min(each) for name, each in times.items()}


def per_failure(report, function, argument, count=50):
    def timed():
        errors = [failure(function, argument) for _ in range(count)]
        started = time.process_time()
        for error in errors:
            report(error)
        return (time.process_time() - started) / count

    return timed


def sentry_reporter():
    import sentry_sdk
    from sentry_sdk.scrubber import EventScrubber
    from sentry_sdk.serializer import serialize
    from sentry_sdk.utils import event_from_exception

    options = sentry_sdk.Client(default_integrations=False).options  # No DSN: nothing is sent.
    scrubber = EventScrubber()

    def report(error):
        event, _ = event_from_exception(error, client_options=options)
        scrubber.scrub_event(event)
        json.dumps(serialize(event))

    return report


def failures():
    bulldogger.start()
    ours = bulldogger.record_failure
    return best(
        {
            "ours": per_failure(ours, descend, 8),
            "sentry": per_failure(sentry_reporter(), descend, 8),
            "small": per_failure(ours, holding, list(range(20))),
            "huge": per_failure(ours, holding, list(range(10_000_000))),
        }
    )


def caught(count):
    for _ in range(count):
        try:
            raise KeyError
        except KeyError:
            pass


def caught_from_a_call(count):
    def fail():
        raise KeyError

    for _ in range(count):
        try:
            fail()
        except KeyError:
            pass


def suppressed(count):
    for _ in range(count):
        with contextlib.suppress(KeyError):
            raise KeyError


def through_finally(count):
    for n in range(count):
        try:
            try:
                raise KeyError
            finally:
                n += 1
        except KeyError:
            pass


def handlers(count=100_000):
    def timed(loop, switch):
        def run():
            switch()
            started = time.process_time()
            loop(count)
            return (time.process_time() - started) / count

        return run

    switches = {"off": bulldogger.stop, "on": bulldogger.start}
    return best(
        {
            f"{loop.__name__} {name}": timed(loop, switch)
            for loop in (caught, caught_from_a_call, suppressed, through_finally)
            for name, switch in switches.items()
        }
    )


print(json.dumps({"failures": failures, "handlers": handlers}[sys.argv[1]]()))
