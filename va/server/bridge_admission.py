"""Which route a call's key opens. This blocks on the disk.

Each call reads the key's file and the profile's, so a revocation or an edit holds from the next
call on. While neither has changed by a byte, the last answer stands.
"""

from pathlib import Path
from typing import NamedTuple

from va.bridge.errors import BridgeError
from va.files import MAX_JSON_BYTES
from va.providers.keys import Launch, find_launch, key_file, note_use
from va.providers.route import Route, resolve_route
from va.providers.store import load_profile, profile_path

_MOST_REMEMBERED = 64


class Claim(NamedTuple):
    keys: tuple[str, ...]  # all that were offered
    is_owner: bool
    profile: str
    scope: str
    target: str


class Admission(NamedTuple):
    launch: Launch | None
    route: Route
    key_file: Path | None
    sources: dict[Path, bytes | None]


class Admissions:
    def __init__(self) -> None:
        self._known: dict[Claim, Admission] = {}

    def admit(self, claim: Claim) -> Admission:
        known = self._known.pop(claim, None)
        if not (known and all(was and was == _content(at) for at, was in known.sources.items())):
            known = _decide(claim)
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[claim] = known
        if known.key_file:
            note_use(known.key_file)
        return known


def _decide(claim: Claim) -> Admission:
    # A file's content is noted before it is used, so an edit in between shows on the next call.
    launch, path, sources = None, None, {}
    if not claim.is_owner:
        if not claim.keys:
            raise BridgeError(401, "no bridge key was sent; `va launch` gives each agent one")
        for key in claim.keys:
            path = key_file(key)
            sources = {path: _content(path)}
            if launch := find_launch(key):
                break
        if launch is None:
            raise BridgeError(401, "the bridge key is wrong or was revoked; launch the agent again")
        if launch.profile_id != claim.profile:
            raise BridgeError(401, f"the bridge key opens only the profile {launch.profile_id!r}")
    profile = profile_path(claim.profile)
    sources[profile] = _content(profile)
    route = resolve_route(load_profile(claim.profile), claim.scope, claim.target)
    return Admission(launch, route, path, sources)


def _content(path: Path) -> bytes | None:
    """None if the file cannot be used. Loading it then says why."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read() if path.stat().st_size <= MAX_JSON_BYTES else None
    except OSError:
        return None
