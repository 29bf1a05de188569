"""The page and the commands carry on by themselves when the daemon is replaced."""

import os
import select
import subprocess
import time

from tests.support.daemon import VA, eventually, va
from tests.support.user_terminal import user_terminal


def test_attach_loses_and_repeats_nothing_in_either_direction(daemon, home):
    script = "stty raw -echo; echo ready; head -c1 >/dev/null; seq 300000 & cat >~/keys"
    session, typed, keys = daemon.sh(script), b"", home / "keys"
    with user_terminal("session", "attach", session) as terminal:
        terminal.until(b"ready")
        terminal.type(b"!")
        eventually(keys.exists)
        with subprocess.Popen([VA, "restart"], stdin=subprocess.DEVNULL) as restart:
            while restart.poll() is None:
                typed += (key := b"%d," % len(typed))
                terminal.type(key)
                if select.select([terminal.master], [], [], 0.01)[0]:
                    terminal.output += os.read(terminal.master, 4096)
                time.sleep(0.005)
        assert restart.returncode == 0
        terminal.until(b"\n300000\n")
        assert terminal.output.count(b"ready") == 1
        assert b"".join(b"%d\n" % n for n in range(1, 300_001)) in terminal.output
        eventually(lambda: keys.read_bytes() == typed)

        daemon.crash()
        terminal.type(b"after")
        eventually(lambda: [terminal.read(0), keys.read_bytes()][1] == typed + b"after")
        va("stop")
        assert terminal.exit_code() in (2, 129)


def test_waits_and_the_page_carry_on(web, daemon):
    session = daemon.sh(
        "stty -echo; echo ready; for i in 1 2 3; do read a; echo got $a; done; exit 7"
    )
    web.open(daemon, session).wait_for("ready")
    wait = [VA, "session", "wait", session]
    with (
        subprocess.Popen(wait) as for_exit,
        subprocess.Popen([*wait, "--pattern", "got two"]) as for_text,
    ):
        try:
            eventually(lambda: daemon.session(session)["viewers"] == 2)
            with subprocess.Popen([VA, "restart"], stdin=subprocess.DEVNULL) as restart:
                count = 0
                while restart.poll() is None:
                    web.page.keyboard.type("x", delay=30)
                    count += 1
            web.page.keyboard.press("Enter")
            web.until(lambda: "".join(web.lines()) == "readygot " + "x" * count)
            daemon.crash()
            assert daemon.session(session)["status"]["type"] == "running"
            daemon.type(session, "back\n")
            web.wait_for("got back")
            web.run("two")
            assert (for_text.wait(30), for_exit.wait(30)) == (0, 7)
            web.wait_for("got two")
        finally:
            for_exit.kill()
            for_text.kill()
