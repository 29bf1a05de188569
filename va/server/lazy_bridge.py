"""`/va/local-api/`: loads the bridge at its first call."""

from typing import TYPE_CHECKING

from va.core.settings import LiveSettings
from va.daemon.credentials import Credentials
from va.daemon.lazy import Lazy
from va.daemon.tasks import TaskOwner
from va.protocol.providers import BridgeCallInfo, RestingProfile
from va.pty_runtime.environment import LoginEnvironment
from va.pty_runtime.manager import SessionManager
from va.server.transport.asgi import Receive, Scope, Send

if TYPE_CHECKING:
    from va.server.bridge import BridgeApp


class LazyBridge(TaskOwner):
    """The bridge's ASGI app. Its tasks store usage, keep the worker and close idle connections."""

    def __init__(
        self,
        settings: LiveSettings,
        credentials: Credentials,
        sessions: SessionManager,
        login: LoginEnvironment,
    ) -> None:
        self._settings = settings
        self._credentials = credentials
        self._sessions = sessions
        self._login = login
        self._app_class = Lazy(_import_app)
        self._app: BridgeApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Host and Origin are already checked; the key is not."""
        app_class = await self._app_class.get()
        self._app = self._app or app_class(
            self._settings, self._credentials, self._sessions, self._login, self._nursery
        )
        await self._app(scope, receive, send)

    def recent_calls(self, limit: int, launch_id: str) -> list[BridgeCallInfo]:
        return self._app.bridge.log.recent(limit, launch_id) if self._app else []

    def resting(self) -> list[RestingProfile]:
        return self._app.fallbacks.resting() if self._app else []

    async def store_usage(self) -> None:
        if self._app:
            await self._app.usage.flush()


def _import_app() -> "type[BridgeApp]":
    from va.server.bridge import BridgeApp

    return BridgeApp
