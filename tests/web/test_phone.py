import pytest
from playwright.sync_api import expect

from tests.support.browser import PHONE, KeyRecorder
from tests.support.daemon import eventually


@pytest.fixture
def phone(daemon, new_dashboard):
    return new_dashboard(**PHONE, permissions=["clipboard-read", "clipboard-write"])


def drag(phone, *cells, once_pressed=lambda: None):
    send = phone.context.new_cdp_session(phone.page).send
    points = [dict(zip("xy", phone.cell(*cell), strict=True)) for cell in cells]
    send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": points[:1]})
    once_pressed()
    for point in points[1:]:
        send("Input.dispatchTouchEvent", {"type": "touchMove", "touchPoints": [point]})
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_key_bar_types_and_leaves_the_keyboard_up(phone, daemon):
    keys = KeyRecorder(daemon, "\x1b[?1h\x1b[>1u")
    phone.open(daemon, keys.id).wait_for("ready")
    phone.screen().tap()
    for name in ("Esc", "Tab", "Arrow up", "Arrow down", "Arrow right", "Ctrl", "Arrow left"):
        phone.button(name).tap()
    keys.expect("\x1b\t\x1bOA\x1bOB\x1bOC\x1b[1;5D")
    phone.button("Ctrl").tap()
    phone.page.keyboard.type("cc")
    phone.button("Shift+Enter").tap()
    keys.expect("\x03c\x1b[13;2u")
    assert phone.terminal("document.activeElement === terminal.textarea")


@pytest.mark.parametrize("keyboard", ["shrinks the page", "covers the page"])
def test_the_prompt_stays_above_the_keyboard(phone, daemon, keyboard):
    session = daemon.sh("seq 100; printf 'prompt>'; cat")
    phone.open(daemon, session).wait_for("prompt>")
    tall = daemon.session(session)["rows"]
    if keyboard == "shrinks the page":
        phone.page.set_viewport_size({"width": 390, "height": 500})
    else:
        phone.page.evaluate("""Object.defineProperty(visualViewport, "height", {value: 500});
            visualViewport.dispatchEvent(new Event("resize"))""")
    eventually(lambda: phone.terminal("terminal.rows") < tall * 0.7)
    bar = phone.page.get_by_role("toolbar").bounding_box()
    assert phone.cell(0, phone.lines().index("prompt>"))[1] < bar["y"] <= 500 - bar["height"]


def test_a_drag_scrolls_the_history(phone, daemon):
    phone.open(daemon, daemon.sh("seq 500; cat")).wait_for("500")
    drag(phone, (5, 5), (5, 10), (5, 25))
    above = "terminal.buffer.active.baseY - terminal.buffer.active.viewportY"
    eventually(lambda: phone.terminal(above) >= 19)
    phone.button("Latest").tap()
    eventually(lambda: phone.terminal(above) == 0)


def test_a_drag_is_the_wheel_of_a_full_screen_program(phone, daemon):
    keys = KeyRecorder(daemon, "\x1b[?1049h\x1b[?1000h\x1b[?1006h")
    phone.open(daemon, keys.id).wait_for("ready")
    drag(phone, (5, 5), (5, 10))
    assert set(keys.take("M").split("M")) == {"\x1b[<64;6;6", ""}


def test_a_long_press_selects(phone, daemon):
    phone.open(daemon, daemon.sh("echo one two three four; cat")).wait_for("four")

    def word_is_selected():
        eventually(lambda: phone.terminal("terminal.getSelection()") == "two")

    drag(phone, (5, 0), (9, 0), (12, 0), once_pressed=word_is_selected)
    phone.button("Copy").tap()
    phone.until(lambda: phone.page.evaluate("navigator.clipboard.readText()") == "two three")


def test_the_drawer_leads_to_the_session_that_needs_me(phone, daemon):
    calm, needy = daemon.create("cat"), daemon.sh(r"printf 'Allow?\a'; cat")
    phone.open(daemon, calm)
    opener = phone.button("Sessions and screens")
    expect(opener).to_have_text("1")
    opener.tap()
    phone.tabs.filter(has_text="Needs you").get_by_role("link").tap()
    phone.wait_for("Allow?")
    expect(phone.tabs.first).to_be_hidden()
    expect(opener).to_have_text("")
    assert daemon.session(needy)["cols"] < 60


def test_the_drawer_gives_way_to_a_new_session_and_to_a_new_address(phone, daemon):
    phone.open(daemon, daemon.create("cat")).button("Sessions and screens").tap()
    phone.button("New session").tap()
    expect(phone.page.get_by_role("dialog")).to_be_visible()
    expect(phone.tabs.first).to_be_hidden()
    phone.button("Cancel").tap()
    phone.button("Sessions and screens").tap()
    expect(phone.tabs.first).to_be_visible()
    phone.page.evaluate("location.hash = '#/previews'")
    expect(phone.tabs.first).to_be_hidden()


def test_the_key_bar_does_not_move_on_from_a_session_removed_elsewhere(phone, daemon):
    other, doomed = KeyRecorder(daemon), daemon.create("cat")
    phone.open(daemon, doomed)
    daemon.api("DELETE", f"/sessions/{doomed}")
    phone.shows("was removed elsewhere")
    phone.wait_for("ready")
    phone.button("Enter").tap()
    phone.screen().tap()
    phone.button("Tab").tap()
    other.expect("\t")


def test_a_tap_opens_a_link(phone, daemon):
    phone.page.add_init_script("window.opened = []; open = (url) => opened.push(url)")
    phone.open(daemon, daemon.sh("echo https://docs.test/a; cat")).wait_for("docs")
    phone.page.touchscreen.tap(*phone.cell(4, 0))
    phone.until(lambda: phone.page.evaluate("opened") == ["https://docs.test/a"])
