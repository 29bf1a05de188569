import json
import subprocess
import sys
import urllib.request

import pytest
from mcp import Client, StdioServerParameters

from va.endpoint import local_url, read_auth


def call(name, arguments=None, **more):
    params = {"name": name, "arguments": arguments or {}, **more}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}


def post(message, token):
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    url = f"{local_url(read_auth().port)}/mcp"
    request = urllib.request.Request(url, json.dumps(message).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


class Relay(subprocess.Popen):
    def __init__(self, *flags, **options):
        command = [sys.executable, "-m", "va", "mcp", *flags]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)

    def ask(self, message):
        self.stdin.write(message if isinstance(message, bytes) else json.dumps(message).encode())
        self.stdin.write(b"\n")
        self.stdin.flush()
        return json.loads(self.stdout.readline())

    def text(self, message):
        return self.ask(message)["result"]["content"][0]["text"]


async def test_the_sdks_client_registers_a_workspace_through_the_relay(daemon, data_dir, home):
    project = home / "my 项目"
    project.mkdir()
    args = ["-m", "va", "mcp", "--data-dir", str(data_dir)]
    async with Client(StdioServerParameters(command=sys.executable, args=args, cwd=home)) as client:
        tools = (await client.list_tools()).tools
        assert {"get_session_id", "register_workspace"} <= {tool.name for tool in tools}
        for cwd in (str(project), "my 项目"):
            result = await client.call_tool("register_workspace", {"cwd": cwd, "name": "mine"})
            assert not result.is_error
        missing = await client.call_tool("register_workspace", {"cwd": "/no/such"})
        assert missing.is_error and "does not exist" in missing.content[0].text
    assert json.loads((data_dir / "settings.json").read_text())["workspaces"] == [str(project)]


def test_http_needs_a_token_and_right_arguments(daemon):
    auth = read_auth()
    for token in (None, "0" * 64):
        assert post(call("get_session_id"), token)["error"]["code"] == -32001
    for token in (auth.mcp_token, auth.token):
        error = post(call("register_workspace"), token)["error"]
        assert (error["code"], error["message"]) == (
            -32602,
            "register_workspace: cwd: Field required",
        )
    assert post(call("nope"), auth.token)["error"]["code"] == -32602
    for message in (call("register_workspace", {"cwd": "."}), call("get_session_id")):
        assert post(message, auth.token)["result"]["isError"]
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    result = post(call("") | {"method": "initialize", "params": hello}, auth.token)["result"]
    assert (result["protocolVersion"], result["serverInfo"]["name"]) == ("2025-03-26", "vibearound")


def test_the_relay_tells_who_calls_and_outlives_a_restart(daemon, monkeypatch):
    monkeypatch.setenv("VIBEAROUND_SESSION_ID", "terminal-1")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "claude-1")
    ask = call("get_session_id")
    with Relay("--installed-for", "claude") as claude, Relay("--installed-for", "codex") as codex:
        assert claude.text(ask) == "claude-1"
        assert claude.text(call("get_session_id", {"session_id": "claude-2"})) == "claude-2"
        assert codex.text(ask).startswith("terminal-1\nThis is va's id for your terminal")
        meta = {"x-codex-turn-metadata": {"thread_id": "codex-1"}}
        assert codex.text(call("get_session_id", _meta=meta)) == "codex-1"
        daemon.stop()
        assert "va open" in claude.ask(ask)["error"]["message"]
        daemon.start(0)
        assert claude.text(ask) == "claude-1"


@pytest.mark.parametrize(
    ("line", "code"),
    [(b'{"id":', -32700), (b"[" * 100_000, -32700), (b"[]", -32600), (b" " * (5 << 20), -32600)],
    ids=["cut", "deep", "batch", "huge"],
)
def test_the_relay_survives_a_bad_message(line, code):
    with Relay() as relay:
        assert relay.ask(line)["error"]["code"] == code
        assert relay.ask(call("x"))["id"] == 1
    assert relay.returncode == 0
