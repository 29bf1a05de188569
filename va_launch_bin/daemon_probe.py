"""Whether the daemon is up."""

import http.client

from va.endpoint import SERVICE_NAME, read_auth

_CONNECT_SECONDS = 3.0  # Windows takes two to refuse a connection
_ANSWER_SECONDS = 0.75


def daemon_is_up() -> bool:
    """A daemon that is too busy to answer is up: only a refusal or a stranger means down."""
    auth = read_auth()
    if auth is None:
        return False
    connection = http.client.HTTPConnection("127.0.0.1", auth.port, timeout=_CONNECT_SECONDS)
    try:
        connection.request("GET", "/va/api/service/health")
        connection.sock.settimeout(_ANSWER_SECONDS)
        response = connection.getresponse()
        return response.status == 200 and SERVICE_NAME.encode() in response.read(4096)
    except TimeoutError:
        return True
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
