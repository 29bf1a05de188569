"""Drawing, keys, search, links and themes."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import KeyRecorder
from tests.support.daemon import eventually


def test_wide_characters_take_two_cells_live_and_after_a_reattach(web, daemon):
    session = daemon.sh("echo ready; read x; printf 'a🚀界b'; cat")
    web.open(daemon, session).wait_for("ready")
    daemon.type(session, "\n")
    for _ in range(2):
        web.wait_for("界b")
        assert web.terminal("terminal.buffer.active.getLine(2).getCell(5).getChars()") == "b"
        web.page.reload()


def test_erase_above_from_the_last_cell_freezes_nothing(web, daemon):
    erasers = [r"\033[999;999H\033[1J", r"\033[999;999H\033[?1J", r"\033[999;999Hx\033[1J"]
    script = "".join(f"read x; printf '{each}\\033[Hround-{n}';" for n, each in enumerate(erasers))
    session = daemon.sh(f"stty -echo; echo ready; {script} cat")
    web.open(daemon, session).wait_for("ready")
    for n in range(len(erasers)):
        daemon.type(session, "\n")
        web.wait_for(f"round-{n}")
        assert "".join(web.lines()) == f"round-{n}"


def test_shift_enter_is_what_the_program_asked_for(web, daemon):
    asked = {
        "": "\r",
        "\x1b[>1u": "\x1b[13;2u",
        "\x1b[>4;2m": "\x1b[27;2;13~",
        "\x1b[>1u\x1b[<u": "\r",
        "\x1b[?1049h\x1b[>7u": "\x1b[13;2u",
    }
    for request, sent in asked.items():
        keys = KeyRecorder(daemon, request)
        web.page.goto(f"{daemon.url}/#/s/{keys.id}") if request else web.open(daemon, keys.id)
        expect(web.tabs.last.get_by_role("link")).to_have_attribute("aria-current", "page")
        web.wait_for("ready")
        web.page.keyboard.press("Shift+Enter")
        web.page.keyboard.press("Enter")
        web.page.keyboard.type(".")
        keys.expect(f"{sent}\r.")


def test_the_shell_keeps_its_keys_and_shortcuts_send_nothing(web, daemon):
    keys = KeyRecorder(daemon)
    web.open(daemon, keys.id).wait_for("ready")
    web.terminal("terminal.selectAll()")
    for letter in "abcdefgklnprstuvwxyz":
        web.page.keyboard.press(f"Control+{letter}")
        keys.expect(chr(ord(letter) & 0x1F))
    for key in ("Control+Shift+Y", "Control+Shift+Comma", "Control+Shift+Minus", "Alt+b", "Tab"):
        web.page.keyboard.press(key)
    keys.expect("\x1f\x1bb\t")


@pytest.mark.parametrize(("text", "key_code"), [("한국", 229), ("東京", 13)])
def test_composed_text_is_sent_once_without_its_enter(web, daemon, text, key_code):
    keys = KeyRecorder(daemon, "\x1b[>1u")
    web.open(daemon, keys.id).wait_for("ready")
    send = web.context.new_cdp_session(web.page).send
    for length in (1, 2):
        span = {"selectionStart": length, "selectionEnd": length}
        send("Input.imeSetComposition", {"text": text[:length], **span})
    enter = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": key_code}
    send("Input.dispatchKeyEvent", {"type": "rawKeyDown", **enter})
    send("Input.insertText", {"text": text})
    send("Input.dispatchKeyEvent", {"type": "keyUp", **enter})
    keys.expect(text)
    web.page.keyboard.type(".")
    keys.expect(".")


def test_search_finds_text_in_the_history(web, daemon):
    web.open(daemon, daemon.sh("echo Needle; seq 300; echo needle; cat")).wait_for("needle")
    web.page.keyboard.press("Control+Shift+F")
    web.page.keyboard.type("needle")
    web.shows("2 of 2")
    web.page.keyboard.press("Enter")
    web.shows("1 of 2")
    assert web.terminal("[terminal.getSelection(), terminal.buffer.active.viewportY]") == [
        "Needle",
        0,
    ]
    web.button("Match case").click()
    web.shows("1 of 1")
    web.button("Regular expression").click()
    web.field("Find").fill("(")
    web.shows("Bad pattern")
    web.page.keyboard.press("Escape")
    web.run("back in the terminal")
    web.wait_for("back in the terminal")


def test_only_http_links_open(web, daemon):
    targets = ["javascript:alert(1)", "file:///etc/passwd", "https://osc.test/a"]
    links = "".join(f"\x1b]8;;{target}\x07link\x1b]8;;\x07\r\n" for target in targets)
    web.page.add_init_script("window.opened = []; open = (url) => opened.push(url)")
    web.open(daemon, KeyRecorder(daemon, f"{links}http://plain.test/b\r\n").id).wait_for("ready")
    web.page.keyboard.down("Control")
    for row in range(4):
        web.page.mouse.move(*web.cell(1, row))
        if row >= 2:
            expect(web.screen()).to_have_attribute("title", re.compile(["osc", "plain"][row - 2]))
        web.page.mouse.click(*web.cell(2, row))
    assert web.page.evaluate("opened") == ["https://osc.test/a", "http://plain.test/b"]


def test_the_child_is_told_the_theme_and_the_size_of_the_font(web, daemon):
    keys = KeyRecorder(daemon, "\x1b[?2031h")
    web.open(daemon, keys.id).wait_for("ready")
    wide = daemon.session(keys.id)["cols"]
    web.button("Settings").click()
    web.page.get_by_role("radio", name="Light").check()
    keys.expect("\x1b[?997;2n")
    web.field("Font size").select_option("20")
    eventually(lambda: daemon.session(keys.id)["cols"] < wide * 0.8)

    web.page.reload()
    web.button("New shell").click()
    web.wait_for("$")
    web.run("echo theme-$COLOR_THEME")
    web.wait_for("theme-light")
    assert web.terminal("[terminal.options.fontSize, terminal.options.theme.background]") == [
        20,
        "#ffffff",
    ]


def test_a_viewer_shows_the_grid_of_whoever_typed_last(web, daemon, new_dashboard):
    session = daemon.sh("echo ready; cat")
    web.open(daemon, session).wait_for("ready")
    own = web.terminal("terminal.cols")
    small = new_dashboard(viewport={"width": 800, "height": 500}).open(daemon, session)
    small.run("small")
    web.wait_for("small")
    assert web.terminal("terminal.cols") == small.terminal("terminal.cols") < own
    web.button("Fit to this window").click()
    small.until(lambda: small.terminal("terminal.cols") == own)


def test_a_hidden_tab_keeps_its_place_and_follows_the_font_size(web, daemon):
    first, second = daemon.sh("seq 500; cat"), daemon.sh("echo other; cat")
    web.open(daemon, first).wait_for("500")
    web.screen().hover()
    web.page.mouse.wheel(0, -500)
    expect(web.button("Latest")).to_be_visible()
    top = web.terminal("terminal.buffer.active.viewportY")
    web.tabs.nth(1).click()
    web.wait_for("other")
    web.tabs.nth(0).click()
    web.wait_for("500")
    assert web.terminal("terminal.buffer.active.viewportY") == top

    web.tabs.nth(1).click()
    web.button("Settings").click()
    web.field("Font size").select_option("24")
    web.page.keyboard.press("Escape")
    eventually(lambda: daemon.session(second)["cols"] < 80)
    web.tabs.nth(0).click()
    eventually(lambda: daemon.session(first)["cols"] == daemon.session(second)["cols"])
    web.run("back")
    expect(web.screen()).to_contain_text("back")
    expect(web.button("Latest")).to_be_hidden()
