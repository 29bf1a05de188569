"""The `va` command: picks the module that owns a command, runs it and reports its errors."""

import argparse
import gc
import importlib
import io
import os
import sys
from typing import NoReturn

from va import __version__
from va.cli.invocation import Invocation
from va.cli.parsing import Commands, Parser, add_global_flags
from va.core.errors import VaError

_DESCRIPTION = "Terminals and launching for coding agents. With no command, opens the switcher."
# Each module under va.cli.commands, and the commands that its `register` adds.
MODULES = {
    "daemon": ("open", "serve", "restart", "stop"),
    "devices": ("devices",),
    "channels": ("channels", "channel"),
    "listing": ("sessions",),
    "sessions": ("session", "pty", "tmux"),
    "launch": ("launch",),
    "profiles": ("profiles", "profile"),
    "bridge": ("bridge",),
    "usage": ("usage",),
    "pickup": ("pickup",),
    "previews": ("previews", "preview"),
    "mcp": ("mcp",),
    "workspaces": ("workspaces", "workspace"),
    "status": ("agents", "status", "health", "info", "doctor", "auth", "settings"),
    "installation": ("service", "uninstall"),
    "completion": ("completion",),
}


def build_parser(command: str | None = None) -> Parser:
    """The parser for `command`, or for all commands. Building only one keeps start-up short."""
    parser = Parser(prog="va", description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"va {__version__}")
    add_global_flags(parser)
    commands = Commands(parser)
    for module in [name for name, owned in MODULES.items() if command in owned] or MODULES:
        importlib.import_module(f"va.cli.commands.{module}").register(commands)
    return parser


def _open_switcher(invocation: Invocation) -> int:
    from va.cli.attach.client import attach_here

    if invocation.json:
        raise VaError("the switcher has no --json output; `va sessions` has")
    endpoint = invocation.ensure_daemon()
    endpoint.request("GET", "/sessions")  # fails with the cause, before the screen is taken
    return attach_here(endpoint, None, None)


def run(argv: list[str]) -> int:
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(build_parser(), always_complete_options=False)
    # argparse cannot tell what followed "--" from other positional arguments.
    split = argv.index("--") if "--" in argv else len(argv)
    at_terminal = os.isatty(0) and os.isatty(1)
    # With nothing to parse, any one module will do.
    parser = build_parser(argv[0] if argv else "sessions" if at_terminal else None)
    if at_terminal:
        parser.set_defaults(run=_open_switcher)
    args = parser.parse_args(argv[:split], argparse.Namespace(rest=argv[split + 1 :]))
    if args.rest and not args.takes_rest:
        raise VaError(f"unexpected arguments after --: {' '.join(args.rest)}")
    code: int | None = args.run(Invocation(args))
    sys.stdout.flush()
    return code or 0


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the locale cannot spell
    try:
        sys.exit(run(sys.argv[1:]))
    except VaError as error:
        print(f"va: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # `va ... | head`; a normal exit would try to flush again
    except OSError as error:  # such as output that goes to a full disk
        print(f"va: {error}", file=sys.stderr)
        os._exit(2)
    finally:
        gc.freeze()  # or Python searches every loaded module for garbage as it exits
