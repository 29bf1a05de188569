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


async def release_when_quiet(changes: AsyncValue[int]) -> None:
    process = psutil.Process()
    settled = process.memory_info().rss
    while True:
        seen = changes.value
        await trio.sleep(_QUIET_SECONDS)
        if changes.value != seen:
            continue
        with contextlib.suppress(OSError):  # no descriptor to spare
            if process.memory_info().rss > settled + _WORTH_A_PAUSE_BYTES:
                gc.collect()
                if sys.platform == "linux" and (
                    trim := getattr(ctypes.CDLL(None), "malloc_trim", None)
                ):
                    trim(0)
                settled = process.memory_info().rss
        await changes.wait_value(seen.__ne__)
