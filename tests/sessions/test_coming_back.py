"""A session comes back where it was: in its directory, its conversation and its shell."""

import json
import os
import shlex

import pytest

from tests.support.conversations import Sample
from tests.support.daemon import eventually
from tests.support.launching import Recorder
from tests.support.providers import add_profile
from va.conversations import catalog
from va.conversations.log import Log, read_log
from va.core.errors import Conflict
from va.core.registry import find_agent
from va.sessions.continuing import to_restart
from va.sessions.request import SessionRequest


@pytest.fixture
def project(home):
    (home / "project").mkdir()
    return str(home / "project")


@pytest.fixture
def claude(home, project):
    return Recorder(home / "bin" / "claude", "print('ready'); input()")


def saved(data_dir):
    path = data_dir / "conversations/open-sessions.json"
    return json.loads(path.read_text()).get("open", []) if path.exists() else []


def restore(daemon):
    return daemon.api("POST", "/closed-sessions/restore")


def test_a_restarted_agent_continues_without_its_first_prompt(claude, daemon, project):
    request = {"tool": "claude", "project_path": project, "args": ["fix it", "--model", "big"]}
    session = daemon.api("POST", "/sessions", request)["session_id"]

    def restart():
        daemon.type(session, "\n")
        daemon.wait_for_exit(session)
        daemon.api("POST", f"/sessions/{session}/restart")
        return claude.seen()["argv"]

    claude.seen()
    argv = restart()  # in no saved conversation, as after a /clear
    assert "fix it" not in argv
    sample = Sample("claude", project, id=argv[argv.index("--session-id") + 1])
    for _ in range(2):
        argv = restart()
        assert (argv[:2], argv[-2:]) == (["--resume", sample.id], ["--model", "big"])
        assert "fix it" not in argv


def test_an_agent_that_saves_as_va_stops_keeps_its_provider(home, daemon, project):
    saving = (
        "import glob, signal, time; signal.signal(signal.SIGHUP, lambda *_: (time.sleep(0.3), "
        "[*map(os.utime, glob.glob(os.path.expanduser('~/.claude/projects/*/*')))], os._exit(0)))"
        "; print('ready'); time.sleep(60)"
    )
    claude = Recorder(home / "bin" / "claude", saving)
    add_profile()
    request = {"profile_id": "p", "launch_target": "claude", "project_path": project}
    session = daemon.api("POST", "/sessions", request)["session_id"]
    argv = claude.seen()["argv"]
    sample = Sample("claude", project, id=argv[argv.index("--session-id") + 1])
    daemon.wait_for_text(session, "ready")
    daemon.stop()
    assert read_log().accounts_for(catalog.find(os.environ, "claude", sample.id))


def test_a_conversation_is_restored_only_where_it_was_moved_to(claude, daemon, project):
    request = {"tool": "claude", "resume_session_id": Sample("claude", project).id}
    for name in ("old", "new"):
        daemon.api("POST", "/sessions", request | {"name": name, "answers": {"if_open": "move"}})
        claude.seen()
    daemon.restart()
    assert [each["session"]["name"] for each in restore(daemon)["restored"]] == ["new"]


def test_a_restart_tells_a_prompt_from_an_unknown_options_value(claude, daemon, project):
    args = ["--new-limit", "3", "--new-flag", "deploy"]
    request = {"tool": "claude", "project_path": project, "args": args}
    session = daemon.api("POST", "/sessions", request)["session_id"]
    argv = claude.seen()["argv"]
    Sample("claude", project, "deploy", id=argv[argv.index("--session-id") + 1])
    daemon.type(session, "\n")
    daemon.wait_for_exit(session)
    daemon.api("POST", f"/sessions/{session}/restart")
    assert claude.seen()["argv"][-2:] == ["--new-limit=3", "--new-flag"]


