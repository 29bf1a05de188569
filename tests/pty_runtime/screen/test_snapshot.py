"""A snapshot plus the rest of the output shows the same as the whole output, wherever it is cut."""

import os
import random
import select

import pytest
from ptyprocess import PtyProcess

from tests.support.programs import require
from va.protocol.terminal import Size
from va.pty_runtime.screen.emulated import EmulatedScreen
from va.pty_runtime.screen.ghostty import lib
from va.pty_runtime.theme import DARK

SEEDS = int(os.environ.get("VA_TEST_SEEDS", "150"))
USED = (
    b"old\r\n" * 30
    + b"\x1b[3g\x1b[?1049h\x1b[2;3r\x1b[?6;1;1002;1006;2004h\x1b[?7;25l\x1b[4h\x1b=\x1b[5 q"
    + b"\x1b[7;41m\x1b(0\x1b7junk\x1b]2;cut off"
)
WORDS = ["a", "word ", "  ", "界", "é", "e\u0301", "🚀", "🥲", "─│", "0123456789", "한국"]
WORDS += ["2\ufe0f\u20e3", "✌\ufe0f", "✍\ufe0e"]
PENS = ["0", "1", "2", "3", "4", "4:3", "7", "9", "53", "22", "24", "27", "31", "94", "39"]
PENS += ["42", "104", "49", "38;5;200", "48;5;17", "38;2;1;2;3", "48;2;250;128;0"]
MODES = [1, 25, 1000, 1002, 1003, 1004, 1006, 2004, 2026]


def snapshot(size, output, history=True, lines=10_000):
    screen = EmulatedScreen(size, DARK, lines)
    screen.feed(output)
    return b"".join(screen.freeze(history << 30))


def visible(state):
    ignored = ("answers", "bells", "clipboard", "wrapped")
    return {key: value for key, value in state.items() if key not in ignored}


def generate(rng, size):
    """Output that both emulators read alike; docs/architecture.md lists where they differ."""
    cols, rows = size

    def text():
        return "".join(rng.choices(WORDS, k=rng.randint(1, 6)))

    def narrow():
        return "".join(rng.choices(["ab", " ", "é", "xyz"], k=rng.randint(1, 8)))

    def pen():
        return f"\x1b[{';'.join(rng.choices(PENS, k=rng.randint(1, 2)))}m"

    def place():
        return f"\x1b[{rng.randint(1, rows)};{rng.randint(1, cols)}H"

    def setting():
        return rng.choice(
            [
                f"\x1b[?{rng.choice(MODES)}{rng.choice('hhl')}",
                f"\x1b]{rng.choice('02')};title {rng.randint(0, 99)} 界{rng.choice(ENDS)}",
                rng.choice(["\x1b=", "\x1b>", "\x07", "\x1b[6n", "\x1b[c", "\x1b]11;?\x07"]),
                rng.choice(["\x1b]52;c;aGk=\x07", "\x1bP$qm\x1b\\", "\x1b_Gi=1,a=q;AAAA\x1b\\"]),
            ]
        )

    def log_line():
        link = f"\x1b]8;;http://h/{rng.randint(0, 9)}\x1b\\link\x1b]8;;\x1b\\"
        shape = f"\x1b[{rng.randint(1, 6)} q"
        parts = [rng.choice([text(), text(), pen(), link, setting(), shape]) for _ in range(5)]
        return "".join(parts[: rng.randint(0, 5)]) + "\x1b[m\r\n"

    def edit():
        count = rng.randint(1, 4)
        return place() + rng.choice(
            [
                narrow(),
                pen() + narrow(),
                f"x\x1b[{count}b",
                f"\x1b[{count}C\x1b[D{narrow()}",
                f"\x1b[{rng.choice('012')}K",
                rng.choice(["\x1b[J", "\x1b[A\x1b[1J"]),
                f"{narrow()}\x1b[K",
                f"\x1b[{count}X",
                f"\x1b[m\x1b[{count}{rng.choice('@PLM')}",
                "\r\t",
                "\x1b(0lqk\x1b(B",
                "\x1b)0\x0ex\x0f",
                f"\r\x1b[4h{narrow()[:3]}\x1b[4l",
                f"\x1b[?7l{narrow()}\r\x1b[?7h",
                f"\x1b7{pen()}\x1b[H{narrow()[:5]}\x1b8",
                setting(),
            ]
        )

    def in_margins():
        origin = rng.choice(["", "\x1b[?6h"])
        moves = "".join(rng.choices([narrow(), "\r\n", "\r\x1bM", "\x1b[2;2H"], k=8))
        return f"\x1b[m\x1b[2;{rows - 1}r{origin}{moves}\x1b[?6l\x1b[r"

    def drawing():
        parts = [rng.choice([edit] * 6 + [in_margins])() for _ in range(rng.randint(1, 12))]
        return "".join(parts).replace("\x1b[?6l\x1b[r", "\x1b[?6l\x1b[r\x1b[m")

    def scene():
        kind = rng.randrange(3)
        if kind == 0:
            blank_below = "\x1b[m\r\x1b[J"
            return blank_below + "".join(log_line() for _ in range(rng.randint(1, 2 * rows)))
        if kind == 1:
            return "\x1b[m\x1b[H\x1b[J" + drawing()
        return f"\x1b[m\r\x1b[?1049h{drawing()}\x1b[?1049l\x1b[m"

    return "".join(scene() for _ in range(rng.randint(1, 4))).encode()


