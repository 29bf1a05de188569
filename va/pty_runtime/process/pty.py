"""What a session needs from a pseudo-terminal, on any system."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from va.protocol.terminal import Size

PIECE_BYTES = 2048  # a read stops short of this only when it runs out of output or of room


class Command(NamedTuple):
    """A program to start, with its arguments, directory and environment."""

    program: str  # an absolute path
    argv: Sequence[str]
    cwd: str
    env: Mapping[str, str]


class Exit(NamedTuple):
    """How a child ended."""

    code: int  # 128 + its number for a signal, as in a shell
    signal: str | None = None

    @property
    def how(self) -> str:
        """The words that follow "it ended"."""
        return f"by {self.signal}" if self.signal else f"with exit code {self.code}"


KILLED = Exit(137, "SIGKILL")


class Pty(Protocol):
    """A running child and its pseudo-terminal."""

    pid: int
    exit: Exit | None  # set once `wait` has returned, or the context has ended

    async def receive(self, max_bytes: int) -> bytes:
        """Some output; none if no process has the terminal open. Cancelling loses nothing."""

    def receive_nowait(self, max_bytes: int) -> bytes: ...

    async def send(self, data: bytes) -> None: ...

    def resize(self, size: Size) -> None: ...

    async def wait(self) -> None:
        """Until the child has exited."""

    def hang_up(self) -> None:
        """Close the terminal, as closing its window would. No more output is received."""

    async def processes(self) -> list[int]:
        """The ids of the living processes that the end of the context would kill."""

    async def wait_for_process(self, pid: int) -> None:
        """Until that process has ended. May return early, but never at once while it lives."""


# Starts a command. Leaving the context ends it and all that it started.
OpenPty = Callable[[Command, Size], AbstractAsyncContextManager[Pty]]
