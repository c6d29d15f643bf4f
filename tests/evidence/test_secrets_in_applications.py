"""Secrets that libraries and runners keep apart from their names."""

import pytest

from evidence_files import assert_no_fault, assert_reproduces, by_name, documents, written_text

MAKE = """
def make(label):
    return "".join(["LE", "AK", label, "7x"])
"""
UNDER_PYTEST = """
import sqlite3, pydantic, pytest, sqlalchemy as sa
from fastapi import FastAPI
from fastapi.testclient import TestClient
from making import make

def test_before_anything_names_it():
    sent = [make("later")]
    assert sent == []

@pytest.mark.parametrize("name,given", [("password", make("a")), ("DB_PASSWORD", make("b"))])
def test_labelled(name, given): assert False

@pytest.mark.parametrize("name,given", [("colour", "red"), ("api_key", make("green"))])
def test_labelled_and_green(name, given): pass

@pytest.mark.parametrize("given", [make("stacked")])
@pytest.mark.parametrize("name", ["password"])
def test_stacked(name, given): assert False

@pytest.fixture
def db_password(): return make("fixture")
@pytest.fixture
def dsn(db_password): return f"bob/{db_password}@host"
def test_fixture(dsn): assert False

class Inner(pydantic.BaseModel):
    pin: pydantic.SecretStr | None = pydantic.Field(min_length=40)
class Login(pydantic.BaseModel):
    user: str
    password: str = pydantic.Field(min_length=40)
    inner: Inner | None = None
def test_pydantic(): Login(user="ann", password=make("pydantic"))
def test_pydantic_by_type(): Login(user="ann", password="x" * 40, inner={"pin": make("pin")})
def test_pydantic_missing(): Login(password=make("missing") * 5)

def test_fastapi():
    app = FastAPI()
    @app.post("/")
    def log_in(login: Login): pass
    body = TestClient(app).post("/", json={"user": "ann", "password": make("api")}).text
    assert body == ""

def database(label):
    db = sqlite3.connect(":memory:")
    db.execute("create table users (id, name, password)")
    db.execute("insert into users values (1, 'ann', ?)", (make(label),))
    return db
def test_bare_row():
    row = database("row").execute("select * from users").fetchone()
    assert row is None
def test_selected_row():
    row = database("selected").execute("select password, name from users").fetchone()
    assert row is None
def test_sqlalchemy_row():
    with sa.create_engine("sqlite://", creator=lambda: database("sa")).connect() as connection:
        row = connection.execute(sa.text("select * from users")).one()
        assert row is None
def test_sqlalchemy_error():
    table = sa.table("nowhere", sa.column("name"), sa.column("password"))
    with sa.create_engine("sqlite://").connect() as connection:
        connection.execute(table.insert().values(name="ann", password=make("error")))

def test_scalar():
    users = sa.table("users", sa.column("password"))
    with sa.create_engine("sqlite://", creator=lambda: database("scalar")).connect() as connection:
        got = connection.scalar(sa.select(users.c.password))
    assert got == ""
def test_quoted_sql():
    raise ValueError(f"INSERT INTO t (n, password) VALUES (f(1, 2), 'a'), (2, '{make('sql')}')")

@pytest.mark.parametrize("key,given", [("db.password", make("dotted") + "-and-a-lot-more")])
def test_t(key, given): assert False
@pytest.mark.parametrize("password", [make("path") + "-and-a-lot-more"])
def test_temporary(password, tmp_path): assert False

def test_far_down_a_list():
    users = [{"password": make("list") if number == 2000 else None} for number in range(3000)]
    raise ValueError("bad " + users[2000]["password"])

def test_before_a_green_one_names_it():
    raise ValueError(make("passing"))
@pytest.mark.parametrize("password", [make("passing")])
def test_green_that_names_it(password): pass

def test_that_names_it():
    password = make("later")
    assert False
"""
GENERATED = """
import unittest
from parameterized import parameterized, parameterized_class
from making import make

class T(unittest.TestCase):
    @parameterized.expand([(make("expand") + "!?", "ann")])
    def test_expanded(self, password, user): self.fail()

    @parameterized.expand([(make("green"),)])
    def test_green(self, api_key): pass

def by_hand(password):
    def test(self): self.assertFalse(password)
    return test
setattr(T, f"test_by_hand_{make('hand')}", by_hand(make("hand")))
setattr(T, f"test_default_{make('d')}", lambda self, secret=make("d"): self.fail())

@parameterized_class(["password"], [(make("class"),)])
class Login(unittest.TestCase):
    def test_it(self): self.fail()
"""


def leaks(project):
    return [line[:200] for line in written_text(project).splitlines() if "LEAK" in line]


@pytest.mark.parametrize("options", [(), ("-p", "xdist.plugin", "-n2")], ids=["alone", "xdist"])
@pytest.mark.parametrize("impact", [0, 1])
def test_none_reaches_a_file_or_the_store(project, options, impact):
    project.write("making.py", MAKE)
    project.write("test_it.py", UNDER_PYTEST)
    assert_no_fault(project.pytest(*options, IMPACT=impact))
    found = by_name(documents(project))
    assert len(found) == 20 and leaks(project) == []
    assert "'ann'" in found["test_bare_row"]["frames"][0]["locals"]["row"]["value"]
    assert "test_labelled[password-[REDACTED]]" in found


@pytest.mark.parametrize("runner", ["unittest", "pytest"])
def test_none_stays_in_a_generated_name(project, runner):
    project.write("making.py", MAKE)
    project.write("test_it.py", GENERATED)
    assert_no_fault(getattr(project, runner)(IMPACT=1))
    found = documents(project)
    assert len(found) == 4 and leaks(project) == []
    for document in found:
        again = project.run("sh", "-c", document["rerun"], ENABLE=1)
        assert document["test"]["id"] in {each["test"]["id"] for each in documents(project)}, again


def test_a_generated_name_without_a_secret_stays_whole(project):
    project.write("making.py", "def make(label): return label")
    project.write("test_it.py", GENERATED.replace("password", "colour").replace("secret", "size"))
    project.unittest()
    assert_reproduces(project, by_name(documents(project))["test_by_hand_hand"])
