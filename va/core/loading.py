"""Loading many modules without the garbage collector, which would take a seventh of the time."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def loading_for_good() -> Iterator[None]:
    """For a process's start. What it holds after the block is never searched for garbage."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
