"""What happens to a viewer between wanting a snapshot and getting its turn to be drawn."""

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from va.protocol.terminal import DEFAULT_SIZE
from va.pty_runtime.output.broadcast import Broadcast, Snapshot
from va.pty_runtime.output.viewer import Viewer
from va.pty_runtime.screen.byte_tail import ByteTailScreen
from va.pty_runtime.theme import DARK


@pytest.fixture
def output(autojump_clock):
    autojump_clock.autojump_threshold = 0.2  # time must not jump past a thread's work
    return Broadcast(ByteTailScreen(DEFAULT_SIZE, DARK, 0), DEFAULT_SIZE)


async def joined(output):
    viewer = Viewer(acknowledges=False, size=None)
    output.join(viewer)
    await output.next_for(viewer)
    output.confirm(viewer, viewer.sent)
    return viewer


async def collect(output, viewer, items):
    while (item := await output.next_for(viewer)) is not None:
        items += [*item.backlog, item] if isinstance(item, Snapshot) else [item]
        output.confirm(viewer, viewer.sent)


async def collected_snapshot(items):
    with trio.fail_after(60):
        while not any(isinstance(item, Snapshot) for item in items):
            await trio.sleep(0.01)
    await wait_all_tasks_blocked()


async def test_output_that_comes_while_a_redraw_waits_is_not_lost(output, nursery):
    viewer, items, unredrawable = await joined(output), [], b"\x07\x1b[c\x1b]52;c;eA==\x07"
    async with output.drawing_turn:
        viewer.request_redraw()
        nursery.start_soon(collect, output, viewer, items)
        await wait_all_tasks_blocked()
        await output.publish([unredrawable])
    await collected_snapshot(items)
    assert (items[:-1], items[-1].history) == ([unredrawable], True)


async def test_history_that_is_owed_comes_amid_steady_output(output):
    viewer = await joined(output)
    await output.snapshot(viewer, history=False)
    await trio.sleep(1)
    await output.publish([b"tick"])
    assert (await output.next_for(viewer)).history


async def test_a_viewer_that_awaits_a_redraw_may_lag_as_far_as_any(output):
    fast, slow = await joined(output), await joined(output)
    slow.request_redraw()
    for _ in range(28):
        await output.publish([b"x" * 32768])
        await output.next_for(fast)
        output.confirm(fast, fast.sent)
    output.end()
    await collect(output, slow, items := [])
    assert len(b"".join(items[:-1])) == 28 * 32768
    assert items[-1].history


async def test_a_session_killed_while_a_viewer_waits_still_shows_its_end(output, nursery):
    viewer, items = Viewer(acknowledges=True, size=None), []
    output.join(viewer)
    async with output.drawing_turn:
        nursery.start_soon(collect, output, viewer, items)
        await wait_all_tasks_blocked()
        await output.publish([b"last words"])
        output.end()
        output.close()
    await collected_snapshot(items)
    [snapshot] = items
    assert snapshot.data.endswith(b"last words")


async def test_a_window_grows_with_what_is_parsed_and_shrinks_with_the_pace(mock_clock):
    viewer = Viewer(acknowledges=True, size=None)

    def window_after(parsed, seconds):
        mock_clock.jump(seconds)
        viewer.sent += parsed
        viewer.confirm(viewer.sent)
        return viewer.room // 1024

    assert [window_after(64 * 1024, 0.001) for _ in range(3)] == [64, 128, 192]
    assert window_after(1024 * 1024, 0.001) == 512
    assert window_after(16 * 1024, 1) == 64
