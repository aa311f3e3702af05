import pytest

from e2e.support.browser import LAUNCH, PHONE, pair
from e2e.support.gateway import Gateway
from tests.support.relay import Relay


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    return browser_type_launch_args | LAUNCH


@pytest.fixture(scope="session")
def _shared_gateway(tmp_path_factory):
    with Gateway(tmp_path_factory.mktemp("gateway")) as gateway:
        yield gateway


@pytest.fixture
def gateway(_shared_gateway):
    """One gateway for many tests. Each leaves nothing pending, granted or suspended, and nothing wrong in the log."""
    yield _shared_gateway
    while items := _shared_gateway.call("approval.list")["items"]:
        for item in items:
            _shared_gateway.call("approval.cancel", id=item["id"])
    for grant in _shared_gateway.call("grant.list", limit=100)["items"]:
        _shared_gateway.call("grant.revoke", id=grant["id"])
    _shared_gateway.call("grant.resume")
    assert "Traceback" not in _shared_gateway.log.read_text()


@pytest.fixture
def own_gateway(tmp_path):
    """For a test that stops it, or needs it new."""
    with Gateway(tmp_path) as gateway:
        yield gateway


@pytest.fixture
def relay(gateway):
    with Relay(gateway.port) as relay:
        yield relay


@pytest.fixture
def new_page(new_context):
    """Opens a browser of its own. A script error or a breach of the content security policy fails the test."""
    problems = []

    def new_page(**options):
        page = new_context(**PHONE | options).new_page()
        page.on("pageerror", lambda error: problems.append(error.message))
        page.on("console", lambda message: "Content Security Policy" in message.text and problems.append(message.text))
        return page

    yield new_page
    assert problems == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def phone(page, gateway):
    return pair(page, gateway)
