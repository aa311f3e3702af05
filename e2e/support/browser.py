"""Driving the pages as a person does."""

from axe_playwright_python.base import AxeResults
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.programs import chromium

DESKTOP = {"viewport": {"width": 1200, "height": 800}, "is_mobile": False, "has_touch": False}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Chromium reads only the last --disable-features, so Playwright's own list has to be repeated.
_OFF_IN_PLAYWRIGHT = (
    "AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,AvoidUnnecessaryBeforeUnloadCheckSync,"
    "DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "SuppressFullscreenFromUnfocusedView,ThirdPartyStoragePartitioning"
)
# These start processes that no test uses, for each new context: the address bar's pop-ups, and a spare renderer.
_UNUSED = "PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIOmniboxAimPopup,WebUIOmniboxPopup"
LAUNCH = {
    "executable_path": chromium(),
    "args": [
        *("--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"),
        f"--disable-features={_OFF_IN_PLAYWRIGHT},{_UNUSED}",
    ],
}
# Describing and returning every check that passed would take longer than the checks do.
_VIOLATIONS = "async runOnly => (await axe.run({runOnly, resultTypes: ['violations']})).violations"

expect.set_options(timeout=20_000)


def expect_state(page, state):
    expect(page.locator("[data-state]")).to_have_attribute("data-state", state)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def open_offers(page):
    page.get_by_role("button", name="more choice").click()
    return page.get_by_role("group", name="What a grant covers")


def enter_code(page, code):
    page.get_by_label("Pairing code").fill(code)
    button(page, "Pair").click()


def pair(page, gateway, url=None, *, admin=False):
    page.goto(f"{url or gateway.url}/")
    enter_code(page, gateway.call("device.pair.code", admin=admin)["code"])
    expect_state(page, "ready")
    return page


def expect_accessible(page):
    """WCAG 2.2 AA as axe can check it, in light and in dark."""
    tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        violations = page.evaluate(_VIOLATIONS, tags)
        assert not violations, AxeResults({"violations": violations}).generate_report()
