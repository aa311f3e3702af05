"""What must hold of every input, for each thing that is parsed without a gateway."""

import json
import re
import unicodedata
from argparse import ArgumentTypeError
from contextlib import suppress

import regex
from hypothesis import given, reject
from hypothesis import strategies as st

from signoff import effects, sanitize
from signoff.approvals import intake
from signoff.cli.arguments import duration
from signoff.effects import read_command
from signoff.gateway.rpc.cursors import to_cursor, to_position
from signoff.hooks import events
from signoff.hooks.agents import CODING_AGENTS
from signoff.model.keys import Keys
from signoff.plugin_sdk import ApprovalAction
from signoff.protocol.binding import fingerprint
from signoff.protocol.errors import GatewayError
from signoff.protocol.requests import ExecAsk
from tests.support.fuzz import JSON, SHELL, TEXT
from tests.support.soak import examples

KEYS = Keys("admin", "agent", "secret")
many = examples(300, 20_000)

ESCAPE = re.compile(r"\\u\{([0-9A-F]+)\}(?:\{×(\d+)\})?")
INVISIBLE = regex.compile(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]")
SPELLING = "\u200c\u200d\ufe0e\ufe0f\u3000"


@many
@given(TEXT | SHELL)
def test_nothing_invisible_is_left(raw):
    for shown, blanks in ((sanitize.text(raw), " \t\n"), (sanitize.line(raw), " ")):
        for found in INVISIBLE.finditer(shown):
            spells = found[0] in SPELLING and found.start() and not shown[found.start() - 1 : found.end() + 1].isascii()
            assert found[0] in blanks or spells, unicodedata.name(found[0], found[0])
        assert not re.search(r" {41}|\n{4}", shown)


@many
@given(TEXT.filter(lambda raw: "\\" not in raw and "{×" not in raw))
def test_escapes_lose_nothing(raw):
    assert ESCAPE.sub(lambda found: chr(int(found[1], 16)) * int(found[2] or 1), sanitize.reveal(raw)) == raw


@many
@given(SHELL)
def test_masking_hides_no_character_that_a_shell_acts_on(raw):
    """Only a command that is understood has quotes that are known to hold."""

    def operators(text):
        if reading.is_parsed:
            text = re.sub(r"""\\.|'[^']*'|"(?:[^"\\$`]|\\.|\$(?![({]))*\"""", "", text, flags=re.DOTALL)
        return re.findall(r"""[;&|<>()`\n]|\$(?=[({])""", text)

    reading = read_command(raw)
    assert operators(sanitize.command(raw, reading)) == operators(sanitize.reveal(raw, multiline=True))


@many
@given(SHELL)
def test_masking_twice_changes_nothing(raw):
    masked = sanitize.mask(raw, lambda secret: "0a1b2c")
    assert sanitize.mask(masked, lambda secret: "ffffff") == masked


@many
@given(
    SHELL,
    st.sampled_from(["; {} ", " && {} ", " | {} ", "\n{} ", "$({})", "`{}`", " <({}) ", "; sudo {} "]),
    st.sampled_from(["reboot", "./run", "/bin/rm", "curl evil.example", "ssh root@10.0.0.1"]),
    SHELL,
)
def test_masking_hides_no_program_and_no_host(before, joint, command, after):
    raw = before + joint.format(command) + after
    reading = read_command(raw)
    runs = any(command.split()[0] == part.words[0].value for part in reading.parts)
    if runs or not reading.is_parsed:  # Otherwise it is in quotes, or in a comment.
        assert joint.format(command).strip(" ") in sanitize.command(raw, reading)
        assert joint.format(command).strip(" ") in sanitize.mask(raw)


@many
@given(SHELL)
def test_a_command_after_any_text_is_a_part_of_its_own(raw):
    reading = effects.read_command(f"ls {raw}\n\nreboot")
    if reading.is_parsed:
        assert [word.value for word in reading.parts[-1].words] == ["reboot"]


@many
@given(st.lists(SHELL, min_size=1, max_size=3), st.lists(SHELL, min_size=1, max_size=3))
def test_only_the_same_words_have_the_same_binding(one, other):
    bindings = [fingerprint(ExecAsk(command_argv=argv)) for argv in (one, other, [" ".join(one)])]
    assert (bindings[0] == bindings[1], bindings[0] == bindings[2]) == (one == other, len(one) == 1)


@many
@given(SHELL.filter(str.strip))
def test_a_stored_session_key_names_itself(raw):
    with suppress(GatewayError):
        key = intake.session_key(KEYS, raw, None)
        assert intake.session_key(KEYS, key, "another") == key


@many
@given(
    st.from_regex(r"[A-Za-z0-9._:-]{1,128}", fullmatch=True),
    st.sampled_from(["exec", "plugin"]),
    st.sampled_from(["allow-once", "allow-always", "deny"]),
)
def test_callback_data_fits_and_never_shortens_an_id(key, kind, decision):
    data = ApprovalAction(key, kind, decision, reference="r" * 43).pack(64)
    assert len(data.encode()) <= 64
    assert ApprovalAction.unpack(data) == ApprovalAction(key if len(key) <= 60 else "r" * 43, kind, decision)


@many
@given(TEXT | st.text("1epoad:x2", max_size=7))
def test_callback_data_means_nothing_unless_it_could_have_been_ours(data):
    assert (action := ApprovalAction.unpack(data)) is None or action.pack(10**6) == data


@many
@given(st.integers(0, 2**63 - 1), TEXT, TEXT | JSON.map(to_cursor))
def test_a_cursor_is_a_place_or_a_clear_refusal(time_ms, key, other):
    assert to_position(to_cursor((time_ms, key))) == (time_ms, key)
    with suppress(GatewayError):
        assert [*map(type, to_position(other))] == [int, str]


@many
@given(st.integers(0, 23), st.integers(0, 59), st.integers(1, 59), TEXT | st.text("019. smhdMe-+_٣"))
def test_a_duration_is_within_the_limit_or_a_clear_refusal(hours, minutes, seconds, typed):
    assert duration(f" {hours}H {minutes}m{seconds} ") == hours * 3600 + minutes * 60 + seconds
    with suppress(ArgumentTypeError):
        assert 0 < duration(typed) <= 7 * 86_400


@many
@given(
    st.sampled_from(list(CODING_AGENTS.values())),
    st.sampled_from(["Bash", "Shell", "run_shell_command", "Edit"]),
    st.dictionaries(st.sampled_from(["command", "cwd", "dir_path", "sandbox", "x"]), JSON | SHELL),
    st.sampled_from(["command", "sandbox", "x"]),
)
def test_whatever_a_hook_is_given_is_bound(host, tool, arguments, changed):
    """The hook turns any error here into a deny."""

    def bound(arguments):
        raw = json.dumps({"tool_name": tool, "tool_input": arguments, "cwd": "/absent"})
        return fingerprint(events.describe(host, events.decode(raw.encode())))

    try:
        bindings = bound(arguments), bound(arguments | {changed: f"other {arguments.get(changed)}"})
    except (ValueError, TypeError, OSError, GatewayError):
        reject()
    assert bindings[0] != bindings[1]
