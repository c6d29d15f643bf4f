"""Thirty faults in three applications. `python tests/benchmarks/planted_faults.py FOLDER`

For each fault's first failing test it writes what `show` prints to `FOLDER/judge/show/NN.txt`, and
what `pytest -l` prints to `FOLDER/judge/pytest/NN.txt`. The numbers are shuffled. Give a judge one
of those folders, ask for each failure's cause, and hold the replies against `FOLDER/answers.md`.
"""

import random
import shutil
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from harness import REPOSITORY, WORK, environment, measure

NEEDS = (
    *("pytest", "pytest-django", "djangorestframework", "flask", "fastapi", "httpx", "httpx2"),
    "sqlalchemy",
)


class Fault(NamedTuple):
    kind: str
    file: str
    old: str
    new: str
    cause: str


VIEWS, SETTINGS, LENDING = (
    "library/lending/views.py",
    "library/settings.py",
    "library/test_lending.py",
)
DESK, STORE, TICKETS = (
    "tickets/helpdesk/app.py",
    "tickets/helpdesk/store.py",
    "tickets/test_helpdesk.py",
)
BILLS, INVOICING = "billing/invoicing/app.py", "billing/test_invoicing.py"
CATALOGUE, BOARD = "library/templates/lending/catalogue.html", "tickets/templates/board.html"
# fmt: off
FAULTS = (
    Fault("serializer", VIEWS, "max_value=2100", "max_value=1900",
          "The serializer's upper limit for year is 1900, so 1965 is refused."),
    Fault("serializer", VIEWS, '"isbn", "year"]', '"isbn", "year", "author"]',
          "The serializer lists a field, author, that the model lacks."),
    Fault("query", VIEWS, 'filter(status="available").order', 'filter(status="Available").order',
          "The list filters on 'Available', and the stored status is 'available'."),
    Fault("query", VIEWS, 'update_fields=["status"]', 'update_fields=["state"]',
          "The save names a field, state, that does not exist, and its error is swallowed."),
    Fault("template", CATALOGUE, "url 'borrow'", "url 'lend'",
          "The template reverses a URL name, lend, that does not exist."),
    Fault("permission", VIEWS, 'name="librarians"', 'name="librarian"',
          "The view checks for the group 'librarian', and the user is in 'librarians'."),
    Fault("setting", SETTINGS, "SECURE_SSL_REDIRECT = False", "SECURE_SSL_REDIRECT = True",
          "Requests are redirected to https (SECURE_SSL_REDIRECT)."),
    Fault("setting", SETTINGS, "parsers.JSONParser", "parsers.FormParser",
          "The API's parsers do not accept JSON."),
    Fault("fixture", LENDING, "is_active=True", "is_active=False",
          "The fixture's user is inactive, so the request is anonymous."),
    Fault("fixture", LENDING, 'year=1815)', 'year=1815, status="lent")',
          "The fixture's book is 'lent', and only 'available' ones are listed."),
    Fault("serializer", DESK, 'row["owner"]}', 'row["assignee"]}',
          "as_json reads a column, assignee, that the row lacks."),
    Fault("serializer", DESK, 'data["subject"]', 'data["title"]',
          "The view reads the key 'title', and the request sends 'subject'."),
    Fault("query", STORE, "(agent, ticket))", "(ticket, agent))",
          "The UPDATE's two parameters are swapped, so it matches no row."),
    Fault("query", STORE, "(subject, state)", "(subject, status)",
          "The INSERT names a column, status, that does not exist."),
    Fault("template", BOARD, "ticket.subject.title()", "ticket.summary.title()",
          "The template reads ticket.summary, which does not exist."),
    Fault("template", DESK, '"board.html"', '"boards.html"',
          "The view names a template, boards.html, that does not exist."),
    Fault("permission", DESK, '("support", "admin")', '("admin",)',
          "The view's role check refuses the agent's role, 'support'."),
    Fault("setting", DESK, "16 * 1024", "16",
          "MAX_CONTENT_LENGTH is too small for the request's body."),
    Fault("setting", DESK, "--indent=2", "--indent=two",
          "The export's child process is given an indent that is no number."),
    Fault("fixture", TICKETS, "(7, 'bob',", "(7, 'Bob',",
          "The fixture's agent is 'Bob', and the look-up is for 'bob'."),
    Fault("serializer", BILLS, "customer: str", "customer: int",
          "The request's model declares customer as an integer."),
    Fault("serializer", BILLS, "    number: str\n    cents: int", "    number: str\n    total: int",
          "The response's model needs a field, total, that an invoice lacks."),
    Fault("query", BILLS, "Invoice.paid == False", "Invoice.paid == True",
          "The query for unpaid invoices asks for paid ones."),
    Fault("query", BILLS, "customer=new.customer, ", "",
          "The new invoice is saved without its customer, which may not be NULL."),
    Fault("template", BILLS, "invoice.customer }}", "invoice.client }}",
          "The letter's template reads invoice.client, which does not exist."),
    Fault("permission", BILLS, 'needs("invoices:write")', 'needs("invoice:write")',
          "The route needs the scope 'invoice:write', and the role has 'invoices:write'."),
    Fault("setting", BILLS, "v2/latest", "v1/latest",
          "The rates' URL has a retired version; the error is swallowed and the rate is 1."),
    Fault("setting", INVOICING, '"PAGE_SIZE", "10"', '"PAGE_SIZE", "1"',
          "PAGE_SIZE is 1, which limits the list to one invoice."),
    Fault("fixture", INVOICING, 'number="A-2"', 'number="A-3"',
          "The fixture already has an invoice A-3, and numbers are unique."),
    Fault("fixture", INVOICING, "cents=250", "cents=0",
          "The fixture's second invoice is for 0 cents, which the query leaves out."),
)
# fmt: on


def fresh_copy():
    copy = WORK / "applications"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(REPOSITORY / "tests/cases/applications", copy)
    return copy


def texts(python, fault):
    """Of `show` and of `pytest -l`."""
    copy = fresh_copy()
    file = copy / fault.file
    source = file.read_text()
    assert source.count(fault.old) == 1, fault
    file.write_text(source.replace(fault.old, fault.new))
    folder = copy / fault.file.partition("/")[0]
    pytest = [python, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider"]
    plain = measure([*pytest, "-l"], folder)
    ours = measure([*pytest, "--tb=no"], folder, BULLDOGGER_ENABLE="1")
    assert plain.code == ours.code == 1, plain.output
    return measure([python, "-m", "bulldogger", "show", "1"], folder).output, plain.output


def main(out):
    python = environment("applications", *NEEDS)
    for name in ("library", "tickets", "billing"):
        command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        green = measure(command, fresh_copy() / name)
        assert green.code == 0, green.output
    faults = random.Random(0).sample(FAULTS, len(FAULTS))
    sizes, answers = {"show": [], "pytest": []}, []
    for number, fault in enumerate(faults, 1):
        for tool, text in zip(sizes, texts(python, fault), strict=True):
            (out / "judge" / tool).mkdir(parents=True, exist_ok=True)
            (out / "judge" / tool / f"{number:02}.txt").write_text(text)
            sizes[tool].append(len(text.encode()))
        answers.append(f"{number:02}. ({fault.kind}, {fault.file}) {fault.cause}\n")
    (out / "answers.md").write_text("".join(answers))
    for tool, found in sizes.items():
        print(f"{tool}: median {statistics.median(found):,.0f} bytes, largest {max(found):,}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
