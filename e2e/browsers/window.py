"""One browser window, driven by what a person can see in it."""

from contextlib import suppress

from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By

from tests.support.waiting import until

MODAL = "//dialog[@open][@aria-label='Review a request']"
# WebKit's driver gives no console, so errors are collected in the page from the moment that it has loaded.
WATCH = """
    window.problems = [];
    addEventListener("error", (event) => window.problems.push(event.message));
    addEventListener("unhandledrejection", (event) => window.problems.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => window.problems.push(event.violatedDirective));
"""
SIDEWAYS = """
    const boxes = [document.documentElement, ...document.querySelectorAll("dialog[open], .answer")];
    return Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth));
"""
IS_WHOLE = """
    const { left, right, top, bottom } = arguments[0].getBoundingClientRect();
    return left >= 0 && top >= 0 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
"""


class Window:
    def __init__(self, driver, url, pictures):
        """`pictures` is the start of each screenshot's path."""
        self.driver, self.url, self._pictures = driver, url, pictures

    def problems(self):
        return self.driver.execute_script("return window.problems ?? []")

    def visit(self, path):
        assert self.problems() == []
        self.driver.get(self.url + path)
        self.driver.execute_script(WATCH)

    def shown(self, xpath):
        with suppress(StaleElementReferenceException):
            return [each for each in self.driver.find_elements(By.XPATH, xpath) if each.is_displayed()]
        return []

    def find(self, xpath):
        return until(lambda: self.shown(xpath))[0]

    def expect_state(self, state):
        self.find(f"//*[@data-state='{state}']")

    def expect_text(self, text, within="//body"):
        self.find(f"{within}[contains(normalize-space(), '{text}')]")

    def field(self, label):
        return self.find(f"//*[@aria-label='{label}' or @id=//label[normalize-space()='{label}']/@for][{_LIVE}]")

    def button(self, name):
        """Once it takes input."""
        return self.find(f"//button[normalize-space()='{name}' or @aria-label='{name}'][{_LIVE}]")

    def rows(self):
        """The request in each row of the queue."""
        labels = "return [...document.querySelectorAll('li [type=checkbox]')].map((box) => box.ariaLabel)"
        return [label.removeprefix("Select ") for label in self.driver.execute_script(labels)]

    def type(self, keys):
        ActionChains(self.driver).send_keys(keys).perform()

    def inspect(self, name, *buttons):
        """Keep a screenshot. The page must not scroll sideways, and these buttons must be wholly on screen."""
        found = [self.button(each) for each in buttons]
        self.picture(name)
        assert self.driver.execute_script(SIDEWAYS) <= 0
        assert all(self.driver.execute_script(IS_WHOLE, each) for each in found)

    def picture(self, name):
        self.driver.save_screenshot(f"{self._pictures}-{name}.png")


_LIVE = "not(@disabled or @aria-disabled='true')"
