"""No other program gets the port that a launched agent calls."""

import json
import os
import socket
import subprocess
import threading

import pytest

from tests.support.daemon import VA, eventually, va
from tests.support.launching import Recorder
from tests.support.providers import add_profile
from va.client.endpoint import Endpoint
from va.core.paths import log_path
from va.providers.keys import find_launch, list_uses, new_key, record_key


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


@pytest.fixture
def agent(daemon, home, monkeypatch):
    """Launched on a provider. It runs until its input ends."""
    add_profile()
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    claude = Recorder(home / "bin/claude", "sys.stdin.read()")
    command = [VA, "launch", "claude", "--provider=p", "--terminal=current"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=home) as process:
        claude.seen()
        yield process


def refusal(daemon, suffix):
    path = f"/local-api/p/claude/openai-chat/{suffix}"
    reply = Endpoint(daemon.url, None).send("POST", path, b" " * 3_000_000, {}, timeout=30)
    assert reply.status == 503
    return json.loads(reply.body)


def test_the_port_is_held_from_a_stop_until_the_agent_ends(agent, daemon, data_dir):
    done, gaps = threading.Event(), []

    def knock():
        while not done.wait(0.02):
            try:
                socket.create_connection(("127.0.0.1", daemon.port)).close()
            except OSError as error:
                gaps.append(error)

    knocking = threading.Thread(target=knock)
    knocking.start()
    try:
        assert va("stop").returncode == 0
        anthropic = refusal(daemon, "v1/messages")
        assert anthropic["type"] == "error" and "va is stopped" in anthropic["error"]["message"]
        gemini = refusal(daemon, "v1beta/models/m:generateContent")
        assert gemini["error"]["status"] == "UNAVAILABLE"
        assert "va is stopped" in refusal(daemon, "v1/responses")["error"]["message"]
        assert "not running" in va("status").stderr
        daemon.start(daemon.port)
        assert daemon.api("GET", "/sessions") == []
        daemon.stop()
    finally:
        done.set()
        knocking.join()
    assert not gaps and not is_free(daemon.port)
    agent.stdin.close()
    eventually(lambda: is_free(daemon.port))
    eventually(lambda: not list(data_dir.glob("*.sock")))


def test_the_port_is_held_after_the_keeper_is_killed(agent, daemon, data_dir):
    daemon.process.kill()
    eventually(lambda: "not running" in va("status").stderr)
    eventually(lambda: list(data_dir.glob("*.sock")))
    assert "va is stopped" in refusal(daemon, "v1/messages")["error"]["message"]


def test_a_stop_with_no_daemon_holds_the_port_and_ends_the_sessions_keys(agent, daemon, data_dir):
    record_key(key := new_key(), "a-session", "p", "claude", in_daemon=True)
    (data_dir / "settings.json").write_text("{")
    daemon.worker.kill()
    assert "cannot start" in va("status").stderr
    assert va("stop").returncode == 0
    assert "va is stopped" in refusal(daemon, "v1/messages")["error"]["message"]
    assert find_launch(key) is None
    assert [grant.in_daemon for grant, _ in list_uses()] == [False]
    log_path().unlink()  # it has the crash
