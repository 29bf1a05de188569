import pytest

from tests.support.browser import DESK, PHONE
from tests.support.providers import add_profile
from tests.web.test_conversations import save_conversation
from tests.web.test_previews import make_preview


def tour(web, daemon, session, exited):
    """Visits every screen and dialog, and yields the name of each."""
    page = web.page

    def from_sidebar(name):
        if (opener := web.button("Sessions and screens")).is_visible():
            opener.click()
        page.get_by_role("navigation").get_by_text(name, exact=True).click()

    def dialog(name):
        page.get_by_role("dialog").wait_for()
        yield name
        page.keyboard.press("Escape")

    page.goto(f"{daemon.url}/")
    web.shows("Signed out")
    yield "signed out"
    web.open(daemon, session, exited).shows("Process exited")
    web.button("Find in terminal").first.click()
    web.button("Session menu").last.click()
    yield "terminals"
    page.keyboard.press("Escape")
    if (opener := web.button("Sessions and screens")).is_visible():
        opener.click()
        yield "drawer"
        page.keyboard.press("Escape")
    from_sidebar("New session")
    page.get_by_role("radio", name="Agent").check()
    yield from dialog("new session")
    page.keyboard.press("Escape")
    from_sidebar("Settings")
    yield from dialog("settings")
    page.keyboard.press("Escape")
    from_sidebar("Launch")
    page.locator(".plan:not([aria-busy])").wait_for()
    yield "launch"
    web.button("Add profile").click()
    yield from dialog("add profile")
    from_sidebar("Conversations")
    web.button("Resume").first.wait_for()
    yield "conversations"
    from_sidebar("Previews")
    web.button("Share…").wait_for()
    yield "previews"


@pytest.mark.parametrize(
    ("device", "theme"), [(DESK, "light"), (PHONE, "dark")], ids=["desk", "phone"]
)
def test_no_screen_has_a_serious_violation_or_overflows(
    claude, daemon, home, new_dashboard, device, theme
):
    add_profile()
    save_conversation(home, "Fix the login")
    make_preview(daemon, home, "Plan")
    daemon.sh(r"printf '\033]9;Allow this?\007'; cat")
    web = new_dashboard(**device, color_scheme=theme, reduced_motion="reduce")
    overflowing = """[...document.querySelectorAll("body, .scroller, dialog, .bar")]
        .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)"""
    found = {
        name: problems
        for name in tour(web, daemon, daemon.create(), daemon.sh("exit 1"))
        if (problems := web.serious_violations() + web.page.evaluate(overflowing))
    }
    assert found == {}
