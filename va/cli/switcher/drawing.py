"""What the switcher shows, as prompt_toolkit's styled text."""

import os
import re

from prompt_toolkit.formatted_text import ANSI, StyleAndTextTuples, to_formatted_text

from va.cli.columns import GAP, Column, fit, fit_rows
from va.cli.sessions.wording import changed_lines, provider_of, short_path, state_age
from va.core.text import printable, width_of
from va.protocol.attention import needs_user, reason_of, state_of, what_runs
from va.protocol.models import SessionInfo

Line = StyleAndTextTuples

# Only the terminal's own palette, so that it suits light and dark themes.
_STATES = {
    "blocked": ("●", "ansiyellow bold"),
    "attention": ("●", "ansiyellow bold"),
    "failed": ("✗", "ansired bold"),
    "done": ("✓", "ansigreen bold"),
    "working": ("◐", "ansicyan"),
    "starting": ("◌", "ansicyan"),
    "exited": ("·", "dim"),
}
_AT_REST = ("○", "dim")
_COLUMNS = (
    Column("name", least=12),
    Column("runs", rank=3, least=8),
    Column("state"),
    Column("age"),
    Column("branch", rank=1, least=9),
    Column("lines", rank=2),
    Column("provider", rank=2, least=8),
)
_CELL_STYLES = {
    "runs": "dim",
    "age": "dim",
    "branch": "ansimagenta",
    "lines": "dim",
    "provider": "ansiblue",
}
_MARGIN = 4
_LEAST_REASON = 8
_UNDERLINE_STYLE = re.compile(r"\x1b\[4:\d+m")
_BASIC_COLOUR = re.compile(r"\x1b\[([34])8;5;(\d|1[0-5])m")
_UNDERLINE_COLOUR = re.compile(r"\x1b\[58[\d:;]*m")


def name_of(session: SessionInfo) -> str:
    return printable(session["name"] or what_runs(session))


def by_project(sessions: list[SessionInfo]) -> list[SessionInfo]:
    """Keeps the user's order, so that no row moves when a state changes."""
    projects = {project: at for at, project in enumerate(dict.fromkeys(map(_project, sessions)))}
    return sorted(sessions, key=lambda session: projects[_project(session)])


def _project(session: SessionInfo) -> str:
    return session.get("project") or session["cwd"]


def matches(session: SessionInfo, words: str) -> bool:
    text = " ".join([*_cells(session), short_path(_project(session))]).lower()
    return all(word in text for word in words.lower().split())


def _cells(session: SessionInfo) -> list[str]:
    runs = what_runs(session)
    cells = [
        session["name"] or f"{runs} {session['session_id'][:4]}",
        runs if session["name"] else "",
        state_of(session),
        state_age(session).rjust(3) if state_age(session) else "",
        session.get("branch") or "",
        changed_lines(session),
        provider_of(session),
    ]
    return list(map(printable, cells))


def header(sessions: list[SessionInfo]) -> Line:
    count = f"{len(sessions)} session{'' if len(sessions) == 1 else 's'}"
    line: Line = [("reverse bold", " va "), ("", f" {count}")]
    if needy := sum(map(needs_user, sessions)):
        line += [("dim", " · "), ("ansiyellow bold", f"{needy} need{'s' * (needy == 1)} you")]
    return line


def session_list(
    sessions: list[SessionInfo], selected: str | None, attached: str | None, cols: int
) -> tuple[list[Line], int]:
    """The lines, and which of them is the selected session's."""
    lines: list[Line] = []
    cursor, project = 0, None
    rows = fit_rows(_COLUMNS, list(map(_cells, sessions)), cols - _MARGIN - 1)
    for session, cells in zip(sessions, rows, strict=True):
        if _project(session) != project:
            project = _project(session)
            lines.append(_project_heading(project, cols))
        line = _row(session, cells, session["session_id"] == attached, cols)
        if session["session_id"] == selected:
            cursor, line = len(lines), [("reverse bold", "".join(part[1] for part in line))]
        lines.append(line)
    return lines, cursor


def _project_heading(project: str, cols: int) -> Line:
    path = printable(short_path(project))
    name = os.path.basename(path) or path
    rest = "" if name == path else fit(path, cols - width_of(name) - 4, keep_end=True)
    return [("bold", f" {name}"), ("dim", f"{GAP}{rest}")]


def _row(session: SessionInfo, cells: dict[str, str], is_attached: bool, cols: int) -> Line:
    mark, colour = _STATES.get(state_of(session), _AT_REST)
    styles = {**_CELL_STYLES, "state": colour, "name": "bold" if needs_user(session) else ""}
    line: Line = [("bold", " ›" if is_attached else "  "), (colour, f"{mark} ")]
    line += [(styles[title], cell + GAP) for title, cell in cells.items()]
    room = cols - sum(width_of(part[1]) for part in line)
    about = reason_of(session) or session["title"] if room >= _LEAST_REASON else ""
    return [*line, ("" if needs_user(session) else "dim", fit(printable(about or ""), room))]


def rule(title: str, detail: str, cols: int) -> Line:
    title = fit(title, cols - 4).rstrip()
    detail = fit(printable(detail), cols - width_of(title) - 6, keep_end=True).rstrip()
    rest = f" {detail} " if detail else " " * bool(title)
    return [("dim", "─ " if title else ""), ("bold", title), ("dim", rest + "─" * cols)]


def reason(session: SessionInfo, cols: int) -> Line:
    """The whole of what a row may have had to cut."""
    words = printable(reason_of(session) or "")
    return [(_STATES.get(state_of(session), _AT_REST)[1], fit(f" {words}", cols))] if words else []


def preview(screen: str, rows: int) -> list[Line]:
    """The last lines that hold text, with each run of blank ones as one."""
    # prompt_toolkit knows one kind of underline, and takes "38;5;1" for a fixed red.
    screen = _UNDERLINE_COLOUR.sub("", _UNDERLINE_STYLE.sub("\x1b[4m", screen))
    screen = _BASIC_COLOUR.sub(_as_basic_colour, screen)
    lines: list[Line] = []
    for text in screen.split("\n"):
        line = to_formatted_text(ANSI(text))
        if any(not part[1].isspace() for part in line):
            lines.append(line)
        elif lines and lines[-1]:
            lines.append([])
    while lines and not lines[-1]:
        lines.pop()
    return lines[-rows:] if rows > 0 else []


def _as_basic_colour(colour: re.Match[str]) -> str:
    bright, hue = divmod(int(colour[2]), 8)
    return f"\x1b[{int(colour[1]) * 10 + bright * 60 + hue}m"


def hints(keys: dict[str, str], cols: int) -> Line:
    """As many as fit, from the first."""
    line: Line = []
    for key, action in keys.items():
        cols -= width_of(f" {key} {action} ")
        if cols >= -1:
            line += [("bold", f" {key}"), ("dim", f" {action} ")]
    return line


def joined(lines: list[Line]) -> Line:
    return [part for line in lines for part in (*line, ("", "\n"))][:-1]
