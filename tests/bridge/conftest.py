import pytest

from tests.bridge.live import running_bridge


@pytest.fixture(scope="package")
def shared_bridge(tmp_path_factory):
    with running_bridge(tmp_path_factory.mktemp("home")) as bridge:
        yield bridge


@pytest.fixture
def bridge(shared_bridge, monkeypatch):
    """One daemon for all these tests, with a profile, a key and a mock provider for each."""
    monkeypatch.setenv("HOME", str(shared_bridge.home))
    with shared_bridge.for_one_test() as bridge:
        yield bridge
