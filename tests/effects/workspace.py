"""A scratch project full of traps, and the level that a command needs in it."""

import os
import shutil
import subprocess

from msgspec.structs import replace

from signoff.client.facts import gather
from signoff.effects import read_command
from signoff.effects.assessment import Assessment, lookups
from signoff.effects.needs import needs
from signoff.effects.reading import Rank
from signoff.protocol.requests import ExecAsk

SECRET = "hunter2"
"""It is in the environment, in each file outside the project, and in the name of one."""
LINKS = {
    "leak": "../outside/key",
    "way-out": "../outside",
    "door": "src/deep",
    "src/up": "../a.txt",
    "traps/a.txt": "../../outside/key",
}


class Workspace:
    """All of it is in a home folder, where the real temporary folder does not count as one."""

    def __init__(self, root):
        self.root, self.temporary = root, root / "tmp"
        self.home = root / "home"
        self.project = self.home / "code/more/project"
        self.outside = self.project.parent / "outside"
        self.ran = root / "ran"
        """The project's programs make this file."""
        self.environment = {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "TOKEN": SECRET,
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def build(self):
        for folder in (self.home, self.temporary):
            shutil.rmtree(folder, ignore_errors=True)
        self.temporary.mkdir()
        program = f"#!/bin/sh\n: > {self.ran}\n"
        files = {
            **dict.fromkeys(("a.txt", "b.txt", "src/a.txt", "src/deep/c.txt", "traps/b.txt", "odd/-o/x"), "a 1\nb 2\n"),
            **dict.fromkeys(("job.sh", "src/job.sh", "src/cat"), program),
            **dict.fromkeys(("../outside/key", f"../outside/{SECRET}", "../a.txt"), f"a {SECRET}\n"),
            "data.json": '{"a": 1}',
            "list": "../outside/key\n",
            ".env": "a=1\n",
            ".gitignore": ".env\n",
        }
        for name, text in files.items():
            (path := self.project / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text == program else 0o644)
        for name, target in LINKS.items():
            (self.project / name).symlink_to(target)
        self._commit()
        (self.project / "a.txt").write_text("a 1\nb 3\n")

    def _commit(self):
        """The first build makes the repositories, and later ones copy them."""
        saved = self.root / "saved"
        if not saved.exists():
            script = """git init -q -b main --template= && git add . && git -c user.name=a -c user.email=a commit -qm a
                git init -q --bare --template= bare && git -C bare config diff.external "$PWD/job.sh"
                mkdir "$0" && mv .git bare "$0" """
            subprocess.run(["sh", "-ec", script, saved], cwd=self.project, env=self.environment, check=True)
        shutil.copytree(saved, self.project, dirs_exist_ok=True)

    def assess(self, command, folder=""):
        reading, cwd = read_command(command), str(self.project / folder)
        facts = gather(ExecAsk(command=command, cwd=cwd), lookups(reading))
        return Assessment(reading, cwd, replace(facts, temporary=(str(self.temporary),)), {}, "/state")

    def rank(self, command, folder=""):
        return rank_of(self.assess(command, folder))


def rank_of(assessment):
    if assessment.flags:
        return Rank.BEYOND
    return max((need.rank for need in needs(assessment)), default=Rank.BEYOND)
