"""Attaching to unusual histories, how long other sessions wait for that, and real agents' output.

Arguments pick some of `links`, `hold_up`, `hold_up_wide` and `agents`.
"""

import contextlib
import lzma
import multiprocessing
import sys
import time
from pathlib import Path

from wsproto import events

from benchmarks.peers import COLS, ROWS, VaSocket, open_peers, scratch_home
from benchmarks.terminals import ECHO, PEER, READY, medians, report, write_log
from tests.support.daemon import running_daemon

PLAIN = "plain history"
# Each agent at 80x24 on a mock provider, through a few turns, less its queries and paths.
RECORDINGS = Path(__file__).parent / "recordings"
MARKS = "".join(map(chr, range(0x300, 0x309)))


def listing(lines):
    """As `ls --hyperlink --color` prints it."""

    def entry(name, colour):
        link = f"\x1b]8;;file://host/usr/share/doc/{name}\x07{name}\x1b]8;;\x07"
        return f"\x1b[01;3{colour}m{link}\x1b[0m" if colour % 2 else link

    return "".join(
        "  ".join(entry(f"package-{y:05}-{x}.d", x) for x in range(6)) + "\n" for y in range(lines)
    )


def showing(daemon, text=None):
    """A session whose history is `text`, or else 10,000 lines of a log."""
    path = Path.home() / "history"
    if text is None:
        write_log(path, 2 << 20)
    else:
        path.write_text(text)
    session = daemon.sh(f"cat {path}; echo FINISHED; exec cat", cols=COLS, rows=ROWS)
    daemon.wait_for_text(session, "FINISHED")
    return session


def attach_ms(daemon, session):
    start = time.perf_counter()
    with contextlib.closing(VaSocket(daemon, session)) as terminal:
        terminal.until(b'"running"')
    return (time.perf_counter() - start) * 1e3


def links():
    with scratch_home(), running_daemon() as daemon:
        sessions = {
            f"{lines:,} of links": showing(daemon, listing(lines)) for lines in (2000, 4000)
        }
        sessions |= {PLAIN: showing(daemon), "empty": showing(daemon, "")}
        time.sleep(5)  # until the checkpoints are taken
        figures = medians(lambda session: attach_ms(daemon, session), sessions, 7)

        def beside_links(session):
            with contextlib.ExitStack() as stack:
                others = [VaSocket(daemon, sessions[f"{n},000 of links"]) for n in (4, 4, 2)]
                for other in others:
                    stack.callback(other.close)
                milliseconds = attach_ms(daemon, session)
                for other in others:
                    other.until(b'"running"')
                return milliseconds

        figures |= medians(beside_links, {"empty, beside 3": sessions["empty"]})
        report("Attach, to the last byte", "ms", figures, PLAIN)


def visit(daemon, path, cols, rows):
    """A session prints the file, and is attached to, resized twice and read."""
    script = f"cat {path}; echo FINISHED; exec cat"
    session = daemon.sh(script, cols=cols, rows=rows)
    daemon.wait_for_text(session, "FINISHED")
    with contextlib.closing(VaSocket(daemon, session)) as terminal:
        terminal.until(b'"running"')
        for width in (cols - 20, cols):
            terminal.send(events.TextMessage(f'{{"type":"resize","cols":{width},"rows":{rows}}}'))
        terminal.type(b"RESIZED")
        terminal.until(b"RESIZED")
    daemon.text(session, history=True)
    daemon.api("DELETE", f"/sessions/{session}")


def hold_up(cols=COLS, rows=ROWS):
    def filled(cell, lines, width=1):
        """As many cells as `lines` have at the usual width."""
        across, down = range((cols - 1) // width), range(lines * COLS // cols)
        return "".join("".join(cell(x, y) for x in across) + "\n" for y in down)

    def colour(x, y):
        return f"2;{y % 256};{x % 256};{y // 256}m"

    contents = {
        "combining marks": filled(lambda x, y: f"e{MARKS}", 4500),
        "true colours": filled(lambda x, y: f"\x1b[38;{colour(x, y)}x", 10_000),
        "underline colours": filled(lambda x, y: f"\x1b[4:3;58;{colour(x, y)}x\x1b[C", 3000, 2),
        "CJK and emoji": filled(lambda x, y: chr(0x4E00 + x * y % 20_000) + "👍🏽", 10_000, 6),
        "one wrapped line": "word soup " * 200_000,
    }
    with scratch_home() as home, running_daemon() as daemon:
        plain, path = showing(daemon), Path(home, "content")
        figures = medians(lambda session: attach_ms(daemon, session), {"a plain attach": plain}, 7)
        bystander = VaSocket(daemon, daemon.sh(ECHO))
        bystander.until(b"READY")

        def longest_echo(text):
            path.write_text(text)
            visitor = multiprocessing.get_context("fork").Process(
                target=visit, args=(daemon, path, cols, rows)
            )
            visitor.start()
            longest = 0
            while visitor.is_alive():
                start = time.perf_counter()
                bystander.type(b"x")
                bystander.until(b"x")
                longest = max(longest, time.perf_counter() - start)
                time.sleep(0.002)
            assert visitor.exitcode == 0
            return longest * 1e3

        figures |= medians(longest_echo, contents, 3)
        title = f"Another session's longest echo, while {cols}x{rows} is filled, shown and resized"
        report(title, "ms", figures, "a plain attach")


def hold_up_wide():
    hold_up(1000, 200)


def agents():
    with open_peers() as (_, _, peers):
        log = Path.home() / "log"

        def measure(peer):
            with peer(
                f"{READY}cat {log}; printf '\\033cFINISHED'; exec cat > /dev/null"
            ) as terminal:
                terminal.until(b"READY")
                start = time.perf_counter()
                terminal.type(b"\n")
                terminal.until(b"FINISHED")
                return log.stat().st_size / (time.perf_counter() - start) / 1e6

        served = {name: peers[name] for name in ("va (va.v2)", PEER, "ttyd")}
        for path in sorted(RECORDINGS.iterdir()):
            recording = lzma.decompress(path.read_bytes())
            log.write_bytes(recording * ((4 << 20) // len(recording) + 1))
            figures = medians(measure, served)
            report(f"4 MiB of {path.stem}'s output, repeated", "MB/s", figures, PEER, True)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (links, hold_up, hold_up_wide, agents)}
    for name in sys.argv[1:] or cases:
        cases[name]()
