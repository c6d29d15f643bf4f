import gc
import re
import shutil
import sys

import pytest

from sandbox import CASES

SLEEPER = "import time\nasync def tick():\n    time.sleep(1)\n"


def by_symbol(report):
    return {finding.symbol: finding for finding in report.findings}


@pytest.mark.parametrize("package", sorted(path.name for path in (CASES / "audit").iterdir()))
def test_exactly_the_labelled_lines_are_found(project, run_audit, package):
    shutil.copytree(CASES / "audit" / package, project.root / package)
    labelled = [
        (path.relative_to(project.root).as_posix(), number, label[1])
        for path in project.root.rglob("*.py")
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (label := re.search(r"# blocks: (\w+)", line))
    ]
    found = [(x.location.path, x.location.line, x.rule_id) for x in run_audit().findings]
    assert len(labelled) > 20
    assert sorted(found) == sorted(labelled)


def test_one_finding_has_the_shortest_chain_and_counts_the_other_callers(project, run_audit):
    project.write(
        "app.py",
        """
        import time
        def nap(): time.sleep(1)
        def detour(): nap()
        async def far(): detour()
        async def near(): nap()
        async def also_far(): detour()
        def off_the_loop(): nap()
        """,
    )
    (finding,) = run_audit().findings
    assert [(link.symbol, link.line) for link in finding.evidence] == [("near", 5), ("nap", 2)]
    assert (finding.other_callers, finding.confidence) == (2, "high")
    assert "asyncio.sleep" in finding.remediation


def test_contexts_and_their_severities(project, run_audit):
    project.write(
        "app/views.py",
        """
        import time, tornado.websocket, aiohttp.web, fastapi, click
        from starlette.middleware.base import BaseHTTPMiddleware
        app = fastapi.FastAPI()
        from .service import connect, serve
        class Timing(BaseHTTPMiddleware):
            @app.get("/")
            async def dispatch(self): time.sleep(1)
        class Chat(tornado.websocket.WebSocketHandler):
            def on_message(self): time.sleep(1)
        @app.get("/")
        async def routed():
            time.sleep(1)
            await serve()
        async def registered(request): time.sleep(1)
        aiohttp.web.Application().router.add_get("/", registered)
        async def by_path(): time.sleep(1)
        @app.on_event("startup")
        def warm(): time.sleep(1)
        @app.on_event("startup")
        async def boot(): await connect()
        @click.command()
        async def command(): time.sleep(1)
        """,
    )
    project.write(
        "app/service.py",
        """
        import time
        async def serve(): time.sleep(1)
        async def connect(): time.sleep(1)
        async def lonely(): time.sleep(1)
        def shared(): time.sleep(1)
        def between(): shared()
        async def user(): between()
        """,
    )
    project.write(
        "tests/test_service.py",
        """
        import time
        from app.service import lonely, shared
        async def test_it():
            await lonely()
            shared()
            time.sleep(1)
        """,
    )
    graded = {x.symbol: (x.execution_context, x.severity) for x in run_audit().findings}
    assert graded == {
        "Timing.dispatch": ("middleware", "high"),
        "Chat.on_message": ("websocket", "high"),
        "routed": ("request", "high"),
        "registered": ("request", "high"),
        "serve": ("request", "high"),
        "by_path": ("view", "high"),
        "lonely": ("unknown", "high"),
        "shared": ("unknown", "high"),
        "warm": ("boot", "medium"),
        "connect": ("boot", "medium"),
        "command": ("command", "medium"),
        "test_it": ("test", "medium"),
    }


def test_doubt_lowers_confidence_and_the_unknown_is_counted(project, run_audit):
    project.write(
        "app.py",
        """
        import requests, threading
        state = threading.local()
        async def inferred(http): http.get("/")
        async def unknown(session, time): session.commit(); time.sleep(1)
        async def write(): state.user = 1
        async def read(): return state.user
        inferred(requests.Session())
        """,
    )
    report = run_audit()
    graded = {x.symbol: (x.severity, x.confidence) for x in report.findings}
    assert graded == {
        "inferred": ("high", "medium"),
        "write": ("high", "high"),
        "read": ("medium", "high"),
    }
    assert (report.coverage.calls_on_loop, report.coverage.calls_unresolved) == (3, 2)


