"""Where a body is worked on: a small one on the loop, a middling one in a thread, and a large one
in a process, since parsing JSON holds the GIL for about 1 ms a megabyte.

The process starts on first use and ends when idle. Bodies cross in pieces and are never copied
whole on the loop.
"""

import contextlib
import gc
import math
import os
import pickle
import signal
import struct
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import trio

from va.bridge.translate.errors import BridgeError
from va.core.errors import VaError
from va.core.installed import has_been_upgraded

INLINE_BYTES = 256 * 1024
THREAD_BYTES = 2 * 1024 * 1024
IDLE_SECONDS = 300  # longer than most turns, since a start takes about 0.2 s
_PIECE_BYTES = 256 * 1024
_SIZES = struct.Struct("!QQ")  # of the pickle, and of the body that follows it

A = TypeVar("A")
R = TypeVar("R")
Body = list[bytes]


def size_of(body: Body) -> int:
    return sum(map(len, body))


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Garbage collection would only slow a job, which makes many objects but no cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Worker:
    """Runs a function of a body where it will not delay terminals."""

    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._in_thread = False
        self._turn = trio.Lock()
        self._process: trio.Process | None = None
        self._life = trio.CancelScope()

    async def run(
        self,
        function: Callable[[A, bytes], tuple[R, bytes]],
        argument: A,
        body: Body,
        *,
        within: float = math.inf,
    ) -> tuple[R, Body]:
        """A job that must end `within` some seconds goes to the process, which can be killed."""

        def work() -> tuple[R, Body]:
            with _without_collections():
                result, data = function(argument, b"".join(body))
            return result, [data]

        size = size_of(body) if within == math.inf else math.inf
        if size <= INLINE_BYTES:
            return work()
        # A thread that is kept busy would delay terminals, so it takes only a job that comes alone.
        if size <= THREAD_BYTES and not (self._in_thread or self._turn.locked()):
            self._in_thread = True
            try:
                return await trio.to_thread.run_sync(work)
            finally:
                self._in_thread = False
        async with self._turn:
            # A new process would run the upgraded code, which may not fit this daemon's.
            if not self._is_running() and await trio.to_thread.run_sync(has_been_upgraded):
                return await trio.to_thread.run_sync(work)
            try:
                with trio.fail_after(within):
                    answer, converted = await self._exchange((function, argument), body)
            except (OSError, EOFError, trio.BrokenResourceError, trio.ClosedResourceError) as error:
                self._life.cancel()
                raise BridgeError(500, f"the bridge's worker process failed: {error}") from None
            except BaseException:
                self._life.cancel()  # it is in the middle of a job that nobody wants
                raise
            self._life.deadline = trio.current_time() + IDLE_SECONDS
        if isinstance(answer, Exception):
            raise answer
        return answer, converted

    def _is_running(self) -> bool:
        process = self._process
        return process is not None and not self._life.cancel_called and process.poll() is None

    async def _exchange(self, task: object, body: Body) -> tuple[Any, Body]:
        process = self._process
        if not self._is_running():
            self._life = trio.CancelScope()
            process = self._process = await self._nursery.start(_keep_process, self._life)
        self._life.deadline = math.inf
        assert process and process.stdin and process.stdout
        pickled = pickle.dumps(task)
        for piece in (_SIZES.pack(len(pickled), size_of(body)), pickled, *body):
            await process.stdin.send_all(piece)
        sizes = _SIZES.unpack(b"".join(await _receive(process.stdout, _SIZES.size)))
        answer = pickle.loads(b"".join(await _receive(process.stdout, sizes[0])))
        return answer, await _receive(process.stdout, sizes[1])


async def _keep_process(life: trio.CancelScope, task_status: trio.TaskStatus[trio.Process]) -> None:
    # -P, or a `va` directory in the daemon's working directory would be imported.
    command = [sys.executable, "-P", "-m", __name__]
    process = await trio.lowlevel.open_process(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert process.stdin and process.stdout
    try:
        with life:
            task_status.started(process)
            await process.wait()
    finally:
        process.kill()
        with trio.CancelScope(shield=True):
            await process.wait()
            await process.stdin.aclose()
            await process.stdout.aclose()


async def _receive(stream: trio.abc.ReceiveStream, size: int) -> Body:
    pieces = []
    while size:
        if not (piece := await stream.receive_some(min(size, _PIECE_BYTES))):
            raise EOFError("it ended in the middle of a job")
        pieces.append(bytes(piece))
        size -= len(piece)
    return pieces


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the daemon decides when this process ends
    if sys.platform != "win32":
        os.nice(5)  # terminals come first
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    while header := source.read(_SIZES.size):
        task_size, body_size = _SIZES.unpack(header)
        function, argument = pickle.loads(source.read(task_size))
        try:
            with _without_collections():
                answer, data = function(argument, source.read(body_size))
        except VaError as error:
            answer, data = error, b""
        except Exception:
            answer, data = RuntimeError(traceback.format_exc()), b""
        pickled = pickle.dumps(answer)
        sink.writelines([_SIZES.pack(len(pickled), len(data)), pickled, data])
        sink.flush()
        del data


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        _serve()
