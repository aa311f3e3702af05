"""A masked command has the programs, hosts and redirections of the raw one."""

import random
import shlex

from signoff import sanitize
from signoff.effects import read_command
from tests.sanitize import tables
from tests.support.soak import SEED, sized

GITHUB = "ghp_" + "a1B2" * 9
PLACES = [
    *("TOKEN={}", "TOKEN={} deploy", "export DB_PASSWORD={}", "env API_KEY={} deploy", "deploy --password {}"),
    *("mysql -p{} app", "sshpass -p {} ssh db uptime", "curl -u me:{} one.example", "sudo -p --password {}"),
    *("curl -H 'Authorization: Bearer '{} two.example", "curl https://me:{}@three.example", "curl token={}"),
    *("echo {} | sudo -S true", "echo password: {}", "cat > secret={}", "password = {}", "A='PASSWORD='{} ''"),
]
VALUES = ["hunter2", "aB3dE5gH7jK9mN1pQ", "wipe", GITHUB, "four.example", "$TOKEN", "", "x1234"]
JOINTS = [";", " ", "&&", "|", " > ", "\n", "&", "@", "#"]
WRAPPERS = ["sh -c {}", "ssh db {}", "eval {}", "echo {} | sh", "bash <<< {}", "sudo bash -c {}"]


def value(rng):
    text = rng.choice(VALUES)
    if rng.random() < 0.5:
        text += rng.choice(JOINTS) + rng.choice(VALUES)
    return rng.choice(["{}", "{}", "'{}'", '"{}"', "ab12'{}'", '"$({})"', "x9876`{}`"]).format(text)


def script(rng, depth=0):
    text = rng.choice(PLACES).format(value(rng))
    if rng.random() < 0.4:
        text += rng.choice(["; ", " && ", " | ", "\n"]) + rng.choice([script(rng, 2), "$TOKEN", "wipe > out"])
    if depth < 2 and rng.random() < 0.3:
        text = rng.choice(WRAPPERS).format(shlex.quote(script(rng, depth + 1)))
    return text


def effects(reading):
    targets = [each.word.value for each in reading.arguments if each.role in ("program", "read", "write")]
    targets = [target.replace(GITHUB, "MASK") if " " in target else target for target in targets]
    return targets, reading.hosts, reading.flags


def test_a_masked_command_does_what_the_raw_one_does():
    rng, masked_count = random.Random(SEED), 0
    for _ in range(count := sized(1500, 50_000)):
        raw = script(rng)
        if not (reading := read_command(raw)).is_parsed:
            continue
        masked = tables.command(raw)
        masked_count += masked != sanitize.reveal(raw, multiline=True)
        # To a shell, the brackets of a mask would be a glob.
        after = read_command(masked.replace("[redacted]", "MASK"))
        targets, hosts, flags = effects(reading)
        assert effects(after)[::2] == (targets, flags), raw
        assert set(hosts) <= set(after.hosts), raw
    assert masked_count > count / 4


def test_a_masked_function_does_what_the_raw_one_does():
    rng = random.Random(SEED)
    before, after = "main() {\n((count++))\n", "\n}\nmain"
    for _ in range(sized(300, 4000)):
        raw = script(rng)
        if (reading := read_command(raw)).is_parsed:
            masked = tables.command(before + raw + after).removeprefix(before).removesuffix(after)
            assert effects(read_command(masked.replace("[redacted]", "MASK")))[::2] == effects(reading)[::2], raw
