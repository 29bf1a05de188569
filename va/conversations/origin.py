"""Where a conversation resumes, and on which provider. What va cannot tell, it asks."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from va.agents.conversation import Conversation
from va.agents.store import Env
from va.conversations import catalog
from va.conversations.log import Log, read_log
from va.conversations.resume_flags import continued_by, forks
from va.core.errors import VaError
from va.core.paths import data_dir
from va.core.registry import Agent, find_agent
from va.protocol.models import DIRECT
from va.protocol.questions import Question

_MOST_WORKSPACES = 5


class Origin(NamedTuple):
    """The workspace and the provider profile that a conversation resumes on."""

    workspace: str | None
    profile_id: str | None  # None if it ran on no known provider profile


class Resumption(NamedTuple):
    """How one launch continues a conversation."""

    origin: Origin
    writes_to: str | None  # the conversation's id; None for a fork, or if the agent will pick one
    args: list[str]  # in place of those that were given


def resumption(
    env: Env,
    agent: Agent,
    conversation_id: str | None,
    args: Sequence[str],
    chosen: Origin,
    here: str,
) -> Resumption | None:
    """How a launch continues `conversation_id`, or what `args` name. None if it continues nothing.

    `here` is the directory to start in if no workspace is known.
    """
    continued, args = continued_by(agent.id, args), list(args)
    if continued and (typed := continued.id):
        whole = catalog.whole_id(env, agent.id, typed)
        args = [
            arg.removesuffix(typed) + whole if arg.rpartition("=")[2] == typed else arg
            for arg in args
        ]
        continued = continued._replace(id=whole)
    conversation_id = conversation_id and catalog.whole_id(env, agent.id, conversation_id)
    if continued is None and conversation_id is None:
        return None
    if continued and conversation_id is None:
        conversation_id, here = continued.id, chosen.workspace or here
        if continued.around_latest:
            found = catalog.conversations(env, [agent.id], [here])
            # The agent is given the id, since its own idea of the latest may be another.
            if conversation_id := next((each.id for each in found if not each.archived), None):
                args = [*continued.around_latest[0], conversation_id, *continued.around_latest[1]]
        chosen = chosen._replace(workspace=here)  # the agent's own flags look where it starts
    elif continued and continued.id != conversation_id:
        raise VaError(f"the arguments name a conversation too; give only {conversation_id} or them")
    origin = origin_of(env, agent, conversation_id, chosen, here)
    return Resumption(origin, None if forks(agent.id, args) else conversation_id, args)


def origin_of(
    env: Env, agent: Agent, conversation_id: str | None, chosen: Origin, here: str
) -> Origin:
    """Raises if it cannot be resumed as `chosen`, or a `Question` if more must be chosen."""
    log, found = read_log(), None
    subject = f"the conversation that {agent.name} will pick"
    if conversation_id is not None:
        agent.argv(conversation_id)  # raises if it is not a valid id
        found = catalog.find(env, agent.id, conversation_id)
        subject = f"the conversation {conversation_id}"
    launch = log.last_in.get((agent.id, conversation_id or ""))
    recorded = provider_of(found, log) if found else launch.profile_id if launch else None
    profile, profiles = chosen.profile_id or recorded, _profile_ids()
    workspace = chosen.workspace or (found.workspace if found else launch and launch.workspace)
    own = [each for each in log.launches.values() if each.agent == agent.id]
    in_doubt = bool(profiles) or any(each.profile_id != DIRECT for each in own)
    providers = {each: each for each in profiles} | {DIRECT: "The agent's own account"}
    if found and agent.resumes_only_in_its_folder and not os.path.isdir(found.workspace):
        raise VaError(
            f"{subject} ran in {found.workspace}, which does not exist any more, and {agent.name} "
            "resumes it only there; move the folder back, or make a new one at that path"
        )
    if found and agent.resumes_only_where_begun:
        if profile and found.on_profile == (profile == DIRECT):
            began = "a provider profile" if found.on_profile else f"your own account (`{DIRECT}`)"
            raise VaError(f"{subject} began on {began}, and {agent.name} resumes it only there")
        in_doubt = True
        if profiles:
            del providers[DIRECT]
    if profile is None and in_doubt and not (found and found.on_profile is False):
        doubt = (
            "cannot tell which provider"
            if found or not conversation_id
            else "cannot find the provider that"
        )
        raise Question("provider", f"va {doubt} {subject} ran on", providers)
    if not chosen.profile_id and profile and profile not in (DIRECT, *profiles):
        gone = f"{subject} ran on the provider profile {profile!r}, which is gone"
        raise Question("provider", gone, providers)
    has_moved = found and workspace == found.workspace and not os.path.isdir(found.workspace)
    if has_moved or (not workspace and in_doubt):
        likely = dict.fromkeys([here, *(each.workspace for each in reversed(own))])
        choices = {each: each for each in [*filter(os.path.isdir, likely)][:_MOST_WORKSPACES]}
        doubt = f"va cannot tell which workspace {subject} ran in"
        moved = f"{subject} ran in {workspace}, which does not exist any more"
        raise Question("workspace", moved if has_moved else doubt, choices)
    return Origin(workspace or None, profile)


def provider_of(conversation: Conversation, log: Log) -> str | None:
    """The provider profile that it last ran on, `direct`, or None if that is not known."""
    if find_agent(conversation.agent).resumes_only_where_begun and not conversation.on_profile:
        return DIRECT
    possible = {each.profile_of(conversation) for each in log.could_have_written(conversation)}
    if launch := log.last_in.get((conversation.agent, conversation.id)):
        if log.accounts_for(conversation) or conversation.on_profile is False:
            return launch.profile_of(conversation)
        # It has gone on since, perhaps after `/resume` in an agent on another provider.
        possible.add(launch.profile_of(conversation))
    elif conversation.on_profile is not False and (begun := log.could_have_begun(conversation)):
        possible |= {each.profile_of(conversation) for each in begun}
    else:
        return None
    return possible.pop() if len(possible) == 1 else None


def switched_model(
    env: Env, agent: Agent, conversation_id: str | None, profile_id: str | None
) -> str | None:
    """The model that the conversation was last switched to, if it has kept that provider since."""
    log = read_log()
    if not (conversation_id and any(each.model for each in log.launches.values())):
        return None
    launches = [each for each in log.launches.values() if each.conversation_id == conversation_id]
    found = catalog.find(env, agent.id, conversation_id)
    if found and len(begun := log.could_have_begun(found)) == 1:
        launches += [each for each in begun if each.conversation_id is None]
    for launch in sorted(launches, key=lambda each: -each.started):
        if launch.profile_id != profile_id:
            break
        if launch.model is not None:
            return launch.model or None
    return None


def _profile_ids() -> list[str]:
    """By their files' names, since va-launch never opens a provider profile."""
    return sorted(path.stem for path in (data_dir() / "profiles").glob("[!.]*.json"))
