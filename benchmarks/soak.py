"""Sessions and viewers that misbehave at random, beside bridge calls whose provider fails.

Usage: python -m benchmarks.soak [SESSIONS [SEED]]. Each session has two viewers. For every ten
there is a hosted agent and a fallback's calls, and at the end a restart or a crash of the daemon.
"""

import contextlib
import functools
import itertools
import json
import random
import sys
import threading
from pathlib import Path

import httpx2
import psutil
import trio

from benchmarks.peers import scratch_home
from tests.support.daemon import eventually, running_daemon
from tests.support.fake_acp import install_fake_acp
from tests.support.mock_providers import MockProvider, Raw
from tests.support.providers import add_profile
from tests.support.viewer import attach, unread_viewer
from tests.support.xterm import headless_xterm
from va.core.paths import data_dir

COUNTER = 'stty -echo; n=0; while read more; do seq $((n + 1)) $((n += more)); done; echo "end $n"'
BURSTS = [1, 10, 100, 1000, 1000, 5000, 20_000]
FLOOD = 400_000  # lines; more than a viewer may lag
SPARE_OBJECTS = 10_000  # under 2% of them: caches, and the log of bridge calls
ROLES = ["steady", "steady", "stalls", "resizes", "hides", "vanishes"]
PROMPTS = ["hello", "ASK", "SLOW", "FAIL", "CRASH", "NOISE", "JOB"]  # see fake_acp.py
DELTA = {"choices": [{"index": 0, "delta": {"content": "x"}}]}


async def in_thread(function, *args):
    return await trio.to_thread.run_sync(function, *args)


async def view(daemon, session, role, v2, rng, ended, results, task_status):
    if role == "vanishes":
        with unread_viewer(daemon, session, cols=40, rows=20):
            task_status.started()
            await trio.sleep(rng.uniform(0, 3))
        return
    async with attach(daemon, session, v2=v2) as viewer:
        task_status.started()
        if role == "hides":
            await viewer.control(type="visibility", hidden=True)
        if role in ("hides", "stalls"):
            await ended.wait()
        if role == "hides":
            await viewer.control(type="visibility", hidden=False)
        while viewer.exit is None:
            await viewer.step()
            if role == "resizes" and viewer.exit is None and rng.random() < 0.1:
                await viewer.control(
                    type="resize", cols=rng.randint(20, 200), rows=rng.randint(5, 60)
                )
    results.append((role, viewer))


async def live(daemon, rng, results):
    await trio.sleep(rng.uniform(0, 2))
    session = await in_thread(daemon.sh, f"echo ready; {COUNTER}")
    await in_thread(daemon.wait_for_text, session, "ready")
    bursts = rng.choices(BURSTS, k=6) + [FLOOD] * (rng.random() < 0.1)
    rng.shuffle(bursts)
    joins, ended = rng.choices(range(len(bursts)), k=2), trio.Event()
    roles = rng.choices(ROLES, k=2)
    # A plain viewer is not told of another's size, so it could not be judged beside one.
    may_be_plain = set(roles) <= {"steady", "stalls"}
    async with trio.open_nursery() as nursery:
        for index, burst in enumerate(bursts):
            for _ in range(joins.count(index)):
                own, v2 = random.Random(rng.random()), not may_be_plain or rng.random() < 0.3
                await nursery.start(view, daemon, session, roles.pop(), v2, own, ended, results)
            await in_thread(daemon.type, session, f"{burst}\n")
            await trio.sleep(rng.uniform(0, 0.5))
        if killed := rng.random() < 0.3:
            await in_thread(daemon.api, "DELETE", f"/sessions/{session}")
        else:
            await in_thread(daemon.type, session, "\x04")
            await in_thread(daemon.wait_for_exit, session)
        ended.set()
    if not killed:
        await in_thread(daemon.api, "DELETE", f"/sessions/{session}")


