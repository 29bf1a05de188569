"""The routes for agents' own conversations: listing, archiving and pickup."""

import trio
from quart import Blueprint, request

from va.conversations.archive import set_archived
from va.conversations.listing import Query, list_conversations, store_of
from va.core.schema import Schema, Text
from va.protocol.conversations import ConversationInfo, PickupReply
from va.server.routes.body import request_body
from va.server.services import Services
from va.sessions.describe import describe_session
from va.sessions.pickup import PickupRequest


class _InWorkspace(Schema):
    workspace_path: Text | None = None


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("conversations", __name__)
    one_scan = trio.CapacityLimiter(1)

    async def listing(query: Query) -> list[ConversationInfo]:
        env = await services.login_environment.variables()
        running = [session.id for session in services.sessions if session.exit.value is None]
        return await trio.to_thread.run_sync(
            list_conversations, env, query, running, limiter=one_scan, abandon_on_cancel=True
        )

    @routes.post("/launch-sessions")
    async def of_all() -> list[ConversationInfo]:
        return await listing(await request_body(Query))

    @routes.get("/agents/<agent>/launch-sessions")
    async def of_one(agent: str) -> list[ConversationInfo]:
        workspaces = list(filter(None, request.args.getlist("workspace_path")))
        fields = {**request.args.to_dict(), "agent_ids": [agent], "workspace_paths": workspaces}
        return await listing(Query.parse(fields, "the query"))

    @routes.post(
        "/agents/<agent>/launch-sessions/<conversation_id>/<any(archive, unarchive):action>"
    )
    async def archive(agent: str, conversation_id: str, action: str) -> tuple[str, int]:
        workspace = (await request_body(_InWorkspace)).workspace_path
        env = await services.login_environment.variables()
        await trio.to_thread.run_sync(
            set_archived, env, store_of(agent), conversation_id, workspace, action == "archive"
        )
        return "", 204

    @routes.post("/pickup")
    async def pickup() -> PickupReply:
        asked = await request_body(PickupRequest)
        with services.handovers.redeeming(asked.code) as handover:
            profile_id, args, session = await services.starter.pick_up(handover, asked)
        return {
            "agent_id": handover.agent_id,
            "session_id": handover.conversation_id,
            "title": handover.title,
            "workspace": handover.workspace,
            "env": handover.env,
            "args": args,
            "profile_id": profile_id,
            "session": describe_session(session) if session else None,
        }

    return routes
