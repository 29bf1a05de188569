"""Opening a page in the user's browser."""

import os
import sys


def open_browser(url: str) -> bool:
    import subprocess

    # Without a display, Python would start a text browser in this terminal.
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"))
    ):
        return False
    # In a process of its own, since some browsers hold their caller until they close.
    script = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
    quiet = subprocess.DEVNULL
    opener = subprocess.Popen(
        [sys.executable, "-P", "-c", script, url],
        stdin=quiet,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
    try:
        return opener.wait(timeout=2) == 0
    except subprocess.TimeoutExpired:
        return True
