"""Measures text, makes it safe to print or to pass to the system, and makes names unique."""

import functools
import itertools
import os
import re
import unicodedata
from collections.abc import Callable

# Ordinary text that `str.isprintable` refuses.
_ALSO_PRINTABLE = re.compile(
    "((?<=[^\0-\x7f])[\u200c\u200d](?=[^\0-\x7f])"  # a joiner, as in an emoji or in Persian
    "|[\U0001f300-\U0001faff\u3000]"  # an emoji that is newer than Python, or a wide space
    "|(?<=\U0001f3f4)[\U000e0061-\U000e007a]{5}\U000e007f)"  # the letters of a flag
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(value: object) -> str:
    """`value` with control characters spelled out, so that it cannot drive the terminal."""
    if (text := str(value)).isprintable():
        return text
    pieces = _ALSO_PRINTABLE.split(text)
    pieces[::2] = [
        "".join(char if char.isprintable() else ascii(char)[1:-1] for char in piece)
        for piece in pieces[::2]
    ]
    return "".join(pieces)


def printable_lines(text: str) -> str:
    """For a model's text. All but control characters stay as they are, as do tabs and newlines."""
    return _CONTROL.sub(lambda found: printable(found[0]), text.replace("\r\n", "\n"))


@functools.lru_cache(4096)  # a list that is drawn again has mostly the same cells
def width_of(text: str) -> int:
    return sum(
        0 if unicodedata.combining(char) else 2 if unicodedata.east_asian_width(char) in "WF" else 1
        for char in text
    )


def for_system(text: str) -> str:
    """`text`, if it can be a path, an argument or a variable."""
    if b"\0" in os.fsencode(text):
        raise ValueError("must not hold a NUL character")
    return text


def first_free(name: str, is_taken: Callable[[str], bool]) -> str:
    """`name`, or else the first of `name-2`, `name-3` and so on that is not taken."""
    numbered = (f"{name}-{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if not is_taken(each))
