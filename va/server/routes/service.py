"""The REST routes about the daemon itself."""

import os
import sys

import trio
from quart import Blueprint, Response, abort, request

from va import __version__
from va.core.errors import VaError
from va.core.grants import Grant
from va.core.installed import running_fingerprint
from va.core.paths import data_dir
from va.core.registry import all_agents, find_agent
from va.core.settings import settings_path
from va.launch.executables import is_installed
from va.protocol.address import SERVICE_NAME
from va.protocol.launch import AgentInfo, AgentList
from va.protocol.models import Acknowledged, Health, ServiceInfo, SignedIn, Stopping, TicketReply
from va.server.page import WEB_DIST
from va.server.services import Services
from va.server.transport.asgi import offered_token

_HELD_TOKEN = "Va-Held-Token"


def _bearer() -> str:
    return offered_token(dict(request.scope)) or ""


def caller_grant(services: Services) -> Grant:
    """The grant that the current request was let in by."""
    return services.credentials.grant_for(_bearer()) or abort(401)


def _agent_id(name: str) -> str:
    try:
        return find_agent(name).id
    except VaError:  # VibeAround, which shares the settings, may know agents that va does not
        return name


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("service", __name__)

    @routes.get("/service/health")
    async def health() -> Health:
        if "rewrite_auth" in request.args:  # asked by a command that has lost its token
            await trio.to_thread.run_sync(services.credentials.publish, services.port)
        return {"ok": True, "service": SERVICE_NAME, "version": __version__}

    @routes.get("/service/info")
    async def info() -> ServiceInfo:
        return {
            "service": SERVICE_NAME,
            "version": __version__,
            "port": services.port,
            "mode": "server",
            "auth_mode": "token",
            "data_dir": str(data_dir()),
            "settings_path": str(settings_path()),
            "web_dist_path": str(WEB_DIST),
            "pid": os.getpid(),
            "tasks": trio.lowlevel.current_statistics().tasks_living,
            "objects": sys.getallocatedblocks(),
            "warnings": [
                *services.carrier.warnings,
                *filter(None, [services.login_environment.warning]),
            ],
            "code": running_fingerprint(),
        }

    @routes.post("/service/stop")
    async def stop() -> Stopping:
        services.stop()
        return {"pid": os.getpid()}

    @routes.post("/settings/reload")
    async def reload_settings() -> Acknowledged:
        await trio.to_thread.run_sync(services.settings.reload)
        return {"ok": True}

    @routes.post("/auth/ticket")
    async def issue_ticket() -> TicketReply:
        return {"ticket": services.credentials.issue_ticket(caller_grant(services))}

    @routes.post("/auth/sign-in")
    async def sign_in() -> SignedIn | Response:
        ticket, held = _bearer(), request.headers.get(_HELD_TOKEN, "")
        token = await services.credentials.pair(ticket, held, request.user_agent.string)
        token = token or services.credentials.sign_in(ticket, held)
        return {"token": token} if token else Response("", 401)

    @routes.post("/auth/sign-out")
    async def sign_out() -> Acknowledged | Response:
        if services.credentials.sign_out(_bearer()) or await services.credentials.unpair(_bearer()):
            return {"ok": True}
        if services.credentials.is_owner(_bearer()):
            raise VaError("only a browser signs out; the owner token lasts until `va stop`")
        return Response("", 401)

    @routes.get("/agents")
    async def agents() -> AgentList:
        settings = services.settings.current
        path = (await services.login_environment.variables()).get("PATH", os.defpath)

        def describe() -> list[AgentInfo]:
            enabled = settings.enabled_agents
            return [
                {
                    "id": agent.id,
                    "name": agent.name,
                    "description": agent.description,
                    "desktop_only": not agent.command,
                    "can_be_hosted": agent.acp is not None and os.name != "nt",
                    "installed": bool(agent.command) and is_installed(agent, settings, path),
                }
                for agent in all_agents()
                if enabled is None or agent.id in map(_agent_id, enabled)
            ]

        listed = await trio.to_thread.run_sync(describe)
        return {"agents": listed, "default_agent": _agent_id(settings.default_agent)}

    return routes
