"""Real agents in a project that is new to va: no question of va's, and no approval but its due."""

import json

import pytest

from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.daemon import VA, running_daemon, with_startup_code
from tests.support.launching import git, write_files
from tests.support.mock_providers import Call, MockProvider, Turn
from tests.support.providers import add_profile
from va.launch import integrations

PROMPT = {"claude": [], "qwen": ["-i"], "opencode": ["--prompt"], "pi": [], "copilot": ["-i"]}
SLOW_LISTING = """
import trio
from va.tools.mcp_server import McpServer
listing = McpServer._list
async def slowly(*args):
    await trio.sleep(3)
    return await listing(*args)
McpServer._list = slowly
"""


def answers(request):
    return [result for result in request.results if "waited" not in result]


def calling(*tools):
    """A model that calls va's tools in turn, once the agent offers them."""

    def script(request):
        offered = [name for name in request.tools if name.endswith(tools)]
        if not offered and "Bash" in request.tools:  # Claude Code's MCP server is still starting
            return Turn(calls=[Call("Bash", {"command": "sleep 1; echo waited"})])
        if len(answers(request)) >= len(tools) or not offered:
            return Turn("All done.")
        tool = tools[len(answers(request))]
        arguments = {"cwd": "/"} if tool == "register_workspace" else {}
        return Turn(calls=[Call(next(name for name in offered if name.endswith(tool)), arguments)])

    return MockProvider(script)


def set_up(agent, home, monkeypatch, claude_settings=None):
    """The questions that the agent itself asks are answered, as by a user who has run it here."""
    use_agent(agent, monkeypatch)
    project = home / "project"
    git(home, "init", project)
    past_first_run(project, agent)
    write_files(home, {".claude/settings.json": json.dumps(claude_settings or {})})
    return project


@isolated
@pytest.mark.parametrize("agent", ["claude", "qwen", "opencode", "pi", "copilot"])
def test_a_first_run_gets_tools_and_skills_with_no_question(agent, home, monkeypatch):
    project = set_up(agent, home, monkeypatch)
    args = [*PROMPT[agent], "hello"]
    with running_daemon() as daemon, calling("get_session_id") as provider:
        add_profile(config={"base_url": provider.url})

        def check(session):
            daemon.wait_for_text(session, "All done.")
            sent = json.dumps([request.body for request in provider.requests])
            assert [name for name in ("va-session", "get_session_id") if name not in sent] == []
            daemon.api("DELETE", f"/sessions/{session}")
            provider.requests.clear()

        request = {"profile_id": "p", "launch_target": agent, "project_path": str(project)}
        check(daemon.api("POST", "/sessions", request | {"args": args})["session_id"])
        assert [path.name for path in project.iterdir()] == [".git"]
        native = VA, "launch", agent, "--provider=p", "--terminal=current", "--", *args
        check(daemon.create(*native, project_path=str(project)))
        assert git(project, "status", "--porcelain") == ""
        integrations.remove(project)
        assert [path.name for path in project.iterdir()] == [".git"]


@isolated
def test_qwen_codes_first_prompt_waits_for_vas_tools_and_no_others(home, monkeypatch):
    project = set_up("qwen", home, monkeypatch)
    hanging = {"mcpServers": {"hangs": {"command": "sleep", "args": ["600"]}}}
    write_files(home, {".qwen/settings.json": json.dumps(hanging)})
    slow = with_startup_code(home, SLOW_LISTING)
    with running_daemon(env=slow) as daemon, calling("get_session_id") as provider:
        add_profile(config={"base_url": provider.url})
        request = {"profile_id": "p", "launch_target": "qwen", "project_path": str(project)}
        session = daemon.api("POST", "/sessions", request)["session_id"]
        daemon.api("POST", f"/sessions/{session}/prompt", {"text": "hello"}, timeout=None)
        daemon.wait_for_text(session, "All done.")
        assert "get_session_id" in json.dumps(next(r for r in provider.requests if r.tools).body)


@isolated
@pytest.mark.parametrize(
    ("rules", "asked"),
    [({}, "register_workspace"), ({"ask": ["mcp__vibearound"]}, "get_session_id")],
    ids=["default", "own rule"],
)
def test_claude_code_asks_about_other_tools_and_as_the_user_says(rules, asked, home, monkeypatch):
    permissions = {"permissions": {"defaultMode": "default"} | rules}
    project = set_up("claude", home, monkeypatch, permissions)
    with running_daemon() as daemon, calling("get_session_id", "register_workspace") as provider:
        add_profile(config={"base_url": provider.url})
        request = {"profile_id": "p", "launch_target": "claude", "project_path": str(project)}
        session = daemon.api("POST", "/sessions", request | {"args": ["hello"]})["session_id"]
        screen = daemon.wait_for_text(session, "Do you want to proceed?")
        assert asked in screen.lower().replace(" ", "_")
        assert max(len(answers(seen)) for seen in provider.requests) == (not rules)


@isolated
def test_copilot_asks_about_other_tools_and_obeys_a_denial(home, monkeypatch):
    project = set_up("copilot", home, monkeypatch)
    with running_daemon() as daemon, calling("get_session_id", "register_workspace") as provider:
        add_profile(config={"base_url": provider.url})
        args = ["--deny-tool=vibearound(get_session_id)", "-i", "hello"]
        request = {"profile_id": "p", "launch_target": "copilot", "project_path": str(project)}
        session = daemon.api("POST", "/sessions", request | {"args": args})["session_id"]
        assert "register_workspace" in daemon.wait_for_text(session, "Do you want to use this tool")
        (answer,) = answers(provider.requests[-1])
        assert "denied" in answer
