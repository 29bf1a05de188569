"""The tools that show the user a dev server or a Markdown file."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import trio
from pydantic import Field

from va.core.schema import Schema, Text
from va.previews.dev_server import DevServer
from va.previews.document import Document
from va.tools.directory import Cwd, workspace_directory
from va.tools.tool import Call

Publish = Callable[[DevServer | Document, Path, str], str]  # returns the owner's link
Title = Annotated[str | None, Field(max_length=200, description="Its name in the user's list.")]


class PreviewServer(Schema):
    """The arguments of `preview`."""

    port: int = Field(ge=1, le=65535, description="The dev server's port on localhost.")
    cwd: Cwd = None
    title: Title = None


class PreviewMarkdown(Schema):
    """The arguments of `md_preview`."""

    file: Text = Field(min_length=1, description="The file's path, absolute or from cwd.")
    cwd: Cwd = None
    title: Title = None


@dataclass
class PreviewTools:
    """The tools that show the user a dev server or a document."""

    publish: Publish

    async def preview(self, call: Call, arguments: PreviewServer) -> str:
        """Get a private link at which the user can see a dev server that you have started."""
        workspace = await trio.to_thread.run_sync(workspace_directory, call, arguments.cwd)
        server = DevServer(arguments.port)
        result = _announce(self.publish(server, workspace, arguments.title or workspace.name))
        if not await server.is_listening():
            result += f"\nNothing listens on port {server.port} yet; check that the server runs."
        return result

    async def md_preview(self, call: Call, arguments: PreviewMarkdown) -> str:
        """Get a private link at which the user can read a Markdown file of the project."""
        workspace = await trio.to_thread.run_sync(workspace_directory, call, arguments.cwd)
        document = Document(workspace, _located(arguments.file, workspace))
        await document.read()
        return _announce(self.publish(document, workspace, arguments.title or document.path.name))


def _located(file: str, workspace: Path) -> Path:
    return workspace / os.path.expanduser(file)


def _announce(link: str) -> str:
    return f"{link}\nGive the user this link. It opens only in a browser that is signed in to va."