async def call_bridge(daemon, count):
    """Each call hangs until its client gives up, or is cut off; none may look finished."""
    for _ in range(count):
        with trio.move_on_after(1):
            assert "message_stop" not in await ask_model(daemon, "p")


async def ask_model(daemon, profile):
    url = f"{daemon.url}/local-api/{profile}/soak/openai-chat/v1/messages"
    body = {"model": "m1", "max_tokens": 9, "stream": True}
    body["messages"] = [{"role": "user", "content": "hi"}]
    async with httpx2.AsyncClient(headers={"x-api-key": daemon.token}, timeout=None) as client:
        return (await client.post(url, json=body)).text


async def call_fallback(daemon):
    """One provider is down and the next breaks its streams, so both rest and the third answers."""
    replies = [await ask_model(daemon, "down") for _ in range(4)]
    assert sum("message_stop" in reply for reply in replies) >= 2, replies  # a rest may run out


@contextlib.contextmanager
def fallback_chain():
    last = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    events = [f"data: {json.dumps(each)}\n\n".encode() for each in (DELTA, last)]
    with (
        MockProvider(lambda _: Raw([b"{}"], status=503)) as down,
        MockProvider(lambda _: Raw(events[:1], cut=True)) as broken,
        MockProvider(lambda _: Raw([*events, b"data: [DONE]\n\n"])) as sound,
    ):
        add_profile("sound", config={"base_url": sound.url})
        add_profile("broken", config={"base_url": broken.url})
        add_profile("down", config={"base_url": down.url}, fallbacks=["broken", "sound"])
        yield


def start_hosted(daemon):
    body = {"tool": "claude", "hosted": True, "answers": {"trust": "trust"}}
    created = daemon.api("POST", "/sessions", body)
    return f"/sessions/{created['session_id']}"


def prompt_hosted(daemon, path, prompt):
    """Ends any turn that is under way first. ASK and SLOW leave theirs open."""
    if daemon.api("GET", path)["agent_state"] in ("working", "blocked"):
        daemon.api("POST", f"{path}/cancel")
    body = {"text": prompt, "wait": prompt != "SLOW"}
    reply = daemon.api("POST", f"{path}/prompt", body, timeout=90)
    assert prompt != "hello" or reply["answer"] == "You said: hello", reply


def live_hosted(daemon, rng):
    path = start_hosted(daemon)
    for prompt in rng.sample(PROMPTS, len(PROMPTS)):
        prompt_hosted(daemon, path, prompt)
    daemon.api("DELETE", path)


def failing_reply(rng, _request):
    first = f"data: {json.dumps(DELTA)}\n\n".encode()
    return Raw([first, threading.Event()]) if rng.random() < 0.5 else Raw([first], cut=True)


def gaps(numbers):
    return [pair for pair in itertools.pairwise(numbers) if pair[1] != pair[0] + 1][:5]


def check(xterm, role, viewer):
    if role == "steady":
        assert viewer.snapshots <= 1, "a viewer that kept up was resynced"
        numbers = [int(line) for line in viewer.live.split(b"\r\n")[1:-1] if line.isdigit()]
        assert not gaps(numbers), gaps(numbers)
    if len(viewer.live) > 300_000 and viewer.snapshots <= 1 and role == "steady":
        return  # checked byte by byte above, and slow to replay
    lines = [line for line in xterm((80, 24), *viewer.steps)["text"] if line]
    numbers = [int(line) for line in lines[:-1] if line.isdigit()]
    assert not gaps(numbers), (role, viewer.v2, gaps(numbers), viewer.controls)
    if viewer.exit["exit_code"] == 0:
        assert lines[-1] == f"end {numbers[-1]}", role


def usage(daemon):
    process, info = daemon.worker, daemon.api("GET", "/service/info")
    keeper = psutil.Process(daemon.process.pid)
    return {
        "tasks": info["tasks"],
        "objects": info["objects"],
        "descriptors": process.num_fds(),
        "processes": len(keeper.children(recursive=True)),
        "MB": process.memory_info().rss // 10**6,
        "keeper's descriptors": keeper.num_fds(),
        "keeper's MB": keeper.memory_info().rss // 10**6,
        "agents' pipes": len(list(data_dir().glob("hosted/*"))),
    }


