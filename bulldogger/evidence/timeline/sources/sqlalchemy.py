"""SQLAlchemy, on any driver, through its events."""

import sys
from types import ModuleType
from typing import Any

from bulldogger.evidence.timeline.hooks import Hooks
from bulldogger.evidence.timeline.sql import note_query

_THREADED = "aiosqlite"  # sqlite3 tells of its queries, from a thread that hides their caller.


def install(sqlalchemy: ModuleType, hooks: Hooks) -> None:
    timeline = hooks.timeline

    def done(
        connection: Any, cursor: Any, statement: Any, parameters: Any, context: Any, many: bool
    ) -> None:
        if connection.dialect.driver != _THREADED:
            note_query(timeline, statement, parameters, cursor, None, is_many=_are_sets(parameters))

    def failed(context: Any) -> None:
        if (statement := context.statement) is not None and context.dialect.driver != _THREADED:
            error, given = context.original_exception, context.parameters
            note_query(timeline, statement, given, None, error, is_many=_are_sets(given))

    listen = sys.modules["sqlalchemy.event"].listen
    engine = sys.modules["sqlalchemy.engine"].Engine
    listen(engine, "after_cursor_execute", hooks.safely(done))
    listen(engine, "handle_error", hooks.safely(failed))


def _are_sets(parameters: Any) -> bool:
    """`executemany` is also true for one INSERT of many rows, which has one set."""
    return (
        type(parameters) is list
        and bool(parameters)
        and issubclass(type(parameters[0]), tuple | list | dict)
    )
