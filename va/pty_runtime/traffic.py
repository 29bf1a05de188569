"""Makes floods give way, so that a key in one session is not queued behind the others' output.

A key takes about ten turns of the event loop to come back, and each turn would otherwise hold a
full read for every flooding session.
"""

import math

import trio

_FLOOD_READ_BYTES = 8 * 1024
_SHARED_READ_BYTES = 64 * 1024
_SHARED_SECONDS = 0.1
_MOST_TURNS = 24


class Traffic:
    def __init__(self) -> None:
        self._last_source: object = None
        self._shared_until = -math.inf
        self._line = trio.StrictFIFOLock()

    def read_size(self, room: int) -> int:
        return min(room, _SHARED_READ_BYTES) if trio.current_time() < self._shared_until else room

    async def after_read(self, source: object, count: int) -> None:
        now = trio.current_time()
        if source != self._last_source:
            self._last_source, self._shared_until = source, now + _SHARED_SECONDS
        if count < _FLOOD_READ_BYTES or now > self._shared_until:
            return
        async with self._line:
            idle_turns = 0
            for _ in range(_MOST_TURNS):
                await trio.lowlevel.checkpoint()
                idle_turns = (
                    0 if trio.lowlevel.current_statistics().tasks_runnable else idle_turns + 1
                )
                if idle_turns == 2:
                    return
