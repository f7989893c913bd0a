import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from attest.documents import policies
from attest.documents.models import PolicyVersion
from attest.policy import live_shadow
from attest.retrieval import usage
from scoring.policy import DEFAULT_TOML
from tests import make

SOFTER = DEFAULT_TOML.replace("half_life = 365, max_boost = -0.30", "mean_lifetime = 100, max_boost = 0.05")


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def check(page):
    found = Axe().run(page)
    assert not found.violations_count, found.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_an_admin_edits_shadows_applies_and_rolls_back(visit, pair):
    page = visit(make.admin(), "/policy/edit")
    editor = page.get_by_label("Policy, as TOML")
    editor.fill(SOFTER)
    expect(page.get_by_role("row", name="draft +0.05 69 100")).to_be_visible()
    editor.fill("classes.draft.half_life = 0")
    expect(page.get_by_role("status")).to_contain_text("classes.draft.half_life")
    editor.fill(SOFTER)
    page.get_by_label("Curves of the profile").select_option("recent")
    expect(page.get_by_role("row", name="every class")).to_be_visible()

    page.get_by_label("Why it changes").fill('Drafts are "fine" <now>')
    press(page, "Preview")
    expect(page.get_by_role("row", name="proposal default 0.700 1.050")).to_be_visible()
    check(page)
    press(page, "Shadow it first")
    press(page, "Back to the editor")
    press(page, "Shadow it first")
    usage.flush(live_shadow.observe)
    press(page, "Start")
    make.api("factors:read").post(
        "/api/v1/rerank", {"results": [pair[0], pair[1] | {"score": 9.9}]}, "application/json"
    )
    usage.flush(live_shadow.observe)
    press(page, "Stop now")
    expect(page.get_by_role("row", name="security_standard draft 1")).to_be_visible()
    check(page)

    press(page, "Open in the editor", "link")
    press(page, "Apply")
    assert policies.text() == SOFTER
    assert PolicyVersion.objects.get().comment == 'Drafts are "fine" <now>'
    check(page)
    press(page, "Versions", "link")
    check(page)
    press(page, "Roll back to the shipped policy", "link")
    press(page, "Apply")
    assert policies.text() == DEFAULT_TOML


def test_preview_draws_the_curves_without_javascript(visit):
    page = visit(make.admin(), "/policy/edit", java_script_enabled=False)
    page.get_by_label("Policy, as TOML").fill(SOFTER)
    press(page, "Preview")
    expect(page.get_by_role("row", name="draft +0.05 69 100")).to_be_visible()


def test_an_auditor_asks_why_on_a_phone(visit, pair):
    auditor = make.person(role="auditor")
    page = visit(auditor, "/policy/why", viewport={"width": 375, "height": 700}, color_scheme="dark")
    page.get_by_label("Document A").fill("standard#c1")
    page.get_by_label("Document B").fill("proposal")
    press(page, "Explain")
    expect(page.get_by_role("heading", name="more than 42.9% higher")).to_be_visible()
    check(page)
    press(page, "In force", "link")
    check(page)


@pytest.mark.parametrize("javascript", [True, False])
def test_the_editor_marks_the_line_that_an_error_names(visit, javascript):
    page = visit(make.admin(), "/policy/edit", java_script_enabled=javascript, viewport={"width": 375, "height": 700})
    editor = page.get_by_label("Policy, as TOML")
    editor.fill("\n" * 100 + DEFAULT_TOML.replace("draft = 0.7", "darft = 0.7"))
    mark = page.locator("#line-numbers mark")
    if not javascript:
        press(page, "Preview")
        expect(mark).to_be_in_viewport()

    expect(page.get_by_role("status")).to_have_text("Line 114: states.darft: There is no such key. Did you mean draft?")
    expect(mark).to_have_text("114")
    lines_above = (mark.bounding_box()["y"] - editor.bounding_box()["y"]) // mark.bounding_box()["height"]
    assert lines_above == 113
