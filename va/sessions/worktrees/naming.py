"""Names for a session's worktree and branch."""

import re
from pathlib import Path

from va.core.errors import Conflict, VaError
from va.core.text import first_free
from va.sessions.worktrees.worktree import StartingPoint

_LONGEST = 50


def slug(name: str) -> str:
    """Fit for a folder, a branch and an address."""
    return "-".join(re.findall(r"\w+", name))[:_LONGEST].rstrip("-") or "task"


async def new_branch(origin: StartingPoint, asked: str | None, name: str) -> str:
    """The branch that was `asked` for, or else one after the session's `name`."""
    git, top = origin.git, Path(origin.record.checkout)
    listing = await git.run(top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads")
    # Branches are files, so `a` rules out `a/b`, and on some disks `A`.
    taken = [f"{branch.casefold()}/" for branch in [*listing.splitlines(), "HEAD"]]

    def is_taken(branch: str) -> bool:
        folder = f"{branch.casefold()}/"
        return any(each.startswith(folder) or folder.startswith(each) for each in taken)

    if asked is None:
        return first_free(slug(name), is_taken)
    is_valid = await git.ask(top, "check-ref-format", f"refs/heads/{asked}") is not None
    if asked.startswith("-") or asked == "@" or not is_valid:
        raise VaError(f"{asked!r} cannot be a branch's name")
    if is_taken(asked):
        raise Conflict(f"the branch name {asked!r} is taken; choose another")
    return asked
