import os
import shutil

import pytest

from tests.support.launching import Recorder


@pytest.fixture
def bin_dir(tmp_path, monkeypatch):
    """The whole PATH: no terminal or agent of this machine can be found, only a test's stubs."""
    path = tmp_path / "bin"
    path.mkdir()
    for name in ("bash", "dirname", "git", "rm", "rmdir", "sh", "sleep"):
        os.symlink(shutil.which(name), path / name)
    monkeypatch.setenv("PATH", str(path))
    return path


@pytest.fixture
def agent(bin_dir):
    return Recorder(bin_dir / "pi")


@pytest.fixture
def workspace(tmp_path):
    path = tmp_path / "Q3 it's $x; 项目"
    path.mkdir()
    return path


@pytest.fixture
def profile(workspace):
    return {"agent": "pi", "workspace": str(workspace), "terminal": "current"}