@pytest.mark.parametrize(
    ("agent", "args", "expected"),
    [
        ("claude", "go --new", "--new"),
        ("claude", "--new --model big go", "--new --model big"),
        ("claude", "--new a b -- go", "--new=a --new=b"),
        ("claude", "--new said", "--new"),
        ("claude", "--new deploy", "--new=deploy"),
        ("claude", "--new 'perhaps a prompt'", "'--new=perhaps a prompt'"),
        ("gemini", "--new said -i go", "--new"),
        ("opencode", "folder --new a --prompt go", "folder --new a"),
        ("kiro", "chat go", "chat"),
    ],
)
def test_no_prompt_is_among_the_options_that_go_on(agent, args, expected):
    known = find_agent(agent).restored_options
    assert known.without_prompt(shlex.split(args), "said".__eq__) == shlex.split(expected)


@pytest.mark.parametrize(("agent", "option"), [("claude", "-x"), ("gemini", "--new")])
def test_a_restart_is_refused_if_a_word_could_run_as_a_prompt(agent, option):
    with pytest.raises(Conflict, match=f"cannot tell whether what follows {option} "):
        to_restart("none", SessionRequest(tool=agent, args=[option, "deploy"]), {})


@pytest.mark.parametrize("words", ["claude auth login", "claude -p go", "codex exec go"])
def test_a_restart_repeats_a_command_that_does_one_task(words):
    agent, *args = words.split()
    assert to_restart("none", SessionRequest(tool=agent, args=args), {}).args == args


def test_an_earlier_run_keeps_its_own_provider_in_the_log():
    def start(profile_id, conversation, at):
        fields = {"version": 1, "id": "s", "agent": "a", "workspace": "/", "homes": {}}
        own = {"profile_id": profile_id, "session_id": conversation, "started": at}
        return json.dumps(fields | own | {"in_daemon": True}).encode()

    log = Log([start("work", "first", 1.0), start("direct", "second", 2.0)])
    assert [launch.profile_id for launch in log.last_in.values()] == ["work", "direct"]
    assert log.launches["s"].conversation_id == "second"


def test_shells_come_back_where_they_were_despite_an_untouched_one(project, daemon, home, data_dir):
    (home / "gone").mkdir()
    moved, lost = daemon.create(), daemon.create()
    daemon.type(moved, "cd project\n")
    daemon.type(lost, "cd gone\n")
    eventually(lambda: [each["cwd"] for each in saved(data_dir)] == [project, f"{home}/gone"])
    daemon.restart()
    (home / "gone").rmdir()
    daemon.create()  # as `va open` does
    daemon.restart()
    first, second = restore(daemon)["restored"]
    assert (first["session"]["session_id"], first["session"]["cwd"]) == (moved, project)
    assert second["session"]["cwd"] == str(home) and "is gone" in second["note"]


def test_an_agent_started_by_hand_resumes_in_its_shell(claude, daemon, project, data_dir):
    sample = Sample("claude", project)
    shell, limited, left = (daemon.create(project_path=project) for _ in range(3))
    for session, line in [
        (shell, f"claude 'fix it' --resume {sample.id} --disallowedTools 'Bash(rm *)'"),
        (limited, "LIMIT=hunter2 claude --new-limit"),
        (left, "claude"),
    ]:
        daemon.type(session, f"{line}\n")
        claude.seen()
    eventually(lambda: [each.get("tool") for each in saved(data_dir)] == ["claude"] * 3)
    daemon.type(left, "\n")
    eventually(lambda: "tool" not in saved(data_dir)[2])
    assert "hunter2" not in json.dumps(saved(data_dir))
    for _ in range(2):
        daemon.restart()
        reply = daemon.api("POST", "/closed-sessions/restore", {"ids": [shell, limited, left]})
        assert [each["id"] for each in reply["restored"]] == [shell, left]
        assert reply["unstarted"][0]["left_out"] == ["--new-limit", "$LIMIT"]
        seen = claude.seen()
        assert seen["argv"] == ["--resume", sample.id, "--disallowedTools", "Bash(rm *)"]
        assert seen["cwd"] == project
    daemon.type(shell, "\necho $((6 * 7))\n")
    daemon.wait_for_text(shell, "42")
