"""`/va/local-api/{profile}/{scope}/{target}/...`: who may call, and errors in their dialect."""

import ipaddress
import logging
from urllib.parse import urlsplit

import trio

from va.bridge.call import Bridge, Call
from va.bridge.call_log import CallRecord
from va.bridge.dialects import DIALECTS
from va.bridge.errors import BridgeError
from va.bridge.fields import json_bytes
from va.bridge.operations import find_operation
from va.bridge.prepare import Operation
from va.bridge.worker import Worker
from va.endpoint import LOOPBACK_NAMES
from va.errors import NotFound, VaError
from va.providers.keys import Launch, find_launch
from va.providers.route import Route, resolve_route
from va.providers.store import load_profile
from va.server.asgi import Receive, Scope, Send, offered_token, query
from va.server.bridge_exchange import Exchange
from va.server.services import Services

MAX_CONCURRENT_CALLS = 512
_PREFIX = "/va/local-api/"
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip")

logger = logging.getLogger(__name__)


class BridgeApp:
    def __init__(self, services: Services) -> None:
        self._credentials = services.credentials
        self._calls = 0
        self.bridge = Bridge(services.settings, Worker(services.nursery))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = _Request(scope)
        exchange = Exchange(scope, receive, send)
        operation = request.operation
        record = CallRecord(request.client, operation.action if operation else "unknown")
        self.bridge.log.add(record)
        self._calls += 1
        try:
            if error := await self._serve(request, exchange, record):
                record.answered(error.status)
                if exchange.responding:
                    return  # without the response's end, which the client sees as a break
                body = json_bytes(DIALECTS[request.client].error_body(error))
                await exchange.send_whole(error.status, error.headers, [body])
            if exchange.responding:
                await exchange.end()
        finally:
            self._calls -= 1
            record.total_ms = record.elapsed_ms()
            if record.state == "running":
                record.state = "cancelled"

    async def _serve(
        self, request: "_Request", exchange: Exchange, record: CallRecord
    ) -> BridgeError | None:
        try:
            operation, route = await self._admit(request, record)
            body = await exchange.read_body()
        except VaError as error:
            return _as_bridge_error(error)
        failure = None
        if body is not None:
            call = Call(self.bridge, operation, route, request.headers, exchange, record)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(exchange.cancel_when_client_leaves, nursery.cancel_scope)
                try:
                    await call.run(body)
                except VaError as error:
                    failure = _as_bridge_error(error)
                except Exception:
                    logger.exception("a bridge call failed")
                    failure = BridgeError(500, "a fault in va's bridge; the daemon's log has more")
                nursery.cancel_scope.cancel()
        return failure

    async def _admit(self, request: "_Request", record: CallRecord) -> tuple[Operation, Route]:
        if not request.is_local():
            raise BridgeError(403, "the bridge serves only this machine, with no proxy between")
        is_owner = any(map(self._credentials.is_owner, request.keys))
        launch, route = await trio.to_thread.run_sync(_authorize, request, is_owner)
        record.profile, record.upstream = route.profile_id, route.api_type
        if launch:
            record.launch_id, record.agent = launch.launch_id, launch.agent
        if request.operation is None:
            raise BridgeError(404, f"the bridge has no route /{request.suffix[:200]}")
        method = "GET" if request.operation.action == "models" else "POST"
        if request.scope["method"] != method:
            raise BridgeError(405, f"this route takes {method}", [("allow", method)])
        if self._calls > MAX_CONCURRENT_CALLS:
            raise BridgeError(429, f"the bridge is at its limit of {MAX_CONCURRENT_CALLS} calls")
        return request.operation, route


class _Request:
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
            (getattr(peer, "ipv4_mapped", None) or peer).is_loopback
            and urlsplit(f"//{self.headers.get('host')}").hostname in LOOPBACK_NAMES
            and urlsplit(origin).hostname in LOOPBACK_NAMES
            and not any(name.startswith(_PROXY_HEADERS) for name in self.headers)
        )


def _authorize(request: _Request, is_owner: bool) -> tuple[Launch | None, Route]:
    """Reads the disk, so that a revocation or an edit holds from the next call on."""
    launch = None
    if not is_owner:
        if not request.keys:
            raise BridgeError(401, "no bridge key was sent; `va launch` gives each agent one")
        launch = next(filter(None, map(find_launch, request.keys)), None)
        if launch is None:
            raise BridgeError(401, "the bridge key is wrong or was revoked; launch the agent again")
        if launch.profile_id != request.profile:
            raise BridgeError(401, f"the bridge key opens only the profile {launch.profile_id!r}")
    return launch, resolve_route(load_profile(request.profile), request.route_scope, request.target)


def _as_bridge_error(error: VaError) -> BridgeError:
    if isinstance(error, BridgeError):
        return error
    return BridgeError(404 if isinstance(error, NotFound) else 400, str(error))
