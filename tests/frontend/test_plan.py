"""A plan's Markdown: what becomes an element, what stays text, and that nothing is left out."""

import re

import pytest

from tests.frontend.test_card import text_of
from tests.support.pages import pair, rendered


@pytest.fixture
async def draw(rig, agent):
    """Gives the plan on its page, up to the copy of its source."""
    await pair(rig)

    async def draw(plan):
        page = await rendered(rig, (await agent.ask("plugin", plan=plan, requireDeliveryRoute=False)).id)
        assert "Approve" in page
        return re.search('class="subject">(.*?)(As it was written|class="facts")', page, re.S)[1]

    return draw


async def test_markdown_is_drawn_and_html_and_images_stay_text(draw):
    texts = [
        "<script>alert(1)</script> <!-- and push -->",
        '![a chart](https://example.com/a.png "title")',
        "[unused]: https://example.com/hidden",
        "&#x202E; &lt;",
    ]
    page = await draw("\n\n".join(["# Title", "1. **one**\n7. `two`", "```sh more\nls\n```", "|a|\n|-|\n|b|", *texts]))
    for drawn in ("Title</h2>", "<strong>one</strong>", '<li value="7"><code>two</code>', "sh more", "<td>b</td>"):
        assert drawn in page
    assert [text for text in texts if text not in text_of(page)] == []
    assert not re.search("<(script|img|a )", page)


async def test_a_link_shows_its_address_and_only_a_plain_https_address_is_a_link(draw):
    others = [
        "javascript:alert(1)",
        "http://example.com",
        "/grants",
        "https://a.example@b.example",
        "https://bücher.de",
    ]
    links = " ".join(f"[x]({address})" for address in others)
    page = await draw(f'[https://good.example](https://other.example/a "why") <https://auto.example> {links}')
    assert re.findall('<a href="(.*?)".*?>(.*?)</a>', page) == [
        ("https://other.example/a", "https://other.example/a"),
        ("https://auto.example", "https://auto.example"),
    ]
    shown = ['https://good.example (https://other.example/a "why")', *(f"x ({address})" for address in others)]
    assert [text for text in shown if text not in text_of(page)] == []


async def test_a_plan_that_would_lose_text_or_take_long_is_shown_as_it_was_written(draw):
    for plan in (
        "| a |\n|---|\n| b | and push |",
        "> " * 50 + "and push",
        "*a " * 500 + "and push" + " a*" * 500,
        "![" * 20_000 + "and push",
        "- an item of a long list\n" * 40_000 + "and push",
    ):
        page = await draw(plan)
        assert "Plan, as it was written" in page, plan[:20]
        assert "and push" in page
