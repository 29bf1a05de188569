"""Who calls `/va/local-api/{profile}/{scope}/{target}/...`, and for what."""

import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from va.bridge.operations import find_operation
from va.endpoint import LOOPBACK_NAMES
from va.server.asgi import Scope, offered_token, query
from va.server.bridge_admission import Claim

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

    def claim(self, is_owner: Callable[[str], bool]) -> Claim:
        as_owner = any(map(is_owner, self.keys))
        return Claim(tuple(self.keys), as_owner, self.profile, self.route_scope, self.target)
