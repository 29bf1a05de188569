from playwright.sync_api import expect

from tests.support.tool_calls import Agent


def make_preview(daemon, home, title):
    (home / "site").mkdir(exist_ok=True)
    (home / "site/plan.md").write_text("# The plan")
    daemon.api("POST", "/workspaces", {"path": str(home / "site")})
    return Agent(daemon).md_preview(file="plan.md", cwd=home / "site", title=title).split()[0]


def test_open_share_and_delete(web, daemon, home, new_dashboard):
    web.open(daemon, screen="previews").shows("None yet")
    link = make_preview(daemon, home, "<b>Plan</b>")
    with web.context.expect_page() as opened:
        web.page.get_by_role("link", name="Open").click()
    expect(opened.value.get_by_role("heading")).to_have_text("The plan")
    assert opened.value.evaluate("[opener, localStorage.length]") == [None, 0]
    opened.value.close()  # or each click in the tab behind it waits for throttled frames

    guest = new_dashboard()
    guest.page.goto(link)
    guest.shows("Signed out")
    web.button("Share…").click()
    web.confirm("Create link")
    shared = web.field("Share link").input_value()
    guest.page.goto(shared)
    guest.shows("The plan")
    web.button("Close").click()
    web.button("Stop sharing").click()
    expect(web.button("Stop sharing")).to_have_count(0)
    assert not guest.page.goto(shared).ok

    web.button("Delete <b>Plan</b>").click()
    web.confirm("Delete")
    web.shows("None yet")
    web.page.goto(link)
    web.shows("This page cannot open")
