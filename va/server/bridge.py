"""The bridge's ASGI app: admits each call, runs it, and reports errors in the client's dialect."""

import ipaddress
import logging
from collections.abc import Callable
from urllib.parse import urlsplit

import trio

from va.agents.wiring import reroute
from va.bridge.admission import Admitted, Claim, admit
from va.bridge.call import Bridge, BridgeCall, Client, Headers
from va.bridge.call_log import CallRecord
from va.bridge.fallback import Fallbacks
from va.bridge.keep_alive import KeepAlive
from va.bridge.proxies import proxy_for
from va.bridge.translate.dialects import DIALECTS
from va.bridge.translate.errors import BridgeError
from va.bridge.translate.fields import json_bytes
from va.bridge.translate.operations import find_operation
from va.bridge.translate.prepare import Operation
from va.bridge.upstream import MAX_BODY_BYTES, Upstreams
from va.bridge.usage.recorder import EndedCall, UsageRecorder
from va.bridge.worker import Body, Worker, size_of
from va.core.errors import NotFound, VaError
from va.core.settings import LiveSettings
from va.daemon.credentials import Credentials
from va.protocol import login as login_header
from va.protocol.address import LOOPBACK_NAMES
from va.protocol.providers import NO_FALLBACK_HEADER
from va.providers.route import Route
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.server.transport.asgi import Receive, Scope, Send, header, offered_token, query
from va.sessions.provider import session_of_launch, show_stand_in

MAX_CONCURRENT_CALLS = 512
_PREFIX = "/va/local-api/"
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip")
_LINGER_SECONDS = 2
_EVENTS = ("content-type", "text/event-stream; charset=utf-8")
_JSON = ("content-type", "application/json")

logger = logging.getLogger(__name__)


class BridgeRequest:
    """Who calls `/va/local-api/{profile}/{scope}/{target}/...`, and for what."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        names = scope["path"].removeprefix(_PREFIX).split("/", 3)
        self.profile, self.route_scope, self.target, self.suffix = [*names, "", "", ""][:4]
        likely = "openai-chat"
        if "anthropic-version" in self.headers:
            likely = "anthropic"
        elif "x-goog-api-key" in self.headers:
            likely = "gemini"
        self.operation = find_operation(self.suffix, query(scope, "alt") == "sse", likely)
        self.client = self.operation.client if self.operation else likely
        # An agent may send its user's own key in one place, beside the bridge key in another.
        offered = [self.headers.get(name) for name in ("x-api-key", "x-goog-api-key")]
        self.keys = [key for key in (offered_token(scope), *offered, query(scope, "key")) if key]

    def is_local(self) -> bool:
        peer = ipaddress.ip_address((self.scope.get("client") or ["0.0.0.0"])[0])
        origin = self.headers.get("origin", "//localhost")
        return (
            peer.is_loopback
            and urlsplit(f"//{self.headers.get('host')}").hostname in LOOPBACK_NAMES
            and urlsplit(origin).hostname in LOOPBACK_NAMES
            and not any(name.startswith(_PROXY_HEADERS) for name in self.headers)
        )

    def claim(self, is_owner: Callable[[str], bool]) -> Claim:
        as_owner = any(map(is_owner, self.keys))
        asked = self.profile, self.route_scope, self.target, self.client
        return Claim(tuple(self.keys), as_owner, *asked, NO_FALLBACK_HEADER not in self.headers)


class Exchange:
    """The ASGI side of one call: the request body, the response, and the client's leaving."""

    def __init__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        self._request_ended = False
        self.responding = False

    async def read_body(self) -> Body | None:
        """None if the client left."""
        too_large = BridgeError(413, f"the request body is larger than {MAX_BODY_BYTES >> 20} MiB")
        if int(header(self._scope, b"content-length") or 0) > MAX_BODY_BYTES:
            raise too_large
        if (encoding := header(self._scope, b"content-encoding")) not in (None, "identity"):
            raise BridgeError(415, f"the request body is compressed ({encoding}); send plain JSON")
        body, size = [], 0
        while not self._request_ended:
            if (piece := await self._next_piece()) is None:
                return None
            body.append(piece)
            size += len(piece)
            if size > MAX_BODY_BYTES:
                raise too_large
        return body

    async def cancel_when_client_leaves(self, scope: trio.CancelScope) -> None:
        while await self._next_piece() is not None:
            pass
        scope.cancel()

    async def send_whole(
        self, status: int, headers: Headers, body: Body, *, events: bool = False
    ) -> None:
        length = ("content-length", str(size_of(body)))
        await self._begin(status, [_EVENTS if events else _JSON, length, *headers])
        for piece in body:
            await self.send_events(piece)

    async def begin_events(self, headers: Headers) -> None:
        await self._begin(200, [_EVENTS, ("cache-control", "no-cache"), *headers])

    async def send_events(self, data: bytes) -> None:
        await self._send({"type": "http.response.body", "body": data, "more_body": True})

    async def end(self) -> None:
        # Closing on an unread body resets the connection, and the client would miss the refusal.
        with trio.move_on_after(_LINGER_SECONDS):
            while not self._request_ended:
                await self._next_piece()
        async with trio.open_nursery() as nursery:  # keep reading, or Hypercorn's queue blocks this
            nursery.start_soon(self.cancel_when_client_leaves, trio.CancelScope())
            await self._send({"type": "http.response.body", "body": b""})
            nursery.cancel_scope.cancel()

    async def _begin(self, status: int, headers: Headers) -> None:
        self.responding = True
        encoded = [(name.encode(), value.encode()) for name, value in headers]
        await self._send({"type": "http.response.start", "status": status, "headers": encoded})

    async def _next_piece(self) -> bytes | None:
        message = await self._receive()
        self._request_ended |= not message.get("more_body")
        return message.get("body", b"") if message["type"] == "http.request" else None


