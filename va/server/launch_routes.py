"""The Launch screen's routes. They run the `va` command, so both launch and test alike."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import trio
from quart import Blueprint, Response, jsonify

from va import integrations
from va.endpoint import local_url
from va.errors import VaError
from va.executables import find_executable, run_command
from va.files import parse_json, private_directory
from va.launch.prep import prepare
from va.launch_preferences import preferred_args, preferred_provider, preferred_terminal
from va.paths import DATA_DIR_VARIABLE, data_dir, existing_directory
from va.providers.store import load_profile
from va.registry import all_agents, find_agent
from va.schema import Schema
from va.server.rest import request_body
from va.server.services import Services
from va.server.session_plan import Text
from va.settings import Settings
from va.wire import DIRECT
from va.workspaces import builtin_workspace
from va_launch_bin.redaction import Redactor
from va_launch_bin.terminals import native_terminals

TAB = "tab"  # in place of a terminal: a session of the daemon's


class LaunchRequest(Schema):
    agent: str
    workspace: Text
    terminal: Text
    provider: Text | None = None  # as for `va launch` without --provider
    resume: Text | None = None


def blueprint(services: Services) -> Blueprint:
    routes = Blueprint("launch", __name__)

    async def run_va(*args: str) -> Any:
        env = {**await services.login_environment.variables()}
        result = await trio.run_process(
            [sys.executable, "-P", "-m", "va", *args, "--json"],
            env=env | {DATA_DIR_VARIABLE: str(data_dir())},
            cwd=data_dir(),
            stdin=subprocess.DEVNULL,
            capture_stdout=True,
            capture_stderr=True,
            check=False,
        )
        if not result.stdout.strip():
            problem = result.stderr.decode(errors="replace").strip()
            problem = problem.removeprefix("va: ").removeprefix("va-launch: ")
            raise VaError(problem or f"va ended with code {result.returncode}")
        return parse_json(result.stdout, "the output of va")

    async def launch_natively(wanted: LaunchRequest, *flags: str) -> dict[str, Any]:
        if wanted.terminal not in native_terminals():
            raise VaError(f"the terminal must be one of {', '.join(native_terminals())}")
        values = wanted.model_dump(exclude={"agent"}, exclude_none=True)
        given = [f"--{name}={value}" for name, value in values.items()]
        reply = await run_va("launch", find_agent(wanted.agent).id, *given, *flags)
        plan = reply["plan"]
        command = " ".join([plan["command"], *map(shlex.quote, plan["args"])])
        return _plan(command, plan["workspace"], plan["env"], reply["warnings"])

    @routes.get("/launch/options")
    async def options() -> dict[str, Any]:
        return await trio.to_thread.run_sync(_options, services.settings.current)

    @routes.post("/launch/plan")
    async def plan() -> dict[str, Any]:
        wanted = await _launch_request()
        if wanted.terminal != TAB:
            return await launch_natively(wanted, "--dry-run")
        env = await services.login_environment.variables()
        return await trio.to_thread.run_sync(_plan_tab, wanted, services, env)

    @routes.post("/launch")
    async def launch() -> dict[str, Any]:
        return await launch_natively(await _launch_request())

    @routes.post("/model-profiles/<profile_id>/test")
    async def test_profile(profile_id: str) -> Response:
        profile = await trio.to_thread.run_sync(load_profile, profile_id)
        return jsonify(await run_va("profile", "test", profile.id))

    return routes


async def _launch_request() -> LaunchRequest:
    wanted = await request_body(LaunchRequest)
    if wanted.workspace == str(builtin_workspace()):  # which is made on first use
        await trio.to_thread.run_sync(private_directory, builtin_workspace())
    return wanted


def _options(settings: Settings) -> dict[str, Any]:
    terminals, preferred = native_terminals(), preferred_terminal(settings)
    providers = {
        agent.id: provider
        for agent in all_agents()
        if (provider := preferred_provider(agent, settings))
    }
    terminals.sort(key=lambda name: name != preferred)
    return {"home": str(Path.home()), "terminals": terminals, "preferred_providers": providers}


def _plan_tab(
    wanted: LaunchRequest, services: Services, login_env: Mapping[str, str]
) -> dict[str, Any]:
    agent, workspace = find_agent(wanted.agent), existing_directory(wanted.workspace)
    args, env = agent.argv(wanted.resume)[1:], {}
    user_args = preferred_args(agent, services.settings.current)
    if wanted.provider and wanted.provider != DIRECT:
        url = local_url(services.port)
        prep = prepare(
            wanted.provider,
            agent,
            daemon_url=url,
            workspace=workspace,
            environ=login_env,
            user_args=user_args,
        )
        args, env = args + prep.args, prep.env
    search_path = login_env.get("PATH", os.defpath)
    settings = services.settings.current
    program = run_command(find_executable(agent, settings, search_path).path, search_path)
    added = integrations.install(agent, workspace, settings, {**login_env, **env}, dry_run=True)
    env |= added.env
    hide = Redactor(env)
    command = shlex.join(hide.argv([*program, *args, *added.args, *user_args]))
    return _plan(command, str(workspace), hide.env(env), added.warnings)


def _plan(command: str, workspace: str, env: dict[str, str], warnings: list[str]) -> dict[str, Any]:
    return {"command": command, "workspace": workspace, "env": env, "warnings": warnings}
