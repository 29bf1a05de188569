"""Starting, inspecting, configuring and stopping the daemon."""

import json
import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.daemon import eventually, va
from tests.support.launching import program
from tests.support.user_terminal import user_terminal
from va.cli.main import run
from va.client.discovery import find_endpoint
from va.client.endpoint import Endpoint
from va.core.errors import DaemonDown


@pytest.fixture
def stopped_afterwards(data_dir):
    (data_dir / "settings.json").write_text('{"port": 0}')
    yield
    assert va("stop").returncode == 0


@pytest.fixture
def no_connections(data_dir, monkeypatch):
    (data_dir / "settings.json").write_text('{"port": 0}')
    monkeypatch.setattr(socket.socket, "connect", lambda _, to: pytest.fail(f"it called {to}"))


@pytest.fixture
def stale_auth(data_dir):
    """An `auth.json` whose port refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        path = data_dir / "auth.json"
        path.write_text(json.dumps({"port": reserved.getsockname()[1], "token": "stale"}))
        yield path


def test_two_opens_at_once_give_one_daemon(stopped_afterwards, data_dir):
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda _: va("open"), range(2)))
    endpoint = find_endpoint()
    for result in results:
        assert f"{endpoint.base_url}/#ticket=" in result.stdout
        assert endpoint.token not in result.stdout
    log = (data_dir / "logs/daemon.log").read_text()
    assert (log.count("is listening"), endpoint.token in log) == (1, False)
    assert "already running" in va("serve", "--port", "0").stderr
    assert va("health").returncode == 0


@pytest.mark.parametrize("kept", [None, 9], ids=["stale", "damaged"])
def test_open_starts_the_browser_even_after_a_crash(
    stopped_afterwards, stale_auth, home, monkeypatch, kept
):
    stale_auth.write_text(stale_auth.read_text()[:kept])
    browser = home / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > ~/opened\n')
    browser.chmod(0o755)
    monkeypatch.setenv("BROWSER", str(browser))
    assert va("open").stdout.startswith("Opened")
    eventually((home / "opened").exists)


@pytest.mark.parametrize("command", ["serve", "open"])
def test_a_port_in_use_is_named(command, stale_auth):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = va(command, "--port", port)
    assert (result.returncode, f"port {port} is already in use" in result.stderr) == (2, True)
    assert "stale" in stale_auth.read_text()  # it may be that other program's


def test_stop_asks_at_a_terminal_while_sessions_run(daemon):
    daemon.create("cat")
    for answer, code in [(b"\r", 1), (b"y\r", 0)]:
        assert daemon.process.poll() is None
        with user_terminal("stop") as terminal:
            terminal.until(b"end 1 running session?")
            terminal.type(answer)
            assert terminal.exit_code() == code
    assert daemon.process.wait(30) == 0


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"workspaces": [', "line 1 column 17"),
        ("[]", "must hold a JSON object"),
        ('{"tmux": {"detach_others": "perhaps"}}', "tmux.detach_others"),
        ('{"workspaces": ["/a"], "workspaces": []}', "given twice"),
    ],
)
def test_broken_settings_are_named_and_never_rewritten(daemon, data_dir, home, broken, cause):
    daemon.configure(default_agent="codex")
    (data_dir / "settings.json").write_text(broken)
    for command in (["settings", "reload"], ["workspace", "add", home], ["serve", "--port", "0"]):
        result = va(*command)
        assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
    assert (data_dir / "settings.json").read_text() == broken
    assert daemon.api("GET", "/agents")["default_agent"] == "codex"


def test_workspace_commands_keep_the_rest_of_a_linked_settings_file(daemon, data_dir, home):
    (home / "项目").mkdir()
    (home / "other").mkdir()
    dotfile = home / "dotfile.json"
    dotfile.write_bytes('\ufeff{\r\n"mine": "é", "workspaces": ["~/项目/"]}\r\n'.encode())
    (data_dir / "settings.json").unlink()
    (data_dir / "settings.json").symlink_to(dotfile)
    for command in ("add 项目", "default other", "create fresh", "remove 项目"):
        assert va("workspace", *command.split(), cwd=home).returncode == 0
    fresh, other = str(data_dir / "workspaces/fresh"), str(home / "other")
    saved = {"mine": "é", "workspaces": [other, fresh], "default_workspace": other}
    assert json.loads(dotfile.read_text()) == saved
    assert json.loads(va("workspaces", "--json").stdout)["default_workspace"] == other
    assert (home / "项目").is_dir()
    for command, cause in [("add nowhere", "does not exist"), ("create ../up", "one folder name")]:
        assert cause in va("workspace", *command.split(), cwd=home).stderr


def test_reports_on_a_running_daemon(daemon, data_dir):
    daemon.create("cat")
    assert "1 running, 0 exited" in va("status").stdout
    assert f"port: {daemon.port}" in va("info").stdout
    assert json.loads(va("health", "--json").stdout)["service"] == "vibearound-server"
    assert all(check["ok"] for check in json.loads(va("doctor", "--json").stdout).values())
    assert "accepts" in va("auth", "status").stdout
    assert va("auth", "clear").returncode == 2
    assert (data_dir / "auth.json").stat().st_mode & 0o777 == 0o600


def test_reports_on_a_daemon_that_was_killed(daemon, data_dir):
    daemon.kill()
    assert "va open" in va("sessions").stderr
    doctor = va("doctor", "--json")
    assert (doctor.returncode, json.loads(doctor.stdout)["health"]["ok"]) == (0, False)
    assert va("auth", "clear").returncode == 0
    assert not (data_dir / "auth.json").exists()


@pytest.mark.parametrize(
    "command", ["pickup K7MQ", "sessions", "health", "session attach", "--token t status"]
)
def test_with_no_auth_file_there_is_no_daemon_to_call(command, no_connections):
    with pytest.raises(DaemonDown, match="is not running; start it with `va open`"):
        run(command.split())


@pytest.mark.parametrize("command", ["stop", "doctor", "auth status"])
def test_reports_with_no_auth_file(command, no_connections, capsys):
    assert run(command.split()) == 0
    assert "is not running" in capsys.readouterr().out


def test_a_missing_auth_file_is_named(no_connections, home):
    with pytest.raises(DaemonDown, match=r"other\.json does not exist"):
        run(["sessions", "--auth-file", str(home / "other.json")])


def test_flags_beat_variables_which_beat_the_auth_file(daemon, monkeypatch):
    monkeypatch.setenv("VIBEAROUND_TOKEN", "wrong")
    assert "refused the token" in va("sessions").stderr
    assert va("--token", daemon.token, "sessions").returncode == 0
    assert va("sessions", "--base-url", daemon.url, "--token", daemon.token).returncode == 0


def test_a_base_url_may_hold_any_letter(daemon):
    result = va("sessions", "--base-url", f"{daemon.url}/é è")
    assert (result.returncode, "Not Found" in result.stderr) == (2, True)


def test_the_local_token_is_for_the_local_daemon_alone(daemon, data_dir):
    assert find_endpoint(f"http://localhost:{daemon.port}/va") == Endpoint(daemon.url, daemon.token)
    for address in (f"example.test:{daemon.port}", f"[::1]:{daemon.port}", "127.0.0.1:1"):
        elsewhere = f"http://{address}/va"
        assert find_endpoint(elsewhere).token is None
        assert find_endpoint(elsewhere, auth_file=str(data_dir / "auth.json")).token == daemon.token


def test_the_command_that_starts_the_daemon_leaves_no_secret_in_it(stopped_afterwards):
    show = ["--", "sh", "-c", "echo key=$KEY."]
    va(
        "session",
        "create",
        "--name",
        "a",
        "--env",
        "KEY",
        *show,
        env={**os.environ, "KEY": "secret"},
    )
    va("session", "create", "--name", "b", *show)
    shown = [va("session", "wait", name, "--pattern", "key=").stdout for name in "ab"]
    assert shown == ["key=secret.\n", "key=.\n"]


def test_nor_does_it_leave_its_path_or_its_folder_for_temporary_files(stopped_afterwards, home):
    shell = program(home / "shell", '#!/bin/sh\nPATH=~/own:$PATH exec /bin/sh -c "$4"\n')
    callers = {"PATH": f"{home}/venv/bin:{os.environ['PATH']}", "TMPDIR": str(home)}
    show = ["--", "sh", "-c", "echo $PATH $TMPDIR end"]
    va("session", "create", "--name=a", *show, env=os.environ | callers | {"SHELL": str(shell)})
    va("session", "wait", "a")
    path, *rest = va("session", "read", "a").stdout.replace("\n", "").split()
    assert path.startswith(f"{home}/own:/usr/local/sbin:")
    assert "venv" not in path
    assert str(home) not in rest


def test_a_background_daemon_runs_the_git_on_the_profiles_path(stopped_afterwards, home):
    subprocess.run(["git", "init", "-q", project := home / "project"], check=True)
    program(home / "bin/gemini", "#!/bin/sh\nexec cat\n")
    program(home / "bin/git", f'#!/bin/sh\necho "$@" >> ~/calls\nexec {shutil.which("git")} "$@"\n')
    assert va("session", "create", "gemini", cwd=project).returncode == 0
    assert "ls-files" in (home / "calls").read_text()