@pytest.mark.parametrize(
    ("call", "status"),
    [
        ("time.sleep(1)", "FAIL"),
        ("socket.getfqdn()", "REVIEW"),
        ("open('a')", "PASS_WITH_WARNINGS"),
        ("time.time()", "NO_FINDINGS"),
    ],
)
def test_status(project, run_audit, call, status):
    project.write("app.py", f"import socket, time\nasync def f(): {call}")
    assert run_audit().status == status


def test_a_path_is_audited_through_the_helpers_outside_it(project, run_audit):
    project.write("api/a.py", "from lib import nap\nasync def get(): nap()")
    project.write("lib.py", SLEEPER + "def nap(): time.sleep(1)")
    assert list(by_symbol(run_audit("api"))) == ["nap"]


def test_any_number_of_helpers(project, run_audit):
    helpers = "".join(f"def f{n}(): f{n + 1}()\n" for n in range(3000))
    project.write("app.py", f"{helpers}def f3000(): input()\nasync def start(): f0()")
    (finding,) = run_audit().findings
    assert len(finding.evidence) == 3002


def test_code_that_leads_back_to_itself_ends(project, run_audit):
    project.write("a.py", "from b import *\nfrom b import x, B\nclass A(B): pass")
    project.write("b.py", "from a import *\nfrom a import x, A\nclass B(A): pass")
    rebound = "    q = q if q.a else q.b(q, q)\n" * 500
    project.write(
        "c.py",
        "from a import *\nimport functools\n"
        "def grow(f): return grow(lambda: f()), grow(functools.partial(f, f)), f()\n"
        f"async def start(q):\n{rebound}    x(); missing(); A().go(); grow(input)\n",
    )
    assert {finding.operation for finding in run_audit().findings} == {"input"}


def test_bad_files_are_listed_and_the_rest_is_analysed(project, run_audit):
    project.write("good.py", SLEEPER)
    project.write("broken.py", "x = 1\ndef (")
    project.write("deep.py", "x = a" + ".b()" * 1100)
    project.write("deeper.py", "x = a" + ".b()" * 2500)
    project.write("huge.py", "#" * 4_000_001)
    (project.root / "dangling.py").symlink_to("nowhere")
    report = run_audit()
    assert [(error.path, error.kind, error.line) for error in report.errors] == [
        ("broken.py", "syntax", 2),
        ("dangling.py", "unreadable", None),
        ("deep.py", "too_deep", None),
        ("deeper.py", "too_deep", None),
        ("huge.py", "too_large", None),
    ]
    assert (len(report.findings), report.coverage.files_failed) == (1, 5)


@pytest.mark.parametrize(
    ("header", "encoding", "newline"),
    [("#", "utf-8-sig", "\r\n"), ("# coding: latin-1", "latin-1", "\n"), ("#\f", "utf-8", "\r")],
)
def test_files_as_editors_save_them(project, run_audit, header, encoding, newline):
    text = f"{header}\nasync def café():\n    é = input()\n    input()  # bulldogger: disable BD1008 -- é\n"  # noqa: E501
    (project.root / "é a.py").write_text(text, encoding=encoding, newline=newline)
    report = run_audit()
    (finding,) = report.findings
    assert (finding.location.line, finding.location.column) == (3, 9)
    assert finding.evidence[0].source == "é = input()"
    assert report.suppressed[0].suppression.reason == "é"


@pytest.mark.parametrize(
    ("path", "context"),
    [("tests/views.py", "test"), ("shop_tests.py", "test"), ("contest.py", "unknown")],
)
def test_a_test_file_is_known_by_its_path(project, run_audit, path, context):
    project.write(path, SLEEPER)
    assert [finding.execution_context for finding in run_audit().findings] == [context]


def test_the_interpreter_is_left_as_it_was(project, run_audit):
    project.write("app.py", SLEEPER)
    limit, frozen = sys.getrecursionlimit(), gc.get_freeze_count()
    assert run_audit().findings
    assert (gc.isenabled(), sys.getrecursionlimit()) == (True, limit)
    assert gc.get_freeze_count() <= frozen
