"""Which column each value of a statement is for, and which values that hides."""

import pytest

from bulldogger.evidence.timeline.events import Query
from bulldogger.evidence.timeline.queries import screen
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer
from bulldogger.values.statements import read_statement, tables_in
from bulldogger.values.walk import Walk

TABLES = tables_in(['CREATE TABLE "users" (id INT, name VARCHAR(9), password TEXT, UNIQUE (id))'])


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ('select * from t where "t"."a" = %s and b>? limit 5', ["a", "b", "limit"]),
        ("select 1 where a not like :x or b in ($1, $2)", [None, "a", "b", "b"]),
        ("insert into t (a, b) values (?, f(?, ?)), (?, 'x')", ["a", "b", "b", "a", "b"]),
        ("insert into users values (1, %(n)s::text, ?)", ["id", "name", "password"]),
        ("insert into t (a) values (?) on conflict (a) do update set b = ?", ["a", "b"]),
        ("insert into t (a, b) select * from unnest(%s, %s)", [None, None]),
        ("update t set a = crypt(?), b = 'it''s ?' -- c = ?", [None, "b"]),
        ("update t set a = case when id = ? then ? end where c like '5%%'", ["id", None, "c"]),
    ],
)
def test_the_column_of_each_value(sql, columns):
    slots = read_statement(sql, Redactor().names, TABLES).slots
    assert [slot.column for slot in slots] == columns


@pytest.mark.parametrize(
    ("sql", "given", "shown"),
    [
        ("update t set password = ?, a = ?", ["open sesame", "x"], "(password=[REDACTED], a='x')"),
        ("update t set password = crypt(?, ?)", ["open sesame", 8], "([REDACTED], 8)"),
        ("update t set a = lower(?)", ["Ann"], "('Ann')"),
        ("select 1 where ? = password", ["open sesame"], "([REDACTED])"),
        ("select f(:password)", {"password": "open sesame"}, "(password=[REDACTED])"),
        ("select 1 where a = :x or pw = :x", {"x": "open sesame"}, "(pw=[REDACTED])"),
        ("insert into unseen values (?, ?)", [1, "open sesame"], "(1, [REDACTED])"),
        ("insert into t (key, value) values (?, ?)", ["password", "open sesame"], "[REDACTED])"),
        ("update t set password = ?", [None], "(password=None)"),
        ("alter user ann password 'open sesame'", [], "password '[REDACTED]'"),
        ("update t set password = $q$open sesame$q$", [], "$q$[REDACTED]$q$"),
        ("insert into users values (1, 'ann', 'open sesame')", [], "(1, 'ann', '[REDACTED]')"),
    ],
)
def test_what_is_hidden(sql, given, shown):
    query, redactor = Query(sql, None, None), Redactor()
    query.parameters = [given] if given else []
    statement, sets = screen(query, TABLES, Walk(redactor))
    text = " ".join([statement, *map(Renderer(redactor, 200).text, sets)])
    assert text.endswith(shown) and "sesame" not in text


def test_the_column_after_a_secret_one_is_no_secret():
    sql = 'INSERT INTO "auth_user" ("password", "last_login") VALUES (%s, %s)'
    assert Redactor().scrub(sql) == sql
