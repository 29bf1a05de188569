"""Start-up time, memory and idle cost, and key echo during the first MCP call.

Arguments pick some of `start_up`, `memory`, `wide_histories`, `coloured_histories`,
`highlighted_histories` and `first_mcp_call`.
"""

import json
import random
import re
import statistics
import subprocess
import sys
import threading
import time
import urllib.request
import zlib
from pathlib import Path

from benchmarks.peers import COLS, ROWS, open_peers, scratch_home
from benchmarks.terminals import echo_times, medians, report, write_log
from tests.support.daemon import VA, running_daemon

SETTLE_SECONDS = 15  # until histories are compressed and spare memory is given back


def milliseconds(action):
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1e3


def start_up():
    def ready():
        start = time.perf_counter()
        with running_daemon() as daemon:
            daemon.api("GET", "/service/health")
            return (time.perf_counter() - start) * 1e3

    def command(*argv):
        return lambda: milliseconds(lambda: subprocess.run(argv, check=True, capture_output=True))

    peer = "Python alone"
    with scratch_home():
        figures = {"daemon ready": statistics.median(ready() for _ in range(7))}
        with running_daemon():
            runs = {"va sessions": command(VA, "sessions"), peer: command(sys.executable, "-c", "")}
            report("Start-up", "ms", figures | medians(lambda run: run(), runs, 21), peer)


def memory():
    with scratch_home() as home, running_daemon() as daemon:
        process = daemon.worker

        def megabytes():
            time.sleep(SETTLE_SECONDS)
            return process.memory_info().rss / 1e6

        def wake_ups():
            return sum(process.num_ctx_switches()) + sum(process.parent().num_ctx_switches())

        idle = megabytes()
        keeper = process.parent()
        print(f"\nIdle daemon: {idle:.0f} MB; its keeper: {keeper.memory_info().rss / 1e6:.0f} MB")
        for _ in range(500):
            daemon.sh("echo ready; exec cat", cols=COLS, rows=ROWS)
        with_idle = megabytes()
        print(f"Each of 500 idle sessions: {(with_idle - idle) / 500:.2f} MB")
        cpu, woken = sum(process.cpu_times()[:2]), wake_ups()
        time.sleep(10)
        share = (sum(process.cpu_times()[:2]) - cpu) / 10
        print(f"With them, over 10 s: {share:.2%} of a core, {wake_ups() - woken} wake-ups")
        log = write_log(Path(home, "log"), 2 << 20)
        for _ in range(20):
            session = daemon.sh(f"cat {log}; echo FINISHED; exec cat", cols=COLS, rows=ROWS)
            daemon.wait_for_text(session, "FINISHED")
        print(
            f"Each of 20 quiet sessions with full history: {(megabytes() - with_idle) / 20:.1f} MB"
        )


def wide_histories(kind="plain", paint=str):
    """Every row is full, of Python's own source."""
    library = Path(json.__file__).parents[1]
    source = " ".join(path.read_text(errors="ignore") for path in sorted(library.glob("*.py")))
    text = " ".join(source.encode("ascii", "ignore").decode().split())
    rows = (paint(text[y : y + 250]) for y in range(0, 10_100 * 250, 250))
    with scratch_home() as home, running_daemon() as daemon:
        Path(home, "log").write_text("\n".join(rows))
        for _ in range(100):
            session = daemon.sh(f"cat {home}/log; echo; echo FINISHED; exec cat", cols=250, rows=50)
            daemon.wait_for_text(session, "FINISHED")
        worker, cpu = daemon.worker, None
        while cpu != (cpu := worker.cpu_times()):
            time.sleep(7)
        own, keeper = (each.memory_info().rss / 1e6 for each in (worker, worker.parent()))
        print(f"\n100 quiet sessions with full {kind} 250-column histories: {own + keeper:.0f} MB")
        print(f"  {own:.0f} in the daemon and {keeper:.0f} in its keeper")


def coloured_histories():
    rng = random.Random(0)

    def paint(row):
        return "".join(f"\x1b[3{rng.randint(1, 7)}m{row[x : x + 50]}" for x in range(0, 250, 50))

    wide_histories("coloured", paint)


def highlighted_histories():
    """Each word has a true colour."""

    def paint(word):
        shade = zlib.crc32(word[0].encode()) % 7
        return f"\x1b[38;2;{shade * 30};{200 - shade * 11};120m{word[0]}\x1b[m"

    wide_histories("highlighted", lambda row: re.sub(r"\w+", paint, row))


def first_mcp_call():
    with open_peers() as (daemon, _, peers):
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
        request = urllib.request.Request(f"{daemon.url}/mcp?token={daemon.token}", body, headers)
        caller = threading.Timer(0.3, lambda: urllib.request.urlopen(request).read())
        caller.start()
        times = echo_times(peers["va (va.v2)"], 400)
        caller.join()
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"\nKey echo during the first MCP call: p99 {p99:.1f} ms, worst {max(times):.1f} ms")


def main():
    histories = wide_histories, coloured_histories, highlighted_histories
    every = start_up, memory, *histories, first_mcp_call
    cases = {case.__name__: case for case in every}
    for name in sys.argv[1:] or cases:
        cases[name]()


if __name__ == "__main__":
    main()
