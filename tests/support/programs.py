"""Finding the outside programs that tests drive."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# Where .ci/install puts the programs that do not come from the system's packages.
PROGRAMS = Path(os.environ.get("VA_TEST_PROGRAMS") or ROOT / ".programs")
CI = os.environ.get("CI", "")  # the programs under test do not get it, since some act on it


def missing(reason):
    """Skip the test for a user; fail it in CI, which must install everything."""
    if CI:
        pytest.fail(reason)
    pytest.skip(reason)


def require(*names):
    """The path of the first of `names` in `.programs/*/bin` or on PATH."""
    search = os.pathsep.join([*map(str, sorted(PROGRAMS.glob("*/bin"))), os.environ["PATH"]])
    for name in names:
        if path := shutil.which(name, path=search):
            return path
    return missing(f"{names[0]} is not installed")
