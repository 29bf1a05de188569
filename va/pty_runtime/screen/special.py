"""Finds the sequences that need special handling, mostly as the emulator and the page differ there.

Escapes are common, so each pattern starts at a rarer byte of its sequence and looks back.
"""

import re

ERASE, CURSOR_QUERY, LEAVE_ALTERNATE = b"Knl"  # their last bytes
_ESCAPE = 0x1B
_PRIVATE = re.compile(rb"\?(?:6n|1049l)")
_ERASE = re.compile(rb"K(?<=[\[0]K)")
# For the output reversed: an erase, unless a carriage return or a cursor move came before it, with
# only changes of the pen between. Most of agents' erases are of that kind, and need no handling.
_ERASE_BACKWARDS = re.compile(rb"K0?\[\x1b(?!(?>m[\d;]*+\[\x1b)*+(?:\r|[ABCGH][\d;]*+\[\x1b))")
_LONG_REPEAT_END, _LONG_REPEAT = re.compile(rb"b(?<=\d{4}b)"), re.compile(rb"\x1b\[\d{4,}+b")


def find_special(data: bytes) -> list[tuple[int, int]]:
    """The start and end of each, in order."""
    if _ESCAPE not in data:
        return []
    found = [
        (each.start() - 2, each.end())
        for each in _PRIVATE.finditer(data)
        if data.endswith(b"\x1b[", 0, each.start())
    ]
    if _ERASE.search(data):
        length, erases = len(data), _ERASE_BACKWARDS.finditer(data[::-1])
        found += [(length - each.end(), length - each.start()) for each in erases]
    return sorted(found)


def has_long_repeat(data: bytes) -> bool:
    return bool(_LONG_REPEAT_END.search(data) and _LONG_REPEAT.search(data))
