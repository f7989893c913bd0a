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
    return httpx.Client(timeout=timeout, follow_redirects=False, event_hooks={"request": [_guard]}, **options)


def check_host(host: str) -> list[str]:
    """A name's addresses, refused unless all are allowed. A name that has none fails later, when it is used."""
    try:
        addresses = [str(where[0]) for *_, where in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except (socket.gaierror, UnicodeError):
        return []
    for address in addresses:
        check_address(address, host)
    return addresses


def check_address(address: str, host: str = "") -> None:
    """`settings.PRIVATE_HOSTS` lists the names, addresses and networks that are allowed though not public."""
    ip = _unwrapped(ip_address(address))
    public = ip.is_global and not (ip.is_multicast or ip.is_reserved or getattr(ip, "is_site_local", False))
    if not public and not any(_covers(entry, host, ip) for entry in settings.PRIVATE_HOSTS):
        raise NotPublic(f"{host or address} is not a public address. To allow it, add it to ATTEST_PRIVATE_HOSTS.")


def _guard(request: httpx.Request) -> None:
    """A name can resolve differently the second time, so the connection is checked too, before it is used."""
    check_host(host := request.url.raw_host.decode())

    def trace(step: str, info: dict[str, Any]) -> None:
        nonlocal host
        if step == "connection.connect_tcp.started":
            host = info["host"]  # the proxy's, if there is one
        elif step == "connection.connect_tcp.complete":
            try:
                check_address(info["return_value"].get_extra_info("server_addr")[0], host)
            except NotPublic:
                info["return_value"].close()
                raise

    request.extensions["trace"] = trace


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 address stands for, if it does."""
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


def _covers(entry: str, host: str, ip: IPv4Address | IPv6Address) -> bool:
    try:
        return ip in ip_network(entry, strict=False)
    except ValueError:
        return entry.lower() == host.lower()
