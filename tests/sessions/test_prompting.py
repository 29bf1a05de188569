"""Prompts and answers, with a program that acts as an agent."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import eventually, va
from tests.support.fake_agent import install_fake_agent
from tests.support.launching import write_files
from va.core.errors import Conflict, VaError
from va.sessions.typist import as_typed


@pytest.fixture
def agent(data_dir):
    return install_fake_agent()


def prompt(*args, **options):
    result = va("session", "prompt", "a", *args, **options)
    return result.returncode, result.stdout or result.stderr


def reach(daemon, session, state):
    eventually(
        lambda: daemon.session(session)["agent_state"] == state, lambda: daemon.text(session)
    )


@pytest.mark.parametrize(
    ("given", "typed"),
    [
        ("a\x1b[201~\r\n1\x9b\x7f\n", "a␛[201~\n1\ufffd␡"),
        (" !rm x", "Prompt: !rm x"),
        ("/etc/hosts is wrong", "Prompt: /etc/hosts is wrong"),
        ("exit", "Prompt: exit"),
        ("<my-tag> x", "Prompt: <my-tag> x"),
        ("exit codes of @README", "exit codes of @README "),
        ("C:\\", "C:\\ "),
    ],
)
def test_a_prompt_stays_text(given, typed):
    assert as_typed(given) == typed


def test_each_outcome_has_its_exit_code(agent, daemon, home):
    (home / "untrusted").touch()
    session = va("session", "create", "claude", "--name=a", "--prompt=first").stdout.strip()
    reach(daemon, session, "blocked")
    daemon.crash()  # which the first prompt outlasts
    code, said = prompt("too early")
    assert (code, "not submitted: the agent is asking" in said) == (3, True)
    assert not (home / "typed").exists()
    daemon.type(session, "\r")
    reach(daemon, session, "done")

    assert prompt("--wait", input="a\nb \x1b[2J\n") == (0, "You said: a\nb ␛[2J\n")
    assert prompt("--wait", "STARVED") == (0, "You said: STARVED\n")
    assert (home / "typed").read_bytes().endswith(b"STARVED\x1b[201~\r\r")
    assert prompt("--wait", "ASK")[0] == 4
    daemon.type(session, "\r")
    reach(daemon, session, "done")
    assert prompt("--wait", "FAIL")[0] == 5
    assert prompt("SLOW") == (0, "")
    code, said = prompt("never", "--timeout=0.3", "--json")
    assert (code, json.loads(said)["submitted"]) == (124, False)
    daemon.type(session, " ")
    reach(daemon, session, "done")

    daemon.type(session, "my draft")
    code, said = prompt("mixed")
    assert (code, "holds a draft" in said) == (3, True)
    daemon.type(session, "\r")
    eventually(lambda: "said: my draft" in va("session", "read", "a", "--conversation").stdout)

    with ThreadPoolExecutor() as pool:
        answers = [*pool.map(lambda text: prompt("--wait", text), ["one", "two", "one"])]
    assert answers == [(0, f"You said: {text}\n") for text in ("one", "two", "one")]
    parts = json.loads(va("session", "read", "a", "--conversation", "--json").stdout)["parts"]
    prompts = [part["text"] for part in parts if part["kind"] == "prompt"]
    assert prompts[:7] == ["first", "a\nb ␛[2J", "STARVED", "ASK", "FAIL", "SLOW", "my draft"]
    assert sorted(prompts[7:]) == ["one", "one", "two"]

    for body in ({"text": " "}, {"text": "x" * 100_001}, {"text": "x", "timeout": 0}):
        with pytest.raises(VaError, match=r"empty|at most|greater"):
            daemon.api("POST", f"/sessions/{session}/prompt", body)
    assert prompt("--wait", "2\ufe0f\u20e3 ✌\ufe0f") == (0, "You said: 2\ufe0f\u20e3 ✌\ufe0f\n")
    assert prompt("--wait", "QUIT") == (5, "va: submitted, then failed: the agent has exited\n")
    assert "> my draft\n" in va("session", "read", "a", "--conversation").stdout


def test_a_restart_lets_a_prompt_that_is_being_typed_finish(agent, daemon, home):
    (home / "stuck").touch()
    session = daemon.create(tool="claude")
    daemon.api("POST", f"/sessions/{session}/prompt", {"text": "hello", "queue": True})
    eventually(lambda: not (home / "stuck").exists())
    daemon.replace()
    reach(daemon, session, "done")
    assert (home / "typed").read_text() == "¤\x7f\x1b[200~hello\x1b[201~\n"


def test_an_agent_that_notes_its_conversation_waits_for_no_other_in_its_folder(agent, daemon, home):
    slow, quick = (daemon.create(tool="claude") for _ in range(2))
    for session in (slow, quick):
        reach(daemon, session, "idle")
        note = f".claude/sessions/{daemon.session(session)['pid']}.json"
        write_files(home, {note: json.dumps({"sessionId": session})})
    (home / "stuck").touch()
    daemon.api("POST", f"/sessions/{slow}/prompt", {"text": "one", "queue": True})
    eventually(lambda: not (home / "stuck").exists())
    reply = daemon.api("POST", f"/sessions/{quick}/prompt", {"text": "two", "timeout": 15})
    assert (reply["outcome"], daemon.session(slow)["agent_state"]) == ("submitted", "idle")
    daemon.api("DELETE", f"/sessions/{slow}")


def test_a_wait_for_an_answer_outlasts_a_restart_and_a_crash(agent, daemon, home):
    session = daemon.create(tool="claude", name="a")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(prompt, "--wait", "SLOW")
        reach(daemon, session, "working")
        second = pool.submit(prompt, "--wait", "next")
        daemon.replace()
        daemon.crash()
        daemon.type(session, " ")
        assert first.result() == (0, "You said: SLOW\n")
        assert second.result() == (0, "You said: next\n")
    assert (home / "typed").read_bytes().count(b"\x1b[200~") == 2


def test_a_prompt_behind_a_queued_one_is_refused_when_a_question_opens(agent, daemon, home):
    agent.write_text("#!/bin/sh\nread x; printf '\\033]7501;state=blocked\\007'; cat\n")
    session = va("session", "create", "claude", "--name=a", "--prompt=first").stdout.strip()
    with ThreadPoolExecutor() as pool:
        body = {"text": "second", "timeout": 20}
        second = pool.submit(daemon.api, "POST", f"/sessions/{session}/prompt", body)
        daemon.type(session, "\r")
        with pytest.raises(Conflict, match="asking a question"):
            second.result()


def test_a_shell_never_gets_a_prompt(agent, daemon, home):
    session = daemon.create(name="a")
    daemon.type(session, f"{agent}\r")
    reach(daemon, session, "idle")
    assert prompt("--wait", "hello") == (0, "You said: hello\n")
    daemon.type(session, "QUIT\r")
    assert prompt("touch ran\ntouch ran\n")[0] == 3
    daemon.type(session, "\x15echo $((6 * 7))\r")
    assert "touch" not in daemon.wait_for_text(session, "42")
    assert not (home / "ran").exists()


def test_a_wait_outlasts_an_agent_that_is_slow_to_show_its_work(agent, daemon):
    daemon.create(tool="claude", name="a")
    assert prompt("--wait", "LATE") == (0, "You said: LATE\n")


def test_wait_names_the_session_that_matched(daemon):
    daemon.sh("sleep 100", name="slow")
    ends = daemon.sh("read x; exit 7", name="parser-0123abcd")
    daemon.sh("echo ready; sleep 100", name="talks")
    assert va("session", "wait", "--any", "--pattern=^ready").stdout == "talks\tready\n"
    daemon.type(ends, "\r")
    result = va("session", "wait", "slow", "parser", "--json")
    assert (result.returncode, json.loads(result.stdout)["session_id"]) == (7, ends)
    assert va("session", "wait", "parser", "talks", "--state=waiting").stdout == "talks\twaiting\n"
    assert (
        va("session", "wait", "parser", "slow", "--state=done", "--timeout=0.3").returncode == 124
    )
