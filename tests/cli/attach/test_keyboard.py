import queue
import threading

from va.cli.attach import console
from va.cli.attach.keyboard import Keyboard


def test_half_a_key_waits_a_moment_for_its_rest(monkeypatch):
    typed = queue.SimpleQueue()
    monkeypatch.setattr(console, "read", typed.get)
    keyboard = Keyboard(None)
    for part in (b"\x1b[1;", b"5A", b"\x1b[2"):
        typed.put(part)
    threading.Thread(target=keyboard.read, daemon=True).start()
    keys = keyboard.until(lambda: False)
    assert [next(keys), next(keys)] == [b"\x1b[1;5A", b"\x1b[2"]
    for part in (b"x\x1b[3", b""):
        typed.put(part)
    assert list(keys) == [b"x", b"\x1b[3"]
