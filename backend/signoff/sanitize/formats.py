"""What kind of text is being masked, which decides what a value without quotes can be."""

import posixpath
import re
from enum import Enum, auto

from signoff.sanitize.names import suspicion
from signoff.sanitize.values import could_run_unquoted


class Format(Enum):
    UNKNOWN = auto()
    SHELL = auto()
    CODE = auto()
    """A value without quotes is an expression."""
    SETTINGS = auto()
    """A value without quotes runs to the end of its line."""
    PLAIN = auto()
    """Settings that a shell may read too, such as `.env`. A value may hold operators, if no command follows them."""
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
    Format.PLAIN: re.compile(r".*\.(?:env|ya?ml)|\.env\..*"),
    Format.KEY: re.compile(r".*\.key|id_(?:rsa|dsa|ecdsa|ed25519)|.*(?:key|private).*\.pem"),
}
_SHEBANG = re.compile(r"#![ \w/]{0,40}\b(?:ba|z|k|da)?sh\b")
_STATEMENT = re.compile(
    r"^[ \t]{0,40}(?:(?:async )?def \w+\(|(?:from [\w.]+ )?import [\w{*(\"]|class \w+"
    r"|(?:export )?(?:const|let|var) [\w{]"
    r"|func |(?:pub )?fn |return [a-z]|(?:self|this)\.\w|(?:public|private|interface) \w)",
    re.MULTILINE,
)
_NO_SETTING = re.compile(
    r"^(?![ \t#;\r\n]|\Z|-[ -]|\[[\w .\"-]{1,80}\]\r?$|(?:export )?[\w.-]{1,100}(?: {0,40}=|:\s))", re.MULTILINE
)
_BARE_SETTING = re.compile(r"""([ \t-]{0,40}(?:export )?[\w.-]{1,100}=)([^\s"'\\]{1,256})((?: +#.*)?\s*)""")
_ASSIGNED = re.compile(r"\b(\w++)=")
_EXPANDED = re.compile(r"\$(\w+)")
_OPERATORS_TO_UNDERSCORES = str.maketrans(dict.fromkeys(";&|<>()$", "_"))
_SAMPLE = 8192


def of_file(path: str) -> Format:
    name = posixpath.basename(path[-200:].replace("\\", "/")).lower()
    return next((each for each, pattern in _BY_NAME.items() if pattern.fullmatch(name)), Format.UNKNOWN)


def of_text(text: str, expected: Format) -> Format:
    if _SHEBANG.match(text):
        return Format.SHELL
    if expected == Format.UNKNOWN and _STATEMENT.search(text, 0, _SAMPLE):
        return Format.CODE
    if expected == Format.UNKNOWN and not _NO_SETTING.search(text, 0, _SAMPLE):
        return Format.PLAIN
    return expected


def for_a_shell(text: str, form: Format) -> str:
    """Replace shell operators in secret settings with `_`, unless they could start a command. Positions stay."""
    if form not in (Format.PLAIN, Format.SETTINGS):
        return text
    lines = text.split("\n")
    assigned = {name for line in lines if "=" in line for name in _ASSIGNED.findall(line[:_SAMPLE])}
    for index, line in enumerate(lines):
        setting = _BARE_SETTING.fullmatch(line) if "=" in line else None
        if not setting or not suspicion(setting[1]) or "=" in setting[2].rstrip("=").partition(";")[2]:
            continue
        if not could_run_unquoted(setting[2]) and assigned.isdisjoint(_EXPANDED.findall(setting[2])):
            value = setting[2][0] + setting[2][1:].translate(_OPERATORS_TO_UNDERSCORES)
            lines[index] = setting[1] + value + setting[3]
    return "\n".join(lines)
