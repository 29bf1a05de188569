"""Stand-in agents, and what a year of use leaves on the disk, for `benchmarks.features`."""

import random
import sys
import time
import uuid
from pathlib import Path

from tests.support.conversations import Sample
from tests.support.fake_agent import install_fake_agent
from tests.support.launching import program, write_files
from va.bridge.usage import ledger
from va.conversations import log as launch_log

# Each answers with the times at which it had the prompt and ended the turn.
_SHARED = r"""
import datetime, json, os, pathlib, sys, time, tty, uuid
home = pathlib.Path.home() / ".claude"
def save(kind, text):
    now = datetime.datetime.now(datetime.UTC).isoformat()
    record = {"type": kind, "cwd": os.getcwd(), "timestamp": now}
    (home / "projects/p").mkdir(parents=True, exist_ok=True)
    record["message"] = {"content": [{"type": "text", "text": text}]}
    with open(home / f"projects/p/{id}.jsonl", "a") as file:
        print(json.dumps(record), file=file)
def answer(prompt, work):
    got = time.time()
    save("user", prompt)
    work()
    save("assistant", text := f"{got} {time.time()}")
    return text
"""
TERMINAL_AGENT = rf"""#!{sys.executable} -S
{_SHARED}
id = sys.argv[sys.argv.index("--resume" if "--resume" in sys.argv else "--session-id") + 1]
(home / f"sessions/{{os.getpid()}}.json").write_text(json.dumps({{"sessionId": id}}))
tty.setraw(0)
def box(text, state):
    text, line = "[Pasted text #1]" + text[-60:] if len(text) > 800 else text, "─" * 40
    report = f"\x1b]7501;state={{state}}\a"
    os.write(1, f"\x1b[?2004h\x1b[2J\x1b[H{{line}}\r\n❯ {{text}}\r\n{{line}}{{report}}".encode())
text = ""
box(text, "idle")
while keys := os.read(0, 1 << 20).decode():
    while "\x1b[200~" in keys and "\x1b[201~" not in keys:
        keys += os.read(0, 1 << 20).decode()
    if keys == "\r":
        answer(text, lambda: (box("", "working"), time.sleep(0.2)))
        box(text := "", "done")
    else:
        keys = keys.removeprefix("\x1b[200~").removesuffix("\x1b[201~")
        box(text := text[:-1] if keys == "\x7f" else text + keys, "idle")
"""
# A prompt is how many pieces to stream.
_HOSTED_AGENT = rf"""#!{sys.executable} -S
{_SHARED}
id = str(uuid.uuid4())
def send(**message):
    print(json.dumps({{"jsonrpc": "2.0", **message}}), flush=True)
def say(text):
    update = {{"sessionUpdate": "agent_message_chunk", "content": {{"type": "text", "text": text}}}}
    send(method="session/update", params={{"sessionId": id, "update": update}})
def stream():
    for number in range(int(prompt)):
        say(" word" if number % 50 else "\n\n")
for asked in map(json.loads, sys.stdin):
    if asked["method"] == "session/prompt":
        say(answer(prompt := asked["params"]["prompt"][0]["text"], stream))
    send(id=asked["id"], result={{"protocolVersion": 1, "sessionId": id, "stopReason": "end_turn"}})
"""
SILENT_AGENT = r"""#!/bin/sh
until [ "$1" = --session-id ] || [ "$1" = --resume ]; do shift; done
echo "{\"sessionId\": \"$2\"}" >~/.claude/sessions/$$.json
seq -f '%g: a line of what the agent has said so far' 2000
printf READY
read line
"""


def install_agent(source):
    """As the agent `claude`, beside an adapter for hosted sessions."""
    install_fake_agent()
    write_files(Path.home(), {".claude/sessions/0.json": "{}"})
    program(Path.home() / "bin/claude", source)
    program(Path.home() / "bin/claude-agent-acp", _HOSTED_AGENT)


def write_past(conversations, launches):
    for number in range(conversations):
        Sample("claude", Path.home() / f"project{number % 100}", at=time.time() - 9000 - number)
    for number in range(launches):
        id, started = str(uuid.uuid4()), time.time() - 3000.0 * (launches - number)
        workspace = f"{Path.home()}/project{number % 100}"
        launch = launch_log.LaunchRecord(id, "claude", workspace, "direct", started, True, {}, id)
        launch_log.record_start(launch)
        launch_log.record(id, ended=started + 600)


def turn(number):
    """A prompt, eight tool calls with their results, and an answer in Markdown: about 25 KB."""
    code = "".join(f"def step_{n}(value):\n    return value * {n} + {number}\n" for n in range(60))
    prose = "The **cause** was in `parse()`, which [read](https://example.com) it twice.\n\n" * 5
    blocks = [("user", {"type": "text", "text": f"Question {number}"})]
    for call in (f"{number}-{n}" for n in range(8)):
        arguments = {"file_path": f"src/{call}.py", "new_string": code[:400]}
        blocks += [
            ("assistant", {"type": "text", "text": f"Next I edit `src/{call}.py`."}),
            ("assistant", {"type": "tool_use", "id": call, "name": "Edit", "input": arguments}),
            ("user", {"type": "tool_result", "tool_use_id": call, "content": code[:1800]}),
        ]
    answer = f"{prose}```python\n{code[:900]}\n```\n\nAnswer {number}."
    blocks.append(("assistant", {"type": "text", "text": answer}))
    return [{"type": kind, "message": {"content": [block]}} for kind, block in blocks]


def write_calls(count):
    """Spread over the days that are kept, in ten sessions at a time."""
    rng, first = random.Random(0), ledger.oldest_kept() + 3600
    gap = (time.time() - first) / count
    columns = "started_at, session_id, session_name, agent, project, profile, model, state, "
    columns += "input, cache_read, cache_write, output, reasoning, cost"

    def call(number):
        session = number // 2000 * 10 + rng.randrange(10)
        whose = f"{session:036}", f"task-{session}", "claude", f"/home/me/project{session % 20}"
        route = f"profile{session % 3}", f"model{session % 5}", "done"
        return first + number * gap, *whose, *route, 900, 60_000, 0, 400, 0, 0.02

    with ledger.opened() as database:
        insert = f"INSERT INTO calls ({columns}) VALUES ({', '.join('?' * 14)})"
        database.executemany(insert, map(call, range(count)))
