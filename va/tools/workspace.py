import os

import trio
from pydantic import Field

from va.errors import VaError
from va.schema import Schema
from va.tools.tool import Call, tool
from va.workspaces import add_workspace


class RegisterWorkspace(Schema):
    cwd: str = Field(min_length=1, description="The absolute path of the project's directory.")


@tool
async def register_workspace(call: Call, arguments: RegisterWorkspace) -> str:
    """Add an existing directory to va's list of workspaces. Repeating it changes nothing."""

    def register() -> str:
        path = os.path.join(call.caller.cwd or "", os.path.expanduser(arguments.cwd))
        if not os.path.isabs(path):
            raise VaError(f"cwd must be an absolute path, not {arguments.cwd!r}")
        added = add_workspace(path)
        call.settings.reload()
        return f"{added} is a registered workspace."

    return await trio.to_thread.run_sync(register)
