r"""Regular expressions must match alike on every supported Python.

Before 3.11.5, as in Debian 12, `(?:ab?c)*+` keeps what a failed last round of its group consumed.
With an atomic group, `(?>ab?c)*+`, it means the same and is always right.
"""

import re

import pytest

from tests.support.sources import SOURCES

# An escape, a set, a group's opening, or a group's end with any possessive repeat.
TOKEN = re.compile(r"\\.|\[\^?]?(?:\\.|[^]\\\n])*]|\((?:\?>)?|\)(?:(?:[*+?]|\{+[\d,]+}+)\+)?")


def misread_repeats(source):
    """The lines on which a group that is not atomic is repeated possessively."""
    for line in source.splitlines():
        opened = []
        for token in TOKEN.findall(line):
            if token.startswith("("):
                opened.append(token)
            elif token.startswith(")"):
                opening = opened.pop() if opened else None
                if token != ")" and opening != "(?>":
                    yield line


@pytest.mark.parametrize(
    ("pattern", "misread"),
    [
        (r"(?:ab?c)*+", True),
        (r"(?>a)(b|\)){2,}+", True),
        (r"(?>a(?!b)|[)(])*+", False),
        (r"(?:a[\d;]*+)*", False),
    ],
)
def test_the_check_tells_repeats_apart(pattern, misread):
    assert list(misread_repeats(pattern)) == [pattern] * misread


def test_only_atomic_groups_are_repeated_possessively():
    assert SOURCES
    assert [line for path in SOURCES for line in misread_repeats(path.read_text("utf-8"))] == []
