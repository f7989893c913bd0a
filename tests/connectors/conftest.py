from types import SimpleNamespace

import pytest

from attest.connectors import http
from attest.connectors.kinds import sharepoint
from tests import make
from tests.connectors import tenants


@pytest.fixture(autouse=True)
def loopback_allowed(settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that a connector would have made."""
    asked = []
    monkeypatch.setattr(http, "time", SimpleNamespace(sleep=asked.append))
    return asked


@pytest.fixture
def admin(db):
    return make.signed_in(make.admin())


@pytest.fixture
def cloud(db):
    with tenants.Cloud() as tenant:
        yield tenant


@pytest.fixture
def data_center(db):
    with tenants.DataCenter() as tenant:
        yield tenant


@pytest.fixture
def graph(db, monkeypatch):
    with tenants.Graph() as tenant:
        monkeypatch.setattr(sharepoint, "LOGIN", tenant.origin)
        monkeypatch.setattr(sharepoint, "GRAPH", tenant.origin)
        yield tenant


@pytest.fixture(params=["cloud", "data_center"])
def confluence(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["cloud", "data_center", "graph"])
def tenant(request):
    return request.getfixturevalue(request.param)
