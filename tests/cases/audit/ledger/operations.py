import asyncio
import concurrent.futures as cf
import gzip
import http.client
import json
import multiprocessing as mp
import os
import queue
import select
import selectors
import shutil
import smtplib
import socket
import sqlite3
import ssl
import subprocess as sp
import tempfile
import threading
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path
from time import sleep as pause

import anyio
import boto3
import google.auth
import httpx
import openai
import pandas as pd
import psycopg
import pymongo
import redis
import redis.asyncio as aioredis
import requests
import stripe
import trio
from asgiref.sync import async_to_sync
from google.cloud import storage
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import AsyncSession
from sqlalchemy.orm import Session, sessionmaker

POOL = cf.ThreadPoolExecutor()
JOBS: "queue.Queue[str]" = queue.Queue()
ROOT = Path(__file__).resolve().parent
Maker = sessionmaker(create_engine("postgresql://"))


async def processes():
    with sp.Popen(["ls"], stdout=sp.PIPE) as child:
        child.poll()
        child.communicate()  # blocks: BD1001
    os.system("ls")  # blocks: BD1001
    os.waitpid(1, os.WNOHANG)
    other = await asyncio.create_subprocess_exec("ls")
    await other.wait()


async def joins():
    workers = [threading.Thread(target=pause, args=(1,)) for _ in range(3)]
    for worker in workers:
        worker.start()
        worker.join()  # blocks: BD1002
    ", ".join(["a"])
    POOL.submit(pause, 1).result()  # blocks: BD1002
    pending = {POOL.submit(pause, n): n for n in range(3)}
    cf.wait(pending)  # blocks: BD1002
    mp.Pool().map(pause, [1])  # blocks: BD1002


async def finished_futures():
    future = POOL.submit(pause, 1)
    await asyncio.wrap_future(future)
    future.result()
    polled = POOL.submit(pause, 1)
    while not polled.done():
        await asyncio.sleep(0.1)
    polled.result()
    task = asyncio.create_task(joins())
    task.result()


async def early_exit():
    future = POOL.submit(pause, 1)
    if not future.done():
        return None
    return future.result()


async def waited_futures():
    futures = [POOL.submit(pause, n) for n in range(3)]
    for future in cf.as_completed(futures):  # blocks: BD1002
        future.result()


async def primitives(ready: threading.Event, gate: threading.Semaphore, aready: asyncio.Event):
    ready.wait(5)  # blocks: BD1003
    ready.set()
    await aready.wait()
    gate.acquire()  # blocks: BD1003
    gate.acquire(False)
    JOBS.get()  # blocks: BD1003
    JOBS.get_nowait()
    JOBS.get(timeout=0)
    JOBS.put("unbounded")


async def network(sock: socket.socket):
    select.select([sock], [], [])  # blocks: BD1005
    select.select([sock], [], [], 0)
    with selectors.DefaultSelector() as selector:
        selector.select(timeout=2)  # blocks: BD1005
    socket.gethostbyname("x")  # blocks: BD1006
    with closing(socket.socket()) as probe:
        probe.connect_ex(("x", 1))  # blocks: BD1006
    await asyncio.get_running_loop().getaddrinfo("x", 1)


async def web():
    urllib.request.urlopen("x")  # blocks: BD1007
    http.client.HTTPSConnection("x").request("GET", "/")  # blocks: BD1007
    httpx.post("x")  # blocks: BD1007
    requests.Request("GET", "x")
    boto3.resource("dynamodb").Table("t").put_item(Item={})  # blocks: BD1007
    openai.OpenAI().chat.completions.create()  # blocks: BD1007
    await openai.AsyncOpenAI().chat.completions.create()
    stripe.Customer.create()  # blocks: BD1007
    await stripe.Customer.create_async()
    storage.Client().bucket("b").blob("c").upload_from_string("")  # blocks: BD1007
    credentials, _ = google.auth.default()
    credentials.refresh(None)  # blocks: BD1007
    smtplib.SMTP("x")  # blocks: BD1006


async def files():
    (ROOT / "a.json").read_text()  # blocks: BD1009
    ROOT.with_suffix(".x").name
    shutil.rmtree("x")  # blocks: BD1009
    gzip.open("x")  # blocks: BD1009
    tempfile.mkdtemp()  # blocks: BD1009
    pd.read_csv("x")  # blocks: BD1009
    ssl.create_default_context()  # blocks: BD1009
    json.loads("1")
    await anyio.Path("x").read_text()


async def stores(db: Session, adb: AsyncSession):
    sqlite3.connect("x")  # blocks: BD1010
    with ExitStack() as stack:
        connection = stack.enter_context(psycopg.connect())  # blocks: BD1010
        connection.execute("select 1")  # blocks: BD1010
    db.add(1)
    query = db.query(int).filter_by(a=1)
    query.first()  # blocks: BD1010
    await adb.commit()
    with Maker() as session:
        session.commit()  # blocks: BD1010
    pipe = redis.from_url("x").pipeline()
    pipe.incr("a")
    pipe.execute()  # blocks: BD1010
    await aioredis.from_url("x").get("a")
    pymongo.MongoClient()["db"].users.find_one()  # blocks: BD1010


async def second_loops():
    asyncio.run(files())  # blocks: BD1011
    asyncio.new_event_loop().run_until_complete(files())  # blocks: BD1011
    trio.run(files)  # blocks: BD1011
    async_to_sync(files)()  # blocks: BD1011
    asyncio.run_coroutine_threadsafe(files(), asyncio.get_running_loop()).result()  # blocks: BD1002
