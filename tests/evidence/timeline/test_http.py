"""Requests through each real client, to real applications, in process or on loopback."""

import pytest

from evidence_files import events, failures_of, only, values, written_text

APPS = """
import contextlib, json, threading
import aiohttp.web, django, fastapi, flask, werkzeug.serving
from django.conf import settings
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.urls import path
def make(label): return "".join(["LE", "AK", label, "7x"])
def rate():
    rates = {"USD": 1}
    return rates["EUR"]
def answer(): return {"why": "no title", "access_token": make("answer")}
def chunks(): yield from (b"a", b"b")
COOKIE = {"Set-Cookie": f"visit={make('cookie')}; Path=/"}

settings.configure(ROOT_URLCONF=__name__, SECRET_KEY="k" * 50, ALLOWED_HOSTS=["*"])
django.setup()
urlpatterns = [
    path("refuse", lambda request: JsonResponse(answer(), status=400, headers=COOKIE)),
    path("boom", lambda request: rate()),
    path("stream", lambda request: StreamingHttpResponse(chunks())),
]

wsgi = flask.Flask(__name__)
wsgi.add_url_rule("/refuse", "refuse", lambda: (answer(), 400, COOKIE), methods=["POST"])
wsgi.add_url_rule("/boom", "boom", rate)
wsgi.add_url_rule("/stream", "stream", chunks)
def guarded(role="guest"): flask.abort(403)
wsgi.add_url_rule("/guarded", "guarded", guarded)
wsgi.add_url_rule("/old", "old", lambda: flask.redirect("/stream"))

asgi = fastapi.FastAPI()
asgi.post("/refuse")(lambda: fastapi.responses.JSONResponse(answer(), 400, COOKIE))
asgi.get("/boom")(lambda: rate())
asgi.get("/stream")(lambda: fastapi.responses.StreamingResponse(chunks()))

def web():
    async def refuse(_): return aiohttp.web.json_response(answer(), status=400, headers=COOKIE)
    async def boom(request): rate()
    app = aiohttp.web.Application()
    app.add_routes([aiohttp.web.post("/refuse", refuse), aiohttp.web.get("/boom", boom)])
    return app

@contextlib.contextmanager
def served():
    server = werkzeug.serving.make_server("127.0.0.1", 0, wsgi)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}"
    server.shutdown()
"""
SUITE = """
import asyncio, logging, socket
import apps, httpx, pytest, requests
from aiohttp import test_utils
from django import test
from fastapi.testclient import TestClient
from rest_framework.test import APIClient
from apps import make
logging.disable()  # As many suites do. No exception below is known by its log line.
def url(): return f"/refuse?page=2&api_key={make('query')}"
def body(): return {"name": "ann", "password": make("body")}
def headers(): return {"Authorization": f"Token {make('header')}", "Cookie": f"id={make('sent')}"}
def web(): return {"json": body(), "headers": headers()}
def plain():
    session = requests.Session()
    session.trust_env = False
    return session
@pytest.fixture(scope="module")
def base():
    with apps.served() as address: yield address

def test_django():
    client = test.Client(raise_request_exception=False)
    response = client.post(url(), body(), content_type="application/json", headers=headers())
    client.get("/boom")
    assert False
def test_django_async():
    async def run():
        client = test.AsyncClient(raise_request_exception=False)
        made = await client.post(url(), body(), content_type="application/json", headers=headers())
        await client.get("/boom")
        return made
    response = asyncio.run(run())
    assert False
def test_drf():
    client = APIClient(raise_request_exception=False)
    response = client.post(url(), body(), format="json", headers=headers())
    client.get("/boom")
    assert False
def test_flask():
    response = apps.wsgi.test_client().post(url(), **web())
    apps.wsgi.test_client().get("/boom")
    assert False
def test_fastapi():
    client = TestClient(apps.asgi, raise_server_exceptions=False)
    response = client.post(url(), **web())
    client.get("/boom")
    assert False
def test_requests(base):
    response = plain().post(base + url(), **web())
    plain().get(base + "/boom")
    assert False
def test_httpx(base):
    response = httpx.post(base + url(), trust_env=False, **web())
    httpx.get(base + "/boom", trust_env=False)
    assert False
def test_httpx_async():
    async def run():
        transport = httpx.ASGITransport(apps.asgi, raise_app_exceptions=False)
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            made = await client.post(url(), **web())
            await client.get("/boom")
        return made
    response = asyncio.run(run())
    assert False
def test_aiohttp():
    async def run():
        async with test_utils.TestClient(test_utils.TestServer(apps.web())) as client:
            made = await client.post(url(), **web())
            await made.read()
            await client.get("/boom")
        return made
    response = asyncio.run(run())
    assert False

def test_streams(base):
    responses = [test.Client().get("/stream"), apps.wsgi.test_client().get("/stream")]
    read = [b"".join(responses[0].streaming_content), responses[1].data]
    read.append(plain().get(base + "/stream", stream=True).raw.read())
    with httpx.stream("GET", base + "/stream", trust_env=False) as response:
        read.append(response.read())
    assert False
def test_redirects(base):
    plain().get(base + "/old")
    httpx.get(base + "/old", follow_redirects=True, trust_env=False)
    assert False
def test_refused():
    with socket.socket() as closed, pytest.raises(requests.ConnectionError):
        closed.bind(("127.0.0.1", 0))
        plain().get(f"http://127.0.0.1:{closed.getsockname()[1]}/")
    assert False
def test_forms():
    client = apps.wsgi.test_client()
    client.post("/refuse", data={"password": make("form") + " é&"}, auth=("ann", make("basic")))
    test.Client().post("/refuse", {"password": make("multipart")})
    print(make("form") + " é&", make("basic"), make("multipart"))
    assert False
def test_large():
    for _ in range(3): test.Client().post("/refuse", b"x " * 5_000_000, content_type="text/plain")
    assert False
def test_guarded():
    assert apps.wsgi.test_client().get("/guarded").status_code == 200
def test_passed_on():
    TestClient(apps.asgi).get("/boom")
"""
CLIENTS = (
    *("django", "django_async", "drf", "flask", "fastapi"),
    *("requests", "httpx", "httpx_async", "aiohttp"),
)


