"""The replies about agents' conversations: lists, what was said, prompts and pickups."""

from typing import Literal, NotRequired, TypedDict

from va.protocol.models import SessionInfo

PartKind = Literal["prompt", "text", "reasoning", "tool_call", "tool_result"]
PromptOutcome = Literal["queued", "submitted", "done", "blocked", "failed", "timed_out"]
MAX_PROMPT_CHARS = 100_000


class ConversationPart(TypedDict):
    """One thing that was said. A prompt begins a turn, and a repeated id replaces the part."""

    id: str
    kind: PartKind
    text: str  # for a tool call, its arguments
    time: float | None
    tool: str | None  # of a tool call
    call_id: str | None  # ties a result to its call
    failed: bool


class ConversationPage(TypedDict):
    """A stretch of a conversation. `before=start` and `after=end` ask for its neighbours."""

    conversation_id: str | None  # None while the agent has saved nothing that va can tie to it
    parts: list[ConversationPart]
    start: int  # 0 at the beginning
    end: int
    more: bool
    mark: str  # to send with `after=end`
    rewound: bool  # what came before `after` no longer holds, so begin afresh
    streaming: NotRequired[str]  # what a hosted agent is writing now, which its store may lack


class PromptReply(TypedDict):
    """What became of a prompt."""

    outcome: PromptOutcome
    submitted: bool
    reason: str | None
    answer: str
    conversation_id: str | None


class ConversationInfo(TypedDict):
    """An agent's conversation. `session_id` is VibeAround's name for the conversation's id."""

    agent_id: str
    session_id: str
    short_id: str
    title: str
    workspace: str
    updated_at: int
    archived: bool
    profile_id: str | None
    active: bool
    terminal_session_id: str | None
    snippet: str | None  # what was said around a word of the query


class PickupReply(TypedDict):
    """A conversation that was handed over, whose id is `session_id`, and the session opened."""

    agent_id: str
    session_id: str
    title: str
    workspace: str
    env: dict[str, str]
    args: list[str]
    profile_id: str | None
    session: SessionInfo | None
