import pytest

from tests.support.launching import git, write_files


@pytest.fixture
def project(home):
    """A repository with one commit."""
    path = home / "my project"
    identity = "[user]\nname = Test\nemail = test@example.invalid\n"
    write_files(home, {".gitconfig": identity})
    write_files(path, {"README": "hello\n", "src/a.py": "", ".gitignore": "*.log\n"})
    git(path, "init")
    git(path, "add", "-A")
    git(path, "commit", "-m", "Begin")
    return path
