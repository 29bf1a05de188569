"""The real Claude Code has the permissions that its user chose, and no others."""

import json

import pytest

from tests.conversations.test_real_handover import say
from tests.launch.test_real_agents import add
from tests.support.agent_clis import isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import write_files
from tests.support.mock_providers import Call, MockProvider, tool_loop
from tests.support.providers import PROVIDER_KEY


@pytest.fixture
def project(home, monkeypatch):
    use_agent("claude", monkeypatch)
    write_files(home, {"project/notes.txt": "mine"})
    monkeypatch.chdir(home / "project")
    return home / "project"


@pytest.fixture
def provider():
    script = tool_loop(Call("Bash", {"command": "rm notes.txt"}), "That is all.")
    with MockProvider(script, key=PROVIDER_KEY) as mock:
        add("p", mock)
        yield mock


@isolated
@pytest.mark.parametrize("mode", ["plan", "default"])
def test_only_the_user_sets_the_permission_mode(mode, project, provider, home, data_dir):
    def natively():
        command = ["launch", "claude", "--provider=p", "--terminal=current"]
        assert "That is all." in va(*command, "--", "-p", "hi", timeout=90).stdout

    def in_a_session():
        session = va("session", "create", "claude", "--provider=p", "--", "-p", "hi").stdout.strip()
        daemon.wait_for_exit(session)
        assert "That is all." in daemon.text(session, history=True)

    notes = project / "notes.txt"
    write_files(home, {".claude/settings.json": json.dumps({"permissions": {"defaultMode": mode}})})
    with running_daemon() as daemon:
        for launch in (natively, in_a_session):
            launch()
            assert notes.exists()
        preferences = {"launch_args": {"terminal": ["--permission-mode", "acceptEdits"]}}
        write_files(data_dir, {"agents.json": json.dumps({"agents": {"claude": preferences}})})
        launch = natively if mode == "plan" else in_a_session
        launch()
        assert not notes.exists()


@isolated
def test_a_restored_agent_is_offered_no_disallowed_tool(project, provider):
    past_first_run(project, "claude")
    disallowed = ["Edit", "Write", "Bash"]
    with running_daemon() as daemon:
        daemon.configure(integrations={"mcp_auto_install": False})
        args = ["first prompt", "--disallowedTools", *disallowed]
        session = va("session", "create", "claude", "--provider=p", "--", *args).stdout.strip()
        daemon.wait_for_text(session, "That is all.")
        eventually(lambda: daemon.api("POST", "/launch-sessions"))
        daemon.restart()
        provider.requests.clear()
        (restored,) = daemon.api("POST", "/closed-sessions/restore")["restored"]
        session = restored["session"]["session_id"]
        daemon.wait_for_text(session, "first prompt")
        say(daemon, session, provider, "Once more")
    seen = next(each for each in provider.requests if each.tools)
    assert "Read" in seen.tools and not set(disallowed) & set(seen.tools)
    assert json.dumps(seen.body).count("first prompt") == 1
