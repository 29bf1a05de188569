"""The bridge's ASGI app: admits each call, runs it, and reports errors in the client's dialect."""

import logging

import trio

from va.bridge.call import Bridge, Call
from va.bridge.call_log import CallRecord
from va.bridge.dialects import DIALECTS
from va.bridge.errors import BridgeError
from va.bridge.fields import json_bytes
from va.bridge.prepare import Operation
from va.bridge.upstream import Upstreams
from va.bridge.worker import Worker
from va.errors import NotFound, VaError
from va.providers.route import Route
from va.server.asgi import Receive, Scope, Send
from va.server.bridge_admission import Admissions
from va.server.bridge_exchange import Exchange
from va.server.bridge_request import BridgeRequest
from va.server.services import Services

MAX_CONCURRENT_CALLS = 512

logger = logging.getLogger(__name__)


class BridgeApp:
    def __init__(self, services: Services) -> None:
        self._credentials = services.credentials
        self._admissions = Admissions()
        self._calls = 0
        self.bridge = Bridge(
            services.settings, Worker(services.nursery), Upstreams(services.nursery)
        )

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
        self, request: BridgeRequest, exchange: Exchange, record: CallRecord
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

    async def _admit(self, request: BridgeRequest, record: CallRecord) -> tuple[Operation, Route]:
        if not request.is_local():
            raise BridgeError(403, "the bridge serves only this machine, with no proxy between")
        claim = request.claim(self._credentials.is_owner)
        launch, route, *_ = await trio.to_thread.run_sync(self._admissions.admit, claim)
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


def _as_bridge_error(error: VaError) -> BridgeError:
    if isinstance(error, BridgeError):
        return error
    return BridgeError(404 if isinstance(error, NotFound) else 400, str(error))
