"""Threads for the commands that follow the daemon.

They use blocking calls rather than Trio, which takes longer to import than a whole short command
runs, and adds several turns of its loop to each key.
"""

import contextlib
import math
import queue
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Windows delivers Ctrl-C only between two waits.
_LONGEST_WAIT_SECONDS = 0.2 if sys.platform == "win32" else threading.TIMEOUT_MAX


class Threads(Generic[T]):
    """Runs jobs side by side. What they return or raise comes out of `next_outcome`.

    A thread that is still blocked does not keep the command from exiting.
    """

    def __init__(self) -> None:
        self._outcomes = queue.SimpleQueue[T | BaseException | partial[None]]()

    def start(self, *jobs: Callable[[], T | None]) -> None:
        for job in jobs:
            threading.Thread(target=self._run, args=[job], daemon=True).start()

    def _run(self, job: Callable[[], T | None]) -> None:
        try:
            if (outcome := job()) is not None:
                self.report(outcome)
        except BaseException as error:
            self._outcomes.put(error)

    def report(self, outcome: T) -> None:
        self._outcomes.put(outcome)

    def hand_over(self, work: Callable[[], R]) -> R:
        """Have `next_outcome` do `work`, since Ctrl-C interrupts only the main thread."""
        result = queue.SimpleQueue[R]()
        self._outcomes.put(partial(lambda: result.put(work())))
        return result.get()

    def next_outcome(self, deadline: float = math.inf) -> T:
        """Raises TimeoutError at `deadline`, a time of `time.monotonic`."""
        while (seconds := deadline - time.monotonic()) > 0:
            with contextlib.suppress(queue.Empty):
                outcome = self._outcomes.get(timeout=min(seconds, _LONGEST_WAIT_SECONDS))
                if isinstance(outcome, BaseException):
                    raise outcome
                if not isinstance(outcome, partial):
                    return outcome
                outcome()
        raise TimeoutError
