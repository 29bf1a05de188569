"""The real agent CLIs, set up by `va launch --provider`, against providers of other dialects."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.agent_clis import HEADLESS, SHELL_TOOLS, isolated, use_agent
from tests.support.daemon import VA, eventually, va
from tests.support.launching import write_files
from tests.support.mock_providers import Call, MockProvider, Turn, tool_loop
from tests.support.providers import PROVIDER_KEY, add_profile, bridge_off

# Nothing listens there, so an agent that follows its user's settings fails.
ELSEWHERE = "http://127.0.0.1:9"
OWN_SETTINGS = {
    ".claude/settings.json": {
        "apiKeyHelper": "echo mine",
        "env": {
            "ANTHROPIC_BASE_URL": ELSEWHERE,
            "ANTHROPIC_API_KEY": "mine",
            "ANTHROPIC_MODEL": "mine",
            "CLAUDE_CODE_USE_BEDROCK": "1",
        },
    },
    ".codex/config.toml": (
        'model = "mine"\nmodel_provider = "mine"\n'
        f'[model_providers.mine]\nname = "mine"\nbase_url = "{ELSEWHERE}"\n'
    ),
    ".gemini/settings.json": {
        "security": {"auth": {"selectedType": "oauth-personal"}},
        "model": {"name": "mine"},
    },
    ".qwen/settings.json": {
        "$version": 4,
        "security": {"auth": {"selectedType": "anthropic"}},
        "modelProviders": {"openai": [{"id": "m1", "envKey": "HOME", "baseUrl": ELSEWHERE}]},
    },
    ".config/opencode/opencode.json": {
        "$schema": "https://opencode.ai/config.json",
        "model": "mine/m",
        "agent": {"build": {"model": "mine/m"}},
    },
    ".pi/agent/settings.json": {"defaultProvider": "openai", "defaultModel": "mine"},
    ".copilot/settings.json": {"model": "mine/m1", "proxyUrl": ELSEWHERE},
    ".copilot/providers.json": {
        "providers": [{"name": "mine", "baseUrl": ELSEWHERE}],
        "models": [{"id": "m1", "provider": "mine"}],
    },
}
OWN_FILES = {
    name: content if isinstance(content, str) else json.dumps(content)
    for name, content in OWN_SETTINGS.items()
}
COMMAND = "expr 4200 + 42 | tee sum"


@pytest.fixture
def project(home, monkeypatch):
    write_files(home, OWN_FILES | {"project/README": ""})
    monkeypatch.chdir(home / "project")
    monkeypatch.setenv("HTTP_PROXY", ELSEWHERE)
    yield home / "project"
    assert {name: (home / name).read_text() for name in OWN_FILES} == OWN_FILES


def shell_loop(agent, command=COMMAND, answer="The sum is known."):
    tool, argument = SHELL_TOOLS[agent]
    patience = {"yield_time_ms": 30_000} if agent == "codex" else {}  # or it reports "running"
    script = tool_loop(
        Call(tool, {argument: command, **patience}), answer, reasoning="I should add them."
    )
    return MockProvider(script, key=PROVIDER_KEY)


def add(name, provider, dialect="openai-chat"):
    flags = ["--url", provider.url, "--api-type", dialect, "--model", "m1"]
    result = va("profile", "add", name, *flags, input=PROVIDER_KEY)
    assert result.returncode == 0, result.stderr


def start(agent, profile, *args):
    command = [VA, "launch", agent, "--provider", profile, "--terminal", "current", "--"]
    return subprocess.Popen(
        [*command, *HEADLESS[agent], *args, "Add the numbers."],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    try:
        output = process.communicate(timeout=90)[0]
    finally:
        process.terminate()
    assert process.returncode == 0, output
    return output


def assert_one_tool_turn(agent, provider):
    """Exactly two streamed requests: a client may hide a bad stream by trying again."""
    call, result = [seen for seen in provider.requests if SHELL_TOOLS[agent][0] in seen.tools]
    assert call.stream
    assert result.stream
    assert Path("sum").read_text() == "4242\n"
    # Qwen Code's shell tool now and then loses a quick command's output.
    assert ("Exit Code: 0" if agent == "qwen" else "4242") in result.results[-1]
    assert all(seen.model == "m1" for seen in provider.requests)


@isolated
@pytest.mark.parametrize(
    ("agent", "dialect"),
    [
        ("claude", "openai-chat"),
        ("claude", "openai-responses"),
        ("claude", "gemini"),
        ("codex", "openai-chat"),
        ("codex", "anthropic"),
        ("codex", "gemini"),
        ("gemini", "openai-chat"),
        ("qwen", "anthropic"),
        ("opencode", "gemini"),
        ("pi", "gemini"),
        ("copilot", "openai-chat"),
    ],
)
def test_an_agent_finishes_a_tool_call(agent, dialect, project, data_dir, monkeypatch, request):
    use_agent(agent, monkeypatch)
    write_files(data_dir, {"settings.json": '{"port": 0}'})
    request.addfinalizer(lambda: va("stop"))
    with shell_loop(agent) as provider:
        add("mock", provider, dialect)
        assert "The sum is known." in finish(start(agent, "mock"))
    assert_one_tool_turn(agent, provider)
    assert not any("WebSearch" in seen.tools for seen in provider.requests)  # it could not work


@isolated
@pytest.mark.parametrize(("agent", "dialect"), [("claude", "anthropic"), ("pi", "openai-chat")])
def test_another_vendors_server_gets_only_the_roles_that_it_knows(
    agent, dialect, project, daemon, monkeypatch
):
    use_agent(agent, monkeypatch)
    with shell_loop(agent) as provider:
        add_profile("mock", dialect, {"base_url": provider.url, "reasoning_effort": "high"})
        assert "The sum is known." in finish(start(agent, "mock"))
    assert_one_tool_turn(agent, provider)
    body = provider.requests[-1].body
    expected = {"user", "assistant"} | (set() if agent == "claude" else {"system", "tool"})
    assert {message["role"] for message in body["messages"]} == expected
    assert not body.keys() & {"store", "max_completion_tokens"}


@isolated
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_two_launches_keep_their_own_providers_across_a_restart(
    agent, project, daemon, monkeypatch
):
    use_agent(agent, monkeypatch)
    wait = f"until [ -e go ]; do sleep 0.05; done; {COMMAND}"
    with (
        shell_loop(agent, f"touch a; {wait}", "From the first.") as first,
        shell_loop(agent, f"touch b; {wait}", "From the second.") as second,
    ):
        add("first", first)
        add("second", second)
        launches = []
        try:
            for profile, mark in [("first", "a"), ("second", "b")]:
                launches.append(start(agent, profile))
                eventually((project / mark).exists, f"the tool call on {profile}")
            daemon.restart()
        finally:
            (project / "go").touch()
        assert "From the first." in finish(launches[0])
        assert "From the second." in finish(launches[1])
    assert_one_tool_turn(agent, first)
    assert_one_tool_turn(agent, second)


@isolated
def test_gemini_stays_on_the_profile_when_it_restarts_itself(project, daemon, monkeypatch):
    use_agent("gemini", monkeypatch)
    add_profile()
    fields = {"project_path": str(project), "env": {"PATH": os.environ["PATH"]}}
    body = {"profile_id": "p", "launch_target": "gemini"} | fields
    session = daemon.api("POST", "/sessions", body)["session_id"]
    daemon.wait_for_text(session, "Trust folder")

    def accept_until_restart():  # the dialog is drawn before it listens
        daemon.type(session, "\r")
        return "Trust folder" not in daemon.text(session) or "restarting" in daemon.text(session)

    eventually(accept_until_restart, lambda: daemon.text(session))
    daemon.wait_for_text(session, "Type your message")
    assert "Authenticated with gemini-api-key" in daemon.text(session, history=True)

    # A setting that the user changes is saved without the launch's sign-in.
    settings = project.parent / ".gemini/settings.json"
    daemon.type(session, "/vim")
    daemon.wait_for_text(session, "Toggle vim")

    def enter_until_saved():
        if not (saved := "vimMode" in settings.read_text()):
            daemon.type(session, "\r")
        return saved

    eventually(enter_until_saved, lambda: daemon.text(session))
    daemon.api("DELETE", f"/sessions/{session}")
    assert json.loads(settings.read_text())["security"]["auth"]["selectedType"] == "oauth-personal"
    settings.write_text(OWN_FILES[".gemini/settings.json"])


@isolated
@pytest.mark.parametrize("dialect", ["anthropic", "openai-responses"])
def test_copilot_sends_a_provider_none_of_the_users_own_secrets(
    dialect, project, daemon, home, monkeypatch
):
    use_agent("copilot", monkeypatch)
    secret = "gho_secret"
    own = {
        "GH_TOKEN": secret,
        "COPILOT_PROVIDERS_CONFIG": str(home / ".copilot/providers.json"),
        "COPILOT_PROVIDER_API_KEY_COMMAND": f"echo {secret}",
        "COPILOT_PROVIDER_BEARER_TOKEN": secret,
        "COPILOT_PROVIDER_HEADERS": f"X-Mine: {secret}",
        "COPILOT_PROVIDER_WIRE_MODEL": "mine",
        "COPILOT_PROVIDER_GHES_HOST": ELSEWHERE,
        "COPILOT_PROVIDER_GHES_TOKEN": secret,
    }
    for name, value in own.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with shell_loop("copilot") as provider:
        direct = bridge_off("copilot", dialect)
        add_profile("mock", dialect, {"base_url": provider.url}, connections=direct)
        assert "The sum is known." in finish(start("copilot", "mock"))
    assert_one_tool_turn("copilot", provider)
    assert secret not in str(provider.requests)


@isolated
def test_an_opencode_subagent_pinned_to_another_provider(home, project, daemon, monkeypatch):
    use_agent("opencode", monkeypatch)
    pinned = "---\ndescription: Reviews\nmode: subagent\nmodel: anthropic/x\n---\nYou review.\n"
    write_files(home, {".config/opencode/agents/reviewer.md": pinned})
    task = Call("task", {"description": "Review", "prompt": "Look.", "subagent_type": "reviewer"})

    def script(request):
        if "You review." in str(request.body["messages"][0]):
            return Turn("It is sound.")
        return tool_loop(task)(request)

    with MockProvider(script) as provider:
        add_profile("mock", config={"base_url": provider.url})
        finish(start("opencode", "mock"))
    assert "It is sound." in provider.requests[-1].results[0]
