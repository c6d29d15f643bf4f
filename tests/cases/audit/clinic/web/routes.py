import asyncio
import contextlib
import threading
import time

import clinic.db.engine
import httpx
import openai
from clinic import AsyncSessionLocal, PatientRepo, SessionDep, cache, mongo, transaction
from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from ..db import engine as storage
from ..db.repos import Lazy, Secure

router = APIRouter()
_context = threading.local()
llm = openai.OpenAI()
allm = openai.AsyncOpenAI()


@contextlib.asynccontextmanager
async def lifespan(app: FastAPI):
    app.state.http = httpx.Client()
    time.sleep(1)  # blocks: BD1008
    yield


app = FastAPI(lifespan=lifespan)


@router.get("/patients")
async def patients(session: SessionDep, request: Request):
    session.execute("select 1")  # blocks: BD1010
    request.app.state.http.get("/")  # blocks: BD1007
    repo = PatientRepo(session)
    repo.add(None)
    PatientRepo.warmed().ping("/")
    return repo.by_name("ann")


@router.post("/visits")
async def visits(session=Depends(storage.get_session)):
    session.flush()  # blocks: BD1010
    with transaction() as other:
        other.scalar("select 1")  # blocks: BD1010
    async with AsyncSessionLocal() as third:
        await third.execute("select 1")  # safe
    with clinic.db.engine.warehouse().cursor() as cursor:
        cursor.execute("select 1")  # blocks: BD1010
    pipe = cache().pipeline()  # safe
    pipe.incr("visits").expire("visits", 5)  # safe
    pipe.execute()  # blocks: BD1010
    mongo.clinic["visits"].insert_one({})  # blocks: BD1010
    return [row for row in storage.rows("a.db")]


@router.get("/export")
async def export():
    await run_in_threadpool(time.sleep, 1)  # safe
    return StreamingResponse(storage.export_lines("a.csv"))


@router.get("/summary")
async def summary():
    await allm.chat.completions.create()  # safe
    return llm.chat.completions.create()  # blocks: BD1007


@app.middleware("http")
async def remember(request, call_next):
    setattr(_context, "user", request.user)  # blocks: BD1004
    return await call_next(request)


async def whoami():
    return getattr(_context, "user", None)  # blocks: BD1004


async def lazily():
    Secure()
    with Lazy() as lazy:
        lazy.level = 3
        lazy.fetch(lazy["key"])
        lazy()


async def rebinding(pool):
    client = httpx.Client()
    client = pool.get("client")
    client.get("/")  # safe
    if isinstance(pool, httpx.Client):
        pool.get("/")  # blocks: BD1007
    open = asyncio.open_connection
    return open("host", 80)  # safe
