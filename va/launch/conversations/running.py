"""Which conversation a running agent is in. The user may switch at any time."""

import contextlib
import re

import psutil

from va.errors import VaError
from va.files import read_json_object
from va.launch.conversations import catalog
from va.launch.conversations.formats import Env, claude_home
from va.launch_log import Launch, Log, homes_in
from va.registry import find_agent

_ROLLOUT = re.compile(r"rollout-.*([0-9a-f-]{36})\.jsonl$")


def shown_by_process(env: Env, agent: str, pid: int) -> str | None:
    """Claude Code notes the id under its pid, and Codex holds the transcript open."""
    if agent == "claude":
        with contextlib.suppress(VaError):
            noted = read_json_object(claude_home(env) / "sessions" / f"{pid}.json") or {}
            return noted["sessionId"] if isinstance(noted.get("sessionId"), str) else None
    if agent == "codex":
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            # npm's `codex` is a script that starts the real one.
            family = [process, *(each for each in process.children() if "codex" in each.name())]
            paths = (file.path for each in family for file in each.open_files())
            ids = {match[1] for match in map(_ROLLOUT.search, paths) if match}
            held = filter(None, (catalog.find(env, agent, each) for each in ids))
            latest = max(held, key=lambda each: each.updated, default=None)
            return latest.id if latest else None
    return None


def homes_of_process(agent: str, pid: int) -> dict[str, str]:
    with contextlib.suppress(psutil.Error):
        return homes_in(psutil.Process(pid).environ(), find_agent(agent))
    return {}


def begun_by(env: Env, launch: Launch, log: Log) -> str | None:
    """The first conversation that no other launch could have begun as its own first."""
    first = None
    for each in catalog.conversations(env, [launch.agent], [launch.workspace]):
        if each.updated < launch.started:
            break
        unpaired = [other.id for other in log.could_have_begun(each) if not other.session_id]
        if unpaired == [launch.id] and (each.agent, each.id) not in log.providers:
            first = each.id
    return first