class BridgeApp:
    """Serves everything under `/va/local-api/`."""

    def __init__(
        self,
        settings: LiveSettings,
        credentials: Credentials,
        sessions: SessionManager,
        login: LoginEnvironment,
        nursery: trio.Nursery,
    ) -> None:
        self._credentials = credentials
        self._sessions = sessions
        self._login = login
        self._calls = 0
        self.fallbacks, self.usage = Fallbacks(), UsageRecorder()
        nursery.start_soon(self.usage.run, name="usage recorder")
        self.bridge = Bridge(settings, Worker(nursery), Upstreams(nursery))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = BridgeRequest(scope)
        exchange = Exchange(scope, receive, send)
        operation = request.operation
        record = CallRecord(request.client, operation.action if operation else "unknown")
        self.bridge.log.add(record)
        self._calls += 1
        try:
            if error := await self._serve(request, exchange, record):
                record.answered(error.status)
                if exchange.responding:
                    return  # the response is left unfinished, so that the client sees it break
                body = json_bytes(DIALECTS[request.client].error_body(error))
                await exchange.send_whole(error.status, error.headers, [body])
            if exchange.responding:
                await exchange.end()
        finally:
            self._calls -= 1
            record.end()

    async def _serve(
        self, request: BridgeRequest, exchange: Exchange, record: CallRecord
    ) -> BridgeError | None:
        try:
            operation, admitted = await self._admit(request, record)
            body = await exchange.read_body()
        except VaError as error:
            return _as_bridge_error(error)
        failure = None
        if body is not None:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(exchange.cancel_when_client_leaves, nursery.cancel_scope)
                client = KeepAlive(exchange, request.client)
                nursery.start_soon(client.ping)
                try:
                    await self._run(operation, admitted, request, client, record, body)
                except VaError as error:
                    failure = _as_bridge_error(error)
                except Exception:
                    logger.exception("a bridge call failed")
                    failure = BridgeError(500, "a fault in va's bridge; the daemon's log has more")
                if failure and client.holding:
                    await client.fail(failure)
                    failure = None
                nursery.cancel_scope.cancel()
        return failure

    async def _run(
        self,
        operation: Operation,
        admitted: Admitted,
        request: BridgeRequest,
        keep_alive: KeepAlive,
        record: CallRecord,
        body: Body,
    ) -> None:
        grant, routes = admitted
        session = session_of_launch(self._sessions, grant.launch_id) if grant else None
        last, environ = routes[0], grant.proxies if grant else None
        if environ is None:
            own = login_header.from_header(request.headers.get(login_header.HEADER, ""))
            environ = {**await self._login.proxies(), **own}

        def call_on(route: Route, client: Client) -> BridgeCall:
            nonlocal last
            last, record.profile, record.upstream = route, route.profile_id, route.api_type
            if session and operation.action == "generate":
                show_stand_in(self._sessions, session, record.stands_in_for and route.profile_id)
            proxy = proxy_for(route, self.bridge.settings.current.proxy, environ)
            return BridgeCall(
                self.bridge,
                operation,
                route,
                request.headers,
                client,
                record,
                proxy,
                keep_alive.expect_events,
            )

        try:
            await self.fallbacks.run(routes, body, keep_alive, record, call_on)
        except VaError as error:
            record.answered(_as_bridge_error(error).status)
            raise
        finally:
            record.end()
            if operation.action == "generate" and record.upstream_model:
                whose = (session.id, session.name) if session else (None, None)
                self.usage.add(
                    EndedCall(record, last.base_url, grant.workspace if grant else None, *whose)
                )

    async def _admit(
        self, request: BridgeRequest, record: CallRecord
    ) -> tuple[Operation, Admitted]:
        if not request.is_local():
            raise BridgeError(403, "the bridge serves only this machine, with no proxy between")
        claim = request.claim(self._credentials.is_owner)
        admitted = await trio.to_thread.run_sync(admit, claim, reroute)
        grant, route = admitted.grant, admitted.routes[0]
        record.profile, record.upstream = route.profile_id, route.api_type
        if grant:
            record.launch_id, record.agent = grant.launch_id, grant.agent
        if request.operation is None:
            raise BridgeError(404, f"the bridge has no route /{request.suffix[:200]}")
        method = "GET" if request.operation.action == "models" else "POST"
        if request.scope["method"] != method:
            raise BridgeError(405, f"this route takes {method}", [("allow", method)])
        if self._calls > MAX_CONCURRENT_CALLS:
            raise BridgeError(429, f"the bridge is at its limit of {MAX_CONCURRENT_CALLS} calls")
        return request.operation, admitted


def _as_bridge_error(error: VaError) -> BridgeError:
    if isinstance(error, BridgeError):
        return error
    return BridgeError(404 if isinstance(error, NotFound) else 400, str(error))
