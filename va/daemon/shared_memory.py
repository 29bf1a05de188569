"""Bytes that the daemon and its keeper both hold, in memory that is only used once."""

import mmap
import os
import sys


class Descriptor(int):
    """Is closed when nothing refers to it, so a message that waits to be sent keeps it open."""

    def __del__(self) -> None:
        os.close(self)


def share(data: bytes) -> tuple[Descriptor, memoryview] | None:
    """A copy of `data` that another process can map. None if the system cannot make one."""
    shared = None
    if sys.platform == "linux":
        try:
            descriptor = Descriptor(os.memfd_create("va"))
            os.ftruncate(descriptor, len(data))
            view = mapped(descriptor)
        except (OSError, AttributeError):  # no descriptor to spare, or a Python without memfd
            return None
        view[:] = data
        shared = descriptor, view
    return shared


def mapped(descriptor: Descriptor) -> memoryview:
    return memoryview(mmap.mmap(descriptor, 0))
