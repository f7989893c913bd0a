"""The ways in which real Confluence sites differ from the plain case."""

import pytest

from attest.connectors import actions
from attest.connectors.checking import check_source
from attest.connectors.kinds.confluence_cloud import SCOPES
from attest.core.errors import Refused
from attest.documents.actions import reviews
from attest.history.events import OPERATOR
from attest.history.log import head
from attest.imports.models import Source
from tests import make
from tests.connectors import tenants
from tests.connectors.steps import connect, documents, save_again, sync, sync_on_schedule, synced

ALL = {"101", "102", "103", "104", "105"}


@pytest.fixture
def gateway(cloud):
    with tenants.Gateway(cloud) as server:
        yield server


@pytest.mark.parametrize("typed", ["ENG", "TECH", "TECH, ENG", ""])
def test_a_space_is_named_by_its_first_key_or_by_the_one_in_its_links(cloud, typed):
    cloud.aliases["ENG"] = "TECH"
    synced(cloud, parts=typed)
    assert set(documents()) == ALL
    assert make.stored(f"{cloud.web}/display/TECH/On+call").id == "wiki/103"
    assert check_source(Source.objects.get())


def test_a_space_whose_key_changes_twice_keeps_its_documents_and_their_links(cloud):
    cloud.aliases["ENG"] = "TECH"
    synced(cloud, parts="TECH")
    old = reviews.review("wiki/103", "still_current", actor=OPERATOR).document

    cloud.aliases["ENG"] = "OPS"
    assert check_source(Source.objects.get())
    assert not sync_on_schedule().error

    new = make.stored(old.url)
    assert set(documents()) == ALL
    assert (new.id, new.space, new.reviewed_at, new.changed_since_review) == (old.id, "ENG", old.reviewed_at, False)
    assert "/spaces/OPS/" in new.url

    save_again()
    assert not sync().error
    assert {make.stored(f"{cloud.web}/display/{key}/On+call").id for key in ("ENG", "TECH", "OPS")} == {old.id}


def test_whiteboards_databases_and_embeds_are_part_of_the_path_and_no_documents(cloud):
    cloud.contain(900, "whiteboard", "Plan")
    cloud.contain(901, "database", "Services", parent=900)
    cloud.contain(902, "embed", "Board", parent=901)
    cloud.put(102, parent=902)
    synced(cloud)
    assert (documents()["102"].path, set(documents())) == ("Home/Plan/Services/Board/Restart the queue", ALL)


def test_a_page_without_a_version_comes_in_with_the_rest(cloud):
    cloud.put(102, hides_version=True)
    synced(cloud)
    assert (set(documents()), documents()["102"].version) == (ALL, "")

    reviews.review("wiki/102", "still_current", actor=OPERATOR)
    cloud.pages[102]["hides_version"] = False
    run = sync()
    assert (run.error, documents()["102"].version) == ("", "2")


def test_a_reviewed_page_that_loses_its_version_is_named_and_later_compared(cloud):
    synced(cloud)
    reviews.review("wiki/102", "still_current", actor=OPERATOR)
    cloud.pages[102]["hides_version"] = True
    (problem,) = sync().problems
    assert "no version of “Restart the queue”" in problem
    assert (documents()["102"].version, documents()["102"].changed_since_review) == ("1", False)

    cloud.put(102, hides_version=False, body="<p>Restart it yourself.</p>")
    assert not sync_on_schedule().problems
    assert documents()["102"].changed_since_review


def test_a_connection_moves_to_a_scoped_token_and_keeps_its_documents_and_links(cloud, gateway):
    cloud.contain(900, "whiteboard", "Plan")
    cloud.put(102, parent=900, owner="eve")
    synced(cloud)
    before = documents()
    cloud.scopes = SCOPES
    assert "one with scopes works only at the address https://api.atlassian.com/" in sync().error

    settings = gateway.settings.copy()
    moved = {"name": "wiki", "kind": settings.pop("kind"), "settings": settings}
    with pytest.raises(Refused, match="another server"):
        actions.change(actions.ConnectionDetails(**moved), actor=OPERATOR)
    actions.change(actions.ConnectionDetails(**moved, secret=tenants.SECRET), actor=OPERATOR)

    assert check_source(Source.objects.get())
    assert (sync().error, documents()) == ("", before)


def test_another_site_behind_the_gateway_counts_as_another_server(gateway):
    connect(gateway)
    save_again()
    settings = {"url": f"{gateway.origin}/ex/confluence/another-site", "user": "bot@example.org"}
    with pytest.raises(Refused, match="another server"):
        actions.change(
            actions.ConnectionDetails(name="wiki", kind="confluence_cloud", settings=settings), actor=OPERATOR
        )


def test_a_token_that_lacks_a_scope_is_told_from_one_that_has_expired(cloud, gateway):
    cloud.scopes = set(SCOPES) - {"read:page:confluence"}
    connect(gateway)
    assert "lacks a scope" in sync().error
    with pytest.raises(Refused, match="read:page:confluence"):
        check_source(Source.objects.get())


def test_no_document_gets_a_link_to_the_gateway(cloud, gateway):
    cloud.scopes, cloud.web = SCOPES, ""
    connect(gateway)
    assert "did not name the site" in sync().error


@pytest.mark.parametrize("answer", [(401, {}, {}), (403, {}, {}), (200, {"type": "anonymous"}, {})])
def test_an_expired_token_says_so_and_removes_nothing(confluence, answer):
    synced(confluence)
    confluence.trouble = lambda request: answer
    assert "may have expired" in sync().error
    assert set(documents()) == ALL


def test_data_center_is_scanned_from_its_upgrade_on_and_keeps_its_documents(data_center):
    def list_offset_requests():
        return [request.query for request in data_center.requests if request.route.endswith("/content")]

    data_center.has_scan = False
    connect(data_center)
    assert (sync().error, set(documents())) == ("", ALL)
    assert {query["spaceKey"] for query in list_offset_requests()} == {"ENG", "HR"}
    before = documents(), head()

    data_center.has_scan = True
    data_center.requests.clear()
    assert not sync().error
    assert (documents(), head()) == before
    assert not list_offset_requests()
