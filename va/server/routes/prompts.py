"""The REST routes that give an agent a prompt, and read what was said."""

import re

import trio
from pydantic import ConfigDict, Field
from quart import Blueprint, request

from va.agents.parts import Span
from va.conversations import catalog
from va.conversations.listing import store_of
from va.conversations.reading import read_page
from va.core.errors import NotFound, VaError
from va.core.schema import Schema
from va.protocol.conversations import MAX_PROMPT_CHARS, ConversationPage, PromptReply
from va.server.routes.body import request_body
from va.server.routes.sessions import find_session
from va.server.services import Services
from va.sessions.agent_store import AgentStore
from va.sessions.hosted.host import host_of
from va.sessions.prompting import Prompt
from va.sessions.submissions import Receipt


class _PromptRequest(Schema):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    text: str = Field(max_length=MAX_PROMPT_CHARS)
    wait: bool = False
    queue: bool = False
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    key: str | None = Field(default=None, min_length=1, max_length=100)


def _span() -> Span:
    given = {name: request.args[name] for name in ("after", "before") if name in request.args}
    if len(given) > 1 or not all(re.fullmatch("[0-9]{1,15}", each) for each in given.values()):
        raise VaError("give either after or before, as the end or the start of an earlier reply")
    after, before = (int(given[name]) if name in given else None for name in ("after", "before"))
    return Span(after, before, request.args.get("mark"))


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("prompts", __name__)

    @routes.post("/sessions/<session_id>/prompt")
    async def prompt(session_id: str) -> PromptReply:
        asked = await request_body(_PromptRequest)
        session = find_session(services.sessions, session_id)
        if asked.queue:
            if asked.wait or asked.timeout or asked.key:
                raise VaError("queue goes with neither wait, timeout nor key")
            return await services.prompts.add(session, asked.text)
        receipt = Receipt(services.submissions, f"{session.id} {asked.key}") if asked.key else None
        given = Prompt(session, asked.text, receipt=receipt)
        return await given.give(wait=asked.wait, timeout=asked.timeout)

    @routes.get("/sessions/<session_id>/conversation")
    async def read_current(session_id: str) -> ConversationPage:
        session, span = find_session(services.sessions, session_id), _span()
        page = await trio.to_thread.run_sync(lambda: AgentStore.of(session).page(span))
        if (host := host_of(session)) and host.turn.value:
            page["streaming"] = host.turn.value.latest
        return page

    @routes.get("/agents/<agent>/launch-sessions/<conversation_id>")
    async def read_saved(agent: str, conversation_id: str) -> ConversationPage:
        env, span = await services.login_environment.variables(), _span()

        def read() -> ConversationPage:
            store = store_of(agent)
            if found := catalog.find(env, store, catalog.whole_id(env, store, conversation_id)):
                return read_page(found, span)
            raise NotFound(f"{agent} has no session {conversation_id!r}; see `va launch sessions`")

        return await trio.to_thread.run_sync(read)

    return routes
