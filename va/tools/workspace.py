"""The tool that adds a workspace."""

import trio
from pydantic import Field

from va.core.schema import Schema, Text
from va.core.workspaces import add_workspace
from va.tools.directory import absolute
from va.tools.tool import Call, tool


class RegisterWorkspace(Schema):
    """The arguments of `register_workspace`."""

    cwd: Text = Field(min_length=1, description="The absolute path of the project's directory.")


@tool
async def register_workspace(call: Call, arguments: RegisterWorkspace) -> str:
    """Add an existing directory to va's list of workspaces. Repeating it changes nothing."""

    def register() -> str:
        added = add_workspace(absolute(call, arguments.cwd))
        call.settings.reload()
        return f"{added} is a registered workspace."

    return await trio.to_thread.run_sync(register)
