import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    flags = ("--use-angle=swiftshader", "--enable-unsafe-swiftshader")
    with chromium(tmp_path_factory.mktemp("chromium"), *flags) as browser:
        yield browser


def test_webgl_draws_until_its_context_is_lost(web, daemon):
    web.page.add_init_script("localStorage['va.renderer'] = 'webgl'")
    web.open(daemon, daemon.sh("echo ready; cat")).wait_for("ready")
    rows = web.page.locator(".xterm-rows")
    expect(rows).to_have_count(0)
    web.page.locator(".xterm-screen canvas:not([class])").evaluate(
        "canvas => canvas.getContext('webgl2').getExtension('WEBGL_lose_context').loseContext()"
    )
    expect(rows).to_contain_text("ready")
    web.run("in the DOM")
    expect(rows).to_contain_text("in the DOM")
