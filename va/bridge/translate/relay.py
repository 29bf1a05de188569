"""From a provider's reply to the client's: bytes in, bytes out."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from va.bridge.translate import hosted_tools, sse
from va.bridge.translate.assembler import Assembler
from va.bridge.translate.chat_passthrough import ChatEditor
from va.bridge.translate.dialects import DIALECTS
from va.bridge.translate.dialects.base import Encoder
from va.bridge.translate.errors import BridgeError, Malformed
from va.bridge.translate.fields import Fields, json_bytes, parse, parse_object
from va.bridge.translate.model import (
    Output,
    Reasoning,
    Reply,
    ToolCall,
    Usage,
    joined_text,
    new_id,
    only,
)
from va.bridge.translate.owed_schema import check_answer
from va.bridge.translate.prepare import ReplyPlan
from va.bridge.translate.signatures import Memos, memos_of, seal
from va.bridge.translate.stop_sequences import StopSequences
from va.bridge.translate.tools import freeform_input

_DONE = b"[DONE]"
_MOST_HELD = 64
_MOST_SHOWN = 4096


@dataclass(frozen=True)
class Outcome:
    """What the daemon keeps of a finished reply: its tokens and its reasoning."""

    usage: Usage
    memos: Memos = field(default_factory=dict)
    rules: set[str] = field(default_factory=set)  # the vendors' rules that it shows a need for


class _Restorer:
    """Gives each part the form that the client knows: real tool names, fresh ids, seals."""

    def __init__(self, plan: ReplyPlan, encoder: Encoder | None) -> None:
        self._plan, self._encoder = plan, encoder
        self._call_ids = set(plan.call_ids)
        self._unsent: list[str] = []
        self.originals: list[Output] = []
        self.restored: list[Output] = []

    def open(self, part: Output) -> None:
        if isinstance(part, ToolCall):
            if not part.id or part.id in self._call_ids:
                part.id = new_id("call_")
            self._call_ids.add(part.id)
            self.restored.append(self._plan.toolbox.as_client_call(part))
        else:
            self.restored.append(type(part)())
        if self._encoder:
            self._encoder.open(self.restored[-1])

    def extend(self, part: Output, fragment: str) -> None:
        if self._encoder and not _is_freeform(self.restored[-1]):
            self._unsent.append(fragment)

    def flush(self) -> None:
        """Fragments that would leave in one write become one event."""
        if self._encoder and self._unsent:
            self._encoder.extend(self.restored[-1], "".join(self._unsent))
            self._unsent.clear()

    def close(self, part: Output) -> None:
        self.flush()
        self.originals.append(part)
        restored = self.restored[-1]
        restored.text = freeform_input(part.text) if _is_freeform(restored) else part.text
        if isinstance(part, Reasoning) and isinstance(restored, Reasoning):
            restored.signature = seal(part, self._plan.issuer)
        if self._encoder:
            if _is_freeform(restored):  # its input can be unwrapped only when it is whole
                self._encoder.extend(restored, restored.text)
            self._encoder.close(restored)


def _is_freeform(part: Output) -> bool:
    return isinstance(part, ToolCall) and part.kind == "freeform"


@contextlib.contextmanager
def _blaming_provider() -> Iterator[None]:
    try:
        yield
    except (Malformed, RecursionError) as error:
        raise BridgeError(502, f"the reply is malformed: {error}") from None


class ReplyRelay:
    """One reply. A method that raises BridgeError leaves the client's reply unfinished."""

    def __init__(self, plan: ReplyPlan) -> None:
        self._plan = plan
        self._encoder = DIALECTS[plan.client].encoder(plan.model.id)
        self._restorer = _Restorer(plan, self._encoder if plan.stream else None)
        self._stops = StopSequences(plan.stops)
        self._assembler = Assembler(self._restorer, self._stops)
        self._decoder = DIALECTS[plan.upstream].decoder(self._assembler)
        self._splitter = sse.Splitter()
        self._editor = None
        if plan.passes_through and plan.upstream == "openai-chat":
            self._editor = ChatEditor(
                hides_usage=plan.hides_usage, keeps_answer=bool(plan.owed_schema)
            )
        self._owes_search = plan.must_search
        self.started = False  # whether there has been output, so that the status is settled
        self.finished = False

    @property
    def outcome(self) -> Outcome:
        rules = (self._editor or self._decoder).rules
        return Outcome(self._decoder.usage, memos_of(self._restorer.originals), rules)

    def take(self) -> bytes:
        """The output so far."""
        self._restorer.flush()
        return self._encoder.take() if self.started else b""

    def feed(self, chunk: bytes) -> None:
        with _blaming_provider():
            for frame in self._splitter.feed(chunk):
                if not self.finished:
                    self._read_frame(frame)

    def close(self, cause: str = "the connection was closed") -> None:
        """The provider sent its last byte."""
        with _blaming_provider():
            rest = self._splitter.rest().strip()
            data = sse.data_of(rest)
            # A last event may lack its blank line. One that was cut short does not parse.
            if not self.finished and (data == _DONE or parse_object(data)):
                self._read_frame(rest + b"\n\n")
            if self.finished:
                return
            if self._decoder.stop is None:
                raise BridgeError(502, f"the stream broke before its end: {cause}")
            self._finish()

    def fail(self, error: BridgeError) -> None:
        self.started = True
        self._restorer.flush()
        self._encoder.fail(error)

    def convert(self, data: bytes) -> bytes:
        """A reply that came whole, even if the client wants a stream."""
        with _blaming_provider():
            body = Fields(parse(data))
            self._decoder.watch(body)
            if all(body.get(key) is None for key in DIALECTS[self._plan.upstream].reply_keys):
                shown = data[:_MOST_SHOWN].decode(errors="replace")
                raise Malformed(f"it is not in the {self._plan.upstream} dialect: {shown}")
            self._check_search(data, ended=True)
            if not self._plan.passes_through:
                self._start()
                self._decoder.read_whole(body)
                reply = self._finish()
                data = self.take() or json_bytes(self._encoder.whole(reply))
            elif self._editor:
                if self._editor.edit(body, "message"):
                    data = json_bytes(body.raw)
                self._check_kept_answer()
        return b"[%b]" % data if self._plan.in_array else data

    def _read_frame(self, frame: bytes) -> None:
        data = sse.data_of(frame)
        decoder = self._decoder
        event = None
        if data == _DONE:
            decoder.ended |= self._plan.upstream == "openai-chat"
        elif data:
            event = Fields(parse(data))
            decoder.watch(event)
            if self._owes_search:
                self._check_search(data, ended=decoder.stop is not None)
        if decoder.ended and decoder.stop is None:
            if not self.started or self._assembler.in_mid_call:
                raise BridgeError(502, "the stream ended with no stop reason, before its reply did")
            decoder.stop = "end"
        if data:  # after comments alone, the call can still be repeated or moved
            self._start()
        if self._editor and event is not None:
            frame = self._editor.frame(event, frame)
        elif self._editor and decoder.ended:
            frame = self._editor.last_frame() + frame
        if self._plan.passes_through:
            self._check_kept_answer()
            if self.started or (frame[:1] == b":" and len(self._encoder.frames) < _MOST_HELD):
                self._encoder.frames.append(frame)
        elif event:
            decoder.read_event(event)
        if decoder.ended:
            self._finish()

    def _check_search(self, data: bytes, *, ended: bool) -> None:
        self._owes_search = self._owes_search and not hosted_tools.shows_a_search(data)
        if self._owes_search and ended:
            raise BridgeError(422, "it answered a request for a web search without searching")

    def _check_kept_answer(self) -> None:
        """Once, before the event that ends the answer passes through."""
        editor, schema = self._editor, self._plan.owed_schema
        if schema and editor and editor.kept is not None and self._decoder.stop == "end":
            answer, editor.kept = "".join(editor.kept), None
            check_answer(answer, schema)

    def _start(self) -> None:
        if not self.started and self._plan.stream and not self._plan.passes_through:
            self._encoder.start()
        self.started = True

    def _finish(self) -> Reply:
        self._decoder.finish()
        self._assembler.finish()
        parts, stop = self._restorer.restored, self._decoder.stop
        # Providers confuse the stop reasons "end" and "tool_use".
        if stop is None or stop in ("end", "tool_use") or self._stops.reached:
            stop = "tool_use" if only(ToolCall, parts) else "end"
        if self._plan.owed_schema and stop == "end" and not self._plan.passes_through:
            check_answer(joined_text(parts, ""), self._plan.owed_schema)
        reply = Reply(parts, stop, self._decoder.usage)
        if self._plan.stream and not self._plan.passes_through:
            self._encoder.finish(reply)
        self.finished = True
        return reply


def convert(plan: ReplyPlan, data: bytes) -> tuple[Outcome, bytes]:
    relay = ReplyRelay(plan)
    converted = relay.convert(data)
    return relay.outcome, converted


def convert_stream(plan: ReplyPlan, data: bytes) -> tuple[Outcome, bytes]:
    """A stream that was held back until its end."""
    relay = ReplyRelay(plan)
    relay.feed(data)
    relay.close()
    return relay.outcome, relay.take()
