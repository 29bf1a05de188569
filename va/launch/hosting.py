"""The command that makes an agent speak ACP. These functions block on the disk."""

import sys
from dataclasses import replace

from va.core.errors import VaError
from va.core.programs import scan_path
from va.core.registry import AcpCommand, Agent, all_agents
from va.launch.command import AgentCommand
from va.launch.executables import run_command


def acp_of(agent: Agent) -> AcpCommand:
    if sys.platform == "win32":
        raise VaError("hosted sessions need Linux or macOS")
    if agent.acp is None:
        able = ", ".join(each.id for each in all_agents() if each.acp)
        raise VaError(f"{agent.name} cannot be hosted; these can: {able}")
    return agent.acp


def adapter_command(agent: Agent, search_path: str) -> list[str]:
    """Empty for an agent that speaks ACP itself."""
    if (adapter := acp_of(agent).adapter) is None:
        return []
    if path := scan_path(adapter.command, search_path):
        return run_command(path, search_path)
    raise VaError(
        f"to be hosted, {agent.name} needs {adapter.command!r} on PATH; "
        f"install it with `npm install --global {adapter.package}`"
    )


def hosted_command(planned: AgentCommand, resumed_id: str | None) -> AgentCommand:
    """Its conversation is chosen over ACP, so no flag names it."""
    args = [*acp_of(planned.agent).args, *planned.args]
    return replace(planned, args=args, conversation_id=resumed_id)
