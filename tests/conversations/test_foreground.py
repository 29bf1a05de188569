"""An agent that is ended for a move leaves a usable terminal to its shell."""

import os
import re
import subprocess
import termios

import psutil
import pytest

from tests.support.user_terminal import user_terminal
from va.conversations.writers import Writer, make_way
from va.protocol.questions import MOVE

# Like Codex, it undoes nothing on SIGTERM. Its wrapper outlives it, as a launch script does.
AGENT = r"stty raw -echo; printf '\033[?1049h\033[?1003hagent %s;' $$; exec sleep 60"


@pytest.mark.parametrize("in_foreground", [True, False])
def test_the_terminal_is_given_back_only_by_the_job_that_has_it(home, xterm, in_foreground):
    job = """sh -c 'sh -c "$0"; exit 1' "$1" """
    if not in_foreground:  # the modes are then another program's
        job = r"""stty raw; printf '\033[?1049h\033[?1003h'; sleep 60 & printf "agent $!;"; wait"""
    script = f'exec <>"$0" >&0 2>&0; set -m; {job}; echo prompt; sleep 60'
    with user_terminal() as user:
        argv = ["sh", "-c", script, os.ttyname(user.slave), AGENT]
        user.process = subprocess.Popen(argv, start_new_session=True)
        user.until(lambda output: re.search(rb"agent \d+;", output))
        agent = psutil.Process(int(re.search(rb"agent (\d+)", user.output)[1]))
        make_way(os.environ, "codex", "a-conversation", MOVE, [Writer(agent)])
        user.until(b"prompt")
        assert bool(termios.tcgetattr(user.slave)[3] & termios.ICANON) == in_foreground
        mouse = xterm((80, 24), user.output)["modes"]["mouseTrackingMode"]
        assert mouse == ("none" if in_foreground else "any")
        assert (b"\x1b[?1049l" in user.output) == in_foreground
