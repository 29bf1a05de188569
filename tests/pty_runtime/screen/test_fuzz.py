"""Broken and odd output, at odd sizes. A crash in the screen model would end every session."""

import os
import random

import pytest

from va.cli.attach.display import Display
from va.cli.attach.passthrough import Passthrough
from va.protocol.escapes import ANSWER, QUERY
from va.protocol.terminal import SNAPSHOT_RESET, Size
from va.pty_runtime.screen.byte_tail import ByteTailScreen
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.theme import DARK

SEEDS = int(os.environ.get("VA_TEST_SEEDS", "150"))
NUMBERS = ["", *"0123468", "38;2", "47", "69", "999", "1049", "2027", "65536", "9" * 30]
TEXTS = [
    "a",
    "word " * 9,
    "界界界界",
    "🚀",
    "\u0301",
    "👨\u200d👩",
    "\ufe0f",
    *"\r\n\n\t\b\x07\x0e\x18",
]
STRINGS = ["]8;;u", "]8;;", "]2;t", "]4;1;#123", "]9;4;9", "]9;4;1", "]7501;state=done:msg=*", "P"]
NOISE = b"\x1b\x1b\x1b[]P_1;\0\n\x7f\x90\x98\x9b\x9c\x9d\xc3\xe7\xf0\xff"


def junk(rng):
    def sequence():
        numbers = rng.choice(";:").join(rng.choices(NUMBERS, k=rng.randrange(3)))
        prefix, between = rng.choice(["", "", "", "?", "?", *">=<"]), rng.choice(["", "", *' $"'])
        return f"\x1b[{prefix}{numbers}{between}{rng.choice('@ABCDGHJKLMPSTXZbcghhhllmmnpqrrstu')}"

    kinds = [
        *[sequence, lambda: rng.choice(TEXTS)] * 4,
        lambda: "\x1b[?" + rng.choice(["6", "7", "47", "1049", "2027"]) + rng.choice("hl"),
        lambda: "\x1b" + rng.choice([*"78DEHMNVWc", "#8", "(0", ")0", "", "["]),
        lambda: "\x1b" + rng.choice(STRINGS) + rng.choice(["\x07", "\x1b\\", ""]),
    ]
    noise = bytes(rng.choices(NOISE, k=rng.choice([0, 0, 3, 5])))
    return "".join(rng.choice(kinds)() for _ in range(rng.randint(1, 60))).encode() + noise


def any_size(rng):
    return Size(rng.choice([2, 3, 7, 40]), rng.choice([1, 2, 5]))


@pytest.mark.parametrize("model", [EmulatedScreen, ByteTailScreen])
def test_a_model_takes_anything_and_answers_only_with_answers(model):
    for seed in range(SEEDS):
        rng = random.Random(seed)
        screen = model(any_size(rng), DARK, rng.choice([0, 20]))
        for _ in range(6):
            answers = screen.feed(junk(rng))
            assert not ANSWER.sub(b"", answers), (seed, answers)
            if rng.random() < 0.6:
                screen.resize(any_size(rng))
            drawn = b"".join(screen.freeze(rng.choice([0, 1 << 20])))
            assert drawn.startswith(SNAPSHOT_RESET)
            assert not QUERY.search(drawn), (seed, drawn)
            screen.text(history=True).encode()
        screen.close()


def test_attach_passes_on_the_same_wherever_the_output_is_cut():
    for seed in range(10 * SEEDS):
        rng = random.Random(seed)
        data, whole, cut = junk(rng) + b"\x18", Passthrough(), Passthrough()
        at = rng.randrange(len(data))
        passed = whole.feed(data)
        assert cut.feed(data[:at]) + cut.feed(data[at:]) == passed, (seed, data, at)
        assert cut.undo(80) == whole.undo(80)
        assert not QUERY.search(passed), (seed, data)


def test_attach_mirrors_anything_at_another_size():
    for seed in range(SEEDS):
        rng = random.Random(seed)
        display = Display(any_size(rng))
        shown = display.snapshot(Size(9, 4), SNAPSHOT_RESET)
        for _ in range(4):
            shown += display.output(junk(rng)) + display.paint()
        assert not QUERY.search(shown + display.finish()), seed
