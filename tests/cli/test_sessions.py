"""The session commands, as scripts use them."""

import json
import os
import subprocess

import psutil
import pytest

from tests.support.daemon import VA, eventually, running_daemon, va
from tests.support.launching import program
from tests.support.programs import require
from tests.support.providers import add_profile
from va.cli.main import run
from va.cli.sessions.addressing import pick_session
from va.core.errors import VaError


def test_a_script_creates_drives_reads_and_kills_a_session(daemon, tmp_path):
    created = va("session", "create", "--name", "work", "--env", "GREETING=a b", cwd=tmp_path)
    session = created.stdout.strip()
    assert va("session", "send", "work", "-e", 'seq 50; echo "$GREETING in $PWD"').returncode == 0
    waited = va("session", "wait", session[:6], "--pattern", "^a b", "--timeout", "30")
    assert (waited.returncode, waited.stdout) == (0, f"a b in {tmp_path}\n")
    assert "\n2\n" not in va("session", "read", "work").stdout
    assert "\n2\n" in va("session", "read", "work", "--history").stdout
    assert f"{session[:8]}  work  sh" in va("sessions").stdout
    assert json.loads(va("sessions", "--json").stdout)[0]["session_id"] == session
    va("session", "send", "work", input="exit 5\n")
    assert va("session", "wait", "work").returncode == 5
    assert "exited" in va("session", "send", "work", "late").stderr
    assert json.loads(va("--json", "pty", "kill", "work").stdout)["ok"] is True
    assert va("sessions").stdout == "No sessions\n"


def test_a_command_gets_its_arguments_untouched(daemon):
    words = ["", "--json", "--", "$HOME; *", "项目"]
    session = va("session", "create", "--", "printf", "<%s>", *words).stdout.strip()
    daemon.wait_for_exit(session)
    assert daemon.text(session) == "".join(f"<{word}>" for word in words)


def test_wait_times_out_and_keys_interrupt(daemon):
    session = daemon.create("sleep", "60")
    assert va("session", "wait", session, "--timeout", "0.1").returncode == 124
    va("session", "send", session, "--key", "ctrl-c")
    assert va("session", "wait", session).stdout == "exited (SIGINT)\n"
    assert va("session", "wait", session, "--pattern", "never").returncode == 1


@pytest.mark.parametrize(
    "script",
    ["seq 100000; echo needle; seq 100000", r"printf '\033[5;4Hdle\033[5;1Hnee'"],
    ids=["scrolled out of history", "drawn in pieces"],
)
def test_wait_misses_no_text(daemon, script):
    session = daemon.sh(f"read go; {script}; read stay")
    argv = [VA, "session", "wait", session, "--pattern", "needle", "--timeout", "60"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE) as waiting:
        eventually(lambda: daemon.session(session)["viewers"])
        daemon.type(session, "\n")
        assert waiting.stdout.read() == b"needle\n"


def test_an_ambiguous_prefix_is_refused_and_a_name_beats_a_prefix():
    sessions = [{"session_id": "ab1"}, {"session_id": "ab2"}, {"session_id": "c", "name": "ab1x"}]
    sessions.append({"session_id": "d", "name": "a"})
    assert pick_session(sessions, "a")["session_id"] == "d"
    with pytest.raises(VaError, match="ab1, ab2"):
        pick_session(sessions, "ab")


def test_bad_input_names_its_cause_and_disturbs_nothing(daemon, tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "orphan").write_text("#!/no/such/shell\n")
    (tmp_path / "orphan").chmod(0o755)
    daemon.create("cat", name="taken")
    cases = {
        "create nonesuch": "other program goes after --",
        "create --provider p": "need an agent",
        "create claude --target codex": "two tools",
        "create claude-desktop": "desktop app",
        "create kiro --resume 1": "cannot resume",
        "create --cwd /no/such/place": "/no/such/place' does not exist",
        "create -- no-such-program": "'no-such-program' is not on",
        "create -- ./plain": "is not executable",
        "create -- ./orphan": "interpreter",
        "create --cols 0": "cols",
        "create --rows 100000": "rows",
        "create --name taken": "already exists",
        "create --tmux a.b": "tmux would change",
        "create codex --tmux a": "tmux_session needs",
        "kill nobody": "no session is named 'nobody'",
        "wait taken --pattern (": "regular expression",
        "kill": "--exited",
    }
    for arguments, cause in cases.items():
        result = va("session", *arguments.split(), cwd=tmp_path)
        assert (result.returncode, result.stderr[:4]) == (2, "va: "), arguments
        assert cause in result.stderr
    assert [s["status"]["type"] for s in daemon.api("GET", "/sessions")] == ["running"]


def test_an_agent_runs_its_registry_command(daemon, home, tmp_path):
    agent = tmp_path / "kiro-cli"
    agent.write_text('#!/bin/sh\necho "kiro with $*"\n')
    agent.chmod(0o755)
    path = f"PATH={tmp_path}:{os.environ['PATH']}"
    session = va(
        "session", "create", "kiro-cli", "--env", path, "--", "chat", cwd=home
    ).stdout.strip()
    assert daemon.wait_for_exit(session)["tool"] == "kiro"
    assert daemon.text(session) == "kiro with chat"
    assert "desktop app" in va("agents").stdout


@pytest.fixture
def tmux():
    program = require("tmux")
    yield lambda *args: subprocess.run([program, *args], capture_output=True, text=True).stdout
    subprocess.run([program, "kill-server"], capture_output=True)


