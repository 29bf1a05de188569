"""What is left of a screen model that has been freed: its snapshots, ready to be sent."""

from collections.abc import Callable
from typing import NamedTuple

from va.protocol.terminal import SNAPSHOT_RESET

_LONGEST_LINE_BYTES = 64 * 1024


class Shelf(NamedTuple):
    """A screen's whole snapshot, which is kept elsewhere, and one with no history."""

    whole: Callable[[], bytes]
    without_history: bytes
    tab_stops: bytes  # all that comes between the reset and the history

    def snapshot(self, history_bytes: int) -> bytes | None:
        """With the newest lines that fit. None if the limit falls amid a very long line."""
        if not history_bytes:
            return self.without_history
        whole, start = self.whole(), SNAPSHOT_RESET + self.tab_stops
        surplus = len(whole) - len(self.without_history) - history_bytes
        if surplus <= 0:
            return whole
        cut = len(start) + surplus
        line_end = whole.find(b"\r\n", cut, cut + min(history_bytes // 2, _LONGEST_LINE_BYTES))
        return start + memoryview(whole)[line_end + 2 :] if line_end >= 0 else None
