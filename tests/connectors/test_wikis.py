"""Confluence Cloud, Confluence Data Center and SharePoint, each against its local stand-in."""

import uuid
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports.models import Source
from attest.imports.records import Listing, Record
from attest.imports.runner import import_records
from tests import make
from tests.connectors import tenants
from tests.connectors.steps import connect, documents, save_again, sync, sync_on_schedule, synced

ALL = {"101", "102", "103", "104", "105"}


def test_a_listing_is_followed_through_all_its_pages(tenant):
    synced(tenant)
    assert set(documents()) == ALL
    page = documents()["102"]
    assert page.title == "Restart the queue"
    assert page.version and page.updated_at and not page.tracked


def test_a_second_sync_changes_nothing(tenant):
    synced(tenant)
    before = head()
    assert (sync().error, sync_on_schedule().error, head()) == ("", "", before)


def test_a_429_is_waited_out_for_as_long_as_it_says(tenant, waits):
    tenant.fail_later_pages(429, times=2, **{"Retry-After": "7"})
    synced(tenant)
    assert (waits, set(documents())) == ([7, 7], ALL)


def test_a_long_pause_ends_the_run_and_puts_off_the_next(tenant, waits):
    connect(tenant)
    tenant.fail_later_pages(429, **{"Retry-After": "7200"})
    assert "pause of 120 minutes" in sync().error
    assert not waits
    assert Source.objects.get().due_at > timezone.now() + timedelta(minutes=119)


def test_a_dropped_connection_is_tried_again(tenant, waits):
    tenant.fail_later_pages(None, times=2)
    synced(tenant)
    assert (waits, set(documents())) == ([2, 4], ALL)


def test_a_passing_500_is_tried_again(tenant, waits):
    tenant.fail_later_pages(500, times=2)
    synced(tenant)
    assert (waits, set(documents())) == ([2, 4], ALL)


def test_a_renamed_page_is_the_same_document_and_its_old_link_still_finds_it(tenant):
    synced(tenant)
    old = reviews.review("wiki/102", "still_current", actor=OPERATOR).document
    tenant.rename(102, "Restart the broker")
    assert "1 updated" in sync_on_schedule().result
    new = make.stored(old.url)
    assert (new.id, new.title, new.reviewed_at) == ("wiki/102", "Restart the broker", old.reviewed_at)
    assert new.url != old.url


def test_a_deleted_page_is_forgotten_or_if_tracked_flagged(tenant):
    synced(tenant)
    reviews.review("wiki/103", "still_current", actor=OPERATOR)
    tenant.delete(102)
    tenant.delete(103)
    sync()
    assert set(documents()) == ALL - {"102"}
    assert [key for key, one in documents().items() if one.gone] == ["103"]


@pytest.mark.parametrize("status", [500, 503, 403, 200])
def test_a_listing_that_fails_halfway_removes_nothing_and_the_next_run_catches_up(tenant, status):
    synced(tenant)
    before = documents()
    for number in (101, 102):
        tenant.rename(number, f"Renamed {number}")
    tenant.delete(105)
    tenant.fail_later_pages(status)
    assert sync().error
    assert documents() == before
    tenant.fail_later_pages(status, times=0)
    assert not sync_on_schedule().error
    assert (set(documents()), documents()["102"].title) == (ALL - {"105"}, "Renamed 102")


def test_an_empty_listing_removes_nothing(tenant):
    synced(tenant)
    tenant.clear()
    assert "none was removed" in sync().error
    assert set(documents()) == ALL


def test_refused_credentials_are_named_and_not_repeated(tenant):
    connect(tenant, "a-wrong-secret")
    error = sync().error
    assert "Check the credentials" in error
    assert "wrong-secret" not in error


def test_a_page_of_html_in_place_of_the_api_is_a_clear_failure(tenant):
    connect(tenant)
    tenant.trouble = lambda request: (200, b"<html>Sign in</html>", {})
    assert "a sign-in page in place of its data" in sync().error


def test_a_listing_that_goes_round_in_a_circle_is_given_up(tenant):
    connect(tenant)

    def again(request):
        link = tenant.origin + request.path
        return 200, {"results": [], "_links": {"next": link}, "value": [], "@odata.nextLink": link}, {}

    tenant.trouble = lambda request: tenant.is_later_page(request) and again(request)
    assert "would never end" in sync().error


