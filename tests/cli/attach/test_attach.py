"""`va session attach` in a real terminal."""

import os
import select
import signal
import subprocess
import time

import psutil
import pytest

from tests.support.daemon import VA, eventually, va
from tests.support.user_terminal import user_terminal
from tests.support.viewer import attach
from va.cli.attach.display import Display
from va.cli.attach.hotkeys import Hotkey, Hotkeys
from va.cli.attach.passthrough import Passthrough
from va.protocol.terminal import Size
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.theme import DARK

APP = (
    r"stty raw -echo; printf '\033[>1u\033[?1049h\033[>5u\033[>4;2m\033[?1;1003;1004;1006;2004h"
    r"\033[?7;25l\033=\033[5 q\033[2;9r\033[4h\033[1;41m\033]11;#102030\007\033]2;app\007"
    r"\033[Hdrawn\033(0'; cat"
)


async def test_attach_shows_the_screen_that_a_browser_left(daemon, xterm):
    session = daemon.create(name="work")
    async with attach(daemon, session, cols=80, rows=24) as tab:
        await tab.type("seq 100; printf '\\033[31ma🚀界b\\033[m\\n'; echo $((6 * 7))!\n")
        await tab.until(b"42!\r\n$ ")
    with user_terminal("session", "attach") as terminal:
        terminal.until(b"\x1b[?25h")
        shown = xterm((80, 24), b"mine\r\n", terminal.output)
    in_tab = xterm((80, 24), *tab.steps)
    assert (shown["primary"], shown["cursor"]) == (["mine", *in_tab["primary"]], in_tab["cursor"])


@pytest.mark.parametrize(
    ("ending", "code"),
    [(b"\x1d", 0), (b"\x1b[93;5u", 0), ("SIGTERM", 143), ("kill", 129), ("stop", 2)],
)
def test_the_terminal_is_given_back_as_it_was(daemon, xterm, ending, code):
    session = daemon.sh(APP)
    daemon.wait_for_text(session, "drawn")
    with user_terminal() as terminal:
        before = terminal.settings()
        terminal.run("session", "attach", session)
        terminal.until(b"drawn")
        assert xterm((80, 24), terminal.output)["modes"]["mouseTrackingMode"] == "any"
        if isinstance(ending, bytes):
            terminal.type(ending)
        elif ending == "kill":
            daemon.api("DELETE", f"/sessions/{session}")
        else:
            (terminal if ending == "SIGTERM" else daemon).process.send_signal(signal.SIGTERM)
        assert terminal.exit_code() in ((2, 129) if ending == "stop" else (code,))
        assert terminal.settings() == before
    after, fresh = xterm((80, 24), terminal.output, b"q"), xterm((80, 24))
    assert (after["modes"], after["alternate"], after["title"]) == (fresh["modes"], None, "")
    assert after["primary"][after["cursor"][1] - 24] == "q"
    other = EmulatedScreen(Size(80, 24), DARK, 0)  # it has the keyboard modes that xterm.js lacks
    other.feed(terminal.output)
    assert other.feed(b"\x1b[?u\x1b[?47h\x1b[?u") == b"\x1b[?0u" * 2
    assert (other.terminal.extra("keyboard"), list(other.terminal.changed_colours())) == (b"", [])
    if ending in (b"\x1d", "SIGTERM"):
        assert daemon.session(session)["status"]["type"] == "running"


@pytest.mark.parametrize(
    "key",
    [b"\x1d", b"\x1b[93;5u", b"\x1b[93;133:1u", b"\x1b[1098::93;5u", b"\x1b[27;5;93~"],
)
def test_the_detach_key_is_found_in_any_encoding_but_not_in_a_paste(key):
    typed = b"a\x1b[93u\x1b[93;5:3u\x1b[200~" + key + b"\x1b[201~b"
    for cut in range(len(typed + key)):
        data, detach = typed + key, Hotkeys("g")
        if data[:cut].endswith(b"\x1b"):
            continue  # that is the Esc key, which is passed on at once
        *passed, last = detach.feed(data[:cut]) + detach.feed(data[cut:])
        assert (b"".join(passed), last) == (typed, Hotkey.DETACH)


