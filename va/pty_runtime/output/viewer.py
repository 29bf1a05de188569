"""One viewer's place in a session's output: its backlog, its window and its speed."""

import math

import trio

from va.protocol.terminal import KEYFRAME_BYTES, Size
from va.pty_runtime.wakeup import Wakeup

FRAME_BYTES = 128 * 1024
STALL_SECONDS = 2.0
# A viewer's window is what it parses in this time, so that Ctrl-C waits for about as long.
_WINDOW_SECONDS = 0.05
_MIN_WINDOW, _MAX_WINDOW = 64 * 1024, 512 * 1024
# How far a viewer may be behind a faster one.
_LAG_BYTES = 1024 * 1024
# There, the child waits for it through a hiccup, and while it keeps this share of the pace.
_HICCUP_SECONDS = 0.5
_FAIR_SHARE = 0.5
# Every queued item counts for this much more than its bytes, so the byte bound bounds items too.
_ITEM_COST = 128


Item = bytes | Size


class Viewer:
    """One client that is attached to a session."""

    def __init__(
        self,
        *,
        acknowledges: bool,
        size: Size | None,
        inside: str | None = None,
        every_byte: bool = False,
        keyframes: bool = False,
    ) -> None:
        self.acknowledges = acknowledges
        self.answers_queries = not acknowledges
        self.size = size  # of its own window
        self.inside = inside  # the session whose terminal it runs in
        # A blocked sender holds a snapshot's single frame several times over on the plain protocol.
        self.history_bytes = (6 if acknowledges else 2) * 1024 * 1024
        self.deflates = False  # it takes its snapshots compressed
        self.screen_first = False  # it wants its first screen without waiting for a long history
        self.hidden = False
        self.focused = True  # unless it says otherwise
        self.came_back = False  # by itself, so its focus is no sign that anybody looks
        self.stale = True  # it is new or has lost its backlog, and gets nothing until a snapshot
        self.wants_history = True  # with that snapshot
        self.owed_history = False
        self.owed_redraw = False  # its snapshot was for another size, or a keyframe is due
        self.missed_nothing = False  # before its latest snapshot
        self.is_garbled = False  # it has drawn output that was meant for another size
        self.drawing = False  # it is waiting for va, so it has not stalled
        self.snapshot_at = -math.inf
        self.wakeup = Wakeup()
        self.sent = 0
        self._every_byte = every_byte  # the child waits for it at any speed, unless it stalls

        self._channel, self._backlog = trio.open_memory_channel[Item](2 * _LAG_BYTES // _ITEM_COST)
        self._next: Item | None = None  # taken from the channel, but of another kind than the batch
        self._queued = 0
        self._confirmed = 0
        self._keyframe_bytes = self._keyframe_at = KEYFRAME_BYTES if keyframes else math.inf
        self._window = _MIN_WINDOW
        self._progress_at = self._sample_at = self._lag_since = trio.current_time()
        self._sample_bytes = self._lag_bytes = 0
        self._leader_rate = 0.0  # set once it is as far behind as it may be
        self._patience_until = -math.inf

    @property
    def room(self) -> int:
        return self._window - self._queued - (self.sent - self._confirmed)

    @property
    def may_send(self) -> bool:
        return not self.hidden and self.sent - self._confirmed < self._window

    @property
    def is_up_to_date(self) -> bool:
        return not (self._queued or self.stale or self.owed_history or self.owed_redraw)

    @property
    def too_far_behind(self) -> bool:
        # A viewer that has skipped output is better served by snapshots than by a long backlog.
        return self._queued >= (self._window * 4 if self.owed_history else _LAG_BYTES)

    @property
    def counts_until(self) -> float:
        """When this viewer stops pacing the child, unless it makes progress first."""
        if self.hidden or self.stale:
            return -math.inf
        return math.inf if self.room > 0 or self.drawing else self._progress_at + STALL_SECONDS

    @property
    def holds_until(self) -> float:
        """Until when the child waits for it although a faster viewer has room."""
        if not self.too_far_behind:
            return -math.inf
        return min(math.inf if self._every_byte else self._patience_until, self.counts_until)

    def misreads(self, grid: Size) -> bool:
        """A plain-protocol viewer is not told the grid, and draws everything at its own size."""
        return not self.acknowledges and self.size not in (None, grid)

    def put(self, item: Item, now: float) -> None:
        if self.stale:
            return
        if self.room > 0:
            self._progress_at = self._lag_since = now
            self._lag_bytes, self._leader_rate = 0, 0.0
        try:
            self._channel.send_nowait(item)
        except trio.WouldBlock:
            self.drop_backlog()
            return
        self._queued += _cost(item)
        self._lag_bytes += _cost(item)
        if not self._leader_rate and self.too_far_behind:
            self._leader_rate = self._lag_bytes / max(now - self._lag_since, 0.001)
            self._patience_until = now + (0 if self.owed_history else _HICCUP_SECONDS)
        self.wakeup.notify()

    def drop_backlog(self) -> None:
        while self._pop() is not None:
            pass
        self._queued, self._leader_rate = 0, 0.0
        self.stale = self.wants_history = True
        self.wakeup.notify()

    def restart(self, *, with_history: bool) -> list[Item]:
        """Its snapshot has just been taken. Returns the backlog, which is to be sent first."""
        self.missed_nothing = not (self.stale or self.owed_history)
        self._keyframe_at = self.sent + self._keyframe_bytes
        self.owed_history = self.wants_history and not with_history
        self.stale = self.owed_redraw = False
        self.wants_history, self.snapshot_at = True, trio.current_time()
        return list(iter(self.take, None))

    def request_redraw(self) -> None:
        self.owed_redraw = True
        self.wakeup.notify()

    def take(self) -> Item | None:
        """The next item, with neighbouring output joined. Output counts as sent from here on."""
        item = self._pop()
        if item is None:
            return None
        self._queued -= _cost(item)
        if not isinstance(item, bytes):
            return item
        batch, length = [item], len(item)
        while length < FRAME_BYTES and self._queued:
            following = self._pop()
            if not isinstance(following, bytes):
                self._next = following
                break
            self._queued -= _cost(following)
            batch.append(following)
            length += len(following)
        self.sent += length
        self.owed_redraw |= self.sent >= self._keyframe_at
        return b"".join(batch)

    def _pop(self) -> Item | None:
        if self._next is not None:
            item, self._next = self._next, None
            return item
        try:
            return self._backlog.receive_nowait()
        except trio.WouldBlock:
            return None

    def note_progress(self) -> None:
        self._progress_at = trio.current_time()

    def confirm(self, total: int) -> None:
        """Record that the viewer has processed the first `total` bytes sent to it."""
        gained = total - self._confirmed
        if gained <= 0:
            return
        self._confirmed = total
        now = self._progress_at = trio.current_time()
        if self._leader_rate and not self.owed_history:
            earned = gained / (self._leader_rate * _FAIR_SHARE)
            self._patience_until = min(self._patience_until + earned, now + STALL_SECONDS)
        self._sample_bytes += gained
        if self.acknowledges:
            window = max(self._window, self._sample_bytes)  # so a fast viewer's grows at once
            if (elapsed := now - self._sample_at) >= _WINDOW_SECONDS:
                window = int(self._sample_bytes / elapsed * _WINDOW_SECONDS)
                self._sample_at, self._sample_bytes = now, 0
            self._window = max(_MIN_WINDOW, min(window, _MAX_WINDOW))
        if not self.is_up_to_date:
            self.wakeup.notify()


def _cost(item: Item) -> int:
    return _ITEM_COST + (len(item) if isinstance(item, bytes) else 0)
