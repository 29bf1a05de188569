"""A launch in a native terminal: provider prep, then a launch profile, then `va-launch`.

The command line, a pickup and the dashboard all call `launch`, which blocks.
"""

import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from va.conversations import options
from va.conversations.catalog import whole_id
from va.conversations.writers import make_way
from va.core.errors import Conflict, VaError
from va.core.files import read_json_object
from va.core.paths import DATA_DIR_VARIABLE, data_dir, user_path
from va.core.registry import Agent, find_agent
from va.core.settings import Settings
from va.launch.command import LaunchChoice, choose
from va.launch.launcher import Launcher
from va.launch.preferences import preferred_args
from va.launch.prep import Prep, prepare, restore_app
from va.launch.profile import (
    LaunchArgs,
    LaunchProfile,
    profile_path,
    save_profile,
)
from va.protocol.models import DIRECT
from va.protocol.questions import NOT_OPEN, Answers

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class NativeLaunch:
    """What the user asked to open, before preferences and provider prep."""

    launch_profile: LaunchProfile
    provider: str | None = None  # default: the conversation's, else the preferred one
    environ: Mapping[str, str] = field(repr=False)  # what the agent inherits
    dry_run: bool = False
    save_as: str | None = None  # also save it as a launch profile of this name
    replaces_saved: bool = False


def launch(
    wanted: NativeLaunch,
    answers: Answers,
    settings: Settings,
    run: Callable[[Launcher, LaunchProfile, list[str]], T],
    *,
    daemon_url: str,
    start_daemon: Callable[[], str] | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> T:
    """`run` is `Launcher.run_here` or `Launcher.report`, and gives the result.

    Every refusal and `Question` comes before anything is started, ended or kept. If the launch
    needs the bridge, `start_daemon` gives the address to use in place of `daemon_url`.
    """
    typed, launcher = wanted.launch_profile, Launcher(wanted.environ)
    agent = find_agent(typed.agent)
    if typed.conversation_id:
        whole = whole_id(wanted.environ, agent.id, typed.conversation_id)
        typed = typed.model_copy(update={"conversation_id": whole})
        wanted = replace(wanted, launch_profile=typed)
    asked = LaunchChoice(
        typed.workspace, wanted.provider, typed.args.native, conversation_id=typed.conversation_id
    )
    here = typed.workspace or str(user_path("."))
    choice = choose(agent, asked, answers, settings, wanted.environ, default_workspace=here)
    provider = DIRECT if choice.provider is None else choice.provider
    changes = {"workspace": choice.workspace, "args": LaunchArgs(native=choice.args)}
    base = typed.model_copy(update=changes | {"profile_id": DIRECT, "window_label": agent.id})

    def render(url: str) -> tuple[Prep | None, LaunchProfile]:
        if provider == DIRECT:
            return None, base
        prep = prepare(
            provider,
            agent,
            daemon_url=url,
            workspace=user_path(choice.workspace or here),
            environ=wanted.environ,
            user_args=choice.args,
            model=choice.model,
        )
        return prep, prep.launch_profile(base)

    prep, launch_profile = render(daemon_url)
    to_save = None
    if wanted.save_as is not None:
        to_save = _for_saving(wanted, agent, provider, choice.resumes, settings)
        _check_free(wanted.save_as, to_save, wanted.replaces_saved)
    if not wanted.dry_run and (prep or to_save or choice.conversation_id or agent.desktop_app):
        launcher.check(launch_profile)
        if choice.conversation_id:
            make_way(wanted.environ, agent.id, choice.conversation_id, answers.get("if_open"))
    if choice.resumes and wanted.provider is None:
        notify(f"Resuming with the provider {provider}")
    if wanted.dry_run:
        return run(launcher, launch_profile, ["--dry-run"])
    if to_save and wanted.save_as:
        notify(f"Saved {save_profile(wanted.save_as, to_save)}")

    flags = [f"--{NOT_OPEN}"] if "if_open" in answers and launcher.is_ours else []  # asked above
    if prep and prep.wiring.bridged and start_daemon:
        prep, launch_profile = render(start_daemon())
    if prep is None:
        restore_app(agent)
        return run(launcher, launch_profile, flags)
    # va-launch cannot tell the user's arguments from those of provider prep.
    launch_profile.env.update(options.noted(agent, choice.args))
    prep.commit(outlives_daemon=True)
    try:
        return run(launcher, launch_profile, flags)
    except BaseException:  # no agent is left running
        prep.release()
        restore_app(agent)
        raise


def _for_saving(
    wanted: NativeLaunch, agent: Agent, provider: str, resumes: bool, settings: Settings
) -> LaunchProfile:
    """With a provider, the saved command is `va launch`, so that the file holds no key."""
    typed = wanted.launch_profile
    if provider == DIRECT:
        args = LaunchArgs(native=[*preferred_args(agent, settings), *typed.args.native])
        named = DIRECT if resumes and wanted.provider else None  # or va-launch would ask again
        return typed.model_copy(update={"args": args, "profile_id": named})
    if agent.desktop_app:
        raise VaError(f"a launch profile cannot hold a provider for {agent.name}; drop --save")
    command = [sys.executable, "-P", "-m", "va", "launch", agent.id, f"--provider={provider}"]
    command += [f"--resume={typed.conversation_id}"] if typed.conversation_id else []
    changes = {
        "command": shlex.join([*command, "--terminal=current", "--"]),
        "profile_id": provider,
        "conversation_id": None,
        "env": {DATA_DIR_VARIABLE: str(data_dir())},
    }
    return typed.model_copy(update=changes)


def _check_free(name: str, launch_profile: LaunchProfile, replaces: bool) -> None:
    path = profile_path(name)
    if not replaces and read_json_object(path) not in (None, launch_profile.to_json()):
        raise Conflict(f"the launch profile {name!r} already exists; --force replaces it")
