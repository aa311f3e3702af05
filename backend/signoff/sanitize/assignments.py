"""Values given to a secret-like name, in settings, source code, markup, SQL and prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signoff.sanitize import values
from signoff.sanitize.formats import Format
from signoff.sanitize.masks import Secret
from signoff.sanitize.names import KEYWORDS, Suspicion, suspicion
from signoff.sanitize.scanning import line_before, scan

_NAME_END = re.compile(rf"(?:{KEYWORDS})[\w.-]{{0,60}}+(?=[\\\"'\]:=<>(, \t\n?*])", re.ASCII)
_NAME_START = re.compile(r"[\w.-]{0,60}", re.ASCII)
_Q = r"""(?:\\?["'])"""
_SEPARATOR = re.compile(
    rf"""
      (?P<paired> {_Q}? ,? \s{{1,40}}+ {_Q}? (?i:value) {_Q}? [ ]? [:=] [ ]?    # after `name: DB_PASSWORD`
                | </key> \s{{0,40}}+ <string>                                # in a property list
                | " \s \{{ [^{{}}]{{0,200}}? \b default [ ]{{1,20}} = [ ] )      # in a Terraform variable
    | (?P<typed> (?: : [ ]? &? [\w.\[\]| ?]{{1,30}}? | [ ] string | \[\] ) [ ] = [ ] )
    | (?P<fallback> :[-=] (?= [^\s}}]{{1,200}} \}} ) | {_Q}? [\])]? [ ] (?: \|\| | \?\? | or ) [ ] (?={_Q}) )
    | (?P<tight> = (?![=>~\s]) )
    | (?P<equals> {_Q}? \]? [ \t]{{0,40}}+ (?: => | <- | [:?]?= (?![=~]) ) [ \t]{{0,40}}+
                  (?: \n [ \t]{{1,40}}+ (?={_Q}) )? )
    | (?P<block> : [ ] [|>]-? \n [ ]{{1,40}}+ )
    | (?P<colon> (?: {_Q} | \*\* )? [ ]? : (?![:/?]) (?: \*\* (?=[ ]) )? [ \t]{{0,40}}+ )
    | (?P<element> > (?= [^<>\n]{{1,400}} </ ) )
    | (?P<call> (?: {_Q} , \s{{0,40}}+ (?:default=)?
                  | (?: {_Q}? \]? {_Q} \) \. (?:fill|type|send_?[kK]eys) )? \( ) (?={_Q}) )
    | (?P<space> [ \t]{{1,40}}+ (?: (?:is|to) :? [ ] )? )
    """,
    re.VERBOSE,
)
_QUOTED = re.compile(
    r"""(?: (?: \[\]byte | Buffer\.from | Secret(?:Str)? ) \( )? [bruN@]? (?:
        ` (?P<template> [^`\n]{1,400}+ ) `
      | "{3} (?P<triple> [^"\n]{1,8192}+ ) "{3}
      | \\" (?P<escaped> [^"\\\n]{0,8192}+ ) \\"
      | " (?P<double> (?: [^"\\\n] | \\. ){0,8192}+ ) "
      | ' (?P<single> (?: [^'\\\n] | \\. | '' (?=\w) ){0,8192}+ ) '
    ) (?![\w"'] \w)""",
    re.VERBOSE,
)
_ESCAPE = re.compile(r"""\\(["'\\/])|'(')""")
_BARE = re.compile(r"""[^\s"'\\]{1,8192}+""")
_REST_OF_LINE = re.compile(r"[^\n\r]{1,400}?(?= #| ;|[ \t]{0,40}(?:[\r\n]|\Z))")
_ELEMENT_TEXT = re.compile(r"[^<>\n]+")
_LINE_END = re.compile(r"""[ \t]{0,40}(?:[\r\n]|\\n|\Z|[ \t][#;]|\\\n|["'](?!\w))""")
_LINE_START = re.compile(r"""[ \t#+>*-]*(?:(?:ENV|ARG|export|set) )?["']?|.*(?:\\n|[{,] ?["']?)""")
_QUOTED_ITEM = re.compile(r"""[ \t]*(?:- |Environment=)["']""")
_KEYWORD_LEAD = re.compile(r"[ \t]*|.*:")
_SETTER = re.compile(r"""(?i:put|set\w*|define|env)\( ?["']\Z""")
# The next `name=` in a query, a connection string or a list. A value ends before it.
NEXT_FIELD = re.compile(r"[&;, ] ?[A-Za-z_][\w.\[\] -]{0,30}=(?!=|$)")
_CLOSING = re.compile(r"(?:[,;.)}\]]{1,4}|/g?)\Z")
_EXPRESSION = re.compile(
    r"[A-Za-z_$@][\w$]*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*+(?:[(\[<].*|!\(.*)|[a-z_]\w*(?:\??\.[A-Za-z_]\w*)+!?[,;]?|[*&!:\[{(][a-zA-Z_{\[(].*"
)
_HEAD = re.compile(r"[(\[<.].*")
_IDENTIFIER = re.compile(r"[A-Za-z]+(?:_[A-Za-z]+\d?)+|[a-z]+(?:[A-Z][a-z]+)+")
_PASSPHRASE = re.compile(r"[a-z]+(?: [a-z]+){2,}")
_AT_A_HOST = re.compile(r"@(?:[a-z0-9-]+\.)+(?:[a-z]{2,12}|\d{1,3})(?:[/:].*)?\Z")
_NETRC = re.compile(r"\b(?:machine|default|user)\s[^:]*?\blogin \S+\s+password +\Z")
_NO_PROGRAM = re.compile(r"(?=.*[A-Z!@#%^])(?=.*\d)[\w!@#%^+-]+")
_LONGEST_REREAD = 64


class Assignment(NamedTuple):
    secret: Secret
    is_quoted: bool


def find(text: str, lower: str, form: Format) -> Iterator[Assignment]:
    """`lower` is `lowered(text)`."""
    read_to = 0
    for end in scan(_NAME_END, lower):
        if end.start() < read_to:
            continue
        name = _name_at(text, end)
        level = suspicion(name)
        separator = _SEPARATOR.match(text, end.end()) if level else None
        if not separator:
            continue
        named = _NamedValue(text, form, name, level, separator)
        quoted = _QUOTED.match(text, separator.end())
        if secret := named.quoted(quoted) if quoted else named.bare():
            yield Assignment(secret, quoted is not None)
            read_to = secret.end
        elif named.read_to - separator.end() > _LONGEST_REREAD:
            read_to = named.read_to - _LONGEST_REREAD


def variable_before(text: str, position: int) -> str:
    """The name of the shell variable whose value would start at a position, if there is one."""
    before = line_before(text, position).rstrip("\"'")
    if before.endswith((":=", ":-")):
        before = before[:-2] + "="
    return _matched(_NAME_START, before[-2::-1], 0)[::-1] if before.endswith("=") else ""


def _name_at(text: str, end: re.Match[str]) -> str:
    backwards = text[max(0, end.start() - 60) : end.start()][::-1]
    start = end.start() - len(_matched(_NAME_START, backwards, 0))
    is_after_an_escape = text[start - 1 : start + 1] in ("\\n", "\\t")
    return text[start + is_after_an_escape : end.end()]


class _NamedValue:
    """A secret-like name, and the separator after it."""

    def __init__(self, text: str, form: Format, name: str, level: Suspicion, separator: re.Match[str]) -> None:
        self._text, self._form, self._name, self._level = text, form, name, level
        self._kind = separator.lastgroup
        self._start = separator.end()
        self._lead = line_before(text, separator.start() - len(name))
        self._before_value = self._lead + name + separator[0]
        self.read_to = self._start
        """Where the examined text ends, so that a long value that is not a secret is not searched again."""

    def quoted(self, found: re.Match[str]) -> Secret | None:
        group = str(found.lastgroup)
        value = _ESCAPE.sub(r"\1\2", found[group])
        closes_a_string = group in ("single", "double") and self._before_value.count(found[0][-1]) % 2
        level = self._level
        if group == "template" and self._form != Format.CODE:  # A shell would run what is in backticks.
            is_markdown = self._kind == "colon" and _LINE_START.fullmatch(self._lead) and self._name[0].isupper()
            if not is_markdown or not _NO_PROGRAM.fullmatch(value):
                return None
        if self._kind == "call" and not self._assigns() and self._text.startswith((', "', ", '"), found.end()):
            return None
        if closes_a_string or not self._assigns():
            level = min(level, Suspicion.SOME)
        if self._kind == "colon" and self._lead.endswith(('? "', "? '", "case '", 'case "')):
            return None
        if not values.is_secret(value, level, self._name):
            return None
        if values.could_be_code(value) or (closes_a_string and not values.is_inert(value)):
            return None if closes_a_string else _before_an_operator(Secret(*found.span(group), value), level)
        return Secret(*found.span(group), value)

    def _assigns(self) -> bool:
        """Whether the separator assigns the value. A blank or a comma may only be part of prose or a list."""
        if self._kind == "space":
            return self._name.isupper() or _KEYWORD_LEAD.fullmatch(self._lead) is not None
        is_a_setter = self._name.rpartition(".")[2].startswith(("set", "with")) and self._before_value.endswith("(")
        return self._kind != "call" or is_a_setter or _SETTER.search(self._lead[-20:]) is not None

    def bare(self) -> Secret | None:
        value = self._bare_value()
        ends_line = _LINE_END.match(self._text, self._start + len(value)) is not None
        if not value or not values.is_secret(value, self._bare_level(value, ends_line=ends_line), self._name):
            return None
        return Secret(self._start, self._start + len(value), value)

    def _bare_value(self) -> str:
        text, start = self._text, self._start
        if self._kind == "element" or self._before_value.endswith("<string>"):
            return _matched(_ELEMENT_TEXT, text, start)
        value = _matched(_BARE, text, start)
        self.read_to = start + len(value)
        if self._kind == "tight" and (rest := self._rest_of_string()):
            return rest
        if value.startswith("#") and text[start - 1] in " \t":  # A comment.
            return ""
        if self._kind == "fallback":
            value = value.partition("}")[0]
        is_setting = self._kind in ("tight", "equals", "colon", "paired") and _LINE_START.fullmatch(self._lead)
        if is_setting and self._form != Format.CODE:
            line = _matched(_REST_OF_LINE, text, start)
            if self._form == Format.SETTINGS and not values.could_be_code(line):
                return line
            if self._form == Format.PLAIN and line == value and "{" not in self._lead and _is_one_value(value):
                return value
            if self._kind != "tight" and self._level == Suspicion.PASSWORD and _PASSPHRASE.fullmatch(line):
                return line
        return self._trimmed(value)

    def _trimmed(self, value: str) -> str:
        """Cut off the next field, a host, closing punctuation, and anything that a shell would run."""
        if values.is_reference(value) or (_EXPRESSION.fullmatch(value[:200]) and not _is_password_like(value)):
            return ""
        if field := NEXT_FIELD.search(value):
            value = value[: field.start()]
        value = _AT_A_HOST.sub("", _CLOSING.sub("", value)) if len(value) < 400 else value
        is_shell_like = self._kind in ("tight", "space") and self._form != Format.WORD
        if is_shell_like or (
            values.could_run_unquoted(value) and (self._form != Format.WORD or values.could_be_code(value))
        ):
            value = _matched(values.INERT, value, 0)
        return value

    def _rest_of_string(self) -> str:
        """The value in an item of a list such as `- "PASSWORD=two words"`."""
        if not _QUOTED_ITEM.fullmatch(self._lead):
            return ""
        value, quote, _ = self._text[self._start : self._start + 400].partition(self._lead[-1])
        is_whole = quote and "\\" not in value and not NEXT_FIELD.search(value)
        return value if is_whole and not values.could_be_code(value) else ""

    def _bare_level(self, value: str, *, ends_line: bool) -> Suspicion:
        """The suspicion for an unquoted value. Outside a setting it is lower: the word may be prose or a variable."""
        kind, level = self._kind, self._level
        starts_line = _LINE_START.fullmatch(self._lead) is not None
        is_variable = kind == "tight" and self._name.isupper()
        if self._form == Format.CODE and kind != "element":
            is_in_text = any(self._lead.count(quote) % 2 for quote in "\"'`") or self._lead.lstrip()[:1] in ("#", "/")
            may_be_a_value = is_in_text or is_variable or not value.isidentifier()
            return min(level, Suspicion.SOME) if may_be_a_value else Suspicion.NONE
        if kind == "equals" and self._before_value.endswith(f"{self._name}= "):  # A shell would run the next word.
            return min(level, Suspicion.SOME)
        if kind == "space":
            is_netrc = self._name == "password" and _NETRC.search(self._text, max(0, self._start - 200), self._start)
            if is_netrc or self._lead.startswith("ENV ") or self._name in ("requirepass", "masterauth"):
                return level
            is_likely = level == Suspicion.PASSWORD or (
                level == Suspicion.STRONG and (starts_line or self._name[0] == "-")
            )
            return Suspicion.SOME if is_likely else Suspicion.FAINT
        if kind == "colon" and self._before_value.endswith(":") and not starts_line:
            return Suspicion.NONE
        if is_variable or kind in ("element", "fallback", "block"):
            return level
        is_a_field = self._lead.endswith(("?", "&", ";", "-")) or ("=" in self._lead and "(" not in self._lead)
        if kind == "tight" and (
            is_a_field or self._form == Format.WORD or ("." in self._name and self._form == Format.PLAIN)
        ):
            return level
        is_setting = (starts_line or kind == "paired") and ends_line and not _IDENTIFIER.fullmatch(value)
        return level if is_setting else min(level, Suspicion.SOME)


def _before_an_operator(secret: Secret, level: Suspicion) -> Secret | None:
    """The part to hide of a secret such as `aB3x9&cd`, whose end could be a command."""
    part = _matched(values.INERT, secret.value, 0)
    if not secret.value.startswith((";", "&", "|"), len(part)) or not values.is_made_up(secret.value):
        return None
    is_hidden = values.is_secret(part, level) and not values.is_program(part)
    return secret._replace(end=secret.start + len(part)) if is_hidden else None


def _is_one_value(value: str) -> bool:
    """Whether a setting's value is one plain value, and not an expression, a list or a command."""
    head = _HEAD.split(value)[0]
    is_a_name = not any(map(str.isdigit, head)) or (head.islower() and value.endswith((")", "]", "(")))
    is_code = is_a_name and _EXPRESSION.fullmatch(value[:200])
    return not (is_code or value.endswith((",", ";")) or NEXT_FIELD.search(value) or values.could_run_unquoted(value))


def _is_password_like(value: str) -> bool:
    """Whether a value that starts like a function call, such as `aB3(x!9`, is more likely a password."""
    head = _HEAD.split(value)[0]
    return values.is_made_up(head) and "_" not in head and not value.endswith((")", "(", ");", "),"))


def _matched(pattern: re.Pattern[str], text: str, position: int) -> str:
    found = pattern.match(text, position)
    return found[0] if found else ""
