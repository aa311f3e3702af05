"""What reading a request finds, from its text alone."""

from enum import IntEnum, StrEnum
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
"""What a word is to its program. `table/README.md` explains each."""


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
    QUESTION = "it is a question for you"
    TOO_MANY_PATHS = "it names too many paths to check"


class Rank(IntEnum):
    """The levels in order, with one step below them and one above."""

    PLUMBING = 0
    READ = 1
    EDIT = 2
    RUN = 3
    BEYOND = 4


class Argument(Struct, gc=False):
    word: Word
    role: Role
    option: str = ""
    """The option that it is the value of, or that it is."""
    is_subcommand: bool = False
    """Whether it is one of the program's own, and so no other program, as `rm` is in `docker rm`."""


class Part(Struct):
    """One thing that a request does: a simple command, a redirection to or from a file, or setting a variable."""

    words: list[Word]
    """Without wrappers that change nothing, such as `timeout`. One that does, such as `npx`, is kept."""
    rank: Rank = Rank.PLUMBING
    directories: frozenset[str | None] = frozenset()
    """Each directory that a command may run in, as a `Lookup.path`. `None` is one that is computed."""
    program: int = 0
    """Which of the words is the innermost program."""
    job: int | None = None
    """How many words say what it does, as `git push` does and `git` does not. With `None`, no prefix can cover it."""
    last_task: int = 0
    """How many words it takes to name every task that no level covers, as in `make test deploy`."""
    takes_anything: bool = False
    """Whether nothing is known of its operands, so that the next words may be subcommands."""
    is_understood: bool = True
    """Whether each of its words is known and, if its program is in the table, each option is listed there."""
    is_local_code: bool = False
    """Whether it is a script or a module that the table does not know. A level covers it if it is the project's."""
    moves: bool = False
    hosts: list[str] = []

    def is_destination(self, use: "PathUse") -> bool:
        """Whether its last word names that one path, to write to."""
        is_last = use.word is not None and use.word + self.program == len(self.words) - 1
        return is_last and use.role == "write" and not use.lookup.glob


class PathUse(Struct, frozen=True):
    lookup: Lookup
    role: Role
    """`directory`, `name`, `read`, `write`, `restore`, `script`, `maybe`, `argument` or `program`."""
    group: int
    """One word gives a use for each directory that its command may run in. Those uses share this number."""
    part: int
    """Its place in `Reading.parts`."""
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
    changes_environment: bool = False
    """Whether it sets a variable or sources a file, either of which can change what its other commands do."""
    current_part: int = 0
    """While it is being read, the part that the next path belongs to."""
    commands: list[list[Argument]] = []
    """The words of each command, each wrapper, and each guess at a command. The first is the program."""
    arguments: list[Argument] = []
    """Every word of every command, with wrappers, assignments and here-documents."""
    scripts: list[Syntax] = []
    """The shell text, and each script that is inside it."""

    @property
    def is_complete(self) -> bool:
        """Whether every command that the shell will run, and every file that it will redirect to, is here."""
        understood = all(part.is_understood for part in self.parts)
        return self.is_parsed and understood and not self.has_unknown_target and not self.unseen

    def begin_part(self, words: list[Word], rank: Rank = Rank.PLUMBING) -> Part:
        self.current_part = len(self.parts)
        self.parts.append(part := Part(words, rank))
        return part

    def add_guess(self, guess: "Reading") -> None:
        """Add the flags, secrets and paths of words that may be a command, and may be only text."""
        self.flags |= guess.flags
        self.arguments += guess.arguments
        self.commands += guess.commands
        self.scripts += guess.scripts
        self.paths += (
            replace(use, role="maybe" if use.role == "script" else use.role, part=self.current_part, word=None)
            for use in guess.paths
        )
        if guess.scripts or any(argument.role == "code" for argument in guess.arguments):
            self.parts[self.current_part].job = None
            self.unseen += guess.unseen
