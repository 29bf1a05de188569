"""The environment that children start with."""

import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from contextvars import ContextVar

import trio

from va.core.errors import VaError
from va.core.registry import all_agents
from va.daemon.keeper_link import KeeperLink
from va.protocol.login import AGENT_VARIABLE, LOGIN_VARIABLES, PROXY_VARIABLES, matching
from va.pty_runtime.process.sweeper import Sweeper, start_in_own_session
from va.pty_runtime.ssh_agent import AgentLink
from va.pty_runtime.theme import Theme

_MAX_CAPTURE_BYTES = 8 * 1024 * 1024
# What a shell sets for itself, or a profile for the terminal that the capture lacks.
_SHELLS_OWN = re.compile(r"_|SHLVL|PWD|OLDPWD|ZSH_EVAL_CONTEXT|COLUMNS|LINES|GPG_TTY")
# These describe the terminal, shell or agent that started the daemon, not a child's own.
_NOT_INHERITED = re.compile(
    rf"{_SHELLS_OWN.pattern}|NO_COLOR|COLORFGBG|COLOR_THEME"
    r"|TMUX|TMUX_PANE|STY|WINDOW|WINDOWID|SSH_TTY|TERMCAP|INSIDE_EMACS|NVIM|VTE_VERSION"
    r"|TERM_(PROGRAM|PROGRAM_VERSION|SESSION_ID)|TERMINAL_EMULATOR|LC_TERMINAL(_VERSION)?"
    r"|(KITTY|WEZTERM|ITERM|ALACRITTY|KONSOLE|GHOSTTY|GNOME_TERMINAL|WT|VSCODE)_.*"
    r"|ZELLIJ(_SESSION_NAME|_PANE_ID)?"
    rf"|{'|'.join(name for agent in all_agents() for name in agent.child_variables)}"
    r"|VIBEAROUND_(TOKEN|AUTH_TOKEN|AUTH_FILE|BASE_URL|SESSION_ID|LAUNCH_ID|LAUNCH_TARGET|PROFILE_ID)"
)

# The login of the request being served. Tasks that the request starts inherit it.
_caller: ContextVar[Mapping[str, str] | None] = ContextVar("caller", default=None)

logger = logging.getLogger(__name__)


class LoginEnvironment:
    """What the user's login shell exports, captured once, under the variables of a login.

    That login is the caller's, or else the latest that the daemon has heard from.
    """

    def __init__(self) -> None:
        self.warning: str | None = None
        self._variables = _without(LOGIN_VARIABLES, _without(_NOT_INHERITED, os.environ))
        self._latest = matching(LOGIN_VARIABLES, os.environ)
        self._agent = AgentLink()
        self._linking = trio.CapacityLimiter(1)
        self._captured = trio.Event()

    def to_carry(self) -> tuple[dict[str, str], list[str]]:
        """The logins alone: each daemon asks the login shell afresh."""
        return dict(self._latest), self._agent.sockets

    def carry_on(self, state: tuple[dict[str, str], list[str]]) -> None:
        self._latest, self._agent.sockets = state

    async def capture(self, keeper: KeeperLink | None, timeout: float) -> None:
        try:
            if keeper:  # Windows has neither that nor a login shell
                shell = login_shell(self._variables)[0]
                exported = await _ask_shell(shell, self._variables, keeper, timeout)
                self._variables = _without(_SHELLS_OWN, exported)
                # The daemon runs git too, which may be on no system path, as with Nix.
                os.environ["PATH"] = os.pathsep.join([exported["PATH"], *os.get_exec_path()])
        except (VaError, OSError) as error:
            self.warning = f"sessions get the daemon's environment, not the login shell's: {error}"
            logger.warning("%s", self.warning)
        finally:
            self._captured.set()

    async def serve_caller(self, login: Mapping[str, str]) -> None:
        """Give this request's sessions that login's variables, and every session its agent."""
        _caller.set(login)
        if login.get(AGENT_VARIABLE) != str(self._agent.path):  # else it calls from a session
            proxies = matching(PROXY_VARIABLES, login)
            if any("@" in address for address in proxies.values()):  # a name or a password
                proxies = {}
            self._latest = matching(LOGIN_VARIABLES, login) | proxies
            await self._link_agent(login.get(AGENT_VARIABLE))

    def continue_from(self, env: Mapping[str, str]) -> None:
        """Give this request's sessions the proxies of the program whose work they carry on."""
        _caller.set(matching(LOGIN_VARIABLES, self._latest) | matching(PROXY_VARIABLES, env))

    async def variables(self) -> Mapping[str, str]:
        await self._captured.wait()
        login = self._latest if (caller := _caller.get()) is None else caller
        agent = await self._link_agent(None)
        return {**self._variables, **login, **({AGENT_VARIABLE: agent} if agent else {})}

    async def proxies(self) -> Mapping[str, str]:
        """Those that a session would get."""
        if not self._captured.is_set():
            await self._captured.wait()
        login = self._latest if (caller := _caller.get()) is None else caller
        return matching(PROXY_VARIABLES, {**self._variables, **login})

    async def _link_agent(self, socket: str | None) -> str | None:
        own = self._variables.get(AGENT_VARIABLE)
        return await trio.to_thread.run_sync(self._agent.point, socket, own, limiter=self._linking)


