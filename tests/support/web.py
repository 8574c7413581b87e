"""Web servers as processes of their own, on a loopback port that is open before they start."""

import contextlib
import os
import socket
import subprocess
import sys

import urllib3

from tests.support.proxy import PATIENCE

_SOCKET_OPTIONS = {"uvicorn": lambda fd: ["--fd", str(fd)], "gunicorn": lambda fd: ["--bind", f"fd://{fd}"]}


class WebServer:
    def __init__(self, process, port):
        self.process, self.port = process, port

    def get(self, path):
        with urllib3.HTTPConnectionPool("127.0.0.1", self.port, timeout=PATIENCE, retries=False) as pool:
            return pool.request("GET", path)


@contextlib.contextmanager
def serving(program, *arguments, folder, stderr=None, **environment):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        process = subprocess.Popen(
            [sys.executable, "-m", program, *_SOCKET_OPTIONS[program](descriptor), *map(str, arguments)],
            cwd=folder,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            pass_fds=[descriptor],
            stderr=stderr,
            text=True,
        )
    with process:
        try:
            yield WebServer(process, port)
        finally:
            process.terminate()
