"""The secrets of one run of the daemon. All are new at each start."""

import hashlib
import secrets
import time

from va.endpoint import auth_path
from va.files import write_json

TICKET_SECONDS = 600
_MOST_TICKETS = 64


class Credentials:
    def __init__(self) -> None:
        self._owner_token = secrets.token_hex(32)
        self._browser_token = secrets.token_hex(32)
        self._mcp_token = secrets.token_hex(32)
        self._ticket_deadlines: dict[bytes, float] = {}

    def publish(self, port: int) -> None:
        auth = {"port": port, "token": self._owner_token, "mcp_token": self._mcp_token}
        write_json(auth_path(), auth, mode=0o600)

    def is_owner(self, token: str | None) -> bool:
        return _equal(token, self._owner_token) or _equal(token, self._browser_token)

    def opens_mcp(self, token: str | None) -> bool:
        return _equal(token, self._mcp_token) or self.is_owner(token)

    def issue_ticket(self) -> str:
        """A code that signs one browser in, so that links never hold a lasting token."""
        if len(self._ticket_deadlines) >= _MOST_TICKETS:
            del self._ticket_deadlines[next(iter(self._ticket_deadlines))]
        ticket = secrets.token_urlsafe(18)
        self._ticket_deadlines[_digest(ticket)] = time.time() + TICKET_SECONDS
        return ticket

    def redeem_ticket(self, ticket: str) -> str | None:
        deadline = self._ticket_deadlines.pop(_digest(ticket), 0)
        return self._browser_token if time.time() < deadline else None


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _equal(offered: str | None, secret: str) -> bool:
    return offered is not None and secrets.compare_digest(_digest(offered), _digest(secret))
