"""The MCP tools. Those that keep no state are listed here; the rest come with a `Feature`."""

from va.tools.workspace import register_workspace

TOOLS = (register_workspace,)
