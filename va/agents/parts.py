"""Reading what was said in a conversation, a bounded stretch at a time. It blocks on the disk."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from va.agents.conversation import Conversation
from va.agents.store import at, objects, texts, typed_prompt
from va.protocol.conversations import ConversationPart, PartKind

_LONGEST_TOOL_TEXT = 16_000


class Said(NamedTuple):
    """One part of a conversation, as its store has it."""

    kind: PartKind
    content: object  # a text, or a list of blocks with text; for a tool call, its arguments
    call_id: object = None
    tool: object = None
    failed: object = False
    id: str | None = None  # for a store that writes a part again when it changes

    def as_part(self, id: str, time: float | None) -> ConversationPart | None:
        is_tools = self.kind in ("tool_call", "tool_result")
        if self.kind == "prompt":
            text = typed_prompt(self.content) or ""
        elif self.kind == "tool_call" and not isinstance(self.content, str):
            text = json.dumps(self.content, ensure_ascii=False)
        else:
            text = "\n".join(texts(self.content))
        if not (is_tools or text.strip()):
            return None
        if is_tools and len(text) > _LONGEST_TOOL_TEXT:
            text = text[:_LONGEST_TOOL_TEXT] + "…"
        return {
            "id": self.id or id,
            "kind": self.kind,
            "text": text,
            "time": time,
            "tool": self.tool if isinstance(self.tool, str) else None,
            "call_id": self.call_id if isinstance(self.call_id, str) else None,
            "failed": bool(self.failed),
        }


class Span(NamedTuple):
    """Which stretch to read, by the positions of an earlier one. With neither, the latest."""

    after: int | None = None
    before: int | None = None
    mark: str | None = None  # of the stretch that ended at `after`


class Stretch(NamedTuple):
    """Some consecutive parts of a conversation."""

    parts: list[ConversationPart]
    start: int  # 0 at the conversation's beginning
    end: int
    more: bool  # whether the store already goes on after `end`
    mark: str = ""  # changes if what comes before `end` is written anew
    is_rewound: bool = False  # what came before `after` no longer holds


PartReader = Callable[[Conversation, Span], Stretch]


def said_in_blocks(content: object) -> Iterator[Said]:
    """A model's reply, in the shape of Anthropic's API or one like it."""
    for block in objects(content):
        match block.get("type"):
            case "text":
                yield Said("text", block.get("text"))
            case "thinking":
                yield Said("reasoning", block.get("thinking"))
            case "tool_use" | "toolCall":
                arguments = block.get("input", block.get("arguments"))
                yield Said("tool_call", arguments, block.get("id"), block.get("name"))


def function_results(parts: object) -> Iterator[Said]:
    """The tool results among parts in the shape of Google's API."""
    for result in filter(None, (part.get("functionResponse") for part in objects(parts))):
        error = at(result, "response", "error")
        output = error or at(result, "response", "output")
        yield Said("tool_result", output, at(result, "id"), failed=error)
