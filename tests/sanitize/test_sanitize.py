"""What the reviewer sees."""

import subprocess
import sys
import unicodedata

import pytest

from signoff import sanitize

GITHUB = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    "text",
    [
        "git commit -m 'naïve café, 10 €'",
        "echo こんにちは　世界 你好 안녕 Привет שלום مرحبا สวัสดีครับ Tiếng Việt",
        "echo می\u200cخواهم क्\u200dष",
        "echo 👩\u200d💻 ❤\ufe0f 👩🏽\u200d🚀 1\ufe0f\u20e3",
        "if true; then\n\techo a\n\n\n        echo b\nfi\n",
        "git log --author=me --sort-key-file x; ssh-keygen -t ed25519; mkdir -p build; ls -u a:b",
        "MONKEY=banana BYPASS=1 GIT_ASKPASS=helper PWD=here run --tokens=5 --password-stdin",
    ],
)
def test_ordinary_text_stays_as_it_is(text):
    assert sanitize.text(text) == text


@pytest.mark.parametrize(
    "character",
    "\0\r\x1b\x7f\x85\xa0\xad\u034f\u061c\u115f\u200b\u200d\u202e\u2028\u2066\u2800\u3000\u3164\ufe0f\ufeff\U000e0041",
)
def test_an_invisible_character_becomes_an_escape(character):
    assert sanitize.text(f"r{character}m") == f"r\\u{{{ord(character):X}}}m"


def test_no_control_format_or_separator_character_survives():
    hidden = ("Cc", "Cf", "Co", "Zl", "Zp", "Zs")
    characters = [chr(c) for c in range(sys.maxunicode + 1) if unicodedata.category(chr(c)) in hidden]
    assert sanitize.line("x".join(characters)).isascii()
    assert sanitize.line("x".join(characters)).isprintable()


@pytest.mark.parametrize(
    ("padding", "shown"),
    [
        ("\n" * 200, "\\u{A}{×199}\n"),
        ("\xa0" * 500, "\\u{A0}{×500}"),
        (" " * 500, "\\u{20}{×500}"),
        ("\t" * 50, "\\u{9}{×50}"),
        ("\n \n \n \n", "\\u{20}\\u{A}" * 3 + "\n"),
        ("\u0301" * 100, "\u0301" * 4 + "\\u{301}{×96}"),
    ],
    ids=["breaks", "no-break spaces", "spaces", "tabs", "blank lines", "marks"],
)
def test_padding_cannot_push_a_command_out_of_sight(padding, shown):
    assert sanitize.text(f"echo a{padding}; echo b") == f"echo a{shown}; echo b"


def test_a_one_line_field_cannot_start_another_line():
    assert sanitize.line("/srv\nAsked by: admin") == r"/srv\u{A}Asked by: admin"


@pytest.mark.parametrize(
    "argv", [["rm", "a b"], ["echo", ""], ["sh", "-c", "echo 'it''s' \"$HOME\" `x` \\ !"], ["echo", "a;b", "*", "x\ny"]]
)
def test_a_shell_reads_quoted_argv_back_as_the_same_words(argv):
    printed = subprocess.run(["sh", "-c", f"printf '%s\\0' {sanitize.quote(argv)}"], capture_output=True, text=True)
    assert printed.stdout.split("\0")[:-1] == argv


async def test_every_field_of_a_request_is_sanitized(agent, admin):
    dirty = f"a\u200b\u202e {GITHUB}"
    shared = dict.fromkeys(["cwd", "host", "agentId"], dirty)
    shared["scope"] = {"kind": "message-send", "target": dirty, "recipientCount": 1, "recipients": [dirty]}
    command = dict.fromkeys(["command", "warningText", "nodeId", "resolvedPath"], dirty)
    tool = dict.fromkeys(["title", "description", "detail", "toolName", "pluginId"], dirty)
    for asked, fields in [
        (await agent.ask(**shared, **command, commandArgv=[dirty], env={dirty: "v"}, files={dirty: "d"}), 13),
        (await agent.ask("plugin", **shared, **tool, mcpTool={"server": dirty, "tool": dirty}), 19),
    ]:
        shown = repr((await admin.get(asked.id))["presentation"])
        assert shown.count(r"a\\u{200B}\\u{202E} [redacted:") == fields
        assert GITHUB not in shown
