"""The routes for worktrees, and for reviewing and merging a session's work."""

from quart import Blueprint, request

from va.core.errors import VaError
from va.core.schema import Schema
from va.protocol.worktrees import ChangesReply, MergeReply, WorktreeInfo
from va.server.routes.body import query_flag, request_body
from va.server.routes.sessions import find_session
from va.server.services import Services
from va.sessions.worktrees.merging import MergeRequest
from va.sessions.worktrees.review import changes_in_worktree
from va.sessions.worktrees.tally import note_changes, recount


class _Chosen(Schema):
    names: list[str] | None = None
    discard_ignored: bool = False
    end_sessions: bool = False


def _as_asked(changes: ChangesReply) -> ChangesReply:
    if request.args.get("known") == changes["version"]:
        return {**changes, "files": []}
    if query_flag("stat"):
        return {**changes, "files": [{**file, "hunks": ""} for file in changes["files"]]}
    return changes


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("worktrees", __name__)
    sessions, worktrees = services.sessions, services.worktrees

    @routes.get("/worktrees")
    async def list_worktrees() -> list[WorktreeInfo]:
        return await worktrees.describe_all()

    @routes.post("/worktrees/remove")
    async def remove_worktrees() -> list[WorktreeInfo]:
        chosen = await request_body(_Chosen)
        if chosen.names is None and (chosen.discard_ignored or chosen.end_sessions):
            raise VaError("to discard ignored files or end sessions, name the worktrees")
        return await worktrees.remove_named(
            chosen.names, ignored_too=chosen.discard_ignored, end_sessions=chosen.end_sessions
        )

    @routes.get("/worktrees/<name>/diff")
    async def diff_worktree(name: str) -> ChangesReply:
        return _as_asked(await changes_in_worktree(await worktrees.named(name)))

    @routes.post("/worktrees/<name>/merge")
    async def merge_worktree(name: str) -> MergeReply:
        wanted = await request_body(MergeRequest)
        return await worktrees.merge(await worktrees.named(name), wanted)

    @routes.get("/sessions/<session_id>/diff")
    async def diff_session(session_id: str) -> ChangesReply:
        session = find_session(sessions, session_id)
        changes = await worktrees.changes_of(session)
        note_changes(sessions, session, changes)
        return _as_asked(changes)

    @routes.post("/sessions/<session_id>/merge")
    async def merge_session(session_id: str) -> MergeReply:
        wanted = await request_body(MergeRequest)
        session = find_session(sessions, session_id)
        if not (worktree := await worktrees.of_session(session)):
            raise VaError("that session is in no worktree of va's, so there is nothing to merge")
        reply = await worktrees.merge(worktree, wanted)
        await recount(sessions, session, worktree.git)
        return reply

    return routes
