import contextlib
import http.client
import http.server
import random
import socket
import threading

import pytest
import trio
import trio_websocket


def test_a_request_arrives_as_if_it_came_straight_from_the_browser(site, echo):
    visitor = site.visit(site.server(echo.server_port))
    for path in ("/", "/va/api/sessions", "/@fs/a%2Fb/../c.js?t=1&q=%20", "/x//y"):
        assert visitor.get(path).status == 200
        assert echo.seen[-1]["path"] == path
    visitor.get(
        method="POST",
        cookie=f"a=1; {visitor.cookie}; b=2",
        origin=visitor.origin,
        referer=f"{visitor.origin}/page",
        x_forwarded_host="proxy.test",
        authorization="Bearer the-apps-own",
    )
    own = f"localhost:{echo.server_port}"
    assert echo.seen[-1]["headers"] == {
        "host": own,
        "origin": f"http://{own}",
        "referer": f"http://{own}/page",
        "cookie": "a=1; b=2",
        "authorization": "Bearer the-apps-own",
        "accept-encoding": "identity",
        "content-length": "0",
    }
    head = visitor.get(method="HEAD")
    assert (head.body, int(head.headers["content-length"]) > 0) == (b"", True)

    upload = random.Random(1).randbytes(20 << 20)
    assert visitor.get("/", "POST", upload).body == upload
    assert visitor.get("/", "POST", iter([b"in ", b"chunks"])).body == b"in chunks"


def test_a_reply_stays_within_its_preview(site, echo):
    visitor = site.visit(site.server(echo.server_port))
    echo.extra = [
        ("Location", f"http://localhost:{echo.server_port}/login?next=/"),
        ("Set-Cookie", "a=1; Domain=localhost; Path=/"),
        ("Set-Cookie", "va_preview=mine"),
        ("Set-Cookie", "b=2"),
        ("Cache-Control", "public, max-age=31536000"),
    ]
    headers = visitor.get().headers
    assert headers["location"] == f"{visitor.origin}/login?next=/"
    assert headers.get_all("set-cookie") == ["a=1; Path=/", "b=2"]
    assert headers.get_all("cache-control") == ["private, no-cache"]
    echo.extra = [("Location", elsewhere := f"http://localhost:{echo.server_port}0/")]
    assert visitor.get().headers["location"] == elsewhere


def test_a_stream_flows_at_once_and_ends_with_either_side(site, echo):
    visitor = site.visit(site.server(echo.server_port))
    with visitor.open("/stream") as stream:
        assert stream.readline() == b"1\n"
    assert echo.hung_up.wait(30)
    with pytest.raises(http.client.IncompleteRead):
        visitor.get("/cut")


def test_a_reply_in_http_1_0_is_ended_by_closing(site, echo):
    visitor = site.visit(site.server(echo.server_port))  # nginx asks this way by default
    visitor.get("/")  # loads the proxy, which may take longer than the timeout below
    request = f"GET / HTTP/1.0\r\nHost: {visitor.host}\r\nCookie: {visitor.cookie}\r\n\r\n"
    for _ in range(20):
        with socket.create_connection(("127.0.0.1", visitor.port), timeout=4) as connection:
            connection.sendall(request.encode())
            with connection.makefile("rb") as reply:
                assert reply.read().endswith(b"}")


def test_an_open_stream_does_not_hold_the_daemon_up(site, echo, daemon):
    with site.visit(site.server(echo.server_port)).open("/stream"):
        daemon.stop()
    assert daemon.process.returncode == 0


def test_a_server_may_start_late_and_on_ipv6(site):
    class Server(http.server.HTTPServer):
        address_family = socket.AF_INET6

    # Bound on both addresses without listening, so that the port is nobody else's.
    with socket.socket() as held, contextlib.ExitStack() as stack:
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        try:
            server = Server(("::1", port), http.server.BaseHTTPRequestHandler, False)
            stack.enter_context(server).server_bind()
        except OSError:
            pytest.skip("there is no IPv6 loopback")
        assert f"Nothing listens on port {port}" in site.agent.preview(port=port)
        visitor = site.visit(site.server(port))
        waiting = visitor.get()
        assert (waiting.status, waiting.headers["refresh"]) == (502, "2")
        server.server_activate()
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert visitor.get().status == 501


@contextlib.asynccontextmanager
async def connect(visitor, path, **headers):
    stream = await trio.open_tcp_stream("127.0.0.1", visitor.port)
    headers = {"cookie": visitor.cookie, "origin": visitor.origin} | headers
    extra = [(name.encode(), value.encode()) for name, value in headers.items()]
    async with stream, trio.open_nursery() as nursery:
        yield await trio_websocket.wrap_client_stream(
            nursery, stream, visitor.host, path, subprotocols=["a", "b"], extra_headers=extra
        )
        nursery.cancel_scope.cancel()


async def test_websockets_pass_through_until_the_share_ends(site, daemon, nursery):
    requests, left = [], trio.Event()

    async def serve(request):
        requests.append(request)
        if request.path == "/refuse":
            await request.reject(404)
            return
        peer = await request.accept(subprotocol="b")
        with contextlib.suppress(trio_websocket.ConnectionClosed):
            while (message := await peer.get_message()) != "bye":
                await peer.send_message(message)
            await peer.aclose(4001, "as asked")
            return
        left.set()

    server = await nursery.start(trio_websocket.serve_websocket, serve, "127.0.0.1", 0, None)
    slug = await trio.to_thread.run_sync(site.server, server.port)
    visitor = site.visit(slug, "share")
    async with connect(visitor, "/hmr?token=1") as peer:
        assert (peer.subprotocol, requests[0].path) == ("b", "/hmr?token=1")
        assert b"cookie" not in dict(requests[0].headers)
        for message in ("项目", b"", bytes(500_000)):
            await peer.send_message(message)
            assert await peer.get_message() == message
        await peer.send_message("bye")
        with pytest.raises(trio_websocket.ConnectionClosed):
            await peer.get_message()
        assert (peer.closed.code, peer.closed.reason) == (4001, "as asked")

    for path, headers, status in [
        ("/refuse", {}, 502),
        ("/", {"cookie": ""}, 401),
        ("/", {"origin": f"http://other.localhost:{visitor.port}"}, 403),
    ]:
        with pytest.RaisesGroup(trio_websocket.ConnectionRejected) as refusal:
            async with connect(visitor, path, **headers):
                pass
        assert refusal.value.exceptions[0].status_code == status
    assert len(requests) == 2

    async with connect(visitor, "/") as peer:
        daemon.api("DELETE", f"/previews/{slug}/share")
        with pytest.raises(trio_websocket.ConnectionClosed):
            await peer.get_message()
        await left.wait()
