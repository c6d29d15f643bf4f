import asyncio
import contextlib
import contextvars
import functools
import http.client
import importlib
import multiprocessing as mp
import os.path
import socket as net
import sqlite3
import subprocess
import threading
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from typing import ClassVar, NamedTuple, Self, cast
from urllib import request as web

import aiofiles
import httpx
import redis
import requests
from aiohttp import web as aioweb
from pydantic import BaseModel, field_validator

POOL = ThreadPoolExecutor()
LOCKS = defaultdict(threading.Lock)


class Local(threading.local):
    user = None


local = Local()


class Registry:
    _instance: ClassVar["Registry | None"] = None
    session = requests.Session()

    @classmethod
    def get(cls) -> "Registry":
        if cls._instance is None:
            cls._instance = cls()
        return cls._instance

    def lookup(self, name):
        return type(self).session.get(name)  # blocks: BD1007

    def refresh(self):
        return self.__class__.session.get("/")  # blocks: BD1007


class Builder:
    def with_retries(self) -> Self:
        return self

    def build(self):
        return httpx.Client()


class Clients(NamedTuple):
    http: httpx.Client
    ahttp: httpx.AsyncClient


class Mixin:
    async def save(self):
        self.db.commit()  # blocks: BD1010
        self.__flush()

    def __flush(self):
        os.fsync(1)  # blocks: BD1009


class Opened:
    def open(self):
        self.db = sqlite3.connect("a.db")  # safe


class Stock(Mixin, Opened):
    pass


class Proxy:
    def __init__(self):
        self._redis = redis.Redis()

    def __getattr__(self, name):
        return getattr(self._redis, name)


class Caller:
    def __init__(self):
        self._http = requests.Session()
        self._send = self._http.post

    def request(self, verb, url):
        return getattr(self._http, verb)(url)  # blocks: BD1007

    async def go(self):
        self.request("get", "/")
        self._send("/")  # blocks: BD1007


class Runner:
    def __init__(self, executor=None):
        self._executor = executor

    async def offload(self, function, *args, **kwargs):
        call = functools.partial(function, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._executor, call)

    async def inline(self, function, *args):
        return function(*args)


class Switch:
    def __init__(self, blocking):
        self.blocking = blocking

    def flip(self):
        if self.blocking:
            time.sleep(1)  # safe


class Worker(threading.Thread):
    def run(self):
        time.sleep(1)  # safe

    def stop(self):
        self.join()  # blocks: BD1002


class Order(BaseModel):
    host: str

    @field_validator("host")
    @classmethod
    def resolvable(cls, host):
        return net.gethostbyname(host)  # blocks: BD1006


class Report:
    def __str__(self):
        return "report"

    def __iter__(self):
        yield from open("report.txt")  # blocks: BD1009


class Outer:
    class Inner:
        def wait(self):
            time.sleep(1)  # blocks: BD1008


def pair():
    return requests.Session(), {}


def make_client(is_async):
    return httpx.AsyncClient() if is_async else httpx.Client()


def make_poller(delay):
    def poll():
        time.sleep(delay)  # blocks: BD1008

    return poll


def logged(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


@logged
def fetch(http):
    return http.get("/")  # blocks: BD1007


@logged
def settle(wait=True):
    if wait:
        time.sleep(1)  # safe


@logged
def ship(**options):
    dry_run = options.get("dry_run", False)
    if dry_run:
        return
    requests.post("/ship")  # safe


async def either(client: httpx.Client | httpx.AsyncClient):
    pending = client.get("/")  # safe
    return await pending


@logged
def linger(wait=False):
    if wait:
        time.sleep(1)  # safe


def patient(function):
    def wrapper(*args, **kwargs):
        kwargs["wait"] = True
        return function(*args, **kwargs)

    return wrapper


@patient
def insist(wait=False):
    if wait:
        time.sleep(1)  # blocks: BD1008


def heavy():
    time.sleep(1)  # safe


def inlined():
    time.sleep(1)  # blocks: BD1008


def lazy_lines():
    time.sleep(1)  # safe
    yield 1


@contextlib.contextmanager
def paced():
    time.sleep(1)  # blocks: BD1008
    yield


@contextlib.asynccontextmanager
async def database():
    yield sqlite3.connect("a.db")  # blocks: BD1010


async def get_http() -> requests.Session: ...


async def objects(clients: Clients, raw):
    Registry.get().lookup("a")
    Registry.get().refresh()
    Builder().with_retries().build().get("/")  # blocks: BD1007
    clients.http.get("/")  # blocks: BD1007
    asyncio.create_task(clients.ahttp.get("/"))  # safe
    Proxy().hgetall("a")  # blocks: BD1010
    Switch(blocking=False).flip()
    worker = Worker()
    worker.start()
    worker.stop()
    Order(host="a")
    Outer.Inner().wait()
    for _ in Report():
        pass
    local.user = raw  # blocks: BD1004
    with LOCKS["a"]:  # blocks: BD1003
        pass
    cast(redis.Redis, raw).ping()  # blocks: BD1010


async def functions(runner: Runner):
    session, options = pair()
    options.get("a")  # safe
    session.get("/")  # blocks: BD1007
    pending = make_client(True).get("/")  # safe
    make_client(is_async=False).get("/")  # blocks: BD1007
    make_poller(1)()
    await runner.offload(heavy)
    await runner.inline(inlined)
    await asyncio.to_thread(contextvars.copy_context().run, heavy)
    await asyncio.to_thread(list, lazy_lines())
    fetch(requests.Session())
    settle(wait=False)
    linger()
    insist()
    bool(lazy_lines())
    ship(dry_run=True)
    await asyncio.wrap_future(POOL.submit(heavy))
    with contextlib.ExitStack() as stack:
        stack.enter_context(paced())
    async with database() as db:
        db.execute("select 1")  # blocks: BD1010
    (await get_http()).get("/")  # blocks: BD1007
    if (http := requests.Session()) is not None:
        http.get("/")  # blocks: BD1007
    await asyncio.to_thread(print, requests.get("/"))  # blocks: BD1007
    return pending


async def libraries():
    import time as clock
    from subprocess import check_output as shell

    clock.sleep(1)  # blocks: BD1008
    print(f"{shell('date')}")  # blocks: BD1001
    web.urlopen(web.Request("https://a.invalid"))  # blocks: BD1007
    connection = http.client.HTTPSConnection("a.invalid")  # safe
    connection.request("GET", "/")  # blocks: BD1007
    process = mp.Process(target=heavy)
    process.join()  # blocks: BD1002
    async with aiofiles.open("a") as file:  # safe
        await file.read()  # safe
    with ProcessPoolExecutor() as pool:
        await asyncio.get_running_loop().run_in_executor(pool, heavy)
    child = subprocess.Popen(["a"], stdout=subprocess.PIPE)
    child.poll()  # safe
    child.stdout.readline()  # blocks: BD1001
    importlib.import_module("a").sleep(1)  # safe


async def setup(app: aioweb.Application):
    app["cache"] = redis.Redis()
    app["settings"] = {}


async def handler(request: aioweb.Request):
    request.app["settings"].get("a")  # safe
    return request.app["cache"].get("a")  # blocks: BD1010
