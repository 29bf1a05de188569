"""The routes for sessions that an earlier run of the daemon left open."""

from quart import Blueprint

from va.core.schema import Schema
from va.protocol.restore import ClosedSession, Forgotten, RestoreReply
from va.server.routes.body import request_body
from va.server.services import Services
from va.sessions.restore import RestoreRequest


class _Chosen(Schema):
    ids: list[str] | None = None


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("closed_sessions", __name__)
    restore_list = services.restore_list

    @routes.get("/closed-sessions")
    async def closed() -> list[ClosedSession]:
        return await restore_list.describe()

    @routes.post("/closed-sessions/restore")
    async def restore() -> RestoreReply:
        return await restore_list.reopen(await request_body(RestoreRequest))

    @routes.post("/closed-sessions/forget")
    async def forget() -> Forgotten:
        return {"forgotten": await restore_list.forget((await request_body(_Chosen)).ids)}

    return routes
