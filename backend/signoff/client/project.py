"""The project that a directory belongs to."""

import os
from contextlib import suppress
from pathlib import Path


def project_roots(directory: str, home: str) -> list[str]:
    """The git repository around a real path and then its worktrees, or else the directory itself.

    The home folder, its parents and `/` are never a project.
    """
    start, too_wide = Path(directory), {Path(home), *Path(home).parents}
    for folder in (start, *start.parents):
        if folder in too_wide:
            break
        if os.path.lexists(folder / ".git"):
            return [str(root) for root in _checkouts(folder) if root not in too_wide]
        if (folder / "HEAD").is_file() and any((folder / name).is_file() for name in ("config", "commondir")):
            return []  # A bare repository, whose settings can name programs for git to run.
    return [] if start in too_wide else [directory]


def _checkouts(folder: Path) -> list[Path]:
    """A worktree counts only if it and its repository name each other."""
    own = _git_folder(folder)
    shared = own.parent.parent if own.parent.name == "worktrees" else own
    checkouts = [shared.parent] if shared.name == ".git" else []
    for link in sorted(shared.glob("worktrees/*/gitdir")):
        with suppress(OSError, ValueError):
            worktree = (link.parent / os.fsdecode(link.read_bytes().strip())).resolve().parent
            checkouts += [worktree] if _git_folder(worktree) == link.parent else []
    return checkouts if folder in checkouts else [folder]


def _git_folder(checkout: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the real one."""
    with suppress(OSError, ValueError):
        return (checkout / os.fsdecode((checkout / ".git").read_bytes().removeprefix(b"gitdir:").strip())).resolve()
    return checkout / ".git"
