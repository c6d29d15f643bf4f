import sys

import pytest
from audit_sessions import PLANTS, by_mark, events, marks, sessions, true_durations

SERVICE = """
from time import sleep
import asyncio, os, sqlite3, threading
import fastapi, requests
from plants import burn, timed

app = fastapi.FastAPI()
lock = threading.Lock()
SLOW = "with recursive c(x) as (select 1 union all select x + 1 from c where x < 3000000) "
db = sqlite3.connect(":memory:", check_same_thread=False)

def nap():
    with timed("sleep"):
        sleep(0.4)  # at: sleep

def fetch(url):
    with timed("http"):
        requests.get(url, timeout=20)  # at: http

def price():
    fetch(os.environ["UPSTREAM"])

def contend():
    with timed("lock"):
        with lock:  # at: lock
            pass

def query():
    with timed("sqlite"):
        db.execute(SLOW + "select max(x) from c").fetchall()  # at: sqlite

def compute():
    with timed("burn"):
        burn(0.4)

def take_lock():
    lock.acquire(blocking=False)
    threading.Timer(0.4, lock.release).start()

@app.get("/ready")
async def ready():
    return os.getpid()
"""
ENDPOINT = """
@app.get("/{name}")
async def serve_{name}():
    {before}
    {call}
"""
FAULTS = ("nap", "price", "contend", "query", "compute")
LOAD = """
import http.server, os, socket, subprocess, sys, threading, time, urllib.request

class Upstream(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.4)
        self.send_response(204)
        self.end_headers()

upstream = http.server.HTTPServer(("127.0.0.1", 0), Upstream)
threading.Thread(target=upstream.serve_forever, daemon=True).start()
os.environ.update(UPSTREAM=f"http://127.0.0.1:{upstream.server_port}", no_proxy="*")
listener = socket.create_server(("127.0.0.1", 0))
get = lambda path: urllib.request.urlopen(
    f"http://127.0.0.1:{listener.getsockname()[1]}/{path}", timeout=30
).read()
options = ["--workers", "2", "--fd", str(listener.fileno()), "--timeout-worker-healthcheck", "60"]
server = subprocess.Popen(
    [sys.executable, "-m", "uvicorn", "service:app", "--no-access-log", *options],
    pass_fds=[listener.fileno()],
)
try:
    workers, deadline = set(), time.monotonic() + 30
    while len(workers) < 2 and time.monotonic() < deadline:
        workers.add(get("ready"))
        time.sleep(0.02)
    for path in sys.argv[1:]:
        get(path)
finally:
    server.terminate()
    server.wait(30)
"""


def audit_service(project, call, **settings):
    endpoints = (
        ENDPOINT.format(name=x, before="take_lock()" * (x == "contend"), call=call.format(x))
        for x in FAULTS
    )
    project.write("plants.py", PLANTS)
    project.write("service.py", SERVICE + "".join(endpoints))
    project.write("load.py", LOAD)
    return project.cli("audit", "runtime", "--", sys.executable, "load.py", *FAULTS, **settings)


def test_planted_faults_under_two_workers(project):
    done = audit_service(project, "{}()")

    assert done.code == 1, done.text
    found = {name: each for name, [each] in by_mark(project, done.data["findings"]).items()}
    assert {name: (x["rule_id"], x["correlation"]) for name, x in found.items()} == {
        "sleep": ("BD1008", "confirmed"),
        "http": ("BD1007", "confirmed"),
        "lock": ("BD1003", "confirmed"),
        "sqlite": ("BD1010", "confirmed"),
        "burn": ("BD1012", "runtime_only"),
    }
    assert {name: [x["observed"]["worst_ms"]] for name, x in found.items()} == {
        name: pytest.approx(took, rel=0.2) for name, took in true_durations(done.err).items()
    }
    assert {finding["execution_context"] for finding in found.values()} == {"request"}
    assert [each[-1].get("watchdog") for each in sessions(project)].count("active") == 2
    assert done.data["runtime"]["gaps"] == []


