"""The paths that are protected, and those that belong to the system, by their names."""

import posixpath
import re
from collections.abc import Iterator

_PROTECTED_FOLDERS = r"""
    # git's internals and hooks, CI, and agents' settings
      \.git | \.githooks | \.husky
    | \.github/(?:workflows|actions) | \.(?:gitea|forgejo)/workflows | \.circleci | \.buildkite | \.woodpecker
    | \.(?:claude|codex|gemini|cursor|openclaw) (?!/(?:worktrees|plans)/[^/])
    # Secrets, and what runs at login
    | \.local/state/signoff
    | \.ssh | \.gnupg | \.aws | \.azure | \.kube | \.password-store | \.config/(?:gh|gcloud|git|op)
    | \.config/(?:fish|systemd|autostart) | Library/(?:LaunchAgents|Keychains) | \.(?:bash|zsh)rc\.d | etc/profile\.d
"""
_PROTECTED_FILES = r"""
      \.gitconfig | \.git-credentials | \.pre-commit-config\.ya?ml | \.?lefthook\.ya?ml
    | \.gitlab-ci\.ya?ml | \.travis\.ya?ml | \.drone\.ya?ml | (?:azure|bitbucket)-pipelines\.ya?ml | Jenkinsfile
    | \.claude\.json | \.mcp\.json | \.vscode/(?:settings|tasks|mcp)\.json | managed-settings\.json
    | \.(?:bash|zsh|ksh|t?csh)rc | \.(?:bash_|z)?(?:profile|login|logout) | \.bash_aliases | \.zshenv | \.envrc
    | \.env (?:\.(?!example$|sample$|template$|dist$)[\w.-]+)? | [\w-]+\.env
    | \.docker/config\.json | \.netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf | \.vault-token
    | \.htpasswd | etc/g?shadow | proc/[^/:]+/environ
    | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | [^/:]+\.(?:pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate)
    | \.?(?:secrets?|credentials)\.(?:json|ya?ml|toml|ini) | service[_-]?account[\w-]*\.json
"""
# Letter case is ignored, as it is by the usual file system of macOS. A path may follow a colon, as in `HEAD:.env`.
_PROTECTED = re.compile(
    rf"[/:](?:(?:{_PROTECTED_FOLDERS})(?:/|\Z)|(?:{_PROTECTED_FILES})/*\Z)", re.VERBOSE | re.IGNORECASE
)
_HOLDS_PROTECTED = re.compile(r"/\.(?:github|gitea|forgejo|vscode|docker|config)\Z", re.IGNORECASE)
_SYSTEM = re.compile(
    r"/\*?$|(?:/private)?/(?:etc|usr|s?bin|lib\w*|boot|sys|proc|opt|root|var(?!/tmp|/folders)|System|Library)(?:/|$)"
    r"|/dev/(?!null$|std(?:out|err)$|tty$|fd/|shm/)"
)


def is_protected(path: str) -> bool:
    return _PROTECTED.search(f"/{path}") is not None


def holds_protected(path: str) -> bool:
    """Whether it is a folder that is free to read, but where a copy or a move could land on a protected path."""
    return _HOLDS_PROTECTED.search(path) is not None


def is_system(path: str) -> bool:
    return path.startswith("/") and _SYSTEM.match(posixpath.normpath("/" + path.lstrip("/"))) is not None


def with_parents(path: str) -> Iterator[str]:
    """An absolute, normalized path, and each folder above it."""
    yield path
    while (parent := posixpath.dirname(path)) != path:
        yield (path := parent)


def is_within(path: str, folder: str) -> bool:
    """Both are absolute and normalized. A folder is within itself."""
    return path == folder or path.startswith(f"{folder.rstrip('/')}/")
