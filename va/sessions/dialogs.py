"""Reads the question that an agent's screen shows: its text, and the answers that it offers."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from va.agents.state_rules import KEY_HINT, StateRules
from va.protocol.models import AgentOption

_LONGEST_REASON = 200
_FRAME = re.compile(r"^[ │┃█─╌╭╮╰╯┌┐└┘▄▀]+$|^[ │┃]+|[ │┃█]+$")
_NUMBERED = re.compile(r" *(?P<mark>[❯›●→>] *)?(?P<number>\d+)\. +(?P<label>.+)")
_MARKED = re.compile(r" *[❯›→] (?:[✔✓] )?(?=\S)")
_ASKING = re.compile(r"^[A-Z][^\n?]*(?:\n[a-z][^\n?]*)?\?|^(?:Choose|Select) .*", re.MULTILINE)
# Spinners and clocks go on while a question is open.
_CHANGING = re.compile(r"\b\d+(?::\d\d|s)\b|[\u2800-\u28ff\s●○⏺:]")


class Dialog(NamedTuple):
    """A question as the screen shows it. It has no options if va cannot tell which is selected."""

    text: str
    options: list[AgentOption]

    @property
    def is_drawn(self) -> bool:
        return bool(self.text or self.options)

    @property
    def fingerprint(self) -> str:
        """Identifies the question, whichever of its options is selected."""
        words = self.text + "".join(option["label"] for option in self.options)
        return hashlib.sha256(_CHANGING.sub("", words).encode()).hexdigest()[:12]

    @property
    def summary(self) -> str:
        return [self.text, *_ASKING.findall(self.text)][-1]


@dataclass
class _Choice:
    label: str
    x: int
    y: int
    is_marked: bool = False


def one_line(text: str | None) -> str | None:
    words = " ".join((text or "").replace("┃", " ").split())
    return "".join(filter(str.isprintable, words[:_LONGEST_REASON])) or None


def read_dialog(rules: StateRules, screen: str, cols: int, styled: Callable[[], str]) -> Dialog:
    # Frames become spaces, so that columns stay where they are.
    lines = [_FRAME.sub(lambda m: " " * len(m[0]), line).rstrip() for line in screen.split("\n")]
    choices = _buttons(rules, lines)
    back, forward = ("left", "right") if choices else ("up", "down")
    choices = choices or _numbered(lines, cols, rules.selects_by_colour)
    if not choices and rules.has_unnumbered_lists:
        choices = _unnumbered(lines, cols)
    if rules.selects_by_colour and choices:
        rows, margin = styled().split("\n"), choices[0].x - 2
        for choice in choices:
            row = rows[choice.y] if choice.y < len(rows) else ""
            choice.is_marked = _background(row, choice.x) != _background(row, margin)
    end = choices[0].y if choices else len(lines)
    begins = [match.end() for match in re.finditer(rules.above_question, screen, re.MULTILINE)]
    starts = (screen.count("\n", 0, begin) for begin in reversed([0, *begins]))
    texts = ("\n".join(line.strip() for line in lines[start:end]).strip() for start in starts)
    text = re.sub(r"\n{3,}", "\n\n", next(filter(None, texts), ""))
    marked = [index for index, choice in enumerate(choices) if choice.is_marked]
    if len(marked) != 1:
        return Dialog(text, [])
    options: list[AgentOption] = [
        {
            "label": choice.label,
            "keys": [*[back] * (marked[0] - index), *[forward] * (index - marked[0]), "enter"],
            "selected": choice.is_marked,
        }
        for index, choice in enumerate(choices)
    ]
    return Dialog(text, options)


def _background(row: str, x: int) -> str:
    """The sequence that colours the background of a row's character."""
    background = ""
    for pen, text in re.findall(r"((?:\x1b\[[\d;:]*m)*)([^\x1b]+)", row):
        if pen:  # each run of text has a whole pen
            background = "".join(re.findall(r"\[(?:4[0-8]|10[0-7])[\d;]*m", pen))
        if (x := x - len(text)) < 0:
            break
    return background


def _buttons(rules: StateRules, lines: list[str]) -> list[_Choice]:
    for y, line in reversed(list(enumerate(lines))):
        if rules.buttons and (row := re.search(rules.buttons, line)):
            labels = re.finditer(r"\S+(?: \S+)*", row[0])
            return [_Choice(label[0], row.start() + label.start(), y) for label in labels]
    return []


def _numbered(lines: list[str], cols: int, by_colour: bool) -> list[_Choice]:
    """The last list whose numbers count up by one."""
    choices: list[_Choice] = []
    number, goes_on = -1, False
    for y, line in enumerate(lines):
        if item := _NUMBERED.fullmatch(line):
            if int(item["number"]) != number + 1:
                choices = []
            number, goes_on = int(item["number"]), True
            choices.append(_Choice(item["label"], item.start("number"), y, bool(item["mark"])))
        elif line and goes_on and not re.search(KEY_HINT, line):
            choices[-1].label += (" " if _was_wrapped(lines, y, cols) else ": ") + line.strip()
        else:
            goes_on = False
    for choice in choices:
        choice.label = " ".join(choice.label.split())
    marked = [choice.y for choice in choices if choice.is_marked]
    is_last_marked = marked and not any(map(_MARKED.match, lines[marked[-1] + 1 :]))
    return choices if by_colour or is_last_marked else []


def _was_wrapped(lines: list[str], y: int, cols: int) -> bool:
    """Whether line `y` continues the one above: its first word would not have fitted there."""
    return len(lines[y - 1]) + len(lines[y].split()[0]) > cols - 6


def _unnumbered(lines: list[str], cols: int) -> list[_Choice]:
    """The lines around the last mark that begin in its label's column."""
    marks = [(y, mark) for y, line in enumerate(lines) if (mark := _MARKED.match(line))]
    if not marks or marks[-1][1][0][0] != " ":  # at the left edge, it marks a prompt
        return []
    marked_y, column = marks[-1][0], marks[-1][1].end()
    top = marked_y
    while top and lines[top - 1]:
        top -= 1
    choices: list[_Choice] = []
    for y, line in enumerate(lines[top:], top):
        if not line:
            break
        first = line[column : column + 1].strip()
        is_rest = choices and y != marked_y and first.islower() and _was_wrapped(lines, y, cols)
        if re.fullmatch(r"[ ❯›→✔✓]*", line[:column]) and first and not is_rest:
            choices.append(_Choice(line[column:], column, y, y == marked_y))
        elif choices:
            choices[-1].label += " " + line.strip()
    return choices
