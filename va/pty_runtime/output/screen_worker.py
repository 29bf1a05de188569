"""Takes long work on a screen model off the event loop.

Rewrapping or copying a history can take a second, in one call to a library that lets other
threads run. Only the session itself waits for that.
"""

import contextlib
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import TypeVar

import trio

from va.pty_runtime.screen import LONG_STEP, Drawing, Screen

_SLICE_SECONDS, _THREAD_SLICE_SECONDS = 0.001, 0.05
_SLOW_SLICE_SECONDS = 0.005

T = TypeVar("T")
logger = logging.getLogger(__name__)


class ScreenWorker:
    """Does jobs on one screen model in the order given, once someone needs it."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._jobs: deque[Callable[[Screen], object]] = deque()  # each stays until it is done
        self._lock = threading.Lock()
        self._one_thread = trio.CapacityLimiter(1)

    @property
    def screen(self) -> Screen:
        """Blocks on what is left to do, so await `ready` first."""
        if self._jobs:
            self._do_jobs()
        return self._screen

    @property
    def is_ready(self) -> bool:
        return not (self._jobs or self._screen.is_shelved)

    async def ready(self) -> None:
        while not self.is_ready:
            if not self._jobs:
                self.later(lambda screen: screen.catch_up())
            await self.finish()

    def later(self, job: Callable[[Screen], object]) -> None:
        self._jobs.append(job)

    async def call(self, job: Callable[[Screen], T]) -> T:
        """The job takes its place in the order before the first checkpoint."""
        results: list[T] = []
        self.later(lambda screen: results.append(job(screen)))
        await self.finish()
        if not results:
            raise RuntimeError("the screen model failed")
        return results[0]

    async def finish(self) -> None:
        if self._jobs:
            await trio.to_thread.run_sync(self._do_jobs, limiter=self._one_thread)

    def close(self) -> None:
        if self._jobs:  # if nobody does them, garbage collection frees the screen
            self.later(lambda screen: screen.close())
        else:
            self._screen.close()

    def _do_jobs(self) -> None:
        with self._lock:
            while self._jobs:
                try:
                    self._jobs[0](self._screen)
                except Exception:  # it must not end whichever task happens to wait
                    logger.exception("the screen model failed")
                self._jobs.popleft()


async def draw(drawing: Drawing) -> bytes:
    """Draws on the event loop in short slices, or in a thread once a slice has been long.

    A thread alone would be slow beside a flood, as it waits for the interpreter after each row.
    """
    pieces: list[bytes] = []

    def draw_for(seconds: float) -> bool:
        """Returns whether there may be more."""
        stop_at = time.monotonic() + seconds
        for piece in drawing:
            pieces.append(piece)
            if piece is LONG_STEP or time.monotonic() > stop_at:
                return True
        return False

    with contextlib.closing(drawing):
        has_more, is_slow = True, False
        while has_more:
            if is_slow or (pieces and pieces[-1] is LONG_STEP):
                has_more = await trio.to_thread.run_sync(draw_for, is_slow * _THREAD_SLICE_SECONDS)
            else:
                began = time.thread_time()
                has_more = draw_for(_SLICE_SECONDS)
                is_slow = time.thread_time() - began > _SLOW_SLICE_SECONDS
                await trio.lowlevel.checkpoint()
    return b"".join(pieces)
