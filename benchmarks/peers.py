"""va, ttyd and ttyd over tmux behind one interface, read by one blocking WebSocket client."""

import contextlib
import json
import os
import select
import shlex
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from ptyprocess import PtyProcess
from wsproto import ConnectionType, WSConnection, events

from tests.support.daemon import VA, eventually, running_daemon
from tests.support.programs import require
from va.protocol.terminal import ACK_BYTES, SUBPROTOCOL

COLS, ROWS = 120, 40


@contextlib.contextmanager
def scratch_home():
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()
        os.environ.update(
            HOME=home, TMUX_TMPDIR=home, PATH=before["PATH"], LANG="C.UTF-8", SHELL="/bin/sh"
        )
        Path(home, ".profile").write_text("PATH=~/bin:$PATH\n")  # where stand-in agents go
        try:
            yield home
        finally:
            os.environ.clear()
            os.environ.update(before)


class Terminal:
    """What a user has: `type` keys, and `read` the next output."""

    def until(self, wanted, bytes_per_second=None, limit=None):
        """Read up to `wanted`, or for `limit` seconds. Returns how many bytes came."""
        tail, count, start = b"", 0, time.perf_counter()
        while wanted not in tail and not (limit and time.perf_counter() - start > limit):
            data = self.read(16384 if bytes_per_second else 1 << 18)
            tail, count = tail[-64:] + data, count + len(data)
            if bytes_per_second:
                time.sleep(max(0, start + count / bytes_per_second - time.perf_counter()))
        return count


class Socket(Terminal):
    def __init__(self, port, target, subprotocols):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=60)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._protocol = WSConnection(ConnectionType.CLIENT)
        self.send(events.Request(f"127.0.0.1:{port}", target, subprotocols=subprotocols))
        reply = b""
        while not reply.endswith(b"\r\n\r\n"):
            reply += self._socket.recv(1)
        self._protocol.receive_data(reply)
        assert isinstance(next(self._protocol.events()), events.AcceptConnection)

    def fileno(self):
        return self._socket.fileno()

    def send(self, event):
        self._socket.sendall(self._protocol.send(event))

    def type(self, keys):
        self.send(events.BytesMessage(keys))

    def read(self, most):
        data = self._socket.recv(most)
        assert data, "the server closed the connection"
        self._protocol.receive_data(data)
        output = []
        for event in self._protocol.events():
            if isinstance(event, events.Ping):
                self.send(event.response())
            elif isinstance(event, events.Message):
                output.append(self.payload(event))
        return b"".join(output)

    def close(self):
        self._socket.close()


class VaSocket(Socket):
    def __init__(self, daemon, session, v2=True):
        target = f"/va/ws?session_id={session}&token={daemon.token}"
        super().__init__(daemon.port, target, [SUBPROTOCOL] * v2)
        self._v2, self._parsed, self._acknowledged = v2, 0, 0

    def read(self, most):
        # What the last call returned has been parsed by now.
        if self._v2 and self._parsed - self._acknowledged >= ACK_BYTES:
            self._acknowledged = self._parsed
            self.send(events.TextMessage(f'{{"type":"ack","bytes":{self._parsed}}}'))
        return super().read(most)

    def payload(self, event):
        if isinstance(event.data, str):
            return event.data.encode()
        self._parsed += len(event.data)
        return event.data


class TtydSocket(Socket):
    def __init__(self, port, script):
        super().__init__(port, f"/ws?{urlencode({'arg': script})}", ["tty"])
        self.send(events.BytesMessage(json.dumps({"columns": COLS, "rows": ROWS}).encode()))
        self._at_start = True

    def type(self, keys):
        super().type(b"0" + keys)

    def payload(self, event):
        data, self._at_start = event.data[self._at_start :], event.message_finished
        return data


class LocalPty(Terminal):
    def __init__(self, *argv):
        env = {**os.environ, "TERM": "xterm-256color"}
        self._process = PtyProcess.spawn(list(argv), dimensions=(ROWS, COLS), env=env)

    def type(self, keys):
        os.write(self._process.fd, keys)

    def read(self, most):
        assert select.select([self._process.fd], [], [], 60)[0]
        return os.read(self._process.fd, most)

    def close(self):
        self._process.close()


@contextlib.contextmanager
def open_peers():
    """Yields the daemon, tmux's command line, and each peer as a function from a script to a
    context that holds its terminal."""
    ttyd_program, tmux = require("ttyd"), [require("tmux"), "-f", os.devnull]
    with scratch_home(), running_daemon() as daemon:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        argv = [ttyd_program, "-i", "127.0.0.1", "-p", str(port), "-W", "-a", "sh", "-c"]
        ttyd = subprocess.Popen(argv, stderr=subprocess.DEVNULL)

        client = [sys.executable, "-m", "benchmarks.ttyd_client", str(port)]

        def with_va(connect):
            @contextlib.contextmanager
            def run(script):
                session = daemon.sh(script, cols=COLS, rows=ROWS)
                with contextlib.closing(connect(session)) as terminal:
                    yield terminal
                daemon.api("DELETE", f"/sessions/{session}")

            return run

        @contextlib.contextmanager
        def over_tmux(connect, script):
            name = os.urandom(4).hex()
            command = shlex.join([*tmux, "-L", name, "new-session", script])
            with contextlib.closing(connect(command)) as terminal:
                yield terminal
            subprocess.run([*tmux, "-L", name, "kill-server"], stderr=subprocess.DEVNULL)

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(is_listening)
            yield (
                daemon,
                tmux,
                {
                    "va (va.v2)": with_va(lambda session: VaSocket(daemon, session)),
                    "va (plain)": with_va(lambda session: VaSocket(daemon, session, v2=False)),
                    "va session attach": with_va(lambda s: LocalPty(VA, "session", "attach", s)),
                    "ttyd over tmux": lambda s: over_tmux(lambda c: TtydSocket(port, c), s),
                    "ttyd": lambda script: contextlib.closing(TtydSocket(port, script)),
                    "tmux attach": lambda s: over_tmux(lambda c: LocalPty("sh", "-c", c), s),
                    "ttyd in a terminal": lambda s: contextlib.closing(LocalPty(*client, s)),
                    "bare PTY": lambda script: contextlib.closing(LocalPty("sh", "-c", script)),
                },
            )
        finally:
            ttyd.terminate()
            ttyd.wait()
