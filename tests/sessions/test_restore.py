"""Restoring runs no command twice, and starts no agent with fewer restrictions."""

import json
import shlex

import pytest

from tests.support.daemon import eventually, running_daemon, va
from tests.support.launching import Recorder, write_files
from va.core.errors import VaError
from va.core.registry import find_agent

RESTRICTED = ["--disallowedTools", "Edit", "Write", "Bash"]


@pytest.fixture
def claude(home):
    return Recorder(home / "bin" / "claude", "print('ready'); input()")


def start_claude(daemon, claude, **fields):
    session = daemon.api("POST", "/sessions", {"tool": "claude", "name": "agent"} | fields)
    claude.seen()
    return session["session_id"]


def restore(daemon, **asked):
    return daemon.api("POST", "/closed-sessions/restore", asked)


def test_a_command_runs_again_only_when_told(daemon, home, monkeypatch):
    runs, script = home / "runs", 'echo "dry=$DRY_RUN" >> ~/runs; cat'
    daemon.sh(script, name="migrate", env={"DRY_RUN": "1"})
    eventually(lambda: runs.exists() and runs.read_text())
    daemon.restart()

    result = va("session", "restore")
    assert result.returncode == 0
    reason, line, hint = result.stdout.splitlines()
    assert reason.startswith("Not started: migrate") and reason.endswith("not saved: $DRY_RUN")
    assert shlex.join(["sh", "-c", script]) in line
    assert script in va("session", "restore", "--list").stdout
    assert va("session", "restore", "migrate").returncode == 1
    assert "names of the sessions" in va("session", "restore", "--run").stderr
    with pytest.raises(VaError, match="need ids"):
        restore(daemon, run=True)
    as_hinted = shlex.split(hint.partition(": va ")[2])
    assert "DRY_RUN: that variable is not set" in va(*as_hinted).stderr
    assert daemon.api("GET", "/sessions") == []

    monkeypatch.setenv("DRY_RUN", "2")
    assert va(*as_hinted).stdout == "Restored migrate\n"
    eventually(lambda: runs.read_text() == "dry=1\ndry=2\n")
    assert daemon.api("GET", "/closed-sessions") == []


def test_an_agent_keeps_its_restrictions_each_time(daemon, claude):
    session = start_claude(daemon, claude, args=["fix it", *RESTRICTED])
    for _ in range(2):
        daemon.restart()
        (restored,) = restore(daemon)["restored"]
        argv = claude.seen()["argv"]
        assert argv[-4:] == RESTRICTED and "fix it" not in argv
        assert restored["session"]["session_id"] == session
    daemon.type(session, "\n")
    daemon.wait_for_exit(session)
    daemon.api("POST", f"/sessions/{session}/restart")
    assert claude.seen()["argv"][-4:] == RESTRICTED


@pytest.mark.parametrize(
    ("fields", "lacking"),
    [
        ({"args": ["--new-limit", "hunter2"]}, "--new-limit"),
        ({"args": ["--settings", '{"env": {"API_KEY": "hunter2"}}']}, "--settings"),
        ({"args": ["--disallowedTools", *["hunter2"] * 1000]}, "--disallowedTools"),
        ({"env": {"LIMIT": "hunter2"}}, "$LIMIT"),
    ],
)
def test_an_agent_that_would_lack_something_stays_unstarted(
    fields, lacking, daemon, claude, data_dir
):
    start_claude(daemon, claude, **fields)
    daemon.restart()
    assert "hunter2" not in (data_dir / "conversations/open-sessions.json").read_text()
    (unstarted,) = restore(daemon)["unstarted"]
    assert unstarted["why_unstarted"].endswith(f"not saved: {lacking}")
    assert daemon.api("GET", "/sessions") == []


def test_what_was_not_saved_can_be_given_again(daemon, claude):
    start_claude(daemon, claude, args=[*RESTRICTED, "--new-limit=3"], env={"LIMIT": "1"})
    daemon.restart()
    result = va("session", "restore", "--run", "agent", "--env", "LIMIT=2", "--", "--new-limit=4")
    assert result.returncode == 0 and "without" not in result.stdout
    seen = claude.seen()
    assert (seen["argv"][-5:], seen["env"]["LIMIT"]) == ([*RESTRICTED, "--new-limit=4"], "2")


def test_an_agents_home_is_kept_without_the_launch_log(daemon, claude, home, data_dir):
    start_claude(daemon, claude, env={"CLAUDE_CONFIG_DIR": f"{home}/strict"})
    daemon.stop()
    (data_dir / "conversations/launches.jsonl").unlink()
    daemon.start(0)
    assert restore(daemon)["restored"]
    assert claude.seen()["env"]["CLAUDE_CONFIG_DIR"] == f"{home}/strict"


def test_what_0_2_0_saved_incomplete_stays_unstarted(claude, home, data_dir):
    records = {
        "command": {"command": ["sleep", "100"]},
        "cut": {"tool": "claude", "args": RESTRICTED[:2], "left_out": ["some of its arguments"]},
        "variable": {"tool": "claude", "left_out": ["$LIMIT"]},
        "whole": {"tool": "claude", "args": RESTRICTED[:2]},
        "shell": {"left_out": ["$LIMIT"]},
    }
    saved = [{"id": name, "cwd": str(home)} | fields for name, fields in records.items()]
    content = json.dumps({"version": 1, "open": saved})
    write_files(data_dir, {"conversations/open-sessions.json": content})
    with running_daemon() as daemon:
        reply = restore(daemon)
    assert [each["id"] for each in reply["unstarted"]] == ["command", "cut", "variable"]
    assert [each["id"] for each in reply["restored"]] == ["whole", "shell"]


@pytest.mark.parametrize(
    ("agent", "args", "kept", "unknown"),
    [
        ("claude", "--tools '' --disallowed-tools A B -c", "--tools '' --disallowed-tools A B", ""),
        ("claude", "--disallowedTools=A prompt", "--disallowedTools=A", ""),
        ("claude", "--resume 7 --restricted -- --model x", "--restricted", ""),
        ("claude", "-p prompt --model x -wname", "--model x", "-p -w"),
        ("codex", "-c a=b -s read-only prompt -i a.png b.png", "-c a=b -s read-only", ""),
        ("codex", "resume --last -a never", "-a never", ""),
        ("codex", "exec prompt", "", "exec"),
        ("codex", "-sread-only", "", "-s"),
        ("gemini", "--policy a prompt --policy b -s", "--policy a --policy b -s", ""),
        ("gemini", "--yolo false -i --model", "--yolo false", ""),
        ("qwen", "prompt --exclude-tools=a b c", "--exclude-tools=a b c", ""),
        ("qwen", "--prompt-interactive=prompt --no-sandbox", "", "--no-sandbox"),
        ("opencode", "--agent plan --prompt prompt", "--agent plan", ""),
        ("opencode", "../other", "", "'a subcommand or path'"),
        ("pi", "-xt bash -ne @file prompt", "-xt bash -ne", ""),
        ("cursor", "--mode ask", "", "--mode"),
        ("kiro", "chat --trust-tools=read prompt", "chat", "--trust-tools"),
    ],
)
def test_each_agents_arguments_are_sorted(agent, args, kept, unknown):
    result = find_agent(agent).restored_options.sort(shlex.split(args))
    assert [word for option in result.kept for word in option] == shlex.split(kept)
    assert result.unknown == shlex.split(unknown)
