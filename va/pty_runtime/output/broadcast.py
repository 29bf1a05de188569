"""A session's output on its way to the screen model and the viewers: pacing and snapshots."""

import functools
import math
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import trio
from trio_util import AsyncValue

from va.daemon.memory import give_back
from va.protocol.terminal import Size
from va.pty_runtime.output.screen_worker import ScreenWorker, draw
from va.pty_runtime.output.viewer import FRAME_BYTES, Item, Viewer
from va.pty_runtime.screen import Screen
from va.pty_runtime.theme import Theme
from va.pty_runtime.wakeup import Wakeup

_SMALLEST_READ = 4096
_QUIET_SECONDS = 0.5  # without a flood, before history is sent
_FLOOD_BYTES = 32 * 1024  # in that time
_RESYNC_SECONDS = 0.25  # between one viewer's snapshots
_FIRST_VIEWER_SECONDS = 10.0
_COMPRESS_AFTER_SECONDS = 2.0
_SHELVE_AFTER_SECONDS = 4.0  # more, with no use of the screen model
# Whatever moves the cursor other than to the next line.
_DEPENDS_ON_GRID = re.compile(rb"\x1b(?:\[[\d;]*[A-HLMSTdfr]|[8M])|\r[^\r\n]|\x08")

T = TypeVar("T")


class Snapshot(NamedTuple):
    """The escape sequences that redraw a terminal for one viewer."""

    size: Size
    largest: Size  # the most columns and rows so far, which decide how much history is kept
    history: bool
    is_blank: bool  # there has been no output yet
    data: bytes
    backlog: list[Item]  # goes first: it may hold a query or a bell, which no snapshot does


