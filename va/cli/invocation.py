"""One run of a command: its arguments, its daemon and its output."""

import argparse
import functools
import json
import os
from collections.abc import Iterable, Sequence

from va.client.discovery import find_endpoint
from va.client.endpoint import Endpoint
from va.core.errors import VaError
from va.core.text import printable, width_of
from va.protocol import login


class Invocation:
    """What a command's handler is given."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.json: bool = getattr(args, "json", False)

    @functools.cached_property
    def endpoint(self) -> Endpoint:
        flags = vars(self.args)
        return find_endpoint(flags.get("base_url"), flags.get("token"), flags.get("auth_file"))

    @property
    def wants_local_daemon(self) -> bool:
        """Whether no flag or variable names a daemon."""
        names = ("base_url", "token", "auth_token", "auth_file")
        return not any(
            getattr(self.args, name, None) or os.environ.get(f"VIBEAROUND_{name.upper()}")
            for name in names
        )

    def share_login(self) -> Endpoint:
        """Send this login's variables with later calls, unless the daemon may be remote."""
        if self.wants_local_daemon:
            self.endpoint = find_endpoint()._replace(login=login.to_header(os.environ))
        return self.endpoint

    def ensure_daemon(self, port: int | None = None) -> Endpoint:
        """Like `share_login`, but first starts the local daemon if it is wanted and not running."""
        from va.client.starting import start_unless_running

        if self.wants_local_daemon:
            start_unless_running(port)
        return self.share_login()

    def refuse_json_for_attach(self) -> None:
        if self.json:
            raise VaError("attaching has no --json output")

    def show(self, reply: object, text: str) -> None:
        """Print `reply` under --json, otherwise `text`."""
        print(json.dumps(reply, indent=2) if self.json else text)

    def done(self, message: str, response: object = None) -> None:
        """Report an action."""
        self.show({"ok": True, "message": message, "response": response}, message)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [["-" if cell is None else printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(width_of, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join(
            cell + " " * (width - width_of(cell)) for cell, width in zip(line, widths, strict=True)
        ).rstrip()
        for line in lines
    )
