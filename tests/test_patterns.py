r"""Regular expressions must match alike on every supported Python.

Before 3.11.5, as in Debian 12, `(?:ab?c)*+` keeps what a failed last round of its group consumed
(CPython issue 106052). With an atomic group, `(?>ab?c)*+`, it means the same and is always right.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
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
    sources = [
        path for package in ("va", "va_launch_bin") for path in ROOT.glob(f"{package}/**/*.py")
    ]
    assert sources
    assert [line for path in sources for line in misread_repeats(path.read_text("utf-8"))] == []
