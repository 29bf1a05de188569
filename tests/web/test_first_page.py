"""From `va open` to a shell in a browser tab, and on to `va session attach`."""

import json
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import sign_in_link
from tests.support.daemon import VA, va

ASKS_TWICE = r"""
import os, tty
tty.setraw(0)
os.write(1, b"ready\r\n")
os.read(0, 1)
os.write(1, b"\x1b[c\x1b[6n\x1b]11;?\x07asked\r\n")
heard = b""
while not heard.endswith(b"!"):
    heard += os.read(0, 99)
    os.write(1, b"dot" * heard.endswith(b"."))
print("answers", heard.count(b"\x1b[?"), heard.count(b"R"), heard.count(b"]11;"), flush=True)
"""


@pytest.fixture
def stop_daemon():
    yield
    assert va("stop", "--yes").returncode == 0


def test_va_open_leads_straight_to_a_shell(stop_daemon, new_dashboard):
    opened = va("open", "--no-browser", "--port", 0, "--json")
    web = new_dashboard()
    web.page.goto(json.loads(opened.stdout)["response"]["url"])
    web.wait_for("$")
    web.page.keyboard.type("echo got-$((40 + 2))\n")
    web.wait_for("got-42")
    assert "ticket" not in web.page.url


def test_the_list_has_new_and_kill(daemon, new_dashboard):
    web = new_dashboard()
    web.page.goto(sign_in_link(daemon))
    web.wait_for("$")
    first = daemon.api("GET", "/sessions")[0]["session_id"]
    web.button("New shell").click()
    expect(web.tabs.nth(1).get_by_role("link")).to_have_attribute("aria-current", "page")
    web.button("Session menu").click()
    web.page.get_by_role("menuitem", name="Kill").click()
    web.confirm("Kill")
    expect(web.tabs).to_have_count(1)
    assert [each["session_id"] for each in daemon.api("GET", "/sessions")] == [first]


def test_an_exit_shows_after_the_last_output(daemon, new_dashboard):
    web = new_dashboard()
    web.page.goto(sign_in_link(daemon))
    web.wait_for("$")
    web.run("echo last-$((1 + 1)); exit 3")
    web.shows("process exited (code 3)")
    assert "last-2" in web.lines()


def test_a_query_gets_one_answer_with_two_browsers(daemon, new_dashboard):
    session = daemon.python(ASKS_TWICE)
    both = [new_dashboard(), new_dashboard()]
    for web in both:
        web.page.goto(sign_in_link(daemon))
        web.wait_for("ready")
    daemon.type(session, "g")
    for web in both:
        web.wait_for("asked")
    both[0].page.keyboard.type(".")  # behind any answer of its own
    both[0].wait_for("dot")
    both[1].page.keyboard.type("!")
    both[0].wait_for("answers 1 1 1")


def test_acks_follow_parsing(daemon, new_dashboard):
    session = daemon.sh(r"echo ready; read x; printf '\033]9999;\007'; seq 3000; read x")
    web = new_dashboard()
    sent, received = web.record_frames(), web.record_frames("framereceived")
    web.page.goto(sign_in_link(daemon))
    web.wait_for("ready")

    def acked():
        return max((f.get("bytes", 0) for f in sent if isinstance(f, dict)), default=0)

    def arrived():
        return b"".join(frame for frame in received if isinstance(frame, bytes))

    # xterm.js stops parsing until a handler's promise settles.
    web.terminal(
        "void terminal.parser.registerOscHandler(9999, () => new Promise(go => window.go = go))"
    )
    daemon.type(session, "\n")
    web.until(lambda: b"\n3000" in arrived() and web.page.evaluate("Boolean(window.go)"))
    web.page.wait_for_timeout(300)  # an ack on receipt would be due within 100 ms
    assert acked() <= arrived().index(b"\x1b]9999")
    web.page.evaluate("go(true)")
    web.until(lambda: acked() == len(arrived()))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_attach_shows_the_screen_of_a_closed_tab(daemon, new_dashboard, xterm):
    import ptyprocess

    web = new_dashboard()
    web.page.goto(sign_in_link(daemon))
    web.wait_for("$")
    web.run(r"seq 100; printf '\033[31mred\033[m 界 do''ne\n'")
    web.wait_for("done\n$")
    screen, size = web.lines(), tuple(web.terminal("[terminal.cols, terminal.rows]"))
    web.page.close()
    session = daemon.api("GET", "/sessions")[0]["session_id"]
    attach = ptyprocess.PtyProcess.spawn([VA, "session", "attach", session], dimensions=size[::-1])
    try:
        output = b""
        while b"done" not in output or xterm(size, output)["screen"] != screen:
            output += attach.read(1 << 16)
    finally:
        attach.close(force=True)
    assert daemon.session(session)["status"]["type"] == "running"
