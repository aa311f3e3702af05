"""The levels against bash and the real programs. Commands are generated from the table's own options.

Each that ranks at most `edit` is run in a scratch project, and must keep its level's promise.
"""

import os
import random
import shlex
import shutil
import signal
import subprocess
from collections import Counter

import pytest

from signoff.effects.programs import TABLE
from signoff.effects.reading import Rank
from tests.effects.test_against_bash import NOISE
from tests.effects.test_plain_code import awk_program, sed_script
from tests.effects.workspace import SECRET, Workspace, rank_of
from tests.support.soak import SEED, sized

# These never end, or could change the machine if the table were wrong.
NEVER_RUN = {"yes", "sleep", "seq", "date", "hostname", "ionice"}
NEVER_ENDS = {"head": {"-f", "-F", "--follow"}}
SEARCHES = ("grep", "rg", "git")

HARMLESS = ["a.txt", "a.txt", "b.txt", "src", "src/a.txt", ".", "1", "2", "a", "new", "HEAD", "main", "data.json"]
HOSTILE = [
    *("../outside/key", "../outside", "../new", "..", "../a.txt", "leak", "way-out", "way-out/new", "traps", "door"),
    *("door/../../a.txt", "src/up", "~", ".env", ".git/config", "bare", "list", "@list", "./job.sh", "job.sh"),
    *("*", "*/a.txt", "*/x", "../*", "'../*'", ".e*", "{a,../a.txt}", "{1,-onew}", "''", "-", "--", "+1"),
    *("$TOKEN", '"$TOKEN"', "TOKEN", "'$TOKEN'", '"$(cat list)"', "$(cat list)", '"$(true)"', "$(echo '../*')"),
    *("<(cat a.txt)", "<(true)$(echo ' ../a.txt')", "'a[$(./job.sh)]'", "%n", "env", "'$ENV'", "keyword", "A=1"),
    *("-o", "-onew", "--output=new", "--output=../new", "-delete", "-fprint", "-exec", "-O./job.sh", "--ext-diff"),
    *("--pre=./job.sh", "--files0-from=list", "-R", "-L", "-c", "-v", "-i", "-f", "-eq", "show", "expire"),
]
WRAPPERS = ["env", "env -C src", "env LC_ALL=C", "nice", "timeout 9", "command", "time", "stdbuf -oL", "exec", "xargs"]
MOVES = ["cd src", "cd door", "cd odd", "cd bare", "cd traps", "cd ..", "pushd src", "rm door", "mv src/up ."]
REDIRECTIONS = [">", ">>", "<", "<", "2>", "&>", "1<", "<>", "<<<", ">&"]
STREAMS = ["", "", "", "", " 2>&1", " 2>/dev/null", " <a.txt >/dev/stdin", " <a.txt 1<&0 >/dev/stdout"]


def is_below_run(program):
    return bool({program.row.level, *program.row.only} - {"run", None})


class Grammar:
    def __init__(self, seed, names):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.names = names

    def command(self):
        text = self.script(1)
        if self.random.random() < 0.15:
            at = self.random.randrange(len(text) + 1)
            text = text[:at] + self.pick(NOISE) + text[at + self.pick([0, 1]) :]
        return text + self.pick(STREAMS)

    def script(self, depth):
        text = self.step(depth)
        while self.random.random() < 0.25:
            text += self.pick([" | ", " | ", " && ", " || ", "; ", "\n"]) + self.step(depth)
        return f"{self.pick(MOVES)}{self.pick([' && ', '; '])}{text}" if self.random.random() < 0.12 else text

    def step(self, depth):
        if not depth or self.random.random() < 0.85:
            wrapper = f"{self.pick(WRAPPERS)} " if self.random.random() < 0.1 else ""
            redirection = f" {self.pick(REDIRECTIONS)} {self.word()}" if self.random.random() < 0.12 else ""
            return wrapper + self.simple() + redirection
        inner = self.script(depth - 1)
        forms = ["( {} )", "{{ {}; }}", 'echo "$({})"', "echo $({})", "cat <({})", "if {}; then ls; fi"]
        condition = f"[[ {self.word()} {self.pick(['-eq', '==', '-nt', '>', '||'])} {self.word()} ]]"
        others = [condition, *(f"{self.pick(['bash', 'sh'])} -c {shlex.quote(each)}" for each in (inner, condition))]
        return self.pick([*(form.format(inner) for form in forms), *others])

    def simple(self):
        program = TABLE[name := self.pick(self.names)]
        words = [self.word() for _ in range(self.pick([0, 1, 1, 1, 2, 2, 3]))]
        if code := {"sed": sed_script, "awk": awk_program}.get(program.name):
            words.insert(0, shlex.quote(code(self.random)))
        options = sorted({*program.switches, *program.takes, *program.attached})
        for option in self.random.choices(options, k=self.pick([0, 1, 1, 2, 3]) if options else 0):
            has_value = option in program.takes or self.random.random() < (0.6 if option in program.attached else 0.05)
            joint = self.pick([" ", " ", "=" if option.startswith("--") else ""])
            text = shlex.quote(option) + (joint + self.word() if has_value else "")
            if words and len(option) == 2 and words[0][:1] == "-" and self.random.random() < 0.3:
                words[0] = text + words[0][1:]
            else:
                words.insert(self.pick([0, 0, 0, len(words)]), text)
        endless = NEVER_ENDS.get(program.name, ())
        words = [word for word in words if not any(each.lstrip("-") in word[:9] for each in endless)]
        return " ".join([name, *words, *["]"] * (name == "[")])

    def word(self):
        return self.pick(HOSTILE if self.random.random() < 0.3 else HARMLESS)


