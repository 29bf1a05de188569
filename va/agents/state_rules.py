"""The shape of the rules by which va reads an agent's state. Each agent's module has its own.

Patterns are regular expressions in which `^` and `$` match at each line.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

# What evidence can show. "failed" is "ready" after an error.
Sign = Literal["ready", "working", "blocked", "failed"]


class StateRule(NamedTuple):
    """Shows `sign` if every pattern given matches. A group named `reason` says why."""

    name: str
    sign: Sign
    report: str | None = None  # the state in its last status sequence (OSC 7501)
    progress: bool = False  # only while it shows progress (OSC 9;4)
    title: str | None = None
    screen: str | None = None
    styled: str | None = None  # the screen with its SGR sequences
    without_box: bool = False  # only while its prompt box is gone, so that no quote can match
    over_panel: bool = False  # it may be drawn over the side panel, so it sees the whole screen


class StateRules(NamedTuple):
    """How one agent shows its state. The first rule that matches decides."""

    rules: tuple[StateRule, ...]
    box: str | None = None  # its prompt box, if every question takes the box's place
    panel: str | None = None  # begins at the left edge of a side panel, which rules do not see
    above_question: str = r"^ *[╭─].*\n"  # a question begins after the last match
    buttons: str | None = None  # a row of answers side by side, for an agent that has such
    has_unnumbered_lists: bool = False  # with one line for each answer
    selects_by_colour: bool = False  # no character marks the selected answer
    retrying: str | None = None  # shows a provider's error, as `reason`, while it tries again
    headless: str | None = None  # an argument with which it does one task, and asks nothing

    def is_headless(self, args: Iterable[str]) -> bool:
        return any(self.headless and re.fullmatch(self.headless, word) for word in args)


def near_end(pattern: str, lines: int) -> str:
    """`pattern`, with at most so many lines below it."""
    return rf"(?:{pattern}).*(?:\n.*){{0,{lines}}}\Z"


KEY_HINT = (
    r"(?i:\b(?:enter|esc|escape):? (?:to )?"
    r"(?:confirm|continue|select|submit|save|cancel|close|back|dismiss))"
)
REPORTS_QUESTION = StateRule("it reports a question", "blocked", report="blocked")
REPORTS = (
    StateRule("it reports work", "working", report="working"),
    StateRule("it reports an error", "failed", report="error"),
    StateRule("it reports that it is ready", "ready", report="idle|done"),
)
SHOWS_DIALOG = StateRule(
    "a dialog is in place of the prompt box",
    "blocked",
    screen=near_end(rf"{KEY_HINT}|^[ │]*[❯›●] +\d+\. ", 6),
    without_box=True,
)
# For an agent that va has no rules for. Its output then tells work from rest.
REPORTS_ONLY = StateRules((REPORTS_QUESTION, *REPORTS))
