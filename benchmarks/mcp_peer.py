"""The least that serves a tool with the MCP SDK: on standard input, or on the port given."""

import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("peer", log_level="ERROR")


@server.tool(structured_output=False)
async def get_session_id(session_id: str, agent_kind: str) -> str:
    return session_id


if sys.argv[1:]:
    server.run("streamable-http", port=int(sys.argv[1]), stateless_http=True, json_response=True)
else:
    server.run("stdio")
