"""Output and input, against a real daemon: nothing is lost, and nobody is dropped."""

import hashlib
import random
import time

import psutil
import pytest
import trio

from tests.support.daemon import PATIENCE, eventually
from tests.support.viewer import attach, unread_viewer
from va.protocol.terminal import SNAPSHOT_RESET

both_protocols = pytest.mark.parametrize("v2", [True, False], ids=["v2", "plain"])
ON_ENTER = "stty -echo; echo ready; read go; "


def numbers(count):
    return b"".join(b"%d\r\n" % n for n in range(1, count + 1))


def started(daemon, script):
    """A session that runs `script` once Enter is pressed, having printed all else by now."""
    session = daemon.sh(ON_ENTER + script)
    daemon.wait_for_text(session, "ready")
    return session


async def together(*functions):
    async with trio.open_nursery() as nursery:
        for function in functions:
            nursery.start_soon(function)


@both_protocols
async def test_every_byte_value_arrives_unchanged(daemon, tmp_path, v2):
    data = random.Random(0).randbytes(2 << 20)
    (tmp_path / "data").write_bytes(data)
    session = started(daemon, f"stty raw; cat {tmp_path}/data")
    async with attach(daemon, session, v2=v2) as viewer:
        await viewer.type("\n")
        assert (await viewer.until_exit())["exit_code"] == 0
    assert viewer.live == data


@both_protocols
async def test_a_stalled_viewer_holds_nobody_up_and_is_resynced(daemon, xterm, v2):
    session = started(daemon, "seq 2000000")
    async with attach(daemon, session, v2=v2) as stalled, attach(daemon, session, v2=v2) as fast:
        await fast.type("\n")
        await fast.until_exit()
        assert (fast.live == numbers(2_000_000), fast.snapshots) == (True, 1)
        await stalled.until_exit()
    assert stalled.snapshots > 1
    shown = xterm((80, 24), bytes(stalled.output))["text"]
    assert shown == [*map(str, range(2_000_001 - 10_023, 2_000_001)), ""]


@both_protocols
async def test_a_lone_stalled_viewer_frees_the_child_and_costs_little_memory(daemon, v2):
    session = started(
        daemon, "seq 20000; read go; yes 0123456789abcdef | head -c 50000000; echo end"
    )
    daemon.type(session, "\n")
    daemon.wait_for_text(session, "20000")
    process = daemon.worker
    async with attach(daemon, session, v2=v2) as viewer:
        before = process.memory_info().rss
        await viewer.type("\n")
        assert daemon.wait_for_exit(session)["exit_code"] == 0
        assert process.memory_info().rss - before < 10_000_000
        await viewer.until(b"end")


@pytest.mark.parametrize(("v2", "rate", "lines"), [(True, 60_000, 40_000), (False, 2e6, 1_000_000)])
async def test_a_lone_slow_viewer_gets_every_byte(daemon, v2, rate, lines):
    async with attach(daemon, started(daemon, f"seq {lines}"), v2=v2) as viewer:
        viewer.bytes_per_second = rate
        await viewer.type("\n")
        await viewer.until_exit()
    assert (viewer.live == numbers(lines), viewer.snapshots) == (True, 1)


def test_a_plain_viewer_too_slow_for_tcp_to_show_it_gets_every_byte(daemon):
    session = started(daemon, "seq 1500000")
    with unread_viewer(daemon, session) as connection:
        eventually(lambda: daemon.session(session)["viewers"])
        daemon.type(session, "\n")
        received = bytearray()
        for _ in range(40):  # 10 KB/s, for twice the time that makes a stall
            received += connection.recv(1000)
            time.sleep(0.1)
        while b'"exited"' not in received[-200:]:
            received += connection.recv(1 << 20)
    assert (received.count(SNAPSHOT_RESET), len(received) > len(numbers(1_500_000))) == (1, True)


async def test_a_viewer_that_left_during_a_stuck_paste_is_forgotten_but_not_its_input(daemon, home):
    session = started(
        daemon, "mkfifo go; stty raw; echo asleep; read x < go; head -c 1000000 | wc -c"
    )
    async with attach(daemon, session) as viewer:
        await viewer.type("\n")
        await viewer.until(b"asleep")
        await viewer.type(b"x" * 1_000_000)
    eventually(lambda: daemon.session(session)["viewers"] == 0)
    (home / "go").write_text("\n")
    daemon.wait_for_text(session, "1000000")


async def test_viewers_of_about_equal_speed_all_get_every_byte(daemon):
    session = started(daemon, "seq 1200000")
    async with attach(daemon, session) as first, attach(daemon, session) as second:
        first.bytes_per_second, second.bytes_per_second = 4e6, 3e6
        await first.type("\n")
        await together(first.until_exit, second.until_exit)
    assert first.live == second.live == numbers(1_200_000)


async def test_a_slow_viewer_that_asks_for_every_byte_gets_it_beside_a_fast_one(daemon):
    session = started(daemon, "seq 600000")
    async with attach(daemon, session) as fast, attach(daemon, session, every_byte=1) as slow:
        slow.bytes_per_second = 2e6
        await fast.type("\n")
        await together(fast.until_exit, slow.until_exit)
    assert (slow.live == numbers(600_000), slow.snapshots) == (True, 1)


