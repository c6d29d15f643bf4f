import asyncio
import fcntl
import os
import queue
import selectors
import socket
import subprocess
import sys
import threading
import time
import typing
from concurrent import futures
from pathlib import Path

DEBUG = False
MODE = "fast"
verbose = False
SPOOL = Path(__file__).parent / "spool"

try:
    from urllib.request import urlopen
except ImportError:
    urlopen = None


def pace(wait=False):
    if wait:
        time.sleep(1)  # safe


def drain(*, wait: bool = False):
    if not wait:
        return
    time.sleep(1)  # blocks: BD1008


def take(jobs: queue.Queue, block):
    return jobs.get(block=block)  # safe


def run_sync(coroutine):
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return asyncio.run(coroutine)  # safe
    return asyncio.ensure_future(coroutine)


def run_somehow(coroutine):
    loop = asyncio.get_event_loop()
    if loop.is_running():
        return loop.create_task(coroutine)
    return loop.run_until_complete(coroutine)  # safe


def run_anyway(coroutine):
    return asyncio.new_event_loop().run_until_complete(coroutine)  # blocks: BD1011


async def branches(jobs):
    if DEBUG:
        time.sleep(1)  # safe
    if False or MODE == "slow":
        time.sleep(1)  # safe
    if MODE in ("slow", "slower"):
        time.sleep(1)  # safe
    if typing.TYPE_CHECKING:
        time.sleep(1)  # safe
    while 0:
        time.sleep(1)  # safe
    if verbose:
        time.sleep(1)  # blocks: BD1008
    if sys.argv and not DEBUG:
        urlopen("https://relay.invalid").read()  # blocks: BD1007
    retried = False
    for _ in range(3):
        if retried:
            time.sleep(1)  # blocks: BD1008
        retried = True
    pace()
    pace(False)
    drain(wait=True)
    take(jobs, False)
    run_sync(run_somehow(run_anyway(None)))
    return
    time.sleep(1)  # safe


class Wire:
    def __init__(self):
        self.quick = socket.socket()
        self.quick.setblocking(False)
        self.slow = socket.socket()
        self.outbox = queue.Queue()
        self.window = queue.Queue(maxsize=8)
        self.ready = threading.Event()
        self.workers = []
        self.log = open("wire.log", "a")  # safe

    def spawn(self):
        self.workers.append(threading.Thread(target=time.sleep, args=(1,)))

    async def flags(self, selector: selectors.DefaultSelector, lock: threading.Lock):
        self.quick.recv(1)  # safe
        self.slow.recv(1, socket.MSG_DONTWAIT)  # safe
        self.slow.recv(1)  # blocks: BD1006
        self.outbox.put(1)  # safe
        self.window.put(1)  # blocks: BD1003
        self.window.put(1, False)  # safe
        while not self.outbox.empty():
            self.outbox.get()  # safe
        self.ready.set()  # safe
        self.ready.wait(0)  # safe
        self.ready.wait(timeout=5)  # blocks: BD1003
        lock.acquire(False)  # safe
        selector.select(timeout=0)  # safe
        selector.select()  # blocks: BD1005
        os.waitpid(-1, os.WNOHANG)  # safe
        fcntl.flock(1, fcntl.LOCK_EX | fcntl.LOCK_NB)  # safe
        self.log.write("x")  # blocks: BD1009
        for worker in self.workers:
            worker.join()  # blocks: BD1002


async def results(pool: futures.ThreadPoolExecutor, names):
    pending = [pool.submit(str, name) for name in names]
    if pending[0].done():
        pass
    one = pool.submit(str)
    if one.done():
        one.result()  # safe
    two = pool.submit(str)
    await asyncio.wrap_future(two)
    two.result()  # safe
    task = asyncio.create_task(asyncio.sleep(1))
    task.result()  # safe
    pool.shutdown(wait=False)  # safe
    return [each.result() for each in pending]  # blocks: BD1002


async def children():
    child = await asyncio.create_subprocess_exec("ls")
    await child.wait()  # safe
    with subprocess.Popen(["ls"]) as other:
        other.communicate()  # blocks: BD1001
    with (SPOOL / "a").open() as file:  # blocks: BD1009
        return file.read()
