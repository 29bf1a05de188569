"""The command line of va-launch."""

import argparse
import io
import os
import sys
from typing import NoReturn

from va import __version__
from va.core.errors import VaError
from va.core.loading import loading_for_good
from va.core.paths import user_path
from va.protocol.questions import add_open_flags


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise VaError(f"{message} (see `va-launch --help`)")


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="va-launch", description="Open a coding agent in your terminal.", allow_abbrev=False
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--profile", metavar="NAME", help="a saved launch profile")
    source.add_argument("--profile-path", metavar="FILE", help="a launch profile's file")
    source.add_argument("--schema", action="store_true", help="print the profile's JSON Schema")
    parser.add_argument("--dry-run", action="store_true", help="check and print the plan only")
    add_open_flags(parser, carries_options=False)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--version", action="version", version=f"va-launch {__version__}")
    return parser.parse_args(argv)


def run(argv: list[str]) -> None:
    args = _parse(argv)
    with loading_for_good():
        from va.core.settings import load_settings
        from va.launch.launcher import discard_if_one_time
        from va.launch.profile import find_profile, json_schema, load_profile
        from va.launch.terminals import this_system
        from va_launch_bin.plan import make_plan
        from va_launch_bin.report import report_dry_run
        from va_launch_bin.resuming import as_it_ran, clear_the_way

    if args.schema:
        print(json_schema(), end="")
        return
    path = user_path(args.profile_path) if args.profile is None else find_profile(args.profile)
    launch_profile = load_profile(path)
    discard_if_one_time(path)
    settings = load_settings()
    plan = make_plan(launch_profile, path.stem, settings, this_system())
    plan = as_it_ran(plan, settings)
    if args.dry_run:
        report_dry_run(plan, as_json=args.json)
    else:
        from va_launch_bin.launch import launch

        clear_the_way(plan, vars(args).get("if_open"), may_ask=not args.json)
        launch(plan, settings, as_json=args.json)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        run(sys.argv[1:])
    except BrokenPipeError:
        os._exit(141)  # a normal exit would try to flush again
    except (VaError, OSError) as error:
        print(f"va-launch: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