ENDS = ["\x07", "\x1b\\"]


def assert_any_cut_shows_the_same(xterm, size, output, cuts, rng):
    whole = visible(xterm(size, output))
    for cut in cuts:
        head, rest = output[:cut], output[cut:]
        before, drawn = rng.choice([b"", USED]), snapshot(size, head)
        at_once = xterm(size, before, drawn)
        assert (at_once["answers"], at_once["bells"], at_once["clipboard"]) == ("", 0, 0)
        assert visible(at_once) == visible(xterm(size, head)), (head, drawn)
        assert visible(xterm(size, before, drawn, rest)) == whole, (head, drawn, rest)


@pytest.mark.parametrize("batch", range(5))
def test_generated_output_cut_at_any_byte(xterm, batch):
    for seed in range(batch, SEEDS, 5):
        rng = random.Random(seed)
        size = Size(rng.randint(10, 40), rng.randint(4, 10))
        output = generate(rng, size)
        cuts = [rng.randint(0, len(output)) for _ in range(3)]
        assert_any_cut_shows_the_same(xterm, size, output, cuts, rng)


def test_one_dense_stream_cut_at_every_byte(xterm):
    output = (
        "\x1b[4G\x1bH\r\t\r\x1b]2;t\x07\x1b[4;44mab\x1b[3Cc\x1b[K\x1b[m\r\n123456789界e\u0301🚀\r\n\x1b[41m\x1b[K\x1b[m\n"
        "\x1b]8;;http://h\x1b\\l\x1b]8;;\x1b\\-\x1b[8b\r\n\x1b[?1049h\x1b[?1003;1000h\x1b[2;3r\x1b[?6h"
        "\x1b(0q\x1b7\x1b(B\x1b[2;1H0123456789z\x1b8q\x1b[?6l\x1b[r\x1b[?1049l\x1b(B\r\t$ "
    ).encode()
    cuts = range(len(output) + 1)
    assert_any_cut_shows_the_same(xterm, Size(10, 4), output, cuts, random.Random(0))


def record(argv, size, script):
    """Run a program for real. Each step waits for some output, then types."""
    env = {**os.environ, "TERM": "xterm-256color"}
    process = PtyProcess.spawn(argv, dimensions=size[::-1], env=env)
    output = b""
    try:
        for awaited, keys in [*script, (b"\0never", b"")]:
            seen = len(output)
            while awaited not in output[seen:]:
                assert select.select([process.fd], [], [], 30)[0], (awaited, output)
                output += process.read(65536)
            process.write(keys)
    except EOFError:
        assert keys == b"", output
    process.close()
    return output


@pytest.mark.parametrize("program", ["vim", "less", "top"])
def test_real_programs_cut_at_any_byte(xterm, tmp_path, program):
    file = tmp_path / "sample.py"
    file.write_text("".join(f"def f{n}(x='界é'):  # {'long ' * (n % 23)}\n" for n in range(300)))
    arguments, script = {
        "vim": (
            ["-u", "NONE", "-N", "-n", "+syntax on", "+set number cursorline ls=2", file],
            [(b"f9", b"\x06\x05\x05:vsplit\r150Gohello\x1b"), (b"hello", b"Vkk:q!\x15qa!\r")],
        ),
        "less": (["-N", file], [(b"f9", b" jjk/f200\r"), (b"f205", b"G"), (b"END", b"q")]),
        "top": (["-d", "0.1", "-n", "3"], []),
    }[program]
    size, rng = Size(80, 24), random.Random(1)
    output = b"$ before\r\n" + record([require(program), *map(str, arguments)], size, script)
    assert len(output) > 2000
    assert_any_cut_shows_the_same(xterm, size, output, rng.sample(range(len(output)), 25), rng)


def test_long_lines_rewrap_after_a_snapshot(xterm):
    size, output = Size(10, 4), ("0123456789abcde\r\n123456789界x\r\n" * 3).encode()
    wider = xterm(size, snapshot(size, output), (30, 4))["text"]
    assert wider[:2] == ["0123456789abcde", "123456789界x"]


