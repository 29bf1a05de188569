"""A real dev server through a preview, in a real browser."""

import contextlib
import re
import subprocess

from playwright.sync_api import expect

from tests.support.agent_clis import isolated
from tests.support.browser import Dashboard, chromium, sign_in_link
from tests.support.launching import write_files
from tests.support.programs import PROGRAMS, require

MAIN = """
import {text} from "/src/text.js";
document.body.textContent = text;
import.meta.hot.accept("/src/text.js", (module) => { document.body.textContent = module.text; });
"""
CAN_READ = """(url) => fetch(url, {credentials: "include"}).then(() => true, () => false)"""


@contextlib.contextmanager
def vite(project):
    command = [PROGRAMS / "previews/node/bin/node", require("vite")]
    with subprocess.Popen(
        command, cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"NO_COLOR": "1"}
    ) as process:
        try:
            addresses = (re.search(rb"localhost:(\d+)", line) for line in process.stdout)
            yield int(next(filter(None, addresses))[1])
        finally:
            process.terminate()


@isolated  # Vite takes its usual port
def test_vite_hot_reloads_through_a_preview(site, daemon, project, home):
    files = {
        "index.html": '<body><script type="module" src="/src/main.js"></script>',
        "src/main.js": MAIN,
        "src/text.js": 'export const text = "before";',
        "plan.md": "# The plan",
    }
    write_files(project, files)
    with vite(project) as port, chromium(home) as browser:
        dashboard = Dashboard(browser)
        dashboard.page.goto(sign_in_link(daemon))
        dashboard.until(lambda: dashboard.page.evaluate("localStorage.length"), "signing in")

        plan = dashboard.context.new_page()
        plan.goto(site.agent.md_preview(file="plan.md").splitlines()[0])
        expect(plan.get_by_role("heading", name="The plan")).to_be_visible()

        page, sockets, logged = dashboard.context.new_page(), [], []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        page.on("console", lambda message: logged.append(message.text))
        page.goto(site.agent.preview(port=port).splitlines()[0])
        expect(page.locator("body")).to_have_text("before")
        dashboard.until(lambda: "[vite] connected." in logged, "Vite's socket")
        page.evaluate("window.stayed = true")
        (project / "src/text.js").write_text('export const text = "after";')
        expect(page.locator("body")).to_have_text("after")
        assert page.evaluate("window.stayed")
        assert sockets[-1].startswith(page.url.replace("http", "ws", 1))

        assert page.evaluate("[localStorage.length, document.cookie]") == [0, ""]
        assert page.evaluate(CAN_READ, "/src/text.js")
        assert not page.evaluate(CAN_READ, plan.url)
        assert not page.evaluate(CAN_READ, f"{daemon.url}/api/service/health")

        stranger = browser.new_context().new_page()
        assert stranger.goto(page.url).status == 401
        stranger.goto(site.link(site.server(port), "share"))
        expect(stranger.locator("body")).to_have_text("after")
