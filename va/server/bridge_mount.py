from quart import Blueprint

from va.server.asgi import App, Receive, Scope, Send, respond
from va.server.services import Services


def mount(services: Services) -> tuple[App, Blueprint]:
    """The app for `/va/local-api/` (Host and Origin are already checked; the key is not),
    and the owner's routes under `/va/api`."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await respond(scope, send, 404)

    return app, Blueprint("bridge", __name__)
