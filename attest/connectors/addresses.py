"""The forms that a connection's address can take, and the server that it leads to."""

import re
from dataclasses import dataclass

HOST = r"[a-z0-9][a-z0-9._-]*"
PORT = r"(?::\d{1,5})?"
USER = r"[a-z0-9][\w.-]*@"
PATH = r"(?:/[!-~]*)?"

HTTPS = f"https://{HOST}{PORT}{PATH}"
HTTP_OR_HTTPS = f"https?://{HOST}{PORT}{PATH}"
SSH = f"ssh://{USER}{HOST}{PORT}{PATH}"
SCP_STYLE = rf"{USER}{HOST}:[\w/~.][!-~]*"  # such as git@example.org:docs.git

ORIGIN = re.compile(rf"(?:(?P<scheme>\w+)://)?(?:{USER})?(?P<host>{HOST})(?::(?P<port>\d{{1,5}})(?=/|$))?")
MAX_PORT = 65535


@dataclass(frozen=True)
class Origin:
    """Where a connection's credentials go."""

    scheme: str
    host: str
    port: str


def parse_origin(url: str) -> Origin:
    match = ORIGIN.match(url.lower())
    if match is None:
        raise ValueError("The address names no host.")
    return Origin(scheme=match["scheme"] or "ssh", host=match["host"], port=match["port"] or "")


def is_valid(url: str, pattern: str) -> bool:
    if not re.fullmatch(pattern, url, re.IGNORECASE | re.ASCII):
        return False
    port = parse_origin(url).port
    return not port or int(port) <= MAX_PORT