@pytest.mark.parametrize("by", ["a paging link", "a redirect"])
def test_credentials_do_not_follow_a_link_to_another_origin(tenant, by):
    connect(tenant)
    with tenants.Tenant() as other:
        body = {"results": [], "_links": {"next": other.origin}, "value": [], "@odata.nextLink": other.origin}
        answer = (200, body, {}) if by == "a paging link" else (302, {}, {"Location": other.origin})
        tenant.trouble = lambda request: tenant.is_later_page(request) and answer
        assert sync().error
        assert not other.requests


@pytest.mark.parametrize("table_first", [True, False])
def test_a_spreadsheet_and_a_wiki_make_one_document_whichever_came_first(confluence, table_first):
    confluence.put(102, owner="a1")
    confluence.users = {"a1": "author@example.org"}
    link, at = f"{confluence.web}/pages/viewpage.action?pageId=102", make.ago(3)
    row = Listing([Record(id="OPS-1", url=link, owner="ada@example.org", reviewed_at=at)])
    steps = [lambda: import_records("register", row, actor=OPERATOR), lambda: synced(confluence)]
    for step in steps if table_first else reversed(steps):
        step()
    assert len(documents()) == 5
    page = make.stored("OPS-1")
    assert (page.owner, page.reviewed_at, page.version) == ("ada@example.org", at, "2")


def test_every_form_of_a_confluence_link_finds_the_page(confluence):
    synced(confluence)
    forms = "/x/t103", "/display/ENG/On+call", "/pages/viewpage.action?pageId=103", "/spaces/ENG/pages/103/Old+title"
    assert {make.stored(confluence.web + link).id for link in forms} == {"wiki/103"}
    assert (documents()["103"].space, documents()["103"].path) == ("ENG", "Home/On call")


def test_a_scheduled_run_reads_only_recent_pages_and_all_of_them_once_a_day(confluence):
    synced(confluence)
    confluence.rename(101, "Start")
    confluence.delete(105)
    sync_on_schedule()
    assert not any(map(confluence.is_later_page, confluence.requests))
    assert (documents()["103"].path, set(documents())) == ("Start/On call", ALL)
    with time_machine.travel(timezone.now() + timedelta(days=1)):
        sync_on_schedule()
    assert set(documents()) == ALL - {"105"}


def test_a_page_that_a_deletion_shifts_out_of_the_listing_has_not_left(confluence):
    synced(confluence)
    confluence.trouble = lambda request: confluence.is_later_page(request) and confluence.pages.pop(101, 0) and None
    sync()
    assert "103" in documents()


def test_personal_spaces_come_in_only_when_named(confluence):
    confluence.put(201, title="Diary", space="~ada")
    confluence.put(202, title="Leave", space="HR")
    synced(confluence)
    assert set(documents()) == ALL | {"202"}
    Source.objects.update(settings=Source.objects.get().settings | {"parts": "~ada, HR"})
    sync()
    confluence.put(203, title="Pay", space="HR")
    sync_on_schedule()
    assert set(documents()) == {"201", "202", "203"}


def test_a_space_that_the_account_comes_to_see_brings_its_old_pages_at_the_next_run(confluence):
    synced(confluence)
    confluence.spaces["LAW"] = "current"
    confluence.put(301, title="Contracts", space="LAW", at=make.ago(900))
    sync_on_schedule()
    assert "301" in documents()


def test_a_named_space_that_the_account_no_longer_sees_removes_nothing(confluence):
    confluence.put(202, title="Leave", space="HR")
    synced(confluence, parts="ENG, HR")
    del confluence.spaces["HR"]
    assert "'HR'" in sync().error
    assert "202" in documents()


def test_the_pages_of_an_archived_space_are_retired(confluence):
    synced(confluence)
    confluence.spaces["ENG"] = "archived"
    sync_on_schedule()
    assert {one.approval_state for one in documents().values()} == {"retired"}


def test_an_archived_page_is_retired_until_it_is_restored(cloud):
    synced(cloud)
    cloud.pages[104]["status"] = "archived"
    sync()
    assert [key for key, one in documents().items() if one.retired] == ["104"]
    cloud.pages[104]["status"] = "current"
    sync()
    assert not documents()["104"].retired


def test_a_page_in_the_trash_has_left(cloud):
    synced(cloud)
    cloud.pages[104]["status"] = "trashed"
    sync()
    assert set(documents()) == ALL - {"104"}


