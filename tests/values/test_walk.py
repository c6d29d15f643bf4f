"""Any graph of objects is read within the meter, and gives away nothing that was planted in it."""

import collections
import json
import random
import sqlite3
import types

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulldogger.evidence import effort
from bulldogger.evidence.capture import Capturer
from bulldogger.project.layout import Project
from bulldogger.project.settings import Settings
from bulldogger.runners import events
from bulldogger.values import walk
from bulldogger.values.columns import columns_in
from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer

SECRET_NAMES = ("password", "credentials", "api_key", "old_credentials", "refresh_token")
PLAIN_NAMES = ("owner", "parent", "rows", "config", "other")


class Node:
    pass


KINDS = (list, dict, Node, types.SimpleNamespace, collections.deque, collections.OrderedDict)


def link(holder, name, value):
    if isinstance(holder, dict):
        holder[name] = value
    elif isinstance(holder, list | collections.deque):
        holder.append(value if name.startswith(PLAIN_NAMES) else {name: value})
    else:
        setattr(holder, name, value)


def graph(seed, size, shape, links):
    """A root from which every node can be reached, and the secrets planted under it."""
    chance = random.Random(seed)
    nodes = [chance.choice(KINDS)() for _ in range(size)]
    for number, node in enumerate(nodes[1:], 1):
        parent = {"deep": number - 1, "wide": 0, "bushy": chance.randrange(number)}[shape]
        link(nodes[parent], f"{chance.choice(PLAIN_NAMES)}_{number}", node)
    for number in range(links):  # Cycles and sharing, many of them through a secret's name.
        name = chance.choice(SECRET_NAMES + PLAIN_NAMES)
        name = f"{name}_{size + number}" if name in PLAIN_NAMES else f"n{number}_{name}"
        link(chance.choice(nodes), name, chance.choice(nodes))
    planted = [f"Zq{chance.getrandbits(40):012x}7w" for _ in range(3)]
    for number, (secret, holder) in enumerate(
        zip(planted, chance.choices(nodes, k=2) + nodes[-1:], strict=True)
    ):
        link(holder, f"p{number}_{chance.choice(SECRET_NAMES)}", secret)
    return nodes[0], planted


def capture(fail, *args):
    """The body of the evidence, and the steps that it took."""
    meters = []

    class Counted(walk.Meter):
        def __init__(self, steps):
            super().__init__(steps)
            meters.append(self)

    capturer = Capturer(Project("/", "/"), Settings(), Renderer(Redactor(), 200))
    with pytest.raises(ValueError) as caught:
        fail(*args)
    caught.value.__traceback__ = caught.value.__traceback__.tb_next  # Without `args`.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(walk, "Meter", Counted)
        failure = events.Failure(events.Test(None, None, events.Details), "call", caught.value)
        body = capturer.failure(failure, None)
    (meter,) = meters
    return body, effort.STEPS - meter.left


def fail_with(root, message):
    raise ValueError(message)


@settings(max_examples=60)
@given(
    st.integers(),
    st.sampled_from([1, 3, 30, 300, 3000, 60_000]),
    st.sampled_from(["deep", "wide", "bushy"]),
    st.sampled_from([0, 2, 40, 2000]),
)
def test_any_graph_ends_within_the_meter_and_leaks_nothing(seed, size, shape, links):
    root, planted = graph(seed, size, shape, links)
    body, steps = capture(fail_with, root, "refused " + " and ".join(planted))
    assert steps < effort.STEPS
    assert not [secret for secret in planted if secret[2:10] in json.dumps(body)]
    assert body["exception"]["message"].startswith("refused [REDACTED] and ")
    assert (body["capture_mode"] == "degraded") == ("capture_error" in body)
    assert size > 3000 or "capture_error" not in body


def test_where_the_search_cannot_finish_only_possible_keys_are_hidden():
    rows = [{"number": number} for number in range(300_000)]
    body, _ = capture(fail_with, rows, "order ab12cd34ef is not paid")
    assert (body["capture_mode"], body["capture_error"]) == ("degraded", effort.UNSEARCHED)
    assert body["exception"]["message"] == "order [REDACTED] is not paid"


@pytest.mark.parametrize("rows", [[{"n": n} for n in range(300_000)], [0.5] * 900_000], ids=len)
def test_a_large_value_costs_no_long_search_while_nothing_could_be_a_key(rows):
    body, steps = capture(fail_with, rows, "not paid")
    assert body["capture_mode"] == "capture_frames" and steps < 10 * walk.QUICK_SEARCH


@pytest.mark.parametrize(
    "make",
    [
        lambda number: f"INSERT INTO t{number} (a, password) VALUES " + "(?, ?), " * 1200,
        lambda number: {"credentials": [f"{number}-{each}-Zq7" for each in range(50)]},
    ],
)
def test_text_is_charged_to_the_meter_too(make):
    body, steps = capture(fail_with, [make(number) for number in range(3000)], "at step1234")
    assert body["capture_error"] == effort.UNSEARCHED and steps < effort.STEPS / 2


def test_the_way_back_from_a_secret_to_its_owner_is_no_secret():
    account = Node()
    account.order = "9f86d081884c7d659a2f"
    account.credentials = types.SimpleNamespace(owner=account)
    body, _ = capture(fail_with, account, account.order)
    assert body["exception"]["message"] == account.order


@pytest.mark.parametrize(
    "sql, columns",
    [
        ("SELECT u.name, max(a, b), u.pw AS password FROM u", ["name", "max", "password"]),
        ('INSERT INTO "users" ("name", "password") VALUES (?, ?)', ["name", "password"]),
        ("create table t (id int, password varchar(9), primary key (id))", ["id", "password"]),
        ('UPDATE t SET "password" = %s WHERE id = %s', ["password", "id"]),
    ],
)
def test_the_columns_of_a_statement(sql, columns):
    assert columns in list(columns_in(sql))


def test_a_row_reads_by_its_columns():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    row = database.execute("select 'ann' as name, 'plain' as password").fetchone()
    database.close()
    assert Renderer(Redactor(), 200).text(row) == "Row(name='ann', password=[REDACTED])"
