from pydantic import Field

from va.errors import VaError
from va.schema import Schema
from va.tools.tool import Call, tool


class GetSessionId(Schema):
    session_id: str | None = Field(default=None, description="Your session id, if you know it.")


def agent_session_id(call: Call, stated: str | None = None) -> str | None:
    """The id that the calling agent resumes by.

    Codex sends it with each call. The relay's environment comes last, since it dates from the
    agent's start and the user may have switched sessions.
    """
    turn = call.meta.get("x-codex-turn-metadata")
    sent = turn.get("thread_id") if isinstance(turn, dict) else None
    found = (call.meta.get("threadId"), sent, stated, call.caller.agent_session_id)
    return next((item for item in found if item and isinstance(item, str)), None)


@tool
async def get_session_id(call: Call, arguments: GetSessionId) -> str:
    """Get the id of the session that you are running in."""
    if found := agent_session_id(call, arguments.session_id):
        return found
    caller = call.caller
    for found, kind in (caller.terminal_session_id, "terminal"), (caller.launch_id, "launch"):
        if found:
            return f"{found}\nThis is va's id for your {kind}; your own session id is unknown."
    raise VaError("this agent does not tell its session id; pass it as session_id if you know it")
