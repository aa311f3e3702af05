"""Names that say that the project's own code pushes, publishes, deploys or installs. Signoff does not read the code."""

import re

_VERB = re.compile(r"(?:--)?(?:deploy|publish)|release|upload|push|(?:un)?install", re.IGNORECASE)
# `install` and `push` count only at the start, since they are common in other names.
_IN_A_NAME = re.compile(
    r"(?:(?<![a-z])(?:deploy|publish|release|upload)|(?<![^/:.])(?:push|(?:un)?install))(?![a-z])", re.IGNORECASE
)


def is_in_name(name: str) -> bool:
    """For the name of a script, a module or a task, such as `deploy.sh` or `test:publish`."""
    return _IN_A_NAME.search(name) is not None


def is_verb(argument: str) -> bool:
    """For a word that tells a script what to do, as in `ci.sh deploy`."""
    return _VERB.fullmatch(argument) is not None
