"""A program that acts as Claude Code does: its box, its store, and status reports.

A prompt that holds ASK raises a question, FAIL fails, SLOW lasts until a key, and QUIT exits. Any
other is answered with "You said: ...". Every byte that it reads goes to ~/typed. With a file
~/untrusted it asks at its start, and with "~/signed out" a question swallows the first paste.
With ~/stuck it shows that paste only once the daemon has begun to restart.
LATE is a turn on a very busy machine: it shows no work for 6 s, and then takes as long again.
STARVED takes its first Enter for a new line, as Gemini CLI does on such a machine.
"""

import json
import sys
from pathlib import Path

from tests.support.launching import program, write_files

_SOURCE = r"""
import datetime, json, os, pathlib, sys, termios, time, tty, uuid
home, cooked = pathlib.Path.home(), termios.tcgetattr(0)
id = sys.argv[sys.argv.index("--session-id") + 1] if "--session-id" in sys.argv else uuid.uuid4()
store = home / f".claude/projects/p/{id}.jsonl"
store.parent.mkdir(parents=True, exist_ok=True)
tty.setraw(0)
os.write(1, b"\x1b[?2004h")

def key():
    data = os.read(0, 1)
    with open(home / "typed", "ab") as file:
        file.write(data)
    return data

def draw(screen, state=None):
    report = f"\x1b]7501;state={state}\a" if state else ""
    os.write(1, f"\x1b[2J\x1b[H{screen}{report}".replace("\n", "\r\n").encode())

def box(text, state=None):
    text = "[Pasted text #1] " + text.rpartition("\0")[2] if text.count("\n") > 2 else text
    shown = text.replace("\0", "").replace("\n", "\n  ") or 'Try "a hint"'
    draw(f"{'─' * 40}\n❯ {shown}\n{'─' * 40}", state)

def save(kind, text):
    now = datetime.datetime.now(datetime.UTC).isoformat()
    message = {"content": [{"type": "text", "text": text}]}
    with store.open("a") as file:
        record = {"type": kind, "cwd": os.getcwd(), "timestamp": now, "message": message}
        print(json.dumps(record), file=file)

def ask(question):
    draw(f"{question}\n❯ 1. Yes\n  2. No\nEsc to cancel", "blocked")
    while key() != b"\r":
        pass

def read_prompt(state):
    text, data = "", b""
    box(text, state)
    while (data := data + key()) != b"\r" or ("STARVED" in text and not text.endswith("\n")):
        if data == b"\r":
            text += "\n"
        elif data.startswith(b"\x1b[200~") and data.endswith(b"\x1b[201~"):
            text += data[6:-6].decode().replace("\r", "\n") + "\0"
            if (home / "stuck").exists():
                (home / "stuck").unlink()
                while "handing over" not in (home / ".vibearound/logs/daemon.log").read_text():
                    time.sleep(0.02)
            if (home / "signed out").exists():
                (home / "signed out").unlink()
                ask("Sign in?")
                return read_prompt("idle")
        elif data.startswith(b"\x1b") or data == b"\xc2":
            continue
        else:
            text = text[:-1] if data == b"\x7f" else text + data.decode()
        data = b""
        box(text)
    return text.replace("\0", "").removesuffix("\n")

if (home / "untrusted").exists():
    ask("Trust this repository?")
state = "idle"
while "QUIT" not in (prompt := read_prompt(state)):
    save("user", prompt)
    if "LATE" in prompt:
        for shown in (None, "working"):
            box("", shown)
            time.sleep(6)
    box("", "working")
    if "ASK" in prompt:
        ask("Do you want to proceed?")
    if "SLOW" in prompt:
        key()
    state = "error" if "FAIL" in prompt else "done"
    if state == "done":
        save("assistant", f"You said: {prompt}")
os.write(1, b"\x1b[?2004l")
termios.tcsetattr(0, termios.TCSANOW, cooked)
"""


def install_fake_agent():
    """As the agent `claude`. Returns its path."""
    path = program(Path.home() / "bin/claude", f"#!{sys.executable}\n{_SOURCE}")
    chosen = {"agents": {"claude": {"executable": {"path": str(path)}}}}
    write_files(Path.home(), {".vibearound/agents.json": json.dumps(chosen)})
    return path
