"""Throughput, Ctrl-C, key echo and attach, beside ttyd and tmux. Arguments pick some of them."""

import contextlib
import functools
import multiprocessing
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.peers import COLS, ROWS, LocalPty, VaSocket, open_peers
from tests.support.daemon import VA

ROUNDS = 5
LOG_BYTES = 32 << 20
PEER = "ttyd over tmux"
READY = "stty -echo; echo READY; read go; "
# Said again each second, since the interrupt's own flush can take the first with it.
STOPPABLE = "trap 'while echo STOPPED; do sleep 1; done' INT; "
ECHO = "stty raw -echo; echo READY; exec cat"


def write_log(path, size, extra=""):
    rng = random.Random(0)
    words = [
        "request",
        "worker",
        "cache",
        "compile",
        "module",
        "retry",
        "200",
        "/api/v1",
        "界",
        "ms",
    ]
    levels = ["32mINFO", "33mWARN", "1;31mERROR", "38;5;244mDEBUG"]
    lines = [
        f"\x1b[2m12:{n % 60:02}:{n % 59:02}.{n % 1000:03}\x1b[0m \x1b[{rng.choice(levels)}\x1b[0m "
        f"\x1b[36m{rng.choice(words)}\x1b[0m{extra} "
        f"{' '.join(rng.choices(words, k=rng.randint(3, 14)))}\n"
        for n in range(5000)
    ]
    block = "".join(lines).encode()
    path.write_bytes((block * (size // len(block) + 1))[:size].rpartition(b"\n")[0] + b"\n")
    return path


def write_redraws(path, size):
    """Frames of a full-screen program, each of which rewrites some rows."""
    rng = random.Random(0)
    lines = write_log(path, 1 << 20).read_bytes().splitlines()
    frames = bytearray(b"\x1b[?1049h\x1b[?7l")
    while len(frames) < size:
        frames += b"\x1b[?2026h\x1b[?25l"
        for row in sorted(rng.sample(range(1, ROWS + 1), 12)):
            frames += b"\x1b[%d;1H\x1b[2K%b" % (row, rng.choice(lines))
        frames += b"\x1b[%d;1H\x1b[?25h\x1b[?2026l" % ROWS
    path.write_bytes(frames + b"\x1b[?1049l")
    return path


def report(title, unit, figures, peer=PEER, higher_is_better=False):
    print(f"\n{title}")
    for name, figure in figures.items():
        ratio = figure / figures[peer] if higher_is_better else figures[peer] / figure
        print(f"  {name:20}{figure:10.2f} {unit:5}{ratio:8.2f}x {peer}", flush=True)


def medians(measure, peers, rounds=ROUNDS):
    """Interleaved, so that a change in the machine's load hits all alike."""
    results = [[measure(peer) for peer in peers.values()] for _ in range(rounds)]
    return dict(zip(peers, map(statistics.median, zip(*results, strict=True)), strict=True))


def throughput(daemon, tmux, peers):
    def measure(peer):
        with peer(f"{READY}cat {log}; echo FINISHED; read stay") as terminal:
            terminal.until(b"READY")
            start = time.perf_counter()
            terminal.type(b"\n")
            terminal.until(b"FINISHED")
            return size / (time.perf_counter() - start) / 1e6

    with_moves = functools.partial(write_log, extra="\x1b[C")
    with_climbs = functools.partial(write_log, extra="\x1b[A\x1b[B")
    for title, size, write in [
        ("32 MiB coloured log", LOG_BYTES, write_log),
        ("256 KiB coloured log", 256 << 10, write_log),
        ("8 MiB with a cursor move in each line", 8 << 20, with_moves),
        ("8 MiB with a move to another row in each line, so all is emulated", 8 << 20, with_climbs),
        ("8 MiB of a full-screen program's redraws", 8 << 20, write_redraws),
    ]:
        log = write(Path.home() / "log", size)
        report(f"{title}, one viewer", "MB/s", medians(measure, peers), higher_is_better=True)


def unwatched(daemon, tmux, peers):
    log, done = write_log(Path.home() / "log", LOG_BYTES), Path.home() / "done"
    subprocess.run(["mkfifo", done], check=True)
    script = f"echo > {done}.ready; cat {log}; echo > {done}"
    subprocess.run(["mkfifo", f"{done}.ready"], check=True)

    def measure(start_script):
        start_script()
        Path(f"{done}.ready").read_text()
        start = time.perf_counter()
        done.read_text()
        return LOG_BYTES / (time.perf_counter() - start) / 1e6

    size = ["-x", str(COLS), "-y", str(ROWS)]
    starters = {
        "va": lambda: daemon.sh(script, cols=COLS, rows=ROWS),
        "detached tmux": lambda: subprocess.run([*tmux, "new-session", "-d", *size, script]),
    }
    report(
        "32 MiB coloured log, no viewer", "MB/s", medians(measure, starters), "detached tmux", True
    )


def interrupt(daemon, tmux, peers):
    log = write_log(Path.home() / "log", LOG_BYTES)

    def measure(peer):
        script = f"{STOPPABLE}{READY}while :; do cat {log}; done"
        with peer(script) as terminal:
            terminal.until(b"READY")
            terminal.type(b"\n")
            terminal.until(b"STOPPED", 1e6, limit=2)
            start = time.perf_counter()
            terminal.type(b"\x03")
            terminal.until(b"STOPPED", 1e6)
            return (time.perf_counter() - start) * 1e3

    report("Ctrl-C in a flood, viewer reading 1 MB/s", "ms", medians(measure, peers, 3))


def echo_times(peer, count=1000):
    with peer(ECHO) as terminal:
        terminal.until(b"READY")
        times = []
        for n in range(count):
            key, start = b"wxyz"[n % 4 : n % 4 + 1], time.perf_counter()
            terminal.type(key)
            terminal.until(key)
            times.append((time.perf_counter() - start) * 1e3)
            time.sleep(0.002)
    return times


def echo(daemon, tmux, peers):
    figures = medians(lambda peer: statistics.median(echo_times(peer, 300)), peers, 3)
    report("Key echo, median", "ms", figures)


@contextlib.contextmanager
def reading(terminal, bytes_per_second=None):
    reader = multiprocessing.get_context("fork").Process(
        target=terminal.until, args=(b"never", bytes_per_second)
    )
    reader.start()
    try:
        yield
    finally:
        reader.kill()


def busy_echo(daemon, tmux, peers):
    log = write_log(Path.home() / "log", LOG_BYTES)

    def measure(peer):
        with contextlib.ExitStack() as stack:
            for _ in range(4):
                flood = stack.enter_context(peer(f"while :; do cat {log}; done"))
                stack.enter_context(reading(flood))
            return statistics.quantiles(echo_times(peer, 500), n=100)[-1]

    served = {name: peers[name] for name in ("va (va.v2)", PEER, "ttyd")}
    report("Key echo, 99th percentile, while 4 sessions flood", "ms", medians(measure, served, 3))


def lagging_echo(daemon, tmux, peers):
    log = write_log(Path.home() / "log", LOG_BYTES)
    flood = daemon.sh(f"while :; do cat {log}; done", cols=COLS, rows=ROWS)
    with reading(VaSocket(daemon, flood)), reading(VaSocket(daemon, flood), 1e6):
        times = echo_times(peers["va (va.v2)"])
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"\nKey echo beside a flood whose second viewer is being resynced: p99 {p99:.1f} ms")


def attach(daemon, tmux, peers):
    log = write_log(Path.home() / "log", 2 << 20)
    script = f"cat {log}; echo FINISHED; read stay"
    session = daemon.sh(script, cols=COLS, rows=ROWS)
    daemon.wait_for_text(session, "FINISHED")
    limit = ["set", "-g", "history-limit", "10000", ";"]
    subprocess.run([*tmux, *limit, "new-session", "-d", "-x", str(COLS), "-y", str(ROWS), script])
    time.sleep(5)  # until va has compressed the history, as it has when users come back

    def with_va():
        with contextlib.closing(VaSocket(daemon, session)) as terminal:
            terminal.until(b'"running"')

    def with_client():
        terminal = LocalPty(VA, "session", "attach", session)
        clients.callback(terminal.close)
        terminal.until(b"FINISHED")

    def measure(fetch):
        start = time.perf_counter()
        fetch()
        return (time.perf_counter() - start) * 1e3

    capture = [*tmux, "capture-pane", "-e", "-p", "-S", "-"]
    fetchers = {
        "va": with_va,
        "va session attach": with_client,
        "tmux capture-pane": lambda: subprocess.run(capture, check=True, capture_output=True),
    }
    with contextlib.ExitStack() as clients:
        figures = medians(measure, fetchers, 15)
    report("Attach with 10,000 lines, to the last byte", "ms", figures, "tmux capture-pane")
    subprocess.run([*tmux, "kill-server"])


def main():
    cases = [throughput, unwatched, interrupt, echo, busy_echo, lagging_echo, attach]
    for case in cases:
        if case.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with open_peers() as setup:
                case(*setup)


if __name__ == "__main__":
    main()
