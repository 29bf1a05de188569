"""`/va/ws/sessions`: the list of sessions, now and after each change."""

import trio

from va.protocol.models import SessionInfo
from va.pty_runtime.manager import SessionManager
from va.server.transport import websocket
from va.server.transport.asgi import Scope, Send, query
from va.sessions.describe import describe_session

_BATCH_SECONDS = 0.05


async def serve(sessions: SessionManager, scope: Scope, send: Send) -> None:
    async with websocket.accept_client(scope, send) as socket, trio.open_nursery() as nursery:
        nursery.start_soon(_push, sessions, socket, query(scope, "changes") in ("1", "true"))
        while await socket.receive() is not None:
            await socket.send_json({"type": "pong"})  # lets the page tell quiet from dead
        nursery.cancel_scope.cancel()


async def _push(sessions: SessionManager, socket: websocket.WebSocket, only_changes: bool) -> None:
    """Agents animate their titles, so the whole list each time would fill a phone's link."""
    sent: dict[str, SessionInfo] | None = None
    while True:
        seen = sessions.changes.value
        now = {session.id: describe_session(session) for session in sessions}
        if not only_changes or sent is None or list(now) != list(sent):
            await socket.send_json(list(now.values()))
        elif changed := [session for key, session in now.items() if session != sent[key]]:
            await socket.send_json({"type": "changed", "sessions": changed})
        sent = now
        await trio.sleep(_BATCH_SECONDS)
        await sessions.changes.wait_value(seen.__ne__)