@pytest.fixture(scope="module")
def found(module_project):
    module_project.write("apps.py", APPS)
    module_project.write("test_it.py", SUITE)
    return failures_of(module_project, module_project.pytest())


@pytest.mark.parametrize("client", CLIENTS)
def test_a_request_has_its_address_status_and_both_bodies(found, client):
    refused, boom = events(found[f"test_{client}"], "http")
    assert (refused["method"], refused["status"], boom["status"]) == ("POST", 400, 500)
    assert refused["url"].endswith("/refuse?page=2&api_key=[REDACTED]")
    assert '"ann"' in refused["request"]["body"] and "no title" in refused["response"]["body"]
    assert "authorization: [REDACTED]" in refused["request"]["headers"]
    assert "set-cookie: [REDACTED]" in refused["response"]["headers"]
    assert "error" in boom["response"]["body"].lower() or client == "aiohttp"  # It was not read.
    assert refused["path"] == "test_it.py"


@pytest.mark.parametrize("client", CLIENTS)
def test_the_exception_behind_a_500_has_its_locals(found, client):
    (error,) = events(found[f"test_{client}"], "exception")
    assert (error["class"], error["message"], error.get("count")) == ("KeyError", "'EUR'", None)
    assert values(error) == {"rates": "{'USD': 1}"}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_response_reads_as_its_status_and_body(found, client):
    shown = values(found[f"test_{client}"])["response"]
    assert "(status=400, body=" in shown and ("no title" in shown or client == "flask")


def test_no_password_in_a_url_header_cookie_or_body_is_written(found, module_project):
    assert len(events(found["test_forms"], "http")) == 2
    assert "LEAK" not in written_text(module_project)


def test_a_stream_is_left_for_the_test_to_read(found):
    document = found["test_streams"]
    assert values(document)["read"] == "[b'ab', b'ab', b'ab', b'ab']"
    assert [each["response"]["body"] for each in events(document, "http")] == [None] * 4


def test_each_redirect_is_told_once(found):
    told = [(each["status"], each.get("count")) for each in events(found["test_redirects"], "http")]
    assert told == [(302, None), (200, None)] * 2


def test_a_request_without_an_answer_has_its_error(found):
    (event,) = events(found["test_refused"], "http")
    assert (event["status"], event["error"]["class"]) == (None, "ConnectionError")


def test_a_large_body_is_cut_and_repeats_fold(found):
    (event,) = events(found["test_large"], "http")
    assert (event["count"], event["request"]["length"]) == (3, 10_000_000)
    assert len(event["request"]["body"]) == 1001


def test_an_exception_that_reaches_the_test_is_told_as_its_failure_only(found):
    document = found["test_passed_on"]
    assert document["exception"]["class"] == "KeyError" and not events(document, "exception")


def test_an_exception_that_became_a_403_has_the_view_s_locals(found):
    (error,) = events(found["test_guarded"], "exception")
    assert (error["class"], values(error, -1)) == ("Forbidden", {"role": "'guest'"})


def test_a_secret_that_is_encoded_wrapped_or_in_a_cut_body_is_not_written(project):
    source = """
        import json, httpx
        def make(label): return "".join(["LE", "AK", label, "7x"])
        def send(**options):
            transport = httpx.MockTransport(lambda request: httpx.Response(400))
            httpx.Client(transport=transport).post("http://shop/", **options)
        def test_it():
            send(params={"next": "/a?token=" + make("next")})
            send(data={"payload": json.dumps({"password": make("form")})})
            send(json={"credentials": {"p": make("cut")}, "pad": "x" * 9000})
            send(json={"token": {"value": make("wrapped")}})
            send(content=f'<input name="csrfmiddlewaretoken" value="{make("html")}">')
            assert 0
    """
    project.write("test_it.py", source)
    project.pytest()
    assert len(only(project)["timeline"]) == 5 and "LEAK" not in written_text(project)
