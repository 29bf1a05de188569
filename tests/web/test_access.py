"""Signing in, what other origins may do, and the way in through nginx."""

import json
import re
import socket
import subprocess
import urllib.request
from urllib.error import HTTPError

import pytest
import segno
from playwright.sync_api import expect

from tests.support.browser import sign_in_link
from tests.support.daemon import eventually, running_daemon, va
from tests.support.programs import ROOT, require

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


def test_qr_shows_a_link_to_the_public_url(daemon):
    refused = va("open", "--qr")
    assert refused.returncode == 2 and "set public_url" in refused.stderr
    daemon.configure(public_url="https://box.test/tools/va/")
    *drawing, _, link = va("open", "--qr").stdout.splitlines()
    assert re.fullmatch(r"https://box\.test/tools/va/#ticket=[\w-]+", link)
    dark = [
        [int(block in blocks) for block in line[2:-2]]
        for line in drawing
        for blocks in (" ▄", " ▀")
    ]
    matrix = [list(row) for row in segno.make_qr(link).matrix]
    assert dark[2 : 2 + len(matrix)] == matrix


@pytest.fixture
def behind_nginx(data_dir, tmp_path):
    """The daemon and its public URL. nginx runs the docs' config, but cuts idle sockets sooner."""
    nginx = require("nginx", "/usr/sbin/nginx")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"https://box.test:{port}/tools/va"
    settings = {"public_url": url, "terminal": {"dead_viewer_seconds": 8}}
    (data_dir / "settings.json").write_text(json.dumps(settings))
    certify = "req -x509 -nodes -subj /CN=box.test -keyout privkey.pem -out fullchain.pem"
    subprocess.run(
        [require("openssl"), *certify.split()], cwd=tmp_path, check=True, capture_output=True
    )
    with running_daemon() as daemon:
        site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/remote-access.md").read_text(), re.S)[
            1
        ]
        changes = {
            "listen 443": f"listen 127.0.0.1:{port}",
            ":12358": f":{daemon.port}",
            "/etc/ssl/va": str(tmp_path),
            "150s": "6s",
        }
        for old, new in changes.items():
            assert old in site
            site = site.replace(old, new)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {kind};" for kind in kinds)
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid pid; error_log stderr; events {}"
            f"http {{ access_log access.log; {scratch} {site} }}"
        )
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                eventually((tmp_path / "pid").exists)
                yield daemon, url
            finally:
                proxy.terminate()


def test_everything_works_through_nginx_under_a_prefix(behind_nginx, new_dashboard, tmp_path):
    daemon, url = behind_nginx
    web = new_dashboard(ignore_https_errors=True)
    sockets = []
    web.page.on("websocket", lambda socket: sockets.append(socket.url))
    web.page.goto(json.loads(va("open", "--qr", "--json").stdout)["response"]["url"])
    web.wait_for("$")
    web.page.wait_for_timeout(7000)  # idle for longer than nginx allows
    web.page.keyboard.type("wc -c <")
    web.button("Session menu").click()
    with web.page.expect_file_chooser() as chooser:
        web.page.get_by_role("menuitem", name="Attach a file").click()
    chooser.value.set_files({"name": "a b.bin", "mimeType": "", "buffer": bytes(2_000_000)})
    web.wait_for(".bin'")
    web.page.keyboard.press("Enter")
    web.wait_for("2000000")
    assert sum("session_id" in address for address in sockets) == 1

    web.page.goto(url)  # without the last slash
    web.wait_for("2000000")
    expect(web.tabs).to_have_count(1)
    token = web.page.evaluate("localStorage['va.token:/tools/va/']")
    assert token not in (tmp_path / "access.log").read_text()
    assert len(daemon.api("GET", "/sessions")) == 1
