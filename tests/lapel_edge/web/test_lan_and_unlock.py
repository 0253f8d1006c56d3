"""The ways that a server is reached: by name, on the local network, and while it is locked."""

import hashlib
import re
import ssl
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
import segno
from fastapi.testclient import TestClient
from playwright.sync_api import expect
from typer.testing import CliRunner

from lapel import InputError, Memory
from lapel.store.keys import KeyFile
from lapel_cloud.service.manager import running_cloud
from lapel_edge import cli
from lapel_edge.web.lan import changes_at_unlock, lan_tls, own_names, unlock_tls
from lapel_edge.web.unlock import Unlocker, unlock_app
from lapel_web.app import bare_app
from lapel_web.server.allowed_hosts import allowed_hosts
from lapel_web.server.run import listen, serving
from tests.support.browsers import PHONE, follow
from tests.support.forms import PASSWORD, choose_password, is_logged_in, submit

PASSPHRASE = "a long walk home"


def test_only_known_names_are_answered(tmp_path):
    options = {"public_url": "https://Lapel.example", "allow_hosts": ["*.vpn.test", "bücher.test"]}
    with (
        running_cloud(tmp_path / "cloud", **options) as cloud,
        httpx.Client(base_url=f"http://127.0.0.1:{cloud.port}", trust_env=False) as client,
    ):

        def status(host, path="/login", method="GET"):
            return client.request(method, path, headers={"Host": host}).status_code

        known = ["localhost:1", "a.localhost", "10.0.0.5", "[::1]:80", "LAPEL.example.:443"]
        assert {status(h) for h in [*known, "pi.vpn.test", "xn--bcher-kva.test"]} == {200}
        other = ["other.test", "127.0.0.1.other.test", "a.lapel.example", "a.b.vpn.test", "a@[", ""]
        assert {status(host) for host in other} == {421}
        refusal = client.get("/login", headers={"Host": "pi.home:8600"}).json()["detail"]
        assert "--allow-host pi.home" in refusal
        assert status("probe", "/healthz") == 200
        assert status("paired.long.ago", "/api/v1/broker", "POST") == 400, "for its empty body"


@pytest.mark.parametrize("name", ["", "*", "https://hub.example", "hub.example:8700", "a..b"])
def test_an_allowed_host_is_a_name(name):
    with pytest.raises(InputError, match="--allow-host takes"):
        allowed_hosts([name])


def test_the_certificate_is_kept_until_the_address_changes_and_its_names_are_known(memory):
    first = lan_tls(memory, ["192.168.1.5", "pi.local", "127.0.0.1"])
    assert lan_tls(memory, ["192.168.1.5", "172.17.0.1"]).fingerprint == first.fingerprint
    moved = lan_tls(memory, ["192.168.1.6", "pi.local", "127.0.0.1"])
    assert moved.host == "192.168.1.6" and moved.host in moved.names
    assert moved.certificate.public_key() == first.certificate.public_key()
    assert own_names(None)[0] not in ("127.0.0.1", "0.0.0.0")

    trust = ssl.create_default_context(cafile=memory.home / "lan.pem")
    listener = listen("127.0.0.1", 0, "", allow_plain_text=False)
    url = f"https://127.0.0.1:{listener.getsockname()[1]}/static/frame.css"
    with serving(listener, bare_app(on_hub=True, ready=bool), moved):
        for host, status in (("pi.local", 200), ("other.local", 421)):
            answer = httpx.get(url, headers={"Host": host}, verify=trust, trust_env=False)
            assert answer.status_code == status


def test_the_certificate_is_the_same_locked_and_running_also_at_a_new_address(memory):
    for names in (["192.168.1.5"], ["192.168.1.6"]):
        assert unlock_tls(memory.home, names).fingerprint == lan_tls(memory, names).fingerprint
        assert not changes_at_unlock(memory.home)


def test_of_an_earlier_releases_two_certificates_the_running_hubs_stays(memory):
    trusted = lan_tls(memory, ["pi.local"]).fingerprint
    (memory.home / "unlock.pem").unlink()
    assert unlock_tls(memory.home, ["pi.local"]).fingerprint != trusted
    assert changes_at_unlock(memory.home)
    assert lan_tls(memory, ["pi.local"]).fingerprint == trusted
    assert unlock_tls(memory.home, ["pi.local"]).fingerprint == trusted


def test_the_link_comes_with_its_qr_code():
    result = CliRunner().invoke(cli.app, ["login-link"])
    (link,), drawn = result.stdout.splitlines(), result.stderr.splitlines()[:-1]
    halves = [[c in ink for c in line[4:-4]] for line in drawn for ink in (" ▄", " ▀")]
    matrix = [[bool(module) for module in row] for row in segno.make_qr(link).matrix]
    assert halves[4 : 4 + len(matrix)] == matrix
    as_json = CliRunner().invoke(cli.app, ["login-link", "--json"])
    assert as_json.stderr == "" and as_json.stdout.lstrip().startswith("{")
    assert "--url takes" in str(
        CliRunner().invoke(cli.app, ["login-link", "--url", "pi"]).exception
    )