async def test_a_much_slower_viewer_gets_screens_and_then_history(daemon, xterm):
    session = started(daemon, "yes flood; seq 500; echo end; read stay")
    async with attach(daemon, session) as fast, attach(daemon, session) as slow:

        def had_history():
            return [control["history"] for control in slow.controls if "history" in control]

        slow.bytes_per_second = 300_000
        await fast.type("\n")
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fast.until, b"end")
            with trio.fail_after(PATIENCE):
                while had_history()[-2:] != [False, False]:
                    await slow.step()
            (flood,) = psutil.Process(daemon.session(session)["pid"]).children()
            flood.kill()
        await slow.acknowledge()
        while slow.snapshot_left > 0 or not (had_history()[-1] and b"end\r\n" in slow.output):
            await slow.step()
    shown = xterm((80, 24), bytes(slow.output))["text"]
    # History also comes in a pause of the flood, and the rest then adds to it.
    assert len(shown) >= 10_024
    assert (shown[0], shown[-3:]) == ("flood", ["500", "end", ""])
    assert fast.snapshots == 1


async def test_ctrl_c_in_a_flood_waits_behind_little_output(daemon):
    session = daemon.create()
    daemon.wait_for_text(session, "$")
    async with attach(daemon, session) as viewer:
        viewer.bytes_per_second = 300_000
        await viewer.type("yes\n")
        while len(viewer.live) < 900_000:
            await viewer.step()
        before = len(viewer.live)
        await viewer.type("\x03")
        while not viewer.live.endswith(b"$ "):
            await viewer.step()
    assert len(viewer.live) - before < viewer.bytes_per_second  # a second's worth


async def test_the_window_stays_shut_until_bytes_are_acknowledged(daemon):
    async with attach(daemon, started(daemon, "head -c 5000000 /dev/zero")) as viewer:
        await viewer.type("\n")
        daemon.wait_for_exit(daemon.api("GET", "/sessions")[0]["session_id"])
        viewer.v2 = False  # so that it sends no acks
        await viewer.sync()
    assert 0 < len(viewer.live) <= 128 * 1024


async def test_a_job_with_no_viewer_finishes_and_a_later_attach_shows_the_end(daemon, xterm):
    session = daemon.sh("yes 0123456789 | head -c 50000000; echo; echo the end")
    daemon.wait_for_exit(session)
    async with attach(daemon, session) as viewer:
        assert viewer.exit == {"type": "exited", "tool": "generic", "exit_code": 0}
    assert xterm((80, 24), *viewer.steps)["screen"][-2] == "the end"


async def test_a_hidden_viewer_never_paces_and_is_resynced_when_shown(daemon, xterm):
    session = started(daemon, "seq 500000; echo end; read stay")
    async with attach(daemon, session) as viewer:
        await viewer.control(type="visibility", hidden=True)
        await viewer.type("\n")
        daemon.wait_for_text(session, "end")
        await viewer.sync()
        assert viewer.live == b""
        await viewer.control(type="visibility", hidden=False)
        await viewer.until(b"end")
    assert xterm((80, 24), bytes(viewer.output))["screen"][-3:] == ["500000", "end", ""]


@both_protocols
@pytest.mark.parametrize("frame", [4096, 1 << 20])
async def test_a_large_paste_into_cat_comes_back_whole(daemon, v2, frame):
    paste = b"".join(b"line %06d\n" % n for n in range(100_000))
    async with attach(daemon, started(daemon, "cat"), v2=v2) as viewer:

        async def send():
            for start in range(0, len(paste), frame):
                await viewer.type(paste[start : start + frame])
            await viewer.type("\x04")

        await viewer.type("\n")
        await together(send, viewer.until_exit)
    assert viewer.live == paste.replace(b"\n", b"\r\n")


@both_protocols
async def test_a_large_paste_waits_for_a_late_reader_while_others_go_on(daemon, tmp_path, v2):
    paste = random.Random(1).randbytes(1 << 20)
    late = daemon.sh(
        f"mkfifo {tmp_path}/go; stty raw -echo; echo ready; read x < {tmp_path}/go;"
        f"head -c {len(paste)} | sha256sum"
    )
    daemon.wait_for_text(late, "ready")
    async with attach(daemon, late, v2=v2) as viewer:
        await viewer.type(paste)
        async with attach(daemon, daemon.create("cat")) as other:
            await other.type("still here")
            await other.until(b"still here")
        (tmp_path / "go").write_text("\n")
        await viewer.until(hashlib.sha256(paste).hexdigest().encode())


@both_protocols
async def test_a_split_character_is_one_glyph_and_a_bad_byte_ends_nothing(daemon, xterm, v2):
    session = daemon.sh(r"stty -echo; printf 'a\347\225'; read go; printf '\214\377b'; read stay")
    daemon.wait_for_text(session, "a")
    async with attach(daemon, session, v2=v2) as viewer:
        await viewer.type("\n")
        await viewer.until(b"\xffb")
    assert xterm((80, 24), *viewer.steps)["screen"][0].replace("\ufffd", "") == "a界b"
    assert daemon.text(session) == "a界\ufffdb"
    assert daemon.session(session)["status"]["type"] == "running"
