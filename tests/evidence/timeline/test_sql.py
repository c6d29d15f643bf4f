"""Queries through Django, SQLAlchemy and psycopg, on SQLite and on a real PostgreSQL."""

import pytest

import postgres
from evidence_files import events, failures_of, values, written_text
from sandbox import Sandbox

ORMS = """
import asyncio, os
import django, pytest, sqlalchemy as sa
from django.conf import settings
from sqlalchemy import orm
from sqlalchemy.ext.asyncio import create_async_engine
def make(label): return "".join(["LE", "AK", label, "7x"])
URL = sa.make_url(os.environ["DATABASE"])
IS_SQLITE = URL.drivername == "sqlite"
database = {"ENGINE": f"django.db.backends.{'sqlite3' if IS_SQLITE else 'postgresql'}"}
database |= {"NAME": URL.database or ":memory:", "USER": URL.username, "HOST": URL.host}
settings.configure(DATABASES={"default": database | {"PORT": URL.port}})
django.setup()
from django.db import IntegrityError, connection, models
from django.test.utils import CaptureQueriesContext
class Member(models.Model):
    name = models.CharField(max_length=40)
    password = models.CharField(max_length=40, unique=True)
    class Meta: app_label = "club"
with connection.schema_editor() as editor: editor.create_model(Member)
class Base(orm.DeclarativeBase): pass
class User(Base):
    __tablename__ = "people"
    id = sa.Column(sa.Integer, primary_key=True)
    name = sa.Column(sa.String)
    password = sa.Column(sa.String, unique=True)
engine = sa.create_engine(URL.set(drivername="sqlite" if IS_SQLITE else "postgresql+psycopg"))
Base.metadata.create_all(engine)

def test_django():
    with CaptureQueriesContext(connection) as counted:
        member = Member.objects.create(name="ann", password=make("create"))
        Member.objects.filter(name="bob").update(name="cy")
        with pytest.raises(IntegrityError): Member.objects.create(password=make("create"))
        query = Member.objects.filter(name="ann", id__gt=0).exclude(password=make("filter"))
    queries = len(counted)
    assert False
def test_django_in_bulk():
    Member.objects.bulk_create([Member(name=each, password=make(each)) for each in "xy"])
    Member.objects.bulk_update([Member(id=1, password=make("update"))], ["password"])
    assert False
def test_sqlalchemy():
    with orm.Session(engine) as session:
        session.add(member := User(name="ann", password=make("add")))
        session.commit()
        session.execute(sa.update(User).where(User.name == "bob").values(name="cy"))
        with pytest.raises(sa.exc.IntegrityError):
            session.execute(sa.insert(User).values(password=make("add")))
    query = sa.select(User).where(User.name == "ann", User.id > 0, User.password != make("where"))
    assert False
def test_sqlalchemy_in_bulk():
    with orm.Session(engine) as session:
        session.add_all([User(name=each, password=make("all" + each)) for each in "xy"])
        session.commit()
    assert False
def test_sqlalchemy_async():
    async def run():
        driver = "sqlite+aiosqlite" if IS_SQLITE else "postgresql+psycopg"
        made = create_async_engine(URL.set(drivername=driver))
        async with made.connect() as opened: await opened.execute(sa.text("select 41 + 1"))
        await made.dispose()
    asyncio.run(run())
    assert False
"""
PSYCOPG = """
import asyncio, os, psycopg, pytest
from psycopg import sql
def make(label): return "".join(["LE", "AK", label, "7x"])
def test_sync():
    with psycopg.connect(os.environ["DATABASE"], autocommit=True) as db:
        db.execute("create table staff (name text, password text unique)")
        db.cursor().executemany("insert into staff values (%s, %s)", [("ann", make("a"))] * 1)
        db.execute("select name from staff where name = %(who)s", {"who": "Ann"})
        db.execute(sql.SQL("update staff set password = {}").format(make("b")))
        with pytest.raises(psycopg.Error):
            db.execute("insert into staff (password) values (%s)", [make("b")])
    assert False
def test_async():
    async def run():
        async with await psycopg.AsyncConnection.connect(os.environ["DATABASE"]) as db:
            await db.execute("select generate_series(1, %s)", [3])
    asyncio.run(run())
    assert False
"""


@pytest.fixture(scope="module")
def address():
    with postgres.server() as started:
        yield started


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def ran(request, tmp_path_factory):
    url = "sqlite://" if request.param == "sqlite" else request.getfixturevalue("address")
    project = Sandbox(tmp_path_factory.mktemp("sql").resolve())
    project.write("test_it.py", ORMS)
    return project, failures_of(project, project.pytest(env={"DATABASE": url}))


@pytest.mark.parametrize("orm", ["django", "sqlalchemy"])
def test_each_query_is_told_once_with_its_parameters_rows_and_error(ran, orm):
    insert, update, refused = events(ran[1][f"test_{orm}"], "sql")
    assert insert["parameters"] == ["(name='ann', password=[REDACTED])"]
    assert (update["parameters"], update["rows"]) == (["(name='cy', name='bob')"], 0)
    assert "unique" in refused["error"]["message"].lower()
    assert {(each["path"], each.get("count")) for each in (insert, update)} == {
        ("test_it.py", None)
    }


def test_an_async_engine_s_query_is_told_once(ran):
    told = events(ran[1]["test_sqlalchemy_async"], "sql")
    assert [each.get("count") for each in told if "41" in each["statement"]] == [None]


def test_models_and_queries_read_well_and_are_not_run(ran):
    django, alchemy = (values(ran[1][f"test_{orm}"]) for orm in ("django", "sqlalchemy"))
    assert django["queries"] == "3"
    assert django["member"] == "Member(id=1, name='ann', password=[REDACTED])"
    assert django["query"] == (
        "QuerySet(Member, id=gt(0), name='ann', NOT(password=[REDACTED]), rows=<not run>)"
    )
    assert alchemy["member"] == "User(primary_key=(1,), <expired>)"
    assert alchemy["query"] == "Select(people, where(name='ann', id=gt(0), password=[REDACTED]))"


def test_no_password_is_written_even_from_a_statement_in_bulk(ran):
    project, found = ran
    assert all(events(found[f"test_{orm}_in_bulk"], "sql") for orm in ("django", "sqlalchemy"))
    assert "LEAK" not in written_text(project)


def test_psycopg(project, address):
    project.write("test_it.py", PSYCOPG)
    found = failures_of(project, project.pytest(env={"DATABASE": address}))
    _, insert, select, update, refused = events(found["test_sync"], "sql")
    assert (insert["parameters"], insert["rows"]) == (["(name='ann', password=[REDACTED])"], 1)
    assert (select["parameters"], select["rows"]) == (["(name='Ann')"], 0)
    assert update["statement"] == "update staff set password = '[REDACTED]'"
    assert refused["error"]["class"] == "UniqueViolation"
    assert events(found["test_async"], "sql")[0]["rows"] == 3
    assert "LEAK" not in written_text(project)
