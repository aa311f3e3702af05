"""What kind of text is being masked, which decides what a value without quotes can be."""

import posixpath
import re
from enum import Enum, auto


class Format(Enum):
    UNKNOWN = auto()
    SHELL = auto()
    CODE = auto()
    """A value without quotes is an expression."""
    SETTINGS = auto()
    """A value without quotes runs to the end of its line."""
    WORD = auto()
    """One argument of a program, in which no character means anything to the shell."""
    KEY = auto()
    """A private key."""


_BY_NAME = {
    Format.SHELL: re.compile(r".*\.(?:(?:ba|z|k)?sh|bashrc|zshrc|z?profile|bash_profile|envrc)"),
    Format.CODE: re.compile(
        r".*\.(?:pyi?|[cm]?[jt]sx?|rb|go|rs|java|kts?|scala|swift|c|cc|cpp|h|cs|php|lua|exs?|dart|tf)"
    ),
    Format.SETTINGS: re.compile(r".*\.(?:ini|cfg|cnf|properties|npmrc|pypirc)|credentials"),
    Format.KEY: re.compile(r".*\.key|id_(?:rsa|dsa|ecdsa|ed25519)|.*(?:key|private).*\.pem"),
}
_SHEBANG = re.compile(r"#![ \w/]{0,40}\b(?:ba|z|k|da)?sh\b")
_STATEMENT = re.compile(
    r"^[ \t]{0,40}(?:(?:async )?def \w+\(|(?:from [\w.]+ )?import [\w{*(\"]|class \w+"
    r"|(?:export )?(?:const|let|var) [\w{]"
    r"|func |(?:pub )?fn |return [a-z]|(?:self|this)\.\w|(?:public|private|interface) \w)",
    re.MULTILINE,
)
_SAMPLE = 8192


def of_file(path: str) -> Format:
    name = posixpath.basename(path[-200:].replace("\\", "/")).lower()
    return next((each for each, pattern in _BY_NAME.items() if pattern.fullmatch(name)), Format.UNKNOWN)


def of_text(text: str, expected: Format) -> Format:
    if _SHEBANG.match(text):
        return Format.SHELL
    if expected == Format.UNKNOWN and _STATEMENT.search(text, 0, _SAMPLE):
        return Format.CODE
    return expected
