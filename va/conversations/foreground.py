"""Which job has a terminal, and giving that terminal back to its shell."""

import contextlib
import os
import sys

import psutil

_PLAIN_MODES = (
    b"\x18\x1b[<99u\x1b[>4m"  # end any open sequence, and the keyboard protocols
    b"\x1b7\x1b[r\x1b[?1049l"  # with the cursor saved, this does not move it on the main screen
    b"\x1b[?1;1000;1002;1003;1004;1006;1007;2004;2026;2031l\x1b[?25h\x1b[m"
)


def foreground_group(pid: int) -> int | None:
    """The process group that has the terminal of `pid`, on a system that tells."""
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return int(stat.read().rpartition(b")")[2].split()[5])
    except (OSError, IndexError):
        return None


def give_terminal_back(agent: psutil.Process) -> None:
    """Undo the modes of an agent that is about to be ended, since some do not when signalled.

    Afterwards would be too late: the shell that it runs in would have drawn its prompt.
    """
    if sys.platform == "win32":
        return
    import termios

    with contextlib.suppress(OSError, psutil.Error, termios.error):
        group, path = os.getpgid(agent.pid), agent.terminal()
        is_shells_job = group != os.getsid(agent.pid)
        if not (path and is_shells_job and foreground_group(agent.pid) in (None, group)):
            return
        with open(os.open(path, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb", 0) as terminal:
            settings = termios.tcgetattr(terminal)
            if settings[3] & termios.ICANON:  # it has not taken the terminal over
                return
            settings[0] |= termios.ICRNL
            settings[1] |= termios.OPOST
            settings[3] |= termios.ICANON | termios.ECHO | termios.ISIG | termios.IEXTEN
            termios.tcsetattr(terminal, termios.TCSANOW, settings)
            terminal.write(_PLAIN_MODES)
