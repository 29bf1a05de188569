"""The edits to a Chat reply that passes through. An event that needs none keeps its bytes."""

from va.bridge.translate.fields import Fields, Json
from va.bridge.translate.sse import data_frame
from va.bridge.translate.think_tags import ThinkTags


def ask_for_usage(body: Json) -> bool:
    """Whether the client had not asked. A stream has no token counts unless someone does."""
    options = Fields(body).child("stream_options").raw
    body["stream_options"] = options | {"include_usage": True}
    return not options.get("include_usage")


class ChatEditor:
    """Moves reasoning from tags to `reasoning_content`, and hides usage that only va asked for."""

    def __init__(self, *, hides_usage: bool, keeps_answer: bool) -> None:
        self.kept: list[str] | None = [] if keeps_answer else None  # None too after a tool call
        self._hides_usage = hides_usage
        self._thought: list[str] = []
        self._answer: list[str] = []
        self._tags = ThinkTags(self._thought.append, self._answer.append)
        self._head: Json = {}

    @property
    def rules(self) -> set[str]:
        return {"reasoning in tags"} if self._tags.seen else set()

    def frame(self, event: Fields, original: bytes) -> bytes:
        choices = event.children("choices")
        if self._hides_usage and not choices and event.get("usage"):
            return b""  # a chunk with no choices breaks a client that does not expect it
        self._head = event.raw
        return data_frame(event.raw) if self.edit(event, "delta") else original

    def last_frame(self) -> bytes:
        """What is still held back if the stream ends with no stop reason."""
        delta: Json = {}
        if not self._split(delta, is_last=True):
            return b""
        return data_frame(self._head | {"choices": [{"index": 0, "delta": delta}]})

    def edit(self, reply: Fields, key: str) -> bool:
        """Whether it changed the first choice's `key`, which is `delta` or `message`."""
        for choice in reply.children("choices")[:1]:
            if not choice.get("index"):
                said = choice.raw[key] = choice.child(key).raw
                ends = choice.text("finish_reason") not in ("", "null") or said.get("tool_calls")
                return self._split(said, is_last=bool(ends) or key == "message")
        return False

    def _split(self, said: Json, *, is_last: bool) -> bool:
        if not isinstance(content := said.get("content") or "", str):
            return False
        self._tags.feed(content)
        if is_last:
            self._tags.flush()
        thought, answer = "".join(self._thought), "".join(self._answer)
        self._thought.clear()
        self._answer.clear()
        if said.get("tool_calls"):
            self.kept = None
        elif self.kept is not None:
            self.kept.append(answer)
        if answer == content and not thought:
            return False
        said["content"] = answer
        if thought and not (said.get("reasoning_content") or said.get("reasoning")):
            said["reasoning_content"] = thought
        return True
