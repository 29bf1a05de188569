"""`/va/ws/sessions`: the whole list of sessions, now and after each change."""

import trio

from va.pty_runtime.manager import SessionManager
from va.server import websocket
from va.server.asgi import Receive, Scope, Send
from va.server.messages import describe_session

_BATCH_SECONDS = 0.05


async def serve(sessions: SessionManager, scope: Scope, receive: Receive, send: Send) -> None:
    async with websocket.accept(scope, receive, send) as socket, trio.open_nursery() as nursery:
        nursery.start_soon(_push, sessions, socket)
        while await socket.receive() is not None:
            await socket.send_json({"type": "pong"})  # lets the page tell quiet from dead
        nursery.cancel_scope.cancel()


async def _push(sessions: SessionManager, socket: websocket.WebSocket) -> None:
    while True:
        seen = sessions.changes.value
        await socket.send_json([describe_session(session) for session in sessions])
        await trio.sleep(_BATCH_SECONDS)
        await sessions.changes.wait_value(seen.__ne__)
