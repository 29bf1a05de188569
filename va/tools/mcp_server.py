"""The tools as an MCP server. The SDK takes a second to import, so import this off the loop."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel.server import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.types import Receive, Scope, Send

from va import __version__
from va.agents.mcp_config import HARMLESS_TOOLS
from va.core.errors import VaError
from va.core.settings import LiveSettings
from va.protocol.caller import HEADER, Caller
from va.tools.tool import Call, Tool

# Codex runs such a tool unasked, unless the user's settings say otherwise.
_HARMLESS = types.ToolAnnotations(
    destructive_hint=False, idempotent_hint=True, open_world_hint=False
)

_log = logging.getLogger(__name__)
logging.getLogger("mcp").setLevel(logging.WARNING)  # it logs three lines for every request


class McpServer:
    """An ASGI app. It keeps no sessions, so clients never notice that the daemon restarted."""

    def __init__(
        self, settings: LiveSettings, tools: Sequence[Tool], on_listing: Callable[[Caller], None]
    ) -> None:
        self._settings, self._on_listing = settings, on_listing
        self._tools = {tool.name: tool for tool in tools}
        self._listing = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=_input_schema(tool),
                annotations=_HARMLESS if tool.name in HARMLESS_TOOLS else None,
            )
            for tool in tools
        ]
        self._server: Server[Any] = Server(
            "vibearound", version=__version__, on_list_tools=self._list, on_call_tool=self._call
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A manager for each request, so that the request owns its tasks and its failures.
        manager = StreamableHTTPSessionManager(self._server, json_response=True, stateless=True)
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list(
        self, context: ServerRequestContext[Any], params: object
    ) -> types.ListToolsResult:
        self._on_listing(_caller(context))
        return types.ListToolsResult(tools=self._listing)

    async def _call(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            raise MCPError(types.INVALID_PARAMS, f"unknown tool {params.name!r}")
        call = Call(_caller(context), params.meta or {}, self._settings)
        try:
            arguments = tool.arguments.parse(params.arguments or {}, tool.name)
            return _result(await tool.run(call, arguments), failed=False)
        except VaError as error:
            return _result(str(error), failed=True)
        except Exception:
            _log.exception("the tool %s failed", tool.name)
            return _result(f"{tool.name} hit a bug in va; see the daemon's log", failed=True)


def _caller(context: ServerRequestContext[Any]) -> Caller:
    return Caller.from_header(context.request.headers.get(HEADER, "") if context.request else "")


def _result(text: str, *, failed: bool) -> types.CallToolResult:
    valid = text.encode(errors="backslashreplace").decode()  # a path need not be UTF-8
    return types.CallToolResult(content=[types.TextContent(text=valid)], is_error=failed)


def _input_schema(tool: Tool) -> dict[str, Any]:
    schema = tool.arguments.model_json_schema()
    for model in (schema, *schema.get("$defs", {}).values()):
        model.pop("description", None)  # a class's docstring is not written for the agent
    return schema
