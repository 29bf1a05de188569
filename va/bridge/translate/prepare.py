"""From a client's request body to the provider's, with a plan for the reply."""

import contextlib
import itertools
from dataclasses import dataclass, field, replace
from typing import Literal

from va.bridge.translate import history, hosted_tools, passthrough
from va.bridge.translate.chat_passthrough import ask_for_usage
from va.bridge.translate.dialects import DIALECTS
from va.bridge.translate.dialects.anthropic_requests import DEFAULT_MAX_TOKENS
from va.bridge.translate.errors import BridgeError, Malformed
from va.bridge.translate.fields import Fields, Json, json_text, parse, utf8_json
from va.bridge.translate.model import Media, Request, ToolCall, ToolResult, joined_text, only
from va.bridge.translate.owed_schema import strict_schema
from va.bridge.translate.quirks import Quirks, identity
from va.bridge.translate.signatures import Memos, with_reasoning_restored
from va.bridge.translate.stop_sequences import MAX_STOP_LENGTH, MAX_STOP_SEQUENCES
from va.bridge.translate.tools import Toolbox
from va.bridge.translate.vendors import CHAT, CUTS_PROMPTS
from va.providers.models import Model
from va.providers.route import Route

_MAX_MODEL_ID = 256
_TOKENS_PER_MEDIA = 1500
_TOKENS_PER_MESSAGE = 4
_BYTES_PER_TOKEN = 3.5


@dataclass(frozen=True)
class Operation:
    """What the URL says of a call."""

    client: str  # the client's dialect
    action: Literal["generate", "count", "models"]
    model: str = ""
    stream: bool = False
    in_array: bool = False  # Gemini's streaming route, when not asked for events


@dataclass(frozen=True)
class RequestJob:
    """All that is needed to translate a request, besides its body."""

    operation: Operation
    route: Route
    memos: Memos = field(default_factory=dict)
    quirks: dict[str, Quirks] = field(default_factory=dict)  # by upstream model
    refusal: BridgeError | None = None  # of the request as `quirks` make it


@dataclass
class ReplyPlan:
    """What translating a request settled, as far as translating its reply needs it."""

    client: str
    upstream: str
    issuer: str  # whose signatures the reply holds
    model: Model
    stream: bool
    in_array: bool
    toolbox: Toolbox = field(default_factory=lambda: Toolbox([]))
    call_ids: set[str] = field(default_factory=set)  # those that a new call must not repeat
    stops: list[str] = field(default_factory=list)  # the stop sequences that the bridge applies
    quirks: Quirks = field(default_factory=Quirks)
    must_search: bool = False  # whether a reply with no search in it is a failure
    owed_schema: Json | None = None  # that the answer must fit, if the provider cannot see to it
    hides_usage: bool = False  # whether only the bridge asked for a Chat stream's token counts
    max_tokens: int | None = None
    token_estimate: int = 0  # only for a count, or a server that cuts prompts

    @property
    def passes_through(self) -> bool:
        return self.client == self.upstream


def prepare(job: RequestJob, data: bytes) -> tuple[ReplyPlan, bytes]:
    """After a refusal, the plan has the job's own quirks if nothing would change the request."""
    try:
        plan, body = _prepare(job, Fields(parse(data)))
        prepared = utf8_json(body)
        if job.refusal:
            for quirks in plan.quirks.remedies(job.refusal, body, plan.max_tokens):
                trial = replace(job, quirks={plan.model.upstream_id: quirks})
                adapted, other_body = _prepare(trial, Fields(parse(data)))
                if (other := utf8_json(other_body)) != prepared:
                    return adapted, other
        return plan, prepared
    except Malformed as error:
        raise BridgeError(400, f"the request body is malformed: {error}") from None
    except RecursionError:
        raise BridgeError(400, "the request body is malformed: it is nested too deeply") from None


