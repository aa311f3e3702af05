"""What reading a request finds, from its text alone."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from signoff.effects.syntax import Syntax
from signoff.effects.words import Word
from signoff.protocol.approvals import Flag
from signoff.protocol.facts import Lookup

Role = Literal[
    "text",
    "secret",
    "login",
    "url",
    "variable",
    "assignment",
    "name",
    "read",
    "write",
    "restore",
    "directory",
    "script",
    "maybe",
    "argument",
    "program",
    "code",
    "shell",
    "module",
    "command",
    "each",
    "joined",
    "remote",
    "remote-joined",
    "other",
    "option",
    "input",
]
"""What a word is to its program. The head of `programs.toml` explains each."""


class Unseen(StrEnum):
    """Why what a request runs could change while its text stays the same. Such a request gets no grant."""

    NOT_UNDERSTOOD = "Signoff does not understand all of it"
    COMPUTED_PROGRAM = "the program or code that it runs is computed"
    COMPUTED_ARGUMENT = "one of its arguments is computed"
    HIDDEN_INPUT = "it reads input that is not shown"
    UNKNOWN_WRAPPER = "Signoff cannot tell which command it runs"
    CHANGED_LOOKUP = "it changes how the shell finds programs or files"
    UNNAMED_SCRIPT = "Signoff cannot check a file that it runs"
    REWRITTEN_SCRIPT = "it changes a file that it also runs"
    UNKNOWN_VARIABLE = "it uses a variable whose value Signoff cannot check"
    FORMS_DIFFER = "its forms differ"
    TOO_MANY_PATHS = "it names too many paths to check"


class Argument(Struct, gc=False):
    word: Word
    role: Role
    option: str = ""
    """The option that it is the value of, or that it is."""


class Part(Struct):
    """One simple command, with its wrappers removed."""

    words: list[Word]
    name: str
    """Its program with any subcommand, as in `git push`."""
    arguments: list[Argument]
    directories: frozenset[str | None]
    """Each directory that it may run in, as a `Lookup.path`. `None` is one that is computed."""
    is_understood: bool
    """Whether each of its words is known and, if its program is in the table, each option is listed there."""
    names_its_job: bool
    """Whether its first words say what it does. `git` and `python` alone do not: they need a subcommand or script."""


class PathUse(Struct, frozen=True):
    lookup: Lookup
    role: Role
    """`name`, `read`, `write`, `restore`, `script`, `maybe`, `argument` or `program`."""
    group: int
    """One word gives a use for each directory that its command may run in. Those uses share this number."""
    word: int | None = None
    """Which word of its command names it. The program is word 0."""


class Reading(Struct):
    parts: list[Part] = []
    paths: list[PathUse] = []
    hosts: list[str] = []
    flags: set[Flag] = set()
    """The flags that the text shows. Real paths can add more."""
    variables: set[str] = set()
    """The environment variables that it expands."""
    computed_variables: set[str] = set()
    """The variables that it sets to a computed value. If one is already exported, its programs see that value."""
    unseen: list[Unseen] = []
    is_parsed: bool = True
    """Whether all of its syntax is understood."""
    has_unknown_target: bool = False
    """Whether it acts on a path or a host that cannot be named."""
    is_bare: bool = True
    """Whether it is one command with no wrapper, assignment, redirection or inline code."""
    arguments: list[Argument] = []
    """Every word of every command, with wrappers, assignments and here-documents."""
    scripts: list[Syntax] = []
    """The shell text, and each script that is inside it."""

    @property
    def is_complete(self) -> bool:
        """Whether every command that the shell will run, and every file that it will redirect to, is here."""
        understood = all(part.is_understood for part in self.parts)
        return self.is_parsed and understood and not self.has_unknown_target and not self.unseen

    def add_guess(self, guess: "Reading") -> None:
        """Add the flags, secrets and paths of words that may be a command, and may be only text."""
        self.flags |= guess.flags
        self.arguments += guess.arguments
        self.scripts += guess.scripts
        self.paths += (
            replace(use, role="maybe" if use.role == "script" else use.role, word=None) for use in guess.paths
        )
        if guess.scripts or any(argument.role == "code" for argument in guess.arguments):
            self.is_bare = False
            self.unseen += guess.unseen
