"""The REST routes for sessions."""

import uuid
from typing import Any

from quart import Blueprint, request

from va.errors import Conflict, VaError
from va.pty_runtime import tmux
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.server.messages import describe_session
from va.server.rest import request_body
from va.server.services import Services
from va.server.session_plan import SessionRequest
from va.server.session_start import start_session


def find_session(sessions: SessionManager, session_id: str | None) -> Session:
    try:
        return sessions.get(str(uuid.UUID(session_id or "")))
    except ValueError:
        raise VaError("Missing or invalid session_id") from None


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("sessions", __name__)
    sessions = services.sessions

    @routes.get("/sessions")
    async def list_sessions() -> list[dict[str, Any]]:
        return [describe_session(session) for session in sessions]

    @routes.post("/sessions")
    async def create() -> dict[str, Any]:
        return describe_session(await start_session(services, await request_body(SessionRequest)))

    @routes.get("/sessions/<session_id>")
    async def show(session_id: str) -> dict[str, Any]:
        session = find_session(sessions, session_id)
        if request.args.get("wait") == "exit":
            await session.exit.wait_value(lambda exit: exit is not None)
        return describe_session(session)

    @routes.delete("/sessions/<session_id>")
    @routes.delete("/pty/<session_id>")
    async def kill(session_id: str) -> str:
        session = find_session(sessions, session_id)
        await sessions.remove(session)
        return f"Session {session.id} killed"

    @routes.post("/sessions/<session_id>/input")
    async def type_into(session_id: str) -> dict[str, Any]:
        data = await request.get_data(as_text=False)
        assert isinstance(data, bytes)
        session = find_session(sessions, session_id)
        if session.exit.value is not None or not await session.input.write(data):
            raise Conflict("the session has exited")
        return {"bytes": len(data)}

    @routes.get("/sessions/<session_id>/text")
    async def read(session_id: str) -> dict[str, Any]:
        screen = find_session(sessions, session_id).output.screen
        return {"text": screen.text(history=request.args.get("history") in ("1", "true"))}

    @routes.get("/tmux/sessions")
    async def list_tmux() -> dict[str, Any]:
        names = await tmux.list_sessions(await services.login_environment.variables())
        return {"available": names is not None, "sessions": names or []}

    return routes
