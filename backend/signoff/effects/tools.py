"""Reading a tool call: the paths and hosts among its arguments, and any command that it carries."""

import re
from collections.abc import Iterator
from typing import Literal

from signoff.effects import patterns
from signoff.effects.parser import Budget
from signoff.effects.reading import Argument, Rank, Reading, Role, Unseen
from signoff.effects.shell import ShellReader
from signoff.effects.targets import HERE, add_host, add_path
from signoff.effects.words import HOME, LITERAL, Word
from signoff.protocol.approvals import Flag

# The agents' own tools, with what each does to the paths among its arguments. Any other tool may do anything to them.
_WRITERS = "write edit multiedit notebookedit write_file replace strreplace delete apply_patch"
_READERS = "read notebookread grep read_file read_many_files search_file_content grep_search view_image"
_LISTERS = "glob ls list_directory"
_TOOLS: dict[str, Role] = {
    **dict.fromkeys(_WRITERS.split(), "write"),
    **dict.fromkeys(_READERS.split(), "read"),
    **dict.fromkeys(_LISTERS.split(), "name"),
}
_RANKS = {"write": Rank.EDIT, "read": Rank.READ, "name": Rank.READ}
_SEARCHERS = {"grep", "search_file_content", "grep_search", *_LISTERS.split()}
"""With no path, they work in the request's directory."""
# Their arguments. With any other text, it may be someone else's tool of the same name, so no level covers it.
_OWN_PATHS = """path paths file_path filePath absolute_path notebook_path target_file target_notebook dir_path
    target_directory relative_workspace_path"""
_OWN_PATTERNS = "glob glob_pattern include include_pattern"
_OWN_TEXT = """content contents old_string new_string new_source cell_id cell_type edit_mode instruction explanation
    description ai_proposed_content ai_proposed_string pattern query output_mode type pages detail ignore exclude
    exclude_pattern"""
_OWN_KEYS: dict[str, Literal["path", "pattern", "text"]] = {
    **dict.fromkeys(_OWN_PATHS.split(), "path"),
    **dict.fromkeys(_OWN_PATTERNS.split(), "pattern"),
    **dict.fromkeys(_OWN_TEXT.split(), "text"),
}
_PATCH_KEYS = {"", "command", "input", "patch"}
_QUESTIONS = {"askuserquestion", "exitplanmode"}
_FETCHERS = {"webfetch", "web_fetch"}

_PATH_KEY = re.compile(
    r"(?:.*[_-]|.*(?-i:[a-z](?=[A-Z])))?(?:path|file|filename|filepath|dir|directory|folder)s?"
    r"|source|destination|src|dst|dest|cwd|glob|include",
    re.IGNORECASE,
)
_URL_KEY = re.compile(r"(?:.*[_-]|.*(?-i:[a-z](?=[A-Z])))?(?:ur[il]|href|endpoint)s?", re.IGNORECASE)
_KEY_END_CHARS = 64
"""Only the end of a key says what its value is."""
_COMMAND_KEYS = {"command", "cmd", "commands", "script", "shell_command"}
_LEAVES_THE_DIRECTORY = re.compile(r"(?:file://)?(?:/(?![/*])|~/|\.\./)[^\n]{1,4096}")
_MAY_BE_EXPANDED = re.compile(r"\w++://|@[/~.]|\$\{?\w++\}?/")
LINK = re.compile(r"\b\w++://\S+")
_PATCHED_FILE = re.compile(r"^[^\S\n]*+\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)", re.MULTILINE)


