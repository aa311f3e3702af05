"""The configurations in docs/deployment.md, behind the real proxies."""

import configparser
import json
import os
import re
import ssl
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from e2e.support.browser import button, enter_code, expect_state
from e2e.support.gateway import SIGNOFF, Gateway, clean_environment, free_port
from e2e.support.proxies import documented, nginx, running
from tests.support.programs import find
from tests.support.waiting import until


def walk_through(page, gateway, url, **env):
    """Ask, pair, answer, reload and look around, all through the proxy."""
    run = gateway.spawn("run", "--", "echo", "ran", SIGNOFF_URL=url, **env)
    assert run.link == f"{url}/approve/{run.id}"
    page.goto(run.link)
    enter_code(page, gateway.json("pair")["code"])
    button(page, "Allow once").click()
    assert run.finish()[:2] == (0, "ran\n")
    page.reload()
    expect_state(page, "resolved-here")
    page.get_by_role("link", name="Signoff").click()
    expect_state(page, "ready")
    page.get_by_role("link", name="History").click()
    page.reload()
    expect(page.get_by_role("link", name="echo ran")).to_be_visible()
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert "echo ran" in download.value.path().read_text()
    checkup = gateway.cli("doctor", "--json", **env)
    assert (checkup.returncode, {finding["result"] for finding in json.loads(checkup.stdout)}) == (0, {"ok"})


@pytest.mark.parametrize("location", documented("nginx"), ids=["prefix kept", "prefix stripped"])
def test_behind_nginx(page, tmp_path, location):
    url = f"http://127.0.0.1:{(port := free_port())}/gate"
    with Gateway(tmp_path, "--public-url", url) as gateway, nginx(tmp_path, port, location, gateway):
        walk_through(page, gateway, url)
    paths = re.findall(r'"[A-Z]+ (\S+)', (tmp_path / "access.log").read_text())
    assert [path for path in paths if not path.startswith("/gate/")] == []


def test_behind_caddy_with_tls(new_page, tmp_path):
    url = f"https://localhost:{(port := free_port())}"
    root = tmp_path / "caddy/pki/authorities/local/root.crt"

    def has_certificate():
        with suppress(OSError, httpx.HTTPError):
            return httpx.get(f"{url}/healthz", verify=ssl.create_default_context(cafile=root), trust_env=False)

    with Gateway(tmp_path, "--public-url", url) as gateway:
        site = documented("caddyfile")[0].replace("gate.example.com", url).replace("7468", str(gateway.port))
        options = "admin off\nlocal_certs\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"
        (tmp_path / "Caddyfile").write_text(f"{{\n{options}\n}}\n{site}")
        env = os.environ | dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path))
        with running([find("caddy"), "run"], port, cwd=tmp_path, env=env):
            until(has_certificate)
            page = new_page(ignore_https_errors=True)
            walk_through(page, gateway, url, SSL_CERT_FILE=str(root))
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]
            assert "CERTIFICATE_VERIFY_FAILED" in gateway.cli("doctor").stdout


def test_the_systemd_units_command_serves_from_its_state_directory(tmp_path):
    unit = configparser.ConfigParser()
    unit.read_string(documented("ini")[0])
    service, port = unit["Service"], free_port()
    variable, _, folder = service["Environment"].partition("=")
    assert (service["User"], folder) == ("signoff", f"/var/lib/{service['StateDirectory']}")
    env = clean_environment() | {variable: str(tmp_path), "SIGNOFF_PORT": str(port)}
    with running([SIGNOFF, *service["ExecStart"].split()[1:]], port, env=env):
        assert httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False).is_success
    assert (tmp_path / "signoff.db").exists()


def failures(gateway, **env):
    done = gateway.cli("doctor", "--json", **env)
    found = {finding["check"]: finding["fix"] for finding in json.loads(done.stdout) if finding["result"] == "fail"}
    assert done.returncode == (1 if found else 0)
    return found


def test_doctor_names_the_fix_for_each_fault_of_a_proxy(tmp_path, gateway):
    url = f"http://127.0.0.1:{(port := free_port())}/gate"
    with Gateway(tmp_path, "--public-url", url) as own:
        assert "proxy forwards" in failures(own)["public address"]
        with nginx(tmp_path, port, documented("nginx")[1], gateway):
            assert "point the proxy at this gateway" in failures(own)["public address"]
        with nginx(tmp_path, port, re.sub(".*Upgrade.*", "", documented("nginx")[0]), own):
            assert "WebSockets" in failures(own)["public socket"]


def test_doctor_names_the_fix_for_each_local_fault(own_gateway):
    assert failures(own_gateway) == {"pairing": "run `signoff pair`"}
    assert "SIGNOFF_TOKEN" in failures(own_gateway, SIGNOFF_TOKEN="wrong")["gateway"]
    own_gateway.stop()
    own_gateway.state.chmod(0o755)
    (own_gateway.state / "config.toml").write_text("prot = 1")
    (own_gateway.state / "signoff.db").write_text("not a database" * 100)
    assert {check: fix.split()[0] for check, fix in failures(own_gateway).items()} == {
        "state": "chmod",
        "settings": "correct",
        "database": "stop",
        "gateway": "start",
    }
    (own_gateway.state / "config.toml").write_text('base_path = "/history"')
    assert "settings" in failures(own_gateway)
