import http.client
import http.server
import json
import threading
from urllib.parse import urlsplit

import pytest

from tests.support.tool_calls import Agent


class Visitor:
    """Follows a link to a preview and keeps its cookie, as a browser would."""

    def __init__(self, link, port=None):
        url = urlsplit(link)
        self.origin, self.host = f"{url.scheme}://{url.netloc}", url.netloc
        self.port, self.cookie = port or url.port, ""
        self.entered = self.get(f"{url.path}?{url.query}")
        self.cookie = self.entered.getheader("set-cookie", "").partition(";")[0]

    def open(self, path="/", method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        defaults = {"host": self.host, "cookie": self.cookie, "connection": "close"}
        connection.request(method, path, body, defaults | named)
        return connection.getresponse()

    def get(self, *args, **options):
        with self.open(*args, **options) as response:
            response.body = response.read()
        return response


class Site:
    def __init__(self, daemon, project):
        self.agent = Agent(daemon, cwd=project)
        self._api = daemon.api

    def server(self, port, **more):
        return self._slug(self.agent.preview(port=port, **more))

    def document(self, file, **more):
        return self._slug(self.agent.md_preview(file=file, **more))

    def link(self, slug, kind="open", **body):
        return self._api("POST", f"/previews/{slug}/{kind}", body)["url"]

    def visit(self, slug, kind="open", **body):
        return Visitor(self.link(slug, kind, **body))

    follow = Visitor

    def _slug(self, result):
        return result.splitlines()[0].partition("/va/#preview=")[2]


@pytest.fixture
def project(home):
    (home / "my project").mkdir()
    return home / "my project"


@pytest.fixture
def site(daemon, project):
    return Site(daemon, project)


class Echo(http.server.BaseHTTPRequestHandler):
    """Replies with the request, and with the server's `extra` headers."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if self.path in ("/stream", "/cut"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n1\n\r\n")
            self.close_connection = True
            if self.path == "/stream":
                self.rfile.read(1)
                self.server.hung_up.set()
            return
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        while self.headers["transfer-encoding"] and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen = {"method": self.command, "path": self.path, "headers": headers}
        self.server.seen.append(seen)
        reply = body or json.dumps(seen).encode()
        self.send_response(200)
        for name, value in [*self.server.extra, ("Content-Length", len(reply))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else reply)

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def echo():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.seen, server.extra, server.hung_up = [], [], threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()
