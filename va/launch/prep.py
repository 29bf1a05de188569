"""Rendering a provider profile for one launch. These functions block on the disk."""

import contextlib
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from va.agents import adapter_of
from va.agents.base import Edit, RenderContext, Rendering
from va.agents.desktop.edits import apply_edits, undo_edits
from va.agents.wiring import Wiring, model_server, wire
from va.conversations.log import read_log
from va.core.files import private_directory, write_atomic
from va.core.registry import Agent
from va.launch.overlays import overlay_stem, remove_orphaned_overlays
from va.launch.profile import LaunchArgs, LaunchProfile
from va.protocol import caller
from va.protocol.login import PROXY_VARIABLES, matching
from va.providers.keys import new_key, record_key, remove_spent, revoke_all, revoke_key
from va.providers.profile import Profile
from va.providers.store import load_profile


class Lease(NamedTuple):
    """The bridge key and the files that a launch has been given."""

    bridge_key: str
    files: list[Path]

    def release(self) -> None:
        """Take them back, once the agent has ended or failed to start."""
        revoke_key(self.bridge_key)
        for path in self.files:
            with contextlib.suppress(OSError):
                path.unlink()


@dataclass(frozen=True)
class Prep:
    """A rendered launch. Nothing is on the disk, and its key opens nothing, until `commit`."""

    launch_id: str
    profile: Profile
    agent: Agent
    wiring: Wiring
    env: dict[str, str] = field(repr=False)
    args: list[str]  # go after the agent's command, and before the user's arguments
    files: dict[Path, str] = field(repr=False)
    app_edits: dict[Path, Edit]
    bridge_key: str = field(repr=False)
    workspace: str | None = None
    model: str | None = None  # the one that its conversation was switched to
    proxies: dict[str, str] = field(default_factory=dict, repr=False)

    def commit(self, *, outlives_daemon: bool = False) -> None:
        remove_orphaned_overlays()
        remove_spent_keys()
        try:
            if self.wiring.bridged:
                ids = self.launch_id, self.profile.id, self.agent.id
                record_key(
                    self.bridge_key,
                    *ids,
                    in_daemon=not outlives_daemon,
                    workspace=self.workspace,
                    model=self.model,
                    proxies=self.proxies,
                )
            for path, text in self.files.items():
                private_directory(path.parent)
                write_atomic(path, text.encode(), mode=0o600)
            if app := adapter_of(self.agent.id).app_config:
                apply_edits(self.agent.id, self.launch_id, self.app_edits, app.revert)
        except BaseException:
            self.release()
            raise

    def release(self) -> None:
        self.lease.release()

    @property
    def lease(self) -> Lease:
        return Lease(self.bridge_key, list(self.files))

    def launch_profile(self, base: LaunchProfile) -> LaunchProfile:
        """`base`, for `va-launch`, on this provider."""
        changes = {
            "profile_id": self.profile.id,
            "launch_target": self.agent.id,
            "window_label": f"{self.agent.name} on {self.profile.label}",
            "env": base.env | self.env,
            "args": LaunchArgs(native=[*self.args, *base.args.native]),
            "cleanup_paths": [*base.cleanup_paths, *map(str, self.files)],
        }
        return base.model_copy(update=changes)


def prepare(
    profile_id: str,
    agent: Agent,
    *,
    daemon_url: str,
    workspace: Path,
    environ: Mapping[str, str],
    user_args: Sequence[str] = (),
    model: str | None = None,
) -> Prep:
    """`daemon_url` includes /va. `environ` is what the agent would get with no profile."""
    profile = load_profile(profile_id)
    wiring = wire(profile, agent)
    if model:
        wiring = replace(wiring, route=wiring.route.taking_over(model))
    launch_id, key = str(uuid.uuid4()), new_key()
    server = model_server(wiring, daemon_url, key)
    rendering, app_edits = Rendering({}), {}
    adapter = adapter_of(agent.id)
    if adapter.app_config:
        app_edits = adapter.app_config.edits(server, profile.label, environ)
    else:
        stem = overlay_stem(profile.id, agent.id, launch_id)
        rendering = adapter.render(server, RenderContext(workspace, environ, user_args, stem))
    env = rendering.env | {
        caller.VARIABLES["launch_id"]: launch_id,
        caller.VARIABLES["profile_id"]: profile.id,
        caller.VARIABLES["launch_target"]: agent.id,
    }
    if wiring.bridged:
        env |= _loopback_without_proxy(environ)
    return Prep(
        launch_id,
        profile,
        agent,
        wiring,
        env,
        rendering.args,
        rendering.files,
        app_edits,
        key,
        str(workspace),
        model,
        matching(PROXY_VARIABLES, environ),
    )


def remove_spent_keys() -> None:
    """The key of a native launch outlives its agent, so a later launch clears it away."""

    def has_ended(launch_id: str) -> bool:
        logged = read_log().launches.get(launch_id)
        return bool(logged and logged.ended)

    remove_spent(has_ended)


def release_after_crash(started: float) -> None:
    """Release the keys and files of a killed daemon's sessions: those older than `started`."""
    for launch in revoke_all(lambda launch: launch.in_daemon and launch.created_at < started):
        stem = overlay_stem(launch.profile_id, launch.agent, launch.launch_id)
        for path in stem.parent.glob(f"{stem.name}.*"):
            path.unlink()
    remove_orphaned_overlays()


def restore_app(agent: Agent) -> None:
    """Before a direct launch: give a desktop app its own configuration back."""
    if app := adapter_of(agent.id).app_config:
        undo_edits(agent.id, app.revert)


def _loopback_without_proxy(environ: Mapping[str, str]) -> dict[str, str]:
    """NO_PROXY with loopback added, or the agent would send its key to the user's HTTP proxy."""
    listed = f"{environ.get('NO_PROXY', '')},{environ.get('no_proxy', '')},127.0.0.1,localhost"
    hosts = dict.fromkeys(filter(None, map(str.strip, listed.split(","))))
    return dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if "*" in hosts else ",".join(hosts))
