"""Turns a request for a session into the command, directory and environment to start."""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from va.conversations.catalog import whole_id
from va.conversations.options import noted, with_carried
from va.core.errors import VaError
from va.core.files import private_directory
from va.core.paths import existing_directory
from va.core.registry import find_agent
from va.core.settings import Settings
from va.core.workspaces import builtin_workspace, default_workspace
from va.launch.command import AgentCommand, LaunchChoice, agent_command, choose, find_agent_program
from va.launch.hosting import adapter_command, hosted_command
from va.launch.preferences import preferred_args
from va.launch.prep import Prep, prepare
from va.protocol.address import local_url
from va.protocol.models import DIRECT, SHELL_TOOL
from va.protocol.terminal import DEFAULT_SIZE, Size
from va.pty_runtime import tmux
from va.pty_runtime.environment import child_environment, login_shell
from va.pty_runtime.process.pty import Command
from va.pty_runtime.session import SessionSpec
from va.pty_runtime.theme import DARK, THEMES
from va.sessions.hosted.trust import require_trust
from va.sessions.request import SessionRequest

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class PlannedSession(SessionSpec):
    """A session's command, with the request and the plan that it came from."""

    request: SessionRequest
    conversation_id: str | None = None  # resumed or preset
    resumes: bool = False
    adapter: Sequence[str] = ()  # the command that speaks ACP for a hosted agent, and runs it
    program_words: int = 1  # how many words of `command.argv` are not arguments
    prep: Prep | None = None  # committed; to be released when the session ends
    agent_command: AgentCommand | None = None


def plan_session(
    request: SessionRequest,
    settings: Settings,
    login_env: Mapping[str, str],
    port: int,
    is_subagent: bool,
    *,
    dry_run: bool = False,
) -> PlannedSession:
    """Blocks on the disk. `port` is the daemon's. A dry run writes nothing for the agent."""
    agent = None if request.agent_name is None else find_agent(request.agent_name)
    answers = request.answers
    if agent and request.resume_session_id:
        whole = whole_id({**login_env, **(request.env or {})}, agent.id, request.resume_session_id)
        request = request.model_copy(update={"resume_session_id": whole})
    choice = LaunchChoice(
        request.project_path,
        request.profile_id,
        request.args,
        conversation_id=request.resume_session_id,
    )
    if agent is not None and is_subagent:  # the user's restrictions hold for it too
        preferred = agent.restored_options.without_dropped(preferred_args(agent, settings))
        choice = choice._replace(args=preferred + request.args)
    elif agent is not None:
        choice = choose(
            agent,
            choice,
            answers,
            settings,
            {**login_env, **(request.env or {})},
            default_workspace=str(default_workspace(settings)),
            use_preferred_provider=request.use_preferred_provider,
            variables=request.env or (),
        )
        request = _as_chosen(request, choice)
    cwd = str(starting_directory(request.project_path, settings, for_agent=agent is not None))
    theme = THEMES.get(request.theme or "")
    env = child_environment(login_env, cwd, theme, request.env or {})
    prep = planned = None
    adapter: list[str] = []
    if agent is not None:
        args = choice.args
        chosen_env = {name: env[name] for name in env.keys() & (request.env or {})}
        search_path = env.get("PATH", os.defpath)
        if request.hosted:
            adapter = adapter_command(agent, search_path)
            if agent.is_plain_command(args) or choice.resumes != bool(request.resume_session_id):
                raise VaError(
                    "a hosted agent takes no subcommand, and resumes only by va's --resume"
                )
            require_trust(agent, cwd, env, answers, dry_run=dry_run)
        if request.profile_id is not None and request.profile_id != DIRECT:
            prep = prepare(
                request.profile_id,
                agent,
                daemon_url=local_url(port),
                workspace=Path(cwd),
                environ=env,
                user_args=args,
                model=choice.model,
            )
            args, chosen_env = prep.args + args, chosen_env | prep.env
        resumed = None if request.hosted else request.resume_session_id
        program = find_agent_program(agent, resumed, settings, search_path)
        planned = agent_command(agent, Path(cwd), program, args, chosen_env, env)
        planned = planned.with_integrations(settings, env, keeps_files=False, dry_run=dry_run)
        if request.hosted:
            planned = hosted_command(planned, choice.conversation_id)
        else:
            planned = planned.in_conversation(choice.conversation_id)
        if not dry_run:
            for warning in planned.warnings:
                logger.warning("%s", warning)
            if prep:
                prep.commit()
        note = noted(agent, choice.args, request.env or ())
        command = Command(planned.argv[0], planned.argv, cwd, env | planned.env | note)
    else:
        argv = request.command or login_shell(login_env)
        if request.tmux_session is not None:
            if (detach_others := request.detach_others) is None:
                detach_others = settings.tmux.detach_others
            argv = tmux.attach_command(request.tmux_session, detach_others=detach_others)
        command = Command(_program(argv[0], cwd, env), argv, cwd, env)
    return PlannedSession(
        command=command,
        tool=agent.id if agent else SHELL_TOOL,
        name=request.name,
        size=Size(request.cols, request.rows) if request.cols and request.rows else DEFAULT_SIZE,
        theme=theme or DARK,
        history_lines=settings.terminal.history_lines,
        project_path=cwd if request.project_path else None,
        tmux_session=request.tmux_session,
        profile_id=request.profile_id,
        profile_label=prep.profile.label if prep else None,
        model=choice.model,
        launch_target=agent.id if agent and request.launch_target else None,
        hosted=request.hosted,
        adapter=adapter,
        program_words=len(planned.program.argv) if planned else 1,
        request=request,
        conversation_id=planned.conversation_id if planned else None,
        resumes=choice.resumes,
        prep=prep,
        agent_command=planned,
    )


def _as_chosen(request: SessionRequest, choice: LaunchChoice) -> SessionRequest:
    """The answers are dropped, so that a restart does not end another agent because of them."""
    changes: dict[str, object] = {"project_path": choice.workspace, "answers": {}}
    changes["args"] = with_carried(request.args, list(choice.carried))  # for a restart or restore
    if request.profile_id and choice.provider:
        changes["profile_id"] = choice.provider
    return request.on_provider(choice.provider).model_copy(update=changes)


def starting_directory(chosen: str | None, settings: Settings, *, for_agent: bool) -> Path:
    if chosen:
        if not os.path.isabs(os.path.expanduser(chosen)):
            raise VaError(f"project_path must be absolute, not {chosen!r}")
        return existing_directory(chosen)
    if settings.default_workspace:
        return existing_directory(default_workspace(settings))
    return private_directory(builtin_workspace()) if for_agent else Path.home()


def _program(name: str, cwd: str, env: Mapping[str, str]) -> str:
    if os.path.dirname(name):
        path = os.path.join(cwd, os.path.expanduser(name))
        if found := shutil.which(path):
            return found
        problem = "is not executable" if os.path.exists(path) else "does not exist"
        raise VaError(f"the program {path!r} {problem}")
    search = [os.path.join(cwd, entry) for entry in os.get_exec_path(env)]
    if found := shutil.which(name, path=os.pathsep.join(search)):
        return found
    raise VaError(f"the program {name!r} is not on the login shell's PATH")
