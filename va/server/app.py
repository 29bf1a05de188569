"""The daemon's ASGI app: checks each request, then hands it to the route that owns it."""

import re
from typing import Any

from quart import Blueprint, Response
from quart.routing import QuartRule
from quart_trio import QuartTrio
from werkzeug.exceptions import HTTPException

from va.core.errors import Conflict, LimitReached, NotFound, VaError
from va.core.installed import LibraryUpgraded
from va.daemon.carrier import Carrier
from va.protocol import login
from va.protocol.models import QuestionReply
from va.protocol.questions import Question
from va.protocol.terminal import MAX_MESSAGE_BYTES
from va.server import page
from va.server.routes import (
    bridge,
    channels,
    closed_sessions,
    conversations,
    devices,
    directories,
    launch,
    previews,
    profiles,
    prompts,
    service,
    sessions,
    uploads,
    workspaces,
    worktrees,
)
from va.server.routes.body import query_flag
from va.server.services import Services
from va.server.sockets import session_list, terminal
from va.server.transport.access import foreign_reason
from va.server.transport.asgi import App, Receive, Scope, Send, header, offered_token, respond
from va.server.transport.listener import Connection

_ROUTES = (
    bridge,
    channels,
    closed_sessions,
    conversations,
    devices,
    launch,
    previews,
    profiles,
    prompts,
    service,
    sessions,
    workspaces,
    worktrees,
)
_SOCKETS = {"/va/ws": terminal.serve, "/va/ws/sessions": session_list.serve}
_SIGN_OUT = "/va/api/auth/sign-out"  # this request revokes its own token, and must not be cut off
_ASSET = re.compile(r"/va/(?:assets/\w+/)?[^/]*")
# Signing in and out check their own bearers.
_WITHOUT_TOKEN = ("/va/api/service/health", "/va/api/auth/sign-in", _SIGN_OUT)
_STATUS: dict[type, int] = {NotFound: 404, Conflict: 409, LimitReached: 429}
_TRANSFER_MINUTES = 10  # Quart's one minute would cut an upload or a long history on a slow link


def create_app(services: Services) -> App:
    blueprints = [module.blueprint(services) for module in _ROUTES]
    rest = _rest_app([*blueprints, directories.blueprint(), uploads.blueprint()])

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if reason := foreign_reason(scope, services.port, services.settings.current.proxy_hosts):
            await respond(scope, send, 403, reason.encode())
        elif scope["path"] != _SIGN_OUT and (
            grant := services.credentials.grant_for(offered_token(scope))
        ):
            with grant.while_valid() as signed_in:
                await route(scope, receive, send, is_owner=True)
            if signed_in.cancelled_caught:  # its browser has signed out
                Connection.of(scope).abort()
        else:
            await route(scope, receive, send, is_owner=False)

    async def route(scope: Scope, receive: Receive, send: Send, *, is_owner: bool) -> None:
        path, is_http = scope["path"], scope["type"] == "http"
        if is_http and scope["method"] != "GET" and not path.startswith("/va/local-api/"):
            send = _saving_first(services.carrier, send)
        if is_http and path.startswith("/va/local-api/"):
            await _loading(services.bridge, scope, receive, send)
        elif is_http and path.removesuffix("/") == "/va/mcp":
            await _loading(services.mcp, scope, receive, send)
        elif not (is_owner or (is_http and _is_public(path))):
            await respond(scope, send, 401)
        elif is_http:
            if is_owner and (variables := header(scope, login.HEADER.encode())) is not None:
                await services.login_environment.serve_caller(login.from_header(variables))
            await rest(scope, receive, send)  # type: ignore[arg-type]
        elif path in _SOCKETS:
            await _SOCKETS[path](services.sessions, scope, send)
        else:
            await respond(scope, send, 404, b"no such WebSocket")

    return app


async def _loading(part: App, scope: Scope, receive: Receive, send: Send) -> None:
    """Call a part that is imported at its first use. Agents repeat a call that gets a 503."""
    try:
        await part(scope, receive, send)
    except LibraryUpgraded as error:
        await respond(scope, send, 503, str(error).encode())


def _saving_first(carrier: Carrier, send: Send) -> Send:
    """What a reply says was done must outlast a crash."""

    async def save_and_send(message: Any) -> None:
        if message["type"] == "http.response.start":
            carrier.save()
        await send(message)

    return save_and_send


def _is_public(path: str) -> bool:
    is_page = path in ("/", "/va", "/favicon.ico") or _ASSET.fullmatch(path) is not None
    return is_page or path in _WITHOUT_TOKEN


class _Rule(QuartRule):
    """Werkzeug would compile two functions for each route to build URLs with. va builds none."""

    def _compile_builder(self, append_unknown: bool = True) -> Any:
        return lambda *_: None


def _rest_app(blueprints: list[Blueprint]) -> QuartTrio:
    app = QuartTrio(__name__, static_folder=None)
    app.url_rule_class = _Rule
    app.config["MAX_CONTENT_LENGTH"] = MAX_MESSAGE_BYTES
    app.config["BODY_TIMEOUT"] = app.config["RESPONSE_TIMEOUT"] = 60 * _TRANSFER_MINUTES
    app.response_class.default_mimetype = "text/plain"
    app.register_blueprint(page.blueprint())
    for blueprint in blueprints:
        app.register_blueprint(blueprint, url_prefix="/va/api")

    @app.errorhandler(Question)
    async def put_question(question: Question) -> tuple[QuestionReply | bytes, int]:
        """A client that can ask its user says so. For any other, the question is a refusal."""
        if query_flag("ask"):
            return {"question": question.to_json()}, 202
        return str(question).encode(errors="backslashreplace"), 409

    @app.errorhandler(VaError)
    async def refuse(error: VaError) -> tuple[bytes, int]:
        return str(error).encode(errors="backslashreplace"), _STATUS.get(type(error), 400)

    @app.errorhandler(HTTPException)
    async def refuse_request(error: HTTPException) -> tuple[str, int]:
        detail = {
            408: f"a request body must arrive within {_TRANSFER_MINUTES} minutes",
            413: f"a request body may have at most {MAX_MESSAGE_BYTES >> 20} MiB",
            500: "this is a bug in va; the daemon's log has the details",
        }.get(error.code or 500, error.description)
        return f"{error.name}: {detail}", error.code or 500

    @app.after_request
    async def forbid_sniffing(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    return app
