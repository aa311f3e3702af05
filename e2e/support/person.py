"""A person at a browser: eyes, real mouse, touch and key events, and a record of the answers that they meant."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Error

DECISIONS = {"Allow once": "allow-once", "Deny": "deny", "Always allow": "allow-always"}


class Control(NamedTuple):
    role: str
    name: str
    job: str | None
    x: float
    y: float
    live: bool


class Sight(NamedTuple):
    state: str | None = None
    modal: bool = False
    job: str | None = None
    """The request on screen, by the name in its command."""
    typing: bool = False
    unticked: Sequence[str] = ()
    controls: tuple[Control, ...] = ()

    def named(self, name):
        return next((each for each in self.controls if each.name == name), None)

    def live(self, name):
        control = self.named(name)
        return control if control and control.live else None

    def rows(self, role):
        return [each for each in self.controls if each.role == role and each.job and each.job in each.name]


class Meant(NamedTuple):
    job: str
    decision: str
    at_ms: float


class Person:
    def __init__(self, page, log, *, touch):
        self.page, self.log, self.touch = page, log, touch
        self.meant, self.ticked = [], set()
        page.expose_function("inPlainView", self._in_plain_view)
        page.add_init_script(path=Path(__file__).with_name("eyes.js"))

    def look(self):
        across = 0.8 if self.touch else 0.5  # A right thumb lands right of a control's centre.
        try:
            seen = self.page.evaluate(f"look({across})")
        except Error:  # Between two pages.
            return Sight()
        return Sight(**seen | {"controls": tuple(Control(**each) for each in seen["controls"])})

    def watch(self, wanted, seconds):
        """Look until `wanted(sight)` gives something, and return that. A person gives up, so this may return None."""
        deadline = time.monotonic() + seconds
        while not (found := wanted(self.look())) and time.monotonic() < deadline:
            self.pause(0.02)
        return found or None

    def pause(self, seconds):
        self.page.wait_for_timeout(1000 * max(0, seconds))

    def visit(self, url):
        self.log(f"go to {url}")
        self.page.goto(url)

    def tap(self, control):
        """Press where the control was when it was seen, whatever is there now."""
        self.log(f"{'tap' if self.touch else 'click'} ({control.x:.0f}, {control.y:.0f}), aimed at {control.name!r}")
        if self.touch:
            self.page.touchscreen.tap(control.x, control.y)
        else:
            self.page.mouse.click(control.x, control.y)

    def type(self, text):
        self.log(f"type {text!r}")
        self.page.keyboard.type(text, delay=8)

    def mean(self, act, job, unticked=(), at_ms=None):
        """Record a decision, a tick, or "deny-selected", which denies each row that was and is ticked on purpose."""
        at_ms = at_ms or 1000 * time.time()
        if act == "tick":
            self.ticked.add(job)
        elif act == "deny-selected":
            self.meant += [Meant(each, "deny", at_ms) for each in self.ticked.difference(unticked)]
        else:
            self.meant.append(Meant(job, act, at_ms))

    def _in_plain_view(self, act, job, unticked, at_ms):
        self.log(f"  that was {act} on {job or 'the queue'}, in plain view")
        self.mean(act, job, unticked, at_ms)
