"""`va launch`."""

import argparse
import os
from typing import Any

from va.cli.commands import conversations
from va.cli.invocation import Invocation, table
from va.cli.parsing import Commands, add_global_flags
from va.cli.sessions.asking import answers_in
from va.core.agent_entries import agent_entries
from va.core.errors import VaError
from va.core.loading import loading_for_good
from va.core.paths import user_path
from va.protocol.questions import add_open_flags

_AGENT_FLAGS = ("provider", "workspace", "terminal", "resume", "save", "force")


def register(commands: Commands) -> None:
    parser = commands.add("launch", launch_saved, "open an agent in your terminal", takes_rest=True)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--profile", metavar="NAME", help="a saved launch profile")
    source.add_argument("--profile-path", metavar="FILE", help="a launch profile's file")
    _add_launch_flags(parser)
    forms = parser.add_subparsers(title="commands", metavar="AGENT | COMMAND", dest="form")

    def add_form(name: str, summary: str, **options: Any) -> argparse.ArgumentParser:
        form = forms.add_parser(name, help=summary, description=summary, **options)
        form.allow_abbrev = False
        add_global_flags(form)
        return form

    agents = agent_entries().items()
    first, *others = (name for id, entry in agents for name in (id, *entry.get("aliases", ())))
    summary = "open that agent; what follows -- goes to it"
    form = add_form(first, summary, aliases=others, prog="va launch AGENT")
    form.set_defaults(run=launch_agent)
    _add_launch_flags(form)
    add_form("list", "list the saved launch profiles").set_defaults(
        run=list_saved, takes_rest=False
    )
    conversations.register(add_form)


def _add_launch_flags(parser: argparse.ArgumentParser) -> None:
    # Suppressed defaults let a flag stand before or after the agent.
    flags = parser.add_argument_group("launch flags", argument_default=argparse.SUPPRESS)
    flags.add_argument("--provider", metavar="ID", help="a provider profile, or `direct`")
    flags.add_argument("--workspace", metavar="DIR", help="default: the current directory")
    flags.add_argument("--terminal", metavar="ID", help="a terminal's id; `current` runs it here")
    flags.add_argument("--resume", metavar="ID", help="resume it where it ran, on its provider")
    flags.add_argument("--save", metavar="NAME", help="also save this as a launch profile")
    flags.add_argument("--force", action="store_true", help="let --save replace a profile")
    flags.add_argument("--dry-run", action="store_true", help="check and print the plan only")
    add_open_flags(parser)


def launch_saved(invocation: Invocation) -> int:
    from va.launch import saved

    args = invocation.args
    if args.profile is None and args.profile_path is None:
        raise VaError("name an agent, --profile or --profile-path (see `va launch --help`)")
    extra = [f"--{name}" for name in _AGENT_FLAGS if name in args] + ["--"] * bool(args.rest)
    if extra:
        raise VaError(f"{extra[0]} goes with `va launch AGENT`; a launch profile has its own")
    flags = [f"--{args.if_open}"] if "if_open" in args else []
    flags += ["--dry-run"] * ("dry_run" in args) + ["--json"] * invocation.json
    return saved.launch_saved(args.profile, args.profile_path, flags)


def launch_agent(invocation: Invocation) -> int:
    with loading_for_good():
        from va.cli.native_launch import launch_natively
        from va.core.registry import find_agent
        from va.launch.native import NativeLaunch
        from va.launch.profile import LaunchProfile

    args, flags = invocation.args, vars(invocation.args)
    if args.profile is not None or args.profile_path is not None:
        raise VaError("name an agent or a launch profile, not both; for a model, use --provider")
    fields = {
        "agent": find_agent(args.form).id,
        "workspace": str(user_path(args.workspace)) if "workspace" in args else None,
        "terminal": flags.get("terminal"),
        "sessionId": flags.get("resume"),
        "args": {"native": args.rest},
    }
    wanted = NativeLaunch(
        launch_profile=LaunchProfile.parse(fields, "the command line"),
        provider=flags.get("provider"),
        environ=os.environ,
        dry_run="dry_run" in args,
        save_as=flags.get("save"),
        replaces_saved="force" in args,
    )
    return launch_natively(invocation, wanted, answers_in(invocation))


def list_saved(invocation: Invocation) -> None:
    from va.launch.profile import load_profile, saved_profiles

    entries: list[dict[str, Any]] = []
    rows: list[tuple[object, ...]] = []
    for name, path in saved_profiles().items():
        entry: dict[str, Any] = {"name": name, "path": str(path)}
        try:
            profile = load_profile(path)
        except VaError as error:
            entries.append(entry | {"problem": str(error)})
            rows.append((name, None, None, None, str(error)))
            continue
        shown = profile.model_dump(include={"agent", "profile_id", "terminal", "workspace"})
        entries.append(entry | shown)
        rows.append((name, profile.agent, profile.profile_id, profile.terminal, profile.workspace))
    text = table(("NAME", "AGENT", "PROFILE", "TERMINAL", "WORKSPACE"), rows)
    empty = "No launch profiles. Save one: va launch AGENT --save NAME"
    invocation.show(entries, text if rows else empty)