def login_shell(env: Mapping[str, str]) -> list[str]:
    if sys.platform == "win32":
        return ["cmd.exe"]
    for shell in (env.get("SHELL"), "bash"):
        if shell and (path := shutil.which(shell, path=env.get("PATH"))):
            return [path, "-l"]
    return ["/bin/sh", "-l"]


def child_environment(
    base: Mapping[str, str], cwd: str, theme: Theme | None, extras: Mapping[str, str]
) -> dict[str, str]:
    env = {**base, "TERM": "xterm-256color", "COLORTERM": "truecolor", "PWD": cwd}
    env.setdefault("CLICOLOR", "1")
    if theme is not None:
        env |= {"COLOR_THEME": theme.name, "COLORFGBG": theme.colorfgbg}
    # The first of these that is set decides the encoding, and viewers speak only UTF-8.
    for name in ("LC_ALL", "LC_CTYPE"):
        if env.get(name) in ("", "C", "POSIX"):
            del env[name]
    if env.get("LANG", "") in ("", "C", "POSIX"):
        env["LANG"] = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
    return {**env, **extras}


def _without(names: re.Pattern[str], env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if not names.fullmatch(name)}


async def _ask_shell(
    shell: str, env: Mapping[str, str], keeper: KeeperLink, timeout: float
) -> dict[str, str]:
    # The marks set the answer apart from whatever the profile prints.
    mark = os.urandom(8).hex()
    script = f"printf %s {mark}; /usr/bin/env -0; printf %s {mark}"
    process = await start_in_own_session(
        [shell, "-i", "-l", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**env, "TERM": "xterm-256color"},
    )
    keeper.send("helper_started", pid=process.pid)
    assert process.stdout is not None
    output = bytearray()
    try:
        with trio.fail_after(timeout):
            # Not to the end of the pipe: a job that the profile started may keep it open.
            while output.count(mark.encode()) < 2:
                chunk = await process.stdout.receive_some()
                output += chunk
                if not chunk or len(output) > _MAX_CAPTURE_BYTES:
                    raise VaError(f"the profile of {shell} did not let it run a command")
    except trio.TooSlowError:
        raise VaError(f"{shell} took more than {timeout:g} s to start") from None
    finally:
        with trio.CancelScope(shield=True):
            await process.stdout.aclose()
            await Sweeper().end_session(process.pid)
            process.kill()
            await process.wait()
        keeper.send("helper_ended", pid=process.pid)
    entries = os.fsdecode(bytes(output).split(mark.encode())[1]).split("\0")
    exported = {name: value for name, _, value in (e.partition("=") for e in entries) if name}
    if "PATH" not in exported:
        raise VaError(f"{shell} exported no PATH")
    return exported
