"""What va puts into a project for an agent: the MCP entry and the skills.

Both functions block on the disk. Neither fails: what cannot be done becomes a warning.
"""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from va.errors import VaError
from va.integrations import mcp_entry, mcp_files, skills
from va.integrations.project import Project, open_project
from va.registry import Agent, all_agents, find_agent
from va.settings import Settings


class Installed(NamedTuple):
    args: list[str]  # options for the agent: they go before any prompt or `--`
    env: dict[str, str]  # to lay over the agent's environment
    warnings: list[str]


def install(
    agent: Agent,
    workspace: Path,
    settings: Settings,
    env: Mapping[str, str],
    *,
    takes_flags: bool = True,
    dry_run: bool = False,
) -> Installed:
    """Bring `workspace` in line with `integrations.*`, for an agent about to start with `env`."""
    if agent.companion:
        agent, takes_flags = find_agent(agent.companion), False
    wanted = settings.integrations
    result = Installed([], {}, [])
    with (
        _or_warning(result.warnings, "no tools or skills"),
        open_project(workspace, dry_run=dry_run) as project,
    ):
        if wanted.mcp_auto_install:
            _install_entry(project, agent, env, takes_flags, result)
        else:
            _remove_entries(project, result.warnings)
        if not wanted.skill_auto_install:
            _remove_skills(project, result.warnings)
        elif agent.skill_file and not project.is_home:
            for name in skills.names():
                with _or_warning(result.warnings, f"the skill {name} is not installed"):
                    skills.install(project, agent.skill_file, name)
    return result


def remove(workspace: Path) -> list[str]:
    """Take what va manages out of `workspace`, for every agent. Returns warnings."""
    warnings: list[str] = []
    with _or_warning(warnings, "nothing is removed"), open_project(workspace) as project:
        _remove_entries(project, warnings)
        _remove_skills(project, warnings)
    return warnings


def _install_entry(
    project: Project, agent: Agent, env: Mapping[str, str], takes_flags: bool, result: Installed
) -> None:
    if agent.mcp is None:
        return
    entry = mcp_entry.build(agent.id, agent.mcp)
    is_codex = agent.mcp.at_launch == "codex-config"
    # Codex skips a project's file until it is trusted, and `codex exec` never asks.
    needs_flags = is_codex
    with _or_warning(result.warnings, "va's MCP tools are not installed"):
        try:
            if is_codex:
                mcp_files.check_codex_home(project, agent.mcp, env)
            mcp_files.install(project, agent.mcp, entry)
        except mcp_files.NameTaken:
            raise
        except VaError as obstacle:
            if not (takes_flags and agent.mcp.at_launch):
                raise
            needs_flags = True
            if isinstance(obstacle, mcp_files.Unparsable):
                result.warnings.append(f"{obstacle}; it is left alone")
        if takes_flags and needs_flags:
            args, added_env = mcp_entry.at_launch(project, agent.mcp, entry, env)
            result.args.extend([*agent.mcp.wait_args, *args])
            result.env.update(added_env)


def _remove_entries(project: Project, warnings: list[str]) -> None:
    for config in [] if project.is_home else filter(None, (agent.mcp for agent in all_agents())):
        for file in config.files:
            with _or_warning(warnings, "an MCP config is left alone"):
                mcp_files.remove(project, config, file)


def _remove_skills(project: Project, warnings: list[str]) -> None:
    patterns = {agent.skill_file for agent in all_agents() if agent.skill_file}
    for pattern in [] if project.is_home else sorted(patterns):
        for path in skills.installed(project, pattern):
            with _or_warning(warnings, "a skill is left alone"):
                project.delete(path)


@contextlib.contextmanager
def _or_warning(warnings: list[str], consequence: str) -> Iterator[None]:
    try:
        yield
    except (VaError, OSError) as error:
        warnings.append(f"{consequence}: {error}")
