import asyncio
import functools
import inspect
import os
import smtplib
import subprocess
import threading
import time

import anyio
import requests
import tenacity
import tornado.ioloop
import tornado.web
import trio
from somewhere import mysterious


def retry(action, attempts=3):
    for _ in range(attempts):
        return action()


def in_thread(function):
    @functools.wraps(function)
    async def wrapper(*args):
        return await asyncio.to_thread(function, *args)

    return wrapper


def as_coroutine(function):
    async def wrapper(*args):
        return function(*args)

    return wrapper


def traced(label):
    def decorate(function):
        async def awaiting(*args):
            return await function(*args)

        def plain(*args):
            time.sleep(0.1)  # safe
            return function(*args)

        return awaiting if inspect.iscoroutinefunction(function) else plain

    return decorate


class Counted:
    def __init__(self, function):
        self.function = function

    def __call__(self, *args):
        return self.function(*args)


@in_thread
def offloaded():
    time.sleep(1)  # safe


@as_coroutine
def only_looks_async():
    time.sleep(1)  # blocks: BD1008


@traced("a")
async def already_async():
    return 1


@Counted
def counted_on_loop():
    os.system("a")  # blocks: BD1001


@Counted
def counted_elsewhere():
    os.system("b")  # safe


@tenacity.retry(stop=None)
def retried():
    requests.get("/")  # blocks: BD1007


@mysterious
def awaited_so_offloaded():
    time.sleep(1)  # safe
    return 1


def on_email(message):
    with smtplib.SMTP("mail.invalid") as server:  # blocks: BD1006
        server.send_message(message)  # blocks: BD1006


def on_nothing(message):
    return None


HANDLERS = {"email": on_email, "nothing": on_nothing}
PLUGINS = []


def plugin(function):
    PLUGINS.append(function)
    return function


@plugin
def slow_plugin():
    time.sleep(1)  # blocks: BD1008


def in_worker():
    retry(lambda: time.sleep(1))  # safe


def weight(name):
    return os.path.getsize(name)  # blocks: BD1009


async def dispatch(message, names):
    retry(lambda: requests.get("/"))  # blocks: BD1007
    await offloaded()
    await already_async()
    await awaited_so_offloaded()
    counted_on_loop()
    retried()
    HANDLERS[message.kind](message)
    for each in PLUGINS:
        each()
    threading.Thread(target=in_worker).start()
    threading.Timer(1, counted_elsewhere).start()
    run = functools.partial(subprocess.run, check=True)  # safe
    run(["ls"])  # blocks: BD1001

    def never_called():
        time.sleep(1)  # safe

    def in_pool():
        time.sleep(1)  # safe

    def called():
        nap(1)  # blocks: BD1008

    nap = time.sleep
    called()
    await anyio.to_thread.run_sync(in_pool)
    await trio.to_thread.run_sync(lambda: time.sleep(1))  # safe
    return sorted(names, key=weight)


def even(n):
    return odd(n - 1) if n else input()  # blocks: BD1008


def odd(n):
    return even(n - 1)


class Echo(asyncio.Protocol):
    def data_received(self, data):
        odd(3)

    def maintenance(self):
        time.sleep(1)  # safe


class Page(tornado.web.RequestHandler):
    def get(self):
        requests.get("/")  # blocks: BD1007


def tick():
    time.sleep(1)  # blocks: BD1008


def finished(task):
    time.sleep(1)  # blocks: BD1008


def from_thread():
    time.sleep(1)  # blocks: BD1008


def worker(loop):
    time.sleep(1)  # safe
    loop.call_soon_threadsafe(from_thread)
    asyncio.run_coroutine_threadsafe(already_async(), loop).result()  # safe


async def poll(http):
    http.get("/")  # blocks: BD1007


async def start():
    loop = asyncio.get_running_loop()
    threading.Thread(target=worker, args=(loop,)).start()
    asyncio.create_task(already_async()).add_done_callback(finished)
    loop.call_later(1, time.sleep, 1)  # blocks: BD1008
    async with trio.open_nursery() as nursery:
        nursery.start_soon(poll, requests.Session())


def main():
    tornado.ioloop.PeriodicCallback(tick, 1000).start()
    time.sleep(1)  # safe
