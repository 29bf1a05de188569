"""`/va/mcp`: checks the token and the size, and loads the MCP server once an agent will need it."""

import contextlib
import functools
import json
from collections.abc import Callable, Sequence

from va.core.settings import LiveSettings
from va.daemon.credentials import Credentials
from va.daemon.lazy import Lazy
from va.protocol.caller import MAX_MESSAGE_BYTES, TOO_LARGE, Caller
from va.protocol.models import SHELL_TOOL
from va.pty_runtime.manager import SessionManager
from va.server.transport.asgi import App, Receive, Scope, Send, header, offered_token, respond
from va.server.transport.disconnect import until_disconnect
from va.tools.tool import Tool

_INVALID_REQUEST, _UNAUTHORIZED = -32600, -32001


class McpEndpoint:
    """The ASGI app for `/va/mcp`. Host and Origin are already checked; the token is not."""

    def __init__(
        self,
        settings: LiveSettings,
        credentials: Credentials,
        tools: Sequence[Tool],
        on_listing: Callable[[Caller], None] = lambda caller: None,
    ) -> None:
        self._settings = settings
        self._credentials = credentials
        self._server = Lazy(functools.partial(_load_server, settings, tools, on_listing))

    async def load_for_first_agent(self, sessions: SessionManager) -> None:
        await sessions.changes.wait_value(
            lambda _: (
                self._settings.current.integrations.mcp_auto_install
                and any(session.spec.tool != SHELL_TOOL for session in sessions)
            )
        )
        with contextlib.suppress(Exception):  # a request tries again, and logs the failure
            await self._server.get()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await until_disconnect(self._serve, scope, receive, send)  # which cancels a tool call

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._credentials.opens_mcp(offered_token(scope)):
            # With HTTP 200, as in VibeAround: on a 401, MCP clients start an OAuth sign-in.
            await _refuse(scope, send, 200, _UNAUTHORIZED, "Unauthorized: connect through `va mcp`")
        elif int(header(scope, b"content-length") or 0) > MAX_MESSAGE_BYTES:
            await _refuse(scope, send, 413, _INVALID_REQUEST, TOO_LARGE)
        else:
            await (await self._server.get())(scope, receive, send)


def _load_server(
    settings: LiveSettings, tools: Sequence[Tool], on_listing: Callable[[Caller], None]
) -> App:
    from va.tools.mcp_server import McpServer

    return McpServer(settings, tools, on_listing)


async def _refuse(scope: Scope, send: Send, status: int, code: int, message: str) -> None:
    reply = {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
    await respond(scope, send, status, json.dumps(reply).encode(), b"application/json")
