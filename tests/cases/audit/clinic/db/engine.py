import contextlib
import functools
import sqlite3
from collections.abc import Iterator
from typing import Annotated

import psycopg2
import pymongo
import redis
from fastapi import Depends
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import async_sessionmaker
from sqlalchemy.orm import Session, sessionmaker

engine = create_engine("sqlite://")
SessionLocal = sessionmaker(bind=engine)
AsyncSessionLocal = async_sessionmaker()
mongo = pymongo.MongoClient()
_cache = None


def get_session():
    with SessionLocal() as session:
        yield session


SessionDep = Annotated[Session, Depends(get_session)]


@contextlib.contextmanager
def transaction() -> Iterator[Session]:
    session = SessionLocal()
    try:
        yield session
        session.commit()  # blocks: BD1010
    finally:
        session.close()


def cache():
    global _cache
    if _cache is None:
        _cache = redis.from_url("redis://cache.invalid")
    return _cache


@functools.lru_cache(maxsize=1)
def warehouse():
    return psycopg2.connect("dbname=warehouse")  # blocks: BD1010


def rows(path):
    connection = sqlite3.connect(path)  # blocks: BD1010
    yield from connection.execute("select 1").fetchall()  # blocks: BD1010


def export_lines(path):
    with open(path) as file:  # safe
        yield from file
