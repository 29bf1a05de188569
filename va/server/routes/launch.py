"""The Launch screen's routes."""

import shlex
from collections.abc import Mapping
from pathlib import Path

import trio
from quart import Blueprint

from va.core.errors import VaError
from va.core.files import private_directory
from va.core.paths import DATA_DIR_VARIABLE, data_dir, user_path
from va.core.redaction import Redactor
from va.core.registry import all_agents, find_agent
from va.core.schema import Schema, Text
from va.core.settings import Settings
from va.core.workspaces import builtin_workspace
from va.launch import native
from va.launch.launcher import Launcher
from va.launch.preferences import agent_preferences, preferred_provider, preferred_terminal
from va.launch.profile import LaunchProfile
from va.launch.terminals import has_app, native_terminals, usable_terminals
from va.protocol.address import local_url
from va.protocol.launch import LaunchOptions, LaunchSummary
from va.protocol.questions import Answers, Question
from va.server.routes.body import request_body
from va.server.services import Services
from va.sessions.plan import plan_session
from va.sessions.request import SessionRequest

TAB = "tab"  # in place of a terminal: a session of the daemon's


class LaunchRequest(Schema):
    """What the Launch screen asks to start, and where."""

    agent: str
    workspace: Text
    terminal: Text
    provider: Text | None = None  # as for `va launch` without --provider
    resume: Text | None = None
    answers: Answers = {}


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("launch", __name__)

    @routes.get("/launch/options")
    async def options() -> LaunchOptions:
        env = await services.login_environment.variables()
        return await trio.to_thread.run_sync(_options, services.settings.current, env)

    @routes.post("/launch/plan")
    async def plan() -> LaunchSummary:
        wanted, env = await _launch_request(), await services.login_environment.variables()
        if wanted.terminal == TAB:
            return await trio.to_thread.run_sync(_plan_tab, wanted, services, env)
        try:
            return await _launch_natively(wanted, services, env, dry_run=True)
        except Question as question:  # only the launch itself asks
            raise VaError(str(question.for_script())) from None

    @routes.post("/launch")
    async def launch() -> LaunchSummary:
        wanted, env = await _launch_request(), await services.login_environment.variables()
        return await _launch_natively(wanted, services, env, dry_run=False)

    return routes


async def _launch_request() -> LaunchRequest:
    wanted = await request_body(LaunchRequest)
    if wanted.workspace == str(builtin_workspace()):  # which is made on first use
        await trio.to_thread.run_sync(private_directory, builtin_workspace())
    return wanted


async def _launch_natively(
    wanted: LaunchRequest, services: Services, login_env: Mapping[str, str], *, dry_run: bool
) -> LaunchSummary:
    if wanted.terminal not in native_terminals():
        raise VaError(f"the terminal must be one of {', '.join(native_terminals())}")
    launch_profile = LaunchProfile(
        agent=find_agent(wanted.agent).id,
        workspace=str(user_path(wanted.workspace)),
        terminal=wanted.terminal,
        sessionId=wanted.resume,
    )
    request = native.NativeLaunch(
        launch_profile=launch_profile,
        provider=wanted.provider,
        environ={**login_env, DATA_DIR_VARIABLE: str(data_dir())},
        dry_run=dry_run,
    )
    settings, url = services.settings.current, local_url(services.port)
    reply = await trio.to_thread.run_sync(
        lambda: native.launch(request, wanted.answers, settings, Launcher.report, daemon_url=url),
        abandon_on_cancel=True,  # a terminal may take a minute to open
    )
    plan = reply["plan"]
    command = " ".join([plan["command"], *map(shlex.quote, plan["args"])])
    return LaunchSummary(
        command=command, workspace=plan["workspace"], env=plan["env"], warnings=reply["warnings"]
    )


def _options(settings: Settings, login_env: Mapping[str, str]) -> LaunchOptions:
    terminals, preferred = usable_terminals(login_env), preferred_terminal(settings)
    providers = {
        agent.id: provider
        for agent in all_agents()
        if (provider := preferred_provider(agent, settings))
    }
    terminals.sort(key=lambda name: name != preferred)
    apps = [
        agent.id
        for agent in all_agents()
        if terminals and agent.desktop_app
        if has_app(agent.desktop_app)
        or any(each.executable for each in agent_preferences(agent, settings).values())
    ]
    return {
        "home": str(Path.home()),
        "terminals": terminals,
        "desktop_apps": apps,
        "preferred_providers": providers,
    }


def _plan_tab(
    wanted: LaunchRequest, services: Services, login_env: Mapping[str, str]
) -> LaunchSummary:
    request = SessionRequest(
        tool=find_agent(wanted.agent).id,
        project_path=wanted.workspace,
        resume_session_id=wanted.resume,
    )
    if wanted.provider:
        changes = {"tool": None, "profile_id": wanted.provider, "launch_target": request.tool}
        request = request.model_copy(update=changes)
    spec = plan_session(
        request,
        services.settings.current,
        login_env,
        services.port,
        is_subagent=False,
        dry_run=True,
    )
    assert spec.agent_command
    env = spec.agent_command.env
    hide = Redactor(env)
    command = shlex.join(hide.argv(list(spec.command.argv)))
    return LaunchSummary(
        command=command,
        workspace=spec.command.cwd,
        env=hide.env(env),
        warnings=spec.agent_command.warnings,
    )
