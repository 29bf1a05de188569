"""Who calls `/va/local-api/{profile}/{scope}/{target}/...`, and for what."""

import ipaddress
from urllib.parse import urlsplit

from va.bridge.errors import BridgeError
from va.bridge.operations import find_operation
from va.endpoint import LOOPBACK_NAMES
from va.providers.keys import Launch, find_launch
from va.providers.route import Route, resolve_route
from va.providers.store import load_profile
from va.server.asgi import Scope, offered_token, query

_PREFIX = "/va/local-api/"
_PROXY_HEADERS = ("forwarded", "via", "x-forwarded-", "x-real-ip", "cf-connecting-ip")


class BridgeRequest:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        names = scope["path"].removeprefix(_PREFIX).split("/", 3)
        self.profile, self.route_scope, self.target, self.suffix = [*names, "", "", ""][:4]
        likely = "openai-chat"
        if "anthropic-version" in self.headers:
            likely = "anthropic"
        elif "x-goog-api-key" in self.headers:
            likely = "gemini"
        self.operation = find_operation(self.suffix, query(scope, "alt") == "sse", likely)
        self.client = self.operation.client if self.operation else likely
        # An agent may send its user's own key in one place, beside the bridge key in another.
        offered = [self.headers.get(name) for name in ("x-api-key", "x-goog-api-key")]
        self.keys = [key for key in (offered_token(scope), *offered, query(scope, "key")) if key]

    def is_local(self) -> bool:
        peer = ipaddress.ip_address((self.scope.get("client") or ["0.0.0.0"])[0])
        origin = self.headers.get("origin", "//localhost")
        return (
            peer.is_loopback
            and urlsplit(f"//{self.headers.get('host')}").hostname in LOOPBACK_NAMES
            and urlsplit(origin).hostname in LOOPBACK_NAMES
            and not any(name.startswith(_PROXY_HEADERS) for name in self.headers)
        )

    def authorize(self, is_owner: bool) -> tuple[Launch | None, Route]:
        """Reads the disk, so that a revocation or an edit holds from the next call on."""
        launch = None
        if not is_owner:
            if not self.keys:
                raise BridgeError(401, "no bridge key was sent; `va launch` gives each agent one")
            launch = next(filter(None, map(find_launch, self.keys)), None)
            if launch is None:
                raise BridgeError(
                    401, "the bridge key is wrong or was revoked; launch the agent again"
                )
            if launch.profile_id != self.profile:
                raise BridgeError(
                    401, f"the bridge key opens only the profile {launch.profile_id!r}"
                )
        return launch, resolve_route(load_profile(self.profile), self.route_scope, self.target)
