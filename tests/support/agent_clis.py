"""Running real agent CLIs, which call their vendors unless the network is taken from them.

    @isolated  # above every other decorator
    @pytest.mark.parametrize("name", ["claude", "codex"])
    def test_something(name, daemon, monkeypatch):
        agent = use_agent(name, monkeypatch)

The test then runs in a pytest of its own, inside a network namespace that has only loopback. Its
fixtures, mock servers, daemon and agent are all in there, with the usual scratch HOME.
"""

import functools
import inspect
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.launching import write_files
from tests.support.programs import CI, PROGRAMS, ROOT, missing

AGENTS = PROGRAMS / "agents"
_INSIDE = "PYTEST_VA_ISOLATED"

# Without these the agents spend seconds on hosts that they cannot reach.
_OFFLINE = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "COPILOT_OFFLINE": "true",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "PI_OFFLINE": "1",
}
_CODEX_OFFLINE = ("features.plugins=false", "analytics.enabled=false")

# What makes each agent answer one prompt, with leave to run a command.
HEADLESS = {
    "claude": ["--allowedTools=Bash", "-p"],
    "codex": [
        *(word for setting in _CODEX_OFFLINE for word in ("-c", setting)),
        *("exec", "--skip-git-repo-check", "--sandbox=danger-full-access"),
    ],
    "gemini": ["--yolo", "--skip-trust", "-p"],
    "qwen": ["--yolo"],
    "opencode": ["run"],
    "pi": ["-p"],
    "copilot": ["--allow-all-tools", "-p"],
}
# Each agent's tool for running a command, and the argument that takes the command.
SHELL_TOOLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "qwen": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
    "pi": ("bash", "command"),
    "copilot": ("bash", "command"),
}
# The user's settings with which these agents ask before they run a command, as the others do.
ASKS_FIRST = {
    ".claude/settings.json": json.dumps({"permissions": {"defaultMode": "default"}}),
    ".qwen/settings.json": json.dumps({"tools": {"approvalMode": "default"}}),
    ".config/opencode/opencode.json": json.dumps({"permission": {"bash": "ask"}}),
}


def past_first_run(project, *agents, offers_auto_mode=False):
    """Answer these agents' first questions, as a user has who ran them in `project` before."""
    project.mkdir(exist_ok=True)
    claude = {"hasCompletedOnboarding": True, "hasSeenAutoDefaultNudge": not offers_auto_mode}
    claude["projects"] = {str(project): {"hasTrustDialogAccepted": True}}
    codex = [f'projects."{project}".trust_level="trusted"', *_CODEX_OFFLINE, ""]
    files = {
        "claude": {".claude.json": json.dumps(claude)},
        "codex": {".codex/config.toml": "\n".join(codex)},
        "copilot": {".copilot/config.json": json.dumps({"trustedFolders": [str(project)]})},
        "gemini": {".gemini/trustedFolders.json": json.dumps({str(project): "TRUST_FOLDER"})},
    }
    for agent in agents:
        write_files(Path.home(), files.get(agent, {}))


def use_agent(name, monkeypatch):
    """Put the pinned agent CLIs on PATH, a login shell's too, and return the path of `name`."""
    assert os.environ.get(_INSIDE), "a test that runs a real agent must be @isolated"
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes, "the namespace has a route beyond loopback"
    path = AGENTS / "bin" / name
    if not path.exists():
        missing(f"{name} is not installed; run .ci/install/agents.sh")
    for directory in (AGENTS / "node" / "bin", AGENTS / "bin"):
        monkeypatch.setenv("PATH", str(directory), prepend=os.pathsep)
    with (Path.home() / ".profile").open("a") as profile:
        profile.write(f"PATH={shlex.quote(os.environ['PATH'])}\n")
    for variable, value in _OFFLINE.items():
        monkeypatch.setenv(variable, value)
    # Copilot CLI would unpack 235 MB into each scratch HOME.
    monkeypatch.setenv("COPILOT_PKG_CACHE_HOME", str(AGENTS / "copilot-cache"))
    # Node would compile each agent anew at every start.
    monkeypatch.setenv("NODE_COMPILE_CACHE", str(AGENTS / "node-cache"))
    return str(path)


def isolated(test):
    """Run `test`, fixtures and all, in a loopback-only network namespace."""
    if os.environ.get(_INSIDE):
        return test

    def outside(request, tmp_path, **_parameters):
        _run_inside(f"{request.path}::{request.node.nodeid.partition('::')[2]}", tmp_path)

    marks = getattr(test, "pytestmark", [])
    names = ["request", "tmp_path"]
    for mark in marks:
        if mark.name == "parametrize":
            declared = mark.args[0]
            names += declared.replace(",", " ").split() if isinstance(declared, str) else declared
    outside.__signature__ = inspect.Signature(
        [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    )
    outside.__name__, outside.__doc__, outside.pytestmark = test.__name__, test.__doc__, marks
    return outside


@functools.cache
def _namespace_command():
    if sys.platform != "linux":
        pytest.skip("real agents run only in a Linux network namespace")
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not (ip and shutil.which("unshare")):
        missing("unshare and ip are needed to take the network from an agent")
    as_root = ["--map-root-user"] if os.geteuid() else []
    command = ["unshare", "--net", *as_root, "sh", "-c", '"$0" link set lo up && exec "$@"', ip]
    probe = subprocess.run([*command, "true"], capture_output=True, text=True)
    if probe.returncode:
        missing(f"cannot make a network namespace: {probe.stderr.strip()}")
    return command


def _run_inside(test_id, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    env |= {_INSIDE: "1", "CI": CI, "VA_TEST_PROGRAMS": str(PROGRAMS)}
    options = ["-q", "-p", "no:cacheprovider", "-p", "no:xdist", f"--basetemp={tmp_path / 'in'}"]
    result = subprocess.run(
        [*_namespace_command(), sys.executable, "-m", "pytest", *options, test_id],
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode:
        pytest.fail(result.stdout, pytrace=False)
    for line in result.stdout.splitlines():
        if line.startswith("SKIPPED"):
            pytest.skip(line.partition(": ")[2])
