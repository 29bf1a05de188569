"""A folder that never answers, as on a dead network mount, holds up only what needs it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

from tests.support.daemon import running_daemon, with_startup_code
from va.client.endpoint import NoAnswer

MORE_THAN_TRIOS_THREADS = 45
HANGING_STAT = """
import os, time
real_stat = os.stat
def stat(path, **options):
    while "/on-nfs" in str(path) and os.access(os.path.expanduser("~/unplugged"), os.F_OK):
        time.sleep(0.2)
    return real_stat(path, **options)
os.stat = stat
"""


def test_lists_and_the_folder_picker_do_not_use_up_the_daemons_threads(home):
    (home / "on-nfs").mkdir()
    with running_daemon(env=with_startup_code(home, HANGING_STAT)) as daemon:
        daemon.create(project_path=str(home / "on-nfs"))
        (home / "unplugged").touch()

        def look(_):
            assert len(daemon.api("GET", "/sessions")) == 1
            with contextlib.suppress(NoAnswer):
                daemon.api("GET", "/directories?path=~/on-nfs/", timeout=1)

        try:
            with ThreadPoolExecutor(MORE_THAN_TRIOS_THREADS) as pool:
                list(pool.map(look, range(MORE_THAN_TRIOS_THREADS)))
            daemon.wait_for_text(daemon.sh("echo still here"), "still here")
        finally:
            (home / "unplugged").unlink()
