"""The REST routes that set channels up. None gives a token back."""

from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator
from quart import Blueprint

from va.core.schema import Schema
from va.protocol.address import LOOPBACK_NAMES
from va.protocol.channels import ChannelInfo, ChannelPairing
from va.server.routes.body import request_body
from va.server.services import Services


class _NewChannel(Schema):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    token: str = Field(min_length=1, max_length=1000)
    api_url: str | None = None

    @field_validator("api_url")
    @classmethod
    def _keeps_the_token_private(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            is_local = parts.scheme == "http" and parts.hostname in LOOPBACK_NAMES
            if not (is_local or (parts.scheme == "https" and parts.hostname)):
                raise ValueError("must be an https:// URL, or http:// on this machine")
        return url


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("channels", __name__)

    @routes.get("/channels")
    async def list_channels() -> list[ChannelInfo]:
        return services.channels.describe()

    @routes.put("/channels/<kind>")
    async def add(kind: str) -> ChannelPairing:
        asked = await request_body(_NewChannel)
        return await services.channels.add(kind, asked.token, asked.api_url)

    @routes.delete("/channels/<kind>")
    async def remove(kind: str) -> str:
        await services.channels.remove(kind)
        return f"Removed {kind}, with its token and its pairing"

    return routes
