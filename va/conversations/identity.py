"""Which conversation a tool call comes from. This blocks on the disk."""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

import psutil
from pydantic import Field

from va.agents import adapter_of
from va.agents.conversation import Conversation
from va.agents.store import Env
from va.conversations import catalog
from va.conversations import log as launch_log
from va.conversations.listing import store_of
from va.conversations.origin import provider_of
from va.conversations.running import homes_of_process, shown_by_process
from va.conversations.writers import Writer
from va.core.errors import VaError
from va.core.schema import Schema, Text
from va.protocol.caller import Caller
from va.protocol.models import DIRECT

_ACTIVE_SECONDS = 600
_MOST_CANDIDATES = 50
_FLUSH_PAUSES = (0, 0.2, 0.5, 1.5)  # an agent may write its transcript a moment late


class Whose(Schema):
    """What an agent says, in a tool's arguments, of which conversation it is in."""

    session_id: Text | None = Field(default=None, description="Your session id, if you know it.")
    agent_kind: str | None = Field(default=None, description="Which agent you are, such as codex.")
    cwd: Text | None = Field(default=None, description="The project's absolute path.")
    mark: str | None = Field(
        default=None,
        pattern="^va-mark-[0-9a-f]{12}$",
        description="Only if an earlier call gave you one.",
    )


class CannotTell(VaError):
    """The caller could be in several conversations, or in none."""


class Identity(NamedTuple):
    """The conversation that a tool call comes from, and what it runs on."""

    conversation_id: str
    conversation: Conversation | None  # None if it is in no store that va sees
    profile_id: str | None
    homes: dict[str, str]
    inferred: bool  # from recent activity alone
    writers: list[Writer]  # the caller, if the launch log does not know of it


def identify(caller: Caller, meta: Mapping[str, Any], said: Whose, login_env: Env) -> Identity:
    log = launch_log.read_log()
    named = caller.agent or said.agent_kind
    agent = store_of(named) if named else None
    launch, pid = _launch_of(caller, agent, log), _pid_of(caller)
    homes = homes_of(caller, agent) if agent else {}
    env, agents = {**login_env, **homes}, [agent] if agent else catalog.AGENTS

    def recent() -> list[Conversation]:
        places = filter(None, (caller.cwd, said.cwd, launch and launch.workspace))
        workspaces = [os.path.join(caller.cwd or "", os.path.expanduser(each)) for each in places]
        if not workspaces or not all(map(os.path.isabs, workspaces)):
            raise CannotTell("pass session_id, or your project's absolute path as cwd")
        found = catalog.conversations(env, agents, workspaces)
        return list(itertools.islice(found, _MOST_CANDIDATES))

    conversation_id, inferred = _sent_with_call(meta), False
    if not conversation_id and agent and pid:
        conversation_id = shown_by_process(env, agent, pid)
    if not conversation_id and said.mark:
        for pause in _FLUSH_PAUSES:
            time.sleep(pause)
            if holders := [each for each in recent() if catalog.holds(each, said.mark)]:
                break
        if len(holders) != 1:
            raise CannotTell(f"{len(holders)} saved conversations hold that mark; pass session_id")
        conversation_id = holders[0].id
    if not (conversation_id := conversation_id or said.session_id):
        at_start = caller.agent_session_id or (launch.conversation_id if launch else None)
        others = {
            each.conversation_id
            for each in log.launches.values()
            if each is not launch and each.ended is None and each.in_daemon
        }
        candidates = [each for each in recent() if each.id == at_start or each.id not in others]
        conversation_id, inferred = _only_candidate(candidates, at_start), at_start is None

    found = next(filter(None, (catalog.find(env, each, conversation_id) for each in agents)), None)
    if found and launch and not inferred and launch.conversation_id != conversation_id:
        with contextlib.suppress(VaError):  # a full disk must not fail the call
            launch_log.record(launch.id, conversation_id=conversation_id)
    own_profile = profile_of(caller) if caller.launch_target == agent else None
    profile_id = own_profile or (launch.profile_id if launch else found and provider_of(found, log))
    writers = [] if launch or not pid else _as_writer(pid, caller, is_sure=not inferred)
    return Identity(conversation_id, found, profile_id or None, homes, inferred, writers)


def homes_of(caller: Caller, agent: str) -> dict[str, str]:
    """The home variables of `agent` as the caller has them. They choose its account and store."""
    if launch := _launch_of(caller, agent, launch_log.read_log()):
        return launch.homes
    pid = _pid_of(caller)
    return homes_of_process(agent, pid) if pid else {}


def profile_of(caller: Caller) -> str | None:
    """The caller's provider profile: the one that it started on, or was switched to since."""
    launch = caller.profile_id and _launch_of(caller, caller.launch_target, launch_log.read_log())
    return launch.profile_id if launch and launch.profile_id != DIRECT else caller.profile_id


def _launch_of(
    caller: Caller, agent: str | None, log: launch_log.Log
) -> launch_log.LaunchRecord | None:
    # An agent that another one started inherits the variables of a launch that is not its own.
    ids = caller.launch_id, caller.terminal_session_id
    launches = (log.launches.get(each or "") for each in ids)
    return next((each for each in launches if each and each.agent == agent), None)


def _as_writer(pid: int, caller: Caller, *, is_sure: bool) -> list[Writer]:
    """The caller as a writer. Empty if `pid` is some other process: the caller may be remote."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        if process.cwd() == caller.cwd and any("mcp" in c.cmdline() for c in process.children()):
            return [Writer(process, is_sure=is_sure)]
    return []


def _pid_of(caller: Caller) -> int | None:
    return int(caller.pid) if caller.pid and re.fullmatch("[0-9]{1,9}", caller.pid) else None


def _sent_with_call(meta: Mapping[str, Any]) -> str | None:
    sent = (adapter_of(agent).conversation_of_call(meta) for agent in catalog.AGENTS)
    return next(filter(None, sent), None)


def _only_candidate(newest_first: list[Conversation], at_start: str | None) -> str:
    """The caller has just been given a prompt, so its conversation was written to lately."""
    active = [each.id for each in newest_first if each.updated > time.time() - _ACTIVE_SECONDS]
    # If another is newer than the one that the agent started in, the user may have switched.
    if at_start and active[:1] in ([], [at_start]):
        return at_start
    if not at_start and len(active) == 1:
        return active[0]
    if not newest_first:
        raise CannotTell("no conversation is saved for this directory; pass session_id or cwd")
    # The mark is saved in the caller's transcript alone, so the next call can find that.
    mark = f"va-mark-{os.urandom(6).hex()}"
    raise CannotTell(f'it could be one of several. Call this tool again with mark "{mark}"')
