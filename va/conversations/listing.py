"""The list of conversations as clients see it, and what resuming one needs."""

import contextlib
import itertools
import os
from collections.abc import Callable, Collection, Iterable

from pydantic import Field

from va.agents.conversation import Conversation
from va.agents.store import Env
from va.conversations import archive, catalog
from va.conversations.log import read_log
from va.conversations.origin import provider_of
from va.conversations.search import searching
from va.core.errors import VaError
from va.core.paths import user_path
from va.core.registry import all_agents, find_agent
from va.core.schema import Schema, Text
from va.protocol.conversations import ConversationInfo

MOST_LISTED = 100


class Query(Schema):
    """Which conversations to list."""

    agent_ids: list[str] = Field(default=[], max_length=100)
    workspace_paths: list[Text] = Field(default=[], max_length=1000)
    include_archived: bool = False
    query: str = Field(default="", max_length=1000)
    limit: int = 25
    offset: int = Field(default=0, ge=0, le=10**9)


def list_conversations(env: Env, query: Query, running: Collection[str]) -> list[ConversationInfo]:
    """`running` holds the ids of the daemon's running sessions."""
    agents = dict.fromkeys(store_of(name) for name in query.agent_ids) or catalog.AGENTS
    workspaces = [_absolute(path) for path in query.workspace_paths]
    marks, log = archive.archived(), read_log()

    def is_archived(each: Conversation) -> bool:
        return marks.get(each.agent, {}).get(each.id, each.archived)

    launches = filter(None, map(log.launches.get, running))
    tabs = {(launch.agent, launch.conversation_id): launch.id for launch in launches}
    scan = catalog.StoreScan(env, agents)
    found: Iterable[Conversation] = scan.conversations(workspaces)
    end = query.offset + max(1, min(query.limit, MOST_LISTED))
    with contextlib.ExitStack() as stack:
        if words := query.query.split():
            found, not_in_row = list(found), _words_not_in_row(words)
            said = stack.enter_context(searching(found, whole=not workspaces))
            found = (each for each in found if all(said.has(each, w) for w in not_in_row(each)))
        found = (each for each in found if query.include_archived or not is_archived(each))
        listed = [*itertools.islice(found, query.offset, end)]
        snippets = {each: said.snippet(each, not_in_row(each)) for each in listed if words}
    short_ids = scan.short_ids(listed)
    return [
        {
            "agent_id": each.agent,
            "session_id": each.id,
            "short_id": short_ids[each.id],
            "title": each.label,
            "workspace": each.workspace,
            "updated_at": int(each.updated),
            "archived": is_archived(each),
            "profile_id": provider_of(each, log),
            "active": (each.agent, each.id) in tabs,
            "terminal_session_id": tabs.get((each.agent, each.id)),
            "snippet": snippets.get(each),
        }
        for each in listed
    ]


def _words_not_in_row(words: list[str]) -> Callable[[Conversation], list[str]]:
    """Gives those of `words` that a list does not show of a conversation."""
    # A list may write the home as ~.
    paths = (os.path.expanduser(word) if word[:2] in ("~", "~/") else word for word in words)
    forms = [(word, path.casefold()) for word, path in zip(words, paths, strict=True)]
    names = {agent.id: agent.name for agent in all_agents()}

    def missing(each: Conversation) -> list[str]:
        row = f"{each.label} {each.workspace} {each.agent} {names[each.agent]} {each.id}".casefold()
        return [word for word, form in forms if form not in row]

    return missing


def store_of(agent_name: str) -> str:
    """A desktop app shares its CLI's conversations."""
    agent = find_agent(agent_name)
    return agent.companion or agent.id


def _absolute(path: str) -> str:
    if not os.path.isabs(os.path.expanduser(path)):
        raise VaError(f"a workspace path must be absolute, not {path!r}")
    return str(user_path(path))
