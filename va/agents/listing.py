"""What each provider profile can launch, as `GET /va/api/profiles` lists it."""

from va.agents.wiring import wire
from va.core.errors import VaError
from va.core.registry import all_agents
from va.protocol.providers import LaunchTarget, ProfileSummary
from va.providers.profile import Profile
from va.providers.store import list_profiles


def summarize_all() -> list[ProfileSummary]:
    """Blocks on the disk. A file that does not load is listed with its problem."""
    profiles, problems = list_profiles()
    broken: list[ProfileSummary] = [
        {
            "id": name,
            "label": name,
            "provider": "",
            "api_types": [],
            "launch_targets": [],
            "models": [],
            "fallbacks": [],
            "problem": problem,
        }
        for name, problem in problems.items()
    ]
    return [*map(summarize, profiles), *broken]


def summarize(profile: Profile) -> ProfileSummary:
    targets: list[LaunchTarget] = []
    problem = None
    for agent in (each for each in all_agents() if each.dialects):
        try:
            wiring = wire(profile, agent)
        except VaError as error:
            problem = problem or str(error)
            continue
        targets.append(
            {
                "id": agent.id,
                "label": agent.name,
                "api_type": wiring.client_type,
                "bridge_target_api_type": wiring.route.api_type if wiring.bridged else None,
                "model": wiring.route.models[0].upstream_id,
            }
        )
    return {
        "id": profile.id,
        "label": profile.label,
        "provider": profile.provider,
        "api_types": list(profile.enabled_api_types()),
        "launch_targets": targets,
        "models": profile.model_ids(),
        "fallbacks": profile.fallbacks,
        "problem": problem,
    }
