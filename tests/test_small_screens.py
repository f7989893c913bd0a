"""The frame that all pages share, at 340 pixels."""

import pytest
from playwright.sync_api import expect

from attest.accounts.selectors import get_person
from tests import make
from tests.routes import ADMIN, set_scene

SCREEN = {"width": 340, "height": 600}


def find_outside(page, selector):
    """The text of each element that reaches beyond the screen's sides."""
    elements = page.locator(selector).filter(visible=True).all()
    assert elements, selector
    boxes = [(element.inner_text(), element.bounding_box()) for element in elements]
    return [text for text, box in boxes if box["x"] < 0 or box["x"] + box["width"] > SCREEN["width"]]


@pytest.mark.slow
def test_the_navigation_the_menu_and_the_buttons_of_tables_are_in_view(visit):
    set_scene()
    admin = get_person(ADMIN)
    make.api("factors:read", "documents:read", "history:read")
    page = visit(admin, viewport=SCREEN)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    assert not find_outside(page, ".side nav :is(a, button)")

    more = page.locator(".menu > summary").last
    menu = page.locator(".menu > div").last
    more.evaluate("summary => summary.scrollIntoView({block: 'end'})")
    more.click()
    expect(menu).to_be_in_viewport(ratio=0.99)
    page.keyboard.press("Escape")
    expect(menu).to_be_hidden()
    expect(more).to_be_focused()

    more.click()
    page.locator("h1").click()
    expect(menu).to_be_hidden()

    for path in ("/people/tokens", "/triage/audit", "/triage/documents"):
        page.goto(path)
        assert not find_outside(page, "table :is(button, input)"), path

    page.goto("/people/tokens")
    assert not find_outside(page, "tbody :is(th, td)")

    page.goto("/policy/edit")
    assert not errors
