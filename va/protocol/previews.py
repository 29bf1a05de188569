"""The replies about previews."""

from typing import Literal, TypedDict


class PreviewInfo(TypedDict):
    """A dev server or a Markdown file that an agent has put on show."""

    slug: str
    title: str
    kind: Literal["server", "markdown"]
    port: int | None
    file: str | None
    workspace: str
    url: str
    created_at: int
    shared_until: int | None


class PreviewList(TypedDict):
    """All previews. va has no tunnels, but VibeAround's clients expect the field."""

    previews: list[PreviewInfo]
    tunnel_url: None


class PreviewLink(TypedDict):
    """A link that opens a preview once."""

    url: str


class ShareLink(TypedDict):
    """A link that opens a preview for anyone until it expires."""

    url: str
    expires_at: int
    local_only: bool
