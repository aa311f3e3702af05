"""Masking, scored on two model-labelled tables: text that holds secrets, and text that only seems to."""

import re

import pytest

from signoff import sanitize
from tests.sanitize.tables import load, shown, tag, unmarked

SECRETS = load("secrets")
LOOKALIKES = load("lookalikes")

KNOWN_MISSES = [
    # A shell could read a part of the secret as a command.
    *("v4ult;ed", "Tmp9|file", "h1kari;cp", "Q8~x.Yz-12_ab&cd", "w1re&less pw", "mvn sign 42"),
    *("h3re&doc;pw", "x9!k(2)&zz", "r3d;s(pw)", "pr0p&rties"),
    *("abcd efgh ijkl mnop", "In1&file(9)", "Pa55&word"),
    # The syntax, the place or the end of the value is not recognized.
    *("g&p;G 77", "s&cr=t 9Z", "keyboard cat", "pgB0uncer!", "g3mSecret"),
    *("cioK8mZ2qX7vB4nL9tR3wY6pH1jF5dS0a", "p0etryPw", "5d41402abc4b2a76b9719d911017c592aa11bb22", "c00kie-sign"),
    *("ThisIsMySuperSecretKey12345", "Xq7Lm4Vk9Zp3Wd6Rt5Yb", "s1gn-me-pls"),
    # It reads as a name.
    *("rails_dev", "myJwtSecretKey", "dev_password", "my-super-secret-auth-token"),
    # The script runs something that it computes or downloads, which could be the variable.
    *("scr1pt&(pw)", "clust3rTok"),
]
"""The secret of each entry that is not masked exactly as it is labelled."""


def is_exact(section, entry):
    expected = re.sub("⟦.*?⟧", "[redacted]", entry, flags=re.DOTALL)
    return shown(section, unmarked(entry)) == sanitize.reveal(expected, multiline=True)


def test_each_secret_is_masked_whole_and_all_else_is_shown():
    misses = [entry for section, entry in SECRETS if not is_exact(section, entry)]
    assert [entry for entry in misses if not any(f"⟦{secret}⟧" in entry for secret in KNOWN_MISSES)] == []
    assert len(misses) == len(KNOWN_MISSES) <= len(SECRETS) * 0.05


@pytest.mark.parametrize("section", ["commands", "files", "arguments"])
def test_no_lookalike_changes(section):
    assert [entry for kind, entry in LOOKALIKES if kind == section and not is_exact(kind, entry)] == []


def test_masked_text_is_not_masked_again():
    for section, entry in SECRETS:
        masked = shown(section, unmarked(entry), tag)
        assert shown(section, masked, lambda secret: "ffffff") == masked
