"""The conversation that a session's agent goes on with, after a restart or a restore."""

import contextlib

from va.agents import adapter_of
from va.agents.conversation import Conversation
from va.agents.parts import Span
from va.agents.store import Env
from va.conversations import catalog
from va.conversations import log as launch_log
from va.conversations.log import LaunchRecord, Log
from va.conversations.reading import read_page
from va.conversations.running import begun_by
from va.core.errors import VaError
from va.core.registry import find_agent
from va.sessions.request import SessionRequest


def last_conversation(env: Env, launch: LaunchRecord, log: Log) -> Conversation | None:
    """None unless a saved conversation surely belongs to `launch`."""
    conversation_id = launch.conversation_id or begun_by(env, launch, log)
    return catalog.find(env, launch.agent, conversation_id) if conversation_id else None


def to_restart(session_id: str, request: SessionRequest, env: Env) -> SessionRequest:
    """The request that runs a session again. Blocks on the disk."""
    if request.agent_name is None or _is_one_task(request.agent_name, request.args):
        return request.again()
    log = launch_log.read_log()
    launch = log.launches.get(session_id)
    found = last_conversation(env, launch, log) if launch else None
    # With none found it may still have had its prompt, as before a `/clear`.
    args = find_agent(request.agent_name).restored_options.without_prompt(
        request.args, lambda word: found is not None and _was_said(word, found)
    )
    resumed = found.id if found else request.resume_session_id
    return request.model_copy(update={"resume_session_id": resumed, "args": args}).again()


def _is_one_task(agent_name: str, args: list[str]) -> bool:
    """Such as `codex exec` or `claude -p`. To restart it is to ask for that task again."""
    agent = find_agent(agent_name)
    states, known = adapter_of(agent.id).states, agent.restored_options
    return (
        agent.is_plain_command(args)
        or any(name in known.subcommands.split() for name in known.sort(args).unknown)
        or bool(states and states.is_headless(args))
    )


def _was_said(word: str, conversation: Conversation) -> bool:
    """Whether `word` is a prompt in `conversation`, as far as va can read it."""
    span = Span()
    with contextlib.suppress(VaError):
        while True:
            page = read_page(conversation, span)
            prompts = (part["text"] for part in page["parts"] if part["kind"] == "prompt")
            if any(prompt.split() == word.split() for prompt in prompts):
                return True
            if not page["start"] or page["start"] == span.before:
                break
            span = Span(before=page["start"])
    return False
