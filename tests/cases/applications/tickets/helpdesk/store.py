import sqlite3

SCHEMA = """
create table agents (id integer primary key, name text, role text, api_key text);
create table tickets (id integer primary key, subject text not null, state text, owner integer);
"""


def connect():
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    db.executescript(SCHEMA)
    return db


def add_ticket(db, subject):
    added = db.execute("insert into tickets (subject, state) values (?, 'open')", (subject,))
    return added.lastrowid


def open_tickets(db):
    return db.execute("select * from tickets where state = ? order by id", ("open",)).fetchall()


def assign(db, ticket, agent):
    db.execute("update tickets set owner = ? where id = ?", (agent, ticket))
