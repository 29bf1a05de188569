from va.server.asgi import App, Receive, Scope, Send, respond
from va.server.services import Services


def mount(services: Services) -> App:
    """The app for `/va/mcp`. Host and Origin are already checked; the token is not."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await respond(scope, send, 404)

    return app
