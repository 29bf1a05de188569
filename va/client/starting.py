"""Starting the daemon in the background."""

import os
import re
import subprocess
import sys
import time

from va.client.discovery import local_daemon_info
from va.client.endpoint import NoAnswer
from va.core.errors import DaemonDown
from va.core.files import locked
from va.core.paths import data_dir, log_path
from va.protocol.login import LOGIN_VARIABLES, PROXY_VARIABLES, matching

_START_SECONDS = 30
_POLL_SECONDS = 0.01
# What the daemon needs to run. The rest may be one command's secrets, and would reach every later
# session; what the user's profile exports comes back through the login shell.
_DAEMON_VARIABLES = re.compile(
    r"HOME|USER|LOGNAME|SHELL|TMUX_TMPDIR|XDG_.*|LOCALE_ARCHIVE|SSH_AUTH_SOCK|WSL.*"
    r"|ZDOTDIR|LD_LIBRARY_PATH|SSL_CERT_(FILE|DIR)|VIBEAROUND_VA_LAUNCH_BIN"
    rf"|{LOGIN_VARIABLES.pattern}"
)
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# WSL adds these to a login's PATH itself, so no profile would bring them back.
_FROM_WSL = re.compile(
    r"/usr/lib/wsl/|/mnt/[a-z]/(windows|program ?(files|data)|users/[^/]+/appdata/)", re.IGNORECASE
)
_DARWIN_USER_TEMP_DIR = 65537  # for confstr


def start_unless_running(port: int | None = None) -> None:
    """Two commands that call this at once get one daemon."""
    if not local_daemon_info():
        with locked(data_dir() / "start.lock", timeout=_START_SECONDS):
            if not local_daemon_info():
                _start(port)


def _is_ready() -> bool:
    try:
        return local_daemon_info() is not None
    except NoAnswer:
        return False


def serve_command() -> list[str]:
    return [sys.executable, "-P", "-m", "va", "serve", "--data-dir", str(data_dir())]


def _as_at_login() -> dict[str, str]:
    """The caller's PATH may hold one project's programs, and its TMPDIR may soon be gone."""
    env = {"PATH": ":".join([_SYSTEM_PATH, *filter(_FROM_WSL.match, os.get_exec_path())])}
    if sys.platform == "darwin" and (own := os.confstr(_DARWIN_USER_TEMP_DIR)):
        env["TMPDIR"] = own
    return env


def _start(port: int | None) -> None:
    argv = serve_command()
    env = matching(_DAEMON_VARIABLES, os.environ) | _as_at_login()
    detached = 0
    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        # There is no login shell to ask for the rest.
        env = {k: v for k, v in os.environ.items() if not PROXY_VARIABLES.fullmatch(k)}
    daemon = subprocess.Popen(
        argv if port is None else [*argv, "--port", str(port)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,  # a file could not say that the disk is full
        env=env,
        cwd=os.path.abspath(os.sep),  # so as to keep no directory busy
        start_new_session=True,
        creationflags=detached,
    )
    deadline = time.monotonic() + _START_SECONDS
    while not _is_ready():
        if daemon.poll() is not None:
            reason = daemon.communicate()[1].decode(errors="replace").strip()
            raise DaemonDown(f"the daemon did not start: {reason.removeprefix('va: ')}")
        if time.monotonic() > deadline:
            raise DaemonDown(f"the daemon is not ready after {_START_SECONDS} s; see {log_path()}")
        time.sleep(_POLL_SECONDS)
    assert daemon.stderr is not None
    daemon.stderr.close()  # it has its log from here on, and must never wait for us to read
