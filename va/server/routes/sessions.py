"""The REST routes for sessions."""

import re
import uuid

import msgspec
import trio
from pydantic import ConfigDict, Field
from quart import Blueprint, Response, request

from va.core.errors import Conflict, VaError
from va.core.schema import Schema
from va.protocol.models import (
    AgentOption,
    InputTaken,
    ScreenText,
    SessionDirectory,
    SessionInfo,
    ThemeName,
    TmuxSessions,
)
from va.protocol.questions import Answers
from va.protocol.states import StateExplanation
from va.pty_runtime import tmux
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.session import Session
from va.pty_runtime.theme import THEMES
from va.server.routes.body import query_flag, request_body, request_bytes
from va.server.services import Services
from va.sessions.answering import answer_question
from va.sessions.cancelling import cancel_turn
from va.sessions.describe import describe_session
from va.sessions.explain import explain_state
from va.sessions.places import current_directory, refresh_places
from va.sessions.request import SessionName, SessionRequest
from va.sessions.waiting import wait_for_state


class _Changes(Schema):
    model_config = ConfigDict(extra="forbid")

    name: SessionName | None = None
    theme: ThemeName | None = None
    position: int | None = Field(default=None, ge=0)


class _Restart(Schema):
    answers: Answers = {}


class _Answer(Schema):
    question_id: str
    option: int


def find_session(sessions: SessionManager, session_id: str | None) -> Session:
    try:
        return sessions.get(str(uuid.UUID(session_id or "")))
    except ValueError:
        raise VaError("Missing or invalid session_id") from None


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("sessions", __name__)
    sessions = services.sessions

    @routes.get("/sessions")
    async def list_sessions() -> list[SessionInfo]:
        await refresh_places(sessions)
        return [describe_session(session) for session in sessions]

    @routes.post("/sessions")
    async def create() -> SessionInfo:
        wanted = await request_body(SessionRequest)
        if wanted.worktree:
            session, notes = await services.worktrees.start_session(
                wanted, query_flag("await_viewer")
            )
            return {**describe_session(session), "notes": notes}
        return describe_session(
            await services.starter.start_or_find(wanted, awaits_viewer=query_flag("await_viewer"))
        )

    @routes.get("/sessions/<session_id>")
    async def show(session_id: str) -> SessionInfo:
        session = find_session(sessions, session_id)
        if awaited := request.args.get("wait"):
            return await wait_for_state(session, awaited.split(","))
        return describe_session(session)

    @routes.patch("/sessions/<session_id>")
    async def change(session_id: str) -> SessionInfo:
        changes = await request_body(_Changes)
        session = find_session(sessions, session_id)
        if "name" in changes.model_fields_set:
            sessions.rename(session, changes.name)
        if changes.theme is not None:
            sessions.set_theme(session, THEMES[changes.theme])
        if changes.position is not None:
            sessions.move(session, changes.position)
        return describe_session(session)

    @routes.post("/sessions/<session_id>/seen")
    async def mark_seen(session_id: str) -> SessionInfo:
        session = find_session(sessions, session_id)
        session.activity.seen()
        return describe_session(session)

    @routes.get("/sessions/<session_id>/explain")
    async def explain(session_id: str) -> StateExplanation:
        return await explain_state(find_session(sessions, session_id))

    @routes.post("/sessions/<session_id>/answer")
    async def answer(session_id: str) -> AgentOption:
        chosen = await request_body(_Answer)
        session = find_session(sessions, session_id)
        return await answer_question(session, chosen.question_id, chosen.option)

    @routes.post("/sessions/<session_id>/cancel")
    async def cancel(session_id: str) -> SessionInfo:
        session = find_session(sessions, session_id)
        await cancel_turn(session)
        return describe_session(session)

    @routes.post("/sessions/<session_id>/restart")
    async def restart(session_id: str) -> SessionInfo:
        answers = (await request_body(_Restart)).answers
        old = find_session(sessions, session_id)
        return describe_session(await services.starter.restart(old, answers))

    @routes.delete("/sessions/<session_id>")
    @routes.delete("/pty/<session_id>")
    async def kill(session_id: str) -> str:
        session = find_session(sessions, session_id)
        jobs = "".join(f", and its job {job.pid}" for job in session.jobs)
        await sessions.remove(session)
        return f"Session {session.id} killed{jobs}"

    @routes.post("/sessions/<session_id>/input")
    async def type_into(session_id: str) -> InputTaken:
        data = await request_bytes()
        session = find_session(sessions, session_id)
        if query_flag("key") and await session.output.read(lambda s: s.wants_application_keys()):
            data = re.sub(rb"\A\x1b\[(?=[A-DHF]\Z)", b"\x1bO", data)
        session.activity.note_keys(data)
        if session.exit.value is not None or not await session.input.write(data):
            raise Conflict("the session has exited")
        return {"bytes": len(data)}

    @routes.get("/sessions/<session_id>/text")
    async def read(session_id: str) -> ScreenText | Response:
        output = find_session(sessions, session_id).output
        if query_flag("styled"):
            return {"text": await output.read(lambda screen: screen.styled_text())}
        history, as_written = query_flag("history"), query_flag("as_written")
        text = await output.read(lambda screen: screen.text(history=history, as_written=as_written))
        if history:  # reading has unpacked it
            await output.compress()
        # Quart's encoder would hold up every terminal for a long history that is not ASCII.
        return Response(msgspec.json.encode(ScreenText(text=text)), mimetype="application/json")

    @routes.get("/sessions/<session_id>/directory")
    async def directory(session_id: str) -> SessionDirectory:
        session = find_session(sessions, session_id)
        return {"path": await trio.to_thread.run_sync(current_directory, session)}

    @routes.get("/tmux/sessions")
    async def list_tmux() -> TmuxSessions:
        names = await tmux.list_sessions(await services.login_environment.variables())
        return {"available": names is not None, "sessions": names or []}

    return routes
