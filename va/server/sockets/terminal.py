"""`/va/ws`: one viewer of one session, as a sender and a receiver."""

import contextlib
from collections.abc import Callable

import trio

from va.core.errors import VaError
from va.protocol.frames import ViewerFrame
from va.protocol.terminal import Size
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.output.broadcast import Snapshot
from va.pty_runtime.output.viewer import FRAME_BYTES, Item, Viewer
from va.pty_runtime.session import Session
from va.server import messages
from va.server.routes.sessions import find_session
from va.server.sockets.lateness import Lateness
from va.server.transport import websocket
from va.server.transport.asgi import Scope, Send, query
from va.sessions.describe import run_state

_POLICY_VIOLATION = 1008
_CATCH_UP_SECONDS = 1.0
_LONG_HISTORY_BYTES = 64 * 1024


async def serve(sessions: SessionManager, scope: Scope, send: Send) -> None:
    async with websocket.accept_client(scope, send) as socket:
        try:
            session = find_session(sessions, query(scope, "session_id"))
            given = {name: query(scope, name) for name in messages.AttachQuery.model_fields}
            options = messages.AttachQuery.parse({k: v for k, v in given.items() if v}, "attach")
            if sessions.would_loop(session, options.inside):
                raise VaError("this terminal is inside that session, which would show itself")
            size = Size(options.cols, options.rows) if options.cols and options.rows else None
            viewer = Viewer(
                acknowledges=socket.is_v2,
                size=size,
                inside=options.inside,
                every_byte=options.every_byte,
                keyframes=options.keyframes and socket.is_v2,
            )
            if socket.is_v2:
                viewer.deflates, viewer.screen_first = options.deflate, options.screen_first
            viewer.came_back = options.again or options.resume is not None
            viewer.answers_queries |= size is not None and not session.output.knows_cursor
            with contextlib.ExitStack() as attachment:
                attachment.enter_context(session.attached(viewer, focused=options.focused))
                await _Link(socket, session, viewer, attachment.close).run(options.resume)
        except VaError as error:
            if socket.is_v2:
                await socket.send_json({"type": "error", "message": str(error)})
            else:
                await socket.send(str(error))
            await socket.close(_POLICY_VIOLATION, str(error))
        else:
            await socket.close()


