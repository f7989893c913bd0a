"""Every page in Chromium."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from attest.accounts.selectors import get_person
from tests.routes import ADMIN, PAGES, set_scene

PHONE, DESK = {"width": 360, "height": 740}, {"width": 1280, "height": 800}


@pytest.fixture
def each_page(visit, settings):
    settings.DEMO, scene = True, set_scene()

    def walk(**options):
        admin, stranger = visit(get_person(ADMIN), **options), visit(**options)
        for route in PAGES:
            page = admin if route.address.startswith("/") and route.address not in ("/sign-in", "/review") else stranger
            address = route.address.format(**scene) + f"?key={scene['key']}" * (route.address == "/review")
            assert page.goto(address).ok
            if address == "/api/docs" and options.get("java_script_enabled", True):
                page.wait_for_selector(".opblock")  # Swagger UI draws the page after it has loaded
            yield page

    return walk


@pytest.mark.parametrize(("scheme", "viewport"), [("light", DESK), ("dark", PHONE)], ids=["light", "dark"])
@pytest.mark.slow
def test_axe_finds_nothing_serious(each_page, scheme, viewport):
    axe = Axe()
    found = [
        (page.url, violation["id"], violation["nodes"][0]["html"])
        for page in each_page(color_scheme=scheme, viewport=viewport)
        for violation in axe.run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
    ]
    assert not found


@pytest.mark.slow
def test_every_page_fits_a_phone_without_javascript(each_page):
    for page in each_page(viewport=PHONE, java_script_enabled=False):
        assert page.locator("h1").is_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url
