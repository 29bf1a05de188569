"""`va sessions` in a window, and with `--watch`."""

import json
import signal
import subprocess

from tests.support.daemon import VA, va
from tests.support.repositories import Task, new_repository
from tests.support.user_terminal import user_terminal
from va.core.text import width_of


def test_the_list_fits_a_window_and_a_pipe_gets_all_of_it(daemon, home):
    deep = home / ("directory-" * 12) / "end"
    deep.mkdir(parents=True)
    name = "界" * 30
    daemon.create("cat", name=name, project_path=str(deep))
    for cols in (80, 45, 20):
        with user_terminal("sessions", size=(cols, 24)) as terminal:
            assert terminal.exit_code() == 0
        header, row = terminal.output.decode().splitlines()
        assert max(width_of(header), width_of(row)) <= cols
        assert cols < 45 or ("界界界" in row and "STATUS" in header)
        assert cols < 80 or row.endswith("directory-/end")
    piped = va("sessions").stdout
    assert name in piped and str(deep) in piped and "VIEWERS" in piped


def test_a_long_reason_leaves_the_branch_in_the_list(daemon, home):
    project = new_repository(home / "shop")
    asks = r"printf '\033]9;Do you want to make this edit to the tax tables?\007'; cat"
    task = Task(daemon, project, "fix-the-tax-tables", command=["sh", "-c", asks])
    daemon.api("GET", f"/sessions/{task.id}?wait=attention")
    with user_terminal("sessions") as terminal:
        assert terminal.exit_code() == 0
    header, row = terminal.output.decode().splitlines()
    assert header.split()[-2:] == ["BRANCH", "LINES"]
    assert "attention: Do" in row and width_of(row) <= 80


def test_watching_shows_each_change(daemon, xterm):
    argv = [VA, "sessions", "--watch", "--json"]
    with (
        user_terminal("sessions", "--watch") as terminal,
        subprocess.Popen(argv, stdout=subprocess.PIPE) as piped,
    ):
        try:
            terminal.until(b"No sessions")
            assert json.loads(piped.stdout.readline()) == []
            daemon.sh(r"printf '\033]9;Deploy?\007'; cat", name="late")
            terminal.until(b"attention: Deploy?")
            assert json.loads(piped.stdout.readline())[0]["name"] == "late"
        finally:
            piped.terminate()
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.exit_code() == 0
    assert xterm((80, 24), terminal.output)["alternate"] is None
