"""Pseudo-terminals on Linux and macOS. The keeper starts and reaps the children."""

import contextlib
import errno
import fcntl
import os
import select
import struct
import sys
import termios
from collections.abc import AsyncIterator, Callable

import psutil
import trio

from va.core.errors import VaError
from va.daemon.keeper_link import KeeperLink, KeptChild
from va.daemon.processes import signal_name
from va.protocol.terminal import CELL_PIXELS, Size
from va.pty_runtime.process.pty import KILLED, PIECE_BYTES, Command, Exit, Pty
from va.pty_runtime.process.sweeper import Sweeper

assert sys.platform != "win32"

_KERNEL_READ_BYTES = 4096
_REAP_SECONDS = 1.0
_HUNG_UP_SECONDS = 0.05
_NO_NOTICE_SECONDS = 2.0


class PosixPty:
    """A child in a pseudo-terminal on Linux or macOS. Without `child`, all of it has gone."""

    def __init__(
        self, pid: int, child: KeptChild | None, keeper: KeeperLink, sweeper: Sweeper
    ) -> None:
        self.pid = pid
        self.exit: Exit | None = None
        self.child = child
        self.unsent = memoryview(b"")
        self._master = child.master if child else -1
        self._keeper = keeper
        self._sweeper = sweeper
        self._resumed: trio.Event | None = None

    def pause(self) -> None:
        """Hold back its output and its exit. One whose exit is known is left to finish."""
        if self.exit is None and self._resumed is None:
            self._resumed = trio.Event()

    def resume(self) -> None:
        if self._resumed is not None:
            self._resumed.set()
            self._resumed = None

    async def _while_paused(self) -> None:
        while self._resumed is not None:
            await self._resumed.wait()

    async def receive(self, max_bytes: int) -> bytes:
        while self._master >= 0:
            await trio.lowlevel.wait_readable(self._master)
            if self._resumed is not None:
                await self._while_paused()
            if (data := self._read(max_bytes)) is not None:
                return data
        return b""

    def receive_nowait(self, max_bytes: int) -> bytes:
        return (self._read(max_bytes) or b"") if self._resumed is None else b""

    def _read(self, max_bytes: int) -> bytes | None:
        data = b""
        try:
            while len(data) < PIECE_BYTES and (
                more := os.read(self._master, min(max_bytes - len(data), _KERNEL_READ_BYTES))
            ):
                data += more
        except BlockingIOError:
            return data or None
        except OSError:
            pass  # how Linux says that no process has the terminal open
        return data

    async def send(self, data: bytes) -> None:
        self.unsent, woken = memoryview(data), False
        while self.unsent:
            try:
                self.unsent, woken = self.unsent[os.write(self._master, self.unsent) :], False
            except BlockingIOError:
                if woken:  # by a hang-up, which lasts until the terminal is opened again
                    await trio.sleep(_HUNG_UP_SECONDS)
                await trio.lowlevel.wait_writable(self._master)
                woken = True
            except OSError:
                self.unsent = memoryview(b"")  # no process has the terminal open

    def resize(self, size: Size) -> None:
        if self._master >= 0:
            fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("4H", *_window(size)))

    def size(self) -> Size | None:
        """None after the hang-up."""
        size = Size(*os.get_terminal_size(self._master)) if self._master >= 0 else None
        return size if size and min(size) > 1 else None  # a child can set any size

    async def wait(self) -> None:
        if self.exit is None and self.child:
            await self.child.ended.wait()
            await self._while_paused()
            code = self.child.code or 0
            self.exit = Exit(code) if code >= 0 else Exit(128 - code, signal_name(-code))

    def hang_up(self) -> None:
        master, self._master = self._master, -1
        if master >= 0:
            os.close(master)
            self._keeper.send("hang_up", pid=self.pid)

    async def processes(self) -> list[int]:
        return await self._sweeper.living(self.pid) if self.child else []

    async def wait_for_process(self, pid: int) -> None:
        if (notice := _exit_notice(pid)) is None:
            await trio.sleep(_NO_NOTICE_SECONDS if psutil.pid_exists(pid) else 0)
            return
        try:
            await trio.lowlevel.wait_readable(notice)
        finally:
            os.close(notice)

    async def end(self) -> None:
        self.hang_up()
        self.resume()
        if self.child:
            await self._sweeper.end_session(self.pid)
            with trio.move_on_after(0 if self._keeper.lost.is_set() else _REAP_SECONDS):
                await self.wait()