class Broadcast:
    """Sends one session's output to its screen model and its viewers."""

    def __init__(self, screen: Screen, size: Size) -> None:
        self.worker = ScreenWorker(screen)
        self.knows_cursor = screen.knows_cursor
        self.used = trio.Event()  # set by whatever may leave the screen model unpacked
        self._adjusted = trio.Event()
        self._reports: deque[bytes] = deque()
        self.size = self.largest = size
        self.viewers: list[Viewer] = []
        self.published = 0
        self.drawing_turn = trio.Lock()  # each drawing holds a whole copy of the terminal
        self._pace = Wakeup()
        self._burst_at = self.flood_until = -math.inf
        self._burst_bytes = 0
        self._first_viewer_by = -math.inf
        self._catching_up = 0
        self._ended = self.closed = False
        self.on_change: Callable[[], None] = lambda: None  # called before the screen changes
        self.saved: Callable[[], bytes] | None = None  # a whole snapshot, until the next change
        self.is_publishing = self.is_paused = False
        self.returning: AsyncValue[int] = AsyncValue(0)  # viewers that go on after a restart

    @property
    def screen(self) -> Screen:
        """Await `catch_up` first, or this may hold up the daemon."""
        self.used.set()
        return self.worker.screen

    async def read(self, look: Callable[[Screen], T]) -> T:
        """For a look at the screen model that may take long. The session must not be closed."""
        self.used.set()
        return await self.worker.call(look)

    def carry_on(self, size: Size, published: int, load: Callable[[Screen], None]) -> None:
        """Go on from another daemon. `load` fills the screen, when that is first needed."""
        self.size, self.largest = size, Size(*map(max, self.largest, size))
        self.published = published
        self.worker.later(load)

    def pause(self) -> None:
        """No more output will come in this daemon."""
        self.is_paused = True
        for viewer in self.viewers:
            viewer.wakeup.notify()

    def resume(self, viewer: Viewer) -> None:
        """Start the stream of a viewer that has had all the output so far, with no snapshot."""
        viewer.restart(with_history=True)
        viewer.note_progress()

    def expect_viewer(self) -> None:
        """Hold the output for a viewer that is on its way."""
        self._first_viewer_by = trio.current_time() + _FIRST_VIEWER_SECONDS

    async def catch_up(self) -> None:
        """Emulate the deferred output, so that reading the screen is quick."""
        self._catching_up += 1  # else a flood would outrun it
        try:
            await self.worker.ready()
            while not self.closed and self.screen.is_behind:
                self.worker.later(lambda screen: screen.catch_up())
                await self.worker.ready()
        finally:
            self._catching_up -= 1
            self._pace.notify()

    def join(self, viewer: Viewer) -> None:
        """Add a viewer. Its stream starts with its first snapshot."""
        self.viewers.append(viewer)
        self.used.set()

    def leave(self, viewer: Viewer) -> None:
        self.viewers.remove(viewer)
        viewer.drop_backlog()
        self._pace.notify()
        self.used.set()
        if self.closed and not self.viewers:
            self.worker.close()

    def confirm(self, viewer: Viewer, total: int) -> None:
        viewer.confirm(total)
        self._pace.notify()

    def set_hidden(self, viewer: Viewer, hidden: bool) -> None:
        if viewer.hidden and not hidden:
            viewer.note_progress()
        viewer.hidden = hidden
        self.used.set()
        viewer.wakeup.notify()
        self._pace.notify()

    def request_snapshot(self, viewer: Viewer, *, history: bool) -> None:
        wants_history = history or viewer.owed_history or (viewer.stale and viewer.wants_history)
        viewer.drop_backlog()
        viewer.wants_history = wants_history
        self._pace.notify()

    async def wait_for_room(self) -> int:
        """How many bytes may be read now. While this waits, the child blocks in `write`."""
        while True:
            now = trio.current_time()
            if now < self._first_viewer_by:
                await self._pace.wait(self._first_viewer_by)
                continue
            if self._catching_up:
                await self._pace.wait()
                continue
            counting = [viewer for viewer in self.viewers if viewer.counts_until > now]
            if not counting:
                return FRAME_BYTES
            room = max(viewer.room for viewer in counting)
            if room <= 0:
                deadline = max(viewer.counts_until for viewer in counting)
            elif (deadline := max(viewer.holds_until for viewer in counting)) <= now:
                return max(_SMALLEST_READ, min(room, FRAME_BYTES))
            self.flood_until = now + _QUIET_SECONDS
            await self._pace.wait(deadline)

    async def publish(self, pieces: Iterable[bytes], *, paced: bool = True) -> bytes:
        """Returns the screen model's answers to queries in `pieces`. Cannot be cancelled."""
        self.on_change()
        self.is_publishing = True
        try:
            return await self._publish(pieces, paced)
        finally:
            self.is_publishing = False

    async def _publish(self, pieces: Iterable[bytes], paced: bool) -> bytes:
        answers, modelled = b"", []
        for piece in pieces:
            modelled.append(piece)
            replies = self.screen.take(piece) if self.worker.is_ready else None
            if replies is None:
                # A snapshot may be asked for meanwhile. It will hold this, so viewers get it now.
                self._distribute(b"".join(modelled), paced)
                modelled.clear()
                replies = await self._feed_in_thread(piece)
            answers += replies
        self._distribute(b"".join(modelled), paced)
        return answers

    async def _feed_in_thread(self, piece: bytes) -> bytes:
        with trio.CancelScope(shield=True):
            replies = await self.read(lambda screen: screen.feed(piece))
            await self.worker.ready()
        return replies

    def _distribute(self, data: bytes, paced: bool) -> None:
        if not data:
            return
        now = trio.current_time()
        self.published += len(data)
        if now - self._burst_at > _QUIET_SECONDS:
            self._burst_at, self._burst_bytes = now, 0
        self._burst_bytes += len(data)
        if self._burst_bytes > _FLOOD_BYTES:
            self.flood_until = now + _QUIET_SECONDS
        for viewer in self.viewers:
            if paced and viewer.too_far_behind and self._is_left_behind(viewer, now):
                viewer.drop_backlog()
            viewer.put(data, now)
            if viewer.misreads(self.size) and not viewer.is_garbled:
                viewer.is_garbled = _DEPENDS_ON_GRID.search(data) is not None

    def _is_left_behind(self, viewer: Viewer, now: float) -> bool:
        # Room was granted before the read, and the viewer that had it may have gone since.
        return viewer.counts_until <= now or (
            viewer.holds_until <= now
            and any(other.room > 0 and other.counts_until > now for other in self.viewers)
        )

    def resize(self, size: Size) -> None:
        self.on_change()
        self.size, self.largest = size, Size(*map(max, self.largest, size))
        now = trio.current_time()
        for viewer in self.viewers:
            viewer.put(size, now)
            if viewer.is_garbled and not viewer.stale and not viewer.misreads(size):
                viewer.request_redraw()
        self._adjust(lambda screen: screen.resize(size))

    def set_theme(self, theme: Theme) -> None:
        self._adjust(lambda screen: screen.set_theme(theme))

    def _adjust(self, change: Callable[[Screen], bytes]) -> None:
        self.worker.later(lambda screen: self._reports.append(change(screen)))
        self._adjusted.set()
        self.used.set()

    async def report_adjustments(self, write: Callable[[bytes], None]) -> None:
        """Gives `write` what the terminal tells the child of each new size and theme."""
        while True:
            await self._adjusted.wait()
            self._adjusted = trio.Event()
            await self.worker.finish()
            while self._reports:
                write(self._reports.popleft())

    async def pack_when_quiet(self) -> None:
        while True:
            await self.used.wait()
            await trio.sleep(_COMPRESS_AFTER_SECONDS)
            while trio.current_time() < self.flood_until:
                await trio.sleep(_COMPRESS_AFTER_SECONDS)
            await self.compress()
            self.used = trio.Event()
            with trio.move_on_after(_SHELVE_AFTER_SECONDS):
                await self.used.wait()
                continue
            await self._shelve()

    async def compress(self) -> None:
        await self.catch_up()
        while not self.closed and trio.current_time() >= self.flood_until:
            if not await self.worker.call(lambda screen: screen.compress_some()):
                break
        if self._ended:
            await self._shelve()

    async def shelve_soon(self) -> None:
        """For when the screen has been saved, which may be later than `pack_when_quiet` tried."""
        self.used.set()
        if self._ended:
            await self._shelve()

    async def _shelve(self) -> None:
        """Only while nobody is looking, since answers then wait for the screen model."""
        if self.saved and not self.closed and all(viewer.hidden for viewer in self.viewers):
            self.worker.later(functools.partial(_shelve, self.saved))
            await self.worker.finish()

    def end(self) -> None:
        """No more output will come."""
        self._ended, self.flood_until = True, -math.inf
        for viewer in self.viewers:
            viewer.wakeup.notify()

    def close(self) -> None:
        """Free the screen model once the viewers have left."""
        self.closed, self.saved = True, None
        if not self.viewers:
            self.worker.close()

    async def next_for(self, viewer: Viewer) -> Item | Snapshot | None:
        """What to send to `viewer` next, once it has room. None follows the last output."""
        while True:
            deadline = math.inf
            if viewer.may_send:
                if viewer.owed_redraw:
                    return await self.snapshot(viewer, history=True)
                if (deadline := self._resync_at(viewer)) <= (now := trio.current_time()):
                    is_quiet = now >= self.flood_until
                    return await self.snapshot(viewer, history=viewer.wants_history and is_quiet)
                if (item := viewer.take()) is not None:
                    if viewer.room > 0:
                        self._pace.notify()
                    return item
            if (self._ended or self.is_paused) and viewer.is_up_to_date:
                return None
            await viewer.wakeup.wait(deadline)

    def _resync_at(self, viewer: Viewer) -> float:
        due = viewer.snapshot_at + _RESYNC_SECONDS
        if viewer.stale:
            return due
        return max(due, self.flood_until) if viewer.owed_history else math.inf

    async def snapshot(self, viewer: Viewer, *, history: bool) -> Snapshot:
        """The terminal's state, from which `viewer`'s stream then goes on."""
        viewer.drawing = True
        async with self.drawing_turn:
            # No checkpoint until the freeze is asked for, so no output can come between the
            # snapshot and the stream.
            size, largest, is_blank = self.size, self.largest, not self.published
            viewer.is_garbled = viewer.misreads(size) and not is_blank
            own_size = viewer.size if viewer.misreads(size) else None
            backlog = viewer.restart(with_history=history)
            self._first_viewer_by = -math.inf
            self._pace.notify()
            data = await self.draw(history * viewer.history_bytes, own_size)
            if viewer.deflates:
                data = await trio.to_thread.run_sync(zlib.compress, data, 5)
        viewer.drawing = False
        viewer.sent += len(data)
        viewer.note_progress()
        self._pace.notify()
        return Snapshot(size, largest, history, is_blank, data, backlog)

    async def draw(self, history_bytes: int, size: Size | None = None) -> bytes:
        """The screen as it is when this is called."""
        return await draw(await self.worker.call(lambda screen: screen.freeze(history_bytes, size)))


def _shelve(saved: Callable[[], bytes], screen: Screen) -> None:
    screen.shelve(saved)
    if screen.is_shelved:
        give_back()
