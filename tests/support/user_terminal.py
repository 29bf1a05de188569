"""The user's own terminal, with `va` running in it."""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios

from tests.support.daemon import PATIENCE, VA


class UserTerminal:
    def __init__(self, size):
        self.master, self.slave = os.openpty()
        self.resize(size)
        self.output = b""
        self.process = None

    def resize(self, size):
        self.size = size
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", *size[::-1], 0, 0))

    def settings(self):
        return termios.tcgetattr(self.slave), os.get_blocking(self.slave)

    def run(self, *args):
        # The shell makes the terminal its controlling one by opening it, then becomes va.
        script = 'exec <>"$0" >&0 2>&0; exec "$@"'
        argv = ["sh", "-c", script, os.ttyname(self.slave), VA, *args]
        self.process = subprocess.Popen(argv, start_new_session=True)

    def type(self, keys):
        os.write(self.master, keys)

    def read(self, timeout):
        if ready := select.select([self.master], [], [], timeout)[0]:
            self.output += os.read(self.master, 1 << 16)
        return bool(ready)

    def until(self, wanted):
        """Read until `wanted` is in the output or, if it is a function, is true of it."""
        while not (wanted(self.output) if callable(wanted) else wanted in self.output):
            assert self.read(PATIENCE), self.output[-2000:]

    def exit_code(self):
        while self.process.poll() is None or self.read(0):
            self.read(0.02)
        return self.process.returncode


@contextlib.contextmanager
def user_terminal(*args, size=(80, 24)):
    terminal = UserTerminal(size)
    try:
        if args:
            terminal.run(*args)
        yield terminal
    finally:
        if terminal.process:
            terminal.process.kill()
            terminal.process.wait()
        os.close(terminal.master)
        os.close(terminal.slave)