def read_tool(name: str, arguments: object) -> Reading:
    reading, tool = Reading(), name.lower()
    role, strings = _TOOLS.get(tool), [*_strings(arguments)]
    part = reading.begin_part([Word(name, ())], _RANKS.get(role or "", Rank.BEYOND))
    part.hosts, part.moves = reading.hosts, True
    if tool in _QUESTIONS:
        reading.unseen.append(Unseen.QUESTION)
    budget = Budget(sum(len(text) for key, text in strings if key in _COMMAND_KEYS))
    for key, text in strings:
        if role and _add_own_argument(reading, tool, key, text):
            continue
        part.rank = Rank.BEYOND
        if role and _PATH_KEY.fullmatch(key):
            _add_file(reading, text, role)
        elif key in _COMMAND_KEYS:
            _add_command(reading, text, budget)
        else:
            _add_argument(reading, key, text, fetches=tool == "web_fetch")
    if (role == "write" and not reading.paths) or (tool in _FETCHERS and not reading.hosts):
        reading.has_unknown_target = True
    if role and not reading.paths:
        _add_file(reading, ".", role)
        part.rank = part.rank if tool in _SEARCHERS or not arguments else Rank.BEYOND
    return reading


def _add_own_argument(reading: Reading, tool: str, key: str, text: str) -> bool:
    """Returns whether it is one that the agents' tool of that name takes."""
    role, kind = _TOOLS[tool], _OWN_KEYS.get(key)
    if tool == "apply_patch":
        for path in _PATCHED_FILE.findall(text):
            _add_file(reading, path.strip(), "write")
        return key in _PATCH_KEYS or kind == "text"
    if kind == "pattern" or (tool, key) in (("glob", "pattern"), ("read_many_files", "paths")):
        choices = patterns.choices(text)
        reading.has_unknown_target |= choices is None
        for choice in choices or ():
            _add_file(reading, choice, role)
        if role == "read" and patterns.is_aimed_at_protected_files(text):
            reading.flags.add(Flag.PROTECTED_PATH)
    elif kind == "path":
        _add_file(reading, text, role)
    return kind is not None


def _add_command(reading: Reading, text: str, budget: Budget) -> None:
    """An argument that is named like a command, and may be in any language."""
    if budget.is_spent():
        reading.has_unknown_target = True
        return
    ShellReader(guess := Reading(), budget).read(text)
    if guess.is_parsed:
        reading.add_guess(guess)
    else:  # Rules still look for their words in it, as they do in any inline code.
        reading.commands.append([Argument(Word.of("sh"), "program"), Argument(Word.of(text), "code")])
        reading.has_unknown_target |= budget.is_spent()
    reading.flags |= guess.flags


def _add_argument(reading: Reading, key: str, text: str, *, fetches: bool) -> None:
    """One argument of a tool that is not in the table. It is judged by its name and its look."""
    if _LEAVES_THE_DIRECTORY.fullmatch(text) or (_PATH_KEY.fullmatch(key) and not LINK.match(text)):
        _add_file(reading, text.removeprefix("file://"), "name")
    elif _URL_KEY.fullmatch(key) or _PATH_KEY.fullmatch(key):
        add_host(reading, Word.of(text.strip()))
    elif fetches:  # Gemini CLI takes its addresses from the prompt.
        for link in LINK.findall(text):
            add_host(reading, Word.of(link))


def _add_file(reading: Reading, text: str, role: Role) -> None:
    """Tools differ on whether they trim a path, expand it and resolve `..` before links, so no such path is named."""
    path = text.strip()
    is_home = path == "~" or path.startswith("~/")
    word = Word(path, (), HOME.ljust(len(path), LITERAL) if is_home else "")
    if path != text or _MAY_BE_EXPANDED.match(path) or re.search(r"[^/.]\.*/+\.\.(?:/|$)", path):
        reading.has_unknown_target = True
    if path:
        add_path(reading, word, role, HERE)


def _strings(arguments: object) -> Iterator[tuple[str, str]]:
    """Each string, with the nearest key above it."""
    stack = [("", arguments)]
    while stack:
        key, value = stack.pop()
        if isinstance(value, str):
            yield key[-_KEY_END_CHARS:], value
        elif isinstance(value, dict):
            stack += reversed(value.items())
        elif isinstance(value, list):
            stack += ((key, item) for item in reversed(value))
