import shutil

import pytest

from tests.support.browser import Dashboard, chromium
from tests.support.launching import Recorder, program


# Not for the whole run: other tests need a thread with no running event loop.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    # The whole browser spends a second on its own toolbar for each page.
    program = shutil.which("chromium-headless-shell")
    with chromium(tmp_path_factory.mktemp("chromium"), "--disable-gpu", program=program) as browser:
        yield browser


@pytest.fixture
def new_dashboard(browser):
    """Makes blank pages, which must end the test with no fault."""
    made = []

    def make(**options):
        made.append(Dashboard(browser, **options))
        return made[-1]

    yield make
    for each in made:
        each.context.close()
    assert [fault for each in made for fault in each.faults] == []


@pytest.fixture
def web(daemon, new_dashboard):
    return new_dashboard(permissions=["clipboard-read", "clipboard-write", "notifications"])


@pytest.fixture
def claude(home):
    """A stand-in for an agent."""
    return Recorder(home / "bin/claude", "print('agent ready'); input()")


@pytest.fixture
def kitty(claude, home):
    """A terminal that only the login shell knows of."""
    program(home / "bin/kitty", '#!/bin/sh\necho | "$@"\n')
    with (home / ".profile").open("a") as profile:
        profile.write("export WAYLAND_DISPLAY=none\n")
