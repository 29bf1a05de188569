"""Start-up time of `va launch AGENT`, with and without a provider, beside `va-launch` alone."""

import statistics
import sys
from pathlib import Path

from benchmarks.launch import ROUNDS, measure, stub_agent


def main():
    programs = Path(sys.executable).parent
    with stub_agent() as (profile, env):
        measure([programs / "va", "profile", "add", "ollama", "--model", "m"], env)
        short_form = [programs / "va", "launch", "claude", "--terminal", "current"]
        commands = {
            "va-launch": [programs / "va-launch", "--profile-path", profile],
            "va launch claude": short_form,
            "va launch claude --provider": [*short_form, "--provider", "ollama"],
        }
        rounds = [
            [measure([*argv, "--dry-run"], env) for argv in commands.values()]
            for _ in range(ROUNDS + 1)
        ]

    for index, clock in enumerate(("wall", "CPU")):
        print(f"{clock} time of --dry-run, median of {ROUNDS} (target with no provider: 1.6)")
        columns = zip(*rounds[1:], strict=True)
        medians = [statistics.median(run[index] for run in runs) for runs in columns]
        for name, seconds in zip(commands, medians, strict=True):
            print(f"  {name:28}{seconds * 1000:6.0f} ms{seconds / medians[0]:6.2f}")


if __name__ == "__main__":
    main()
