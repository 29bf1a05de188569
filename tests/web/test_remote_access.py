"""The ways in from another machine, as docs/guides/remote-access.md gives them."""

import json
import os
import re
import socket
import subprocess
import threading

import pytest
import segno
from playwright.sync_api import expect

from tests.support.browser import PHONE
from tests.support.daemon import eventually, running_daemon, va
from tests.support.programs import ROOT, missing, require
from tests.support.user_terminal import user_terminal
from tests.web.test_previews import make_preview

MANUAL = (ROOT / "docs/guides/remote-access.md").read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def ssh(home, tmp_path):
    """The ssh command, for which `box` is an sshd whose logins get the scratch HOME."""
    sshd, port = require("sshd", "/usr/sbin/sshd"), free_port()
    if os.geteuid() == 0 and not os.path.isdir("/run/sshd"):
        missing("sshd needs /run/sshd to run as root")
    for name in ("host", "user"):
        keygen = [require("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name]
        subprocess.run(keygen, check=True)
    (tmp_path / "known").write_text(f"box {(tmp_path / 'host.pub').read_text()}")
    (tmp_path / "server").write_text(f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {tmp_path}/host
        PidFile {tmp_path}/pid
        AuthorizedKeysFile {tmp_path}/user.pub
        AuthenticationMethods publickey
        StrictModes no
        PermitUserRC no
        SetEnv HOME={home} SHELL=/bin/sh "PATH={os.environ["PATH"]}"
    """)
    (tmp_path / "client").write_text(f"""
        Hostname 127.0.0.1
        Port {port}
        HostKeyAlias box
        UserKnownHostsFile {tmp_path}/known
        IdentityFile {tmp_path}/user
        BatchMode yes
        ExitOnForwardFailure yes
    """)
    with subprocess.Popen([sshd, "-D", "-e", "-f", tmp_path / "server"]) as server:
        try:
            eventually((tmp_path / "pid").exists)
            yield [require("ssh"), "-F", tmp_path / "client"]
        finally:
            server.terminate()
            va("stop")


def test_a_shell_through_ssh_from_another_local_port(ssh, data_dir, new_dashboard):
    (data_dir / "settings.json").write_text('{"port": 0}')
    example = re.search(r"```sh\nssh (.*?) +#.*\n(.*?) +#", MANUAL)
    opened = subprocess.check_output([*ssh, "-n", "box", example[2]], text=True)
    link, theirs = re.search(r"http://127.0.0.1:(\d+)/.*", opened).group(0, 1)
    ours = str(free_port())
    forward = example[1].replace("12358", "{}").format(ours, theirs).split()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ssh, *forward, "echo; cat"], **pipes) as tunnel:
        try:
            assert tunnel.stdout.readline()
            web = new_dashboard()
            web.page.goto(link.replace(f":{theirs}/", f":{ours}/"))
            web.wait_for("$")
            web.run("echo got-$((40 + 2))")
            web.wait_for("got-42")
        finally:
            tunnel.terminate()
    web.shows("Reconnecting…")
    assert "1 running" in va("status").stdout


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
    port = free_port()
    url = f"https://box.test:{port}/tools/va"
    settings = {"public_url": url, "terminal": {"dead_viewer_seconds": 8}}
    (data_dir / "settings.json").write_text(json.dumps(settings))
    certify = "req -x509 -nodes -subj /CN=box.test -keyout privkey.pem -out fullchain.pem"
    certify += " -addext subjectAltName=DNS:box.test,IP:127.0.0.1"
    subprocess.run(
        [require("openssl"), *certify.split()], cwd=tmp_path, check=True, capture_output=True
    )
    with running_daemon() as daemon:
        site = re.search(r"```nginx\n(.*?)```", MANUAL, re.S)[1]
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


def test_attach_echoes_a_large_paste_through_nginx(behind_nginx, tmp_path, monkeypatch):
    daemon, url = behind_nginx
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "fullchain.pem"))
    text = b"".join(b"%d " % number for number in range(400_000))
    session = daemon.sh(f"stty raw -echo; echo ready; head -c {len(text)}; exit 7")
    remote = "--base-url", url.replace("box.test", "127.0.0.1"), "--token", daemon.token
    with user_terminal(*remote, "session", "attach", session) as terminal:
        terminal.until(b"ready")
        threading.Thread(target=terminal.type, args=[text], daemon=True).start()
        assert terminal.exit_code() == 7
    assert text in terminal.output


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


def test_a_paired_phone_comes_back_after_a_stop(behind_nginx, new_dashboard, home):
    daemon, url = behind_nginx
    daemon.create(name="work")
    link = va("open", "--qr", "--name", "Pixel").stdout.split()[-1]
    phone = new_dashboard(ignore_https_errors=True, **PHONE)
    phone.page.goto(url)
    phone.field("Or paste its link").fill(link)
    phone.button("Sign in").click()
    phone.wait_for("$")
    daemon.stop()
    phone.shows("If it was stopped")
    daemon.start(daemon.port)
    expect(phone.page.locator(".outage")).to_be_hidden()
    phone.page.goto(url)  # as from the home screen
    phone.button("Restore 1 session").click()
    phone.wait_for("$")

    preview = phone.context.new_page()
    preview.goto(make_preview(daemon, home, "Plan"))
    expect(preview.get_by_text("Previews open only on")).to_be_visible()

    desk = new_dashboard().open(daemon, screen="previews")
    desk.button("Settings").click()
    desk.button("Revoke Pixel…").click()
    desk.button("Revoke").click()
    phone.shows("Signed out")
