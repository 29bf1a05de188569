"""The routes for the bridge: its recent calls, its usage, and which provider serves a launch."""

from pydantic import ConfigDict, Field
from quart import Blueprint, request
from trio.to_thread import run_sync

from va.core.errors import VaError
from va.core.schema import Schema
from va.launch.switching import running_native_launches, switch_provider
from va.protocol.providers import (
    BridgeCallInfo,
    NativeLaunchInfo,
    RestingProfile,
    SwitchedLaunch,
    UsageReport,
)
from va.providers.keys import grant_of
from va.providers.profile import Line
from va.server.routes.body import request_body
from va.server.routes.sessions import find_session
from va.server.services import Services
from va.sessions.provider import session_of_launch, switch_session


class _Switch(Schema):
    model_config = ConfigDict(extra="forbid")

    profile_id: str
    model: Line | None = Field(default=None, max_length=256)


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("bridge", __name__)
    sessions = services.sessions

    @routes.get("/bridge/log")
    async def log() -> list[BridgeCallInfo]:
        limit = request.args.get("limit", "50")
        if not (limit.isdecimal() and len(limit) < 10 and int(limit) > 0):
            raise VaError("the limit should be a positive whole number")
        launch = request.args.get("launch", "")
        return services.bridge.recent_calls(int(limit), launch)

    @routes.get("/bridge/resting")
    async def resting() -> list[RestingProfile]:
        return services.bridge.resting()

    @routes.get("/usage")
    async def usage() -> UsageReport:
        await services.bridge.store_usage()
        asked = request.args.get("since", "30d"), request.args.get("by", "day")
        return await run_sync(_usage_report, *asked)

    @routes.get("/bridge/launches")
    async def launches() -> list[NativeLaunchInfo]:
        return await run_sync(running_native_launches)

    @routes.put("/sessions/<session_id>/provider")
    async def switch(session_id: str) -> SwitchedLaunch:
        to = await request_body(_Switch)
        session = find_session(sessions, session_id)
        return await switch_session(sessions, session, to.profile_id, to.model)

    @routes.put("/bridge/launches/<launch_id>/provider")
    async def switch_launch(launch_id: str) -> SwitchedLaunch:
        to = await request_body(_Switch)
        launch_id = (await run_sync(grant_of, launch_id)).launch_id
        if session := session_of_launch(sessions, launch_id):
            return await switch_session(sessions, session, to.profile_id, to.model)
        return await run_sync(switch_provider, launch_id, to.profile_id, to.model)

    return routes


def _usage_report(since: str, by: str) -> UsageReport:
    from va.bridge.usage.report import report  # an idle daemon has loaded none of the bridge

    return report(since, by)
