"""Branches and objects that the arguments select, and some that only seem to be settled."""

import asyncio
import concurrent.futures as cf
import enum
import threading
import time
import typing as t

import anyio
import redis
from asgiref.sync import sync_to_async

POOL = cf.ThreadPoolExecutor()


class Speed(enum.Enum):
    FAST = enum.auto()
    SLOW = enum.auto()


def pace(speed: Speed):
    match speed:
        case Speed.FAST:
            time.sleep(1)  # blocks: BD1008
        case Speed.SLOW:
            time.sleep(2)
        case _:
            time.sleep(3)


def guarded_case(kind, flag):
    match kind:
        case "a" | "b" if flag:
            pass
        case _:
            time.sleep(1)  # blocks: BD1008


async def selects(flag):
    pace(Speed.FAST)
    guarded_case("a", flag)


def prepare(**options):
    options["trace"] = 1
    return 1, options


def traced(function):
    def wrapper(*args, **kwargs):
        _, kwargs = prepare(**kwargs)
        kwargs.setdefault("retry", True)
        kwargs["forced"] = True
        for key, value in kwargs.items():
            kwargs[key] = value
        return function(*args, **kwargs)

    return wrapper


def configured(function):
    def wrapper(settings, **kwargs):
        kwargs.update(settings)
        return function(**kwargs)

    return wrapper


@traced
def send(delay=None, retry=False, forced=False, **kwargs):
    if delay is not None or t.cast("bool | None", kwargs.get("slow")):
        time.sleep(1)
    if retry:
        time.sleep(1)  # blocks: BD1008
    if forced:
        time.sleep(1)  # blocks: BD1008
    if kwargs.get("trace"):
        time.sleep(1)  # blocks: BD1008
    if kwargs.get("patient", True):
        time.sleep(1)  # blocks: BD1008


@configured
def fetch(delay=None):
    if delay:
        time.sleep(1)  # blocks: BD1008


def insist(**kwargs):
    kwargs["wait"] = True
    if kwargs.get("wait"):
        time.sleep(1)  # blocks: BD1008


def either_default(**kwargs):
    if kwargs.get("wait", False):
        return
    if kwargs.get("wait", True):
        time.sleep(1)  # blocks: BD1008


async def options(settings):
    send(forced=False)
    fetch(settings, delay=None)
    insist(wait=False)
    either_default()


async def narrowed(holder, one, two, three, four):
    if holder.ready and isinstance(holder.cache, redis.Redis):
        holder.cache.ping()  # blocks: BD1010
        holder.cache = one
        holder.cache.ping()
    holder.cache.ping()
    if not isinstance(two, redis.Redis):
        two.ping()
        return
    two.ping()  # blocks: BD1010
    assert isinstance(three, redis.Redis)
    three.ping()  # blocks: BD1010
    match four:
        case redis.Redis() as cache:
            cache.ping()  # blocks: BD1010
        case _:
            four.ping()


async def all_finished(jobs):
    first = [POOL.submit(job) for job in jobs]
    await asyncio.gather(*map(asyncio.wrap_future, first))
    [future.result() for future in first]
    second = [POOL.submit(job) for job in jobs]
    await asyncio.wait([asyncio.wrap_future(future) for future in second])
    [future.result() for future in second]
    third = [POOL.submit(job) for job in jobs]
    while not all(future.done() for future in third):
        await asyncio.sleep(0)
    [future.result() for future in third]
    fourth = [POOL.submit(job) for job in jobs]
    cf.wait(fourth)  # blocks: BD1002
    [future.result() for future in fourth]
    fifth = POOL.submit(jobs)
    await asyncio.wait_for(asyncio.wrap_future(fifth), timeout=1)
    fifth.result()


async def some_finished(jobs):
    first = [POOL.submit(job) for job in jobs]
    await asyncio.wait([asyncio.wrap_future(future) for future in first], timeout=1)
    [future.result() for future in first]  # blocks: BD1002
    second = [POOL.submit(job) for job in jobs]
    await asyncio.gather(*map(asyncio.wrap_future, first))
    [future.result() for future in second]  # blocks: BD1002
    if any(future.done() for future in second):
        [future.result() for future in second]  # blocks: BD1002


def listed():
    time.sleep(1)  # blocks: BD1008


async def lazily(items):
    await sync_to_async(list)(time.sleep(x) for x in items)
    await anyio.to_thread.run_sync(list, (time.sleep(x) for x in items))
    threading.Thread(target=list, args=((time.sleep(x) for x in items),)).start()
    await asyncio.to_thread(list, (x for x in listed()))
    await asyncio.to_thread(list, [time.sleep(x) for x in items])  # blocks: BD1008


class Worker:
    def work(self):
        self.thread = threading.current_thread()

    async def ask(self, job):
        if threading.current_thread() is not self.thread:
            POOL.submit(job).result()  # blocks: BD1002


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def in_async_code() -> bool:
    try:
        asyncio.get_running_loop()
        return True
    except RuntimeError:
        return False


def either_way(twin):
    def decorate(function):
        def wrapper(*args, **kwargs):
            chosen = twin if time.time() else function
            return chosen(*args, **kwargs)

        return wrapper

    return decorate


async def twin(): ...


@either_way(twin)
def always_awaited():
    time.sleep(1)


@either_way(twin)
def also_called():
    time.sleep(1)  # blocks: BD1008


async def dual(job):
    if running_loop() is None:
        asyncio.run(job)
    if not in_async_code():
        asyncio.run(job)
    if in_async_code():
        asyncio.run(job)  # blocks: BD1011
    await always_awaited()
    await also_called()
    also_called()
