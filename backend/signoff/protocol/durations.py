"""A length of time as a person types it, in an option or a setting."""

import re

_UNIT_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "": 1}
_PART = r"(\d+(?:\.\d+)?)(ms|[smhd]|$)"


def parse_seconds(typed: str) -> float | None:
    """Seconds, from `90`, `45s`, `10m` or `1h30m`. Returns `None` for anything else."""
    text = typed.lower().replace(" ", "")
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    return sum(float(number) * _UNIT_SECONDS[unit] for number, unit in re.findall(_PART, text))
