"""The user's keys, for whichever of a session and the switcher is on the screen."""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from va.cli.attach import console
from va.cli.attach.hotkeys import Hotkey, Hotkeys

_REST_OF_KEY_SECONDS = 0.05
_UNSENT_READS = 4096  # of 64 KiB at most; Ctrl-] still works while this many wait to be sent

# Takes keys in the thread that read them, unless it would have to wait.
Offer = Callable[[bytes], bool]


class Keyboard:
    """Queues input and the switcher's key, until Ctrl-] or the end of the input."""

    def __init__(self, switcher_character: str | None) -> None:
        self._hotkeys = Hotkeys(switcher_character)
        self._unsent = deque[bytes | Hotkey]()
        self._changed = threading.Condition()
        self._has_ended = False
        self._offer: Offer | None = None  # of the thread that is waiting for keys

    def read(self) -> bool:
        """Runs until the input ends. True if Ctrl-] ended it."""
        try:
            while data := console.read():
                with self._changed:
                    self._changed.wait_for(lambda: len(self._unsent) < _UNSENT_READS)
                    for item in self._hotkeys.feed(data):
                        if item is Hotkey.DETACH:
                            self._hotkeys.release()
                            return True
                        if not self._hand_over(item):
                            self._unsent.append(item)
                    if self._unsent or self._hotkeys.held:
                        self._changed.notify_all()
            return False
        finally:
            with self._changed:
                self._has_ended = True
                self._changed.notify_all()

    def _hand_over(self, item: bytes | Hotkey) -> bool:
        if self._offer is None or self._unsent or not isinstance(item, bytes):
            return False
        return self._offer(item)

    def until(
        self, is_over: Callable[[], bool], offer: Offer | None = None
    ) -> Iterator[bytes | Hotkey]:
        """The keys, except those that `offer` takes. Call `wake` when `is_over` becomes true."""
        while (item := self._take(is_over, offer)) is not None:
            yield item

    def _take(self, is_over: Callable[[], bool], offer: Offer | None) -> bytes | Hotkey | None:
        with self._changed:
            while not is_over():
                if self._unsent:
                    if len(self._unsent) >= _UNSENT_READS:
                        self._changed.notify_all()
                    return self._unsent.popleft()
                if self._has_ended:
                    return self._hotkeys.release() or None
                self._offer = offer
                is_woken = self._changed.wait(_REST_OF_KEY_SECONDS if self._hotkeys.held else None)
                self._offer = None
                if not is_woken and self._hotkeys.held:
                    self._unsent.append(self._hotkeys.release())  # the key's rest is not coming
            return None

    def put_back(self, keys: bytes) -> None:
        """For what the switcher read after its last key."""
        with self._changed:
            self._unsent.appendleft(keys)

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()
