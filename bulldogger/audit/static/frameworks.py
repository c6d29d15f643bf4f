"""What libraries do with the project's functions. Names are patterns, as in operations.toml."""

from typing import NamedTuple

from bulldogger.audit.static.summary import ENTRIES

LOOP = "asyncio.AbstractEventLoop"
LOOP_THREAD = f"{LOOP}._thread_id"  # The thread that runs the loop, or its id.
THREAD_LOCAL = "threading.local"
_STATE = "starlette.datastructures.State"
PROTOCOL = "typing.Protocol"

# Objects whose attributes are whatever the project stores on them.
NAMESPACES = (THREAD_LOCAL, _STATE)

ALIASES = {
    "typing_extensions.Protocol": PROTOCOL,
    "{fastapi.{APIRouter,routing.APIRouter},starlette.applications.Starlette}": "fastapi.FastAPI",
    "{starlette.requests.Request,fastapi.requests.Request}": "fastapi.Request",
    "fastapi.{Request,WebSocket}.app": "fastapi.FastAPI",
    "fastapi.{FastAPI,Request,WebSocket}.state": _STATE,
    "aiohttp.web.{Request,View.request}.app": "aiohttp.web.Application",
    f"aiohttp.web.Application.{ENTRIES}": _STATE,
    "aiohttp.web.Application.router": "aiohttp.web.UrlDispatcher",
}
RETURNS = {"functools.wraps": "functools.update_wrapper"}

MODEL = "pydantic.BaseModel"
VALIDATORS = "pydantic.{field_,model_,root_,}validator"
PARTIAL = "functools.partial"
IS_RUNNING = f"{LOOP}.is_running"
THIS_THREAD = ("threading.get_ident", "threading.current_thread")
ENTERS = "contextlib.{,Async}ExitStack.enter_context"
CALLS_AT_ONCE = "contextvars.Context.run"
COROUTINE_TESTS = "{asyncio,inspect,asgiref.sync}.iscoroutinefunction"
UNBOUNDED_BY_DEFAULT = "{queue,multiprocessing}.Queue"

# These give what their function gives: the keyword under which they take it.
PROVIDERS = {
    "fastapi.{Depends,Security}": "dependency",
    "{dataclasses.field,pydantic.{Field,PrivateAttr}}": "default_factory",
    "{attrs.field,attr.ib}": "factory",
}

# These give what they take: a decorated function still runs where it is called.
TRANSPARENT = (
    "{staticmethod,classmethod,functools.{update_wrapper,lru_cache,cache,singledispatch},"
    "contextlib.{{,async}contextmanager,closing,nullcontext},"
    "abc.abstractmethod,typing{,_extensions}.{override,final},"
    "tenacity.retry,backoff.on_{exception,predicate},cachetools.cached{,method}}"
)

# Decorators after which a function runs in some other thread.
OFFLOADING = (
    "{asgiref.sync.{sync_to_async,SyncToAsync},channels.db.database_sync_to_async,"
    "tornado.concurrent.run_on_executor,asyncer.asyncify,aiofiles.{os,ospath}.wrap,"
    "aiomisc.threaded,wrapt_timeout_decorator.timeout,huey.{Redis,Sqlite}Huey.task}"
)

# Decorators that make a coroutine of a plain function.
MAKES_COROUTINE = "{tornado.gen,asyncio,types}.coroutine"

# These have the loop run a function: its position. What follows it are its arguments.
SCHEDULERS = {
    f"{LOOP}.{{call_soon,call_soon_threadsafe,set_exception_handler}}": 0,
    f"{LOOP}.{{call_later,call_at,add_reader,add_writer,add_signal_handler}}": 1,
    "asyncio.{Future.add_done_callback,start_server,start_unix_server}": 0,
    "{trio,anyio}.from_thread.run_sync": 0,
    "{trio.Nursery,anyio.abc.TaskGroup}.{start_soon,start}": 0,
    "trio.lowlevel.TrioToken.run_sync_soon": 0,
    "tornado.ioloop.{PeriodicCallback,IOLoop.{add_callback,spawn_callback}}": 0,
    "tornado.ioloop.IOLoop.{call_later,call_at,add_timeout,add_handler,add_future}": 1,
}


class CodeRole(NamedTuple):
    context: str
    # The plain methods that the loop calls; for a decorator or registration, `*` if it calls it.
    on_loop: str = ""


_VERBS = "get,post,put,patch,delete,head,options"
_HANDLER = f"{_VERBS},prepare,initialize,on_finish,get_current_user,write_error,data_received"
_PROTOCOL = (
    "connection_made,connection_lost,data_received,eof_received,datagram_received,error_received,"
    "pause_writing,resume_writing,get_buffer,buffer_updated,pipe_data_received,"
    "pipe_connection_lost,process_exited"
)

