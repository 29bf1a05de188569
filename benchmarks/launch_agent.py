"""Start-up time of `va launch AGENT`, with and without a provider, beside `va-launch` alone."""

import sys
from pathlib import Path

from benchmarks.launch import ROUNDS, measure, medians, stub_agent


def main():
    programs = Path(sys.executable).parent
    va = programs / "va"
    with stub_agent() as (profile, env):
        measure([va, "profile", "add", "ollama", "--model", "m"], env)
        short_form = [va, "launch", "claude", "--terminal", "current"]
        short_form += ["--workspace", profile.with_name("project")]
        commands = {
            "va-launch": [programs / "va-launch", "--profile-path", profile],
            "va launch claude": short_form,
            "va launch claude --provider": [*short_form, "--provider", "ollama"],
        }
        Path(env["HOME"], ".vibearound", "settings.json").write_text('{"port": 0}')
        try:
            measure(commands["va launch claude --provider"], env)  # starts the daemon
            for kind, flags in {"--dry-run": ["--dry-run"], "a real launch": []}.items():
                times = medians([[*argv, *flags] for argv in commands.values()], env)
                for clock, row in times.items():
                    print(f"{clock} time of {kind}, median of {ROUNDS}")
                    for name, seconds in zip(commands, row, strict=True):
                        print(f"  {name:28}{seconds * 1000:6.0f} ms{seconds / row[0]:6.2f}")
        finally:
            measure([va, "stop"], env)


if __name__ == "__main__":
    main()
