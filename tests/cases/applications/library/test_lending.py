import pytest
from django.contrib.auth.models import Group, User
from lending.models import Book, Loan

pytestmark = pytest.mark.django_db


@pytest.fixture
def client(client):
    client.raise_request_exception = False
    return client


@pytest.fixture
def book():
    return Book.objects.create(title="Emma", isbn="9780141439587", year=1815)


@pytest.fixture
def reader(client):
    user = User.objects.create_user("ann", password="correct-horse-1", is_active=True)
    client.force_login(user)
    return user


def test_add_a_book(client):
    book = {"title": "Dune", "isbn": "9780441172719", "year": 1965}
    response = client.post("/api/books/", book, content_type="application/json")
    assert response.status_code == 201


def test_list_books(client, book):
    assert len(client.get("/api/books/").json()) == 1


def test_catalogue(client, book):
    response = client.get("/catalogue/")
    assert response.status_code == 200


def test_borrow(client, book, reader):
    response = client.post(f"/books/{book.pk}/borrow/")
    assert response.status_code == 201
    assert Loan.objects.count() == 1
    book.refresh_from_db()
    assert book.status == "lent"


def test_withdraw(client, book, reader):
    reader.groups.add(Group.objects.create(name="librarians"))
    response = client.post(f"/books/{book.pk}/withdraw/")
    assert response.status_code == 200
