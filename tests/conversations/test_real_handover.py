"""Conversations that the real agents make: listed, handed over and resumed."""

import json
import re
import time

import pytest

from tests.launch.test_real_agents import add
from tests.support.agent_clis import HEADLESS, isolated, past_first_run, use_agent
from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import git
from tests.support.mock_providers import Call, MockProvider, Turn
from va.core.registry import find_agent

PROMPT = "Remember the walrus"
ALLOW_TOOLS = {
    "claude": ["--allowedTools=mcp__vibearound", "-p"],
    "copilot": ["--allow-tool=vibearound", "-p"],
    "codex": [
        *("-c", "mcp_optional_startup_grace_ms=60000"),
        *("exec", "--dangerously-bypass-approvals-and-sandbox"),
    ],
}


@pytest.fixture
def project(home):
    path = home / "my project_1.0"
    git(home, "init", path)
    past_first_run(path, "claude", "codex", "copilot")
    return path


@pytest.fixture
def daemon(agent, monkeypatch):
    """Started once the agent is on the PATH, so that its sessions find it."""
    use_agent(agent, monkeypatch)
    with running_daemon() as daemon:
        yield daemon


def launch(agent, project, *args):
    flags = ["--provider=mock", "--terminal=current", f"--workspace={project}"]
    result = va("launch", agent, *flags, "--", *args, PROMPT, timeout=90)
    assert result.returncode == 0, result.stdout + result.stderr


def hand_over(seen):
    tool = next((name for name in seen.tools if name.endswith("prepare_handover")), None)
    return Turn(calls=[Call(tool)]) if tool and not seen.results else Turn("The tusks are noted.")


def enter(daemon, session, text, until):
    """Type a line. An agent drops keys until it is ready, and takes a burst of them for a paste."""

    def press(keys, done):
        def check():
            if not done():
                daemon.type(session, keys)
                time.sleep(0.3)
            return done()

        return eventually(check, lambda: daemon.text(session))

    press(f"\x15\x1b[200~{text}\x1b[201~", lambda: text in daemon.text(session))
    return press("\r", until)


def say(daemon, session, provider, text):
    """Returns the request that the prompt leads to."""

    def sent():
        bodies = (json.dumps(seen.body) for seen in provider.requests if seen.tools)
        return next((body for body in bodies if text in body), None)

    return enter(daemon, session, text, sent)


@isolated
@pytest.mark.parametrize("agent", ["gemini", "qwen", "opencode", "pi", "copilot"])
def test_a_conversation_is_listed_and_resumed(agent, project, daemon, home, monkeypatch):
    (home / "moved").mkdir()
    monkeypatch.setenv(find_agent(agent).home_variables[0], str(home / "moved"))
    with MockProvider(lambda seen: Turn(PROMPT)) as provider:  # a title, if it is asked for one
        add("mock", provider)
        launch(agent, project, *HEADLESS[agent])
        (found,) = json.loads(va("launch", "sessions", "--json").stdout)
        assert (found["agent_id"], found["title"]) == (find_agent(agent).id, PROMPT)
        assert (found["workspace"], found["profile_id"]) == (str(project), "mock")
        if agent != "opencode":  # whose headless mode is another subcommand
            provider.requests.clear()
            flags = ["--terminal=current", "--resume", found["session_id"], "--"]
            result = va("launch", agent, *flags, *HEADLESS[agent], "Go on", cwd=home, timeout=90)
            assert result.returncode == 0, result.stderr
            assert PROMPT in json.dumps(next(s.body for s in provider.requests if s.tools))


@isolated
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agent_hands_over_and_is_restored(agent, project, daemon):
    with MockProvider(hand_over) as provider:
        add("mock", provider)
        launch(agent, project, *ALLOW_TOOLS[agent])
        (found,) = daemon.api("POST", "/launch-sessions")
        assert (found["agent_id"], found["title"]) == (agent, PROMPT)
        assert (found["workspace"], found["profile_id"]) == (str(project), "mock")
        (answer,) = {result for seen in provider.requests for result in seen.results}
        assert found["session_id"] in answer
        assert "va chose it" not in answer

        code = re.search(r"va pickup (\w+)", answer)[1]
        picked = va("pickup", code, "--json", "--drop-options")  # those of its headless mode
        session = json.loads(picked.stdout)["session"]["session_id"]
        daemon.wait_for_text(session, "The tusks are noted.")
        sent = say(daemon, session, provider, "Which animal")
        assert PROMPT in sent
        assert "The tusks are noted." in sent

        daemon.restart()
        (restored,) = daemon.api("POST", "/closed-sessions/restore")["restored"]
        session = restored["session"]["session_id"]
        daemon.wait_for_text(session, "The tusks are noted.")
        assert PROMPT in say(daemon, session, provider, "Once more")


@isolated
@pytest.mark.parametrize(("agent", "anew"), [("claude", "/clear"), ("codex", "/new")])
def test_a_tab_is_followed_into_a_new_conversation(agent, anew, project, daemon):
    def active():
        return [each["title"] for each in daemon.api("POST", "/launch-sessions") if each["active"]]

    with MockProvider(lambda seen: Turn("Noted." if seen.tools else "")) as provider:
        add("mock", provider)
        body = {"profile_id": "mock", "launch_target": agent, "project_path": str(project)}
        session = daemon.api("POST", "/sessions", body | {"args": ["First"]})["session_id"]
        daemon.wait_for_text(session, "Noted.")
        if agent == "codex":  # it has waited for the daemon to load its MCP server
            assert "prepare_handover" in str(next(s.tools for s in provider.requests if s.tools))
        enter(daemon, session, anew, lambda: "Noted." not in daemon.text(session))
        say(daemon, session, provider, "On to seals")
        daemon.api("PATCH", f"/sessions/{session}", {"name": "tab"})
        eventually(lambda: active() == ["On to seals"], active)


@isolated
@pytest.mark.parametrize("agent", ["copilot"])
def test_copilot_hands_over_and_is_followed_into_a_new_conversation(agent, project, daemon):
    def active():
        return [each["title"] for each in daemon.api("POST", "/launch-sessions") if each["active"]]

    def submit(text):  # it keeps early keys, so `enter` would type the text twice
        daemon.type(session, text)
        daemon.wait_for_text(session, text)
        daemon.type(session, "\r")

    def script(seen):
        asked = re.search("Which animal|On to seals", json.dumps(seen.body))
        return Turn("A walrus.") if asked else hand_over(seen)

    with MockProvider(script) as provider:
        add("mock", provider)
        launch(agent, project, *ALLOW_TOOLS[agent])
        (answer,) = {result for seen in provider.requests for result in seen.results}
        code = re.search(r"va pickup (\w+)", answer)[1]
        picked = va("pickup", code, "--json", "--drop-options")  # its -p is not carried over
        assert picked.returncode == 0, picked.stderr
        session = json.loads(picked.stdout)["session"]["session_id"]
        daemon.wait_for_text(session, "The tusks are noted.")
        submit("Which animal")
        daemon.wait_for_text(session, "A walrus.")
        assert PROMPT in json.dumps(provider.requests[-1].body)
        daemon.wait_for_text(session, "/ commands")  # the turn has ended
        submit("/clear")
        eventually(lambda: "A walrus." not in daemon.text(session), "the new conversation")
        submit("On to seals")
        daemon.wait_for_text(session, "A walrus.")
        daemon.api("PATCH", f"/sessions/{session}", {"name": "tab"})
        eventually(lambda: active() == ["On to seals"], active)
