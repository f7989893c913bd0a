import httpx
import pytest

from attest.core import outgoing
from tests.notifications.servers import Server


@pytest.fixture
def server(settings):
    settings.PRIVATE_HOSTS = []
    with Server() as server:
        yield server


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "::", "fd00::1", "fe80::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
    ],
)
def test_an_address_that_is_not_public_is_refused(settings, address):
    settings.PRIVATE_HOSTS = []
    with pytest.raises(outgoing.NotPublic, match="ATTEST_PRIVATE_HOSTS"):
        outgoing.check_address(address)


def test_public_addresses_and_listed_names_and_networks_pass_and_no_others(settings):
    settings.PRIVATE_HOSTS = ["Wiki.Example.org", "10.1.0.0/16"]
    for address in ("93.184.215.14", "2606:2800:21f::1", "64:ff9b::5db8:d70e", "10.1.2.3"):
        outgoing.check_address(address)
    outgoing.check_address("10.2.0.1", "wiki.example.org")
    with pytest.raises(outgoing.NotPublic, match=r"git\.example\.org"):
        outgoing.check_address("10.2.0.1", "git.example.org")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_reached_only_once_it_is_allowed(server, settings, host):
    url = server.url.replace("127.0.0.1", host)
    with outgoing.client() as client:
        with pytest.raises(outgoing.NotPublic):
            client.post(url)
        assert not server.requests
        settings.PRIVATE_HOSTS = [host]
        assert client.post(url).status_code == 200


def test_a_name_that_looked_public_is_refused_on_the_address_connected_to(server, monkeypatch):
    monkeypatch.setattr(outgoing, "check_host", lambda host: None)
    with outgoing.client() as client, pytest.raises(outgoing.NotPublic):
        client.post(server.url)
    assert not server.requests


def test_redirects_are_not_followed_and_there_is_a_timeout(server, settings):
    settings.PRIVATE_HOSTS = ["127.0.0.1"]
    server.answers.append((307, {"Location": f"{server.url}/elsewhere"}, ""))
    with outgoing.client() as client:
        assert client.post(server.url).status_code == 307
        assert client.timeout == httpx.Timeout(20)
    assert len(server.requests) == 1
