"""The everyday jobs in WebKit and Firefox, at a phone's width and a desk's. `make browsers` runs this."""

import select
import socket
import time
from contextlib import suppress
from pathlib import Path

import pytest
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import Keys

from e2e.browsers import drivers
from e2e.browsers.window import MODAL, Window
from tests.support.waiting import until

# Selenium's own WebKit class sets this off.
pytestmark = pytest.mark.filterwarnings("ignore:setting remote_server_addr")

PICTURES = Path(__file__).parents[2] / "browser-screenshots"
SIZES = {"phone": (360, 640), "desktop": (1200, 800)}
COMMAND = (
    "rsync -a --delete build/ deploy@web-1.example.com:/srv/releases/2f9c41d7e8b3a6c05f9c41d7e8b3a6c0 && rm -rf build"
)


@pytest.fixture(scope="module", params=["webkit", "firefox"])
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def log(engine, tmp_path_factory):
    return tmp_path_factory.mktemp(engine) / "log"


@pytest.fixture(scope="module")
def driver(engine, log):
    with getattr(drivers, engine)(log.parent, log) as driver:
        print(f"\n{engine} {driver.capabilities['browserVersion']}")
        yield driver


@pytest.fixture(params=SIZES)
def window(request, engine, driver, log, relay):
    """A browser that is not paired. A script error fails the test."""
    PICTURES.mkdir(parents=True, exist_ok=True)
    window = Window(driver, relay.url, PICTURES / f"{engine}-{request.param}")
    width, height = SIZES[request.param]
    drivers.resize(driver, width, height)
    window.visit("/")
    until(lambda: driver.execute_script("return innerWidth") == width)
    yield window
    window.picture(f"end-of-{request.function.__name__}")
    problems = window.problems()
    driver.delete_all_cookies()
    driver.get("about:blank")
    assert problems == []
    assert f"JavaScript error: {relay.url}" not in log.read_text()  # Firefox logs those from loading too.


def pair(window, gateway):
    window.expect_state("auth-required")
    window.field("Pairing code").send_keys(gateway.call("device.pair.code")["code"])
    window.button("Pair").click()


def outcome(gateway, approval_id):
    until(lambda: gateway.get(approval_id)["status"] != "pending")
    record = gateway.get(approval_id)
    return record["decision"], record.get("note")


def test_a_link_is_paired_read_and_answered(window, gateway):
    first = gateway.ask(command=COMMAND, cwd="/srv/app", warningText="This replaces the live site.")
    window.visit(f"/approve/{first}")
    window.expect_state("auth-required")
    window.inspect("pair", "Pair")
    pair(window, gateway)
    window.expect_state("pending")
    for text in (COMMAND, "/srv/app", "This replaces the live site."):
        window.expect_text(text)
    window.inspect("request", "Allow once", "Deny", "Always allow")
    window.button("Allow once").click()
    window.expect_state("resolved-here")
    window.inspect("allowed")
    assert outcome(gateway, first) == ("allow-once", None)

    second = gateway.ask("plugin", title="Send the invoice?", description="To 214 customers.")
    window.visit(f"/approve/{second}")
    window.expect_text("To 214 customers.")
    window.field("Note").send_keys("not today")
    window.inspect("tool-call", "Allow once", "Deny")
    window.button("Deny").click()
    window.expect_state("resolved-here")
    window.inspect("denied")
    assert outcome(gateway, second) == ("deny", "not today")


@pytest.mark.parametrize("where", ["link", "modal"])
def test_a_note_goes_on_through_a_reconnection(window, gateway, relay, where):
    asked = gateway.ask(command="make deploy")
    window.visit(f"/approve/{asked}" if where == "link" else "/")
    pair(window, gateway)
    if where == "modal":
        window.find("//li//a[contains(., 'make deploy')]").click()
    window.button("Deny")
    window.field("Note").click()
    window.type("do not run this ")
    relay.down = True
    relay.cut()
    window.expect_state("connection-error")
    window.inspect(f"offline-{where}")
    assert window.shown("//button[normalize-space()='Allow once'][@disabled or @aria-disabled='true']")
    window.type("at ")
    relay.down = False
    window.button("Deny")
    window.type("all")
    window.button("Deny").click()
    assert outcome(gateway, asked) == ("deny", "do not run this at all")


def test_the_queue_is_live_and_is_answered_by_button_by_key_and_in_bulk(window, gateway):
    commands = ["git push", COMMAND, "npm publish", "make clean", "terraform apply"]
    ids = [gateway.ask(command=each, cwd="/srv/app", timeoutMs=600_000 + 1000 * n) for n, each in enumerate(commands)]
    window.visit("/")
    pair(window, gateway)
    until(lambda: window.rows() == commands)
    gateway.answer(ids[4])
    until(lambda: window.rows() == commands[:4])
    window.inspect("queue")

    window.find("//li//a[contains(., 'git push')]").click()
    window.expect_text("git push", f"{MODAL}//article")
    window.button("Allow once").click()
    window.expect_text(COMMAND, f"{MODAL}//article")
    window.inspect("modal", "Allow once", "Deny")
    time.sleep(1.5)  # Keys count only after a pause in typing.
    window.type("d" + Keys.ENTER)
    window.expect_text("npm publish", f"{MODAL}//article")
    window.button("Close").click()
    until(lambda: not window.shown(MODAL) and window.rows() == commands[2:4])

    for command in commands[2:4]:
        window.field(f"Select {command}").click()
    window.inspect("ticked", "Deny selected")
    window.button("Deny selected").click()
    assert [outcome(gateway, each)[0] for each in ids[:4]] == ["allow-once", "deny", "deny", "deny"]
    window.find("//nav//a[contains(., 'History')]").click()
    window.expect_text("terraform apply")
    window.inspect("history")


def test_a_script_error_would_be_noticed(driver, relay):
    window = Window(driver, relay.url, None)
    window.visit("/")
    driver.execute_script("window.setTimeout(window.JSON.parse, 0, 'not JSON')")
    until(window.problems)
    driver.get("about:blank")


def test_the_browser_reaches_no_address_but_the_gateways(driver):
    with socket.create_server(("127.0.0.2", 0)) as other:
        driver.set_page_load_timeout(10)
        with suppress(WebDriverException):
            driver.get(f"http://127.0.0.2:{other.getsockname()[1]}/")
        assert not select.select([other], [], [], 0)[0]
    driver.get("about:blank")