class PosixPtys:
    """Opens pseudo-terminals, and takes over those of the previous daemon."""

    def __init__(self, keeper: KeeperLink, save_exits: Callable[[], None] = lambda: None) -> None:
        self._keeper = keeper
        self._save_exits = save_exits
        self._sweeper = Sweeper()
        self._unclaimed = {pid: self._pty(child) for pid, child in keeper.children.items()}
        self._open: set[PosixPty] = set()
        self._is_paused = False

    def _pty(self, child: KeptChild) -> PosixPty:
        return PosixPty(child.pid, child, self._keeper, self._sweeper)

    @contextlib.asynccontextmanager
    async def open(self, command: Command, size: Size) -> AsyncIterator[Pty]:
        fields = command._replace(env=dict(command.env))._asdict()
        try:
            child = await self._keeper.spawn(**fields, window=_window(size))
        except VaError as error:
            raise VaError(f"cannot start {command.argv[0]}: {error}") from None
        async with self.owning(self._pty(child)) as pty:
            if child.master < 0:  # there was no room to receive it
                raise VaError(f"cannot start {command.argv[0]}: {os.strerror(errno.EMFILE)}")
            yield pty

    @contextlib.asynccontextmanager
    async def owning(self, pty: PosixPty) -> AsyncIterator[Pty]:
        self._open.add(pty)
        if self._is_paused:
            pty.pause()
        try:
            yield pty
        finally:
            self._open.remove(pty)
            await self._end(pty)

    async def _end(self, pty: PosixPty) -> None:
        with trio.CancelScope(shield=True):
            await pty.end()
            if pty.child:
                self._save_exits()  # since the keeper now forgets this one
                with trio.move_on_after(_REAP_SECONDS):
                    await self._keeper.release(pty.child)

    def take_over(self, pid: int, exit: Exit | None) -> PosixPty:
        """The previous daemon's child, paused. `exit` is what that daemon knew of its end."""
        pty = self._unclaimed.pop(pid, None) or PosixPty(pid, None, self._keeper, self._sweeper)
        pty.exit = exit or (None if pty.child else KILLED)
        pty.pause()
        return pty

    async def end_unclaimed(self) -> None:
        """The children whose start or removal a crash cut short."""
        async with trio.open_nursery() as nursery:
            while self._unclaimed:
                nursery.start_soon(self._end, self._unclaimed.popitem()[1])

    def pause(self) -> None:
        self._is_paused = True
        for pty in self._open:
            pty.pause()

    def unsent_to(self, pid: int) -> bytes:
        return b"".join(pty.unsent for pty in self._open if pty.pid == pid)


def _window(size: Size) -> tuple[int, int, int, int]:
    return size.rows, size.cols, size.cols * CELL_PIXELS[0], size.rows * CELL_PIXELS[1]


def _exit_notice(pid: int) -> int | None:
    """A descriptor that becomes readable when the process exits."""
    try:
        if sys.platform == "linux":
            return os.pidfd_open(pid)
        with contextlib.closing(select.kqueue()) as queue:
            event = select.kevent(pid, select.KQ_FILTER_PROC, fflags=select.KQ_NOTE_EXIT)
            queue.control([event], 0)
            return os.dup(queue.fileno())
    except (OSError, AttributeError):  # gone already, or a kernel or Python without pidfd
        return None
