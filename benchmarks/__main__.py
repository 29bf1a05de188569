"""Runs every benchmark, or those named, one after another. docs/benchmarks.md has the method."""

import subprocess
import sys

ALL = [
    "terminals",
    "attach",
    "screens",
    "states",
    "footprint",
    "restart",
    "browser",
    "launch",
    "launch_agent",
    "bridge",
    "mcp",
    "conversations",
    "worktrees",
    "features",
    "soak",
]

failed = []
for name in sys.argv[1:] or ALL:
    print(f"\n===== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"]).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
