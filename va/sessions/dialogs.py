"""Reads the question that an agent's screen shows: its text, and the answers that it offers."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from va.agents.state_rules import KEY_HINT, StateRules
from va.protocol.models import AgentOption, AgentQuestion

_LONGEST_REASON = 200
_FRAME = re.compile(r"^[ │┃█─╌╭╮╰╯┌┐└┘▄▀]+$|^[ │┃]+|[ │┃█]+$")
_MARGIN_OR_SCROLLBAR = re.compile(r"┃|[│█]$", re.MULTILINE)
_NUMBERED = re.compile(r" *(?P<mark>[❯›●→>] *)?(?P<number>\d+)\. +(?P<label>.+)")
_MARKED = re.compile(r" *[❯›→] (?:[✔✓] )?(?=\S)")
_ASKING = re.compile(r"^[A-Z][^\n?]*(?:\n[a-z][^\n?]*)?\?|^(?:Choose|Select) .*", re.MULTILINE)
_KEY_ANSWER = re.compile(r"(?:press )?(enter|esc|shift\+tab) to (.+)", re.IGNORECASE)
_ACTS_ON_A_FIELD = re.compile(r"enter to (?:confirm|select|submit|save)", re.IGNORECASE)
_COMPARED_CHARS = 24
_CUT = re.compile(r"(?:…|\.\.\.).*")  # what follows may say how much is hidden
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
        words = self.text + "".join(map(_in_any_layout, self.options))
        return hashlib.sha256(_CHANGING.sub("", words).encode()).hexdigest()[:12]

    @property
    def summary(self) -> str:
        return [self.text, *_ASKING.findall(self.text)][-1]

    def find(self, options: list[AgentOption], index: int) -> AgentOption | None:
        """One of the options that this question had at another size, as it shows now."""
        alike = [each for each in self.options if _are_alike(each, options[index])]
        if len(self.options) == len(options):
            return self.options[index] if self.options[index] in alike else None
        is_unique = sum(_are_alike(each, options[index]) for each in options) == 1
        return alike[0] if len(alike) == 1 and is_unique else None

    def adds_nothing_to(self, question: AgentQuestion) -> bool:
        """Whether it can be that question in another window, which wraps, cuts and hides text."""
        if question["options"] and not self.options:
            return True  # too little of it shows, and so nothing can be answered
        known = "".join(_words(question["text"]))
        has_new_words = any(word not in known for word in _words(_CUT.sub("", self.text)))
        return len(self.options) <= len(question["options"]) and not has_new_words

    def labelled_as(self, options: list[AgentOption]) -> list[AgentOption]:
        """The options as they were first worded, with the selection that it shows now."""
        if len(self.options) != len(options) or not all(map(_are_alike, self.options, options)):
            return options
        return [
            now | {"label": then["label"]} for now, then in zip(self.options, options, strict=True)
        ]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _CHANGING.sub(" ", text))


def _are_alike(*options: AgentOption) -> bool:
    """A narrow window wraps a label, or cuts it short."""
    labels = (_CUT.sub("", option["label"]) for option in options)
    short, long = sorted((_CHANGING.sub("", label)[:_COMPARED_CHARS] for label in labels), key=len)
    return long.startswith(short) or len({*map(_in_any_layout, options)}) == 1


def _in_any_layout(option: AgentOption) -> str:
    """A selected label may wrap in two columns, which changes the order of its words."""
    return " ".join(sorted(_CHANGING.sub(" ", option["label"]).split()))


@dataclass
class _Choice:
    label: str
    x: int
    y: int
    is_marked: bool = False


def one_line(text: str | None) -> str | None:
    words = " ".join(_MARGIN_OR_SCROLLBAR.sub(" ", text or "").split())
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
    if not re.match(rules.above_question, screen, re.MULTILINE):
        begins.insert(0, 0)
    starts = (screen.count("\n", 0, begin) for begin in reversed(begins))
    texts = ("\n".join(line.strip() for line in lines[start:end]).strip() for start in starts)
    text = re.sub(r"\n{3,}", "\n\n", next(filter(None, texts), ""))
    if not choices:
        return _answered_by_keys(text) or Dialog(text, [])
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


def _answered_by_keys(text: str) -> Dialog | None:
    """A question with no list, whose last line names a key for each answer."""
    question, _, hints = text.rpartition("\n\n")
    hints = " ".join(hints.split())
    answers = [_KEY_ANSWER.fullmatch(hint.strip()) for hint in hints.split("·")]
    has_selection = any(map(_MARKED.match, question.split("\n")))
    if not (question and all(answers)) or has_selection or _ACTS_ON_A_FIELD.search(hints):
        return None
    options: list[AgentOption] = [
        {
            "label": label[0].upper() + label[1:],
            "keys": [key.lower().replace("+", "-")],
            "selected": False,
        }
        for key, label in (answer.groups() for answer in answers if answer)
    ]
    return Dialog(question, options) if options[0]["keys"] == ["enter"] else None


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
    """The last list whose numbers count up by one, or down on neighbouring lines."""
    choices: list[_Choice] = []
    number, step, goes_on = -1, 1, False
    for y, line in enumerate(lines):
        if item := _NUMBERED.fullmatch(line):
            if len(choices) == 1 and choices[0].y == y - 1 and int(item["number"]) == number - 1:
                step = -1
            elif int(item["number"]) != number + step:
                choices, step = [], 1
            number, goes_on = int(item["number"]), True
            choices.append(_Choice(item["label"], item.start("number"), y, bool(item["mark"])))
        elif line and goes_on and not re.search(rf"{KEY_HINT}|^ *[↑↓]", line):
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
