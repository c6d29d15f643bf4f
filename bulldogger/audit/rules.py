"""The rules, and the scales on which findings are graded."""

from dataclasses import dataclass

from bulldogger.base.errors import UserError

SEVERITIES = ("critical", "high", "medium", "low", "info")  # Worst first.

RUNTIME_ONLY = "BD1012"

# Nobody waits for an answer from code in these contexts, so its findings count one step less.
UNHURRIED_CONTEXTS = ("boot", "console", "command", "test")


@dataclass(frozen=True)
class Rule:
    id: str
    title: str
    category: str
    severity: str
    why: str
    remediation: str
    blocking: str  # An example,
    fixed: str  # and the same without the fault.


_RULES = (
    Rule(
        "BD1001",
        "Waiting for a subprocess",
        "subprocess",
        "high",
        "The loop serves nothing until the child has exited, however long that takes.",
        "Use asyncio.create_subprocess_exec, anyio.run_process or trio.run_process.",
        'subprocess.run(["git", "fetch"])',
        'child = await asyncio.create_subprocess_exec("git", "fetch")\nawait child.wait()',
    ),
    Rule(
        "BD1002",
        "Joining a thread or process, or waiting for a future",
        "concurrency",
        "high",
        "The work runs elsewhere, but the loop stands still until it ends. "
        "If that work needs the loop, neither ever goes on.",
        "Await asyncio.wrap_future(future) or loop.run_in_executor, or join in asyncio.to_thread.",
        "pool.submit(resize, image).result()",
        "await asyncio.wrap_future(pool.submit(resize, image))",
    ),
    Rule(
        "BD1003",
        "Thread lock, event, semaphore or queue",
        "synchronization",
        "medium",
        "These put the whole thread to sleep. A lock held across an await deadlocks the loop "
        "as soon as a second task wants it.",
        "Use asyncio.Lock, Event, Semaphore or Queue, or their anyio or trio counterparts.",
        "with thread_lock:\n    await save()",
        "async with asyncio_lock:\n    await save()",
    ),
    Rule(
        "BD1004",
        "Request state in threading.local",
        "state",
        "medium",
        "All tasks of a loop share one thread, so each sees and overwrites the others' values. "
        "A write counts one step higher than a read.",
        "Keep the state in a contextvars.ContextVar.",
        "state = threading.local()\nstate.user = user",
        'current_user = contextvars.ContextVar("user")\ncurrent_user.set(user)',
    ),
    Rule(
        "BD1005",
        "select or a selector",
        "io",
        "medium",
        "While this waits for its own descriptors, the loop cannot watch any of the others.",
        "Use loop.add_reader, anyio.wait_readable or trio.lowlevel.wait_readable.",
        "select.select([device], [], [], 5)",
        "await anyio.wait_readable(device)",
    ),
    Rule(
        "BD1006",
        "Blocking socket or DNS look-up",
        "network",
        "medium",
        "A slow peer or resolver holds the loop until it answers or the call times out.",
        "Use asyncio.open_connection, loop.getaddrinfo or the loop.sock_* methods.",
        "socket.getaddrinfo(host, 443)",
        "await asyncio.get_running_loop().getaddrinfo(host, 443)",
    ),
    Rule(
        "BD1007",
        "Synchronous HTTP",
        "network",
        "high",
        "Every other task waits for the whole round trip, retries included.",
        "Use httpx.AsyncClient, aiohttp or the SDK's async client, or call in asyncio.to_thread.",
        "requests.get(url)",
        "async with httpx.AsyncClient() as client:\n    await client.get(url)",
    ),
    Rule(
        "BD1008",
        "Sleeping, or waiting for input",
        "sleep",
        "high",
        "It pauses the thread, and with it every task, not only the one that asked.",
        "Await asyncio.sleep, anyio.sleep or trio.sleep; read input in asyncio.to_thread.",
        "time.sleep(delay)",
        "await asyncio.sleep(delay)",
    ),
    Rule(
        "BD1009",
        "File I/O, or loading certificates",
        "filesystem",
        "low",
        "It is quick on an idle local disk, and slow on a busy or remote one. "
        "Loading the system's certificates takes tens of milliseconds each time.",
        "Use anyio.Path, aiofiles or asyncio.to_thread, or do it once before the loop starts.",
        "text = path.read_text()",
        "text = await asyncio.to_thread(path.read_text)",
    ),
    Rule(
        "BD1010",
        "Synchronous database or cache client",
        "database",
        "high",
        "Queries run one at a time for the whole process, and a slow one stalls every request.",
        "Use the async driver (asyncpg, aiosqlite, redis.asyncio, SQLAlchemy's AsyncSession).",
        "rows = session.execute(query)",
        "rows = await async_session.execute(query)",
    ),
    Rule(
        "BD1011",
        "Running a second loop",
        "event_loop",
        "critical",
        "On a loop's thread this raises RuntimeError, or stalls that loop until the other ends.",
        "Make the caller a coroutine and await the call, or start it with asyncio.create_task.",
        "user = asyncio.run(load_user())",
        "user = await load_user()",
    ),
    Rule(
        "BD1012",
        "A stall that no operation explains",
        "stall",
        "high",
        "Code held the loop without a known blocking call, as a long computation does. "
        "Only a runtime audit can see this.",
        "Move the work to asyncio.to_thread or, with loop.run_in_executor, to a process pool.",
        "digest = slow_hash(data)",
        "digest = await asyncio.to_thread(slow_hash, data)",
    ),
)
RULES = {rule.id: rule for rule in _RULES}


def rule_named(name: object, place: str) -> Rule:
    rule = RULES.get(str(name).strip().upper())
    if rule is None:
        raise UserError(
            "unknown_rule",
            f"{place}: {name!r} is not a rule.",
            f"Use one of {_RULES[0].id} to {_RULES[-1].id}; `bulldogger audit rules` lists them.",
        )
    return rule


def at_least(severity: str, threshold: str) -> bool:
    return SEVERITIES.index(severity) <= SEVERITIES.index(threshold)


def shifted(severity: str, steps: int) -> str:
    """The severity so many steps higher, or lower if negative, as far as the scale goes."""
    return SEVERITIES[min(max(SEVERITIES.index(severity) - steps, 0), len(SEVERITIES) - 1)]
