"""Gives memory back to the system after a busy spell.

An idle daemon allocates nothing, so Python would never collect what closed connections left, and
glibc keeps what is freed: about 35 MB after twenty sessions with full histories have closed.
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
_KEPT_BYTES = 8 * 1024 * 1024
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


async def release_when_quiet(changes: AsyncValue[int]) -> None:
    # While busy, keep some freed memory: getting it back costs each large request a millisecond.
    _call_glibc("mallopt", _M_MMAP_THRESHOLD, _KEPT_BYTES // 2)
    _call_glibc("mallopt", _M_TRIM_THRESHOLD, _KEPT_BYTES)
    # Each thread would get an arena, and keep that much there even after `give_back`.
    _call_glibc("mallopt", _M_ARENA_MAX, 1)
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
                give_back()
                settled, objects = process.memory_info().rss, sys.getallocatedblocks()
        await changes.wait_value(seen.__ne__)


def give_back() -> None:
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
