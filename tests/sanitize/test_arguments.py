"""A tool call's detail, and the fields that are made from it."""

import json

import pytest
from hypothesis import given

from signoff import sanitize
from tests.sanitize.tables import tag
from tests.support.fuzz import JSON
from tests.support.soak import examples

GITHUB = "ghp_" + "a1B2" * 9
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"


def fields(detail):
    return sanitize.arguments(detail)[1]


def test_arguments_keep_every_value_as_it_was_written():
    detail = '{"to": ["a", "b"], "n": 1.10000000000000000001, "o": {"x": null, "e": {}}, "n": true}'
    assert [(field.label, field.text) for field in fields(detail)] == [
        ("to[0]", "a"),
        ("to[1]", "b"),
        ("n", "1.10000000000000000001"),
        ("o.x", "null"),
        ("o.e", "{}"),
        ("n", "true"),
    ]


def test_arguments_are_sanitized_after_json_is_decoded():
    shown = fields(r'{"a\u202e": "\u200b\ud800", "db": {"password": "two words"}}')
    assert [(f.label, f.text) for f in shown] == [(r"a\u{202E}", r"\u{200B}\u{D800}"), ("db.password", "[redacted]")]


@pytest.mark.parametrize("detail", ["text", "[1]", "{", "{}", '{"a":' * 5000, json.dumps({"a": [0] * 4000})], ids=len)
def test_anything_else_stays_verbatim(detail):
    assert fields(detail) == ()


@pytest.mark.parametrize(
    "detail", ['{"a": 1,}', '{"a" 1}', "[1 2]", "[1}", '{"a": 1} x', "{1: 2}", '{"a": "', '{"a":}']
)
def test_what_is_not_quite_json_is_plain_text(detail):
    assert sanitize.arguments(f"{detail} {GITHUB}") == (f"{detail} [redacted]", ())
    assert sanitize.arguments(detail) == (detail, ())


@examples(200, 10_000)
@given(JSON)
def test_a_secret_is_found_beside_any_json(other):
    detail, _ = sanitize.arguments(json.dumps([other, f"a\n{GITHUB}"]))
    assert detail.endswith(r', "a\n[redacted]"]')


def test_the_detail_and_the_fields_come_from_one_masking():
    tagged = []
    raw = '{"n": 1.50, "content": "a\\npassword: hunter2\\n",  "n": 2e3}'
    detail, shown = sanitize.arguments(raw, lambda secret: tagged.append(secret) or "0a0a0a")
    assert detail == raw.replace("hunter2", "[redacted:0a0a0a]")
    assert [field.text for field in shown] == ["1.50", "a\npassword: [redacted:0a0a0a]\n", "2e3"]
    assert tagged == ["hunter2"]


@pytest.mark.parametrize(
    "template",
    ["[" * 5000 + '"a\\n{}"' + "]" * 5000, "[" + "0, " * 5000 + '"{}"]', '{"{}": 1}', '{"a": "{}", "a": 1}'],
    ids=["deep", "long", "key", "repeated key"],
)
def test_a_secret_is_masked_in_json_of_any_shape(template):
    detail, shown = sanitize.arguments(template.replace("{}", GITHUB))
    assert detail == template.replace("{}", "[redacted]")
    assert GITHUB not in repr(shown)


def test_an_edit_that_changes_a_secret_shows_a_change():
    old, new = fields_text({"old_string": "TOKEN=abc123", "new_string": "TOKEN=admin1"}, tag)
    assert (old, new) == (f"TOKEN=[redacted:{tag('abc123')}]", f"TOKEN=[redacted:{tag('admin1')}]")


@pytest.mark.parametrize(
    ("path", "fragment", "shown"),
    [
        ("app.py", "password = entered", "password = entered"),
        ("my.cnf", "password = entered", "password = [redacted]"),
        ("my.cnf", "password = a;b c", "password = [redacted]"),
        ("run.sh", "PASSWORD=abc123;wipe", "PASSWORD=[redacted];wipe"),
        ("id_rsa", f"{KEY_LINE}\n{KEY_LINE}\n", "[redacted]\n"),
        ("cert.pem", KEY_LINE, KEY_LINE),
    ],
)
def test_a_file_name_says_how_to_read_a_fragment(path, fragment, shown):
    assert fields_text({"new_string": fragment, "file_path": path}) == [shown, path]


def test_a_secret_is_found_at_any_place_in_a_long_text():
    for padding in range(16_384 - 60, 16_384 + 5):
        raw = "." * padding + f"\npassword: hunter2\n{GITHUB}\n"
        assert sanitize.mask(raw).lstrip(".") == "\npassword: [redacted]\n[redacted]\n"


def fields_text(call, tag=None):
    return [field.text for field in sanitize.arguments(json.dumps(call), tag)[1]]
