"""The MCP tools. To add one, write a `@tool` function in a module here and list it below."""

from va.tools.session import get_session_id
from va.tools.workspace import register_workspace

TOOLS = (get_session_id, register_workspace)
