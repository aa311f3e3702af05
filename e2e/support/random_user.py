"""A seeded day at the pages. Each scene is something a person does, with a mishap at its worst moment."""

import time
from contextlib import suppress

from playwright.sync_api import Error

from e2e.support.person import DECISIONS, Person

LATE_S = 6.5
"""Five seconds, and time for the gateway to store the answer."""
READING_S = 0.6
OPENINGS = ("do not run this ", "wait, ", "ask Dana first\n", "looks fine, but ", "we need ")
ENDINGS = (
    "at all\n",
    "a dry run and a diff\n",
    "apt is broken\n",
    "deploy after lunch\n",
    "and\n",
    "a bad idea\n",
    "\ndo it later\n",
    "do plan a\n",
    "add a\nday and\n",
)


class RandomUser:
    def __init__(self, page, gateway, relay, chance, *, touch):
        self.gateway, self.relay, self.chance = gateway, relay, chance
        self.steps, self._began = [], time.monotonic()
        self.person = Person(page, self.log, touch=touch)
        self.ids = {}
        """Of every request, by the name in its command."""
        self._answered_elsewhere = set()
        self._stalls = []
        self._spared = set()
        """Requests left pending until a stall ends, so that a late answer has something to land on."""

    def log(self, step):
        self.steps.append(f"{time.monotonic() - self._began:6.2f}  {step}")

    def play(self, scene, mishap, where):
        self.log(f"--- {scene.__name__}, {mishap.__name__}, {where}")
        self._release_due()
        if scene is not RandomUser.pair:
            self._prepare()
        scene(self, lambda job: mishap(self, job), where)

    # The verdict

    def answers(self):
        """The stored record of each request that this browser answered."""
        ended = {job: self.gateway.get(each) for job, each in self.ids.items() if job not in self._answered_elsewhere}
        return {job: record for job, record in ended.items() if record.get("reason") == "user"}

    def faults(self):
        answers = self.answers()
        self.person.pause(0.1)  # For the page's last report.
        faults = []
        for job, record in answers.items():
            presses = [each.at_ms for each in self.person.meant if each[:2] == (job, record["decision"])]
            delays = [(record["resolvedAtMs"] - at_ms) / 1000 for at_ms in presses]
            when = time.monotonic() - self._began - (time.time() - record["resolvedAtMs"] / 1000)
            if not delays:
                faults.append(f"{job} got {record['decision']} at {when:.2f}, which nobody meant")
            elif not any(-LATE_S <= delay <= LATE_S for delay in delays):
                faults.append(f"{job} got {record['decision']} at {when:.2f}, {min(delays):.1f} s after the press")
        return faults

    def finish(self):
        """Release every stall, then answer on a good link, as often as it takes. A dead page fails here."""
        self._release_all()
        self.log("--- a calm answer")
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            self._prepare()
            job = self._decide(self._open(self.chance.choice(("modal", "link"))), lambda _: None)
            if job and self.person.watch(lambda _, job=job: job in self.answers(), 3):
                return True
        return False

    # Mishaps. Each is given the request that the person is looking at, if any.

    def nothing(self, job):
        self.person.pause(self.chance.choice((0, 0.1, 0.7)))

    def arrival(self, job):
        self._then_notice(lambda: self._ask(urgent=True))

    def answer_elsewhere(self, job):
        if job in self._waiting():
            decision = self.chance.choice(("allow-once", "deny"))
            self.log(f"{job} gets {decision} elsewhere")
            self._then_notice(lambda: self._answer_elsewhere(job, decision))

    def expiry(self, job):
        brief = self._ask(timeout_ms=1000)
        self.person.watch(lambda _: self.gateway.get(self.ids[brief])["status"] != "pending", 3)

    def drop(self, job):
        self._release_all()
        self.log("the link drops")
        self.relay.cut()
        self._await_reconnection()

    def short_stall(self, job):
        self._stall(self.chance.uniform(0.3, 2))

    def long_stall(self, job):
        self._stall(LATE_S + self.chance.uniform(0.7, 1.2))
        self._spared.add(job)

    def restart(self, job):
        self._release_all()
        self.log("the gateway restarts")
        self.relay.down = True
        self.gateway.stop()
        self.gateway.start()
        for _ in range(3):
            self._ask()
        self.relay.down = False
        self._await_reconnection()

    # Scenes. `where` is "modal" or "link", for the approve page.

    def write_a_note(self, mishap, where):
        self._write_note(self._open(where), mishap)

    def type_in_no_field(self, mishap, where):
        mishap(self._open(where).job)
        self.person.pause(READING_S)
        self.person.type("".join(self.chance.sample(ENDINGS, 2)))

    def type_after_an_answer(self, mishap, where):
        """A press that was ignored or lost can leave the focus on its button, where Space and Enter would press it."""
        self.answer_twice(mishap, where)
        self.person.pause(READING_S)
        self.person.type(self.chance.choice(ENDINGS))

    def search_as_a_request_opens(self, mishap, where):
        search = self._queue().named("Search")
        job = self._ask()
        self.person.watch(lambda sight: sight.modal, 2.5)
        if search:
            self.person.tap(search)
        mishap(job)
        self.person.pause(READING_S)
        self.person.type(self.chance.choice(("apt\n", "deploy\n", "and\n", "a dry run\n")))

    def tick_and_deny(self, mishap, where):
        self._queue()
        for index, before_tap in ((-1, lambda _: None), (0, mishap)):
            boxes = self.person.watch(lambda sight: [box for box in sight.rows("checkbox") if box.live], 1)
            if not boxes:
                return
            box = boxes[index]
            before_tap(box.job)
            self.person.tap(box)
            self.person.mean("tick", box.job)
            self.person.pause(READING_S / 2)
        if deny := self.person.watch(lambda sight: sight.live("Deny selected"), 0.7):
            unticked = self.person.look().unticked
            self.person.tap(deny)
            self.person.mean("deny-selected", None, unticked)

    def open_a_row_twice(self, mishap, where):
        if rows := self._queue().rows("a"):
            row = self.chance.choice(rows)
            mishap(row.job)
            self._double_tap(row)

    def answer(self, mishap, where):
        self._decide(self._open(where), mishap)

    def answer_twice(self, mishap, where):
        self._decide(self._open(where), mishap, twice=True)

    def answer_and_wait(self, mishap, where):
        self.answer(mishap, where)
        self._release_all()

    def choose_an_offer(self, mishap, where):
        """Open the list with a double tap. Then read it, and either press an offer or type something else."""
        sight = self._open(where)
        opener = self.person.watch(lambda now: [c for c in now.controls if c.live and "more choice" in c.name], 2)
        if not opener:
            return
        self._double_tap(opener[0])
        self.person.pause(READING_S)
        offers = self.person.watch(lambda now: [c for c in now.controls if c.live and c.role == "offer"], 1)
        if not offers or self.chance.random() < 0.3:
            self.person.type(self.chance.choice(ENDINGS))
        elif (offer := self.chance.choice(offers)).job == sight.job and offer.job not in self._spared:
            mishap(offer.job)
            self._double_tap(offer)
            self.person.mean("allow-always", offer.job)

    def outstay_a_deadline(self, mishap, where):
        """The request expires under a note or a finger, and the person carries on."""
        job = self._ask(timeout_ms=2500)

        def expire(_):
            self.person.watch(lambda _: job not in self._waiting(), 4)
            mishap(job)

        self.chance.choice((self._write_note, self._decide))(self._open(where, job), expire)

    def pair(self, mishap, where):
        self.person.page.context.clear_cookies()
        job = self._ask()
        self._visit(f"/approve/{self.ids[job]}" if where == "link" else "/")
        if not (field := self.person.watch(lambda sight: sight.live("Pairing code"), 10)):
            return
        self.person.tap(field)
        self.person.type(self.gateway.call("device.pair.code")["code"])
        if button := self.person.watch(lambda sight: sight.live("Pair"), 2):
            self._double_tap(button)
        self.person.watch(lambda sight: sight.state not in ("auth-required", "loading"), 3)
        mishap(job)

    # What scenes are made of

    def _prepare(self):
        """Have three to six requests waiting, and a browser that is paired."""
        if self.person.look().state == "auth-required":
            self.pair(self.nothing, "modal")
        for job in self._waiting()[6:]:
            self._answer_elsewhere(job, "deny")
        while len(self._waiting()) < 3:
            self._ask()

    def _write_note(self, sight, mishap):
        if note := sight.named("Note"):
            self.person.tap(note)
        self.person.type(self.chance.choice(OPENINGS))
        mishap(sight.job)
        self.person.pause(READING_S)
        self.person.type(self.chance.choice(ENDINGS))

    def _decide(self, sight, mishap, *, twice=False):
        """Read the request on screen, and answer it on purpose. Returns its name, if there was one to answer."""
        name, by_keys = self.chance.choice(("Allow once", "Deny", *DECISIONS)), self.chance.random() < 0.4
        by_keys = by_keys and sight.modal and name != "Always allow" and not (self.person.touch or twice)
        self.person.pause(READING_S * (2 if by_keys else 1))
        button = self.person.watch(lambda now: now.live(name), 1)
        if not button or button.job != sight.job or button.job in self._spared:
            return None
        self.log(f"decide on {name} for {button.job}")
        mishap(button.job)
        if by_keys:
            self.person.type(f"{name[0].lower()}\n")
        elif twice:
            self._double_tap(button)
        else:
            self.person.tap(button)
        self.person.mean(DECISIONS[name], button.job)
        return button.job

    def _double_tap(self, control):
        """The second tap comes as the page changes, which is when it can do harm."""
        before = self.person.look()
        self.person.tap(control)
        self.person.watch(lambda sight: sight.job not in (None, before.job), 0.4)
        self.person.tap(control)

    def _open(self, where, job=None):
        """Bring this request on screen, or any that waits, and return what is seen."""
        waiting, sight = [job] if job else self._waiting(), self.person.look()
        is_usable = sight.job in waiting and sight.live("Deny") and not sight.typing and self._is_connected()
        if is_usable and sight.modal == (where == "modal"):
            return sight
        if where == "link" and waiting:
            self._visit(f"/approve/{self.ids[self.chance.choice(waiting)]}")
        elif rows := [row for row in self._queue().rows("a") if row.job in waiting]:
            self.person.tap(self.chance.choice(rows))
        return self.person.watch(lambda now: now.named("Deny") and now, 3) or self.person.look()

    def _queue(self):
        sight = self.person.look()
        if sight.modal and self._is_connected() and (close := sight.live("Close")):
            self.person.tap(close)
            sight = self.person.watch(lambda now: not now.modal and now, 0.5) or sight
        if sight.modal or not (sight.rows("a") and self._is_connected()):
            self._visit("/")
        return self.person.watch(lambda now: now.state == "ready" and now.rows("a") and now, 3) or self.person.look()

    def _visit(self, path):
        with suppress(Error):  # A stray Enter on a link can start another navigation.
            self.person.visit(self.relay.url + path)
        self.person.watch(lambda sight: sight.state not in (None, "loading"), 10)

    def _is_connected(self):
        return bool(self.relay.web_sockets - self.relay.stalled)

    def _await_reconnection(self):
        self.person.watch(lambda sight: sight.state == "connection-error", 0.3)
        if retry := self.person.look().live("Retry"):
            self.person.tap(retry)
        self.person.watch(lambda sight: sight.state != "connection-error", 6)

    def _then_notice(self, change):
        """Make a change, and return as soon as the page shows it, before a person could react."""
        before = self.person.look()
        change()
        self.person.watch(lambda sight: sight != before, 0.3)

    def _ask(self, *, urgent=False, timeout_ms=None):
        number = len(self.ids) + 1
        job = f"job-{number:04}"
        # The queue is in order of deadline, so each urgent request takes the top row from the last.
        timeout_ms = timeout_ms or (
            3_000_000 - 1000 * number - round(1000 * (time.monotonic() - self._began)) if urgent else 3_600_000
        )
        self.log(f"{job} arrives, with {timeout_ms // 1000} s to live")
        # The job is the program, so it has a wider offer, and that grant covers no other job.
        self.ids[job] = self.gateway.ask(command=f"{job} --now", cwd="/srv/app", timeoutMs=timeout_ms)
        return job

    def _answer_elsewhere(self, job, decision):
        if self.gateway.answer(self.ids[job], decision)["applied"]:
            self._answered_elsewhere.add(job)

    def _waiting(self):
        pending = {item["id"] for item in self.gateway.call("approval.list", limit=100)["items"]}
        return [job for job, each in self.ids.items() if each in pending and job not in self._spared]

    def _stall(self, seconds):
        self.log(f"the link stalls for {seconds:.1f} s")
        self._stalls.append((time.monotonic() + seconds, self.relay.stall()))

    def _release_due(self):
        for stall in [stall for stall in self._stalls if stall[0] <= time.monotonic()]:
            self.log("a stall ends, and its bytes arrive")
            self._stalls.remove(stall)
            stall[1]()
            self.person.pause(0.2)
        if not self._stalls:
            self._spared.clear()

    def _release_all(self):
        while self._stalls:
            self.person.pause(min(due for due, _ in self._stalls) - time.monotonic())
            self._release_due()
