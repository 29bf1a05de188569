"""The list of conversations as clients see it, and what resuming one needs."""

import itertools
import os
from collections.abc import Collection
from typing import Any, NamedTuple

from pydantic import Field

from va.errors import VaError
from va.launch.conversations import archive, catalog
from va.launch.conversations.conversation import SHORT_ID, Conversation
from va.launch.conversations.formats import Env
from va.launch_log import Log, read_log
from va.launch_profile import Text
from va.paths import user_path
from va.providers.store import profile_exists
from va.registry import Agent, find_agent
from va.schema import Schema
from va.wire import DIRECT

MOST_LISTED = 100


class Query(Schema):
    agent_ids: list[str] = Field(default=[], max_length=100)
    workspace_paths: list[Text] = Field(default=[], max_length=1000)
    include_archived: bool = False
    query: str = Field(default="", max_length=1000)
    limit: int = 25
    offset: int = Field(default=0, ge=0, le=10**9)


class Origin(NamedTuple):
    workspace: str | None
    profile_id: str | None


def list_conversations(env: Env, query: Query, running: Collection[str]) -> list[dict[str, Any]]:
    """`running` holds the ids of the daemon's running sessions."""
    agents = dict.fromkeys(store_of(name) for name in query.agent_ids) or catalog.AGENTS
    workspaces = [_absolute(path) for path in query.workspace_paths]
    marks, log, words = archive.archived(), read_log(), query.query.casefold().split()

    def is_archived(each: Conversation) -> bool:
        return marks.get(each.agent, {}).get(each.id, each.archived)

    def is_wanted(each: Conversation) -> bool:
        text = f"{each.title} {each.workspace} {each.agent} {each.id}".casefold()
        return (query.include_archived or not is_archived(each)) and all(w in text for w in words)

    launches = filter(None, map(log.launches.get, running))
    tabs = {(launch.agent, launch.session_id): launch.id for launch in launches}
    found = filter(is_wanted, catalog.conversations(env, agents, workspaces))
    end = query.offset + max(1, min(query.limit, MOST_LISTED))
    return [
        {
            "agent_id": each.agent,
            "session_id": each.id,
            "short_id": each.id[:SHORT_ID],
            "title": each.label,
            "workspace": each.workspace,
            "updated_at": int(each.updated),
            "archived": is_archived(each),
            "profile_id": provider_of(each, log),
            "active": (each.agent, each.id) in tabs,
            "terminal_session_id": tabs.get((each.agent, each.id)),
        }
        for each in itertools.islice(found, query.offset, end)
    ]


def store_of(agent_name: str) -> str:
    """A desktop app shares its CLI's conversations."""
    agent = find_agent(agent_name)
    return agent.companion or agent.id


def provider_of(conversation: Conversation, log: Log) -> str | None:
    """The provider profile that it last ran on, `direct`, or None if that is not known."""
    if conversation.agent == "codex" and not conversation.on_profile:
        return DIRECT
    if known := log.providers.get((conversation.agent, conversation.id)):
        return known
    if conversation.on_profile is False:
        return None
    possible = {launch.profile_id for launch in log.could_have_begun(conversation)}
    return possible.pop() if len(possible) == 1 else None


def origin_of(env: Env, agent: Agent, session_id: str, chosen_profile: str | None) -> Origin:
    """Where to resume a conversation. Raises if it cannot be resumed there."""
    found, log = catalog.find(env, agent.id, session_id), read_log()
    if found is None:
        catalog.refuse_short_id(env, agent.id, session_id)
    recorded = provider_of(found, log) if found else log.providers.get((agent.id, session_id))
    profile, subject = chosen_profile or recorded, f"the session {session_id}"
    if profile is None and found and _needs_profile(found, log):
        raise VaError(f"{subject} ran on a provider profile, and va cannot tell which; name one")
    if found and found.agent == "codex" and found.on_profile == (profile == DIRECT):
        began = "a provider profile" if found.on_profile else f"your own account (`{DIRECT}`)"
        raise VaError(f"{subject} began on {began}, and Codex resumes it only there")
    if not chosen_profile and profile and profile != DIRECT and not profile_exists(profile):
        raise VaError(
            f"{subject} ran on the provider profile {profile!r}, which is gone; name another"
        )
    return Origin(found.workspace if found else None, profile)


def _needs_profile(conversation: Conversation, log: Log) -> bool:
    # Claude Code's endpoint may also come from the user's own settings.
    return bool(conversation.on_profile) and (
        conversation.agent != "claude" or bool(log.could_have_begun(conversation))
    )


def _absolute(path: str) -> str:
    if not os.path.isabs(os.path.expanduser(path)):
        raise VaError(f"a workspace path must be absolute, not {path!r}")
    return str(user_path(path))
