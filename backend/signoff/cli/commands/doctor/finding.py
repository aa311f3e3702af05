"""The result of one of `doctor`'s checks."""

from typing import Literal

from msgspec import Struct


class Finding(Struct, omit_defaults=True):
    check: str
    result: Literal["ok", "note", "fail"]
    detail: str
    fix: str | None = None
