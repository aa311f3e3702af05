"""Another server on the gateway's host is handed the browser's cookie, and can read nothing with it."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from e2e.support.browser import button, expect_state


@pytest.fixture
def cookie(phone):
    """As a development server on another port receives it."""
    received = []

    class DevServer(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(self.headers["Cookie"])
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), DevServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        phone.goto(f"http://127.0.0.1:{server.server_port}/")
        server.shutdown()
    assert "signoff_browser_" in received[0]
    return received[0]


def test_the_cookie_opens_no_page_and_no_export(cookie, gateway, new_page):
    pending = gateway.ask(command="private words")
    gateway.answer(gateway.ask(command="private words"), "deny")
    with httpx.Client(base_url=gateway.url, headers={"Cookie": cookie, "Origin": gateway.url}, trust_env=False) as http:
        responses = [http.get(path) for path in ("/", "/history", "/sessions", f"/approve/{pending}")]
        for path in ("/history/signoff-history.csv", "/history/signoff-history.jsonl"):
            responses += [http.get(path), http.post(path), http.post(path, data={"key": "cd" * 32})]
    assert [response.status_code for response in responses] == [200] * 4 + [405, 400, 401] * 2
    assert [response.url for response in responses if "private words" in response.text] == []

    other, (name, value) = new_page(), cookie.split("=")
    other.context.add_cookies([{"name": name, "value": value, "url": gateway.url}])
    other.goto(f"{gateway.url}/approve/{pending}")
    expect_state(other, "auth-required")


def test_the_paired_browser_exports_with_its_key_in_no_url_and_stays_live(phone, gateway):
    gateway.answer(gateway.ask(command="exported words"), "deny")
    urls = []
    phone.on("request", lambda request: urls.append(request.url))
    phone.on("websocket", lambda socket: urls.append(socket.url))
    phone.goto(f"{gateway.url}/history")
    with phone.expect_download() as download:
        button(phone, "JSON Lines").click()
    assert download.value.suggested_filename == "signoff-history.jsonl"
    assert "exported words" in download.value.path().read_text()
    (key,) = phone.evaluate("Object.values(localStorage)")
    assert [text for text in (*urls, download.value.url, phone.content()) if key in text] == []
    gateway.answer(gateway.ask(command="later words"), "deny")
    expect(phone.locator(".rows")).to_contain_text("later words")
