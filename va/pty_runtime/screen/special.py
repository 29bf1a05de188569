"""Finds the sequences that need special handling, mostly as the emulator and the page differ there.

The patterns are spelled backwards, and run over the output reversed. That way each begins with
one rare letter, which is quick to look for, and can tell what came before the sequence.
"""

import re

_ESCAPE = 0x1B
# A carriage return or a cursor move, and then any changes of the pen.
_AFTER_A_MOVE = rb"(?:m[\d;]*+\[\x1b)*+(?:\r|[ABCGH][\d;]*+\[\x1b)"
_BACKWARDS = [
    re.compile(rb"K0?\[\x1b(?!%b)" % _AFTER_A_MOVE),  # an erase that may follow a full line
    re.compile(rb"n6\?\[\x1b"),  # the DEC form of the cursor query
    re.compile(rb"l9401\?\[\x1b"),  # leaving the alternate screen
    re.compile(rb"b\d{4,}+\[\x1b"),  # a repeat of a thousand or more
]
ERASE, CURSOR_QUERY, LEAVE_ALTERNATE, LONG_REPEAT = b"Knlb"


def find_special(data: bytes) -> list[tuple[int, int]]:
    """The start and end of each, in order. Its last byte says which kind it is."""
    if _ESCAPE not in data:
        return []
    backwards, length = data[::-1], len(data)
    return sorted(
        [
            (length - found.end(), length - found.start())
            for pattern in _BACKWARDS
            for found in pattern.finditer(backwards)
        ]
    )
