"""A conversation that moves keeps the restrictions of the agent that had it."""

import os
import re

import pytest

from tests.conversations.test_handover import ask, code_in, over_http
from tests.support.conversations import Sample
from tests.support.daemon import va
from tests.support.launching import Recorder

RESTRICTED = ["--disallowedTools", "Bash", "Edit"]


@pytest.fixture
def claude(home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"), prepend=os.pathsep)
    return Recorder(home / "bin/claude", "sys.stdin.readline()")


def test_a_move_carries_the_restrictions_and_asks_about_the_rest(claude, daemon, tmp_path):
    resume = ["claude", "--resume", Sample("claude", tmp_path).id]
    va("session", "create", *resume, "--", "old prompt", *RESTRICTED, "--new-limit=4")
    claude.seen()
    refused = va("session", "create", *resume, "--move").stderr
    assert re.search("cannot carry over: --new-limit.*--drop-options", refused)
    assert va("session", "create", *resume, "--move", "--drop-options").returncode == 0
    assert claude.seen()["argv"][-3:] == RESTRICTED

    moved = va("launch", *resume, "--terminal=current", "--move", "--", "new prompt", input="")
    assert moved.returncode == 0, moved.stderr
    argv = claude.seen()["argv"]
    assert argv[-4:] == ["new prompt", *RESTRICTED] and "old prompt" not in argv


def test_a_move_asks_before_it_leaves_a_variable_behind(claude, daemon, tmp_path):
    create = ["session", "create", "claude", "--resume", Sample("claude", tmp_path).id]
    va(*create, "--env=SANDBOX=strict")
    claude.seen()
    assert "cannot carry over: $SANDBOX" in va(*create, "--move").stderr
    assert va(*create, "--move", "--env=SANDBOX=strict").returncode == 0
    assert claude.seen()["env"]["SANDBOX"] == "strict"


@pytest.mark.parametrize("where", [[], ["--terminal=current"]])
async def test_a_pickup_keeps_the_restrictions_of_an_agent_that_has_quit(
    claude, daemon, tmp_path, where
):
    sample = Sample("claude", tmp_path)
    old = va("session", "create", "claude", "--resume", sample.id, "--", *RESTRICTED).stdout.strip()
    claude.seen()
    async with over_http(daemon) as client:
        who = {"agent_kind": "claude", "cwd": str(tmp_path), "session_id": sample.id}
        code = code_in(await ask(client, "prepare_handover", **who))
    daemon.type(old, "\r")
    daemon.wait_for_exit(old)
    result = va("pickup", code, *where, input="")
    assert result.returncode == 0, result.stderr
    assert claude.seen()["argv"][-3:] == RESTRICTED
