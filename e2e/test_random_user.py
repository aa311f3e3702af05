"""No request is answered but on purpose, whatever a person types or taps and whatever happens meanwhile.

`RANDOM_USER_SIGNOFF` names another `signoff` program to try. `RANDOM_USER_SECONDS` is the length of each run.
"""

import itertools
import os
import random
import time

import pytest

from e2e.support.browser import DESKTOP, PHONE
from e2e.support.gateway import SIGNOFF, Gateway
from e2e.support.random_user import RandomUser as User
from tests.support.relay import Relay
from tests.support.soak import SEED, sized

SECONDS = float(os.environ.get("RANDOM_USER_SECONDS") or sized(12, 300))

pytestmark = pytest.mark.timeout(SECONDS + 120)
SCREENS = {"desktop": DESKTOP, "phone": PHONE | {"viewport": {"width": 360, "height": 560}}}
SCENES = (
    *(User.write_a_note, User.type_in_no_field, User.type_after_an_answer, User.search_as_a_request_opens),
    *(User.answer, User.answer_and_wait, User.answer_twice, User.choose_an_offer, User.outstay_a_deadline),
    *(User.tick_and_deny, User.open_a_row_twice, User.pair),
)
MISHAPS = {
    User.nothing: 4,
    User.arrival: 4,
    User.answer_elsewhere: 4,
    User.drop: 3,
    User.expiry: 2,
    User.short_stall: 2,
    User.long_stall: 1,
    User.restart: 1,
}
# Every run starts with the pairs that are most likely to do harm. A long stall goes on behind the scenes after it.
FIRST = {
    "desktop": [
        (User.pair, User.nothing, "modal"),
        (User.tick_and_deny, User.arrival, "modal"),
        (User.answer, User.long_stall, "modal"),
        (User.search_as_a_request_opens, User.nothing, "modal"),
        (User.type_after_an_answer, User.nothing, "modal"),
        (User.write_a_note, User.drop, "modal"),
    ],
    "phone": [
        (User.pair, User.nothing, "link"),
        (User.answer, User.short_stall, "link"),
        (User.answer_twice, User.nothing, "modal"),
        (User.choose_an_offer, User.nothing, "modal"),
        (User.write_a_note, User.restart, "modal"),
        (User.write_a_note, User.answer_elsewhere, "modal"),
        (User.outstay_a_deadline, User.nothing, "modal"),
    ],
}


def random_scenes(chance):
    while True:
        [mishap] = chance.choices(list(MISHAPS), list(MISHAPS.values()))
        yield chance.choice(SCENES), mishap, chance.choice(("modal", "modal", "link"))


@pytest.mark.parametrize("screen", SCREENS)
def test_a_random_user_answers_only_what_they_meant_to(screen, new_page, tmp_path):
    executable = os.environ.get("RANDOM_USER_SIGNOFF", SIGNOFF)
    with Gateway(tmp_path, executable=executable) as gateway, Relay(gateway.port) as relay:
        page = new_page(**SCREENS[screen])
        user = User(page, gateway, relay, random.Random(), touch=SCREENS[screen]["has_touch"])
        scenes = itertools.chain(FIRST[screen], random_scenes(random.Random(f"{SEED} {screen}")))
        deadline = time.monotonic() + SECONDS
        try:
            for number, scene in enumerate(scenes):
                # A seed for each scene, so that one which went differently does not change the choices of the rest.
                user.chance.seed(f"{SEED} {screen} {number}")
                user.play(*scene)
                if time.monotonic() > deadline:
                    break
            was_answered = user.finish()
            faults = user.faults()
            assert not faults, "\n".join([f"Seed {SEED}, {screen}:", *faults])
            assert was_answered, f"Seed {SEED}, {screen}: no deliberate answer was recorded"
        except BaseException:
            print(f"Seed {SEED}, {screen}. Seconds and steps:", *user.steps, sep="\n")
            raise
        print(f"Seed {SEED}, {screen}: {number + 1} scenes, {len(user.answers())} answers, all of them meant")
