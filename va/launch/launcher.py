"""Running the `va-launch` program, and handing it a launch profile."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from va.core.errors import VaError
from va.core.files import parse_json, remove_abandoned
from va.core.paths import data_dir

if TYPE_CHECKING:
    from va.launch.profile import LaunchProfile

# The name of a file that va writes for one launch. No user gives a launch profile such a name.
_ONE_TIME_PREFIX, _ONE_TIME_SUFFIX = ".va-launch-", ".tmp.json"
_OVERRIDE = "VIBEAROUND_VA_LAUNCH_BIN"
_ABANDONED_SECONDS = 60  # va-launch has long read its profile by then


class LauncherFailed(VaError):
    """va-launch, or the agent that it became, has already shown the user why it failed."""

    def __init__(self, code: int) -> None:
        super().__init__(f"va-launch ended with code {code}")
        self.code = code


class Launcher:
    """The `va-launch` installed beside va, or the program that the user put in its place."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self.is_ours = not environ.get(_OVERRIDE)

    def run_here(self, launch_profile: LaunchProfile, flags: list[str]) -> None:
        """Run it on our streams. With the terminal `current`, this waits for the agent."""
        with _one_time_file(launch_profile) as path:
            if code := self._wait([f"--profile-path={path}", *flags]):
                raise LauncherFailed(code)

    def report(self, launch_profile: LaunchProfile, flags: list[str]) -> Any:
        """Run it away from any terminal, and give what `--json` prints."""
        return parse_json(self._output(launch_profile, [*flags, "--json"]), "va-launch's output")

    def check(self, launch_profile: LaunchProfile) -> None:
        """Raise what it would refuse `launch_profile` for, having changed nothing."""
        self._output(launch_profile, ["--dry-run"])

    def become(self, args: list[str]) -> int:
        """Hand this process over to it."""
        if sys.platform == "win32":  # exec would give the console back to the shell too soon
            return self._wait(args)
        with self._starting() as program:
            return os.execve(program, [program, *args], self._environ)

    def _output(self, launch_profile: LaunchProfile, flags: list[str]) -> bytes:
        with _one_time_file(launch_profile) as path, self._starting() as program:
            argv = [program, f"--profile-path={path}", *flags]
            result = subprocess.run(
                argv, env=self._environ, stdin=subprocess.DEVNULL, capture_output=True
            )
        if result.returncode:
            problem = result.stderr.decode(errors="replace").strip().removeprefix("va-launch: ")
            raise VaError(problem or f"va-launch ended with code {result.returncode}")
        return result.stdout

    def _wait(self, args: list[str]) -> int:
        with self._starting() as program:
            child = subprocess.Popen([program, *args], env=self._environ)
        # The terminal sends the keyboard's signals to the agent too, which decides what they mean.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if sys.platform != "win32":
            signal.signal(signal.SIGQUIT, signal.SIG_IGN)
            for number in (signal.SIGHUP, signal.SIGTERM):
                signal.signal(number, lambda received, _: child.send_signal(received))
        code = child.wait()
        return code if code >= 0 else 128 - code

    @contextlib.contextmanager
    def _starting(self) -> Iterator[str]:
        program = _sibling() if self.is_ours else os.path.expanduser(self._environ[_OVERRIDE])
        try:
            yield program
        except OSError as error:
            raise VaError(f"cannot run {program}: {error.strerror}") from None


def _sibling() -> str:
    name = "va-launch.exe" if sys.platform == "win32" else "va-launch"
    # Under `python -m va`, argv[0] is not among the scripts, but the interpreter is.
    for neighbour in (os.path.realpath(sys.argv[0]), sys.executable):
        if os.path.isfile(path := os.path.join(os.path.dirname(neighbour), name)):
            return path
    raise VaError(f"{name} is not installed beside va; reinstall va, or set {_OVERRIDE}")


def discard_if_one_time(path: Path) -> None:
    """Such a file may hold a key, so it must not last as long as its agent."""
    if path.match(f"{_ONE_TIME_PREFIX}*{_ONE_TIME_SUFFIX}"):
        path.unlink(missing_ok=True)


@contextlib.contextmanager
def _one_time_file(launch_profile: LaunchProfile) -> Iterator[str]:
    """Only the user can read it, and va-launch deletes it as soon as it has read it."""
    # Only a provider adds variables, and its key stays out of the shared directory.
    directory = data_dir() if launch_profile.env else None
    remove_abandoned(data_dir(), f"{_ONE_TIME_PREFIX}*{_ONE_TIME_SUFFIX}", _ABANDONED_SECONDS)
    with contextlib.ExitStack() as cleanup:
        try:
            descriptor, path = tempfile.mkstemp(_ONE_TIME_SUFFIX, _ONE_TIME_PREFIX, directory)
            cleanup.callback(Path(path).unlink, missing_ok=True)
            with open(descriptor, "w") as file:
                json.dump(launch_profile.to_json(), file)
        except OSError as error:
            place = directory or "the temporary directory"
            raise VaError(f"cannot write a launch profile in {place}: {error.strerror}") from None
        yield path
