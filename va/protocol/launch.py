"""The replies about what can be launched, and where: agents, workspaces and folders."""

from typing import NotRequired, TypedDict


class AgentInfo(TypedDict):
    """An agent that is enabled."""

    id: str
    name: str
    description: str
    desktop_only: bool
    can_be_hosted: bool
    installed: bool


class AgentList(TypedDict):
    """The enabled agents."""

    agents: list[AgentInfo]
    default_agent: str


class LaunchOptions(TypedDict):
    """What the Launch screen offers. `preferred_providers` is by agent."""

    home: str
    terminals: list[str]
    desktop_apps: list[str]
    preferred_providers: dict[str, str]


class LaunchSummary(TypedDict):
    """What a launch runs, with its secrets hidden."""

    command: str
    workspace: str
    env: dict[str, str]
    warnings: list[str]


class WorkspaceInfo(TypedDict):
    """A directory on the user's list."""

    path: str
    is_default: bool
    is_builtin: bool


class WorkspaceList(TypedDict):
    """All workspaces. After a change, `path` is the one that changed."""

    path: NotRequired[str]
    workspaces: list[WorkspaceInfo]
    default_workspace: str


class FolderInfo(TypedDict):
    """A folder that the directory picker offers."""

    name: str
    path: str


class FolderList(TypedDict):
    """The folders that match what was typed. `more` is true if some were left out."""

    parent: str | None
    folders: list[FolderInfo]
    more: bool
