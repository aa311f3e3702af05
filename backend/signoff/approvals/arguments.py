"""A tool call's JSON arguments as labelled fields."""

import json
from collections.abc import Iterator
from itertools import islice

from signoff import sanitize
from signoff.protocol.approvals import Field

MOST_FIELDS = 60


class _Pairs(list[tuple[str, object]]):
    """An object with every key kept, since a repeated one could otherwise hide a value."""


def fields(detail: str | None) -> tuple[Field, ...]:
    """Nothing, unless `detail` is a JSON object that is small enough to be shown whole this way."""
    if not detail or not detail.lstrip().startswith("{"):
        return ()
    try:
        # Numbers stay as they were written: a float would round them.
        parsed = json.loads(detail, object_pairs_hook=_Pairs, parse_int=str, parse_float=str, parse_constant=str)
        leaves = list(islice(_leaves("", parsed), MOST_FIELDS + 1))
    except (ValueError, RecursionError):
        return ()
    if len(leaves) > MOST_FIELDS or any(len(label) > 200 for label, _ in leaves) or not parsed:
        return ()
    # Each value is sanitized again, because decoding a JSON escape can give an invisible character.
    return tuple(Field(label=sanitize.line(label), text=sanitize.value(label, text)) for label, text in leaves)


def _leaves(path: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, _Pairs) and value:
        for key, item in value:
            yield from _leaves(f"{path}.{key}" if path else key, item)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _leaves(f"{path}[{index}]", item)
    else:
        yield path, value if isinstance(value, str) else "{}" if isinstance(value, _Pairs) else json.dumps(value)
