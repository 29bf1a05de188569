"""Which routes a call's key opens. This blocks on the disk.

Each call reads the key's file and the profiles', so a revocation, a switch or an edit holds from
the next call on. A profile's route is computed again only when its file's content changes.
"""

import functools
import logging
from collections.abc import Callable
from typing import NamedTuple

from va.bridge.translate.errors import BridgeError
from va.core.errors import VaError
from va.providers.keys import KeyGrant, find_launch, note_use
from va.providers.profile import Profile
from va.providers.route import Route, resolve_route
from va.providers.store import parse_profile, profile_content

# From a profile, a scope and an API type.
Resolve = Callable[[Profile, str, str], Route]

logger = logging.getLogger(__name__)


class Claim(NamedTuple):
    """The keys that a caller offers, and the route that its URL asks for."""

    keys: tuple[str, ...]
    is_owner: bool
    profile: str
    scope: str
    target: str
    client: str  # the caller's API type
    takes_fallbacks: bool = True


class Admitted(NamedTuple):
    """Where a call may go: the first route, then the fallbacks that its profile names."""

    grant: KeyGrant | None  # None for the owner, who needs no bridge key
    routes: list[Route]


def admit(claim: Claim, reroute: Resolve) -> Admitted:
    """`reroute` gives the caller's route to a profile that its URL does not name."""

    def rerouted(name: str) -> tuple[Route, list[str]]:
        return _resolved(name, profile_content(name), reroute, claim.scope, claim.client)

    grant = None if claim.is_owner else _grant_for(claim)
    own = grant.serving if grant else claim.profile
    if grant and grant.switched_to:
        route, fallbacks = rerouted(own)
    else:
        content = profile_content(own)
        route, fallbacks = _resolved(own, content, resolve_route, claim.scope, claim.target)
    if grant and (grant.switched_to or grant.model):
        route = route.taking_over(grant.model)
    routes = {own: route}
    for name in fallbacks if claim.takes_fallbacks else ():
        try:
            routes.setdefault(name, rerouted(name)[0].taking_over())
        except VaError as error:  # the call needs only one profile that works
            logger.warning("the fallback %r of %r cannot be used: %s", name, own, error)
    return Admitted(grant, list(routes.values()))


@functools.lru_cache(32)
def _resolved(
    name: str, content: bytes, resolve: Resolve, scope: str, api_type: str
) -> tuple[Route, list[str]]:
    """The route that a profile's file gives, and the fallbacks that it names."""
    profile = parse_profile(name, content)
    return resolve(profile, scope, api_type), profile.fallbacks


def _grant_for(claim: Claim) -> KeyGrant:
    if not claim.keys:
        raise BridgeError(401, "no bridge key was sent; `va launch` gives each agent one")
    for key in claim.keys:
        if grant := find_launch(key):
            if grant.profile_id != claim.profile:
                only = f"the bridge key opens only the profile {grant.profile_id!r}"
                raise BridgeError(401, only)
            note_use(key)
            return grant
    raise BridgeError(401, "the bridge key is wrong or was revoked; launch the agent again")
