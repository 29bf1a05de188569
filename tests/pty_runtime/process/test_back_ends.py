"""The same sessions on the POSIX back end and on the Windows one, which gets a fake `winpty`."""

import contextlib
import functools
import hashlib
import os
import re
import sys

import psutil
import pytest
import trio

from tests.pty_runtime.process import fake_windows
from tests.support.keeper import posix_ptys
from va.core.errors import LimitReached, VaError
from va.protocol.terminal import SNAPSHOT_RESET, Size
from va.pty_runtime.manager import SessionManager
from va.pty_runtime.output.broadcast import Snapshot
from va.pty_runtime.output.viewer import Viewer
from va.pty_runtime.process.pty import PIECE_BYTES, Command
from va.pty_runtime.screen.byte_tail import TAIL_BYTES, ByteTailScreen
from va.pty_runtime.session import SessionSpec
from va.pty_runtime.theme import DARK


@pytest.fixture(params=["posix", "windows"])
async def sessions(request, monkeypatch):
    async with contextlib.AsyncExitStack() as stack:
        if request.param == "posix":
            open_pty, screen = (await stack.enter_async_context(posix_ptys())).open, None
        else:
            monkeypatch.setitem(sys.modules, "winpty", fake_windows)
            from va.pty_runtime.process.windows import open_windows_pty

            open_pty, screen = functools.partial(open_windows_pty, fake_windows.Job), ByteTailScreen
        nursery = await stack.enter_async_context(trio.open_nursery())
        sessions = SessionManager(open_pty, screen, limit=2)
        await nursery.start(sessions.run)
        yield sessions
        nursery.cancel_scope.cancel()


def spec(script, program="/bin/sh", cwd="/"):
    return SessionSpec(Command(program, ["sh", "-c", script], cwd, {**os.environ, "MINE": "界"}))


async def watch(session, wanted=None, size=None):
    """The output up to `wanted`, or to the exit."""
    viewer, seen = Viewer(acknowledges=True, size=size), bytearray()
    with session.attached(viewer), trio.fail_after(30):
        while not (wanted and wanted in seen) and (item := await session.output.next_for(viewer)):
            if not isinstance(item, Size):
                seen += item.data if isinstance(item, Snapshot) else item
                session.output.confirm(viewer, viewer.sent)
    return bytes(seen)


async def test_directory_environment_last_output_and_exit_code(sessions, tmp_path):
    session = await sessions.create(spec("pwd; echo $MINE; exit 3", cwd=str(tmp_path)))
    await watch(session)
    assert session.output.screen.text(history=True) == f"{tmp_path}\n界"
    assert session.exit.value.code == 3


async def test_a_flood_arrives_whole(sessions):
    session = await sessions.create(spec("read go; seq 200000"))
    session.input.offer(b"\n")
    assert (await watch(session)).endswith(b"".join(b"%d\r\n" % n for n in range(1, 200_001)))


async def test_input_split_inside_characters_arrives_whole(sessions):
    data = "界é".encode() * 100_000
    session = await sessions.create(
        spec(f"stty raw -echo; echo ready; head -c {len(data)} | sha1sum")
    )
    await watch(session, b"ready")
    await session.input.write(data)
    assert hashlib.sha1(data).hexdigest().encode() in await watch(session)


async def test_a_viewer_sets_the_size(sessions):
    session = await sessions.create(spec("read go; stty size"))
    with session.attached(Viewer(acknowledges=True, size=Size(100, 30))):
        session.input.offer(b"\n")
        assert b"30 100" in await watch(session)


async def test_kill_ends_the_childs_children(sessions):
    session = await sessions.create(spec("trap '' HUP; sleep 60 & echo job=$!.; wait"))
    job = psutil.Process(int(re.search(rb"job=(\d+)", await watch(session, b"."))[1]))
    await sessions.remove(session)
    assert (list(sessions), psutil.pid_exists(session.pid)) == ([], False)
    with contextlib.suppress(psutil.NoSuchProcess), trio.fail_after(30):
        while job.status() != psutil.STATUS_ZOMBIE:
            await trio.sleep(0.01)


