"""The MCP entry: its content, how va knows its own, and passing it without a project file."""

import json
import re
import sys
from collections.abc import Mapping
from typing import Any

from va import caller
from va.errors import VaError
from va.integrations import jsonc, toml
from va.integrations.project import Project, state_directory
from va.paths import data_dir
from va.registry import McpConfig

NAME = "vibearound"
_OWN_FLAG = "--installed-for"
_VIBEAROUND_URL = re.compile(r"http://127\.0\.0\.1:\d+/va/mcp\?token=[0-9a-f]+")
_OPENCODE_VARIABLE = "OPENCODE_CONFIG_CONTENT"

Entry = dict[str, Any]


def build(agent_id: str, config: McpConfig) -> Entry:
    """An entry that runs this installation's `va mcp`. It names no port and no token."""
    # The relay starts in the project, whose own modules and PYTHONPATH must not reach it.
    args = ["-E", "-P", "-m", "va", "mcp", "--data-dir", str(data_dir()), _OWN_FLAG, agent_id]
    entry = dict(config.extra)
    if config.command_is_array:
        entry["command"] = [sys.executable, *args]
    else:
        entry |= {"command": sys.executable, "args": args}
    if config.forward_env:
        entry[config.forward_env] = list(caller.VARIABLES.values())
    return entry


def is_managed(name: str, entry: object) -> bool:
    """Whether va, or VibeAround before it, wrote this entry."""
    if not isinstance(entry, dict):
        return False
    mark = entry.get("_vibearound")
    if entry.get("metadata") == NAME or (isinstance(mark, dict) and mark.get("managed")):
        return True
    return name == NAME and any(
        _OWN_FLAG in value if isinstance(value, list) else _VIBEAROUND_URL.fullmatch(str(value))
        for value in entry.values()
    )


def at_launch(
    project: Project, config: McpConfig, entry: Entry, env: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """The arguments and variables that give an agent the entry. They add to those it has."""
    if config.at_launch == "mcp-config":
        # Joined with "=", or Claude Code would take a following prompt as another config.
        return [f"--mcp-config={json.dumps({config.section: {NAME: entry}})}"], {}
    if config.at_launch == "codex-config":
        return ["-c", f"{config.section}.{NAME}={{{', '.join(toml.assignments(entry))}}}"], {}
    if config.at_launch == "opencode-env":
        try:
            content = jsonc.parse(env.get(_OPENCODE_VARIABLE, ""))
            content[config.section] = {NAME: entry} | content.get(config.section, {})
        except (VaError, TypeError):
            raise VaError(f"{_OPENCODE_VARIABLE} does not hold an opencode config") from None
        return [], {_OPENCODE_VARIABLE: json.dumps(content)}
    extension = state_directory() / "pi-mcp.js"
    call = f"pi.registerMcpServer({json.dumps(NAME)}, {json.dumps(entry)})"
    project.write_state(extension, f"export default function (pi) {{ {call}; }}\n")
    return ["--extension", str(extension)], {}