def test_wrong_passphrases_are_throttled_for_a_minute(home):
    key_file, now = KeyFile.for_home(home), 0
    key_file.load_or_create(PASSPHRASE)
    latch = Unlocker(key_file, lambda: now)
    client = TestClient(unlock_app(latch))
    assert client.post("/unlock", data={"passphrase": PASSPHRASE}).status_code == 403
    tries = [submit(client, "/unlock", passphrase=each) for each in ["no", *[""] * 4, PASSPHRASE]]
    assert [each.status_code for each in tries] == [403] * 5 + [429]
    assert latch.passphrase is None
    now = 61
    assert submit(client, "/unlock", passphrase=PASSPHRASE).status_code == 200
    assert latch.passphrase == PASSPHRASE


@contextmanager
def lapel_run(*options):
    command = [sys.executable, "-m", "lapel_edge", "run", "--port", "0", *options]
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            yield run.stdout
        finally:
            run.terminate()
    assert run.returncode == 0


@contextmanager
def phone(output, certificate):
    """A client that trusts the certificate, once it has checked the fingerprint."""
    address, _, fingerprint = (output.readline() for _ in range(3))
    url = re.search(r"https://127.0.0.1:\d+", address)[0]
    served = ssl.get_server_certificate(("127.0.0.1", httpx.URL(url).port))
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(served)).digest()
    assert digest.hex(":").upper() == fingerprint.strip()
    trust = ssl.create_default_context(cafile=certificate)
    with httpx.Client(base_url=url, verify=trust, trust_env=False, follow_redirects=True) as client:
        yield client


def test_a_locked_hub_is_unlocked_by_a_phone_and_carries_on(home, monkeypatch):
    Memory.open(home, passphrase=PASSPHRASE).close()
    with lapel_run("--lan", "--host", "127.0.0.1") as output:
        with phone(output, home / "lan.pem") as locked:
            trusted = (home / "lan.pem").read_bytes()
            assert locked.get("/healthz").status_code == 503
            pushed = locked.post("/api/v1/audio?sample_rate=16000", content=b"\0\0")
            assert pushed.status_code == 503 and "locked" in pushed.json()["detail"]
            assert locked.get("/").url.path == "/unlock"
            assert "is unlocked" in submit(locked, "/unlock", passphrase=PASSPHRASE).text
        with phone(output, home / "lan.pem") as client:
            KeyFile.for_home(home).lock()  # the page unlocks this user's commands too
            assert client.base_url == locked.base_url
            assert (home / "lan.pem").read_bytes() == trusted
            assert client.get("/healthz").status_code == 200
            client.cookies = locked.cookies
            assert client.get("/unlock").url.path == "/login"
            monkeypatch.setenv("LAPEL_PASSPHRASE", PASSPHRASE)
            link = CliRunner().invoke(cli.app, ["login-link"]).stdout.strip()
            assert link.startswith(str(client.base_url))
            choose_password(client, link)
            assert is_logged_in(client)
    files = (path for path in home.rglob("*") if path.is_file())
    assert [path.name for path in files if b"PRIVATE KEY" in path.read_bytes()] == ["unlock.pem"]


def test_a_phones_browser_unlocks_logs_in_and_changes_its_password(home, open_page, monkeypatch):
    Memory.open(home, passphrase=PASSPHRASE).close()
    with lapel_run("--lan", "--host", "127.0.0.1") as output:
        url = re.search(r"https://127.0.0.1:\d+", output.readline())[0]
        page = open_page(url, PHONE, ignore_https_errors=True)
        page.get_by_label("Passphrase").fill(PASSPHRASE)
        page.keyboard.press("Enter")
        page.wait_for_url(f"{url}/login", timeout=120_000)
        KeyFile.for_home(home).lock()

        monkeypatch.setenv("LAPEL_PASSPHRASE", PASSPHRASE)
        page.goto(CliRunner().invoke(cli.app, ["login-link"]).stdout.strip())
        for field in page.locator("[type=password]").all():
            field.fill(PASSWORD)
        follow(page, "Set the password", "button")
        cookies = {(c["secure"], c["httpOnly"], c["sameSite"]) for c in page.context.cookies()}
        assert cookies == {(True, True, "Lax")}

        follow(page, "Settings")
        page.locator("summary", has_text="Change").click()
        for name, typed in (("current", PASSWORD), ("password", PASSPHRASE), ("again", PASSPHRASE)):
            page.locator(f"form[action*='/password'] [name={name}]").fill(typed)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Your password is changed")
        page.close()
