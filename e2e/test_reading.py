"""The card can be read: in any script, on a small screen, and with large text. Calls come through the real hook."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from e2e.support.browser import DESKTOP, expect_accessible, expect_state, pair
from e2e.test_allows import Agent, verdict

# Each says "A paid B". No word is part of another.
ARABIC = ["أحمد", "دفع", "لسارة"]
HEBREW = ["דני", "שילם", "לרות"]
THAI = ["สมชาย", "จ่าย", "มาลี"]

# Positions come from layout, so a font that lacks these letters gives the same order.
GLYPHS = """(root, words) => words.map((word) => {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(word));
    const node = walker.currentNode, start = node.data.indexOf(word);
    return [start, start + word.length - 1].map((at) => {
        const range = new Range();
        range.setStart(node, at);
        range.setEnd(node, at + 1);
        const box = range.getBoundingClientRect();
        return box.left + box.width / 2;
    });
})"""


@pytest.fixture
def show(gateway, tmp_path):
    """Opens the page of a call for the length of a `with` block, and then denies the call."""
    agent = Agent(gateway, tmp_path.resolve())

    @contextmanager
    def show(page, tool, arguments):
        hook, request = agent.start(tool, arguments)
        try:
            page.goto(gateway.url + request["urlPath"])
            expect_state(page, "pending")
            yield request
        finally:
            gateway.answer(request["id"], "deny")
            verdict(hook)

    return show


@pytest.fixture
def desktop(new_page, gateway):
    return pair(new_page(**DESKTOP), gateway)


def left_to_right(element, words):
    """The words, which are on one line, in the order that they stand on the screen."""
    places = dict(zip(words, element.evaluate(GLYPHS, words), strict=True))
    for word, (first, last) in places.items():
        assert first >= last if word in ARABIC + HEBREW else first <= last, f"the letters of {word} are reversed"
    return sorted(words, key=places.get)


def expect_sentences(element):
    assert left_to_right(element, ARABIC) == ARABIC[::-1]
    assert left_to_right(element, HEBREW) == HEBREW[::-1]
    assert left_to_right(element, THAI) == THAI


def sentences(template="{}"):
    return [template.format(" ".join(ARABIC)), template.format(" ".join(HEBREW)), template.format("".join(THAI))]


def test_a_real_edit_is_a_diff_whose_unchanged_lines_can_be_opened(phone, show):
    old = [f"line {number}" for number in range(101)]
    new = [*old[:50], "changed", *old[51:]]
    with show(phone, "Edit", {"file_path": "app.py", "old_string": "\n".join(old), "new_string": "\n".join(new)}):
        expect(phone.locator(".subject > :first-child")).to_contain_text("app.py")
        expect(phone.locator(".removed, .added")).to_have_text(["- line 50", "+ changed"])
        expect(phone.locator(".added")).to_be_in_viewport()
        expect_accessible(phone)
        first = phone.locator(".change").first
        expect(first).to_be_hidden()
        phone.get_by_text("47 unchanged lines").first.click()
        expect(first).to_be_visible()
        expect(first).to_have_text("line 0")


def test_files_edits_and_arguments_read_in_their_own_direction_at_any_length(desktop, show):
    short, long = "\n".join(sentences()), "\n".join(sentences() * 300)
    call = {
        "lines": short,
        "seventy": "\n".join(sentences() * 24),
        "long": long,
        "source": "\n".join(sentences('print("{}")')),
        "edits": [{"old_string": "", "new_string": text} for text in (short, long)],
        "one": f"{' '.join(ARABIC)} Bob",
        "pair": f'pay("{HEBREW[0]}", "{HEBREW[2]}")',
    }
    with show(desktop, "mcp__notes__save", call):
        boxes = desktop.locator(".subject > .code > [data-scrolls]")
        expect(boxes).to_have_count(6)
        for box in boxes.all():
            expect_sentences(box)
        one, arguments = desktop.locator(".argument dd").all()
        assert left_to_right(one, [*ARABIC, "Bob"]) == ["Bob", *ARABIC[::-1]]
        assert left_to_right(arguments, ["pay", HEBREW[0], HEBREW[2]]) == ["pay", HEBREW[0], HEBREW[2]]


def test_a_command_keeps_its_order_while_its_strings_read_in_theirs(desktop, gateway, show):
    words = ["cp", ARABIC[0], ARABIC[2], ">", HEBREW[0], HEBREW[2], THAI[0]]
    for lines in (1, 200):
        with show(desktop, "Bash", {"command": "\n".join([" ".join(words)] * lines)}):
            assert left_to_right(desktop.locator("pre code"), words) == words
    with show(desktop, "Bash", {"command": "echo " + " ".join(sentences('"{}"'))}):
        for path, selector in ((None, "pre"), ("/", ".rows .what")):
            if path:
                desktop.goto(gateway.url + path)
            expect_sentences(desktop.locator(selector))
            order = ["echo", ARABIC[0], HEBREW[0], THAI[0]]
            assert left_to_right(desktop.locator(selector), order) == order


def test_titles_descriptions_and_warnings_read_in_their_own_direction(desktop, gateway):
    """No hook sends these, so they are asked over the socket."""
    text = "\n".join(sentences())
    desktop.goto(f"{gateway.url}/approve/{gateway.ask(warningText=text)}")
    expect_sentences(desktop.locator(".notice"))
    desktop.goto(f"{gateway.url}/approve/{gateway.ask('plugin', title=f'{sentences()[0]} Bob', description=text)}")
    expect_sentences(desktop.locator(".description"))
    assert left_to_right(desktop.locator("h1"), [*ARABIC, "Bob"]) == ["Bob", *ARABIC[::-1]]


def test_warnings_are_in_sight_and_a_keyboard_does_not_move_a_long_script(phone, show):
    phone.set_viewport_size({"width": 360, "height": 640})
    script = "\n".join([*(f"echo {number}" for number in range(80)), "rm -r build"])
    with show(phone, "Bash", {"command": script}):
        flags, box = phone.locator(".flags"), phone.locator("pre")
        expect(flags).to_be_in_viewport(ratio=1)
        assert flags.bounding_box()["y"] < box.bounding_box()["y"]
        box.evaluate("box => box.scrollTop = 600")
        for height in (300, 640):
            phone.set_viewport_size({"width": 360, "height": height})
            phone.wait_for_function("height => innerHeight === height", arg=height)
            assert box.evaluate("box => box.scrollTop") == 600


def test_a_long_warning_scrolls_and_leaves_the_command_in_sight(phone, gateway):
    phone.goto(f"{gateway.url}/approve/{gateway.ask(warningText='Take care. ' * 300)}")
    expect(phone.locator(".notice").get_by_text("Scroll to read all")).to_be_visible()
    expect(phone.locator("pre")).to_be_in_viewport(ratio=1)
    expect_accessible(phone)
