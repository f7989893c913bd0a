"""The one way to make an outgoing HTTP request: with a timeout, without redirects, and to public addresses only."""

import logging
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx
from django.conf import settings

from attest.core.errors import Refused

NAT64 = ip_network("64:ff9b::/96")

# httpx logs each URL, and a chat webhook's URL is its password.
logging.getLogger("httpx").setLevel(logging.WARNING)


class NotPublic(Refused):
    pass


def client(*, timeout: float = 20, **options: Any) -> httpx.Client:
    """Takes httpx's options. A request raises `NotPublic` before anything is sent, or one of httpx's errors."""
    return httpx.Client(timeout=timeout, follow_redirects=False, event_hooks={"request": [_check_request]}, **options)


def check_host(host: str) -> list[str]:
    """Returns a name's addresses, or refuses unless all are allowed. A name with none fails later, when it is used."""
    try:
        results = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (socket.gaierror, UnicodeError):
        return []

    addresses = [str(socket_address[0]) for *_, socket_address in results]
    for address in addresses:
        check_address(address, host)
    return addresses


def check_address(address: str, host: str = "") -> None:
    """Refuses an address that is not public, unless `settings.PRIVATE_HOSTS` lists it, its network or its name."""
    ip = _unwrap_ipv4(ip_address(address))
    if _is_public(ip):
        return
    if not any(_matches(entry, host, ip) for entry in settings.PRIVATE_HOSTS):
        raise NotPublic(f"{host or address} is not a public address. To allow it, add it to ATTEST_PRIVATE_HOSTS.")


def _check_request(request: httpx.Request) -> None:
    """A name can resolve differently the second time, so the connection is checked too, before it is used."""
    host = request.url.raw_host.decode()
    check_host(host)

    def check_connection(step: str, info: dict[str, Any]) -> None:
        nonlocal host
        if step == "connection.connect_tcp.started":
            host = info["host"]  # the proxy's, if there is one
        elif step == "connection.connect_tcp.complete":
            stream = info["return_value"]
            try:
                check_address(stream.get_extra_info("server_addr")[0], host)
            except NotPublic:
                stream.close()
                raise

    request.extensions["trace"] = check_connection


def _unwrap_ipv4(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """Returns the IPv4 address that an IPv6 address stands for, or else the address itself."""
    if isinstance(ip, IPv4Address):
        return ip
    if ip in NAT64:
        return IPv4Address(ip.packed[-4:])
    return ip.ipv4_mapped or ip.sixtofour or ip


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv6Address) and ip.is_site_local:
        return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def _matches(entry: str, host: str, ip: IPv4Address | IPv6Address) -> bool:
    """An entry of `settings.PRIVATE_HOSTS` is an address, a network or a name."""
    try:
        return ip in ip_network(entry, strict=False)
    except ValueError:
        return entry.lower() == host.lower()