def test_queries_are_taken_out_wherever_the_output_is_cut():
    queries = (
        b"\x1b[c\x1b[>0c\x1b[6n\x1b[?u\x1b[>q\x1b[?2026$p\x1b[16t\x1b]11;?\x1b\\\x1b]4;1;?\x07"
    )
    queries += b"\x1bP+q544e\x1b\\\x1b_Gi=1,a=q;AAAA\x1b\\\x1b]52;c;?\x07\x1b]7501;?\x1b\\"
    kept = b"\x1b[31mred\x1b]2;what?\x07\x1b]8;;http://h/?\x1b\\\x1b]52;c;aGk=\x07\x1b[2 q\x07"
    data = kept + queries + kept
    for cut in range(len(data)):
        passthrough = Passthrough()
        assert passthrough.feed(data[:cut]) + passthrough.feed(data[cut:]) == kept * 2


def test_it_follows_resizes_and_exits_with_the_childs_code(daemon):
    script = "while read line; do stty size; done; exit 7"
    with user_terminal("session", "create", "--attach", "--", "sh", "-c", script) as terminal:
        terminal.until(b"\x1b[?25h")
        terminal.type(b"\r")
        terminal.until(b"24 80")
        terminal.resize((100, 30))
        eventually(lambda: daemon.api("GET", "/sessions")[0]["cols"] == 100)
        terminal.type(b"\r\x04")
        assert terminal.exit_code() == 7
    assert b"30 100" in terminal.output


def test_a_flood_arrives_whole(daemon):
    session = daemon.sh("stty -echo; echo ready; read go; seq 300000")
    with user_terminal("session", "attach", session) as terminal:
        terminal.until(b"ready")
        terminal.type(b"\r")
        assert terminal.exit_code() == 0
    assert b"".join(b"%d\r\n" % n for n in range(1, 300_001)) in terminal.output


async def test_another_viewers_grid_is_shown_until_a_key_takes_the_size_back(daemon, xterm):
    session = daemon.sh("stty -echo; echo ready; while read line; do echo $line; done")
    with user_terminal("session", "attach", session, size=(30, 6)) as terminal:

        def shows(*lines):
            terminal.until(lambda output: xterm((30, 6), output)["screen"][:3] == list(lines))

        shows("ready", "", "")
        async with attach(daemon, session, cols=10, rows=4) as phone:
            await phone.type("0123456789abc\n")
            shows("ready", "0123456789", "abc")
            terminal.type(b"mine\r")
            shows("ready", "0123456789abc", "mine")


def test_attaching_from_inside_is_refused_also_through_another_session(daemon):
    first, second = daemon.create(name="first"), daemon.create(name="second")
    daemon.type(first, "va session attach first; echo code=$?\n")
    assert "inside that session" in daemon.wait_for_text(first, "code=2")
    daemon.type(first, "va session attach second\n")
    eventually(lambda: daemon.session(second)["viewers"])
    daemon.type(second, "va session attach first; echo again=$?\n")
    assert "inside that session" in daemon.wait_for_text(second, "again=2")


def test_the_end_of_piped_input_detaches_after_delivering_it(daemon):
    session = daemon.create("cat")
    assert va("session", "attach", session, input="from a pipe").returncode == 0
    daemon.wait_for_text(session, "from a pipe")
    assert va("--json", "session", "attach", session).returncode == 2


def test_create_with_attach_misses_none_of_the_start(daemon):
    with user_terminal("session", "create", "--attach", "--", "seq", "200000") as terminal:
        assert terminal.exit_code() == 0
    assert b"".join(b"%d\r\n" % n for n in range(1, 200_001)) in terminal.output


