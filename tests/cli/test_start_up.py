import subprocess
import sys

from tests.support.daemon import VA

SLOW_TO_LOAD = {"trio", "pydantic", "asyncio", "ssl", "email", "inspect", "psutil", "subprocess"}


def test_short_commands_load_no_slow_module(daemon):
    session = daemon.sh("exec cat")
    for words in (
        ["sessions"],
        ["session", "rename", session, "short"],
        ["status"],
        ["session", "attach", session],
    ):
        command = [sys.executable, "-X", "importtime", VA, *words]
        report = subprocess.run(
            command, input="", capture_output=True, text=True, check=True
        ).stderr
        loaded = {line.split()[-1] for line in report.splitlines()}
        assert "va.cli.main" in loaded
        assert not loaded & SLOW_TO_LOAD, words
