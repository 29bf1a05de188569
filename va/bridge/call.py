"""One call through the bridge, from the client's request body to the last byte of its reply."""

import contextlib
import functools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import unquote

import httpx2
import trio

from va.bridge.call_log import CallLog, CallRecord
from va.bridge.streaming import pump
from va.bridge.translate.dialects import DIALECTS
from va.bridge.translate.dialects.base import cause_of
from va.bridge.translate.errors import BridgeError, Malformed, provider_error
from va.bridge.translate.fields import json_bytes, parse, parse_object
from va.bridge.translate.operations import list_models
from va.bridge.translate.owed_schema import CHECK_SECONDS, TOO_SLOW_TO_CHECK
from va.bridge.translate.prepare import Operation, ReplyPlan, RequestJob, prepare
from va.bridge.translate.quirks import TEACHING_STATUSES, Quirks
from va.bridge.translate.relay import Outcome, ReplyRelay, convert, convert_stream
from va.bridge.translate.signatures import Recall
from va.bridge.upstream import Upstreams, read_body
from va.bridge.window import check_window
from va.bridge.worker import Body, Worker
from va.core.redaction import HIDDEN
from va.core.settings import LiveSettings
from va.protocol.providers import WHOLE_WINDOW_HEADER
from va.providers.route import Route

_MOST_ADJUSTMENTS = 8
_MOST_QUIRKY_ROUTES = 64
_MAX_ERROR_BYTES = 1024 * 1024
_MAX_ERROR_MESSAGE = 2000
_SHORTEST_SECRET = 8
# Some providers admit only the agents that they know by name.
_ALWAYS_FORWARDED = re.compile(r"user-agent")
_FORWARDED_ON_MATCH = re.compile(
    r"user-agent|anthropic-(beta|version)|x-app|openai-beta|originator|x-(openai|codex)-.*"
    r"|.*(session|thread)[-_]id"
)
_RETURNED = re.compile(r"retry-after(-ms)?|x-should-retry|(x-)?request-id|.*ratelimit-.*")

Headers = Sequence[tuple[str, str]]


class Client(Protocol):
    """Writes the HTTP response to the client. The server implements it."""

    async def send_whole(
        self, status: int, headers: Headers, body: Body, *, events: bool = False
    ) -> None: ...
    async def begin_events(self, headers: Headers) -> None: ...
    async def send_events(self, data: bytes) -> None: ...


@dataclass
class Bridge:
    """The state that all calls share."""

    settings: LiveSettings
    worker: Worker
    upstreams: Upstreams
    recall: Recall = field(default_factory=Recall)
    log: CallLog = field(default_factory=CallLog)
    quirks: dict[str, dict[str, Quirks]] = field(default_factory=dict)  # by base URL and model


