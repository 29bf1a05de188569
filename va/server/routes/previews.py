"""The REST routes for previews."""

from pydantic import Field
from quart import Blueprint

from va.core.schema import Schema
from va.previews.catalog import Preview
from va.previews.dev_server import DevServer
from va.protocol.previews import PreviewInfo, PreviewLink, PreviewList, ShareLink
from va.server.routes.body import request_body
from va.server.routes.service import caller_grant
from va.server.services import Services


class ShareRequest(Schema):
    """How long a new share link lasts."""

    seconds: int = Field(default=600, ge=1, le=86_400)


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("previews", __name__)
    site = services.previews
    previews = site.catalog

    def describe(preview: Preview) -> PreviewInfo:
        target = preview.target
        return {
            "slug": preview.slug,
            "title": preview.title,
            "kind": "server" if isinstance(target, DevServer) else "markdown",
            "port": target.port if isinstance(target, DevServer) else None,
            "file": None if isinstance(target, DevServer) else str(target.path),
            "workspace": str(preview.workspace),
            "url": site.dashboard_link(preview),
            "created_at": preview.created_at,
            "shared_until": preview.gate.shared_until,
        }

    @routes.get("/previews")
    async def list_previews() -> PreviewList:
        return {"previews": [describe(preview) for preview in previews], "tunnel_url": None}

    @routes.post("/previews/<slug>/open")
    async def open_preview(slug: str) -> PreviewLink:
        preview = previews.get(slug)
        return {"url": site.entrance(preview) + preview.gate.issue_ticket(caller_grant(services))}

    @routes.post("/previews/<slug>/share")
    async def share(slug: str) -> ShareLink:
        wanted = await request_body(ShareRequest)
        preview = previews.get(slug)
        entrance = site.entrance(preview)
        await preview.unshare_if_replaced()
        grant = preview.gate.share(wanted.seconds)
        return {
            "url": entrance + grant.key,
            "expires_at": int(grant.expires_at),
            "local_only": not services.settings.current.preview_base_url,
        }

    @routes.delete("/previews/<slug>/share")
    async def unshare(slug: str) -> str:
        previews.get(slug).gate.unshare()
        return f"Preview {slug} is private"

    @routes.delete("/previews/<slug>")
    async def close(slug: str) -> str:
        previews.remove(previews.get(slug))
        return f"Preview {slug} closed"

    return routes