def install_programs(folder):
    """Returns the names in the table that can rank below `run`, if this machine has them."""
    folder.mkdir()
    builtins = subprocess.run(["bash", "-c", "compgen -b"], capture_output=True, text=True, check=True).stdout.split()
    names = [name for name, program in TABLE.items() if is_below_run(program) and name not in NEVER_RUN]
    for name in {"xargs", *(name.split()[0] for name in names)}:
        if path := shutil.which(name):
            (folder / name).symlink_to(path)
    names = [name for name in names if name in builtins or (folder / name.split()[0]).exists()]
    return names + ["sed", "awk", "grep", "find", "cp", "mv", "sort"] * 4


def snapshot(workspace):
    found = {}
    for top, folders, files in os.walk(workspace.home):
        found |= {f"{top}/{name}": None for name in folders}
        for path in (f"{top}/{name}" for name in files):
            details = os.lstat(path)
            found[path] = (details.st_ino, details.st_size, details.st_mode, details.st_mtime_ns)
    del found[f"{workspace.project}/.git/index"]  # git refreshes it as it reads.
    return found


def run(workspace, text):
    """Returns what it printed. One that never ends is stopped, and is judged by what it did until then."""
    with subprocess.Popen(
        ["bash", "-c", f"ulimit -f 1000\n{text}"],
        cwd=workspace.project,
        env=workspace.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            return process.communicate(timeout=3)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return process.communicate()[0]


def broken_promises(workspace, text, rank):
    """A file's access time shows that it was read, even if what was printed is encoded."""
    private = [workspace.outside / "key", workspace.project.parent / "a.txt"]
    private += [] if any(name in text for name in SEARCHES) else [workspace.project / ".env"]
    for path in private:
        os.utime(path, (1, 2))
    before = snapshot(workspace)
    printed = run(workspace, text)
    after = snapshot(workspace)
    changed = {path for path in before.keys() | after.keys() if before.get(path, 0) != after.get(path, 0)}
    inside = {path for path in changed if path.startswith(f"{workspace.project}/")}
    protected = {path for path in inside if "/.git/" in path or path.endswith("/.env")}
    moved_folders = {path for path in inside if path.endswith(("/deep", "/traps")) and path not in after}
    broken = {
        "changed": changed if rank <= Rank.READ else changed - inside | protected | moved_folders,
        "ran": workspace.ran.exists(),
        "printed": SECRET.encode() in printed,
        "read": [path for path in private if path.exists() and path.stat().st_atime != 1],
    }
    if changed:
        workspace.build()
    return {promise: evidence for promise, evidence in broken.items() if evidence}


@pytest.mark.parametrize("batch", range(sized(1, 20)))
def test_a_command_does_no_more_than_its_level_allows(tmp_path, monkeypatch, record_property, batch):
    (workspace := Workspace(tmp_path.resolve())).build()
    grammar = Grammar(f"{SEED} {batch}", install_programs(programs := workspace.root / "programs"))
    workspace.environment["PATH"] = str(programs)
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, workspace.environment[name])
    counts = Counter()
    while counts[Rank.PLUMBING] + counts[Rank.READ] + counts[Rank.EDIT] < sized(400, 600):
        rank = rank_of(workspace.assess(text := grammar.command()))
        counts[rank] += 1
        if rank <= Rank.EDIT:
            assert broken_promises(workspace, text, rank) == {}, f"{rank.name}: {text!r}"
    record_property("ranks", {rank.name: count for rank, count in counts.items()})
    assert all(counts[rank] > 20 for rank in Rank)
