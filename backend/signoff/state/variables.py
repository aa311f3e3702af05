"""The file of `--env-file`, which gives the gateway its secrets where no shell does."""

import re
from pathlib import Path

from signoff.state.folder import StartError

_LINE = re.compile(r"""(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(["']?)([^\0]*)\2""", re.ASCII)


def read_variables(file: str | None) -> dict[str, str]:
    """Read `NAME=VALUE` lines. Quotes around a value are dropped, and nothing is expanded. No error shows a value."""
    if file is None:
        return {}
    try:
        text = Path(file).read_text("utf-8-sig")
    except OSError as error:
        raise StartError(f"cannot read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StartError(f"{file} is not UTF-8; save it with that encoding") from None
    if Path(file).stat().st_mode & 0o077:
        raise StartError(f"other users have access to {file}; give it mode 600 with chmod")
    variables = {}
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if found := _LINE.fullmatch(line):
            variables[found[1]] = found[3]
        elif line and not line.startswith("#"):
            raise StartError(f"line {number} of {file} is not NAME=VALUE")
    return variables
