import abc
import asyncio
import contextlib
import dataclasses
import enum
import functools
import threading
import time
import typing as t

import anyio
import attrs
import fastapi
import pydantic
import redis
import requests
import tenacity
import trio
from asgiref.sync import sync_to_async
from django.db import models
from starlette.concurrency import run_in_threadpool

if t.TYPE_CHECKING:
    from requests import Session as Http

T = t.TypeVar("T")
app = fastapi.FastAPI()
current = threading.local()
Cache = t.Annotated[redis.Redis, fastapi.Depends()]


@dataclasses.dataclass
class Rates:
    http: "Http" = dataclasses.field(default_factory=requests.Session)

    def __post_init__(self):
        self.http.head("x")  # blocks: BD1007

    def __getitem__(self, currency):
        return self.http.get(currency)  # blocks: BD1007

    def __contains__(self, currency):
        return self.http.options(currency)  # blocks: BD1007

    @functools.cached_property
    def table(self):
        return self.http.get("all")  # blocks: BD1007

    @property
    def base(self):
        return "EUR"

    @base.setter
    def base(self, value):
        self.http.put(value)  # blocks: BD1007


@attrs.define
class Quota:
    cache: redis.Redis | None

    def left(self):
        if (cache := self.cache) is not None:
            cache.get("left")  # blocks: BD1010


class Order(pydantic.BaseModel):
    @pydantic.field_validator("vat")
    @classmethod
    def known(cls, value):
        return requests.get(value)  # blocks: BD1007


class Invoice(models.Model):
    pass


class Holder(t.Generic[T]):
    def __init__(self, item: T):
        self.item = item


class Sender(abc.ABC):
    def notify(self):
        self.deliver()

    @abc.abstractmethod
    def deliver(self): ...


class Quiet(Sender):
    def deliver(self):
        pass


class Slow(Sender):
    def deliver(self):
        time.sleep(1)


class Mode(enum.Enum):
    LOCAL = 1
    REMOTE = 2


def load(mode):
    if mode is Mode.REMOTE:
        requests.get("x")


def store(kind="memory"):
    match kind:
        case "memory":
            pass
        case _:
            requests.post("x")


def export(kind):
    if kind in ("s3", "gcs"):
        requests.put("x")


@tenacity.retry(stop=3)
def flaky():
    requests.delete("x")  # blocks: BD1007


@contextlib.contextmanager
def throttled():
    try:
        yield requests.Session()
    finally:
        time.sleep(1)  # blocks: BD1008


def in_thread(function):
    @functools.wraps(function)
    async def wrapper(*args):
        return await asyncio.get_running_loop().run_in_executor(None, lambda: function(*args))

    return wrapper


@in_thread
def offloaded():
    time.sleep(1)


def by_email():
    time.sleep(1)  # blocks: BD1008


CHANNELS = {"email": by_email}


@app.post("/orders")
async def create(cache: Cache, tasks: fastapi.BackgroundTasks, channel: str):
    cache.set("a", 1)  # blocks: BD1010
    tasks.add_task(time.sleep, 1)
    rates = Rates()
    rates["USD"], "USD" in rates, rates.table
    rates.base = "USD"
    Quota(None).left
    Order(vat="x")
    Quiet().notify()
    load(Mode.LOCAL)
    store()
    export("disk")
    flaky()
    with throttled() as http:
        http.get("x")  # blocks: BD1007
    await offloaded()
    CHANNELS[channel]()
    Holder(requests.Session()).item.get("x")  # blocks: BD1007
    t.cast(redis.Redis, app.state.cache).ping()  # blocks: BD1010
    current.user = channel  # blocks: BD1004


@app.get("/plain")
def plain():
    time.sleep(1)


async def quota(limits: dict[str, Quota]):
    for _, limit in limits.items():
        limit.left()


async def orm():
    Invoice.objects.filter(a=1).first()  # blocks: BD1010
    await Invoice.objects.filter(a=1).afirst()
    for _ in Invoice.objects.all():  # blocks: BD1010
        pass
    async for _ in Invoice.objects.all():
        pass
    await sync_to_async(list)(Invoice.objects.all())
    Invoice().save()  # blocks: BD1010


async def elsewhere(urls):
    await run_in_threadpool(requests.get, "x")
    await trio.to_thread.run_sync(functools.partial(time.sleep, 1))
    await anyio.to_thread.run_sync(lambda: time.sleep(1))
    threading.Timer(1, plain).start()
    await asyncio.to_thread(list, (requests.get(url) for url in urls))
    pages = (requests.get(url) for url in urls)
    await asyncio.get_running_loop().run_in_executor(None, sorted, pages)


async def here(urls):
    any(requests.get(url) for url in urls)  # blocks: BD1007
    pages = (requests.get(url) for url in urls)  # blocks: BD1007
    for _ in pages:
        pass
    await asyncio.to_thread(print, requests.get("x"))  # blocks: BD1007
    list(map(requests.get, urls))  # blocks: BD1007
    sorted(urls, key=lambda url: requests.head(url))  # blocks: BD1007


class Wire(asyncio.DatagramProtocol):
    def datagram_received(self, data, address):
        time.sleep(1)  # blocks: BD1008

    def helper_for_threads(self):
        time.sleep(1)


class Bridge:
    def __init__(self):
        self.loop = asyncio.get_running_loop()
        self.loop_thread = threading.get_ident()
        self.loop.add_signal_handler(1, self.reload)

    def reload(self):
        time.sleep(1)  # blocks: BD1008

    def call(self, job):
        if threading.get_ident() == self.loop_thread:
            return self.loop.create_task(job)
        return asyncio.run_coroutine_threadsafe(job, self.loop).result()

    def run(self, job):
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return asyncio.run(job)
        return asyncio.ensure_future(job)

    async def use(self):
        self.call(orm())
        self.run(orm())
