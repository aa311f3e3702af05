"""A rule's conditions, ready to match. One that the rule does not have is empty."""

from typing import NamedTuple

from signoff.effects.reading import Rank
from signoff.policy.rules.commands import Command
from signoff.policy.rules.globs import HostGlob, NameGlob, PathGlob
from signoff.policy.rules.index import Clue

LEVELS = {"read": Rank.READ, "edit": Rank.EDIT, "run": Rank.RUN}


class Conditions(NamedTuple):
    agents: tuple[NameGlob, ...] = ()
    projects: tuple[PathGlob, ...] = ()
    commands: tuple[Command, ...] = ()
    tools: tuple[NameGlob, ...] = ()
    paths: tuple[PathGlob, ...] = ()
    hosts: tuple[HostGlob, ...] = ()
    level: Rank | None = None

    def clues(self) -> dict[str, list[Clue]]:
        """For all but `commands`, which each kind of rule matches in its own way."""
        return {
            "agents": [each.clue for each in self.agents],
            "projects": [each.clue for each in self.projects],
            "tools": [each.clue for each in self.tools],
            "paths": [each.clue for each in self.paths],
            "hosts": [each.clue for each in self.hosts],
            "level": [Clue([self.level.name])] if self.level else [],
        }


def is_named(globs: tuple[NameGlob, ...], name: str | None) -> bool:
    """Whether a condition on a name holds. It does if the rule has none."""
    return not globs or (name is not None and any(glob.matches(name.lower()) for glob in globs))
