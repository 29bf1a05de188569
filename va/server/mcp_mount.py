"""`/va/mcp`: checks the token, and loads the MCP server on first use."""

import json
from collections.abc import Sequence

import trio

from va.server.asgi import App, Message, Receive, Scope, Send, offered_token, respond
from va.server.services import Services
from va.tools import TOOLS
from va.tools.tool import Tool

# With HTTP 200, as in VibeAround: on a 401, MCP clients start an OAuth sign-in.
_UNAUTHORIZED = json.dumps(
    {
        "jsonrpc": "2.0",
        "id": None,
        "error": {"code": -32001, "message": "Unauthorized: connect through `va mcp`"},
    }
).encode()


def mount(services: Services, tools: Sequence[Tool]) -> App:
    """The app for `/va/mcp`. Host and Origin are already checked; the token is not."""
    server: App | None = None
    loading = trio.Lock()

    def load() -> App:
        from va.tools.mcp_server import McpServer

        return McpServer(services.settings, [*TOOLS, *tools])

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        nonlocal server
        if scope["type"] != "http":
            await respond(scope, send, 404)
        elif not services.credentials.opens_mcp(offered_token(scope)):
            await respond(scope, send, 200, _UNAUTHORIZED, b"application/json")
        else:
            async with loading:
                server = server or await trio.to_thread.run_sync(load, abandon_on_cancel=True)
            await _until_disconnect(server, scope, receive, send)

    return app


async def _until_disconnect(app: App, scope: Scope, receive: Receive, send: Send) -> None:
    """Run `app`, and cancel it if the client leaves: that is how a tool call is cancelled."""
    forward, forwarded = trio.open_memory_channel[Message](1)

    async def watch() -> None:
        while (message := await receive())["type"] != "http.disconnect":
            await forward.send(message)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(watch)
        await app(scope, forwarded.receive, send)
        nursery.cancel_scope.cancel()
