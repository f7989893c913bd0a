"""Clients that speak HTTP by hand, so that they can stop halfway."""

import socket


def send(port, request_line, headers=None, body=b""):
    """Send a request, or the start of one, and return the open socket."""
    lines = [f"{request_line} HTTP/1.1", "Host: attest.example.org"]
    lines += [f"{name}: {value}" for name, value in (headers or {}).items()]

    client = socket.socket()
    # A small window, so that a download that is not read stalls soon.
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 16_384)
    client.settimeout(30)
    client.connect(("127.0.0.1", port))
    client.sendall("\r\n".join([*lines, "", ""]).encode() + body)
    return client


def read_status(client):
    return int(client.recv(12).split()[1])


def read_to_end(client):
    with client, client.makefile("rb") as stream:
        return stream.read()
