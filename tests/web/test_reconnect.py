"""Sleep, network cuts and a daemon that has gone."""

import contextlib
import re
import socket
import socketserver
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import KeyRecorder


class Network(socketserver.ThreadingTCPServer):
    """Relays to the daemon. While `up` is clear it holds what it is given, as TCP would."""

    daemon_threads = True

    def __init__(self, daemon):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/va"
        self.up = threading.Event()
        self.up.set()
        self._target, self._clients = ("127.0.0.1", daemon.port), []

    def finish_request(self, client, _address):
        self._clients.append(client)
        with contextlib.suppress(OSError), socket.create_connection(self._target) as upstream:
            threading.Thread(target=self._pump, args=(upstream, client), daemon=True).start()
            self._pump(client, upstream)

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and self.up.wait():
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self):
        self.up.clear()
        for client in self._clients:
            with contextlib.suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def network(daemon):
    with Network(daemon) as network:
        threading.Thread(target=network.serve_forever, args=(0.02,), daemon=True).start()
        yield network
        network.up.set()
        network.shutdown()


def strip(web):
    return web.page.locator(".pane .strip")


def go_quiet(web, daemon, network):
    """Opens a session, whose daemon has then not been heard from for a while."""
    keys, received = KeyRecorder(daemon), web.record_frames("framereceived")
    web.page.clock.install()
    web.open(daemon, keys.id, base=network.url).wait_for("ready")
    web.page.keyboard.type("up")
    keys.expect("up")
    web.until(lambda: received.count({"type": "receipt", "late": False}) == 2)
    network.up.clear()
    web.page.clock.fast_forward(3000)
    return keys


def test_a_terminal_that_is_slow_to_connect_says_so(web, daemon):
    stalled = []

    def stall(route):
        stalled.append(route)

    web.page.route_web_socket(re.compile("session_id="), stall)
    web.page.clock.install(time=0)
    web.page.clock.pause_at(3600)
    web.open(daemon, daemon.sh("echo ready; cat")).until(lambda: stalled)
    web.page.clock.run_for(400)
    expect(strip(web)).to_be_empty()
    web.page.clock.run_for(200)
    expect(strip(web)).to_have_text("Connecting…")
    stalled[0].connect_to_server()
    expect(strip(web)).to_be_empty()
    web.page.clock.resume()
    web.wait_for("ready")


def test_after_a_cut_the_screen_is_exact_and_no_key_arrives_late(web, daemon, network):
    session = daemon.sh("seq 200; cat")
    web.page.clock.install()
    web.open(daemon, session, base=network.url).wait_for("200")
    network.cut()
    expect(strip(web)).to_contain_text("Reconnecting")
    expect(web.page.locator(".connection")).to_have_text("Reconnecting…")
    web.page.keyboard.type("typed offline")
    web.page.clock.fast_forward(11_000)
    expect(strip(web)).to_contain_text("was not sent")
    daemon.type(session, "meanwhile\n")
    daemon.create("cat")

    network.up.set()
    expect(strip(web)).to_contain_text("Reconnected")
    web.run("the rest of it")
    web.page.keyboard.press("Escape")
    web.run("after")
    web.wait_for("after\nafter")
    expect(strip(web)).to_be_empty()
    expect(web.tabs).to_have_count(2)
    numbers = map(str, range(1, 201))
    assert web.lines(history=True) == [*numbers, "meanwhile", "meanwhile", "after", "after", ""]


def test_keys_typed_during_a_short_cut_arrive_once(web, daemon, network):
    keys = KeyRecorder(daemon)
    web.page.clock.install(time=0)
    web.open(daemon, keys.id, base=network.url).wait_for("ready")
    web.page.clock.pause_at(3600)
    network.cut()
    expect(strip(web)).to_contain_text("Reconnecting")
    web.page.clock.run_for(5000)
    web.page.keyboard.type("rm -r work")
    web.page.clock.run_for(5000)
    network.up.set()
    expect(strip(web)).not_to_contain_text("Reconnecting")
    web.page.clock.resume()
    web.run("/old")
    keys.expect("rm -r work/old\r")


