"""On a Django application, the usual edits select their users."""

import pytest

from edits import Edit
from sandbox import Sandbox

FILES = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        execute_from_command_line(sys.argv)
    """,
    "settings.py": """
        SECRET_KEY = "x"
        ROOT_URLCONF = "urls"
        INSTALLED_APPS = ["django.contrib.contenttypes", "shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [
            {"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}
        ]
        APPEND_SLASH = True
    """,
    "urls.py": """
        from django.urls import path
        from shop import views
        urlpatterns = [path("<name>/", views.page)]
    """,
    "shop/__init__.py": "",
    "shop/views.py": """
        from django.shortcuts import render
        from django.utils.timezone import now
        def page(request, name): return render(request, f"{name}.html")
    """,
    "shop/templates/base.html": "Top {% block main %}{% endblock %}",
    "shop/templates/a.html": "{% extends 'base.html' %}{% block main %}A{% endblock %}",
    "shop/templates/b.html": "B",
    "shop/models.py": """
        from django.db import models
        from django.utils.timezone import now

        class Order(models.Model):
            status = models.CharField(max_length=9)
            def is_paid(self): return self.status == "paid"

        class Line(models.Model):
            order = models.ForeignKey(Order, models.CASCADE)
    """,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": """
        from django.db import migrations, models as m
        key = ("id", m.AutoField(primary_key=True))
        class Migration(migrations.Migration):
            operations = [
                migrations.CreateModel("Order", [key, ("status", m.CharField(max_length=9))]),
                migrations.CreateModel("Line", [key, ("order", m.ForeignKey("Order", m.CASCADE))]),
            ]
    """,
    "shop/fixtures/orders.json": '[{"model": "shop.order", "pk": 1, "fields": {"status": "paid"}}]',
    "shop/fixtures/more.json": '[{"model": "shop.order", "pk": 2, "fields": {"status": "new"}}]',
    "shop/tests.py": """
        from django.test import SimpleTestCase, TestCase, TransactionTestCase
        from shop import models

        class Pages(SimpleTestCase):
            def test_a_1(self): self.assertContains(self.client.get("/a/"), "Top A")
            def test_a_2(self): self.assertContains(self.client.get("/a/"), "Top A")
            def test_b(self): self.assertContains(self.client.get("/b/"), "B")

        class Orders(TestCase):
            fixtures = ["orders"]
            def test_paid(self): assert models.Order.objects.get().is_paid()

        class Lines(TestCase):
            def test_count(self): assert not models.Line.objects.count()

        class Flushed(TransactionTestCase):
            fixtures = ["more"]
            def test_more(self): assert models.Order.objects.count() == 1
    """,
    "shop/test_plain.py": """
        import unittest
        from django.utils.timezone import now
        class Plain(unittest.TestCase):
            def test_plain(self): pass
    """,
}
MODELS, UNUSED = "shop/models.py", "from django.utils.timezone import now"
MIGRATION = "from django.db import migrations\nclass Migration(migrations.Migration): pass"
EDITS = {
    "nothing": Edit(None, None, None, ""),
    "template": Edit("shop/templates/b.html", "B", "Bee", "b"),
    "parent template": Edit("shop/templates/base.html", "Top", "Head", "a_1 a_2"),
    "fixture": Edit("shop/fixtures/orders.json", "paid", "Paid!", "paid"),
    "fixture for each test": Edit("shop/fixtures/more.json", "new", "newer", "more"),
    "method": Edit(MODELS, "== ", "!= ", "paid"),
    "new method": Edit(MODELS, "def is_paid", "def total(self): 1\n    def is_paid", "paid more"),
    "migration": Edit("shop/migrations/0001_initial.py", "=9", "=10", "paid count more"),
    "new migration": Edit("shop/migrations/0002_next.py", None, MIGRATION, "paid count more"),
    "unused import in a test": Edit("shop/test_plain.py", UNUSED, "", "plain"),
    "unused import in models": Edit(MODELS, UNUSED, "", ""),
    "unused import in views": Edit("shop/views.py", UNUSED, "", ""),
    "new app configuration": Edit("shop/apps.py", None, "", "all"),
    "field": Edit(MODELS, "=9", "=10", "all"),
    "setting": Edit("settings.py", "SLASH = True", "SLASH = False", "all"),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("django").resolve())
    for name, text in FILES.items():
        project.write(name, text)
    done = project.python("manage.py", "test", IMPACT=1)
    assert done.code == 0 and "bulldogger:" not in done.err, done.text
    return project


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_selects_its_users(shop, choose, name):
    edit = EDITS[name]
    undo = edit.apply(shop)
    try:
        found = choose(shop)
    finally:
        undo()
    assert found == ("all" if edit.selects == "all" else set(edit.selects.split()))
