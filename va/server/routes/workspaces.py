"""The REST routes for workspaces. Each answers with the list as it then stands."""

import functools
from collections.abc import Callable
from pathlib import Path

import trio
from pydantic import Field
from quart import Blueprint

from va.core import workspaces
from va.core.schema import Schema, Text
from va.protocol.launch import WorkspaceInfo, WorkspaceList
from va.server.routes.body import request_body
from va.server.services import Services


class _ByPath(Schema):
    path: Text = Field(min_length=1)


class _ByName(Schema):
    name: str


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("workspaces", __name__)

    @routes.get("/workspaces")
    async def listing() -> WorkspaceList:
        settings = services.settings.current
        default, builtin = workspaces.default_workspace(settings), workspaces.builtin_workspace()
        listed: list[WorkspaceInfo] = [
            {"path": str(path), "is_default": path == default, "is_builtin": path == builtin}
            for path in workspaces.all_workspaces(settings)
        ]
        return {"workspaces": listed, "default_workspace": str(default)}

    async def change(edit: Callable[[str], Path], argument: str) -> WorkspaceList:
        path = await trio.to_thread.run_sync(edit, argument)
        await trio.to_thread.run_sync(services.settings.reload)
        return {"path": str(path), **await listing()}

    @routes.post("/workspaces")
    async def add() -> WorkspaceList:
        return await change(workspaces.add_workspace, (await request_body(_ByPath)).path)

    @routes.post("/workspaces/remove")
    async def remove() -> WorkspaceList:
        return await change(workspaces.remove_workspace, (await request_body(_ByPath)).path)

    @routes.put("/workspaces/default")
    async def set_default() -> WorkspaceList:
        edit = functools.partial(workspaces.add_workspace, make_default=True)
        return await change(edit, (await request_body(_ByPath)).path)

    @routes.post("/workspaces/create")
    async def create() -> WorkspaceList:
        return await change(workspaces.create_workspace, (await request_body(_ByName)).name)

    return routes
