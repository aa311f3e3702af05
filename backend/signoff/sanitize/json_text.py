"""JSON as a flat list of its keys and values, each with its place in the text.

`json.loads` would lose those places, repeated keys and the spelling of numbers, and it limits the depth.
"""

import json
import re

from msgspec import Struct

_TOKEN = re.compile(r"""[ \t\r\n]*+([][{}:,"]|-?(?:\d++(?:\.\d++)?(?:[eE][+-]?\d++)?|Infinity)|true|false|null|NaN)""")
_decode_string = json.JSONDecoder(strict=False).raw_decode


class Node(Struct, eq=False):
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


def parse(text: str) -> list[Node]:
    """Every value in order, the outermost first. Raises `ValueError` unless `text` is a JSON object or array."""
    nodes: list[Node] = []
    parent: Node | None = None
    key: Node | None = None
    position, expected = 0, "{["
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