@dataclass
class BridgeCall:
    """One client's request on its way to a provider, and the reply on its way back."""

    bridge: Bridge
    operation: Operation
    route: Route
    request_headers: Mapping[str, str]
    client: Client
    record: CallRecord
    proxy: str | None
    expect_events: Callable[[str], None]  # told the model, if the client wants a stream

    async def run(self, body: Body) -> None:
        """A failure before any output raises; a later one ends the stream with an error."""
        if self.operation.action == "models":
            await self._answer([json_bytes(list_models(self.operation, self.route))])
        elif self.operation.action == "count":
            await self._count(body)
        else:
            await self._generate(body)

    async def _generate(self, body: Body) -> None:
        """A refusal that a change to the request might cure is followed by another attempt."""
        plan, prepared = await self._prepare(body, dict(self._quirks))
        model = plan.model.upstream_id
        if plan.stream:
            self.expect_events(plan.model.id)
        try:
            if plan.token_estimate:
                tokens = (
                    None if WHOLE_WINDOW_HEADER in self.request_headers else plan.token_estimate
                )
                send = functools.partial(self._post, plan)
                await check_window(send, self.route, plan.model, tokens)
            for adjustments_left in reversed(range(_MOST_ADJUSTMENTS + 1)):
                if not (refused := await self._attempt(plan, prepared, body.clear)):
                    return
                refusal, said = refused
                if refusal.status not in TEACHING_STATUSES or not adjustments_left:
                    break
                tried = plan.quirks
                plan, prepared = await self._prepare(body, {model: tried}, refusal)
                if plan.quirks == tried:
                    break
            if not (plan.passes_through and said):
                raise refusal
        except BridgeError as error:
            raise self._attributed(error) from None
        await self._answer([self._redact(said).encode()], refusal.headers, refusal.status)

    async def _attempt(
        self, plan: ReplyPlan, prepared: Body, release: Callable[[], None]
    ) -> tuple[BridgeError, str] | None:
        """None if the client has its reply. `release` frees the request at the first output."""
        url = self.route.url(plan.model.upstream_id, stream=plan.stream)
        async with self._post(plan, url, prepared) as response:
            if not response.is_success:
                return await _read_refusal(response)
            prepared.clear()
            try:
                await self._relay(plan, response, release)
            except BridgeError as error:  # gateways also refuse with 200
                return error, ""
        return None

    async def _count(self, body: Body) -> None:
        plan, prepared = await self._prepare(body, dict(self._quirks))
        tokens = plan.token_estimate
        theirs, ours = DIALECTS[plan.upstream].counting, DIALECTS[plan.client].counting
        assert ours
        if theirs and (url := self.route.count_tokens_url(plan.model.upstream_id)):
            try:
                async with self._post(plan, url, prepared) as response:
                    if response.status_code == 401:
                        raise (await _read_refusal(response))[0]
                    reply = await read_body(response, _MAX_ERROR_BYTES)
            except BridgeError as error:
                raise self._attributed(error) from None
            counted = (parse_object(b"".join(reply)) or {}).get(theirs.field)
            if response.is_success and isinstance(counted, int):
                if plan.passes_through:
                    await self._answer(reply)
                    return
                tokens = counted
        await self._answer([json_bytes({**ours.constants, ours.field: tokens})])

    async def _prepare(
        self, body: Body, quirks: dict[str, Quirks], refusal: BridgeError | None = None
    ) -> tuple[ReplyPlan, Body]:
        memos = self.bridge.recall.of(self._caller)
        job = RequestJob(self.operation, self.route, memos, quirks, refusal)
        plan, prepared = await self.bridge.worker.run(prepare, job, body)
        self.record.model, self.record.upstream_model = plan.model.id, plan.model.upstream_id
        return plan, prepared

    def _post(
        self, plan: ReplyPlan, url: str, body: Body
    ) -> contextlib.AbstractAsyncContextManager[httpx2.Response]:
        wanted = _FORWARDED_ON_MATCH if plan.passes_through else _ALWAYS_FORWARDED
        forwarded = {
            name: value
            for name, value in self.request_headers.items()
            if wanted.fullmatch(name) and value.isascii()
        }
        headers = self.route.headers | forwarded | self.route.extra_headers
        retry = self.bridge.settings.current.api_bridge.retry_429
        return self.bridge.upstreams.post(url, headers, body, self.proxy, retry)

    async def _relay(
        self, plan: ReplyPlan, response: httpx2.Response, release: Callable[[], None]
    ) -> None:
        is_stream = plan.stream and "json" not in response.headers.get("content-type", "")
        if is_stream and not plan.owed_schema:
            await self._stream(plan, response, release)
            return
        job, reply = convert_stream if is_stream else convert, await read_body(response)
        within = CHECK_SECONDS if plan.owed_schema else math.inf
        try:
            outcome, body = await self.bridge.worker.run(job, plan, reply, within=within)
        except trio.TooSlowError:
            raise BridgeError(422, TOO_SLOW_TO_CHECK) from None
        self._note(plan, outcome)
        events = is_stream or (plan.stream and not plan.passes_through)
        await self._answer(body, _returned_headers(response), events=events)

    async def _stream(
        self, plan: ReplyPlan, response: httpx2.Response, release: Callable[[], None]
    ) -> None:
        relay = ReplyRelay(plan)

        async def write(data: bytes) -> None:
            if self.record.first_byte_ms is None:
                self.record.first_byte_ms = self.record.elapsed_ms()
                release()
                await self.client.begin_events(_returned_headers(response))
            await self.client.send_events(data)

        def on_finish() -> None:
            self._note(plan, relay.outcome)
            self.record.answered(200)

        try:
            async with contextlib.aclosing(response.aiter_bytes()) as chunks:
                await pump(chunks, relay, write, on_finish)
        except BridgeError as error:
            if not relay.started:
                raise
            self.record.answered(error.status)
            relay.fail(self._attributed(error))
            await write(relay.take())

    async def _answer(
        self, body: Body, headers: Headers = (), status: int = 200, *, events: bool = False
    ) -> None:
        self.record.answered(status)
        await self.client.send_whole(status, headers, body, events=events)

    @property
    def _caller(self) -> str:
        return f"{self.record.launch_id} {self.route.profile_id} {self.route.api_type}"

    @property
    def _quirks(self) -> dict[str, Quirks]:
        return self.bridge.quirks.get(self.route.url("", stream=False), {})

    def _note(self, plan: ReplyPlan, outcome: Outcome) -> None:
        self.record.tokens = outcome.usage
        self.bridge.recall.add(self._caller, outcome.memos)
        model = plan.model.upstream_id
        known = self._quirks.get(model, Quirks())
        if (learnt := plan.quirks.with_rules(outcome.rules)) != known:
            if len(self.bridge.quirks) >= _MOST_QUIRKY_ROUTES:
                self.bridge.quirks.clear()
            url = self.route.url("", stream=False)
            self.bridge.quirks.setdefault(url, {})[model] = known.joined(learnt)

    def _attributed(self, error: BridgeError) -> BridgeError:
        message = self._redact(error.message)[:_MAX_ERROR_MESSAGE]
        return BridgeError(
            error.status, f"provider {self.route.profile_id!r}: {message}", error.headers
        )

    def _redact(self, text: str) -> str:
        """Providers quote the key that they refuse. A short one is a placeholder, not a secret."""
        route = self.route
        in_query = [pair.partition("=")[2] for pair in route.query.split("&")]
        in_query += [unquote(value) for value in in_query]
        for value in (route.api_key, *route.extra_headers.values(), *in_query):
            if len(secret := value.rpartition(" ")[2]) >= _SHORTEST_SECRET:
                text = re.sub(_in_any_json_spelling(secret), HIDDEN, text)
        return text


