"""`va previews` and `va preview ...`."""

import time

from va.cli.browser import open_one_time_link
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands
from va.client.endpoint import in_url
from va.core.errors import VaError
from va.core.text import printable
from va.protocol.previews import PreviewLink, PreviewList, ShareLink

_MOST_MINUTES = 24 * 60


def register(commands: Commands) -> None:
    commands.add("previews", list_previews, "list the previews that agents have made")
    group = commands.group("preview", "open, share and close previews")
    opener = group.add("open", open_preview, "open one in your browser")
    opener.add_argument("--no-browser", action="store_true", help="only print the link")
    sharer = group.add("share", share, "make a link that anyone can use until it expires")
    sharer.add_argument("--minutes", type=int, default=10, help="how long it works (default: 10)")
    unsharer = group.add("unshare", unshare, "end its share links now")
    deleter = group.add("delete", delete, "close one; its dev server keeps running")
    for parser in (opener, sharer, unsharer, deleter):
        parser.add_argument("slug", metavar="SLUG")


def list_previews(invocation: Invocation) -> None:
    reply = invocation.endpoint.call(PreviewList, "GET", "/previews")
    rows = [
        (
            preview["slug"],
            preview["title"],
            preview["file"] or f"port {preview['port']}",
            preview["shared_until"] and _clock(preview["shared_until"]),
        )
        for preview in reply["previews"]
    ]
    listing = table(("SLUG", "TITLE", "SHOWS", "SHARED UNTIL"), rows)
    invocation.show(reply, listing if rows else "No previews")


def open_preview(invocation: Invocation) -> None:
    def link() -> str:
        return invocation.endpoint.call(PreviewLink, "POST", _route(invocation, "/open"))["url"]

    open_one_time_link(invocation, "the preview", link)


def share(invocation: Invocation) -> None:
    minutes = invocation.args.minutes
    if not 0 < minutes <= _MOST_MINUTES:
        raise VaError(f"--minutes must be from 1 to {_MOST_MINUTES}")
    body = {"seconds": minutes * 60}
    reply = invocation.endpoint.call(ShareLink, "POST", _route(invocation, "/share"), body)
    lines = [f"This link works until {_clock(reply['expires_at'])}:", reply["url"]]
    if reply["local_only"]:
        lines.append("To use it from another machine, set preview_port and preview_base_url.")
    invocation.done("\n".join(lines), reply)


def unshare(invocation: Invocation) -> None:
    invocation.done(
        printable(invocation.endpoint.call(str, "DELETE", _route(invocation, "/share")))
    )


def delete(invocation: Invocation) -> None:
    invocation.done(printable(invocation.endpoint.call(str, "DELETE", _route(invocation))))


def _route(invocation: Invocation, action: str = "") -> str:
    return f"/previews/{in_url(invocation.args.slug)}{action}"


def _clock(moment: int) -> str:
    return time.strftime("%a %H:%M", time.localtime(moment))
