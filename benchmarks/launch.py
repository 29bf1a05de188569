"""Start-up time of `va-launch --dry-run`, of `va launch` around it, and of the `va mcp` relay."""

import contextlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 20
PEER = "from pydantic import BaseModel\nclass Model(BaseModel):\n    name: str"


def measure(argv, env):
    """Wall and CPU seconds of one run."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(argv, env=env, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@contextlib.contextmanager
def stub_agent():
    """Yields a launch profile for an agent that is never run, and the environment that finds it."""
    with tempfile.TemporaryDirectory() as home:
        Path(home, "claude").touch(mode=0o755)
        profile = Path(home, "profile.json")
        profile.write_text(json.dumps({"agent": "claude", "terminal": "current"}))
        yield profile, {"HOME": home, "PATH": f"{home}{os.pathsep}{os.defpath}"}


def main():
    programs = Path(sys.executable).parent
    with stub_agent() as (profile, env):
        dry_run = ["--profile-path", profile, "--dry-run"]
        commands = {
            "pydantic, one model": [sys.executable, "-c", PEER],
            "va-launch --dry-run": [programs / "va-launch", *dry_run],
            "va launch --dry-run": [programs / "va", "launch", *dry_run],
            "va mcp": [programs / "va", "mcp"],
        }
        # Interleaved, so that load hits all alike. The first round warms the caches.
        rounds = [[measure(argv, env) for argv in commands.values()] for _ in range(ROUNDS + 1)]

    for index, clock in enumerate(("wall", "CPU")):
        medians = [
            statistics.median(run[index] for run in runs) for runs in zip(*rounds[1:], strict=True)
        ]
        peer, standalone, wrapped, relay = medians
        print(f"{clock} time, median of {ROUNDS}")
        for name, seconds in zip(commands, medians, strict=True):
            print(f"  {name:22}{seconds * 1000:6.0f} ms")
        print(f"  va-launch / pydantic  {standalone / peer:6.2f}    (target: at most 1.5)")
        print(f"  va launch / va-launch {wrapped / standalone:6.2f}    (target: at most 1.6)")
        print(f"  va mcp / pydantic     {relay / peer:6.2f}")


if __name__ == "__main__":
    main()