def test_tmux_sessions_are_matched_exactly_and_survive_a_kill(daemon, tmux):
    assert va("tmux", "sessions").stdout == "No tmux sessions\n"
    tmux("new-session", "-d", "-s", "devops", "echo in devops; cat")
    names = ["dev", "a b #(id) #S;"]
    sessions = [va("session", "create", "--tmux", name).stdout.strip() for name in names]
    eventually(
        lambda: sorted(va("tmux", "sessions").stdout.splitlines()) == sorted([*names, "devops"])
    )
    assert va("session", "kill", *sessions).returncode == 0
    daemon.wait_for_text(daemon.create(tmux_session="devops"), "in devops")
    assert len(daemon.api("GET", "/tmux/sessions")["sessions"]) == 3


@pytest.mark.parametrize("detach_others", [True, False])
def test_tmux_detach_others(daemon, tmux, detach_others):
    daemon.configure(tmux={"detach_others": detach_others})
    tmux("new-session", "-d", "-s", "dev", "echo in dev; cat")
    for _ in range(2):
        daemon.wait_for_text(daemon.create(tmux_session="dev"), "in dev")
    eventually(lambda: len(tmux("list-clients").splitlines()) == (1 if detach_others else 2))


def test_a_restart_or_a_restore_detaches_nobody_from_tmux(tmux):
    tmux("new-session", "-d", "-s", "dev", "echo in dev; cat")
    with running_daemon() as daemon:
        first = daemon.create(tmux_session="dev")
        daemon.wait_for_text(first, "in dev")
        daemon.create(tmux_session="dev")
        daemon.wait_for_exit(first)
        daemon.api("POST", f"/sessions/{first}/restart")
        eventually(lambda: len(tmux("list-clients").splitlines()) == 2)
    with running_daemon() as daemon:
        for each in daemon.api("POST", "/closed-sessions/restore")["restored"]:
            daemon.wait_for_text(each["id"], "in dev")
        assert len(tmux("list-clients").splitlines()) == 2


def test_bash_completes_commands_and_session_names(daemon):
    daemon.create("cat", name="work")
    script = """eval "$(va completion bash)"
    complete_line() {
        COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
        $(complete -p va | sed 's/.*-F \\([^ ]*\\).*/\\1/') va 2>/dev/null
        echo "${COMPREPLY[*]}"
    }
    complete_line 'va doc'; complete_line 'va session attach w'"""
    result = subprocess.run([require("bash"), "-c", script], capture_output=True, text=True)
    assert result.stdout.split() == ["doctor", "work"]


def test_wait_matches_a_prompt_and_not_the_tail_of_a_line(daemon):
    session = daemon.sh("stty -echo; printf 'Password: '; read x; printf 'not '; read y; echo ok")
    assert va("session", "wait", session, "--pattern", "word: $", "--timeout", "30").returncode == 0
    va("session", "send", session, "-", "--enter", input="secret")
    daemon.wait_for_text(session, "not")
    eventually(lambda: daemon.session(session)["viewers"] == 0)
    with subprocess.Popen([VA, "session", "wait", session, "--pattern", "^ok$"]) as waiting:
        eventually(lambda: daemon.session(session)["viewers"])
        daemon.type(session, "\n")
    assert waiting.returncode == 1


def test_arrow_keys_follow_the_childs_mode(daemon):
    session = daemon.sh(r"stty raw -echo; printf '\033[?1hready'; cat -v")
    daemon.wait_for_text(session, "ready")
    va("session", "send", session, "--key", "down", "-k", "End", "-k", "shift-tab")
    daemon.wait_for_text(session, "^[OB^[OF^[[Z")


def test_attaching_from_a_pane_is_refused_only_for_the_session_that_shows_it(daemon, tmux):
    tmux("new-session", "-d", "-s", "dev")
    session = daemon.create(tmux_session="dev", name="x")
    eventually(lambda: tmux("list-clients"))
    tmux("send-keys", "-t", "dev", "va session attach x", "Enter")
    daemon.wait_for_text(session, "inside that session")
    assert "VIBEAROUND_SESSION_ID" not in psutil.Process(daemon.session(session)["pid"]).environ()


def test_rename_and_remove_what_has_exited(daemon):
    daemon.create("cat", name="old")
    assert va("session", "rename", "old", "new").stdout == "Renamed old to new\n"
    for name in "ab":
        daemon.wait_for_exit(daemon.create("true", name=name))
    assert va("session", "kill", "--exited").stdout == "Killed a, b\n"
    assert va("session", "kill", "--exited").stdout == "No session has exited\n"
    assert [session["name"] for session in daemon.api("GET", "/sessions")] == ["new"]


@pytest.mark.parametrize(
    "words", ["claude --provider p", "claude --profile p", "--profile p --target claude"]
)
def test_an_agent_on_a_provider_is_asked_for_as_in_va_launch(daemon, home, words):
    add_profile()
    program(home / "bin/claude", '#!/bin/sh\necho "on $VIBEAROUND_PROFILE_ID"\n')
    path = f"PATH={home}/bin:{os.environ['PATH']}"
    session = va("session", "create", *words.split(), "--env", path, cwd=home).stdout.strip()
    daemon.wait_for_text(session, "on p")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("attach", "did you mean `va session attach`?"),
        ("sesions", "did you mean `va sessions`?"),
        ("session list", "did you mean `va sessions`?"),
        ("session kil", "did you mean `va session kill`?"),
        ("help", "did you mean `va --help`?"),
        ("session juggle", "no command is named 'juggle' (see `va session --help`)"),
    ],
)
def test_an_unknown_command_gets_a_suggestion(typed, advice):
    with pytest.raises(VaError) as refusal:
        run(typed.split())
    assert str(refusal.value).endswith(advice)
