"""Which of va's sessions this terminal is inside, if any."""

import os

from va.client.endpoint import Endpoint
from va.protocol.models import SessionInfo
from va.protocol.naming import is_running
from va.protocol.terminal import SESSION_VARIABLE


def enclosing_session(endpoint: Endpoint, attaching_to: str) -> str | None:
    # A tmux pane has its server's environment, so it is found by its session's name.
    if os.environ.get("TMUX") and (name := _tmux_session()):
        listed = endpoint.call(list[SessionInfo], "GET", "/sessions")
        showing = [
            session["session_id"]
            for session in listed
            if session.get("tmux_session") == name and is_running(session)
        ]
        if showing:
            return attaching_to if attaching_to in showing else showing[-1]
    return os.environ.get(SESSION_VARIABLE)


def _tmux_session() -> str | None:
    import subprocess

    try:
        argv = ["tmux", "-u", "display-message", "-p", "#{session_name}"]
        return os.fsdecode(subprocess.run(argv, capture_output=True, timeout=2).stdout).rstrip("\n")
    except (OSError, subprocess.TimeoutExpired):
        return None
