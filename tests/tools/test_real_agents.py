"""Real agents, started by va-launch, against a real daemon and a mock model."""

import http.server
import json
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

from tests.support.agent_clis import isolated, use_agent
from tests.support.launching import git, va_launch, write_files
from va.core.registry import find_agent
from va.launch import integrations


def anthropic_events(body):
    if "tool_result" in json.dumps(body["messages"]):
        block, stop = {"type": "text", "text": "done"}, "end_turn"
    else:
        name = "mcp__vibearound__get_session_id"
        block, stop = {"type": "tool_use", "id": "call_1", "name": name, "input": {}}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{stop}", "role": "assistant", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message | {"model": body["model"]}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_events(body):
    if "function_call_output" in json.dumps(body["input"]):
        text = {"type": "output_text", "text": "done"}
        item = {"type": "message", "role": "assistant", "content": [text]}
    else:
        call = {"namespace": "mcp__vibearound", "name": "get_session_id", "arguments": "{}"}
        item = {"type": "function_call", "call_id": "call_1", **call}
    return [
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": "response"}},
    ]


class Model(http.server.BaseHTTPRequestHandler):
    """Calls get_session_id once for Claude Code and Codex, and refuses other dialects."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        dialects = {"/v1/messages": anthropic_events, "/v1/responses": responses_events}
        events = dialects.get(self.path.partition("?")[0])
        self.send_response(200 if events else 400)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(body) if events else []:
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


@pytest.fixture
def model():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def project(tmp_path, agent, *, tracked):
    workspace = Path(tempfile.mkdtemp(dir=tmp_path))
    git(tmp_path, "init", workspace)
    if tracked:
        config = find_agent(agent).mcp
        # Qwen Code and opencode add these keys to a file that lacks them.
        content = {"codex": "", "qwen-code": '{"$version": 4}'}.get(
            agent, json.dumps(config.new_file)
        )
        write_files(workspace, {config.files[0]: content})
        git(workspace, "add", "-A")
        git(workspace, "commit", "-m", "config")
    return workspace


def launch(agent, workspace, args, env):
    profile = {"agent": agent, "workspace": workspace, "terminal": "current", "env": env}
    result = va_launch(profile | {"args": {"native": args}})
    assert "va-launch:" not in result.stderr
    assert git(workspace, "status", "--porcelain") == ""
    return result


@isolated
def test_claude_code_calls_a_tool(daemon, model, tmp_path, monkeypatch):
    claude = use_agent("claude", monkeypatch)
    args = ["hello", "-p", "--output-format=json"]
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": "dummy",
        "ENABLE_TOOL_SEARCH": "false",
    }

    def check(result):
        session = json.loads(result.stdout)["session_id"]
        assert "va-session" in json.dumps(model.requests[-1])
        blocks = [b for m in model.requests[-1]["messages"] for b in m["content"]]
        (answer,) = (b for b in blocks if isinstance(b, dict) and b["type"] == "tool_result")
        assert session in json.dumps(answer["content"])

    for tracked in (True, False):
        workspace = project(tmp_path, "claude", tracked=tracked)
        check(launch("claude", workspace, args, env))
    for name, value in env.items():  # and then started by hand
        monkeypatch.setenv(name, value)
    args.append("--allowedTools=mcp__vibearound")
    check(subprocess.run([claude, *args], cwd=workspace, input=b"", capture_output=True))


@isolated
def test_codex_calls_a_tool(daemon, model, tmp_path, home, monkeypatch):
    use_agent("codex", monkeypatch)
    provider = f'{{name="m",base_url="{model.url}/v1",env_key="KEY",wire_api="responses"}}'
    args = [
        *("-c", "analytics.enabled=false", "-c", "features.plugins=false"),
        *("-c", "model_provider=m", "exec", "-c", f"model_providers.m={provider}"),
        *("--json", "-m", "mock", "hello"),
    ]
    for tracked, trusted in (False, True), (False, False), (True, True):
        workspace = project(tmp_path, "codex", tracked=tracked)
        settings = f'projects."{workspace}".trust_level = "trusted"' if trusted else ""
        write_files(home, {".codex/config.toml": settings})
        result = launch("codex", workspace, args, {"KEY": "dummy"})
        assert result.returncode == 0, result.stderr
        thread = json.loads(result.stdout.splitlines()[0])["thread_id"]
        assert "va-session" in json.dumps(model.requests[-1])
        (answer,) = (i for i in model.requests[-1]["input"] if i["type"] == "function_call_output")
        assert thread in json.dumps(answer["output"])
    # The user's own rule beats the tool's annotations, and `exec` has nobody to ask.
    rule = '[mcp_servers.vibearound]\ndefault_tools_approval_mode = "prompt"\n'
    write_files(home, {".codex/config.toml": rule})
    result = launch("codex", workspace, args, {"KEY": "dummy"})
    thread = json.loads(result.stdout.splitlines()[0])["thread_id"]
    (answer,) = (i for i in model.requests[-1]["input"] if i["type"] == "function_call_output")
    assert thread not in json.dumps(answer["output"])


@isolated
@pytest.mark.parametrize(
    ("agent", "tracked"),
    # test_first_run.py launches the last three in a project with no config of its own.
    [("gemini", False), ("opencode", True), ("pi", True), ("qwen", True)],
)
def test_other_agents_are_offered_the_tools_and_skill(
    agent, tracked, daemon, model, tmp_path, home, monkeypatch
):
    use_agent(agent, monkeypatch)
    agent = find_agent(agent).id
    base = f"{model.url}/v1"
    opencode = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": base},
        "models": {"m": {}},
    }
    pi = {"baseUrl": base, "apiKey": "dummy", "api": "openai-completions", "models": [{"id": "m"}]}
    gemini = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    write_files(
        home,
        {
            ".pi/agent/models.json": json.dumps({"providers": {"mock": pi}}),
            ".gemini/settings.json": json.dumps(gemini),
        },
    )
    args, env = {
        "gemini": (
            ["-y", "-m", "m", "-p", "hello"],
            {
                "GOOGLE_GEMINI_BASE_URL": model.url,
                "GEMINI_API_KEY": "dummy",
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
            },
        ),
        "opencode": (
            ["run", "-m", "mock/m", "hello"],
            {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"mock": opencode}})},
        ),
        "pi": (["--model", "mock/m", "-p", "hello"], {}),
        "qwen-code": (
            ["-y", "--auth-type=openai", "-m", "m", "-p", "hello"],
            {"OPENAI_BASE_URL": base, "OPENAI_API_KEY": "dummy"},
        ),
    }[agent]
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # Gemini CLI leaves error reports there
    workspace = project(tmp_path, agent, tracked=tracked)
    result = launch(agent, workspace, args, env)
    sent = json.dumps(model.requests)
    assert "register_workspace" in sent, result.stderr
    assert "va-session" in sent
    integrations.remove(workspace)
    assert tracked or [path.name for path in workspace.iterdir()] == [".git"]
