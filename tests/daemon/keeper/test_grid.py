"""The grid stays through a reload or a new daemon, in whatever order viewers go and come back.

A program draws nothing for a size that changes and changes back, so what was cut off stays lost.
"""

import contextlib
import subprocess

import pytest
import trio

from tests.daemon.keeper.test_viewers import until_closed
from tests.support.daemon import VA, eventually
from tests.support.viewer import attach

SMALL, LARGE = {"cols": 40, "rows": 10}, {"cols": 120, "rows": 40}


def grid(daemon, session):
    return {key: daemon.session(session)[key] for key in LARGE}


def assert_is_whole(daemon, session):
    assert grid(daemon, session) == LARGE
    assert daemon.wait_for_text(session, "foot").split() == ["corner", "foot"]


@pytest.fixture
def full_screen(daemon):
    """It draws anew for each line that it reads, and never for a resize."""
    draw = r"printf '\033[?1049h\033[2J\033[1;110Hcorner\033[40Hfoot'"
    session = daemon.sh(f"stty -echo; while {draw}; do read line; done", **LARGE)
    daemon.wait_for_text(session, "foot")
    return session


@contextlib.asynccontextmanager
async def large_viewer(daemon, session):
    """Takes the size, and has the program draw for it."""
    async with attach(daemon, session, **LARGE) as viewer:
        viewer.output.clear()
        await viewer.type("\n")
        await viewer.until(b"foot")
        yield viewer


async def test_a_page_reloads_beside_a_smaller_viewer(daemon, full_screen):
    async with attach(daemon, full_screen, **SMALL, focused="false") as small:
        async with large_viewer(daemon, full_screen):
            await small.sync()
        async with attach(daemon, full_screen, **LARGE):
            assert_is_whole(daemon, full_screen)


async def test_the_viewer_with_the_size_leaves_first(daemon, full_screen):
    async with attach(daemon, full_screen, **SMALL, focused="false", again=1) as small:
        async with large_viewer(daemon, full_screen) as large:
            restart = subprocess.Popen([VA, "restart"])
            await until_closed(large)
        await until_closed(small)
    assert await trio.to_thread.run_sync(restart.wait) == 0
    assert_is_whole(daemon, full_screen)


@pytest.mark.parametrize("focused", ["true", "false"])
@pytest.mark.parametrize("ending", ["replace", "crash"])
async def test_another_viewer_comes_back_first(daemon, full_screen, ending, focused):
    getattr(daemon, ending)()
    async with (
        attach(daemon, full_screen, **SMALL, again=1, focused=focused) as small,
        attach(daemon, full_screen, **LARGE, again=1, focused="false"),
    ):
        await small.sync()
        assert grid(daemon, full_screen) == LARGE
        assert (SMALL["cols"], SMALL["rows"]) not in small.steps
        await small.type("x")
        assert await small.until_control("size") == {"type": "size", **SMALL}


async def test_the_viewer_with_the_size_never_comes_back(daemon, full_screen):
    daemon.replace()
    async with attach(daemon, full_screen, **SMALL, again=1, focused="false"):
        eventually(lambda: grid(daemon, full_screen) == SMALL)