def usage_once_back(daemon, before, spare_megabytes):
    # Python keeps a whole megabyte for as long as one object in it lives.
    slack = {"MB": spare_megabytes, "keeper's MB": spare_megabytes, "objects": SPARE_OBJECTS}

    def is_back():
        now = usage(daemon)
        return all(now[key] <= before[key] + slack.get(key, 0) for key in now) and now

    return eventually(is_back, lambda: (before, usage(daemon)), timeout=45)


def soak(daemon, xterm, sessions, seed, spare_megabytes=25, agents=0):
    """Returns the daemon's usage before and after, and how many viewers were checked."""
    rng, results = random.Random(seed), []

    async def run(count, agents):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(call_bridge, daemon, 2 + count // 10)
            for _ in range(count):
                nursery.start_soon(live, daemon, random.Random(rng.random()), results)
            for _ in range(agents):
                nursery.start_soon(in_thread, live_hosted, daemon, random.Random(rng.random()))
                nursery.start_soon(call_fallback, daemon)

    with MockProvider(functools.partial(failing_reply, random.Random(seed))) as provider:
        add_profile(config={"base_url": provider.url})
        trio.run(run, 1, min(agents, 1))  # so that the baseline has what is loaded on first use
        before = usage(daemon)
        trio.run(run, sessions, agents)
    for role, viewer in results:
        check(xterm, role, viewer)
    return before, usage_once_back(daemon, before, spare_megabytes), len(results)


def soak_restarts(daemon, count, seed):
    """Restarts and crashes in turn. Leaks would gather in the keeper, or in what is carried."""
    rng, before = random.Random(seed), usage(daemon)
    counter, hosted, lines = daemon.sh(f"echo ready; {COUNTER}"), start_hosted(daemon), 0
    daemon.wait_for_text(counter, "ready")
    for index in range(count):
        passing = daemon.create("cat")
        prompt_hosted(daemon, hosted, rng.choice(["JOB", "ASK", "SLOW"]))
        (daemon.crash if index % 2 else daemon.replace)()
        lines += (more := rng.choice(BURSTS[:4]))
        daemon.type(counter, f"{more}\n")
        daemon.wait_for_text(counter, f"\n{lines}")
        prompt_hosted(daemon, hosted, "hello")
        trio.run(call_fallback, daemon)
        daemon.api("DELETE", f"/sessions/{passing}")
    for path in (hosted, f"/sessions/{counter}"):
        daemon.api("DELETE", path)
    return before, usage_once_back(daemon, before, spare_megabytes=10)


def report(title, before, after):
    print(title)
    for key in before:
        print(f"  {key:22}{before[key]:6} before{after[key]:7} after", flush=True)


def main():
    sessions, seed = [*map(int, sys.argv[1:3]), *(200, 0)[len(sys.argv) - 1 :]]
    agents = max(2, sessions // 10)
    with contextlib.ExitStack() as stack:
        xterm = stack.enter_context(headless_xterm(Path(stack.enter_context(scratch_home()))))
        install_fake_acp()
        stack.enter_context(fallback_chain())
        daemon = stack.enter_context(running_daemon())
        # The first round grows the allocators' pools. A leak would show in the second as well.
        for round_seed, spare in [(seed, 50), (seed + 1, 5)]:
            before, after, checked = soak(daemon, xterm, sessions, round_seed, spare, agents)
            viewers = f"{2 * sessions} viewers, {checked} checked to the end"
            report(f"{sessions} sessions, {agents} hosted agents, {viewers}", before, after)
        report(f"{agents} restarts and crashes", *soak_restarts(daemon, agents, seed))


if __name__ == "__main__":
    main()
