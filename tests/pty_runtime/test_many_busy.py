"""What sessions that never stop printing cost the rest, by a clock that the test controls."""

from types import SimpleNamespace

import pytest
import trio
import trio.testing

from va.daemon.carrier import Carrier
from va.pty_runtime.checkpoints import Checkpoints
from va.pty_runtime.manager import SessionManager


def run(main):
    return trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0))


def test_the_first_and_the_last_title_are_told_and_two_a_second_between():
    async def main():
        sessions = SessionManager(None)
        async with trio.open_nursery() as nursery:
            await nursery.start(sessions.run)
            for number in range(190):
                sessions._retitled()
                await trio.sleep(0.01)
                assert number or sessions.changes.value == 1
            assert sessions.changes.value == 4
            await trio.sleep(60)
            assert sessions.changes.value == 5
            nursery.cancel_scope.cancel()

    run(main)


@pytest.mark.parametrize(("busy", "saves"), [(1, 6), (10, 6), (30, 2)])
def test_over_ten_busy_sessions_share_the_time_for_checkpoints(busy, saves):
    async def main():
        output = SimpleNamespace(flood_until=0, shelve_soon=trio.lowlevel.checkpoint)
        checkpoints, saved = Checkpoints(Carrier(), "key", output, None, lambda: busy), []

        async def save():
            saved.append(trio.current_time())
            checkpoints._last_cost = 0.1

        checkpoints.save = save
        async with trio.open_nursery() as nursery:
            nursery.start_soon(checkpoints.run)
            for _ in range(240):
                output.on_change()
                await trio.sleep(0.25)
            nursery.cancel_scope.cancel()
        return len(saved)

    assert run(main) == saves
