"""A screen that was shelved goes on as if it never had been."""

import random

import pytest

from tests.pty_runtime.screen.test_snapshot import generate, visible
from va.protocol.terminal import Size
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.theme import LIGHT

SIZE = Size(40, 8)
HISTORY = b"".join(b"\x1b[3%dmline %d\r\n" % (n % 8, n) for n in range(3000))
QUERIES = b"\x18\x1b]11;?\x07\x1b[?996n\x1b[18t\x1b[6n\x1b_Ga=q,i=1;\x1b\\\x1b[?7$p\x07x\x1b[3b"


def whole(screen):
    return b"".join(screen.freeze(1 << 30))


def shelve(screen):
    saved = whole(screen)
    screen.shelve(lambda: saved)


@pytest.mark.parametrize("seed", range(6))
def test_shelving_changes_nothing(xterm, seed):
    rng = random.Random(seed)
    output = generate(rng, SIZE) + generate(rng, SIZE)
    cuts = sorted(rng.sample(range(len(output)), 5))
    pieces = [output[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]
    results = []
    for shelves in (False, True):
        screen, seen, shelved = EmulatedScreen(SIZE, LIGHT, 1000), [], 0
        for piece in [HISTORY, *pieces, QUERIES, HISTORY, b"\x1b[3 q", b"\x1b[0 q"]:
            seen.append(screen.feed(piece))
            if shelves:
                shelve(screen)
            shelved += screen.is_shelved
            if piece in (pieces[-1], QUERIES):
                drawn = whole(screen), b"".join(screen.freeze(0))
                seen += [visible(xterm(SIZE, each)) for each in drawn]
        seen.append(screen.text(history=True))
        screen.resize(Size(25, 8))
        results.append((seen, screen.signals, screen.text(history=True).split("\n")[-1000:]))
        assert bool(shelved) == shelves
    assert results[0] == results[1]


def test_a_shelved_screen_keeps_the_history_of_its_widest_grid():
    screen = EmulatedScreen(Size(200, 24), LIGHT, 1000)
    screen.feed(b"".join(b"%0150d\r\n" % n for n in range(1000)))
    screen.resize(SIZE)
    shelve(screen)
    assert screen.is_shelved
    assert len(b"".join(screen.freeze(50_000))) < 51_000
    screen.resize(Size(200, 24))
    assert screen.text(history=True).splitlines() == [f"{n:0150}" for n in range(1000)]


def test_a_shelved_screen_gives_as_much_history_as_fits(xterm):
    screen = EmulatedScreen(SIZE, LIGHT, 1000)
    lines = b"".join(b"line %d\r\n" % n for n in range(900))
    screen.feed(b"\x1b[3g\x1b[5G\x1bH\r\x1b[31m" + lines + b"\x1b[?1049hon top")
    shelve(screen)
    drawn = [b"".join(screen.freeze(most)) for most in (1 << 20, 5000)]
    assert screen.is_shelved
    assert 5000 < len(drawn[1]) < 5000 + len(b"".join(screen.freeze(0))) + 1
    everything, newest = (xterm(SIZE, each, b"\x1b[?1049l\tx")["text"] for each in drawn)
    assert newest[-1].split() == ["x"]
    assert newest == everything[-len(newest) :]
    assert b"38;5;1m" in drawn[1].partition(b"line")[0]
