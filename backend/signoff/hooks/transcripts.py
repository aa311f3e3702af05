"""The first and the latest prompt of a conversation, from the JSON Lines file that its coding agent keeps.

No agent promises this format. Whatever is not understood is skipped, and only the two ends of the file are read.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from signoff.client.claims import bounded
from signoff.client.facts import open_regular
from signoff.protocol import limits

_HEAD_BYTES = 512 * limits.KIB
_TAIL_BYTES = 2048 * limits.KIB
_MOST_ROWS = 2000

_MAY_HOLD_A_PROMPT = re.compile(rb'"type": ?"(?:user|UserMessage|user_message)"')
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary", "toolUseResult")
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
# Agents wrap what they add in a tag such as <session_context>. A tag of HTML, which a person may type, is one word.
_INJECTED = re.compile(r"<[a-z]+[_-][\w-]+[ >]|\[Request interrupted|System: ")
_SLASH_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)</command-")
_LAST_PROMPT_CHARS = 200


class UserMessages(NamedTuple):
    first: str | None = None
    latest: str | None = None


def prompts(path: object) -> UserMessages:
    """It never raises for a file that is missing, unreadable or of another kind."""
    if not isinstance(path, str):
        return UserMessages()
    try:
        with open_regular(path) as file:
            size = os.fstat(file.fileno()).st_size
            head = file.read(_HEAD_BYTES).split(b"\n", _MOST_ROWS)[:_MOST_ROWS]
            file.seek(max(0, size - _TAIL_BYTES))
            tail = file.read(_TAIL_BYTES).rsplit(b"\n", _MOST_ROWS)[: -_MOST_ROWS - 1 : -1]
    except (OSError, ValueError):
        return UserMessages()
    latest = next(_typed(tail), None) or next(_repeated(tail), None)
    return UserMessages(bounded(next(_typed(head), None)), bounded(latest))


def _rows(lines: Iterable[bytes]) -> Iterator[Any]:
    """A line that was cut, or is still being written, is not JSON."""
    for line in lines:
        with suppress(ValueError, RecursionError):
            yield json.loads(line)


def _typed(lines: Iterable[bytes]) -> Iterator[str]:
    for row in _rows(filter(_MAY_HOLD_A_PROMPT.search, lines)):
        content = _content(row)
        for block in content if isinstance(content, list) else [content]:
            text = block.get("text") if isinstance(block, dict) else block
            if isinstance(text, str) and (words := _own_words(text)):
                yield words
                break


def _content(row: Any) -> object:
    """What a person sent, as text or as a list of blocks."""
    match row:
        case {"type": "user", "message": {"content": content}}:  # Claude Code
            return None if any(row.get(mark) for mark in _NOT_TYPED) else content
        case {"type": "user", "content": content}:  # Gemini CLI
            return row.get("displayContent") or content
        case {"type": "event_msg", "payload": {"item": {"type": "UserMessage", "content": content}}}:  # Codex
            return content
        case {"type": "event_msg", "payload": {"type": "user_message", "message": content}}:  # Older Codex
            return content
    return None


def _own_words(text: str) -> str | None:
    text = _REMINDER.sub("", text).strip()
    if text.startswith("<command-message>"):
        return " ".join(_SLASH_COMMAND.findall(text)).strip()
    return None if _INJECTED.match(text) else text


def _repeated(lines: Iterable[bytes]) -> Iterator[str]:
    """Claude Code repeats the start of the latest prompt, which helps after a long turn. It may cut a word in two."""
    for row in _rows(line for line in lines if b'"last-prompt"' in line):
        match row:
            case {"type": "last-prompt", "lastPrompt": str(text)} if words := _own_words(text):
                is_cut = words.endswith("…") or len(words) >= _LAST_PROMPT_CHARS
                yield f"{words.rpartition(' ')[0]} …" if is_cut else words