def test_a_pages_owner_comes_in_unless_the_address_is_hidden(cloud):
    cloud.users = {"a1": "Ada@Example.org", "a2": None}
    cloud.put(102, owner="a1")
    cloud.put(103, owner="a2")
    synced(cloud, default_owner="#Docs")
    assert [documents()[key].owner for key in ("102", "103", "104")] == ["ada@example.org", "#docs", "#docs"]


def test_a_confluence_folder_is_part_of_the_path_and_no_document(cloud):
    cloud.contain(900, "folder", "Runbooks")
    cloud.put(102, parent=900)
    synced(cloud)
    assert (documents()["102"].path, set(documents())) == ("Home/Runbooks/Restart the queue", ALL)


def test_sharepoint_is_asked_only_for_what_changed(graph):
    synced(graph)
    graph.put(103, parent=100, name="On call.docx", content="second")
    graph.put(103, parent=100, name="On call.docx", content="third")
    assert "1 updated" in sync_on_schedule().result
    assert [request.query["token"] for request in graph.requests if "delta" in request.route] == ["0.7.0"]
    assert documents()["103"].version == "third"


def test_an_expired_delta_link_starts_afresh_and_finds_what_was_deleted_meanwhile(graph):
    synced(graph)
    graph.delete(104)
    graph.epoch += 1
    assert not sync_on_schedule().error
    assert set(documents()) == ALL - {"104"}


def test_a_renamed_folder_moves_its_files_and_asks_for_no_review(graph):
    synced(graph)
    reviews.review("wiki/103", "still_current", actor=OPERATOR)
    graph.rename(100, "How to")
    graph.rename(103, "Rota")
    sync_on_schedule()
    assert documents()["102"].url == f"{graph.site}/Shared%20Documents/How%20to/Restart%20the%20queue.docx"
    assert (documents()["103"].path, documents()["103"].changed_since_review) == ("How to/Rota.docx", False)


@pytest.mark.parametrize("meanwhile", ["nothing", "the link expires", "the connection is saved"])
@pytest.mark.parametrize("hashes", [(None, "first"), ("first", None)])
def test_a_file_whose_hash_comes_or_goes_keeps_its_version_until_it_is_edited(graph, hashes, meanwhile):
    graph.put(103, name="On call.docx", content=hashes[0])
    synced(graph)
    reviewed = reviews.review("wiki/103", "still_current", actor=OPERATOR).document

    graph.put(103, name="On call.docx", content=hashes[1])
    if meanwhile == "the link expires":
        graph.epoch += 1
    elif meanwhile == "the connection is saved":
        save_again()
    sync()
    assert documents()["103"].version == reviewed.version

    graph.put(103, name="On call.docx", content=hashes[1] and "second", lastModifiedDateTime="2025-04-01T00:00:00Z")
    sync()
    assert documents()["103"].changed_since_review


def test_a_hash_that_came_late_tells_a_rename_from_an_edit(graph):
    graph.put(103, name="On call.docx", content=None)
    synced(graph)
    version = documents()["103"].version
    graph.put(103, name="On call.docx")
    sync()

    graph.put(103, name="Rota.docx", lastModifiedDateTime="2025-04-01T00:00:00Z")
    sync()
    assert (documents()["103"].title, documents()["103"].version) == ("Rota", version)


def test_a_deleted_folder_takes_its_files(graph):
    synced(graph)
    graph.delete(100)
    sync_on_schedule()
    assert set(documents()) == {"101"}


def test_an_office_link_finds_the_file(graph):
    synced(graph)
    link = (
        f"https://example.sharepoint.com/:w:/r/sites/policies/_layouts/15/Doc.aspx?sourcedoc=%7B{uuid.UUID(int=103)}%7D"
    )
    assert make.stored(f"{link}&file=On%20call.docx&action=default").id == "wiki/103"


def test_a_graph_token_is_renewed_before_it_expires(graph):
    graph.token_lifetime = 60
    synced(graph)
    assert graph.tokens > 1


def test_an_expired_client_secret_says_so(graph):
    connect(graph)
    refusal = {"error": "invalid_client", "error_description": "AADSTS7000222: The keys are expired."}
    graph.trouble = lambda request: (401, refusal, {})
    assert "The client secret has expired" in sync().error


def test_a_library_that_does_not_exist_is_named_beside_those_that_do(graph):
    connect(graph, parts="Polices")
    assert sync().error == "The site has no library 'Polices'. It has: Documents. Nothing was changed."