def _in_any_json_spelling(secret: str) -> str:
    """A pattern. An error that passes through is JSON, and some servers escape `/`, `+` or `=`."""
    return "".join(rf"(?:\\?{re.escape(each)}|\\u(?i:{ord(each):04x}))" for each in secret)


def _returned_headers(response: httpx2.Response) -> Headers:
    items = response.headers.items()
    return [(name, value) for name, value in items if _RETURNED.fullmatch(name) and value.isascii()]


async def _read_refusal(response: httpx2.Response) -> tuple[BridgeError, str]:
    """The error, and the provider's own body if a client of its dialect can read that."""
    status, headers = response.status_code, _returned_headers(response)
    if not 400 <= status < 600:
        return BridgeError(502, f"it answered HTTP {status}; check the profile's base_url"), ""
    try:
        text = b"".join(await read_body(response, _MAX_ERROR_BYTES)).decode(errors="replace")
    except BridgeError as error:
        text = error.message
    try:
        said = parse(text)
    except Malformed:
        said = None
    if not isinstance(said, dict | list):
        return provider_error(status, f"it answered HTTP {status}: {text.strip()}", headers), ""
    refusal = provider_error(status, cause_of(said), headers)
    match said:
        case {"error": {"metadata": {"raw": _}}}:  # no client looks there for the cause
            pass
        case {"error": {"message": str()}} if not refusal.context_overflow:
            return refusal, text
    return refusal, ""
