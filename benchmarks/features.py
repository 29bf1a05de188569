"""What people wait for in each feature: small inputs in a new home, and large ones in a used home.

The used home has 5,000 conversations and 10,000 launches. Agents are stand-ins, so the times are
va's. Arguments pick some of `PARTS`.
"""

import contextlib
import functools
import json
import os
import statistics
import string
import sys
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks import feature_inputs as inputs
from benchmarks.footprint import milliseconds
from benchmarks.peers import COLS, ROWS, LocalPty, Socket, scratch_home
from benchmarks.worktrees import sources
from tests.support.browser import Dashboard, chromium
from tests.support.conversations import Sample
from tests.support.daemon import VA, running_daemon, va
from tests.support.launching import git, write_files
from tests.support.mock_providers import MockProvider, Raw, Turn
from tests.support.providers import add_profile
from tests.support.repositories import Task, new_repository
from tests.support.tool_calls import Agent
from va.core.files import write_atomic

BUSY_SECONDS = 1
# From an action in the page to the frame that shows `text` in the last match of `selector`.
TIME_UNTIL = """([action, selector, text]) => new Promise((done) => {
    const start = performance.now();
    const look = () => [...document.querySelectorAll(selector)].at(-1)?.textContent.includes(text)
        ? setTimeout(() => done(performance.now() - start)) : requestAnimationFrame(look);
    if (action) document.querySelector(action).click();
    requestAnimationFrame(look);
})"""


