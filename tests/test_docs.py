"""The references are complete, and their links lead somewhere."""

import re
import tomllib
from argparse import _SubParsersAction
from pathlib import Path

import pytest

from signoff.cli.arguments import build_parser
from signoff.gateway.events.broadcaster import EVENTS
from signoff.gateway.rpc.table import HANDLERS
from signoff.state.settings import Settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def missing(names, page):
    text = (ROOT / page).read_text()
    return [name for name in names if not re.search(rf"`{re.escape(name)}[` ]", text)]


def grammar(parser):
    for action in parser._actions:
        if isinstance(action, _SubParsersAction):
            for command in action.choices.values():
                yield command.prog
                yield from grammar(command)
        yield from (flag for flag in action.option_strings if flag not in ("-h", "--version"))


def test_every_command_and_flag_is_documented():
    assert missing(grammar(build_parser()), "docs/cli.md") == []


def test_every_setting_is_documented():
    assert missing(Settings.__struct_fields__, "docs/settings.md") == []


def test_every_method_and_event_is_documented():
    assert missing([*HANDLERS, *EVENTS], "docs/protocol.md") == []


def test_every_dependency_has_its_reason():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [*project["dependencies"], *(r for extra in project["optional-dependencies"].values() for r in extra)]
    notes = (ROOT / "package-notes.md").read_text()
    assert [r for r in wanted if re.match(r"[\w-]+", r)[0] not in notes] == []


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)
def test_links_lead_to_a_page_and_a_heading(file):
    assert file == PAGES[0] or f"docs/{file.name}" in PAGES[0].read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text()):
        target = file.parent / path if path else file
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
