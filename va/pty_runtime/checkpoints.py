"""Keeps a session's screen in the keeper, as a snapshot that any version of va can read."""

import json
import math
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import trio

from va.daemon.carrier import Carrier
from va.daemon.keeper.control import SCREEN_PREFIX
from va.protocol.terminal import Size
from va.pty_runtime.output.broadcast import Broadcast
from va.pty_runtime.screen import Screen
from va.pty_runtime.wakeup import Wakeup

_QUIET_SECONDS = 2.0
_REST_FACTOR = 100  # a session that is never quiet spends a hundredth of its time on checkpoints
_MOST_SHARES = 10  # more busy sessions than this share a tenth of the time between them
_ALL_HISTORY = 1 << 30
_LONGEST_HEAD = 1024
_MISSING = b"\x18\x1b[m\r\n\x1b[7m va's daemon crashed; output may be missing here \x1b[m\r\n"


class Checkpoint(NamedTuple):
    """A screen as it was after `published` bytes of output."""

    size: Size
    largest: Size
    published: int = 0
    compressed: bytes | memoryview = zlib.compress(b"")

    def snapshot(self) -> bytes:
        return zlib.decompress(self.compressed)

    def to_bytes(self) -> bytes:
        head = {"size": self.size, "largest": self.largest, "published": self.published}
        return json.dumps(head).encode() + b"\n" + self.compressed

    @classmethod
    def from_bytes(cls, data: memoryview) -> "Checkpoint":
        line = bytes(data[:_LONGEST_HEAD]).partition(b"\n")[0]
        head, compressed = json.loads(line), data[len(line) + 1 :]
        return cls(Size(*head["size"]), Size(*head["largest"]), head["published"], compressed)


@dataclass
class Exactness:
    """Is in the keeper only while the checkpoint there lacks nothing."""

    returning_viewers: int = 0
    unsent_input: bytes = b""


class Checkpoints:
    """Saves one session's screen whenever it has been quiet, and now and then while it is busy."""

    def __init__(
        self,
        carrier: Carrier,
        key: str,
        output: Broadcast,
        turn: trio.CapacityLimiter,
        count_busy: Callable[[], int],
    ) -> None:
        self.is_exact = False
        self._carrier, self._output, self._turn = carrier, output, turn
        self._count_busy = count_busy
        self._screen_name, self._exact_name = names_of(key)
        self._changes = 0
        self._changed_at = -math.inf
        self._last_cost = 0.0  # in seconds
        self._wakeup = Wakeup()
        output.on_change = self._note_change

    def _note_change(self) -> None:
        self._changes += 1
        self._changed_at = trio.current_time()
        if self.is_exact:
            self.is_exact = False
            self._output.saved = None
            self._carrier.drop(self._exact_name)
            self._wakeup.notify()

    async def run(self) -> None:
        while True:
            while self.is_exact:
                await self._wakeup.wait()
            began = trio.current_time()
            await trio.sleep(_QUIET_SECONDS)
            while (now := trio.current_time()) < self._changed_at + _QUIET_SECONDS and (
                now < began + self._rest_seconds() or now < self._output.flood_until
            ):
                await trio.sleep_until(self._changed_at + _QUIET_SECONDS)
            await self.save()
            await self._output.shelve_soon()

    def _rest_seconds(self) -> float:
        return self._last_cost * _REST_FACTOR * max(1, self._count_busy() / _MOST_SHARES)

    async def save(self) -> None:
        output = self._output
        async with self._turn:
            if self.is_exact or output.closed:
                return
            began = time.monotonic()
            changes = None if output.is_publishing else self._changes
            checkpoint = Checkpoint(output.size, output.largest, output.published)
            snapshot = await output.draw(_ALL_HISTORY)
            compressed = await trio.to_thread.run_sync(zlib.compress, snapshot, 5)
            data = checkpoint._replace(compressed=compressed).to_bytes()
            kept = self._carrier.put_shared(self._screen_name, data)
            if changes == self._changes:
                output.saved = Checkpoint.from_bytes(kept).snapshot
                self.mark_exact(Exactness())
            self._last_cost = time.monotonic() - began
            await self._carrier.sent()

    def mark_exact(self, exactness: Exactness) -> None:
        self.is_exact = True
        self._carrier.put(self._exact_name, exactness)


def names_of(key: str) -> tuple[str, str]:
    """Those of a session's checkpoint and of its `Exactness`."""
    return f"{SCREEN_PREFIX}{key}", f"{SCREEN_PREFIX}{key}/exact"


def load_into(screen: Screen, checkpoint: Checkpoint, size: Size, *, is_exact: bool) -> None:
    """`screen` is new, and of the checkpoint's largest size."""
    screen.resize(checkpoint.size)
    screen.restore(checkpoint.snapshot() + (b"" if is_exact else _MISSING))
    if size != checkpoint.size:
        screen.resize(size)