def test_the_same_calls_in_threads_report_nothing(project):
    done = audit_service(project, "await asyncio.to_thread({})")

    assert len(true_durations(done.err)) == len(FAULTS)
    assert (done.code, done.data["findings"], done.data["runtime"]["stalls"]) == (0, [], 0)


FRAMEWORKS = """
import asyncio, contextlib, time
import aiohttp, aiohttp.web, django, fastapi, httpx
from django.conf import settings
from starlette.testclient import TestClient

@contextlib.asynccontextmanager
async def lifespan(app):
    time.sleep(1e-6)  # at: boot of fastapi
    yield

class Plain:
    def __init__(self, app):
        self.app = app

    async def __call__(self, scope, receive, send):
        time.sleep(1e-6)  # at: middleware in plain ASGI
        await self.app(scope, receive, send)

api = fastapi.FastAPI(lifespan=lifespan)
api.add_middleware(Plain)

@api.middleware("http")
async def around(request, call_next):
    response = await call_next(request)
    time.sleep(1e-6)  # at: middleware of fastapi
    return response

async def child():
    time.sleep(1e-6)  # at: request in a task of its own

async def afterwards():
    time.sleep(1e-6)  # at: job of fastapi

@api.get("/")
async def index(tasks: fastapi.BackgroundTasks):
    time.sleep(1e-6)  # at: request of fastapi
    await asyncio.gather(child())
    tasks.add_task(afterwards)

@api.websocket("/ws")
async def talk(socket: fastapi.WebSocket):
    await socket.accept()
    time.sleep(1e-6)  # at: websocket of fastapi
    await socket.send_text("bye")

with TestClient(api) as client:
    client.get("/")
    with client.websocket_connect("/ws") as socket:
        socket.receive_text()

settings.configure(ROOT_URLCONF=__name__, MIDDLEWARE=[f"{__name__}.outer"], ALLOWED_HOSTS=["*"])
import django.core.asgi, django.http, django.urls, django.utils.decorators

@django.utils.decorators.async_only_middleware
def outer(get_response):
    async def middleware(request):
        time.sleep(1e-6)  # at: middleware of django
        return await get_response(request)
    return middleware

async def view(request):
    time.sleep(1e-6)  # at: view of django
    return django.http.HttpResponse()

urlpatterns = [django.urls.path("", view)]
site = httpx.AsyncClient(transport=httpx.ASGITransport(django.core.asgi.get_asgi_application()))

@aiohttp.web.middleware
async def guard(request, handler):
    time.sleep(1e-6)  # at: middleware of aiohttp
    return await handler(request)

async def page(request):
    time.sleep(1e-6)  # at: request of aiohttp
    await child()
    return aiohttp.web.Response()

async def feed(request):
    socket = aiohttp.web.WebSocketResponse()
    await socket.prepare(request)
    time.sleep(1e-6)  # at: websocket of aiohttp
    return socket

def later():
    time.sleep(1e-6)  # at: callback of the loop

async def main():
    asyncio.get_running_loop().call_soon(later)
    await asyncio.create_task(site.get("http://in-process/"))
    app = aiohttp.web.Application(middlewares=[guard])
    app.add_routes([aiohttp.web.get("/", page), aiohttp.web.get("/ws", feed)])
    runner = aiohttp.web.AppRunner(app)
    await runner.setup()
    await aiohttp.web.TCPSite(runner, "127.0.0.1", 0).start()
    async with aiohttp.ClientSession("http://%s:%s" % runner.addresses[0]) as session:
        await session.get("/")
        async with session.ws_connect("/ws") as socket:
            await socket.receive()
    await runner.cleanup()
    time.sleep(1e-6)  # at: unknown task

asyncio.run(main())
"""


def test_each_task_has_its_own_context(project):
    project.write("main.py", FRAMEWORKS)
    done = project.python("main.py", AUDIT=1)
    assert done.code == 0, done.text

    sleeps = [x for x in events(project, "operation_completed") if x["operation"] == "time.sleep"]
    contexts = {
        name: {x["context"] for x in seen} for name, seen in by_mark(project, sleeps).items()
    }
    assert contexts == {name: {name.split()[0]} for name in marks(project).values()}
