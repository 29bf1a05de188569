"""What was said in a conversation, and in one of its turns."""

import itertools
import sqlite3

from va.agents import adapter_of
from va.agents.conversation import Conversation
from va.agents.parts import Span, Stretch
from va.core.errors import VaError
from va.core.registry import find_agent
from va.protocol.conversations import ConversationPage, ConversationPart

_MOST_STRETCHES = 100  # of one turn


def read_page(conversation: Conversation | None, span: Span) -> ConversationPage:
    stretch = _read(conversation, span) if conversation else Stretch([], 0, 0, False)
    return {
        "conversation_id": conversation.id if conversation else None,
        "parts": stretch.parts,
        "start": stretch.start,
        "end": stretch.end,
        "more": stretch.more,
        "mark": stretch.mark,
        "rewound": stretch.is_rewound,
    }


def first_turn_since(conversation: Conversation, moment: float) -> list[ConversationPart]:
    """The first prompt from that moment on, and what followed it until the next one."""

    def is_earlier(part: ConversationPart) -> bool:
        return part["time"] is not None and part["time"] < moment

    stretches = [_read(conversation, Span())]
    while stretches[0].start and not any(map(is_earlier, stretches[0].parts)):
        if len(stretches) == _MOST_STRETCHES:
            raise VaError("the turn is too long to read at once; see `read --conversation`")
        stretches.insert(0, _read(conversation, Span(before=stretches[0].start)))
    parts = {part["id"]: part for stretch in stretches for part in stretch.parts}.values()
    later = [*itertools.dropwhile(lambda p: p["kind"] != "prompt" or is_earlier(p), parts)]
    return [*later[:1], *itertools.takewhile(lambda part: part["kind"] != "prompt", later[1:])]


def _read(conversation: Conversation, span: Span) -> Stretch:
    if (read := adapter_of(conversation.agent).read_parts) is None:
        raise VaError(f"va cannot read the conversations of {find_agent(conversation.agent).name}")
    try:
        return read(conversation, span)
    except (OSError, sqlite3.Error) as error:
        raise VaError(f"cannot read {conversation.path}: {error}") from None
