"""What a request does. It is read once, from its raw text, and flags, bindings, masks and grants all use the result."""

from signoff.effects.parser import Budget
from signoff.effects.reading import Reading
from signoff.effects.shell import ShellReader
from signoff.effects.tools import read_tool

__all__ = ["Reading", "read_command", "read_tool"]


def read_command(text: str) -> Reading:
    ShellReader(reading := Reading(), Budget(len(text))).read(text)
    return reading
