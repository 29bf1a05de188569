"""Over ACP no agent asks whether the user trusts its folder, so va does. Blocks on the disk."""

import contextlib
import os
from pathlib import Path

from va.agents import adapter_of
from va.agents.store import Env
from va.core.errors import VaError
from va.core.files import editing_json, read_json_object
from va.core.paths import data_dir
from va.core.registry import Agent
from va.protocol.questions import TRUST, Answers, Question


def require_trust(
    agent: Agent, directory: str | Path, env: Env, answers: Answers, *, dry_run: bool = False
) -> None:
    """Raises a `Question` unless the user has told the agent or va that they trust the folder.

    No answer helps if the agent's own settings restrict it there in a way that ACP would not keep.
    """
    folder, record = Path(directory).resolve(), data_dir() / "trusted-folders.json"
    adapter_of(agent.id).check_hosted(env, folder)
    if answers.get("trust") == TRUST:
        if not dry_run:
            with editing_json(record) as trusted:
                for gone in [each for each in trusted if not os.path.isdir(each)]:
                    del trusted[gone]
                trusted[str(folder)] = True
        return
    if (read_json_object(record) or {}).get(str(folder)) is True:
        return
    with contextlib.suppress(VaError, OSError):  # records that va cannot read grant nothing
        if adapter_of(agent.id).trusts(env, folder):
            return
    text = (
        f"{agent.name}, when hosted, does not ask whether you trust {folder}, "
        "and may run hooks and servers that its files name"
    )
    raise Question("trust", text, {TRUST: "Trust this folder"})
