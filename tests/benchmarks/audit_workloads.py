"""The programs that audit_runtime.py times: NAME [PEER or COUNT]. Prints the CPU seconds."""

import asyncio
import contextlib
import os
import queue
import sys
import threading
import time

OPTION = sys.argv[2] if len(sys.argv) > 2 else ""


@contextlib.contextmanager
def timed():
    began = time.process_time()
    yield
    print(time.process_time() - began, flush=True)


def run(main):
    async def timed_main():
        with timed():
            await main

    asyncio.run(timed_main(), debug=OPTION == "debug")


async def switch(tasks, times, sleep=asyncio.sleep):
    async def spin():
        for _ in range(times):
            await sleep(0)

    await asyncio.gather(*(spin() for _ in range(tasks)))


def one_task():
    run(switch(1, 300_000))


def one_task_and_a_thread():
    """What the C library and the kernel charge any process that has a second thread."""
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
    one_task()


def many_tasks():
    run(switch(100, 6000))


def echo():
    async def serve(reader, writer):
        while line := await reader.readline():
            writer.write(line)
            await writer.drain()
        writer.close()

    async def talk(address):
        reader, writer = await asyncio.open_connection(*address)
        for _ in range(1500):
            writer.write(b"x" * 99 + b"\n")
            await reader.readline()
        writer.close()

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
            await asyncio.gather(*(talk(server.sockets[0].getsockname()) for _ in range(10)))

    run(main())


def locks():
    def work():
        lock = threading.Lock()
        for _ in range(1_500_000):
            lock.acquire()
            lock.release()
            with lock:
                pass

    run(asyncio.to_thread(work))


def queues():
    def work():
        items = queue.Queue()
        for _ in range(200_000):
            items.put(1)
            items.get()

    run(asyncio.to_thread(work))


def file_status():
    with timed():
        for _ in range(200_000):
            os.stat(".")


def uvloop_tasks():
    import uvloop

    with timed():
        uvloop.run(switch(100, 15_000))


def trio_tasks():
    import trio

    async def spin():
        for _ in range(1000):
            await trio.sleep(0)

    async def main():
        async with trio.open_nursery() as nursery:
            for _ in range(100):
                nursery.start_soon(spin)

    with timed():
        trio.run(main)


def gevent_tasks():
    import gevent

    def spin():
        for _ in range(5000):
            gevent.sleep(0)

    with timed():
        gevent.joinall([gevent.spawn(spin) for _ in range(100)])


def operations():
    async def main():
        for number in range(int(OPTION)):
            os.stat(".")
            if number % 100 == 0:
                await asyncio.sleep(0)

    run(main())


def idle():
    run(asyncio.sleep(5))


if OPTION == "blockbuster":
    from blockbuster import BlockBuster

    blocker = BlockBuster()
    blocker.activate()
    blocker.functions["io.TextIOWrapper.write"].deactivate()  # We print on the loop.
    blocker.functions["io.BufferedWriter.write"].deactivate()
globals()[sys.argv[1]]()
