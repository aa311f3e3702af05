"""Code that is taken to be plain, against the programs' own view of it."""

import random
import re
import subprocess

import pytest

from signoff.effects.plain_code import IS_PLAIN, is_plain_awk, is_plain_sed
from tests.support.soak import SEED, sized

SED_ADDRESSES = ["", "", "1", "$", "1,2", "/a/", "/a/,/b/", "/[/]/", r"/\//", "2!", "/a/I,+1 ", "/[[:alpha:]]/"]
SED_COMMANDS = [
    *("p", "d", "q", "=", "N", "{p}", "{p;d;}", "s/a/b/", "s/a/b/g", "s|a|/|2p", "s/[^/]*/&/", "y/ab/cd/", "b", ":x"),
    *("a x", "i\\\nx", "c\\  x\\\ny", "a\\", "s/a/\\\n/", "s;a;b;", r"s/[\]/\//", "s/[]a]/b/"),
]
SED_NOISE = [*"\\\n;{}/[]^ #!:=.ew", "\\\\", "\\\n", "w new", "\nw new", ";e ./job.sh", "/w new", "r leak", "[:", ":]"]
AWK_PATTERNS = ["", "", "NR>1", "NR>=1 && NR<=2", "/a/", "/a/,/b/", '$1 == "a"', "$0 !~ /[a-z]\\//", "BEGIN", "END"]
AWK_ACTIONS = ["{print}", "{print $1, $2 / 2}", '{printf "%s>\\n", $1}', "{n++}", "{if ($2 > 1) print; next}", ""]
AWK_NOISE = [*'\\\n;{}/[]"()#,|>', ' > "new"', ' | "./job.sh"', ';system("./job.sh");', ';getline < "leak";', ' /"/ ']


def damaged(generator, text, noise):
    for _ in range(generator.choice([0, 0, 1, 1, 2, 3])):
        at = generator.randrange(len(text) + 1)
        text = text[:at] + generator.choice(noise) + text[at:]
    return text


def sed_script(generator):
    pick = generator.choice
    commands = [pick(SED_ADDRESSES) + pick(SED_COMMANDS) for _ in range(pick([1, 1, 2, 3]))]
    return damaged(generator, pick([";", "\n", " ; "]).join(commands), SED_NOISE)


def awk_program(generator):
    pick = generator.choice
    return damaged(generator, "\n".join(pick(AWK_PATTERNS) + pick(AWK_ACTIONS) for _ in range(pick([1, 2]))), AWK_NOISE)


def test_the_sandbox_of_gnu_sed_refuses_no_plain_script(tmp_path):
    """Only scripts with a letter of a refused command are worth a process."""
    generator, checked = random.Random(SEED), 0
    while checked < sized(200, 10_000):
        scripts = [sed_script(generator) for _ in range(generator.choice([1, 1, 2]))]
        if all(map(is_plain_sed, scripts)) and re.search("[ewr]", "".join(scripts)):
            words = ["sed", "--sandbox", *(word for script in scripts for word in ("-e", script))]
            result = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, cwd=tmp_path)
            assert b"sandbox" not in result.stderr, scripts
            checked += 1


@pytest.mark.parametrize(
    "script",
    ["a\\\\\\\nw x", ":a;s/x/\\\nw y/", "s/[[:alpha:]/]/w x/", "s/a/b/ w x", "p#\nw x", "y/[/]/;w x", "1{w x\n}"],
)
def test_a_script_that_some_sed_could_write_with_is_not_plain(script):
    assert not is_plain_sed(script)


@pytest.mark.parametrize(
    "program",
    [
        *('{if (1) /"/; system("id") #"\n}', '{n++ /"/; system("id"); /"/}', '/[/]"/; {system("id")} /"/'),
        *('{print 1,\n2 > "x"}', '{print /;/ > "x"}', '{print "}" > "x"}', '{1egetline < "x"}', "{f(1)}"),
    ],
)
def test_a_program_that_some_awk_could_do_more_with_is_not_plain(program):
    assert not is_plain_awk(program)


@pytest.mark.parametrize("piece", ["s/[", "/[[:a:]", "1", " ", "a\\", "{", "[", "%1", '"', "/a/,", "a "])
def test_long_code_is_judged_in_linear_time(piece):
    """Any step that took quadratic time would never finish."""
    text = f'{piece * 50_000}\n\n%n @ env"'
    assert not any(is_plain(text) for is_plain in IS_PLAIN.values())
