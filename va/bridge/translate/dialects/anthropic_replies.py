"""Anthropic Messages replies."""

import dataclasses

from va.bridge.translate.assembler import Assembler, Draft
from va.bridge.translate.dialects.anthropic_requests import REDACTED, UNSIGNED, encode_block
from va.bridge.translate.dialects.base import Decoder, Encoder, reported_error
from va.bridge.translate.errors import BridgeError
from va.bridge.translate.fields import Fields, Json, json_text
from va.bridge.translate.model import Output, Reasoning, Reply, Stop, Text, ToolCall, Usage, new_id
from va.bridge.translate.sse import named_frame

_STOP_NAMES: dict[Stop, str] = {
    "end": "end_turn",
    "length": "max_tokens",
    "tool_use": "tool_use",
    "refusal": "refusal",
}
_STOPS: dict[str, Stop] = {name: stop for stop, name in _STOP_NAMES.items()}
_STOPS["model_context_window_exceeded"] = "length"
_USAGE_NAMES = {
    "input": "input_tokens",
    "cache_read": "cache_read_input_tokens",
    "cache_write": "cache_creation_input_tokens",
    "output": "output_tokens",
}
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


def error_body(error: BridgeError) -> Json:
    general = "invalid_request_error" if error.status < 500 else "api_error"
    details = {"type": _ERROR_TYPES.get(error.status, general), "message": error.wording}
    return {"type": "error", "error": details}


class AnthropicDecoder(Decoder):
    """Reads an Anthropic provider's reply."""

    def __init__(self, out: Assembler) -> None:
        super().__init__(out)
        self._calls: dict[int, tuple[Draft, str]] = {}
        self._signature: list[str] | None = None  # an open thinking block's, in pieces

    def watch(self, event: Fields) -> None:
        if error := event.get("error"):
            raise reported_error(error)
        kind = event.text("type")
        if kind.startswith("content_block"):
            return
        self.ended |= kind == "message_stop"
        if usage := (event.child("message") or event).child("usage"):
            # Totals so far; a later event may leave one out, or give it as zero.
            counts = {ours: usage.count(theirs) for ours, theirs in _USAGE_NAMES.items()}
            stated = {name: count for name, count in counts.items() if count}
            self.usage = dataclasses.replace(self.usage, **stated)
        if reason := (event.child("delta") or event).text("stop_reason"):
            self.stop = _STOPS.get(reason, "end")

    def read_event(self, event: Fields) -> None:
        match event.text("type"):
            case "content_block_start":
                self._open(event.count("index"), event.child("content_block"))
            case "content_block_delta":
                delta = event.child("delta")
                self._read_text(delta)
                if call := self._calls.get(event.count("index")):
                    self.out.extend(call[0], delta.text("partial_json"))
            case "content_block_stop":
                self._close(event.count("index"))

    def read_whole(self, body: Fields) -> None:
        for index, block in enumerate(body.children("content")):
            self._open(index, block)
            self._close(index)

    def _open(self, index: int, block: Fields) -> None:
        match block.text("type"):
            case "tool_use":
                draft = self.out.begin_call(ToolCall(block.text("id"), block.text("name")))
                self._calls[index] = draft, json_text(block.child("input").raw)
            case "redacted_thinking":
                self.out.sign(REDACTED + block.text("data"))
            case "thinking":
                self._signature = []
                self._read_text(block)
            case "text":
                self._read_text(block)

    def _read_text(self, source: Fields) -> None:
        self.out.text(source.text("text"))
        self.out.reasoning(source.text("thinking"))
        if self._signature is not None and (piece := source.text("signature")):
            self.out.count(piece)
            self._signature.append(piece)

    def _close(self, index: int) -> None:
        if call := self._calls.pop(index, None):
            self.out.end(*call)
        elif self._signature is not None:
            self.out.sign("".join(self._signature) or UNSIGNED)
            self._signature = None


class AnthropicEncoder(Encoder):
    """Writes a reply for an Anthropic client."""

    _index = -1

    def whole(self, reply: Reply) -> Json:
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": [encode_block(part) for part in reply.parts],
            "stop_reason": _STOP_NAMES[reply.stop],
            "stop_sequence": None,
            "usage": _encode_usage(reply.usage),
        }

    def start(self) -> None:
        self._emit("message_start", message=self.whole(Reply()) | {"stop_reason": None})

    def open(self, part: Output) -> None:
        self._index += 1
        empty = ToolCall(part.id, part.name, "{}") if isinstance(part, ToolCall) else type(part)()
        self._emit("content_block_start", index=self._index, content_block=encode_block(empty))

    def extend(self, part: Output, fragment: str) -> None:
        match part:
            case Text():
                self._delta(type="text_delta", text=fragment)
            case Reasoning():
                self._delta(type="thinking_delta", thinking=fragment)
            case ToolCall():
                self._delta(type="input_json_delta", partial_json=fragment)

    def close(self, part: Output) -> None:
        if isinstance(part, Reasoning):
            self._delta(type="signature_delta", signature=part.signature)
        self._emit("content_block_stop", index=self._index)

    def finish(self, reply: Reply) -> None:
        delta = {"stop_reason": _STOP_NAMES[reply.stop], "stop_sequence": None}
        self._emit("message_delta", delta=delta, usage=_encode_usage(reply.usage))
        self._emit("message_stop")

    def fail(self, error: BridgeError) -> None:
        self._emit("error", error=error_body(error)["error"])

    def keep_alive(self) -> None:
        self._emit("ping")

    def _delta(self, **delta: str) -> None:
        self._emit("content_block_delta", index=self._index, delta=delta)

    def _emit(self, kind: str, **fields: object) -> None:
        self.frames.append(named_frame(kind, **fields))


def _encode_usage(usage: Usage) -> Json:
    return {theirs: getattr(usage, ours) for ours, theirs in _USAGE_NAMES.items()}