class Bench:
    """One home, with its daemon and a page."""

    def __init__(self, daemon, browser, is_large):
        self.daemon, self._browser, self._is_large = daemon, browser, is_large

    def api(self, *request):
        return self.daemon.api(*request)

    def size(self, small, large):
        return large if self._is_large else small

    def start_agent(self, **fields):
        return self.api("POST", "/sessions", {"tool": "claude", **fields})["session_id"]

    def wait(self, session, state):
        return self.api("GET", f"/sessions/{session}?wait={state}")

    def prompt(self, session, text):
        body = {"text": text, "wait": True}
        return self.api("POST", f"/sessions/{session}/prompt", body)["answer"]

    @contextlib.contextmanager
    def page(self, session):
        web = Dashboard(self._browser).open(self.daemon, session)
        devtools = web.context.new_cdp_session(web.page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def cpu_seconds():
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        web.cpu_seconds = cpu_seconds
        web.time_until = lambda *given: web.page.evaluate(TIME_UNTIL, given)
        with contextlib.closing(web.context):
            yield web

    def clear(self):
        paths = [f"/sessions/{each['session_id']}" for each in self.api("GET", "/sessions")]
        with ThreadPoolExecutor(20) as threads:
            list(threads.map(functools.partial(self.api, "DELETE"), paths))


class ListSocket(Socket):
    def __init__(self, daemon):
        super().__init__(daemon.port, f"/va/ws/sessions?changes=1&token={daemon.token}", [])

    def payload(self, event):
        return event.data.encode()


def median_ms(action, rounds=3):
    return statistics.median(milliseconds(action) for _ in range(rounds))


def run_va(*args, **options):
    result = va(*args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def since_ms(began):
    return (time.perf_counter() - began) * 1e3


def cpu_of(pid):
    return lambda: sum(psutil.Process(pid).cpu_times()[:2])


def turn_times(name, ask):
    began, answer, returned = time.time(), ask(), time.time()
    got, ended = map(float, answer.split()[-2:])
    yield f"{name}: until the agent has it", (got - began) * 1e3
    yield f"{name}: from the turn's end to the answer", (returned - ended) * 1e3


def prompts(bench):
    """20 bytes and 100 KB"""
    text = "Please fix the test." * bench.size(1, 5000)
    session, *others = agents = [bench.start_agent() for _ in range(5)]
    for each in agents:
        bench.wait(each, "idle")
    yield from turn_times("REST", lambda: bench.prompt(session, text))
    ended = float(
        bench.api("GET", f"/sessions/{session}/conversation")["parts"][-1]["text"].split()[1]
    )
    yield (
        "from the turn's end to its state",
        (bench.wait(session, "done")["agent_state_since"] - ended) * 1e3,
    )
    with ThreadPoolExecutor(len(others)) as threads:
        began, answers = time.time(), threads.map(lambda each: bench.prompt(each, text), others)
        last_got = max(float(answer.split()[0]) for answer in answers)
    yield "REST: until four agents in one folder have it", (last_got - began) * 1e3
    yield from turn_times("CLI", lambda: run_va("session", "prompt", session, "--wait", input=text))
    with bench.page(session) as web:
        web.button("Conversation").click()
        web.page.locator(".composer textarea").fill(text)
        last = web.page.locator(".entry.text").last
        earlier = last.text_content()

        def ask():
            web.page.evaluate("document.querySelector('.composer .primary').click()")
            web.page.wait_for_function(
                "old => [...document.querySelectorAll('.entry.text')].at(-1).textContent != old",
                arg=earlier,
            )
            return last.text_content()

        yield from turn_times("page", ask)


def hosted(bench):
    """a reply of 100 and of 20,000 pieces"""
    began = time.perf_counter()
    session = bench.start_agent(hosted=True, answers={"trust": "trust"})
    bench.wait(session, "idle")
    yield "the daemon's first, until it is idle", since_ms(began)
    began = time.perf_counter()
    bench.wait(bench.start_agent(hosted=True, answers={"trust": "trust"}), "idle")
    yield "a later one", since_ms(began)
    pieces = str(bench.size(100, 20_000))
    yield "a turn with that reply", milliseconds(lambda: bench.prompt(session, pieces))
    yield from turn_times("the next prompt", lambda: bench.prompt(session, "0"))


@contextlib.contextmanager
def animating(sessions):
    """Each draws a line and a title four times a second, as a working agent does."""
    terminals = [
        os.open(f"/proc/{each['pid']}/fd/1", os.O_WRONLY | os.O_NOCTTY) for each in sessions
    ]
    stop = threading.Event()

    def draw():
        frame = 0
        while not stop.wait(0.25 / len(terminals)):
            turn, index = divmod(frame := frame + 1, len(terminals))
            line = f"\x1b]7501;state=working\a\x1b]0;step {turn}\a\rREADY {turn}"
            os.write(terminals[index], line.encode())

    with ThreadPoolExecutor(1) as threads:
        threads.submit(draw)
        try:
            yield
        finally:
            stop.set()
    for terminal in terminals:
        os.close(terminal)


def cpu_shares(*clocks, wait=time.sleep):
    """Of each clock, in ms a second."""
    before, began = [clock() for clock in clocks], time.perf_counter()
    wait(BUSY_SECONDS)
    seconds = time.perf_counter() - began
    return [(clock() - was) / seconds * 1e3 for clock, was in zip(clocks, before, strict=True)]


def sessions(bench):
    """5 and 200 agents, busy but for the first three rows"""
    inputs.install_agent(inputs.SILENT_AGENT)
    count, daemon = bench.size(5, 200), bench.daemon
    start = functools.partial(bench.start_agent, cols=COLS, rows=ROWS)
    times = [milliseconds(functools.partial(start, name=f"task-{n}")) for n in range(count)]
    yield "starting one more", statistics.median(times[-5:])
    yield "REST list", median_ms(lambda: bench.api("GET", "/sessions"))
    yield "va sessions", median_ms(lambda: run_va("sessions"))
    listed, daemon_cpu = bench.api("GET", "/sessions"), cpu_of(daemon.worker.pid)
    first, last = listed[0]["session_id"], listed[-1]["session_id"]
    letters = iter(string.ascii_uppercase)

    def change_ms(wait_for):
        """The median time from a rename until the name shows."""
        times = []
        for name in (next(letters) * 6 for _ in range(3)):  # a terminal gets only changed cells
            time.sleep(0.07)
            began = time.perf_counter()
            bench.api("PATCH", f"/sessions/{first}", {"name": name})
            wait_for(name)
            times.append(since_ms(began))
        return statistics.median(times)

    with animating(listed):
        with bench.page(first) as web:
            web.wait_for("READY")
            yield "page: a change", change_ms(lambda name: web.time_until(None, ".tabs", name))
            yield "page: CPU a second", *cpu_shares(web.cpu_seconds)
            link, title = f".tab a[href$='{last}']", f"task-{count - 1}"
            yield "page: switching", web.time_until(link, "title", title)
        with contextlib.closing(ListSocket(daemon)) as feed:
            yield "the live list: a change", change_ms(lambda name: feed.until(name.encode()))
        with contextlib.closing(LocalPty(VA, "session", "attach", first)) as terminal:

            def press_ms(keys, wanted):
                return milliseconds(lambda: (terminal.type(keys), terminal.until(wanted)))

            def read_for(seconds):
                terminal.until(b"never", limit=seconds)

            terminal.until(b"READY")
            yield "switcher: first opening", press_ms(b"\x1c", b"task-1")
            yield "switcher: a change", change_ms(lambda name: terminal.until(name.encode()))
            read_for(1)
            own, daemons = cpu_shares(cpu_of(terminal._process.pid), daemon_cpu, wait=read_for)
            yield "switcher: CPU a second", own
            yield "switcher: a key", press_ms(b"/", b"Find")
            yield "switcher: switching", press_ms(b"task-3\r", b"\x1b[?1049l")
        yield "daemon: CPU a second with the switcher", daemons
        yield "daemon: CPU a second with no client", *cpu_shares(daemon_cpu)


def conversation(bench):
    """10 turns and 50 MB"""
    inputs.install_agent(inputs.TERMINAL_AGENT)
    saved, count = Sample("claude", Path.home()), bench.size(10, 2000)
    saved.append(*(record for number in range(count) for record in inputs.turn(number)))
    session = bench.start_agent(resume_session_id=saved.id, answers={"provider": "direct"})
    bench.wait(session, "idle")
    path = f"/sessions/{session}/conversation"
    yield (
        "floor: parsing the file",
        milliseconds(lambda: [*map(json.loads, saved.path.read_bytes().splitlines())]),
    )
    yield (
        "CLI, all of it",
        milliseconds(lambda: run_va("session", "read", session, "--conversation")),
    )
    yield "REST, the latest", median_ms(lambda: bench.api("GET", path))
    end = bench.api("GET", path)["end"]
    yield "REST, what is new", median_ms(lambda: bench.api("GET", f"{path}?after={end}"))
    with bench.page(session) as web:
        web.wait_for("❯")
        toggle = "[aria-label=Conversation]"
        yield "page: opening", web.time_until(toggle, ".entry", f"Answer {count - 1}.")
        before = web.cpu_seconds()
        saved.append(*inputs.turn(count))
        web.page.wait_for_timeout(1000)
        yield "page: CPU for one more turn", (web.cpu_seconds() - before) * 1e3
        web.page.locator(".said").focus()
        web.page.keyboard.press("Control+Shift+F")
        web.field("Find in conversation").fill(f"Answer {count // 3}.")
        yield (
            "page: finding an early answer",
            web.time_until(None, ".found", f"Answer {count // 3}."),
        )


def resuming(bench):
    """a restore of 5 and of 50 agents"""
    inputs.install_agent(inputs.TERMINAL_AGENT)
    saved = Sample("claude", Path.home())
    resume = functools.partial(bench.start_agent, resume_session_id=saved.id)
    session = resume(answers={"provider": "direct"})
    pid = bench.wait(session, "idle")["pid"]
    agent = Agent(
        bench.daemon, agent="claude", pid=pid, cwd=Path.home(), terminal_session_id=session
    )
    agent.get_session_id()
    yield "prepare_handover", milliseconds(agent.prepare_handover)
    body = {"code": agent.prepare_handover().split()[2], "answers": {"if_open": "move"}}
    yield "pickup", milliseconds(lambda: bench.api("POST", "/pickup", body))
    bench.clear()
    inputs.install_agent(inputs.SILENT_AGENT)
    count = bench.size(5, 50)
    for _ in range(count):
        bench.start_agent(
            resume_session_id=Sample("claude", Path.home()).id, answers={"provider": "direct"}
        )
    bench.daemon.restart()
    yield "va session restore, for each", milliseconds(lambda: run_va("session", "restore")) / count
    assert len(bench.api("GET", "/sessions")) == count


def usage(bench):
    """1,000 calls and 500,000, in the 90 days that are kept"""
    inputs.write_calls(bench.size(1000, 500_000))
    bench.api("GET", "/usage?since=1h")
    yield "va usage", milliseconds(lambda: run_va("usage"))
    yield (
        "REST, 90 days by session",
        milliseconds(lambda: bench.api("GET", "/usage?since=90d&by=session")),
    )


def fallback(bench):
    """a request of 1 KB and of 1 MB"""
    message = {"role": "user", "content": "word " * bench.size(200, 200_000)}
    body = json.dumps({"model": "m1", "max_tokens": 9, "messages": [message]}).encode()
    headers = {"x-api-key": bench.daemon.token, "content-type": "application/json"}

    def ask(profile):
        url = f"{bench.daemon.url}/local-api/{profile}/script/openai-chat/v1/messages"
        urllib.request.urlopen(urllib.request.Request(url, body, headers)).read()

    with (
        MockProvider(lambda _: Raw([b"{}"], status=503)) as down,
        MockProvider(lambda _: Turn("Hi")) as sound,
    ):
        add_profile("sound", config={"base_url": sound.url})
        add_profile("down", config={"base_url": down.url}, fallbacks=["sound"])
        ask("sound")
        bench.api("GET", "/usage?since=1h")  # which loads the prices
        yield "floor: a call with no fallback", median_ms(lambda: ask("sound"))
        yield "the call that meets the outage", milliseconds(lambda: ask("down"))
        yield "a later call", median_ms(lambda: ask("down"))
    yield "va bridge log", milliseconds(lambda: run_va("bridge", "log"))


def worktrees(bench):
    """20 files with 2 changed, and 5,000 with 1,000 changed"""
    inputs.install_agent(inputs.TERMINAL_AGENT)
    count, changed = bench.size((20, 2), (5000, 1000))
    project = new_repository(Path.home() / "repository", sources(range(count)))
    plain, edits = Path.home() / "plain", sources(range(changed), 1)
    yield (
        "floor: git worktree add",
        milliseconds(lambda: git(project, "worktree", "add", str(plain))),
    )
    began = time.perf_counter()
    task = Task(bench.daemon, project)
    yield "a session in a new worktree", since_ms(began)
    write_files(task.path, edits)
    with bench.page(task.id) as web:
        web.button("Changes").wait_for()
        yield "page: opening Changes", web.time_until("[aria-label=Changes]", ".line", "value_")
    write_files(plain, sources(range(changed, 2 * changed), 1))
    steps = (plain, "commit", "-qam", "Work"), (project, "merge", "-q", "plain")
    yield "floor: git commit and merge", milliseconds(lambda: [git(*step) for step in steps])
    yield (
        "committing and merging",
        milliseconds(lambda: task.merge(uncommitted="commit", message="Work")),
    )
    yield (
        "floor: git worktree remove",
        milliseconds(lambda: git(project, "worktree", "remove", str(plain))),
    )
    yield "ending the session and removing", milliseconds(task.remove)
    assert not task.path.exists()
    parent = Agent(bench.daemon, agent="claude", cwd=project)
    wanted = [{"name": f"part{n}", "task": "Work", "profile_id": "direct"} for n in range(4)]
    yield (
        "starting 4 subagents, for each",
        milliseconds(lambda: parent.initialize_subagents(agents=wanted)) / 4,
    )


def files(bench):
    """an upload of 100 KB and of 15 MB; 20 folders and 20,000"""
    data, folder = os.urandom(bench.size(100_000, 15_000_000)), Path.home() / "folders"
    yield "floor: writing the file", median_ms(lambda: write_atomic(Path.home() / "file", data))
    yield "an upload", median_ms(lambda: bench.api("POST", "/uploads?name=a.png", data))
    for number in range(bench.size(20, 20_000)):
        os.makedirs(folder / f"folder{number}")
    yield "floor: os.listdir", median_ms(lambda: os.listdir(folder))
    yield (
        "the directory picker",
        median_ms(lambda: bench.api("GET", f"/directories?path={folder}/")),
    )


PARTS = [prompts, hosted, sessions, conversation, resuming, usage, fallback, worktrees, files]


def measure(parts, is_large):
    with scratch_home() as home:
        inputs.install_agent(inputs.TERMINAL_AGENT)
        inputs.write_past(*((5000, 10_000) if is_large else (0, 0)))
        with running_daemon() as daemon, chromium(home, "--disable-gpu") as browser:
            bench = Bench(daemon, browser, is_large)
            for part in parts:
                yield dict(part(bench))
                bench.clear()


def main():
    parts = [part for part in PARTS if part.__name__ in sys.argv[1:]] or PARTS
    small, large = list(measure(parts, False)), list(measure(parts, True))
    for part, of_small, of_large in zip(parts, small, large, strict=True):
        print(f"\n{part.__name__}: {part.__doc__}. Small and large in ms, and their ratio")
        for name, figure in of_small.items():
            ratio = of_large[name] / figure if figure else float("nan")
            print(f"  {name:50}{figure:8.1f}{of_large[name]:9.1f}{ratio:7.1f}x")


if __name__ == "__main__":
    main()
