import httpx
import pytest
from fastapi.testclient import TestClient
from invoicing.app import create_app
from invoicing.models import Base, Invoice
from sqlalchemy import StaticPool, create_engine
from sqlalchemy.orm import Session


@pytest.fixture
def session():
    shared = {"check_same_thread": False}
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args=shared)
    Base.metadata.create_all(engine)
    with Session(engine) as session:
        session.add(Invoice(number="A-1", customer="Ann", cents=1000))
        session.add(Invoice(number="A-2", customer="Bob", cents=250))
        session.commit()
        yield session
    engine.dispose()


def rates_service(request):
    if request.url.path == "/v2/latest":
        return httpx.Response(200, json={"USD": 1.1})
    return httpx.Response(410, json={"message": "this version is retired"})


@pytest.fixture
def client(session, monkeypatch):
    monkeypatch.setenv("PAGE_SIZE", "10")
    rates = httpx.Client(transport=httpx.MockTransport(rates_service))
    return TestClient(create_app(session, rates), raise_server_exceptions=False)


def test_create(client):
    invoice = {"number": "A-3", "customer": "Cy", "cents": 500}
    response = client.post("/invoices", json=invoice, headers={"X-Role": "clerk"})
    assert response.status_code == 201


def test_unpaid(client):
    response = client.get("/unpaid")
    assert response.status_code == 200
    assert len(response.json()) == 2


def test_letter(client):
    response = client.get("/invoices/A-1/letter")
    assert response.status_code == 200


def test_dollars(client):
    assert client.get("/invoices/A-1/dollars").json() == 1100
