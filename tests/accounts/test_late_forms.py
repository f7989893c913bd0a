"""A form that is sent after its session has ended, from an older tab, or twice."""

import pytest
from django.contrib.sessions.models import Session
from django.test import Client

from attest.accounts.actions import people
from attest.accounts.models import SignInLink, Token
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.notifications.models import Channel
from tests import make
from tests.forms import submit
from tests.routes import ROUTES, set_scene

pytestmark = pytest.mark.django_db
SITE = "http://testserver"
FROM_PAGE = {"Origin": SITE, "Referer": f"{SITE}/documents?q=a"}
PASSWORD = "correct horse battery"


def test_every_form_leads_back_to_its_page_and_records_nothing():
    scene = set_scene()
    signed_out = Client(enforce_csrf_checks=True, headers=FROM_PAGE)
    older_tab = Client(enforce_csrf_checks=True, headers=FROM_PAGE)
    older_tab.force_login(make.admin())
    older_tab.get("/")
    before = head()

    data = {"csrfmiddlewaretoken": "a" * 64}
    for route in ROUTES:
        if not route.page or "/api/" in route.address or {"stranger", "email_link"} & route.allowed:
            continue
        address = route.address.format(**scene)
        assert signed_out.post(address, data).url == "/sign-in?next=/documents%3Fq%3Da", route
        assert older_tab.post(address, data).url == "/documents?q=a", route
    link = f"/review?key={scene['key']}"
    assert "Nothing was recorded" in older_tab.post(link, data, follow=True).text
    assert (older_tab.post(link, data).url, head()) == (link, before)


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "null"])
def test_another_sites_form_gets_a_page_that_does_not_repeat_it(origin):
    client = Client(enforce_csrf_checks=True, headers={"Origin": origin})
    client.force_login(make.person())
    client.get("/")
    page = client.post("/documents/act", {"csrfmiddlewaretoken": "a" * 64, "comment": "Call us"})
    assert page.status_code == 403 and "Nothing was recorded" in page.text and "Call us" not in page.text


@pytest.mark.parametrize("referrer", ["https://elsewhere.example/a", f"{SITE}//elsewhere.example", f"{SITE}.example/"])
def test_the_way_back_stays_on_this_site(client, referrer):
    assert client.post("/documents/act", headers={"Referer": referrer}).url == "/sign-in?next=/"


def test_a_buttons_address_opened_as_a_page_says_so():
    page = make.signed_in(make.person()).get("/documents/act")
    assert (page.status_code, page["Allow"]) == (405, "POST") and "Go to my queue" in page.text


@pytest.mark.parametrize(
    ("address", "typed", "model"),
    [
        ("/account/tokens", {"do": "create", "name": "script", "scopes": "factors:read"}, Token),
        ("/people/tokens", {"do": "create", "name": "search", "scopes": "factors:read"}, Token),
        ("/people/person?email=root@example.org", {"do": "link"}, SignInLink),
        ("/outbox/webhooks", {"url": "http://127.0.0.1:9/hook", "topic": "reviews"}, Channel),
    ],
)
def test_a_reload_makes_no_second_secret(settings, address, typed, model):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    root = make.signed_in(make.admin())
    page = root.get(address)
    submit(root, page, 'name="submission_id"', **typed)
    assert "did not make another" in submit(root, page, 'name="submission_id"', **typed).text
    assert model.objects.count() == 1
    submit(root, root.get(address), 'name="submission_id"', **typed)
    assert model.objects.count() == 2


def test_a_form_that_was_refused_can_be_sent_again(settings):
    root = make.signed_in(make.admin())
    page = root.get("/outbox/webhooks")
    for allowed in ([], ["127.0.0.1"]):
        settings.PRIVATE_HOSTS = allowed
        submit(root, page, 'name="submission_id"', url="http://127.0.0.1:9/hook", topic="reviews")
        assert Channel.objects.count() == len(allowed)


def test_in_a_browser_nothing_is_lost_in_silence_or_made_twice(visit):
    make.lapsed()
    ada = make.person()
    people.set_password(ada, PASSWORD, actor=OPERATOR)
    ada.refresh_from_db()
    page = visit(ada)
    older_tab = page.context.new_page()
    older_tab.goto("/documents/view?id=handbook")
    before = head()

    Session.objects.all().delete()
    page.get_by_role("button", name="Still current").click()
    page.locator("[name=email]").fill(ada.email)
    page.locator("[name=password]").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("heading", name="My queue").wait_for()
    assert "Nothing was recorded, as your session had ended" in page.inner_text("main")

    older_tab.get_by_label("Comment").fill("Checked it all")
    older_tab.get_by_role("button", name="Still current").click()
    assert "Checked it all" in older_tab.get_by_text("Nothing was recorded").inner_text()
    assert "id=handbook" in older_tab.url and head() == before

    page.goto("/account/tokens")
    page.locator("[name=name]").fill("script")
    page.locator("[name=scopes]").first.check()
    page.get_by_role("button", name="Create the token").click()
    page.get_by_text("Copy your token now").wait_for()
    page.reload()
    assert "did not make another" in page.inner_text("main") and Token.objects.count() == 1
