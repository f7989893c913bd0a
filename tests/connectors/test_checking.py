import threading

import pytest

from attest.connectors import checking
from attest.connectors.checking import check_source
from attest.core.errors import Refused
from attest.history.log import head
from attest.imports.models import Source, SourceRun, SyncState
from tests import make
from tests.connectors.steps import connect, documents


def check():
    return check_source(Source.objects.get())


def test_a_check_makes_few_requests_and_changes_nothing_even_beside_a_run(tenant):
    tenant.page_size = 50
    connect(tenant)
    Source.objects.update(lease="another", leased_until=make.ago(-1))
    before = list(Source.objects.values()), head()

    assert check() is True
    assert len(tenant.requests) <= 3
    assert (list(Source.objects.values()), head()) == before
    assert not (documents() or SourceRun.objects.exists() or SyncState.objects.exists())


@pytest.mark.parametrize(
    ("given", "words"), [({"secret": "a-wrong-secret"}, "Check the credentials"), ({"parts": "Typo"}, "'Typo'")]
)
def test_a_wrong_setting_is_named(tenant, given, words):
    connect(tenant, **given)
    with pytest.raises(Refused, match=words):
        check()


def test_an_account_that_sees_no_page_fails_as_its_sync_would(confluence):
    connect(confluence, parts="HR")
    with pytest.raises(Refused, match="sees no pages"):
        check()


@pytest.mark.parametrize("status", [429, 503, None])
def test_it_neither_waits_nor_tries_again(tenant, waits, status):
    connect(tenant)
    tenant.trouble = lambda request: (status, {}, {"Retry-After": "5"})
    with pytest.raises(Refused, match=r"work later|stopped answering"):
        check()
    assert (len(tenant.requests), waits) == (1, [])


def test_a_server_that_hangs_is_given_up(cloud, monkeypatch):
    monkeypatch.setattr(checking, "TIME_LIMIT_SECONDS", 0.1)
    connect(cloud)
    released = threading.Event()
    cloud.trouble = lambda request: released.wait(30) and (None, {}, {})
    with pytest.raises(Refused, match=r"127\.0\.0\.1 took more than"):
        check()
    released.set()


def test_a_host_that_is_no_longer_allowed_is_not_contacted(tenant, settings):
    connect(tenant)
    settings.PRIVATE_HOSTS = []
    with pytest.raises(Refused, match="ATTEST_PRIVATE_HOSTS"):
        check()
    assert not tenant.requests
