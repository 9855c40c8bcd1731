"""A console on loopback in a thread, and a person who uses its forms without a browser."""

import re
import socket
import threading
from contextlib import contextmanager
from urllib.parse import urlencode

import uvicorn

from pebble_mcp import settings
from pebble_mcp.http_access import Access, grants_of
from pebble_mcp.http_gate import Gate
from pebble_mcp.tokens import Tokens
from pebble_mcp.tools.pipeline import Pipeline
from tests.web import exchange


class Console:
    def __init__(self, port, pipeline):
        self.port, self.pipeline = port, pipeline
        self.url = f"http://127.0.0.1:{port}/console"
        self.tokens = Tokens(pipeline.settings)

    def token(self, scope="console", read_only=False):
        return self.tokens.create(f"A test's {scope}", scope, read_only)

    def person(self, read_only=False):
        return Person(self.port, self.token(read_only=read_only))


@contextmanager
def served():
    pipeline = Pipeline(settings.load)
    gate = Gate(pipeline, Access(pipeline.settings, grants_of(pipeline.settings)))
    config = uvicorn.Config(gate, lifespan="off", ws="none", log_config=None, access_log=False)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        console = Console(listener.getsockname()[1], pipeline)
        thread.start()
        try:
            yield console
        finally:
            server.should_exit = True
            thread.join()
            pipeline.close()


class Person:
    def __init__(self, port, token):
        self.port, self.token = port, token
        self.headers = {"Accept": "text/html"}
        self.signed_in = self.get(f"/sign-in?token={token}")
        self.headers["Cookie"] = self.signed_in.headers["Set-Cookie"].split(";")[0]
        self.csrf = re.search(r'name="csrf" value="(.+?)"', self.read("/tokens"))[1]

    def get(self, path):
        return exchange(self.port, "GET", f"/console{path}", headers=self.headers)

    def read(self, path):
        response = self.get(path)
        assert response.status == 200, response.body.decode()[-600:]
        return response.body.decode()

    def post(self, path, headers=(), **fields):
        sent = self.headers | {"Content-Type": "application/x-www-form-urlencoded", **dict(headers)}
        body = urlencode({"csrf": self.csrf, **fields})
        return exchange(self.port, "POST", f"/console{path}", body, sent)