@pytest.mark.parametrize("seed", range(12))
def test_skimming_a_flood_ends_in_the_state_of_reading_it_all(seed):
    rng = random.Random(seed)
    size = Size(rng.randint(60, 200), 6)
    pens = [f"\x1b[{pen}m" for pen in PENS if seed % 2 or pen != "0"]
    parts = [*WORDS, *pens, "\t", "\b", "\r", "\n", "\x1b[K", "x" * size.cols, *["\r\n"] * 12]
    parts += ["\x1b[3C", "\x1b[7G", "\x1b[2X"]
    prelude = ["", "\x1b[2;4r\x1b[6H", "\x1b[?1049h", "\x1b[4h\x1b[?7l", "\x1b]2;", "\x1b(0"]
    output = prelude[seed // 2].encode()
    for ending in ("\x1b[6n", "\x0e\x1b)0", ""):
        output += "".join([*rng.choices(parts, k=rng.randint(10, 30) * 1000), ending]).encode()
    states = []
    for chunk in (1000, rng.randint(3000, 9000)):  # small chunks are never skimmed
        screen = EmulatedScreen(size, DARK, 50)
        answers = b"".join(screen.feed(output[n : n + chunk]) for n in range(0, len(output), chunk))
        states.append((answers, b"".join(screen.freeze(1 << 30))))
    assert states[0] == states[1]


@pytest.mark.parametrize("cols", [20, 120, 400])
def test_history_has_exactly_the_configured_lines(xterm, cols):
    size, output = Size(cols, 5), b"".join(b"%d\r\n" % n for n in range(30_000))
    lines = xterm(size, snapshot(size, output))["text"]
    assert lines == [*map(str, range(30_000 - 10_004, 30_000)), ""]


def test_screen_alone(xterm):
    size, output = Size(20, 3), b"".join(b"%d\r\n" % n for n in range(5000))
    assert xterm(size, USED, snapshot(size, output, history=False))["text"] == ["4998", "4999", ""]


def test_cut_in_a_huge_string_shows_none_of_it(xterm):
    size, screen = Size(20, 3), EmulatedScreen(Size(20, 3), DARK, 100)
    screen.feed(b"a\x1b]52;c;" + b"QUJD" * 500_000)
    drawn, rest = b"".join(screen.freeze(1 << 30)), b"QUJD\x07b"
    screen.feed(rest)
    assert xterm(size, drawn, rest)["screen"][0] == screen.text(history=True) == "ab"


def test_state_that_xterm_js_lacks_is_restored_for_other_terminals():
    output = b"\x1b[>1u\x1b[>4;2m\x1b]4;1;#102030\x07\x1b]11;#405060\x07\x1b[?1049h\x1b[>5u\x1b[>7u"
    copy = EmulatedScreen(Size(20, 3), DARK, 100)
    copy.feed(snapshot(Size(20, 3), output))
    ask = b"\x1b[?u\x1b[<u\x1b[?u\x1b[?1049l\x1b[?u\x1b]4;1;?\x07\x1b]11;?\x07"
    assert copy.feed(ask) == (
        b"\x1b[?7u\x1b[?5u\x1b[?1u\x1b]4;1;rgb:1010/2020/3030\x07\x1b]11;rgb:4040/5050/6060\x07"
    )
    assert copy.terminal.extra("keyboard") == b"\x1b[>4;2m"


def test_variation_selectors_stay_in_text_titles_and_links():
    text = "2\ufe0f\u20e3 ✌\ufe0f ✍\ufe0e"
    link = f"\x1b]8;;file:///{text}\x1b\\{text}"
    screen = EmulatedScreen(Size(20, 3), DARK, 100)
    for byte in f"\x1b]2;{text}\x07{link}\x1b]8;;\x1b\\\r\n{text}".encode():
        screen.feed(bytes([byte]))
    assert (screen.text(history=True), screen.signals[0].text) == (f"{text}\n{text}", text)
    drawn = b"".join(screen.freeze(1 << 30))
    assert link.encode() in drawn
    for cut in range(60):
        copy = EmulatedScreen(Size(20, 3), DARK, 100)
        copy.restore(drawn + b"\0" * cut)
        assert copy.text(history=True) == f"{text}\n{text}"


def test_the_page_and_the_model_agree_on_widths(xterm):
    blocks = [(0xA1, 0x590), (0x2010, 0x2028), (0x2190, 0x2BFF), (0x3041, 0x3100)]
    points = [n for block in [*blocks, (0x1F300, 0x1FAF9)] for n in range(*block)]
    drawn = xterm((8, 2), "".join(f"a{chr(n)}\x1b[6n\r\n" for n in points).encode())["answers"]
    widths = [int(answer.split(";")[1]) - 2 for answer in drawn.split("R")[:-1]]
    model = [lib.ghostty_unicode_codepoint_width(n) for n in points]
    assert [hex(n) for n, a, b in zip(points, widths, model, strict=True) if a != b] == []


def test_a_huge_history_keeps_its_newest_rows_within_the_byte_limit(xterm):
    size, screen = Size(40, 3), EmulatedScreen(Size(40, 3), DARK, 10_000)
    colours = b"".join(b"\x1b[38;2;%d;0;0mx" % n for n in range(30))
    screen.feed(b"".join(b"%b\x1b[m%d\r\n" % (colours, n) for n in range(3000)))
    drawn = b"".join(screen.freeze(500_000))
    lines = xterm(size, drawn)["text"][:-1]
    assert 250_000 < len(drawn) < 510_000
    assert lines == [f"{'x' * 30}{n}" for n in range(3000 - len(lines), 3000)]


def test_a_glance_from_a_narrow_viewer_costs_no_history():
    screen = EmulatedScreen(Size(200, 24), DARK, 10_000)
    screen.feed(b"".join(b"%0150d\r\n" % n for n in range(9000)))
    screen.resize(Size(40, 20))
    screen.feed(b"$ ")
    screen.resize(Size(200, 24))
    assert screen.text(history=True).splitlines() == [*(f"{n:0150}" for n in range(9000)), "$"]


def test_output_that_may_take_long_is_left_whole_for_a_thread():
    screen = EmulatedScreen(Size(80, 24), DARK, 0)
    screen.feed(b"x\x1b[6")
    assert screen.take(b"5535by") is None
    assert screen.text(history=False) == "x"
    assert EmulatedScreen(Size(1000, 200), DARK, 0).take(b"\x1b[L") is None


@pytest.mark.parametrize("between", ["", "\x1b[m", "\r", "\x1b[A\x1b[1m", "\x1b[5G", "\x1b[1;2H"])
@pytest.mark.parametrize("erase", ["\x1b[K", "\x1b[0K"])
def test_an_erase_after_a_full_line_erases_what_the_page_does(xterm, between, erase):
    size, output = Size(10, 2), f"0123456789\r\n\x1b[C12345678H{between}{erase}".encode()
    assert xterm(size, snapshot(size, output))["text"] == xterm(size, output)["text"]


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        ("\x1b[?1049hab界\r\nc\x1b]2;ti", "tle\x07d", ["ab", "cd"]),
        ("a\x1b[?1049hab界\x1b[?1049l", "b", ["ab", ""]),
        ("\x1b[?7lab界\r\n", "", ["ab", "界", ""]),
    ],
)
def test_narrowing_through_a_wide_character_leaves_a_screen_to_attach_to(
    xterm, before, after, shown
):
    screen = EmulatedScreen(Size(10, 2), DARK, 100)
    screen.feed(before.encode())
    screen.resize(Size(3, 2))
    state = xterm((3, 2), b"".join(screen.freeze(1 << 20)), after.encode())
    assert (state["alternate"] or state["text"]) == shown


