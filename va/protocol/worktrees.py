"""The replies about worktrees, and about a session's changes."""

from typing import Literal, NotRequired, TypedDict

ChangeKind = Literal["added", "untracked", "modified", "renamed", "deleted"]
MergeOutcome = Literal["merged", "nothing_new", "uncommitted", "conflict", "in_the_way"]


class WorktreeInfo(TypedDict):
    """A worktree of va's. The last three fields come with a request to remove it."""

    name: str
    turn_id: str
    worktree: str
    in_use: bool
    git_error: NotRequired[str]
    branch: NotRequired[str | None]
    commits: NotRequired[list[str]]
    uncommitted: NotRequired[list[str]]
    into: NotRequired[str | None]
    unfinished: NotRequired[bool]
    worktree_removed: NotRequired[bool]
    branch_removed: NotRequired[bool]
    kept_because: NotRequired[str | None]


class ChangedFile(TypedDict):
    """One file of a diff. `hunks` is a unified diff; `summary` says what that leaves out."""

    path: str
    old_path: str | None
    kind: ChangeKind
    added: int
    removed: int
    summary: str | None
    hunks: str


class ChangesReply(TypedDict):
    """All that differs from the commit `base`. `version` changes whenever the files do."""

    base: str | None
    added: int
    removed: int
    left_out: int
    version: str
    files: list[ChangedFile]


class MergeReply(TypedDict):
    """How a merge went. `files` are those that it changed, or those that stopped it."""

    outcome: MergeOutcome
    message: str
    into: str
    files: list[str]
