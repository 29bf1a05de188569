import contextlib
import socket
import threading

import pytest

from va.client.endpoint import Dropped, Endpoint
from va.core.errors import VaError

OK = b"HTTP/1.1 200 OK\r\nContent-Type: Application/JSON; charset=utf-8\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\n[\r\n"


def call(response, path="/x", headers=()):
    """What the client makes of `response`, sent a byte at a time."""

    def answer():
        with contextlib.suppress(OSError), server.accept()[0] as connection:
            connection.recv(4096)
            for byte in response:
                connection.send(bytes([byte]))

    with socket.create_server(("127.0.0.1", 0)) as server:
        thread = threading.Thread(target=answer)
        thread.start()
        try:
            endpoint = Endpoint(f"http://127.0.0.1:{server.getsockname()[1]}/va", None)
            return endpoint.send("GET", path, None, dict(headers), timeout=30)
        finally:
            thread.join()


@pytest.mark.parametrize(
    "response",
    [
        OK + b"Content-Length: 2\r\n\r\n[]",
        CHUNKED + b"1\r\n]\r\n0\r\n\r\n",
        OK + b"\r\n[]",
        b"HTTP/1.1 103 Early Hints\r\n\r\n" + OK + b"Content-Length: 2\r\n\r\n[]",
    ],
)
def test_each_way_to_end_a_body_is_read(response):
    assert call(response) == (200, "application/json", b"[]")


@pytest.mark.parametrize("response", [b"", OK, OK + b"Content-Length: 2\r\n\r\n[", CHUNKED])
def test_a_response_that_is_cut_short_counts_as_dropped(response):
    with pytest.raises(Dropped):
        call(response)


def test_another_protocol_is_named_as_such():
    with pytest.raises(VaError, match="not an HTTP response"):
        call(b"SSH-2.0-OpenSSH\r\n")


@pytest.mark.parametrize(
    "given", [{"path": "/a b"}, {"path": "/é"}, {"headers": {"A": "1\r\nB: 2"}}]
)
def test_text_cannot_break_out_of_its_place_in_a_request(given):
    with pytest.raises(VaError, match="HTTP cannot carry"):
        call(b"", **given)
