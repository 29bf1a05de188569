"""Chooses and loads the screen model for this system."""

import contextlib
import sys

from va.protocol.terminal import DEFAULT_SIZE
from va.pty_runtime.screen import ScreenFactory
from va.pty_runtime.theme import DARK


def load_screen_factory() -> ScreenFactory:
    """This system's screen model. Loading it takes a fifth of a second."""
    if sys.platform == "win32":
        from va.pty_runtime.screen.byte_tail import ByteTailScreen

        return ByteTailScreen
    from va.pty_runtime.screen.emulated import EmulatedScreen

    # The first drawing parses C types, which had better not be on the event loop.
    with contextlib.closing(EmulatedScreen(DEFAULT_SIZE, DARK, 0)) as screen:
        screen.feed(b"\x1b]8;;link\x07x")
        b"".join(screen.freeze(1))
    return EmulatedScreen
