"""Whether the daemon is up."""

import contextlib
import http.client

from va.endpoint import SERVICE_NAME, read_auth

_CONNECT_SECONDS = 3.0  # Windows takes two to refuse a connection
_ANSWER_SECONDS = 0.75
_MCP_LOAD_SECONDS = 3.0
_PING = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'


def daemon_is_up(*, wake_mcp: bool = False) -> bool:
    """A daemon that is too busy to answer is up: only a refusal or a stranger means down.

    The daemon loads its MCP server on first use, and Codex begins its first turn without a server
    that is slow to start. `wake_mcp` gets that load over with.
    """
    auth = read_auth()
    if auth is None:
        return False
    connection = http.client.HTTPConnection("127.0.0.1", auth.port, timeout=_CONNECT_SECONDS)
    with contextlib.closing(connection):
        try:
            connection.request("GET", "/va/api/service/health")
            connection.sock.settimeout(_ANSWER_SECONDS)
            response = connection.getresponse()
            if response.status != 200 or SERVICE_NAME.encode() not in response.read(4096):
                return False
        except TimeoutError:
            return True
        except (OSError, http.client.HTTPException):
            return False
    if wake_mcp and auth.mcp_token:
        _ping_mcp(auth.port, auth.mcp_token)
    return True


def _ping_mcp(port: int, token: str) -> None:
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_MCP_LOAD_SECONDS)
    with contextlib.closing(connection), contextlib.suppress(OSError, http.client.HTTPException):
        connection.request("POST", "/va/mcp", _PING, headers | {"Accept": "application/json"})
        connection.getresponse().read()
