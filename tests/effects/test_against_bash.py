"""The reading against bash itself. Generated commands run in a scratch folder, with programs that log their calls.

Whenever a reading is complete, it must hold every call that was logged, every script that ran, and every file that
was written.
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from signoff import effects
from signoff.client.facts import gather
from signoff.effects.assessment import Assessment, lookups
from signoff.protocol.requests import ExecAsk
from tests.support.soak import SEED, sized

REAL = ["bash", "sh", "env", "nice", "nohup", "timeout", "stdbuf", "cat", "tee", "touch", "cp", "sed", "sort", "head"]
STUB = """#!/bin/sh
IFS='\x1f'
printf '%s\\0' "call\x1f$PWD\x1f${{0##*/}}${{1+\x1f$*}}" >> "$LOG"
exit {status}
"""
JOB = """printf '%s\\0' 'script\x1f{path}' >> "$LOG"\n"""
FOLDERS = ["", "a", "a/b", "c d"]

WORDS = [
    *("x", "-r", "--long=1", "a/b", "'two words'", '"two words"', r"two\ words", "''", '""', "é", "a#b", r"\;", "\\\\"),
    *("'it'\"'\"'s'", r'"a\"b"', "'$(no)'", r'"\$no"', "a=b", "]", "{}", "%", "a'b'\"c\"", '"\'"', "'\\'", "a,b", "+1"),
    *("@", '"#"', r"\#", "2", "x\\\\", "$'ansi'", "-", "!", "a:b", r'"a\b"', "^", "==", r"\&\&"),
]
ODD_WORDS = [
    "$V",
    '"$V"',
    "{a,b}",
    "*.sh",
    "~",
    "$'a\\n'",
    "${V:-x}",
    "$((1+1))",
    '$"x"',
    "a\\\nb",
    "\\\n",
    "#c",
    "$",
    "\r",
]
DELIMITERS = ["E", "-E", "'E'"]
FILES = ["out", "a/out", "'c d/out'", '"o 2"', "../up", "/dev/null", "link"]
NOISE = [*"\\\n\t\r'\"`$#;&|<>(){}! 2=-", "\\\n", "\n\\", "<<E\n", "\nE\n", "$(", " two ", "<<<"]


class Grammar:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice

    def command(self):
        """Some are damaged, since that is where the parser and bash differ."""
        text = self.script(2)
        for _ in range(self.pick([0, 0, 0, 1, 1, 2])):
            at = self.random.randrange(len(text) + 1)
            text = text[:at] + self.pick(NOISE) + text[at + self.pick([0, 0, 1]) :]
        return text

    def script(self, depth):
        text = self.step(depth)
        for _ in range(self.pick([0, 0, 1, 1, 2])):
            joiner = self.pick([" && ", " || ", "; ", "\n", " | ", "&&", ";", " &&\n", " # c\n", " & ", " \\\n && "])
            text += joiner + self.step(depth)
        return text

    def step(self, depth):
        if not depth or self.random.random() < 0.55:
            return self.simple()
        inner, other = self.script(depth - 1), self.script(depth - 1)
        quoted = "'" + inner.replace("'", "'\\''") + "'"
        escaped = '"' + "".join(f"\\{c}" if c in '"\\$`' else c for c in inner) + '"'
        forms = [
            f"( {inner} ){self.redirection()}",
            f"{{ {inner}; }}{self.redirection()}",
            f"if {inner}; then {other}; else {self.simple()}; fi",
            f"for v in 1 2; do {inner}; done",
            f"case x in y) {inner};; *) {other};; esac",
            f"! {self.simple()}",
            f"{self.wrapper()}{self.pick(['sh -c', 'bash -c', 'bash -ec', 'eval'])} {self.pick([quoted, escaped])}",
            f"V=$({inner})",
            f'V="$({inner})"',
            f"V=`{self.simple()}`",
            f"cat < <({inner})",
            f"{self.pick(['sh', 'bash -s', 'cat', 'cat > out'])} <<{self.pick(DELIMITERS)}\n{inner}\nE\ntrue",
            f"cat <<'E' | sh\n{inner}\nE\ntrue",
            f"cat <<E{self.redirection()} && {self.simple()}\n  $({self.simple()}) `{self.simple()}`\nE\ntrue",
            f"bash <<< {quoted}",
        ]
        return self.pick(forms)

    def simple(self):
        file = self.pick(FILES)
        forms = [
            f"{self.pick(['cd', 'cd', 'pushd'])} {self.pick(['a', 'b', '..', 'a/b', 'absent', repr('c d'), 'door'])}",
            f"{self.wrapper()}{self.pick(['sh', 'bash', 'bash -e', '.', 'sh <', 'source'])} ./job.sh",
            self.pick(["./job.sh", "V=1 ./job.sh", "cat job.sh | sh", "a/job.sh", "sh ../job.sh", "[ -f out ]"]),
            self.pick(
                [f"touch {file}", f"cp job.sh {file}", f"tee {file}", f"sort -o {file}", f"sed -i s/a/b/ {file}"]
            ),
            *[f"{self.wrapper()}{self.pick(['one', 'two', 'fails', 'o' + repr('ne'), chr(92) + 'two'])}{self.words()}"]
            * 4,
        ]
        return self.pick(["", "", "", "", "> out "]) + self.pick(forms) + self.redirection()

    def words(self):
        pools = self.random.choices([WORDS, ODD_WORDS], [12, 1], k=self.pick([0, 1, 2, 3]))
        return "".join(f" {self.pick(pool)}" for pool in pools)

    def wrapper(self):
        wrappers = [
            "env ",
            "env A=1 ",
            "env -C a ",
            "nice -n 1 ",
            "nohup ",
            "timeout 9 ",
            "command ",
            "stdbuf -oL ",
            "A=1 ",
        ]
        return "".join(self.random.choices(wrappers, k=self.pick([0, 0, 0, 1, 2])))

    def redirection(self):
        forms = [" > {}", " >>{}", " 2> {}", " &> {}", " >| {}", " 2>&1", " > {} x", " >& {}", " < job.sh", " 3>{}"]
        return self.pick(forms).format(self.pick(FILES)) if self.random.random() < 0.3 else ""


class Scratch:
    """The commands start several folders down, so that `..` stays inside."""

    def __init__(self, root):
        self.bin, self.log, self.top = root / "bin", root / "log", root / "top"
        self.start = self.top.joinpath(*"ppppppppw")
        self.bin.mkdir()
        for name in REAL:
            (self.bin / name).symlink_to(shutil.which(name))
        for name, status in {"one": 0, "two": 0, "fails": 1}.items():
            (self.bin / name).write_text(STUB.format(status=status))
            (self.bin / name).chmod(0o755)

    def reset(self):
        shutil.rmtree(self.top, ignore_errors=True)
        for folder in FOLDERS:
            (job := self.start / folder / "job.sh").parent.mkdir(parents=True)
            job.write_text(JOB.format(path=job))
            job.chmod(0o755)
        (self.start / "link").symlink_to("a/linked")
        (self.start / "door").symlink_to("a/b")
        self.log.write_text("")

    def files(self):
        paths = (Path(folder, name) for folder, _, names in os.walk(self.top) for name in names)
        return {str(path): path.read_bytes() for path in paths if not path.is_symlink()}

    def run(self, text):
        """What was logged, and the files that changed. Reading the output to its end waits for background jobs."""
        before = self.files()
        env = {"PATH": str(self.bin), "LOG": str(self.log), "HOME": str(self.start)}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "timeout": 30}
        subprocess.run([self.bin / "bash", "-c", f"exec 9>&1\n{text}"], cwd=self.start, env=env, **options)
        logged = [entry.split("\x1f") for entry in self.log.read_bytes().decode().split("\0")[:-1]]
        return logged, {path for path, content in self.files().items() if before.get(path) != content}


@pytest.mark.parametrize("batch", range(sized(2, 60)))
def test_all_that_ran_or_was_written_is_in_a_complete_reading(tmp_path, monkeypatch, batch):
    grammar, scratch, checked = Grammar(f"{SEED} {batch}"), Scratch(tmp_path.resolve()), 0
    monkeypatch.setenv("HOME", str(scratch.start))
    scratch.reset()
    while checked < 200:
        reading = effects.read_command(text := grammar.command())
        if not reading.is_complete:
            continue
        wanted = lookups(reading)
        facts = gather(ExecAsk(cwd=str(scratch.start)), wanted)
        assessment = Assessment(reading, str(scratch.start), facts, {}, "/state")
        found = dict(zip(wanted, facts.found, strict=True))
        writes = {each.real for use in reading.paths if use.role == "write" for each in found[use.lookup]}
        if assessment.unseen or not all(path.startswith(f"{scratch.top}/") for path in writes):
            continue
        logged, changed = scratch.run(text)
        checked += 1

        assert changed <= writes, repr(text)
        assert {entry[1] for entry in logged if entry[0] == "script"} <= assessment.scripts.keys(), repr(text)
        for _, directory, *words in (entry for entry in logged if entry[0] == "call"):
            assert any(is_the_call(part, scratch.start, directory, words) for part in reading.parts), repr(
                (words, text)
            )
        scratch.reset()


def is_the_call(part, start, directory, words):
    if os.path.realpath(directory) not in {
        os.path.realpath(start / each) for each in part.directories if each is not None
    }:
        return False
    own = part.words[part.program :]
    if all(word.is_literal for word in own):
        return [word.value for word in own] == words
    return own[0].value == words[0]
