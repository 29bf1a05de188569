"""Long work on one session's screen model holds up that session alone, and keeps its order."""

import threading
import time

import trio

from va.protocol.terminal import DEFAULT_SIZE, Size
from va.pty_runtime.output.broadcast import Broadcast
from va.pty_runtime.output.screen_worker import draw
from va.pty_runtime.output.viewer import Viewer
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.theme import DARK


def new_output():
    return Broadcast(EmulatedScreen(DEFAULT_SIZE, DARK, 1000), DEFAULT_SIZE)


async def attach(output):
    output.join(viewer := Viewer(acknowledges=True, size=None))
    return await output.next_for(viewer)


async def test_only_the_session_itself_waits(nursery):
    slow, other, may_end = [new_output() for _ in range(3)], new_output(), threading.Event()
    for output in slow:
        output.worker.later(lambda _: may_end.wait(30))
        output.resize(Size(4, 5))
    async with trio.open_nursery() as waiting:
        for output in slow:
            waiting.start_soon(attach, output)
            waiting.start_soon(output.publish, [b"abc\x1b[9Cd"])
        await other.publish([b"here"])
        assert b"here" in (await attach(other)).data
        assert not any(output.worker.is_ready for output in slow)
        may_end.set()
    assert [output.screen.text(history=False) for output in slow] == ["abcd"] * 3


async def test_a_quiet_screen_is_shelved_once_nobody_looks(nursery, autojump_clock):
    autojump_clock.autojump_threshold = 0.05
    output = new_output()
    nursery.start_soon(output.pack_when_quiet)
    await output.publish([b"line\r\n" * 900])
    saved = (await attach(output)).data
    output.saved = lambda: saved
    await trio.sleep(60)
    assert output.worker.is_ready
    output.set_hidden(output.viewers[0], True)
    with trio.fail_after(10_000):
        while not output.worker.screen.is_shelved:
            await trio.sleep(10)
    assert (await attach(output)).data.count(b"line") == 900
    assert output.worker.screen.is_shelved
    await output.publish([b"more"])
    assert output.screen.text(history=True) == "line\n" * 900 + "more"


async def test_output_that_is_modelled_in_a_thread_reaches_each_viewer_once(nursery):
    output, may_end = new_output(), threading.Event()
    await attach(output)
    output.worker.later(lambda _: may_end.wait(30))
    nursery.start_soon(output.publish, [b"once"])
    assert await output.next_for(output.viewers[0]) == b"once"
    may_end.set()
    assert (await attach(output)).data.count(b"once") == 1
    assert output.viewers[1].is_up_to_date


async def test_a_drawing_with_long_steps_leaves_the_event_loop():
    def drawing():
        for _ in range(3):
            until = time.thread_time() + 0.01
            while time.thread_time() < until:
                pass
            yield b"loop " if threading.current_thread() is threading.main_thread() else b"thread "

    assert await draw(drawing()) == b"loop thread thread "
