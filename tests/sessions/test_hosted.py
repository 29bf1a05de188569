"""Hosted sessions, with an agent that misbehaves on request."""

import base64

import psutil
import pytest

from tests.support.daemon import eventually, running_daemon, va
from tests.support.fake_acp import acp_messages, install_fake_acp
from tests.support.fake_agent import install_fake_agent
from tests.support.launching import git, program
from va.core.errors import Conflict, VaError


class Hosted:
    def __init__(self, daemon, **fields):
        self.daemon = daemon
        body = {"tool": "claude", "hosted": True, "answers": {"trust": "trust"}, **fields}
        self.id = daemon.api("POST", "/sessions", body)["session_id"]

    def api(self, method, path="", body=None):
        return self.daemon.api(method, f"/sessions/{self.id}{path}", body)

    def prompt(self, text, wait=True):
        return self.api("POST", "/prompt", {"text": text, "wait": wait})

    def reach(self, state):
        def look():
            return (info := self.api("GET"))["agent_state"] == state and info

        return eventually(look, lambda: (self.api("GET"), self.daemon.text(self.id)))


@pytest.fixture
def daemon():
    install_fake_acp()
    with running_daemon() as daemon:
        yield daemon


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_prompts_questions_images_and_cancel(daemon, home):
    git(home, "init", "p")
    git(home / "p", "commit", "--allow-empty", "-m", "First")
    flags = "--hosted", "--name=h", "--prompt=first", "--worktree"
    refused = va("session", "create", "claude", *flags, cwd=home / "p")
    assert f"whether you trust {home / 'p'}, " in refused.stderr
    assert "--trust: " in refused.stderr
    assert not (home / "acp.jsonl").exists()
    made = va("session", "create", "claude", *flags, "--trust", cwd=home / "p")
    assert made.returncode == 0, made.stderr
    assert va("session", "wait", "h", "--state=done").returncode == 0
    assert va("session", "prompt", "h", "--wait", "/a b").stdout == "You said: Prompt: /a b\n"
    assert "> first\n\nYou said: first" in va("session", "read", "h", "--conversation").stdout
    info = daemon.session(made.stdout.strip())
    assert info["worktree"]
    assert acp_messages("session/new") == [{"cwd": info["cwd"], "mcpServers": []}]
    offered = acp_messages("initialize")[0].get("clientCapabilities", {})
    assert not any([offered.get("terminal"), *offered.get("fs", {}).values()])

    hosted = Hosted(daemon)
    assert hosted.prompt("ASK")["outcome"] == "blocked"
    first = hosted.api("GET")["agent_question"]
    assert first["text"] == "Tidy up\ncommand: rm x"
    with pytest.raises(Conflict, match="asking a question"):
        hosted.prompt("more")
    assert va("session", "answer", hosted.id, "reject").stdout == "Answered: Reject\n"
    hosted.reach("blocked")
    with pytest.raises(Conflict, match="no longer open"):  # though the next has the same words
        hosted.api("POST", "/answer", {"question_id": first["id"], "option": 1})
    daemon.type(hosted.id, "yes\r\x151\r")
    hosted.reach("done")
    assert "\nn y\n" in daemon.text(hosted.id)

    hosted.prompt("SLOW", wait=False)
    eventually(lambda: hosted.api("GET", "/conversation").get("streaming") == "Half an answer")
    daemon.wait_for_text(hosted.id, "Half an answer")
    assert hosted.api("POST", "/cancel")["agent_state_reason"] == "Interrupted"
    assert "no turn is under way" in va("session", "cancel", hosted.id).stderr
    hosted.prompt("ASK")
    daemon.type(hosted.id, "\x03")
    assert hosted.reach("idle")["agent_state_reason"] == "Interrupted"

    daemon.type(hosted.id, "one\x7f\x7f\x7f\x1b[A\x1b[200~two\rlines\x1b[201~\rahead\r")
    daemon.wait_for_text(
        hosted.id, "> two\nlines\nYou said: two\nlines\n\n> ahead\nYou said: ahead"
    )

    image = home / ".vibearound/uploads/0123456789ab/a b.png"
    image.parent.mkdir(parents=True)
    image.write_bytes(b"pixels")
    (home / "private.png").write_bytes(b"private")
    hosted.prompt(f"Compare '{image}' and {home}/private.png")
    pixels = base64.b64encode(b"pixels").decode()
    sent = acp_messages("session/prompt")[-1]["prompt"]
    assert sent[1:] == [{"type": "image", "mimeType": "image/png", "data": pixels}]


