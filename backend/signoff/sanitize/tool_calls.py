"""A tool call's arguments. Each value is masked once, after decoding, and every form is made from the result."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator

from signoff.protocol.approvals import Field
from signoff.sanitize import formats, json_text, places, values
from signoff.sanitize.formats import Format
from signoff.sanitize.invisible import reveal
from signoff.sanitize.json_text import Node
from signoff.sanitize.masks import Secret, Tag, hide
from signoff.sanitize.names import Suspicion, suspicion, words_of
from signoff.sanitize.secrets import Finder

MOST_FIELDS = 3001  # A path, and 1,000 edits with three fields each.
_MOST_SIBLINGS = 60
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


def arguments(detail: str, tag: Tag | None = None) -> tuple[str, tuple[Field, ...]]:
    """The sanitized detail, and its fields if it is a JSON object that is small enough to be shown whole that way."""
    try:
        nodes = json_text.parse(detail)
    except ValueError:
        return reveal(hide(detail, Finder().in_text(detail), tag), multiline=True), ()
    parts, copied_to = [], 0
    for node, secrets in list(_Call(nodes).secrets()):
        masked = hide(node.text, secrets, tag)
        if masked != node.text:
            written = detail[node.start : node.end]
            parts += [detail[copied_to : node.start], json.dumps(masked, ensure_ascii=written.isascii())]
            node.text, copied_to = masked, node.end
    return reveal("".join([*parts, detail[copied_to:]]), multiline=True), _fields(nodes)


class _Call:
    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        self._finder = Finder()
        self._formats: dict[Node | None, Format] = {None: Format.UNKNOWN}
        self._pair_names: dict[Node | None, str] = {}
        self._in_lists: dict[Node, list[Secret]] = {}

    def secrets(self) -> Iterator[tuple[Node, list[Secret]]]:
        """Each key and value that holds any, in the order of the text."""
        for node in self._nodes:
            if node.key and (in_key := self._finder.in_text(node.name, Format.WORD)):
                yield node.key, in_key
            if node.children is not None:
                self._enter(node, node.children)
            elif in_value := self._in_value(node):
                yield node, in_value

    def _enter(self, node: Node, children: list[Node]) -> None:
        """Note what the members of an object or an array say about each other."""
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
        """Its key, or the name that its list, its pair or its object gives it."""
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