class _Link:
    def __init__(
        self,
        socket: websocket.WebSocket,
        session: Session,
        viewer: Viewer,
        detach: Callable[[], None],
    ) -> None:
        self._socket, self._session, self._viewer = socket, session, viewer
        self._output = session.output
        self._detach = detach
        self._sending = trio.CancelScope()
        self._lateness = Lateness()
        self._streaming = trio.Event()  # set once its first snapshot is drawn
        self._paced_by_tcp = not socket.is_v2
        socket.connection.on_progress = self._note_tcp_progress
        self._caught_up = trio.Event()  # with the last output before a restart
        socket.before_restart = self._catch_up

    async def run(self, resume: str | None) -> None:
        fault = None
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._send_until_exit, resume, nursery.cancel_scope)
            try:
                while (message := await self._socket.receive()) is not None:
                    await self._handle(message)
            except VaError as error:
                fault = error
            nursery.cancel_scope.cancel()
        if fault is not None:
            raise fault

    async def _send_until_exit(self, resume: str | None, scope: trio.CancelScope) -> None:
        with self._sending:
            await self._send_start(resume)
            while await self._send_next():
                pass
            if self._session.exit.value is not None:
                await self._socket.send_json(run_state(self._session))
                scope.cancel()
                return
            if self._socket.is_v2:
                self._output.returning.value += 1
                await self._socket.send_json({"type": "restarting", "resume": self._position()})
            self._caught_up.set()

    async def _catch_up(self) -> None:
        with trio.move_on_after(0 if self._viewer.hidden else _CATCH_UP_SECONDS):
            await self._caught_up.wait()

    def _position(self) -> str:
        return f"{self._session.pid}-{self._output.published}"

    async def _send_start(self, resume: str | None) -> None:
        output = self._output
        if resume and output.returning.value:
            output.returning.value -= 1
        if self._socket.is_v2 and resume == self._position():
            size = output.size
            output.resume(self._viewer)
            self._streaming.set()
            await self._socket.send_json({"type": "resumed"})
            await self._send_item(size)
        else:
            if self._viewer.screen_first and output.published > _LONG_HISTORY_BYTES:
                await self._send_snapshot(await output.snapshot(self._viewer, history=False))
            snapshot = await output.snapshot(self._viewer, history=True)
            self._streaming.set()
            if self._socket.is_v2 or not snapshot.is_blank:
                await self._send_snapshot(snapshot)
        if self._session.exit.value is None:
            await self._socket.send_json(run_state(self._session))

    async def _send_next(self) -> bool:
        if self._paced_by_tcp:
            self._output.confirm(self._viewer, self._viewer.sent)
        item = await self._output.next_for(self._viewer)
        if isinstance(item, Snapshot):
            await self._send_snapshot(item)
        elif item is not None:
            await self._send_item(item)
        return item is not None

    async def _send_item(self, item: Item) -> None:
        if isinstance(item, bytes):
            await self._socket.send(item)
        elif self._socket.is_v2:
            await self._socket.send_json({"type": "size", "cols": item.cols, "rows": item.rows})

    async def _send_snapshot(self, snapshot: Snapshot) -> None:
        for item in snapshot.backlog:
            await self._send_item(item)
        data = snapshot.data
        if self._socket.is_v2:
            await self._socket.send_json(
                {
                    "type": "snapshot",
                    "cols": snapshot.size.cols,
                    "rows": snapshot.size.rows,
                    "bytes": len(data),
                    "history": snapshot.history,
                    "history_lines": self._session.spec.history_lines,
                    "largest": {"cols": snapshot.largest.cols, "rows": snapshot.largest.rows},
                    "answer_cursor": self._viewer.answers_queries,
                    "keyframe": self._viewer.missed_nothing,
                }
            )
            for start in range(0, len(data), FRAME_BYTES):
                await self._socket.send(data[start : start + FRAME_BYTES])
        else:
            await self._socket.send(data)

    def _note_tcp_progress(self) -> None:
        if self._paced_by_tcp:
            self._viewer.note_progress()

    async def _handle(self, message: bytes | str) -> None:
        if isinstance(message, bytes):
            if not (late := self._lateness.is_late(len(message))):
                await self._type(message)
                self._lateness.note_taken()
            if self._lateness.is_timed and not self._sending.cancel_called:
                await self._socket.send_json({"type": "receipt", "late": late})
        elif self._socket.is_v2 or messages.is_plain_resize(message):
            await self._obey(messages.parse_control(message))
        else:
            await self._type(message.encode())

    async def _obey(self, control: ViewerFrame) -> None:
        viewer = self._viewer
        if self._sending.cancel_called:
            return
        if control["type"] == "ack":
            if control["bytes"] > viewer.sent:
                raise VaError(f"ack of {control['bytes']} bytes, but only {viewer.sent} were sent")
            self._output.confirm(viewer, control["bytes"])
        elif control["type"] == "resize":
            await self._output.catch_up()
            self._session.resize(
                viewer, Size(control["cols"], control["rows"]), focused=control.get("focused", True)
            )
        elif control["type"] == "visibility":
            self._output.set_hidden(viewer, control["hidden"])
        elif control["type"] == "clock":
            self._lateness.note_clock(control["ms"] / 1000)
        elif control["type"] == "resync":
            self._output.request_snapshot(viewer, history=control.get("history", True))
        else:
            await self._socket.send_json({"type": "pong"})

    async def _type(self, data: bytes) -> None:
        if not self._streaming.is_set():  # so that its echo comes after the snapshot
            await self._streaming.wait()
        if not self._sending.cancel_called:
            data = self._session.admit_input(self._viewer, data)
        if self._session.input.offer(data):
            return
        # Acks queue up behind this input, and the child may take no more of it until its output
        # has been read. So TCP sets the pace for now.
        self._paced_by_tcp = True
        self._output.confirm(self._viewer, self._viewer.sent)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._detach_when_gone)
            await self._session.input.write(data)
            nursery.cancel_scope.cancel()
        self._paced_by_tcp = not self._socket.is_v2

    async def _detach_when_gone(self) -> None:
        """Stop counting a departed peer as a viewer, while its last input is still written."""
        await self._socket.wait_until_gone()
        self._sending.cancel()
        self._detach()