async def test_jobs_outlive_the_child_and_are_followed_until_the_kill(sessions):
    session = await sessions.create(spec("trap '' HUP; sleep 60 & sleep 60 & exit"))
    await session.gone.wait()
    first, second = session.jobs
    psutil.Process(first.pid).kill()
    with trio.fail_after(30):
        await sessions.changes.wait_value(lambda _: len(session.jobs) == 1)
    assert session.jobs[0].pid == second.pid
    await sessions.remove(session)
    assert session.jobs == []


async def test_a_failed_start_and_the_session_limit_are_refused(sessions):
    with pytest.raises(VaError, match="cannot start"):
        await sessions.create(spec("", program="/no/such/program"))
    for _ in range(2):
        await sessions.create(spec("cat"))
    with pytest.raises(LimitReached, match="already 2 sessions"):
        await sessions.create(spec("cat"))


async def test_a_bug_ends_only_its_own_session(sessions, caplog):
    broken, healthy = [await sessions.create(spec("cat")) for _ in range(2)]
    broken.output.screen.take = lambda data: 1 / 0
    broken.input.offer(b"x")
    await broken.gone.wait()
    healthy.input.offer(b"fine")
    assert b"fine" in await watch(healthy, b"fine")
    assert "ZeroDivisionError" in caplog.text


async def test_input_for_a_child_that_closed_its_terminal_does_not_spin(monkeypatch):
    waits, wait_writable = [], trio.lowlevel.wait_writable
    monkeypatch.setattr(
        trio.lowlevel, "wait_writable", lambda fd: waits.append(fd) or wait_writable(fd)
    )
    command = spec("stty raw; exec <&- >&- 2>&-; sleep 60").command
    async with posix_ptys() as ptys, ptys.open(command, Size(80, 24)) as pty:
        assert await pty.receive(1) == b""
        with trio.move_on_after(0.3):
            await pty.send(b"x" * 200_000)
    assert len(waits) < 100


def test_the_byte_tail_is_bounded_and_replays_no_events():
    screen = ByteTailScreen(Size(80, 24), DARK, 0)
    assert screen.take(b"\x1b[6") + screen.take(b"n") == b"\x1b[1;1R"
    screen.take(b"\x1b[31mline\r\n" * TAIL_BYTES + b"\x1b]2;t\x07\x1b[c\x07\x1b]52;c;aGk=\x07end")
    body = b"".join(screen.freeze(1 << 30)).removeprefix(SNAPSHOT_RESET)
    assert len(body) <= TAIL_BYTES
    assert body.lstrip(b"\n").replace(b"\x1b[31mline\r\n", b"") == b"\x1b]2;t\x07end"
    assert [signal.kind for signal in screen.signals] == ["title", "attention"]


async def test_output_that_is_slow_to_model_gives_way_after_each_piece(mock_clock):
    class SlowScreen(ByteTailScreen):
        def take(self, data):
            mock_clock.jump(0.01)
            return super().take(data)

    async with posix_ptys() as ptys, trio.open_nursery() as nursery:
        sessions = SessionManager(ptys.open, SlowScreen)
        await nursery.start(sessions.run)
        output, steps = (await sessions.create(spec("yes"))).output, []
        while output.published < 200_000:
            before = output.published
            await trio.lowlevel.checkpoint()
            steps.append(output.published - before)
        mock_clock.rate = 1
        nursery.cancel_scope.cancel()
    # Trio shuffles each turn, so two of the reader's can fall between two of ours.
    assert max(steps) <= 2 * (PIECE_BYTES + 4096)


async def test_a_crowd_of_viewers_is_limited_and_waits_without_copies_of_the_screen(sessions):
    session = await sessions.create(spec("echo ready; exec cat"))
    await watch(session, b"ready")
    freeze, copies, most_copies = session.output.screen.freeze, [], 0

    def counted_freeze(*args):
        copies.append(freeze(*args))
        return copies[-1]

    async def draw(viewer):
        nonlocal most_copies
        assert b"ready" in (await session.output.next_for(viewer)).data
        most_copies = max(most_copies, len(copies))
        copies.pop()

    session.output.screen.freeze = counted_freeze
    with contextlib.ExitStack() as crowd:
        for _ in range(500):
            crowd.enter_context(session.attached(Viewer(acknowledges=True, size=None)))
        with pytest.raises(LimitReached, match="already has 500 viewers"):
            await watch(session)
        async with trio.open_nursery() as nursery:
            for viewer in session.output.viewers:
                nursery.start_soon(draw, viewer)
    assert most_copies <= 4
