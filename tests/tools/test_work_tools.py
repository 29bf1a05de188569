"""The SDK's client calls the tools for previews and subagents, by both routes."""

import contextlib
import json
import socket

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.launching import git, program, va_launch, write_files


@contextlib.asynccontextmanager
async def connect(route, daemon, project):
    if route == "http":
        headers = {"Authorization": f"Bearer {daemon.mcp_token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=60) as http,
            Client(streamable_http_client(f"{daemon.url}/mcp", http_client=http)) as client,
        ):
            yield client
    else:
        entry = json.loads((project / ".mcp.json").read_text())["mcpServers"]["vibearound"]
        relay = StdioServerParameters(command=entry["command"], args=entry["args"], cwd=project)
        async with Client(relay) as client:
            yield client


@pytest.mark.parametrize("route", ["http", "project entry"])
async def test_the_sdks_client_calls_each_tool(route, daemon, home, data_dir):
    project = home / "project"
    write_files(project, {"plan.md": "# Plan"})
    for args in (["init"], ["add", "-A"], ["commit", "-m", "Begin"]):
        git(project, *args)
    stub = program(home / "claude", '#!/bin/sh\n[ -z "$VIBEAROUND_SESSION_ID" ] || exec cat\n')
    agents = {"agents": {"claude": {"executable": {"path": str(stub)}}}}
    write_files(data_dir, {"agents.json": json.dumps(agents)})
    assert (
        va_launch({"agent": "claude", "workspace": project, "terminal": "current"}).returncode == 0
    )
    for skill in ("va-preview", "agent-collaboration"):
        assert (project / ".claude/skills" / skill / "SKILL.md").exists()

    async with connect(route, daemon, project) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return result.content[0].text

        cwd = str(project)
        await call("register_workspace", cwd=cwd)
        with socket.create_server(("127.0.0.1", 0)) as server:
            links = [await call("preview", port=server.getsockname()[1], cwd=cwd)]
        links.append(await call("md_preview", file="plan.md", cwd=cwd))
        listed = daemon.api("GET", "/previews")["previews"]
        assert [link.splitlines()[0] for link in links] == [preview["url"] for preview in listed]

        agents = [{"name": "a", "agent_kind": "claude", "task": "Work."}]
        turn = json.loads(await call("initialize_subagents", cwd=cwd, agents=agents))
        await call(
            "report_to_parent", subagent_id=turn["started"][0], summary="No", status="failed"
        )
        (outcome,) = json.loads(await call("wait_for_subagents"))["agents"]
        assert (outcome["status"], outcome["report"]) == ("failed", "No")
        closed = json.loads(await call("close_subagents", turn_id=turn["turn"]["id"]))
        assert closed["agents"][0]["worktree_removed"]
