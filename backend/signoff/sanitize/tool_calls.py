"""A tool call's arguments. Each value is masked once, after decoding, for both the detail and its fields."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec import Struct

from signoff.protocol.approvals import Field
from signoff.sanitize import formats, places, values
from signoff.sanitize.formats import Format
from signoff.sanitize.invisible import reveal
from signoff.sanitize.masks import Secret, Tag, hide
from signoff.sanitize.names import Suspicion, suspicion, words_of
from signoff.sanitize.secrets import Finder

MOST_FIELDS = 3001  # A path, and 1,000 edits with three fields each.
_LONGEST_LABEL = 200
_MOST_ARGUMENTS = 1000
_MOST_SIBLINGS = 10

_COMMANDS = {"command", "commands", "cmd", "script", "run", "shell_command"}
_ARGUMENT_LISTS = {"command", "cmd", "args", "argv", "arguments", "entrypoint"}
_FILE_NAMES = {"file_path", "filepath", "path", "file", "filename", "target_file"}
_PAIR_NAMES = {
    "name",
    "key",
    "parameterkey",
    "parametername",
    "header",
    "variable",
    "field",
    "element",
    "selector",
    "label",
    "path",
}
_PAIR_VALUES = {"value", "values", "parametervalue", "default", "text"}
_VARIABLE = re.compile(r"(\w{1,100})=")
_SOLANA_ADDRESS = re.compile(r"[1-9A-HJ-NP-Za-km-z]{43,44}")
_SCHEME = re.compile(rf"(?:{values.SCHEMES}) +", re.IGNORECASE)
_TOKEN = re.compile(r"""[ \t\r\n]*+([][{}:,"]|-?(?:\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|Infinity)|true|false|null|NaN)""")
_decode_string = json.JSONDecoder(strict=False).raw_decode


class Node(Struct, eq=False):
    """A JSON value or key, and its position in the text."""

    parent: "Node | None"
    key: "Node | None"
    """For a member of an object."""
    start: int
    end: int
    text: str
    """A string's decoded value. Anything else is as it was written, and an object or an array is `{}` or `[]`."""
    is_string: bool = False
    children: list["Node"] | None = None

    @property
    def name(self) -> str:
        return self.key.text if self.key else ""


def arguments(detail: str, tag: Tag | None = None) -> tuple[str, tuple[Field, ...]]:
    """The sanitized detail, and its fields if it is a JSON object that is small enough to be shown whole that way."""
    try:
        nodes = _parse(detail)
    except ValueError:
        return reveal(hide(detail, Finder().in_text(detail), tag), multiline=True), ()
    parts, copied_to = [], 0
    for node, secrets in list(_JsonSearch(nodes).secrets()):
        masked = hide(node.text, secrets, tag)
        if masked != node.text:
            written = detail[node.start : node.end]
            parts += [detail[copied_to : node.start], json.dumps(masked, ensure_ascii=written.isascii())]
            node.text, copied_to = masked, node.end
    return reveal("".join([*parts, detail[copied_to:]]), multiline=True), _fields(nodes)


class _JsonSearch:
    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        self._finder = Finder()
        self._formats: dict[Node | None, Format] = {None: Format.UNKNOWN}
        self._pair_names: dict[Node | None, str] = {}
        self._in_lists: dict[Node, list[Secret]] = {}

    def secrets(self) -> Iterator[tuple[Node, list[Secret]]]:
        """Each key or value that holds secrets, with those secrets, in the order of the text."""
        for node in self._nodes:
            if node.key and (in_key := self._finder.in_text(node.name, Format.WORD)):
                yield node.key, in_key
            if node.children is not None:
                self._enter(node, node.children)
            elif in_value := self._in_value(node):
                yield node, in_value

    def _enter(self, node: Node, children: list[Node]) -> None:
        """Record what one member says about the others: a file's format, a pair's name, or a list of arguments."""
        self._formats[node] = self._formats[node.parent]
        for child in children:
            if child.is_string and child.name.lower() in _FILE_NAMES:
                self._formats[node] = formats.of_file(child.text)
            if child.is_string and child.name.lower() in _PAIR_NAMES and suspicion(child.text[-100:]):
                self._pair_names[node] = child.text[-100:]
        is_list = node.text == "[]" and node.name.lower() in _ARGUMENT_LISTS and len(children) <= _MOST_ARGUMENTS
        if is_list and len(children) > 1 and all(child.is_string for child in children):
            self._read_argument_list(node, children)

    def _read_argument_list(self, node: Node, words: list[Node]) -> None:
        """Read a list such as `["mysql", "-pX"]` as the command that it is."""
        command = ""
        if node.name.lower() in ("args", "arguments"):
            siblings = (node.parent and node.parent.children) or []
            named = (each.text for each in siblings[:_MOST_SIBLINGS] if each.is_string and each.name in _COMMANDS)
            command = next(named, "program")[:200] + " "
        starts, quoted = [], []
        for word in words:
            starts.append(len(command) + 1)
            quoted.append(word.text.replace("'", "'\\''"))
            command += f"'{quoted[-1]}' "
        self._in_lists |= {word: [] for word in words}
        for secret in self._finder.in_script(command):
            index = bisect_right(starts, secret.start) - 1
            if index >= 0:
                start, end = (at - starts[index] for at in (secret.start, secret.end))
                start, end = (at - 3 * quoted[index].count("'\\''", 0, at) for at in (start, end))
                self._in_lists[words[index]].append(Secret(start, end, secret.value))

    def _in_value(self, node: Node) -> list[Secret]:
        text, name = node.text, self._name_of(node)
        if node in self._in_lists:
            return self._in_lists[node]
        if name.lower() in _COMMANDS and node.is_string:
            return self._finder.in_script(text) if name != "script" else self._finder.in_text(text)
        if name.lower() in ("cookie", "set-cookie"):
            return list(places.in_cookies(text, 0))
        start = 0
        if not node.key and name.lower() in ("env", "environment") and (variable := _VARIABLE.match(text)):
            start, name = variable.end(), variable[1]
        level = suspicion(name)
        if level == Suspicion.SOME and name in ("pass", "pw", "token"):
            level = _among_siblings(node)
        if level and (scheme := _SCHEME.match(text, start)):
            start, level = scheme.end(), Suspicion.PASSWORD
        if "\n" not in text.strip() and values.is_secret(text[start:], level, name):
            return [Secret.at(text, start, len(text))]
        if not node.is_string:
            return []
        form = Format.UNKNOWN if name.lower() in _FILE_NAMES else self._formats[node.parent]
        return self._finder.in_text(text, form)

    def _name_of(self, node: Node) -> str:
        """A value's key. In a list or a name-value pair, the name of the list or the pair."""
        if not node.key and node.parent:
            items = node.parent.children or []
            if not node.parent.key and len(items) == 2 and node is items[1]:
                return items[0].text[-100:]
            node = node.parent
        if node.name.lower() in _PAIR_VALUES and node.parent:
            return self._pair_names.get(node.parent) or node.parent.name[-100:]
        return node.name[-100:]


def _among_siblings(node: Node) -> Suspicion:
    """For a name with several meanings: `pass` beside a user is a password, and `token` beside an amount an asset."""
    siblings = (node.parent and node.parent.children) or []
    words = {word for sibling in siblings[:_MOST_SIBLINGS] for word in words_of(sibling.name)}
    if node.name in ("pass", "pw") and words & {"user", "username", "login"}:
        return Suspicion.PASSWORD
    if node.name == "token" and "amount" in words and _SOLANA_ADDRESS.fullmatch(node.text):
        return Suspicion.NONE
    return Suspicion.SOME


def _fields(nodes: list[Node]) -> tuple[Field, ...]:
    leaves = [node for node in nodes if not node.children]
    if nodes[0].text != "{}" or not nodes[0].children or len(leaves) > MOST_FIELDS:
        return ()
    labels = [_label(leaf) for leaf in leaves]
    if any(len(label) > _LONGEST_LABEL for label in labels):
        return ()
    return tuple(
        Field(label=reveal(label), text=reveal(leaf.text, multiline=True), is_string=leaf.is_string)
        for label, leaf in zip(labels, leaves, strict=True)
    )


def _label(node: Node) -> str:
    label = ""
    while node.parent and len(label) <= _LONGEST_LABEL + 1:
        step = f".{node.name}" if node.key else f"[{(node.parent.children or []).index(node)}]"
        label, node = step + label, node.parent
    return label.removeprefix(".")


def _parse(text: str) -> list[Node]:
    """Every value in order, the outermost first. Raises `ValueError` unless `text` is a JSON object or array.

    `json.loads` would lose positions, repeated keys and the spelling of numbers, and it limits the depth.
    """
    nodes: list[Node] = []
    parent: Node | None = None
    key: Node | None = None
    position, expected = 0, "{["  # The tokens that may come next. `0` stands for a number or a constant.
    while expected:
        token = _TOKEN.match(text, position)
        kind = token[1] if token and token[1] in '{}[]:,"' else "0"
        if not token or kind not in expected:
            raise ValueError("not JSON")
        start, position = token.span(1)
        if kind in "}]":
            parent = parent and parent.parent
            expected = _after_a_value(parent)
        elif kind in ":,":
            expected = '"' if kind == "," and parent and parent.text == "{}" else '{["0'
        else:
            value, position = _decode_string(text, start) if kind == '"' else (token[1], position)
            node = Node(parent, key, start, position, value, kind == '"')
            if parent and parent.text == "{}" and not key:
                key, expected = node, ":"
                continue
            nodes.append(node)
            if parent and parent.children is not None:
                parent.children.append(node)
            key, expected = None, _after_a_value(parent)
            if kind in "{[":
                node.text, expected = ("{}", '"}') if kind == "{" else ("[]", '{["0]')
                node.children, parent = [], node
    if text[position:].strip():
        raise ValueError("not JSON")
    return nodes


def _after_a_value(parent: Node | None) -> str:
    return f",{parent.text[1]}" if parent else ""
