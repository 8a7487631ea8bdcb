"""The manual's settings, as a reader would paste them."""

import re
from pathlib import Path

import pytest

import paceline
from tests.governor.test_learning import answer, room
from tests.virtual import World

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def settings(page):
    blocks = re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)
    return [block for block in blocks if "[venues." in block]


@pytest.mark.parametrize("page", ["configuration.md", "venues.md", "proxy.md"])
def test_settings_are_accepted(page):
    blocks = settings(ROOT / "docs" / page)
    assert blocks
    for block in blocks:
        Path("paceline.toml").write_text(block)
        paceline.Governor()


def test_a_venue_of_ones_own_is_governed():
    bot = World().bot(settings(ROOT / "docs" / "venues.md")[-1])
    order = ("acme", "POST", "/v1/orders")

    assert room(bot, order, params={"symbol": "A"}) == room(bot, order, params={"symbol": "B"}) == 9
    answer(bot, ("acme", "GET", "/v1/book"), body='{"code": 4029}')
    assert room(bot, ("acme", "DELETE", "/v1/orders")) == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        found = page.parent / target if target else page
        assert found.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", found.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
