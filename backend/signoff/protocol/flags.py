"""What a request plainly does that deserves a second look. A request with no flag is not thereby safe."""

from enum import StrEnum


class Flag(StrEnum):
    """Records store the sentence."""

    RECURSIVE_DELETE = "Deletes recursively"
    FORCE_PUSH = "Force-pushes, which can overwrite history"
    REWRITES_HISTORY = "Rewrites or deletes git history"
    DISCARDS_WORK = "Discards uncommitted work"
    RUNS_DOWNLOAD = "Runs code that it downloads"
    AS_ROOT = "Runs as root or another user"
    SYSTEM_WRITE = "Writes to a system path"
    PROTECTED_PATH = "Touches a protected path"
    OUTSIDE_PROJECT = "Writes outside the project"
