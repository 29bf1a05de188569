"""What the client's threads leave behind, and what crosses between them."""

import asyncio
import os
import signal
import subprocess

import psutil
import pytest
from prompt_toolkit.application import Application
from prompt_toolkit.input import DummyInput
from prompt_toolkit.output import DummyOutput

from tests.cli.attach.test_switcher import KEY, see, while_reading
from tests.support.daemon import PATIENCE, VA, eventually
from tests.support.user_terminal import user_terminal
from va.cli.switcher.app import Switcher
from va.client.endpoint import Dropped
from va.client.websocket import BlockingSocket


def test_a_closed_socket_frees_its_descriptor_at_once(daemon):
    before = psutil.Process().num_fds()
    socket = BlockingSocket(daemon.endpoint, "/ws/sessions")
    socket.receive()
    socket.close()
    assert psutil.Process().num_fds() <= before
    assert not socket.offer(b"key")
    for use in (socket.receive, lambda: socket.send(b"key")):
        with pytest.raises(Dropped):
            use()
    socket.close()


def test_ctrl_c_ends_a_wait_whose_pattern_runs_away(daemon):
    def heed_ctrl_c():  # a job in the background ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    session = daemon.sh(f"echo {'a' * 70}; cat")
    argv = [VA, "session", "wait", session, "--pattern", "(a+)+b"]
    with subprocess.Popen(argv, preexec_fn=heed_ctrl_c) as waiting:  # noqa: PLW1509
        try:
            eventually(lambda: daemon.session(session)["viewers"])
            used = psutil.Process(waiting.pid).cpu_times
            before = used().user
            eventually(lambda: used().user > before + 0.2)
            waiting.send_signal(signal.SIGINT)
            assert waiting.wait(PATIENCE) == 130
        finally:
            waiting.kill()


def test_a_paste_that_outlasts_the_switcher_arrives_whole(daemon, home):
    got = home / "got"
    session = daemon.sh(f"exec 3>{got}; stty raw -echo; echo ready; cat >&3")
    daemon.wait_for_text(session, "ready")
    with user_terminal("session", "attach") as user:
        see(user, "ready")
        user.type(KEY)
        see(user, "1 session")
        user.output = b""
        user.type(b"q\x1b[200~whole\r\x1b[201~x\x1b[200~one\r")
        user.until(b"\x1b[?1049l")
        while_reading(user, got.read_bytes)
        user.type(b"two\r\x1b[201~")
        while_reading(user, lambda: got.read_bytes().endswith(b"two\r\x1b[201~"))
        assert got.read_bytes() == b"\x1b[200~whole\r\x1b[201~x\x1b[200~one\rtwo\r\x1b[201~"


def test_closing_the_terminal_ends_it_with_the_hang_ups_code(daemon):
    daemon.sh("echo ready; cat")
    with user_terminal("session", "attach") as user:
        see(user, "ready")
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), user.master)
        assert user.process.wait(PATIENCE) in (129, 0)  # the input's end may be noticed first


def test_news_may_come_just_as_the_switcher_closes():
    class ClosingLoop(asyncio.SelectorEventLoop):
        def call_soon_threadsafe(self, *args, **options):
            self.close()
            return super().call_soon_threadsafe(*args, **options)

    switcher = Switcher(None, None, None, "")
    app = switcher._app = Application(input=DummyInput(), output=DummyOutput())
    app.loop, app._is_running = ClosingLoop(), True
    switcher.refresh()
    assert app.loop.is_closed()