def test_a_sequence_that_binary_data_began_leaves_a_screen_to_attach_to(xterm):
    assert xterm((9, 1), snapshot(Size(9, 1), b"text\x1b\x98\x9b"))["text"] == ["text"]


def test_a_progress_bar_piles_up_no_work_for_the_next_attach():
    screen = EmulatedScreen(Size(80, 24), DARK, 10_000)
    for _ in range(200):
        screen.feed(b"\r\x1b[K 12%" * 500)
    assert not screen._skimmer.is_far_behind


def test_a_screen_alone_is_frozen_without_its_history():
    screen = EmulatedScreen(Size(120, 40), DARK, 10_000)
    screen.feed((b"x" * 100 + b"\r\n") * 10_000)
    alone, whole = (len(screen.terminal.encode(history=history)) for history in (False, True))
    assert alone < whole / 10


def test_output_taken_a_byte_at_a_time_ends_in_the_same_state():
    size = Size(20, 6)
    output = b"line\r\n" * 500 + generate(random.Random(0), size) + b"\x1b[?7$p\x1b[?6n"
    whole, bytewise = (EmulatedScreen(size, DARK, 1000) for _ in range(2))
    answers = bytewise.feed(output[:2500])  # which is deferred
    for byte in (output[n : n + 1] for n in range(2500, len(output))):
        answers += bytewise.feed(byte) if (taken := bytewise.take(byte)) is None else taken
    assert answers == whole.feed(output)
    assert b"".join(bytewise.freeze(1 << 20)) == b"".join(whole.freeze(1 << 20))