def _prepare(job: RequestJob, fields: Fields) -> tuple[ReplyPlan, Json]:
    operation, route = job.operation, job.route
    requested = operation.model or fields.text("model")
    if len(requested) > _MAX_MODEL_ID or not requested.isprintable():
        fields.refuse("model", f"should be at most {_MAX_MODEL_ID} printable characters")
    model = route.map_model(requested)
    counting = operation.action == "count"
    stream = operation.stream if operation.model else bool(fields.flag("stream")) and not counting
    issuer = f"{route.profile_id}/{route.api_type}"
    plan = ReplyPlan(operation.client, route.api_type, issuer, model, stream, operation.in_array)
    plan.quirks = job.quirks.get(model.upstream_id, plan.quirks)
    estimating = counting or CUTS_PROMPTS.search(identity(route, model.upstream_id))
    dialect = DIALECTS[plan.client]
    if plan.passes_through:
        if not any(map(fields.get, dialect.request_keys)):
            fields.refuse(dialect.request_keys[0], "is required")
        if estimating:
            with contextlib.suppress(BridgeError):  # it may refer to state at the provider
                plan.token_estimate = _estimate_tokens(dialect.decode_request(fields.raw))
        passthrough.adjust(fields.raw, route, model)
        if plan.upstream == "anthropic" and not model.web_search:
            plan.must_search = hosted_tools.is_only_a_search(fields.raw)
        if plan.upstream == CHAT and stream:
            plan.hides_usage = ask_for_usage(fields.raw)
        plan.max_tokens = passthrough.limit_tokens(fields.raw, plan.quirks.token_limit)
        _apply_quirks(plan, fields.raw, route)
        return plan, fields.raw
    request = dialect.decode_request(fields.raw)
    if estimating:
        plan.token_estimate = _estimate_tokens(request)
    body = _translate(job, plan, request)
    if counting and (counter := DIALECTS[plan.upstream].counting):
        body = counter.request(body, model.upstream_id)
    return plan, body


def _translate(job: RequestJob, plan: ReplyPlan, request: Request) -> Json:
    if (request.candidates or 1) > 1:
        raise BridgeError(422, "only one candidate reply can be translated; ask for one")
    dialect = DIALECTS[plan.upstream]
    request.model, request.stream = plan.model.upstream_id, plan.stream
    effort = request.effort or job.route.reasoning_effort or None
    request.effort = "none" if effort == "off" else effort  # pi's word for it
    if plan.upstream == "anthropic":  # the only dialect that requires a token limit
        request.max_tokens = request.max_tokens or DEFAULT_MAX_TOKENS
    plan.max_tokens = request.max_tokens = plan.quirks.token_limit(request.max_tokens)

    history.into_turns(request)
    plan.call_ids.update(job.memos)
    for message in request.messages:
        if message.role == "assistant":
            message.parts = with_reasoning_restored(message.parts, job.memos, plan.issuer)
    parts = itertools.chain.from_iterable([message.parts for message in request.messages])
    plan.call_ids.update([call.id for call in only(ToolCall, parts)])
    plan.toolbox = Toolbox(request.tools)
    plan.toolbox.offer(request)
    history.pair_calls(request, plan.toolbox, dialect.call_id_pattern)
    history.fit_media(request, dialect, plan.model)
    hosted_tools.fit(request, plan.model, dialect.search_filters)
    _share_stops(request, plan, dialect.most_stops)

    body = dialect.encode_request(request)
    _apply_quirks(plan, body, job.route)
    return body


def _apply_quirks(plan: ReplyPlan, body: Json, route: Route) -> None:
    asked = strict_schema(body)
    plan.quirks.apply(body, route, plan.model.upstream_id)
    plan.owed_schema = None if strict_schema(body) else asked


def _share_stops(request: Request, plan: ReplyPlan, most: int) -> None:
    asked = request.stop
    if len(asked) > MAX_STOP_SEQUENCES or any(len(stop) > MAX_STOP_LENGTH for stop in asked):
        limit = f"{MAX_STOP_SEQUENCES} stop sequences of {MAX_STOP_LENGTH} characters"
        raise BridgeError(422, f"at most {limit} can be translated")
    request.stop = [stop for stop in asked if stop.strip()][:most]  # Anthropic refuses blank ones
    plan.stops = [stop for stop in asked if stop not in request.stop]


def _estimate_tokens(request: Request) -> int:
    texts = [json_text([tool.name, tool.description, tool.schema]) for tool in request.tools]
    tokens = _TOKENS_PER_MESSAGE * len(request.messages)
    for message in request.messages:
        content = [item for result in only(ToolResult, message.parts) for item in result.content]
        parts = [*message.parts, *content]
        texts += [joined_text(parts), *(call.name + call.text for call in only(ToolCall, parts))]
        tokens += _TOKENS_PER_MEDIA * len(only(Media, parts))
    size = sum(len(text.encode(errors="replace")) for text in texts)
    return tokens + round(size / _BYTES_PER_TOKEN)