def test_a_very_slow_terminal_gets_every_byte(daemon):
    session = daemon.sh("stty -echo; echo ready; read go; seq 400000")
    with user_terminal("session", "attach", session) as terminal:
        terminal.until(b"ready")
        terminal.type(b"\r")
        for _ in range(40):  # 10 KB/s, for twice the time that makes a stall
            terminal.output += os.read(terminal.master, 1000)
            time.sleep(0.1)
        assert terminal.exit_code() == 0
    assert b"".join(b"%d\r\n" % n for n in range(1, 400_001)) in terminal.output


def test_ctrl_bracket_works_behind_a_stuck_paste(daemon):
    session = daemon.sh(r"stty raw -echo; echo ready; sleep 99")
    with user_terminal("session", "attach", session) as terminal:
        terminal.until(b"ready")
        for _ in range(2000):
            terminal.type(b"x" * 1000)
        terminal.type(b"\x1d")
        assert terminal.exit_code() == 0


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL])
def test_ctrl_bracket_gives_the_terminal_back_while_no_daemon_answers(daemon, fate):
    session = daemon.sh(APP)
    with user_terminal() as terminal:
        before = terminal.settings()
        terminal.run("session", "attach", session)
        terminal.until(b"drawn")
        keeper, server = psutil.Process(daemon.process.pid), daemon.worker
        keeper.suspend()  # so that it holds the port, and starts no new daemon
        server.send_signal(fate)
        try:
            terminal.type(b"keys\x1d")
            assert terminal.exit_code() == 0
        finally:
            server.resume()
            keeper.resume()
        assert (b"\x1b[?1049l" in terminal.output, terminal.settings()) == (True, before)


def test_a_signal_ends_it_although_the_terminal_takes_no_more(daemon):
    session = daemon.sh("echo ready; read go; yes")
    with user_terminal() as terminal:
        before = terminal.settings()
        terminal.run("session", "attach", session)
        terminal.until(b"ready")
        terminal.type(b"\r")
        eventually(lambda: not select.select([], [terminal.slave], [], 0)[1])
        terminal.process.terminate()
        assert (terminal.process.wait(30), terminal.settings()) == (143, before)


def test_titles_that_the_child_saved_and_history_already_shown_are_accounted_for(xterm):
    size, screen = Size(20, 3), EmulatedScreen(Size(20, 3), DARK, 100)
    screen.feed(b"".join(b"%d\r\n" % n for n in range(50)))
    display = Display(size)
    steps = [b"\x1b]2;mine\x07", display.snapshot(size, b"".join(screen.freeze(9999)))]
    steps += [display.output(b"\x1b]2;shell\x07\x1b[22;0t\x1b]2;less\x07")]
    steps += [display.snapshot(size, b"".join(screen.freeze(9999))), display.finish()]
    state = xterm(size, *steps)
    assert (state["title"], state["text"].count("20")) == ("mine", 1)


def test_another_grid_keeps_the_childs_screen_and_mouse_modes(xterm):
    grid, window = Size(10, 3), Size(30, 6)
    screen, display = EmulatedScreen(grid, DARK, 0), Display(window)
    screen.feed(b"\x1b[?1049;1002;1006hedit")
    steps = [display.snapshot(grid, b"".join(screen.freeze(0))), display.paint()]
    state = xterm(window, *steps)
    assert (state["alternate"][0], state["modes"]["mouseTrackingMode"]) == ("edit", "drag")
    assert xterm(window, *steps, display.finish())["modes"] == xterm(window)["modes"]


def test_a_terminal_that_was_left_non_blocking_works(daemon):
    session = daemon.sh("stty -echo; echo ready; read go; seq 50000")
    with user_terminal() as terminal:
        os.set_blocking(terminal.slave, False)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.slave)
        terminal.process = subprocess.Popen([VA, "session", "attach", session], **streams)
        terminal.until(b"ready")
        terminal.type(b"\r")
        assert terminal.exit_code() == 0
    assert b"".join(b"%d\r\n" % n for n in range(1, 50_001)) in terminal.output
