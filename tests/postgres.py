"""A real PostgreSQL on loopback, from the `initdb` and `pg_ctl` on the PATH."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile

import pytest


@contextlib.contextmanager
def server():
    """Yields its connection string. It refuses to run as root, so then it runs as `nobody`."""
    if not (shutil.which("initdb") and shutil.which("pg_ctl")):
        pytest.skip("needs PostgreSQL's initdb and pg_ctl on the PATH")
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as held:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            data = ["-D", os.path.join(folder, "data")]
            subprocess.run(
                [*command, *data], cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL
            )

        # Linux lets the server share a port that is only bound, so no other test can take it.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        if sys.platform != "linux":
            held.close()
        run(
            "initdb",
            "--auth=trust",
            "--username=tests",
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
        )
        options = f"-p {port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "start", "--wait", "-l", os.path.join(folder, "log"), "-o", options)
        try:
            yield f"postgresql://tests@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
