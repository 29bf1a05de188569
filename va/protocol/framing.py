"""Whole WebSocket messages to and from bytes, for both ends of a connection. It does no I/O."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from va.core.submodule import import_alone
from va.protocol.terminal import MAX_MESSAGE_BYTES

if TYPE_CHECKING:
    from wsproto import frame_protocol
else:
    # The rest of wsproto is its handshake, which would be a quarter of an attach's start.
    frame_protocol = import_alone("wsproto", "frame_protocol")

NORMAL_CLOSE, _TOO_BIG = 1000, 1009
_PING, _PONG = frame_protocol.Opcode.PING, frame_protocol.Opcode.PONG


class Framing:
    """One end of a WebSocket whose handshake is done. Once it is closing, it encodes nothing."""

    def __init__(self, *, is_client: bool) -> None:
        self.is_over = False  # no more messages will come
        self.replies = bytearray()  # to pings and to a close, which the caller is to send
        self._protocol = frame_protocol.FrameProtocol(is_client, extensions=[])
        self._unfinished = bytearray()
        self._is_closing = self._is_refusing = False

    def feed(self, data: bytes) -> None:
        """No bytes mean that the connection has ended."""
        self._protocol.receive_bytes(data)
        self.is_over |= not data

    def read(self) -> Iterator[bytes | str | None]:
        """For each frame that has been fed, the message that it completes, or else None."""
        try:
            for opcode, payload, _, is_last in self._protocol.received_frames():
                if isinstance(payload, tuple):  # a close's code and reason
                    self._end(*payload)
                elif opcode is _PING and isinstance(payload, bytes | bytearray):
                    self.replies += b"" if self._is_closing else self._protocol.pong(payload)
                elif opcode is not _PONG and not self._is_refusing:
                    yield self._join(payload, is_last)
                    continue
                yield None
        except frame_protocol.ParseFailed as error:
            self._end(error.code, str(error))

    def _join(self, part: bytes | str, is_last: bool) -> bytes | str | None:
        self._unfinished += part.encode() if isinstance(part, str) else part
        if len(self._unfinished) > MAX_MESSAGE_BYTES:
            self.replies += self.close(_TOO_BIG)
            self._is_refusing, self._unfinished = True, bytearray()
        elif is_last:
            whole, self._unfinished = self._unfinished, bytearray()
            return whole.decode() if isinstance(part, str) else bytes(whole)
        return None

    def _end(self, code: int, reason: str) -> None:
        self.replies += self.close(code, reason)
        self.is_over = True

    def take_replies(self) -> bytearray:
        replies, self.replies = self.replies, bytearray()
        return replies

    def message(self, data: bytes | str) -> bytearray:
        return bytearray() if self._is_closing else self._protocol.send_data(data)

    def ping(self) -> bytearray:
        return bytearray() if self._is_closing else self._protocol.ping()

    def close(self, code: int = NORMAL_CLOSE, reason: str = "") -> bytearray:
        was_closing, self._is_closing = self._is_closing, True
        return bytearray() if was_closing else self._protocol.close(code, reason)
