"""Moves a running launch to another provider profile. This blocks on the disk."""

from va.agents.wiring import reroute, wire
from va.conversations import log as launch_log
from va.core.errors import VaError
from va.core.registry import agent_with_id, find_agent
from va.protocol.models import DIRECT
from va.protocol.providers import NativeLaunchInfo, SwitchedLaunch
from va.providers.keys import grant_of, list_uses, switch_launch
from va.providers.store import load_profile


def switch_provider(
    launch_id: str, profile_id: str, model: str | None, session_id: str | None = None
) -> SwitchedLaunch:
    """Writes the key's file, for the launch's next call, and the launch log, for a resume."""
    if profile_id == DIRECT:
        raise VaError("a running agent cannot move to its own account; resume it there instead")
    grant, profile = grant_of(launch_id), load_profile(profile_id)
    wiring = wire(profile, find_agent(grant.agent))
    route = reroute(profile, wiring.scope, wiring.client_type).taking_over(model)
    logged_as = session_id or grant.launch_id
    launch_log.record_switch(logged_as, profile_id, model or "")
    switch_launch(grant.launch_id, profile_id, model or None)
    return {
        "launch_id": grant.launch_id,
        "agent": grant.agent,
        "profile_id": profile_id,
        "profile_label": profile.label,
        "model": route.models[0].upstream_id,
    }


def running_native_launches() -> list[NativeLaunchInfo]:
    """Those on a provider, newest first. A desktop app counts for as long as it has its key."""
    return [
        {
            "launch_id": grant.launch_id,
            "agent": grant.agent,
            "workspace": grant.workspace,
            "profile_id": grant.serving,
            "model": grant.model,
        }
        for grant, _ in list_uses()
        if not grant.in_daemon
        and (agent := agent_with_id(grant.agent))
        and (agent.desktop_app or launch_log.process_of(grant.launch_id))
    ]
