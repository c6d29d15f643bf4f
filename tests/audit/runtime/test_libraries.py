"""Real clients and frameworks, against stand-in servers on loopback."""

import json

import pytest
from audit_sessions import by_mark, events, marks, sessions

SERVERS = r"""
import socket, threading

def serve(talk):
    def run():
        connection, _ = listener.accept()
        talk(connection.makefile("rb"), connection.sendall)

    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=run, daemon=True).start()
    return listener.getsockname()[1]

def as_redis(file, send):
    while count := file.readline():
        lines = [file.readline() for _ in range(2 * int(count[1:]))]
        send(b"%1\r\n+proto\r\n:3\r\n" if lines[1].startswith(b"HELLO") else b"+OK\r\n")

def as_mysql(file, send):
    def packet(number, body):
        send(len(body).to_bytes(3, "little") + bytes([number]) + body)

    abilities = b"\xff\xf7\x21\0\0\0\0\x15"
    packet(0, b"\n8.0.0\0" + bytes(4) + b"12345678\0" + abilities + bytes(10) + b"123456789012\0")
    while head := file.read(4):
        file.read(int.from_bytes(head[:3], "little"))
        packet(head[3] + 1, bytes(7))
"""
CLIENTS = """
import asyncio, pymysql, redis
from servers import as_mysql, as_redis, serve

cache = redis.Redis("127.0.0.1", serve(as_redis))
options = {"host": "127.0.0.1", "port": serve(as_mysql), "user": "ann", "ssl_disabled": True}

async def main():
    cache.get("hunter2")  # at: redis.Redis.execute_command
    pipeline = cache.pipeline(transaction=False).get("hunter2")
    pipeline.execute()  # at: redis.client.Pipeline.execute
    db = pymysql.connect(**options)  # at: pymysql.connect
    db.cursor().execute("update hunter2")  # at: pymysql.Cursor.execute
    db.commit()  # at: pymysql.Connection.commit

asyncio.run(main())
"""
TORNADO = """
import asyncio, time
from tornado import httpclient, httpserver, netutil, web, websocket

async def child():
    time.sleep(1e-6)  # at: request in a task of its own

class Page(web.RequestHandler):
    async def get(self):
        time.sleep(1e-6)  # at: request
        await asyncio.create_task(child())

class Feed(websocket.WebSocketHandler):
    def open(self):
        time.sleep(1e-6)  # at: websocket as it opens

    def on_message(self, message):
        time.sleep(1e-6)  # at: websocket
        self.write_message(message)

async def main():
    [listener] = netutil.bind_sockets(0, "127.0.0.1")
    httpserver.HTTPServer(web.Application([("/", Page), ("/ws", Feed)])).add_socket(listener)
    address = "%s:%s" % listener.getsockname()
    await httpclient.AsyncHTTPClient().fetch(f"http://{address}/")
    feed = await websocket.websocket_connect(f"ws://{address}/ws")
    feed.write_message("hello")
    await feed.read_message()

asyncio.run(main())
"""


def test_database_and_cache_clients(project):
    pytest.importorskip("redis")
    pytest.importorskip("pymysql")
    project.write("servers.py", SERVERS)
    project.write("main.py", CLIENTS)
    done = project.python("main.py", AUDIT=1)
    assert done.code == 0, done.text

    seen = by_mark(project, events(project, "operation_completed"))
    for name in marks(project).values():
        assert [each["operation"] for each in seen[name]] == [name]
    assert "hunter2" not in json.dumps(sessions(project))


def test_contexts_under_tornado(project):
    pytest.importorskip("tornado")
    project.write("main.py", TORNADO)
    done = project.python("main.py", AUDIT=1)
    assert done.code == 0, done.text

    seen = by_mark(project, events(project, "operation_completed"))
    for name in marks(project).values():
        assert [each["context"] for each in seen[name]] == name.split()[:1]
