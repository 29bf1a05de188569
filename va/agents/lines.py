"""Reading a conversation from JSON Lines, without the turns that its user has rewound."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from va.agents.conversation import Conversation
from va.agents.parts import PartReader, Said, Span, Stretch
from va.agents.store import as_time, yielding_gil
from va.agents.transcript import MAX_RECORD_BYTES, Record, parse_record
from va.protocol.conversations import ConversationPart

_MARKED_BYTES = 256
_FIRST_BLOCK_BYTES = 16 * 1024

SaidIn = Callable[[Record], Iterable[Said]]


class Link(NamedTuple):
    """Where a record joins its conversation. What lies between that place and it was rewound."""

    target: object  # a record's id; None is the conversation's beginning
    drops_target: bool = False
    # For a store that also branches within a turn, as for calls that run side by side.
    only_over_a_prompt: bool = False


class Copies(NamedTuple):
    """The records just before this one may repeat what was said earlier."""

    # Where the copies begin, if there are any, given the records and their offsets, last first.
    start_in: Callable[[Iterable[tuple[int, Record]]], int | None]


class Branching(NamedTuple):
    """How a store that only ever grows records a rewind."""

    id_key: str
    link_of: Callable[[Record], Link | Copies | None]
    parent_key: str = ""  # a record that names the one before it here needs no closer look


_NO_BRANCHING = Branching("", lambda record: None)


class Segment(NamedTuple):
    """The first bytes of a file."""

    path: str
    size: int


class _Lines:
    """The segments of one conversation, as one file."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments
        self.size = sum(each.size for each in segments)

    def read(self, start: int, end: int) -> bytes:
        pieces = []
        for path, size in self._segments:
            if (first := max(start, 0)) < (last := min(end, size)):
                with open(path, "rb") as file:
                    file.seek(first)
                    pieces.append(file.read(last - first))
            start, end = start - size, end - size
        return b"".join(pieces)

    def mark(self, position: int) -> str:
        return f"{zlib.crc32(self.read(position - _MARKED_BYTES, position)):08x}"

    def before(self, end: int, floor: int) -> Iterator[tuple[int, bytes]]:
        """The lines between those offsets, last first, with their own. A huge one comes in bits."""
        count = _FIRST_BLOCK_BYTES
        while end > floor:
            start = max(floor, end - count)
            lines = self.read(start, end).splitlines(keepends=True)
            if not lines:
                return
            if start > floor and (len(lines) > 1 or count < MAX_RECORD_BYTES):
                del lines[0]  # it is cut
            for line in reversed(lines):
                yield (end := end - len(line)), line
            count = min(count * 4, MAX_RECORD_BYTES)


def from_lines(
    said_in: SaidIn,
    branching: Branching = _NO_BRANCHING,
    earlier_segments: Callable[[str], Sequence[Segment]] = lambda path: (),
) -> PartReader:
    """A reader whose positions are offsets. It skips an overlong line."""
    id_key, link_of, parent_key = branching

    def read(conversation: Conversation, span: Span) -> Stretch:
        path = conversation.path
        file = _Lines([*earlier_segments(path), Segment(path, os.stat(path).st_size)])
        start, end, more, lines = _lines_of(file, span)
        said: list[tuple[int, ConversationPart]] = []
        links: list[tuple[int, Link | Copies]] = []
        offset, last_id = start, object()
        for line in yielding_gil(lines):
            record = parse_record(line)
            for index, each in enumerate(said_in(record)):
                if part := each.as_part(f"{offset}.{index}", as_time(record.get("timestamp"))):
                    said.append((offset, part))
            if record.get(parent_key) != last_id and (link := link_of(record)):
                links.append((offset, link))
            last_id = record.get(id_key) or last_id
            offset += len(line) + 1

        # From the end, since a rewind that was itself rewound no longer counts.
        kept_until, floor = end, 0
        for offset, link in reversed(links):
            if offset >= kept_until:
                continue
            if isinstance(link, Copies):
                joint: int | None = _first_copy(file, offset, link)
            else:
                joint = _joint(file.before(offset, floor), offset, link, id_key, said_in)
            if joint is None:
                floor = start  # a missing record costs a search of the whole file, so once will do
            elif (kept_until := joint) < offset:
                said = [each for each in said if not joint <= each[0] < offset]
        is_rewound = False
        if span.after is None:
            start = min(start, kept_until)
        else:
            was_rewritten = start < span.after or span.mark not in (None, file.mark(start))
            is_rewound = was_rewritten or kept_until < start
        by_id = {part["id"]: part for _, part in said}
        return Stretch([*by_id.values()], start, end, more, file.mark(end), is_rewound)

    return read


def _lines_of(file: _Lines, span: Span) -> tuple[int, int, bool, list[bytes]]:
    """The span's start and end, whether the file goes on, and its whole lines."""
    if span.after is None:
        end = file.size if span.before is None else min(span.before, file.size)
        start = max(0, end - MAX_RECORD_BYTES)
    else:
        start = min(span.after, file.size)
        end = min(file.size, start + MAX_RECORD_BYTES)
    *lines, unfinished = file.read(start, end).split(b"\n")
    more = end < file.size
    if lines or not more:
        end -= len(unfinished)
    # The first line is cut, so it is left to the stretch before, unless it fills this one.
    if span.after is None and start and len(lines) + bool(unfinished) > 1:
        start += len(lines.pop(0)) + 1
    return start, end, more, lines


def _first_copy(file: _Lines, offset: int, copies: Copies) -> int:
    earlier = yielding_gil(file.before(offset, 0))
    first = copies.start_in((start, parse_record(line)) for start, line in earlier)
    return offset if first is None else first


def _joint(
    earlier: Iterable[tuple[int, bytes]], offset: int, link: Link, id_key: str, said_in: SaidIn
) -> int | None:
    """Where the kept lines before `offset` end. None if the link's target is missing."""
    needle, counts = f'"{link.target}"'.encode(errors="replace"), not link.only_over_a_prompt
    for start, line in yielding_gil(earlier):
        if link.target and needle in line and parse_record(line).get(id_key) == link.target:
            joint = start if link.drops_target else start + len(line)
            return joint if counts else offset
        if not counts:
            said = said_in(parse_record(line))
            counts = any(each.kind == "prompt" and each.as_part("", None) for each in said)
    if link.target is not None:
        return None
    return 0 if counts else offset
