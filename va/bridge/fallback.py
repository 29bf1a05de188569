"""Moves a call that has had no output to the next profile, and rests the one that failed."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import trio

from va.bridge.call import BridgeCall, Client, Headers
from va.bridge.call_log import CallRecord
from va.bridge.translate.errors import BridgeError
from va.bridge.translate.fields import parse_object
from va.bridge.worker import Body
from va.protocol.providers import RestingProfile
from va.providers.route import Route

REST_SECONDS = 60
_LONGEST_REST_SECONDS = 900
SILENT_SECONDS = 300  # a local model can take 4 minutes to read a long prompt

logger = logging.getLogger(__name__)


@dataclass
class _Rest:
    access: tuple[str, str]  # a new address or key ends the rest
    status: int
    until: float
    standing_in: str | None = None


class Fallbacks:
    """Runs each call on the first of its routes that answers. Those that rest are tried last."""

    def __init__(self) -> None:
        self._rests: dict[str, _Rest] = {}

    def resting(self) -> list[RestingProfile]:
        now = trio.current_time()
        return [
            {
                "id": name,
                "status": rest.status,
                "seconds_left": math.ceil(rest.until - now),
                "standing_in": rest.standing_in,
            }
            for name, rest in self._rests.items()
            if rest.until > now
        ]

    async def run(
        self,
        routes: Sequence[Route],
        body: Body,
        client: Client,
        record: CallRecord,
        call_on: Callable[[Route, Client], BridgeCall],
    ) -> None:
        """The first route is the caller's own. If all fail, the error has that one's status."""
        own = routes[0]
        if len(routes) == 1 or record.action == "models":
            await call_on(own, client).run(body)
            return
        failures: dict[str, BridgeError] = {}
        in_order = sorted(routes, key=self._is_resting)
        for route in in_order:
            record.stands_in_for = None if route is own else own.profile_id
            record.state, record.status = "running", None
            if route is not own and (rest := self._rests.get(own.profile_id)):
                rest.standing_in = route.profile_id
            attempt = _Attempt(client, route, route is own, record, body)
            if route is not in_order[-1]:  # the last route may take as long as it needs
                attempt.patience.relative_deadline = SILENT_SECONDS
            try:
                with attempt.patience:
                    await call_on(route, attempt).run(list(body))
                if attempt.patience.cancelled_caught:
                    silence = f"no output for {SILENT_SECONDS} s"
                    raise BridgeError(504, f"provider {route.profile_id!r}: {silence}")
            except BridgeError as error:
                # Each try of a silent provider costs minutes, so it rests for longest.
                was_silent = attempt.patience.cancelled_caught
                rest_seconds = _LONGEST_REST_SECONDS if was_silent else _rest_after(error.headers)
                self._note(route, record, error.status, rest_seconds)
                if record.first_byte_ms is not None or not attempt.moves_on(error):
                    raise
                failures[route.profile_id] = error
            else:  # a stream that broke rests its provider too, so the agent's retry moves on
                self._note(route, record, record.status or 200, REST_SECONDS)
                return
        if rest := self._rests.get(own.profile_id):
            rest.standing_in = None
        first = failures.pop(own.profile_id)
        others = "".join(f"; then its fallback, {each}" for each in failures.values())
        raise BridgeError(first.status, f"{first}{others}", first.headers)

    def _is_resting(self, route: Route) -> bool:
        rest = self._rests.get(route.profile_id)
        return bool(rest and rest.access == _access(route) and rest.until > trio.current_time())

    def _note(self, route: Route, record: CallRecord, status: int, seconds: int) -> None:
        if record.action != "generate":  # a count has an estimate to fall back on
            return
        if _is_outage(status):
            until = trio.current_time() + min(seconds, _LONGEST_REST_SECONDS)
            self._rests[route.profile_id] = _Rest(_access(route), status, until)
            logger.info("the provider profile %r rests after HTTP %d", route.profile_id, status)
        elif status < 400:
            self._rests.pop(route.profile_id, None)


@dataclass
class _Attempt:
    """The client, as one route's call sees it. A refusal that moves on never reaches it."""

    client: Client
    route: Route
    is_own: bool
    record: CallRecord
    spare_body: Body
    patience: trio.CancelScope = field(default_factory=trio.CancelScope)  # until the first output

    def moves_on(self, error: BridgeError) -> bool:
        """Whether to try the next route. A full context always reaches the agent, to compact."""
        return _is_outage(error.status) if self.is_own else not error.context_overflow

    async def send_whole(
        self, status: int, headers: Headers, body: Body, *, events: bool = False
    ) -> None:
        if status >= 400:
            said = (parse_object(b"".join(body)) or {}).get("error")
            cause = str(said.get("message") if isinstance(said, dict) else said)[:2000]
            refusal = BridgeError(status, f"provider {self.route.profile_id!r}: {cause}", headers)
            if self.moves_on(refusal):
                raise refusal
        self.patience.deadline = math.inf
        await self.client.send_whole(status, headers, body, events=events)

    async def begin_events(self, headers: Headers) -> None:
        self.patience.deadline = math.inf
        await self.client.begin_events(headers)

    async def send_events(self, data: bytes) -> None:
        if self.record.first_byte_ms is not None:
            self.spare_body.clear()  # the call can no longer move, and a stream may last an hour
        await self.client.send_events(data)


def _rest_after(headers: Headers) -> int:
    asked = dict(headers).get("retry-after", "")
    return max(int(asked[:9]) if asked.isdecimal() else 0, REST_SECONDS)


def _is_outage(status: int) -> bool:
    return status == 429 or status >= 500


def _access(route: Route) -> tuple[str, str]:
    return route.base_url, route.api_key
