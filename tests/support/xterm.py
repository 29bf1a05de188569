"""xterm.js as the judge of what a stream of bytes shows."""

import base64
import contextlib
import json
import os
import subprocess
from pathlib import Path

from tests.support.programs import ROOT, require

_MODULES = ROOT / "resources/web/node_modules"


@contextlib.contextmanager
def headless_xterm(directory):
    """Yields play(size, *steps), which returns the state. A step is bytes, or a new size."""
    node, bundle = require("node"), directory / "xterm.cjs"
    source = Path(__file__).with_name("xterm_headless.js")
    build = [next(_MODULES.glob("@esbuild/*/bin/esbuild")), source, "--bundle", "--platform=node"]
    options = [f"--outfile={bundle}", "--log-level=warning"]
    subprocess.run([*build, *options], env={**os.environ, "NODE_PATH": str(_MODULES)}, check=True)
    pipe = subprocess.PIPE
    with subprocess.Popen([node, bundle], stdin=pipe, stdout=pipe, text=True) as process:

        def play(size, *steps):
            steps = [s if isinstance(s, tuple) else base64.b64encode(s).decode() for s in steps]
            job = {"cols": size[0], "rows": size[1], "steps": steps}
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield play