def test_keys_typed_into_a_dead_connection_are_never_delivered(web, daemon, network):
    keys = go_quiet(web, daemon, network)
    web.run("rm -r work")
    web.page.clock.fast_forward(1500)
    expect(strip(web)).to_contain_text("Waiting for the daemon")
    web.page.clock.fast_forward(10_000)
    expect(strip(web)).to_contain_text("was not sent")
    network.up.set()
    expect(strip(web)).to_contain_text("Reconnected")
    web.page.keyboard.press("Enter")
    web.page.keyboard.press("Control+c")
    web.page.keyboard.type("ok")
    keys.expect("\x03ok")


def test_an_enter_that_a_cut_held_up_is_discarded(web, daemon, network):
    keys = KeyRecorder(daemon, "\x1b[?1004h")
    web.open(daemon, keys.id, base=network.url).wait_for("ready")
    web.page.keyboard.type("rm -r work")
    keys.take("work")
    web.page.keyboard.type(" ")
    keys.expect(" ")
    network.up.clear()
    web.page.keyboard.press("Enter")
    expect(strip(web)).to_contain_text("will not be sent later")
    network.up.set()
    expect(strip(web)).to_contain_text("Reconnected")
    web.terminal("(terminal.blur(), terminal.focus())")
    assert "\r" not in keys.take("\x1b[I")
    expect(strip(web)).to_contain_text("will not be sent later")
    web.page.keyboard.press("Enter")
    strip(web).get_by_role("button", name="OK").click()
    web.page.keyboard.type("ok")
    assert "\r" not in keys.take("ok")
    expect(strip(web)).to_be_empty()


def test_a_reader_keeps_their_place_though_the_oldest_rows_go(web, daemon, network):
    session = daemon.sh("stty -echo; seq 12000; read _; seq 20001 21000; cat")
    web.open(daemon, session, base=network.url).wait_for("12000")
    top = "terminal.buffer.active.getLine(terminal.buffer.active.viewportY).translateToString(true)"
    web.until(lambda: web.terminal("terminal.buffer.active.baseY") > 5000)  # it follows the screen
    web.terminal("terminal.scrollLines(-500)")
    web.until(lambda: int(web.terminal(top)) < 11600)
    before = web.terminal(top)
    network.cut()
    expect(strip(web)).to_contain_text("Reconnecting")
    daemon.type(session, "\n")
    daemon.wait_for_text(session, "21000")
    network.up.set()
    web.wait_for("21000")
    web.until(lambda: web.terminal(top) == before, lambda: web.terminal(top))


def test_keys_typed_into_a_slow_connection_arrive_in_order(web, daemon, network):
    keys = go_quiet(web, daemon, network)
    web.page.keyboard.type("abc")
    network.up.set()
    web.page.keyboard.type("def")
    keys.expect("abcdef")


def test_the_list_and_the_terminal_both_answer_the_heartbeat(web, daemon):
    received = web.record_frames("framereceived")
    web.page.clock.install()
    web.open(daemon, daemon.sh("echo ready; cat")).wait_for("ready")
    web.page.clock.fast_forward(20_000)
    web.until(lambda: received.count({"type": "pong"}) >= 2)
    expect(web.tabs).to_have_count(1)
    expect(web.page.locator(".connection")).to_have_text("Connected")


def test_the_heartbeat_finds_a_silent_daemon(web, daemon, network):
    web.page.clock.install()
    web.open(daemon, daemon.sh("echo ready; cat"), base=network.url).wait_for("ready")
    network.up.clear()
    for _ in range(3):
        web.page.clock.fast_forward(20_000)
    expect(strip(web)).to_contain_text("Reconnecting")
    expect(web.page.locator(".connection")).to_have_text("Reconnecting…")
    network.up.set()
    expect(strip(web)).to_be_empty()
    expect(web.page.locator(".connection")).to_have_text("Connected")


def test_a_long_paste_into_a_busy_child_is_no_dead_connection(web, daemon, home):
    script = (
        "stty raw -echo; echo ready; until [ -e go ]; do sleep 0.1; done; head -c 999999 | wc -c"
    )
    web.page.clock.install()
    web.open(daemon, daemon.sh(script)).wait_for("ready")
    web.terminal("terminal.paste('x'.repeat(999999))")
    for _ in range(3):
        web.page.clock.fast_forward(20_000)
    (home / "go").touch()
    web.wait_for("999999")
