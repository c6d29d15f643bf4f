"""psycopg 3, which has no hook for queries."""

from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.sql import driver_call
from bulldogger.values.classes import field


def install(psycopg: ModuleType, hooks: Hooks) -> None:
    one = driver_call(hooks.timeline, composed=_sent)
    many = driver_call(hooks.timeline, composed=_sent, is_many=True)
    for cls in (psycopg.Cursor, psycopg.AsyncCursor):
        hooks.around(cls, "execute", one)
        hooks.around(cls, "executemany", many)
    for cls in (psycopg.ServerCursor, psycopg.AsyncServerCursor):
        hooks.around(cls, "execute", one)


def _sent(cursor: Any) -> Any:
    """What the driver made of an `sql.Composed` or a template string."""
    return field(field(cursor, "_query"), "query")
