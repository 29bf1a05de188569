"""Shows a session whose grid is not this terminal's size, by emulating it here."""

from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.screen.rows import cropped_rows
from va.pty_runtime.theme import DARK
from va.wire import Size

_HISTORY_LINES = 10_000
# The alternate screen, the cursor's visibility, and the modes that shape input.
_SHARED_MODES = (1049, 25, 1, 1004, 1006, 2004)


class Mirror:
    def __init__(self, grid: Size) -> None:
        self.screen = EmulatedScreen(grid, DARK, _HISTORY_LINES)
        self._painted: list[bytes] = []
        self._window: Size | None = None
        self._modes = {25}

    def paint(self, window: Size) -> bytes:
        """What changed in the part of the grid that fits, kept on the cursor's row."""
        terminal = self.screen.terminal
        modes = {mode for mode in _SHARED_MODES if terminal.mode(mode)}
        modes.update(filter(None, [terminal.mouse_tracking()]))
        parts = [b"\x1b[?%dl" % mode for mode in self._modes - modes]
        parts += [b"\x1b[?%dh" % mode for mode in modes - self._modes]
        if 1049 in modes ^ self._modes:
            self._window = None
        self._modes = modes
        x, y = terminal.cursor
        top = max(0, y - window.rows + 1)
        lines = cropped_rows(terminal, window.cols)[top : top + window.rows]
        lines += [b""] * (window.rows - len(lines))
        parts += [
            b"\x1b[%dH\x1b[2K%b" % (row + 1, line)
            for row, line in enumerate(lines)
            if window != self._window or line != self._painted[row]
        ]
        self._painted, self._window = lines, window
        parts.append(b"\x1b[%d;%dH" % (y - top + 1, x + 1))
        return b"".join(parts)
