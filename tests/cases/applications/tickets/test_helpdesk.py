import pytest
from helpdesk import store
from helpdesk.app import create_app


@pytest.fixture
def db():
    db = store.connect()
    db.execute("insert into agents values (7, 'bob', 'support', 'k3y-0f-b0b-91x')")
    db.execute("insert into tickets (id, subject, state) values (1, 'no mail', 'open')")
    yield db
    db.close()


@pytest.fixture
def client(db):
    return create_app(db).test_client()


def test_create(client):
    response = client.post("/tickets", json={"subject": "printer on fire"})
    assert response.status_code == 201


def test_listing(client):
    response = client.get("/tickets")
    assert response.status_code == 200
    assert len(response.json) == 1


def test_board(client):
    response = client.get("/board")
    assert response.status_code == 200


def test_take(client, db):
    response = client.post("/tickets/1/take", headers={"X-Agent": "bob"})
    assert response.status_code == 200
    assert db.execute("select owner from tickets").fetchone()[0] == 7


def test_export(client):
    assert client.get("/export").status_code == 200
