"""The daemon's secrets. They outlast a restart, and only a paired device's outlasts a stop."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from va.core.errors import VaError
from va.core.files import remove_file, write_json
from va.core.grants import CarriedGrant, Grant
from va.core.tickets import LINK_SECONDS, CarriedTickets, Tickets, digest
from va.daemon.devices import Devices
from va.protocol.address import AuthFile, auth_path, read_auth

MOST_SIGN_INS = 256
_MOST_TICKETS = 64
_DEVICE_KINDS = ("iPhone", "iPad", "Android", "Windows", "Mac", "Linux")  # as in a User-Agent

_Pairing = tuple[str | None, int]  # the device's name, and for how many days


@dataclass
class _Carried:
    owner: CarriedGrant
    mcp: CarriedGrant
    sign_ins: list[CarriedGrant]
    tickets: CarriedTickets[str]
    pairings: CarriedTickets[_Pairing] = field(default_factory=list)


class Credentials:
    """The owner's token, the MCP token, and a token for each browser that has signed in."""

    def __init__(self) -> None:
        self._owner, self._mcp = Grant(), Grant()
        self._sign_ins: dict[bytes, Grant] = {}  # least recently used first
        self._tickets = Tickets[Grant](LINK_SECONDS, _MOST_TICKETS)
        self._pairings = Tickets[_Pairing](LINK_SECONDS, _MOST_TICKETS)
        self.devices = Devices()

    def to_carry(self) -> _Carried:
        sign_ins = [grant.to_carry() for grant in self._sign_ins.values()]
        tickets = self._tickets.to_carry(lambda grant: grant.key)
        pairings = self._pairings.to_carry(lambda pairing: pairing)
        return _Carried(self._owner.to_carry(), self._mcp.to_carry(), sign_ins, tickets, pairings)

    def carry_on(self, state: _Carried) -> None:
        self._owner, self._mcp = Grant.carried(state.owner), Grant.carried(state.mcp)
        self._sign_ins = {digest(each[0]): Grant.carried(each) for each in state.sign_ins}
        self._tickets.carry_on(state.tickets, self.grant_for)
        self._pairings.carry_on(state.pairings, lambda pairing: pairing)

    def publish(self, port: int) -> None:
        """Write `auth.json`, unless it is already correct."""
        auth = AuthFile(port, self._owner.key, self._mcp.key)
        if _published() != auth:
            write_json(auth_path(), auth._asdict(), mode=0o600)

    @contextlib.contextmanager
    def published(self, port: int) -> Iterator[None]:
        """Keep `auth.json` for the length of the block. Another daemon's is left in place."""
        self.devices.load()  # only now has an earlier daemon stopped changing them
        self.publish(port)
        try:
            yield
        finally:
            if (auth := _published()) and auth.token == self._owner.key:
                remove_file(auth_path())

    def grant_for(self, token: str | None) -> Grant | None:
        """The owner's grant, a browser's or a device's, each of which opens everything."""
        if self._owner.opens_with(token or ""):
            return self._owner
        if grant := self._sign_ins.pop(key := digest(token or ""), None):
            self._sign_ins[key] = grant
        return grant or self.devices.grant_for(token or "")

    def is_owner(self, token: str | None) -> bool:
        return self.grant_for(token) is not None

    def opens_mcp(self, token: str | None) -> bool:
        return self._mcp.opens_with(token or "") or self.is_owner(token)

    def issue_ticket(self, asked_by: Grant) -> str:
        """A code that signs one browser in, so that links never hold a lasting token."""
        return self._tickets.issue(asked_by)

    def issue_pairing(self, asked_by: Grant, name: str | None, days: int) -> str:
        """A code that pairs one device."""
        if asked_by is not self._owner:
            raise VaError("only the owner token pairs a device; run `va open --qr`")
        self.devices.check_room()
        return self._pairings.issue((name, days))

    async def pair(self, ticket: str, held_token: str, user_agent: str) -> str | None:
        """The device's token, which takes the place of any that it held."""
        with self._pairings.redeeming(ticket) as pairing:
            if pairing is None:
                return None
            name, days = pairing
            kind = next((each for each in _DEVICE_KINDS if each in user_agent), "Browser")
            token = await self.devices.pair(name or kind, days)
        self.sign_out(held_token)
        await self.unpair(held_token)
        return token

    async def unpair(self, token: str) -> bool:
        if device := self.devices.find(token):
            await self.devices.revoke(device.id)
        return device is not None

    def sign_in(self, ticket: str, held_token: str = "") -> str | None:
        """The browser's token. A signed-in browser keeps its token, so one sign-out ends it."""
        asked_by = self._tickets.redeem(ticket)
        if asked_by is None or not asked_by.seconds_left:
            return None
        if digest(held_token) in self._sign_ins or self.devices.find(held_token):
            return held_token
        if len(self._sign_ins) >= MOST_SIGN_INS:
            self.sign_out(next(iter(self._sign_ins.values())).key)
        grant = Grant()
        self._sign_ins[digest(grant.key)] = grant
        return grant.key

    def sign_out(self, token: str) -> bool:
        """End a browser's sign-in and its open requests. False if `token` is not a browser's."""
        if grant := self._sign_ins.pop(digest(token), None):
            grant.revoke()
        return grant is not None


def _published() -> AuthFile | None:
    try:
        return read_auth()
    except VaError:  # damaged
        return None