BASES = {
    "asyncio.{,protocols.}{,Base,Buffered,Datagram,Subprocess}Protocol": CodeRole(
        "callback", _PROTOCOL
    ),
    "tornado.web.{Request,StaticFile}Handler": CodeRole("request", _HANDLER),
    "tornado.websocket.WebSocketHandler": CodeRole(
        "websocket", f"{_HANDLER},open,on_message,on_close,on_ping,on_pong,check_origin"
    ),
    "{starlette.endpoints.HTTPEndpoint,aiohttp.web.View}": CodeRole("request"),
    "starlette.endpoints.WebSocketEndpoint": CodeRole("websocket"),
    "{starlette,fastapi}.middleware.base.BaseHTTPMiddleware": CodeRole("middleware"),
    "{django.utils.deprecation.MiddlewareMixin,channels.middleware.BaseMiddleware}": CodeRole(
        "middleware"
    ),
    "django.views.{,generic.,generic.base.}{,Template,List,Detail,Form,Redirect}View": CodeRole(
        "view"
    ),
    "channels.generic.websocket.Async{,Json}WebsocketConsumer": CodeRole("websocket"),
    "django.core.management.{,base.}BaseCommand": CodeRole("command"),
    "cmd.Cmd": CodeRole("console"),
    "{unittest.{IsolatedAsyncio,}TestCase,django.test.{,Simple,Transaction}TestCase}": CodeRole(
        "test"
    ),
    "{tornado.testing.Async{,HTTP}TestCase,aiohttp.test_utils.AioHTTPTestCase}": CodeRole("test"),
}

LOOP_METHODS = {name for role in BASES.values() for name in role.on_loop.split(",")}

DECORATORS = {
    f"{{fastapi.FastAPI,aiohttp.web.RouteTableDef}}.{{{_VERBS},route,api_route}}": CodeRole(
        "request"
    ),
    "fastapi.FastAPI.exception_handler": CodeRole("request"),
    "fastapi.FastAPI.{websocket,websocket_route}": CodeRole("websocket"),
    "{fastapi.FastAPI,aiohttp.web}.middleware": CodeRole("middleware"),
    "fastapi.FastAPI.on_event": CodeRole("boot", "*"),
    "django.views.decorators.{csrf.csrf_exempt,http.require_{GET,POST,http_methods}}": CodeRole(
        "view"
    ),
    "django.contrib.auth.decorators.{login,permission}_required": CodeRole("view"),
    "{celery.{shared_task,Celery.task},dramatiq.actor,aiocron.crontab}": CodeRole("job"),
    "{{click,asyncclick}.{command,group},typer.Typer.{command,callback}}": CodeRole("command"),
    "{pytest.{fixture,mark.{asyncio,anyio,trio}},pytest_asyncio.fixture}": CodeRole("test"),
}

APPLICATIONS = ("APIRouter", "Starlette")  # Other names under which `lifespan` is passed.

# Calls that do what a decorator does, to the function at this position or keyword.
REGISTRATIONS: dict[str, tuple[int | None, str, CodeRole]] = {
    "fastapi.FastAPI": (None, "lifespan", CodeRole("boot")),
    "fastapi.FastAPI.add_event_handler": (1, "func", CodeRole("boot", "*")),
    "aiohttp.web.Application.{on_startup,on_cleanup,on_shutdown,cleanup_ctx}.append": (
        0,
        "",
        CodeRole("boot"),
    ),
    "{starlette.routing.Route,fastapi.FastAPI.add_{api_,}route}": (
        1,
        "endpoint",
        CodeRole("request"),
    ),
    "starlette.routing.WebSocketRoute": (1, "endpoint", CodeRole("websocket")),
    f"aiohttp.web.{{,UrlDispatcher.add_}}{{{_VERBS}}}": (1, "handler", CodeRole("request")),
    "aiohttp.web.{,UrlDispatcher.add_}route": (2, "handler", CodeRole("request")),
    "django.urls.{path,re_path}": (1, "view", CodeRole("view")),
}

# Globs, first match first. A test file is known by `host.paths.is_test_file`.
PATHS = {
    "command": ("**/management/commands", "cli", "cli.py", "__main__.py", "manage.py", "scripts"),
    "console": ("console.py", "repl.py"),
    "middleware": ("middleware", "middlewares", "middleware.py", "middlewares.py"),
    "websocket": ("consumers.py", "websocket.py", "websockets.py"),
    "view": ("views", "views.py"),
    "request": ("routes", "routers", "endpoints", "routes.py", "endpoints.py"),
    "job": ("tasks", "jobs", "tasks.py", "jobs.py"),
    "boot": ("startup.py", "lifespan.py", "migrations"),
}
