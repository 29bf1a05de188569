"""The switcher, and hearing of other sessions, in a real terminal."""

import json
import signal
import time

import pytest

from tests.support.daemon import PATIENCE, eventually, va
from tests.support.user_terminal import user_terminal
from tests.support.viewer import attach
from va.cli.attach.display import Display
from va.cli.attach.hotkeys import Hotkey, Hotkeys
from va.protocol.terminal import Size
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.theme import DARK

KEY = b"\x1c"
HISTORY = r"stty raw -echo; seq -f 'line %g' 60 | sed 's/$/\r/'; printf '\033[32mgreen'; "
FULL_SCREEN = (
    r"printf '\033[>1u\033[?1049h\033[?1;1003;1006;2004h\033[?25l\033[2;9r\033]2;app\007"
    r"\033[5;5H\033[1;41m'; "
)


def screen_of(terminal):
    screen = EmulatedScreen(Size(*terminal.size), DARK, 0)
    screen.feed(terminal.output)
    return screen


def see(terminal, *texts):
    deadline = time.monotonic() + PATIENCE  # the switcher never falls silent

    def shown(_):
        text = screen_of(terminal).text(history=False)
        assert time.monotonic() < deadline, text
        return all(each in text for each in texts)

    terminal.until(shown)
    return screen_of(terminal).text(history=False)


def while_reading(terminal, check):
    """Wait for something that the terminal does not show."""
    eventually(lambda: not terminal.read(0) and check())


@pytest.mark.parametrize(
    ("setup", "grid"), [("", None), (FULL_SCREEN, None), (FULL_SCREEN, (60, 20))]
)
async def test_the_screen_comes_back_exact_with_what_was_printed_meanwhile(
    daemon, xterm, setup, grid
):
    session = daemon.sh(f"{HISTORY}{setup}printf ready; cat", name="app")
    daemon.wait_for_text(session, "ready")
    with user_terminal("session", "attach") as user, user_terminal("session", "attach") as control:
        for terminal in (user, control):
            see(terminal, "ready")
        size = {"cols": grid[0], "rows": grid[1]} if grid else {}
        async with attach(daemon, session, **size) as phone:
            await phone.type("+1")
            await phone.until(b"+1")
            see(user, "+1")
            user.type(b"\x1b[92;5u" if setup else KEY)
            see(user, "1 session", "ready+1")
            assert xterm((80, 24), user.output)["modes"]["mouseTrackingMode"] == "none"
            daemon.type(session, "+2")
            see(user, "1 session", "ready+1+2")
            user.type(KEY)
            user.until(lambda _: "1 session" not in screen_of(user).text(history=False))
            daemon.type(session, "+3")
            for terminal in (user, control):
                see(terminal, "ready+1+2+3")
                while terminal.read(0.1):
                    pass
            assert xterm((80, 24), user.output) == xterm((80, 24), control.output)
            assert screen_of(user).feed(b"\x1b[?u") == screen_of(control).feed(b"\x1b[?u")
    assert "^" not in daemon.text(session)  # neither press reached the child


def test_n_goes_to_the_next_session_while_a_preview_shows(daemon):
    daemon.sh("echo first-screen; cat", name="first")
    asking = daemon.sh(r"printf '\033]9;Deploy?\007'; cat", name="asking")
    with user_terminal() as user:
        user.run()
        see(user, "first-screen", "Deploy?")
        user.type(b"n")
        while_reading(user, lambda: daemon.session(asking)["viewers"] == 1)


def test_a_day_with_the_switcher(daemon, home):
    def names():
        return [each["name"] for each in daemon.api("GET", "/sessions")]

    (home / "shop" / ".git").mkdir(parents=True)
    (home / "shop" / ".git" / "HEAD").write_text("ref: refs/heads/fix-tax\n")
    first = daemon.sh("echo first-screen; cat", name="first", project_path=str(home / "shop"))
    script = r"read go; sleep 0.4; printf 'asking-screen\033]9;Deploy?\007'; cat"
    asking = daemon.sh(script, name="asking", project_path=str(home))
    with user_terminal(size=(80, 24)) as user:
        before = user.settings()
        user.run()
        see(user, "2 sessions", "shop", "fix-tax", "first-screen")
        user.type(b"\rtyped ahead\r")
        daemon.wait_for_text(first, "typed ahead")

        daemon.type(asking, "\n")
        user.until(b"\x07\x1b]9;va: asking wants attention: Deploy?\x07")
        assert "Deploy" not in see(user, "typed ahead")
        user.type(KEY + b"n")
        while_reading(user, lambda: daemon.session(first)["viewers"] == 0)
        user.type(b"answer\r")
        daemon.wait_for_text(asking, "answer")

        user.resize((45, 20))
        user.type(KEY + b"r\x15first\r")
        see(user, "already")
        user.type(b"r\x15second\r")
        see(user, "second")
        user.type(b"/fix-t\r")
        while_reading(user, lambda: daemon.session(first)["cols"] == 45)

        user.type(KEY + b"s")
        see(user, "Shell")
        user.type(b"s\r\rthird\r\recho $((6 * 7)) in ${PWD##*/}\r")
        see(user, "42 in shop")
        user.type(b"exit 3\r")
        see(user, "third: exited (3)")

        user.type(b"xn")
        user.type(b"xy")
        see(user, "Killed first")
        assert names() == ["second", "third"]
        user.type(b"q")
        assert (user.exit_code(), user.settings()) == (0, before)
    assert not screen_of(user).terminal.on_alternate_screen
    assert "usage:" in va().stdout


@pytest.mark.parametrize("ending", ["detach", "signal", "kill"])
def test_the_terminal_is_given_back_from_the_switcher(daemon, data_dir, xterm, ending):
    (data_dir / "settings.json").write_text(json.dumps({"terminal": {"switcher_key": "ctrl-g"}}))
    session = daemon.sh(f"{HISTORY}{FULL_SCREEN}printf ready; cat -v")
    with user_terminal("session", "attach", session) as user:
        see(user, "ready")
        user.type(KEY + b"\x07")
        see(user, "1 session", "ready^\\")
        if ending == "signal":
            user.process.send_signal(signal.SIGTERM)
        elif ending == "kill":
            user.type(b"xy")
            see(user, "Press s")
            user.type(b"\x1b")
        else:
            user.type(b"\x1d")
        assert user.exit_code() == {"detach": 0, "signal": 143, "kill": 129}[ending], user.output
    after, fresh = xterm((80, 24), user.output), xterm((80, 24))
    assert (after["modes"], after["alternate"], after["title"]) == (fresh["modes"], None, "")


def test_the_key_is_not_found_in_a_paste_or_when_there_is_none():
    paste = b"\x1b[200~\x1c\x1b[201~"
    assert Hotkeys("\\").feed(paste + b"\x1b[27;5;92~a") == [paste, Hotkey.SWITCH, b"a"]
    assert Hotkeys(None).feed(KEY) == [KEY]


@pytest.mark.parametrize(
    ("start", "rest"),
    [("界".encode()[:2], "界".encode()[2:]), (b"\x1b]52;c;" + b"A" * 5000, b"AA\x07")],
    ids=["character", "string"],
)
def test_a_bell_waits_for_the_end_of_what_is_being_written(start, rest):
    display = Display(Size(80, 24))
    written = display.output(start) + display.interject(b"\x07") + display.output(rest)
    assert written == start + rest + b"\x07"
