"""Compares a prompt with what an agent shows or saves of it.

An agent wraps text anywhere and may compose accents or drop invisible characters. It also counts
a joined emoji or syllable as narrower than a terminal draws it. So it writes over a part of one,
and when it clears its box, it leaves the end of the row behind.
"""

import functools
import re
import unicodedata

# Typed and erased first. Only a live box shows it, and a hint gives way to it while a draft does
# not. It is no key binding in any agent or editing mode.
PROBE = "¤"
_BORDERS = "│┃█"
_PROBE_THEN_GAP = re.compile(rf"[\s{_BORDERS}]*{PROBE}+\s")
_ENDING_LENGTH = 12
_FULL_BOX_LENGTH = 40
_ROW_LENGTH = 200


def squeezed(text: str) -> str:
    """Without spaces, borders, marks and invisible characters."""
    return text.translate({ord(char): _squeezed(char) for char in set(text)})


@functools.lru_cache(maxsize=4096)
def _squeezed(char: str) -> str:
    parts = "" if char.isspace() or char in _BORDERS else unicodedata.normalize("NFD", char)
    return "".join(each for each in parts if not _takes_no_cell(each))


def _takes_no_cell(char: str) -> bool:
    """As agents count, which terminals do not always."""
    return unicodedata.category(char).startswith(("M", "Cf"))


def has_invisible(text: str) -> bool:
    return any(_takes_no_cell(char) or char in "\u2028\u2029" for char in set(text))


def shows_draft(before: list[str], probed: list[str]) -> bool:
    """From a box's rows before and after the probe. What is left behind does not move for it."""
    lengths = {len(_trimmed(row)) for row in before}
    return any(
        squeezed(row).strip(PROBE)
        and not (_PROBE_THEN_GAP.match(row) and len(_trimmed(row)) in lengths)
        for row in probed
    )


def _trimmed(row: str) -> str:
    return row.rstrip(f" {_BORDERS}")


class SoughtText:
    """A prompt to look for in a box's squeezed content."""

    def __init__(self, text: str) -> None:
        self._may_lose_letters = any(map(_takes_no_cell, text[-_ROW_LENGTH:]))
        text = squeezed(text)
        self._chars, self._text = set(text), _without_emoji(text)

    def is_all_of(self, content: str) -> bool:
        """Or as much of it as fits."""
        shown = _without_emoji(content)
        fills_box = len(shown) > _FULL_BOX_LENGTH and shown in self._text
        return fills_box or (shown == self._text and not self._chars.isdisjoint(content))

    def ends_in(self, content: str) -> bool:
        """Near marks or invisible characters, agents hide letters. Then any part must do."""
        has_ending = self._text[-_ENDING_LENGTH:] in _without_emoji(content)
        return (has_ending or self._may_lose_letters) and not self._chars.isdisjoint(content)


def _without_emoji(text: str) -> str:
    symbols = (char for char in set(text) if unicodedata.category(char) in ("So", "Sk"))
    return text.translate(dict.fromkeys(map(ord, symbols)))
