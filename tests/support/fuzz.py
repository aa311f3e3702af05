"""Hypothesis strategies for hostile input."""

from hypothesis import strategies as st
from msgspec import inspect

_AWKWARD = [*"\0\r\n\u202e\u200b\u200d\ufe0f\u3000%İ👩ب字", "\x1b[2J", " " * 41, "\u0301" * 5, "<b>", "=1"]
TEXT = st.lists(st.text(max_size=8) | st.sampled_from(_AWKWARD), max_size=8).map("".join)

_PIECES = r"""
    TOKEN= password= --token --password= Authorization: Bearer Cookie: api_key: "secret": -u -p curl mysql sudo export
    https://me: @ example.com hunter2 aB3dE5gH7jK9mN1pQ ghp_aaaaaaaaaaaaaaaaaaaaaaaa sk- $TOKEN eval -----BEGIN
    $( ${ $ ) } ` ' " \ ; && | > < # = : / .
""".split()  # noqa: SIM905
SHELL = st.lists(st.sampled_from([*_PIECES, *" " * 12, "\n"]), max_size=14).map("".join)

NUMBERS = st.integers(-2, 200) | st.sampled_from([2**31, 2**63 - 1, 2**63, -(2**63), 10**30])
JSON = st.recursive(
    st.none() | st.booleans() | NUMBERS | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


def shaped_like(struct, strings):
    """JSON that mostly fits a Struct, so that it gets past decoding and into the handler."""

    def values(info):
        match info:
            case inspect.StructType():
                fields = {True: {info.tag_field: st.just(info.tag)} if info.tag_field else {}, False: {}}
                for field in info.fields:
                    fields[field.required][field.encode_name] = values(field.type)
                return st.fixed_dictionaries(fields[True], optional=fields[False])
            case inspect.UnionType():
                return st.one_of(*map(values, info.types))
            case inspect.LiteralType():
                return st.sampled_from(info.values)
            case inspect.CollectionType():
                return st.lists(values(info.item_type), min_size=1, max_size=2)
            case inspect.DictType():
                return st.dictionaries(strings, values(info.value_type), max_size=2)
        plain = {inspect.StrType: strings, inspect.IntType: NUMBERS, inspect.BoolType: st.booleans()}
        return plain.get(type(info), st.none() if isinstance(info, inspect.NoneType) else JSON)

    return values(inspect.type_info(struct))
