"""What command modules use to declare their commands."""

import argparse
from collections.abc import Callable
from typing import Any, NoReturn

from va.cli.invocation import Invocation
from va.errors import VaError

Handler = Callable[[Invocation], int | None]


class Parser(argparse.ArgumentParser):
    flags_between_words = False  # argparse otherwise closes a list of words at the first flag

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if not self.flags_between_words:
            return super().parse_known_args(args, namespace)
        self.flags_between_words = False  # it comes back here
        return self.parse_known_intermixed_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise VaError(f"{message} (see `{self.prog} --help`)")


def add_global_flags(parser: argparse.ArgumentParser) -> None:
    # Suppressed defaults let a flag stand before or after the command.
    flags = parser.add_argument_group("global flags", argument_default=argparse.SUPPRESS)
    flags.add_argument("--base-url", metavar="URL", help="the daemon's address, including /va")
    flags.add_argument("--token", help="the owner token")
    flags.add_argument("--auth-file", metavar="FILE", help="read the port and token from FILE")
    flags.add_argument("--json", action="store_true", help="print JSON")


class Commands:
    """The subcommands of one parser."""

    def __init__(self, parser: argparse.ArgumentParser) -> None:
        parser.set_defaults(run=lambda _: parser.print_help(), takes_rest=False)
        self._choices = parser.add_subparsers(
            parser_class=Parser, title="commands", metavar="COMMAND"
        )

    def add(self, name: str, run: Handler, summary: str, *, takes_rest: bool = False) -> Parser:
        """Add a command. With `takes_rest`, what follows `--` arrives as `args.rest`."""
        parser = self._parser(name, summary)
        parser.set_defaults(run=run, takes_rest=takes_rest)
        return parser

    def group(self, name: str, summary: str) -> "Commands":
        return Commands(self._parser(name, summary))

    def _parser(self, name: str, summary: str) -> Parser:
        parser: Parser = self._choices.add_parser(
            name, help=summary, description=summary, allow_abbrev=False
        )
        add_global_flags(parser)
        return parser