def test_a_failure_costs_only_its_turn(daemon):
    hosted, other = Hosted(daemon), Hosted(daemon)
    noisy = hosted.prompt("NOISE")
    assert noisy["answer"].startswith("-32601")
    assert hosted.api("GET")["title"] is None
    for word, reason in [("FAIL", "Out of credit"), ("CRASH", "exit code 1"), ("HUGE", "16 MiB")]:
        reply = hosted.prompt(word)
        assert (reply["outcome"], reason in reply["reason"]) == ("failed", True), reply
    assert "Out of memory" in daemon.text(hosted.id, history=True)
    reply = hosted.prompt("again")
    assert reply == noisy | {"answer": "You said: again"}
    loaded = [params["sessionId"] for params in acp_messages("session/load")]
    assert loaded == [reply["conversation_id"]] * 2
    assert other.prompt("hello")["answer"] == "You said: hello"


def test_it_ends_with_the_daemon_and_resumes_at_the_next_prompt(daemon, home):
    hosted = Hosted(daemon)
    conversations = set()
    for end_daemon in (daemon.replace, daemon.crash):
        reply = hosted.prompt("JOB")
        conversations.add(reply["conversation_id"])
        pids = hosted.api("GET")["pid"], int(reply["answer"])
        hosted.prompt("ASK")
        end_daemon()
        assert "va restarted" in hosted.reach("failed")["agent_state_reason"]
        eventually(lambda pids=pids: all(map(has_ended, pids)))
    assert "> JOB" in daemon.text(hosted.id, history=True)

    reply = hosted.prompt("JOB")
    daemon.restart()
    assert has_ended(int(reply["answer"]))
    assert va("session", "restore").returncode == 0
    assert hosted.api("GET")["hosted"]
    reply = hosted.prompt("JOB")
    assert conversations == {reply["conversation_id"]}
    hosted.api("DELETE")
    assert has_ended(int(reply["answer"]))
    assert not [*(home / ".vibearound/hosted").iterdir()]


def test_an_agent_that_cannot_start_says_why(daemon, home):
    program(home / "bin/claude-agent-acp", "#!/bin/sh\necho Unknown option >&2; exit 1\n")
    hosted = Hosted(daemon)
    assert "exit code 1" in hosted.reach("failed")["agent_state_reason"]
    daemon.wait_for_text(hosted.id, "Unknown option")
    install_fake_acp()
    assert hosted.prompt("Hello")["answer"] == "You said: Hello"


def test_refusals_name_their_cause_and_a_terminal_agent_is_cancelled_too(home):
    install_fake_agent()
    with running_daemon() as daemon:
        for fields, cause in [
            ({}, "npm install --global @agentclientprotocol/claude-agent-acp"),
            ({"tool": "kiro"}, "Kiro cannot be hosted"),
            ({"tool": "generic"}, "hosted needs an agent"),
        ]:
            with pytest.raises(VaError, match=cause):
                Hosted(daemon, **fields)
        in_terminal = Hosted(daemon, hosted=False)
        in_terminal.prompt("SLOW", wait=False)
        assert va("session", "cancel", in_terminal.id).stdout == "Interrupted\n"
        assert (home / "typed").read_bytes().endswith(b"\r\x1b")
