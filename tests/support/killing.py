"""SIGKILL at each step of a piece of work on files."""

import itertools
import os
import signal
import sys
import traceback
import warnings

NAME_CHANGES = ("os.rename", "os.remove", "os.rmdir")


def killed_at_each_step(work, events=NAME_CHANGES):
    """Run `work` in a child that dies at its first audit event of `events`, then its second.

    Yields after each death, for the test to check and reset. The last run is left to finish.
    """
    for survived in itertools.count():
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if not child:
            _work_and_die(work, events, survived)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != -signal.SIGKILL:
            assert (code, survived > 0) == (0, True)
            return
        yield


def _work_and_die(work, events, survived):
    steps = itertools.count()

    def die_in_time(event, _):
        if event in events and next(steps) == survived:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        sys.addaudithook(die_in_time)
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
