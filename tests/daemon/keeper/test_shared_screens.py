"""A long history is held once, in memory that the daemon and its keeper share."""

import random
import sys

import pytest

from tests.support.daemon import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux shares it")


def shared_by(process):
    return sum("memfd:va" in each.path for each in process.memory_maps(grouped=False))


def test_a_shared_screen_outlasts_a_crash_and_goes_with_its_session(daemon, home):
    rng, keeper = random.Random(0), daemon.worker.parent()
    (home / "log").write_text("".join(f"{rng.randbytes(30).hex()}\n" for _ in range(9000)))
    descriptors = keeper.num_fds()
    session = daemon.sh(f"cat {home}/log; echo FINISHED; exec cat")
    daemon.wait_for_text(session, "FINISHED")
    history = daemon.text(session, history=True)
    for replace in (daemon.replace, daemon.crash):
        replace()
        assert daemon.text(session, history=True) == history
        assert shared_by(daemon.worker) == 1
    daemon.api("DELETE", f"/sessions/{session}")
    eventually(lambda: not shared_by(daemon.worker) and keeper.num_fds() <= descriptors)
