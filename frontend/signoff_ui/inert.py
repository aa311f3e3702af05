"""Markup with no handlers or components, which ReactPy need not walk. Made once, it can serve every viewer."""

from functools import cached_property

import msgspec
from reactpy import html
from reactpy.types import VdomChildren, VdomDict


class Inert:
    def __init__(self, *children: VdomChildren) -> None:
        self.children = html.fragment(*children).get("children", [])

    @cached_property
    def encoded(self) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(self.children, enc_hook=encode_inert))


def inert(*children: VdomChildren) -> VdomDict:
    """A fragment that carries its children in an attribute. `layout` and the script unpack it."""
    return VdomDict(tagName="", attributes={"inert": Inert(*children)})


def encode_inert(value: Inert) -> msgspec.Raw:
    return value.encoded
