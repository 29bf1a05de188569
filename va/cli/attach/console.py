"""The user's own terminal: raw mode, its size, and bytes in and out."""

import contextlib
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable, Iterator

from va.protocol.terminal import Size

_STDIN, _STDOUT = 0, 1
_SLICE_BYTES = 4096
_PROGRESS_SECONDS = 0.2
_READ_BYTES = 64 * 1024


def window_size() -> Size | None:
    for descriptor in (_STDOUT, _STDIN):
        with contextlib.suppress(OSError):
            size = Size(*os.get_terminal_size(descriptor))
            if all(size):
                return size.clamped()
    return None


def is_interactive() -> bool:
    return os.isatty(_STDIN) and os.isatty(_STDOUT)


def shows_output() -> bool:
    return os.isatty(_STDOUT)


# The descriptors are shared with the user's shell, so they stay blocking.
def read() -> bytes:
    """The next input, or no bytes once the input has ended."""
    try:
        return _read()
    except OSError:  # the terminal has been closed
        return b""


def write(data: bytes, on_progress: Callable[[], None] | None = None) -> None:
    """Calls `on_progress` now and then while a slow terminal keeps taking the data."""
    report_at = time.monotonic() + _PROGRESS_SECONDS
    for start in range(0, len(data), _SLICE_BYTES):
        try:
            _write(data[start : start + _SLICE_BYTES])
        except OSError as error:
            raise BrokenPipeError from error
        if on_progress and time.monotonic() > report_at:
            on_progress()
            report_at = time.monotonic() + _PROGRESS_SECONDS


@contextlib.contextmanager
def signals() -> Iterator[Iterator[int]]:
    """Catches `STOP_SIGNALS` and `RESIZED`. Any one thread may wait for them."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    receiver.settimeout(_SIZE_POLL_SECONDS)

    def received() -> Iterator[int]:
        with receiver:
            while True:
                try:
                    if not (numbers := receiver.recv(64)):
                        return
                except TimeoutError:
                    numbers = bytes([RESIZED])
                yield from numbers

    with sender, contextlib.ExitStack() as stack:
        stack.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(sender.fileno()))
        for number in filter(None, (*STOP_SIGNALS, RESIZED)):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
        yield received()


if sys.platform == "win32":
    import ctypes
    import msvcrt

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
    _VIRTUAL_TERMINAL_INPUT = 0x200
    _VIRTUAL_TERMINAL_OUTPUT = (
        0x1 | 0x2 | 0x4 | 0x8
    )  # processed, wrapping, with sequences, no added CR
    RESIZED, _SIZE_POLL_SECONDS = 0, 0.2  # a console sends no signal when it is resized
    _kernel32 = ctypes.WinDLL("kernel32")

    def _handle(descriptor: int) -> ctypes.c_void_p:
        return ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))

    def _write(data: bytes) -> None:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()

    def _read() -> bytes:
        if not os.isatty(_STDIN):
            msvcrt.setmode(_STDIN, os.O_BINARY)
            return os.read(_STDIN, _READ_BYTES)
        # Python's own console reader would take Ctrl-Z for the end of the input.
        units, text = b"", None
        while text is None:
            buffer, count = ctypes.create_string_buffer(8192), ctypes.c_ulong()
            if not _kernel32.ReadConsoleW(_handle(_STDIN), buffer, 4096, ctypes.byref(count), None):
                return b""
            units += buffer.raw[: 2 * count.value]
            if units and not 0xD8 <= units[-1] <= 0xDB:  # otherwise a surrogate pair is unfinished
                text = units.decode("utf-16-le", "replace")
        return text.encode()

    @contextlib.contextmanager
    def raw_mode() -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            wanted = {_STDIN: _VIRTUAL_TERMINAL_INPUT, _STDOUT: _VIRTUAL_TERMINAL_OUTPUT}
            for descriptor, mode in wanted.items():
                handle, before = _handle(descriptor), ctypes.c_ulong()
                if _kernel32.GetConsoleMode(handle, ctypes.byref(before)):
                    stack.callback(_kernel32.SetConsoleMode, handle, before.value)
                    _kernel32.SetConsoleMode(handle, mode)
            yield

else:
    import termios
    import tty

    STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
    RESIZED, _SIZE_POLL_SECONDS = signal.SIGWINCH, None

    # An earlier program may have left the terminal non-blocking.
    def _read() -> bytes:
        while True:
            try:
                return os.read(_STDIN, _READ_BYTES)
            except BlockingIOError:
                select.select([_STDIN], [], [])

    def _write(data: bytes) -> None:
        while data:
            try:
                data = data[os.write(_STDOUT, data) :]
            except BlockingIOError:
                select.select([], [_STDOUT], [])

    @contextlib.contextmanager
    def raw_mode() -> Iterator[None]:
        if not os.isatty(_STDIN):
            yield
            return
        before = termios.tcgetattr(_STDIN)
        tty.setraw(_STDIN, termios.TCSANOW)
        try:
            yield
        finally:
            with contextlib.suppress(termios.error):
                # The flush keeps late mouse and key-release reports from the user's shell.
                termios.tcsetattr(_STDIN, termios.TCSANOW, before)
                termios.tcflush(_STDIN, termios.TCIFLUSH)
