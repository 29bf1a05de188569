"""One terminal session: a child in a PTY, and the tasks that move its input and output."""

import contextlib
import logging
import math
import re
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import trio
from trio_util import AsyncValue

from va.core.errors import LimitReached, VaError
from va.protocol.escapes import is_typed
from va.protocol.models import SHELL_TOOL
from va.protocol.terminal import DEFAULT_SIZE, SESSION_VARIABLE, Size
from va.pty_runtime.activity import Activity
from va.pty_runtime.child_input import ChildInput
from va.pty_runtime.jobs import Job, find_jobs, wait_for_any
from va.pty_runtime.output.answers import QueryAnswers
from va.pty_runtime.output.broadcast import Broadcast
from va.pty_runtime.output.floods import FloodScheduler
from va.pty_runtime.output.viewer import FRAME_BYTES, Viewer
from va.pty_runtime.process.pty import KILLED, PIECE_BYTES, Command, Exit, OpenPty, Pty
from va.pty_runtime.theme import DARK, Theme
from va.pty_runtime.wakeup import Wakeup

MAX_VIEWERS = 500
# After the child's exit a background job may hold the terminal, or flood it, for ever.
_DRAIN_SECONDS = 0.25
_DRAIN_BYTES = 256 * 1024
_REOPEN_SECONDS = 0.25
_REDRAW_SECONDS = 0.2
_RELOAD_SECONDS = 1.0  # for the viewer that had the size to come back
_FOCUS_REPORT = re.compile(rb"\x1b\[([IO])")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class SessionSpec:
    """What a session runs, and how it starts out."""

    command: Command
    tool: str = SHELL_TOOL
    name: str | None = None
    size: Size = DEFAULT_SIZE
    theme: Theme = DARK
    history_lines: int = 10_000
    project_path: str | None = None
    tmux_session: str | None = None
    profile_id: str | None = None
    profile_label: str | None = None
    model: str | None = None  # chosen by a switch of provider
    standing_in: str | None = None  # the fallback profile that took its last call
    launch_target: str | None = None
    hosted: bool = False  # its agent speaks ACP, and its terminal is a chat that va draws
    lines_at_report: int | None = None  # of a subagent: those entered when it last reported
    awaits_viewer: bool = False
    session_id: str | None = None  # of the earlier run that it continues


