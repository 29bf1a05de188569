"""Gives memory back to the system after a busy spell.

An idle daemon allocates nothing, so Python would never collect what closed connections left.
"""

import contextlib
import ctypes
import gc
import sys

import psutil
import trio
from trio_util import AsyncValue

_QUIET_SECONDS = 3.0
_WORTH_A_PAUSE_BYTES = 16 * 1024 * 1024
_WORTH_A_PAUSE_OBJECTS = 5000


async def release_when_quiet(changes: AsyncValue[int]) -> None:
    process = psutil.Process()
    settled, objects = process.memory_info().rss, sys.getallocatedblocks()
    while True:
        seen = changes.value
        await trio.sleep(_QUIET_SECONDS)
        if changes.value != seen:
            continue
        with contextlib.suppress(OSError):  # no descriptor to spare
            if (
                process.memory_info().rss > settled + _WORTH_A_PAUSE_BYTES
                or sys.getallocatedblocks() > objects + _WORTH_A_PAUSE_OBJECTS
            ):
                gc.collect()
                if sys.platform == "linux" and (
                    trim := getattr(ctypes.CDLL(None), "malloc_trim", None)
                ):
                    trim(0)
                settled, objects = process.memory_info().rss, sys.getallocatedblocks()
        await changes.wait_value(seen.__ne__)
