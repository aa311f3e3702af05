"""Whether a page fits a small screen, also with large text."""

from playwright.sync_api import expect

SMALLEST = {"viewport": {"width": 320, "height": 640}}

# What scrolls sideways, or is cut off at the side.
_OVERFLOWING = """() => [...document.querySelectorAll("html, body *")].filter((element) => {
    if (!element.checkVisibility() || element.closest(".sr, svg, .toast, .who, input, select")) return false;
    const box = element.getBoundingClientRect();
    const clips = element.matches("html") || getComputedStyle(element).overflowX !== "visible";
    const outside = box.left < -1 || box.right > document.documentElement.clientWidth + 1;
    return outside || (clips && element.scrollWidth > element.clientWidth + 1);
}).map((element) => element.outerHTML.slice(0, 80))"""


def text_sizes(page):
    """Sets each size in turn, and ends on the usual one."""
    for size in ("200%", "100%"):
        page.evaluate("size => document.documentElement.style.fontSize = size", size)
        yield size


def expect_to_fit(page):
    """Nothing scrolls sideways, and each decision button is whole, with its label."""
    for size in text_sizes(page):
        assert page.evaluate(_OVERFLOWING) == [], (page.url, size)
        scope = page.locator("dialog[open]") if page.locator("dialog[open]").count() else page
        for decision in scope.locator("[data-answers]:visible").all():
            decision.scroll_into_view_if_needed()
            expect(decision).to_be_in_viewport(ratio=0.99)
            assert decision.evaluate("button => button.scrollWidth <= button.clientWidth"), (page.url, size)
