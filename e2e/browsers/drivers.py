"""WebKit and Firefox under WebDriver. Each sends all but 127.0.0.1 to a proxy on loopback that refuses it."""

import os
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy

from e2e.browsers.programs import DEBIAN, geckodriver
from tests.support.programs import find

# MiniBrowser's toolbar would keep its window wider than a phone.
SMALL_TOOLBAR = "* { min-width: 0; padding: 0; margin: 0; border: 0; } entry { font-size: 2px; }"


def required(path, name):
    assert path, f"{name} is missing. Run `make browsers`, which installs it or says how to."
    return str(path)


@contextmanager
def dead_end():
    # A port that is bound and never listens refuses every connection.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        yield Proxy({"proxyType": "manual", "httpProxy": address, "sslProxy": address, "noProxy": ["127.0.0.1"]})


@contextmanager
def display():
    command = [required(find("Xvfb"), "Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1600x1200x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def environment(home):
    """A home of its own, and no proxy or desktop session from outside."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


@contextmanager
def webkit(home, log):
    path = required(find("WebKitWebDriver"), "WebKitWebDriver")
    browsers = (found for folder in ("/usr/lib", "/usr/libexec") for found in Path(folder).glob("**/MiniBrowser"))
    options = webdriver.WebKitGTKOptions()
    options.binary_location = required(next(browsers, None), "WebKit's MiniBrowser")
    options.add_argument("--automation")
    (home / ".config/gtk-3.0").mkdir(parents=True)
    (home / ".config/gtk-3.0/gtk.css").write_text(SMALL_TOOLBAR)
    with dead_end() as options.proxy, display() as screen:
        env = environment(home) | {"DISPLAY": screen}
        service = webdriver.WebKitGTKService(path, log_output=str(log), env=env)
        with webdriver.WebKitGTK(options, service) as driver:
            yield driver


@contextmanager
def firefox(home, log):
    options = webdriver.FirefoxOptions()
    options.binary_location = required(find(*DEBIAN["firefox-esr"]), "Firefox")
    options.add_argument("-headless")
    options.enable_bidi = True
    options.set_preference("devtools.console.stdout.content", True)
    options.set_preference("network.dns.disabled", True)
    options.set_preference("network.proxy.allow_bypass", False)
    options.set_preference("network.proxy.allow_hijacking_localhost", True)
    options.set_preference("network.proxy.failover_direct", False)
    path = required(geckodriver(), "geckodriver")
    with dead_end() as options.proxy:
        service = webdriver.FirefoxService(path, log_output=str(log), env=environment(home))
        with webdriver.Firefox(options, service) as driver:
            yield driver


def resize(driver, width, height):
    """Set the size of the page, in CSS pixels."""
    if isinstance(driver, webdriver.Firefox):
        size = {"width": width, "height": height}
        driver.browsing_context.set_viewport(context=driver.current_window_handle, viewport=size)
    else:
        toolbar = driver.get_window_size()["height"] - driver.execute_script("return innerHeight")
        driver.set_window_size(width, height + toolbar)
