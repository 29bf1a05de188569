"""va's ends of a WebSocket, against wsproto's whole connection class."""

import pytest
from wsproto import connection, events

from va.protocol.framing import Framing


@pytest.fixture
def ends():
    return Framing(is_client=False), connection.Connection(connection.CLIENT)


def messages(framing, data):
    framing.feed(data)
    return [message for message in framing.read() if message is not None]


def replies(framing, peer):
    peer.receive_data(bytes(framing.take_replies()))
    return list(peer.events())


def test_fragments_are_joined_around_a_ping_wherever_the_bytes_are_cut(ends):
    ours, peer = ends
    sent = [
        events.TextMessage("a界", message_finished=False),
        events.Ping(b"7"),
        events.TextMessage("🚀"),
        events.BytesMessage(b""),
        events.BytesMessage(bytes(range(256))),
    ]
    data = b"".join(map(peer.send, sent))
    received = [message for byte in data for message in messages(ours, bytes([byte]))]
    assert received == ["a界🚀", b"", bytes(range(256))]
    assert replies(ours, peer) == [events.Pong(b"7")]


def test_messages_still_come_between_our_close_and_its_reply(ends):
    ours, peer = ends
    late = peer.send(events.Ping()) + peer.send(events.BytesMessage(b"key"))
    peer.receive_data(bytes(ours.close(1012, "é" * 100) + ours.message(b"x") + ours.ping()))
    (close,) = peer.events()
    assert (close.code, close.reason) == (1012, "é" * 61)
    assert (messages(ours, late), ours.is_over) == ([b"key"], False)
    assert (messages(ours, peer.send(close.response())), ours.is_over) == ([], True)
    assert not ours.replies


@pytest.mark.parametrize(
    ("frame", "code"),
    [(b"\x82\x01x", 1002), (b"\x81\x81\0\0\0\0\xff", 1007), (b"\x88\x80\0\0\0\0", 1005)],
    ids=["unmasked", "not UTF-8", "a close with no code"],
)
def test_a_bad_frame_or_a_close_ends_it_with_the_right_code(ends, frame, code):
    ours, peer = ends
    assert (messages(ours, frame), ours.is_over) == ([], True)
    assert [event.code for event in replies(ours, peer)] == [code]
