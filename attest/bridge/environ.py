"""Describes an RSGI request in WSGI's terms."""

from io import BytesIO
from wsgiref.types import WSGIEnvironment

from granian.rsgi import Scope


def build_environ(scope: Scope) -> WSGIEnvironment:
    """Return the environ of the request, with an empty body."""
    server_name, server_port = _split_address(scope.server)
    client_address, _ = _split_address(scope.client)
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": _to_latin_1(scope.path),
        "QUERY_STRING": _to_latin_1(scope.query_string),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": client_address,
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": BytesIO(),
    }

    for name, value in scope.headers.items():
        # In an environ, X_Forwarded_For would pass for the proxy's X-Forwarded-For.
        if "_" in name:
            continue
        key = _environ_key(name)
        if key in environ:
            separator = "; " if name == "cookie" else ","
            environ[key] += separator + value
        else:
            environ[key] = value

    # HTTP/2 names the host outside the headers.
    if scope.authority:
        environ.setdefault("HTTP_HOST", scope.authority)
    return environ


def _environ_key(header: str) -> str:
    key = header.upper().replace("-", "_")
    if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
        return key
    return f"HTTP_{key}"


def _split_address(address: str) -> tuple[str, str]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), port


def _to_latin_1(text: str) -> str:
    """WSGI holds a URL's bytes as Latin-1 text."""
    return text.encode().decode("latin-1")
