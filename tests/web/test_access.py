"""Signing in, and what other origins may do."""

import urllib.request
from urllib.error import HTTPError

import pytest

from tests.support.browser import sign_in_link

TRY_A_SOCKET = """([url, token]) => new Promise((done) => {
    const socket = new WebSocket(url, ["va.v2", `va.token.${token}`]);
    socket.onopen = () => done("opened");
    socket.onclose = () => done("refused");
})"""


def test_a_link_works_once_and_leaves_no_secret_in_the_history(web, daemon, new_dashboard):
    link = sign_in_link(daemon)
    web.page.goto(link)
    web.wait_for("$")
    entries = web.context.new_cdp_session(web.page).send("Page.getNavigationHistory")["entries"]
    assert not any("ticket" in entry["url"] for entry in entries)
    assert daemon.token not in link + web.page.evaluate("JSON.stringify(localStorage)")
    assert web.context.cookies() == []

    late = new_dashboard()
    late.page.goto(link)
    late.shows("has been used already")
    late.page.goto(sign_in_link(daemon))  # only the fragment changes
    late.wait_for("$")


def test_a_token_leaves_the_address_bar_and_a_restart_signs_out(web, daemon):
    web.open(daemon, screen="launch")
    assert web.page.url == f"{daemon.url}/#/launch"
    daemon.restart()
    web.shows("Signed out")
    web.shows("va open")
    web.context.new_page().goto(sign_in_link(daemon))
    web.shows("Launch an agent")  # this tab follows the other


def test_signing_out_forgets_the_token(web, daemon):
    web.open(daemon).button("Settings").click()
    web.button("Sign out of this browser").click()
    web.page.reload()
    web.shows("Signed out")


def test_the_page_runs_no_inline_script_and_cannot_be_framed(web, daemon):
    web.open(daemon)
    with pytest.raises(Exception, match="TrustedHTML"):
        web.page.evaluate("document.body.innerHTML = '<script>alert(1)</script>'")
    web.faults.clear()
    policy = urllib.request.urlopen(f"{daemon.url}/").headers["Content-Security-Policy"]
    assert {"default-src 'none'", "script-src 'self'"} <= set(policy.split("; "))

    other = web.context.new_page()
    other.goto(f"{daemon.url}/api/service/health")
    with other.expect_console_message(lambda message: "frame-ancestors" in message.text):
        other.set_content(f'<iframe src="{daemon.url}/"></iframe>')


def test_other_hosts_and_origins_are_refused_even_with_the_token(web, daemon):
    socket_url = f"ws://127.0.0.1:{daemon.port}/va/ws/sessions"
    assert web.page.evaluate(TRY_A_SOCKET, [socket_url, daemon.token]) == "refused"  # from null
    for host in ("rebind.test", "127.0.0.1.rebind.test"):
        assert web.page.goto(f"http://{host}:{daemon.port}/va/").status == 403
        own_socket = socket_url.replace("127.0.0.1", host)
        assert web.page.evaluate(TRY_A_SOCKET, [own_socket, daemon.token]) == "refused"
        for route in ("api/sessions", "mcp", "local-api/p/x/anthropic/v1/messages"):
            options = {"method": "POST", "headers": {"Authorization": f"Bearer {daemon.token}"}}
            status = "([route, options]) => fetch(route, options).then(reply => reply.status)"
            assert web.page.evaluate(status, [route, options]) == 403
    web.page.goto(f"{daemon.url}/api/service/health")
    assert web.page.evaluate(TRY_A_SOCKET, [socket_url, "wrong"]) == "refused"
    assert web.page.evaluate(TRY_A_SOCKET, [socket_url, daemon.token]) == "opened"


def test_the_dashboards_routes_need_the_token(daemon):
    for route in ("uploads", "directories", "launch", "launch/plan", "model-profiles/p/test"):
        with pytest.raises(HTTPError, match="401"):
            urllib.request.urlopen(f"{daemon.url}/api/{route}", b"")
