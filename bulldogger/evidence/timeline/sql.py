"""What the sources of queries share."""

from collections.abc import Callable
from itertools import islice
from types import MemberDescriptorType
from typing import Any

from bulldogger.evidence.timeline.events import Query, error_of, kind_of
from bulldogger.evidence.timeline.hooks import End, caller
from bulldogger.evidence.timeline.ring import Timeline, put
from bulldogger.host.frames import module_of
from bulldogger.values.classes import field, layout_of, mro_of, namespace_of
from bulldogger.values.copies import copy_of, cut
from bulldogger.values.redact import as_text

LONGEST_STATEMENT = 10_000

_FIRST_SETS = 3
_MOST_PARAMETERS = 60
_SAVEPOINTS = ("SAVEPOINT ", "RELEASE SAVEPOINT ")  # Each has a name of its own, and says nothing.
_TELL_THEMSELVES = ("django.db.backends.", "sqlalchemy.", "bulldogger.")


def note_query(
    timeline: Timeline,
    statement: Any,
    parameters: Any,
    cursor: Any,
    error: BaseException | None,
    *,
    is_many: bool = False,
) -> None:
    text = statement if type(statement) is str else as_text(statement, LONGEST_STATEMENT + 1)
    text = cut(text or "<not text>", LONGEST_STATEMENT)
    if error is None and text.startswith(_SAVEPOINTS):
        return
    rows = _row_count(cursor) if error is None else None
    if type(rows) is not int or rows < 0 or (rows == 0 and "RETURNING" in text.upper()):
        rows = None  # SQLite counts returned rows only as they are fetched.
    place = timeline.here()
    key = (place, text, rows, kind_of(error))
    query = timeline.repeated(key)
    if query is None:
        query = Query(text, rows, None if error is None else error_of(error))
        timeline.add(query, place, key, has_failed=error is not None)
        if "CREATE T" in text or "create t" in text:
            put(timeline.tables, text, None)
    if not is_many:
        _add_set(query, parameters)
    elif type(parameters) is list or type(parameters) is tuple:  # An iterator is not ours to read.
        last = parameters[-1:] if len(parameters) > _FIRST_SETS else ()
        for each in (*parameters[:_FIRST_SETS], *last):
            _add_set(query, each)
        query.sets += max(len(parameters) - _FIRST_SETS - 1, 0)


def _row_count(cursor: Any) -> object:
    """A cursor of the project's own class is not asked, since that could fetch its rows."""
    cursor = field(cursor, "cursor", cursor)  # Inside Django's wrapper.
    if layout_of(type(cursor)).is_librarys:
        return getattr(cursor, "rowcount", None)
    kept = [namespace_of(each).get("rowcount") for each in mro_of(type(cursor))]
    in_c = [each for each in kept if type(each) is MemberDescriptorType]
    return in_c[0].__get__(cursor) if in_c else None


def _add_set(query: Query, given: Any) -> None:
    cls = type(given)
    copy: Any
    if cls is tuple or cls is list:
        copy = [*map(copy_of, given[:_MOST_PARAMETERS])]
    elif issubclass(cls, dict):
        pairs = islice(dict.items(given), _MOST_PARAMETERS)
        copy = {name: copy_of(value) for name, value in pairs if type(name) is str}
    elif issubclass(cls, tuple):
        copy = [*map(copy_of, tuple.__getitem__(given, slice(_MOST_PARAMETERS)))]
    else:
        return
    if copy:
        query.sets += 1
        query.parameters[_FIRST_SETS:] = [copy]


def driver_call(
    timeline: Timeline, *, is_many: bool = False, composed: Callable[[Any], Any] | None = None
) -> Callable[..., End | None]:
    """For a driver's `execute`. Django and SQLAlchemy tell of their queries themselves."""

    def begin(cursor: Any, *args: Any, **kwargs: Any) -> End | None:
        if module_of(caller()).startswith(_TELL_THEMSELVES):
            return None
        statement, parameters = (*args, *islice(kwargs.values(), 2), None, None)[:2]

        def end(result: Any, error: BaseException | None) -> None:
            text = composed(cursor) if composed and type(statement) is not str else statement
            used = cursor if result is None else result
            note_query(timeline, text, parameters, used, error, is_many=is_many)

        return end

    return begin
