"""Who may see one preview."""

import contextlib
import hashlib
import math
import secrets
import time
from collections.abc import Iterator

import trio

from va.errors import LimitReached

TICKET_SECONDS = 600
MOST_SHARES = 16
_MOST_TICKETS = 16


class Grant:
    """Leave to see the preview, for whoever shows `key`."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.key = secrets.token_urlsafe(24)
        self.expires_at = time.time() + seconds  # the wall clock also runs while a laptop sleeps
        self._requests: set[trio.CancelScope] = set()

    @property
    def seconds_left(self) -> float:
        return max(0, self.expires_at - time.time())

    def opens_with(self, key: str) -> bool:
        return self.seconds_left > 0 and secrets.compare_digest(_digest(key), _digest(self.key))

    @contextlib.contextmanager
    def while_valid(self) -> Iterator[trio.CancelScope]:
        with trio.move_on_after(self.seconds_left) as request:
            self._requests.add(request)
            try:
                yield request
            finally:
                self._requests.remove(request)

    def revoke(self) -> None:
        self.expires_at = 0
        for request in self._requests:
            request.cancel()


class Gate:
    def __init__(self) -> None:
        self.owner = Grant()
        self._tickets: list[Grant] = []
        self._shares: list[Grant] = []

    @property
    def shared_until(self) -> int | None:
        return max((int(share.expires_at) for share in self._live_shares()), default=None)

    def issue_ticket(self) -> str:
        """A key that one browser can trade for the owner's."""
        self._tickets = [*self._tickets, Grant(TICKET_SECONDS)][-_MOST_TICKETS:]
        return self._tickets[-1].key

    def share(self, seconds: float) -> Grant:
        if len(live := self._live_shares()) >= MOST_SHARES:
            raise LimitReached(
                f"this preview already has {MOST_SHARES} share links; end them first"
            )
        self._shares = [*live, Grant(seconds)]
        return self._shares[-1]

    def unshare(self) -> None:
        for share in self._shares:
            share.revoke()

    def close(self) -> None:
        self.unshare()
        self.owner.revoke()

    def redeem(self, link_key: str) -> Grant | None:
        if ticket := _find(self._tickets, [link_key]):
            ticket.revoke()
            return self.owner
        return _find(self._shares, [link_key])

    def admit(self, cookie_keys: list[str]) -> Grant | None:
        return _find([self.owner, *self._shares], cookie_keys)

    def _live_shares(self) -> list[Grant]:
        return [share for share in self._shares if share.seconds_left]


def _find(grants: list[Grant], keys: list[str]) -> Grant | None:
    return next((grant for grant in grants if any(map(grant.opens_with, keys))), None)


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