class Session:
    """A child in a PTY that the daemon owns, with its input, output and state."""

    def __init__(
        self,
        spec: SessionSpec,
        output: Broadcast,
        floods: FloodScheduler,
        on_change: Callable[[], None],
        on_title: Callable[[], None] = lambda: None,
    ) -> None:
        self.id = spec.session_id or str(uuid.uuid4())
        self.spec = spec
        self.name = spec.name
        self.theme = spec.theme
        self.created_at = int(time.time())
        self.pid = 0
        self.output = output
        self.input = ChildInput()
        self.activity = Activity(on_change, on_title)
        self.exit: AsyncValue[Exit | None] = AsyncValue(None)  # set after the last output
        self.jobs: list[Job] = []  # what runs on since the exit; once empty, it stays so
        self.gone = trio.Event()  # set when the child and its terminal are
        self.swept = trio.Event()  # set when its jobs are gone too
        self._on_change = on_change
        self._floods = floods
        self._answers = QueryAnswers(self.input.answer)
        self._by_recency: list[Viewer] = []  # the last one sets the size
        self._grid_held_until = -math.inf
        self._grid_held = Wakeup()
        self.new_output = Wakeup()
        self._scope = trio.CancelScope()
        self._pty: Pty | None = None

    def kill(self) -> None:
        self._scope.cancel()

    @property
    def was_killed(self) -> bool:
        return self._scope.cancel_called

    async def run(self, open_pty: OpenPty, task_status: trio.TaskStatus[None]) -> None:
        """Raises only if the child cannot start; a later failure ends this session alone."""
        command = self.spec.command
        if self.spec.tmux_session is None:  # a tmux server would hand it to unrelated panes
            command = command._replace(env={**command.env, SESSION_VARIABLE: self.id})
        if self.spec.awaits_viewer:
            self.output.expect_viewer()
        pty = None
        try:
            async with open_pty(command, self.output.size) as pty:
                self._pty, self.pid = pty, pty.pid
                task_status.started()
                with self._scope:
                    await self._serve(pty)
                    await self._drain(pty, _DRAIN_SECONDS)
                    await self._follow_jobs(pty)
                await self._drain(pty, 0)
        except Exception:
            if pty is None:
                raise
            logger.exception("session %s failed", self.id)
        finally:
            self._report((pty and pty.exit) or KILLED)
            self._set_jobs([])
            self.gone.set()
            self.swept.set()

    async def _follow_jobs(self, pty: Pty) -> None:
        """Report the exit, and last as long as whatever survives the hang-up."""
        pty.hang_up()
        self.jobs = await find_jobs(pty)
        self._report(pty.exit)
        self.gone.set()
        while self.jobs:
            await wait_for_any(pty, self.jobs)
            self._set_jobs(await find_jobs(pty))

    def _set_jobs(self, jobs: list[Job]) -> None:
        if jobs != self.jobs:
            self.jobs = jobs
            self._on_change()

    def _report(self, exit: Exit | None) -> None:
        if exit is not None and self.exit.value is None:
            self._pty = None
            self.exit.value = exit
            self.activity.end()
            self.output.end()

    async def _serve(self, pty: Pty) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._read, pty, name="reader")
            nursery.start_soon(self.input.deliver, pty, name="writer")
            nursery.start_soon(self._answers.step_in_when_late)
            nursery.start_soon(self._fall_back_after_holds)
            nursery.start_soon(self.activity.notice_quiet)
            nursery.start_soon(self.output.pack_when_quiet)
            nursery.start_soon(self.output.report_adjustments, self.input.answer)
            await pty.wait()
            nursery.cancel_scope.cancel()

    async def _read(self, pty: Pty) -> None:
        while True:
            room = await self.output.wait_for_room()
            if data := await pty.receive(room):
                start = trio.current_time()
                pieces = _burst(pty, data, room, self._floods.burst_deadline(start))
                if answers := await self.output.publish(pieces):
                    self._answers.offer(answers)
                self.activity.note_output(self.output.screen.signals)
                self.output.screen.signals.clear()
                self.new_output.notify()
                await self._floods.after_burst(self.id, start)
            else:
                # A child that closed its terminal may open /dev/tty again, and no event says so.
                await trio.sleep(_REOPEN_SECONDS)

    async def _drain(self, pty: Pty, seconds: float) -> None:
        limit = self.output.published + _DRAIN_BYTES
        with trio.move_on_after(seconds):
            while self.output.published < limit and (data := await pty.receive(FRAME_BYTES)):
                await self.output.publish([data], paced=False)
        # However late the deadline found us, what the child wrote is read.
        while self.output.published < limit and (data := pty.receive_nowait(FRAME_BYTES)):
            await self.output.publish([data], paced=False)

    @contextlib.contextmanager
    def attached(self, viewer: Viewer, *, focused: bool = True) -> Iterator[None]:
        if len(self.output.viewers) >= MAX_VIEWERS:
            raise LimitReached(f"this session already has {MAX_VIEWERS} viewers")
        if self.output.closed:
            raise VaError("Session not found")
        self._by_recency.insert(0, viewer)
        try:
            if viewer.size is not None and viewer.came_back and self._holds_grid:
                self._note_focus(viewer, focused)
                if viewer.size == self.output.size:
                    self._take_size_from(viewer)
            elif viewer.size is not None:
                self.resize(viewer, viewer.size, focused=focused)
            self.output.join(viewer)
            self._answers.join(viewer)
            try:
                yield
            finally:
                self._answers.leave(viewer)
                self.output.leave(viewer)
        finally:
            self._by_recency.remove(viewer)
            if not self._holds_grid and self._wanted_size() != self.output.size:
                self.hold_grid(_RELOAD_SECONDS)

    def hold_grid(self, seconds: float) -> None:
        """For so long only people change the size, not viewers that go and come back.

        A program may draw nothing for a size that changes back, so what was cut off stays lost.
        """
        self._grid_held_until = trio.current_time() + seconds
        self._grid_held.notify()

    @property
    def _holds_grid(self) -> bool:
        return trio.current_time() < self._grid_held_until

    async def _fall_back_after_holds(self) -> None:
        while True:
            while self._holds_grid:
                await trio.sleep_until(self._grid_held_until)
            self._fall_back()
            await self._grid_held.wait()

    def resize(self, viewer: Viewer, size: Size, *, focused: bool) -> None:
        first, viewer.size, drawn_for = viewer.size is None, size, self.output.size
        self._note_focus(viewer, focused)
        if focused:
            self._take_size_from(viewer)
        elif not any(other.size for other in self._by_recency if other is not viewer):
            self._fall_back()
        # A plain viewer cannot say its size before its snapshot, and is not told the grid.
        is_drawn = self.output.published and not viewer.stale
        if first and not viewer.acknowledges and is_drawn and self.output.size != drawn_for:
            viewer.request_redraw()

    async def ask_for_redraw(self) -> None:
        """Narrows the child's window for a moment. Most programs ignore a bare SIGWINCH."""
        if pty := self._pty:
            pty.resize(Size(self.output.size.cols - 1, self.output.size.rows))
            try:
                await trio.sleep(_REDRAW_SECONDS)
            finally:
                pty.resize(self.output.size)

    def admit_input(self, viewer: Viewer, data: bytes) -> bytes:
        """What of a viewer's input should reach the child. A key press takes over the size."""
        data = self._answers.without_repeats(viewer, data)
        if not is_typed(data):
            self.activity.expect_echo()
            if focus := _FOCUS_REPORT.findall(data):
                self._note_focus(viewer, focus[-1] == b"I")
            return data
        viewer.focused, viewer.came_back = True, False
        if viewer.size is not None:
            self._take_size_from(viewer)
        self.activity.note_keys(data)
        return data

    def _note_focus(self, viewer: Viewer, focused: bool) -> None:
        viewer.focused = focused
        viewer.came_back &= focused  # once it has lost the focus, only a person gives it back
        if focused and self.activity.observer and not viewer.came_back:
            self.activity.observer.seen()

    def set_theme(self, theme: Theme) -> None:
        if theme is not self.theme:
            self.theme = theme
            self.activity.expect_echo()
            if self.exit.value is None:
                self.output.set_theme(theme)

    def _take_size_from(self, viewer: Viewer) -> None:
        self._by_recency.remove(viewer)
        self._by_recency.append(viewer)
        self._apply_size()

    def _fall_back(self) -> None:
        if not (self._holds_grid or self.output.is_paused):
            self._apply_size()

    def _wanted_size(self) -> Size:
        sizes = (viewer.size for viewer in reversed(self._by_recency) if viewer.size)
        return next(sizes, self.output.size)

    def _apply_size(self) -> None:
        size = self._wanted_size()
        if size != self.output.size and self._pty is not None:
            self.output.resize(size)
            self._pty.resize(size)
            self.activity.expect_echo()
            self.new_output.notify()


def _burst(pty: Pty, piece: bytes, room: int, deadline: float) -> Iterator[bytes]:
    """`piece` and those that follow it at once, up to `room` bytes.

    A PTY buffers little more than one piece. Reading each only when the last has been handled
    lets the child write meanwhile.
    """
    while piece:
        yield piece
        room -= len(piece)
        if len(piece) < PIECE_BYTES or trio.current_time() > deadline:
            break
        piece = pty.receive_nowait(room)
