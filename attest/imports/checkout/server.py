"""Fetches the register from the server at ATTEST_URL."""

import os
from contextlib import suppress
from typing import Any

import httpx
import msgspec
from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.checkout.register import Register, RegisterRow, parse_rows
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.tables.json_lines import build_table
from scoring.connection import read_problem

PAGE_SIZE = 2000
TIMEOUT_SECONDS = 60
# A higher number would wrap around, and the token would go to another port.
MAX_PORT = 65_535


class DocumentPage(Struct, frozen=True):
    documents: list[dict[str, Any]]
    next: str | None


def fetch_register() -> Register:
    url = _get_url()
    headers = {"Authorization": f"Bearer {_get_token()}"}

    rows: list[RegisterRow] = []
    after = ""
    # Not `core.outgoing`: that needs Django, and refuses the private address that one's own server often has.
    with httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS) as client:
        while True:
            page = _fetch_page(client, url, after)
            if page.documents:
                table = build_table(f"The answer of {url}", page.documents, first_line=len(rows) + 1)
                rows.extend(parse_rows(table, ReadOptions()))
            if not page.next:
                return Register(f"Attest at {url}", rows, is_from_server=True)
            if page.next == after:
                raise Refused(f"{url} sends the same documents again. A proxy may be dropping the query string.")
            after = page.next


def _get_url() -> str:
    url = os.environ.get("ATTEST_URL", "").strip().rstrip("/").removesuffix("/api/v1")
    if not url:
        raise Refused("Set ATTEST_URL and ATTEST_TOKEN to ask the server, or give an exported --register.")

    with suppress(httpx.InvalidURL, UnicodeError):
        parts = httpx.URL(url)
        has_server = parts.scheme in ("http", "https") and parts.host and (parts.port or 0) <= MAX_PORT
        # A password in the address would take the token's place, and be shown in messages.
        if has_server and not (parts.userinfo or parts.query):
            return url
    raise Refused("ATTEST_URL must look like https://attest.example.org.")


def _get_token() -> str:
    token = os.environ.get("ATTEST_TOKEN", "").strip()
    if not (token and token.isascii() and token.isprintable()):
        raise Refused("Set ATTEST_TOKEN to a token with the scope documents:read, or give an exported --register.")
    return token


def _fetch_page(client: httpx.Client, url: str, after: str) -> DocumentPage:
    try:
        response = client.get(f"{url}/api/v1/documents", params={"limit": PAGE_SIZE, "after": after})
    except (httpx.HTTPError, UnicodeError) as error:
        raise Refused(f"Attest at {url} cannot be reached: {str(error) or type(error).__name__}") from None

    if response.is_success:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(response.content, type=DocumentPage)
    raise Refused(_explain_answer(url, response))


def _explain_answer(url: str, response: httpx.Response) -> str:
    status = response.status_code
    if response.has_redirect_location:
        target = response.headers["Location"].partition("?")[0][:200]
        return (
            f"{url} redirects to {target!r}, and the token is sent to no other address. "
            "Set ATTEST_URL to the one at which Attest itself answers."
        )

    detail = _read_detail(response)
    if detail and status == 401:
        return f"Attest at {url} does not accept ATTEST_TOKEN. It may be mistyped, revoked or from another server."
    if detail and status == 403:
        return f"Attest at {url} refused ATTEST_TOKEN. {detail}"
    if detail:
        return f"Attest at {url} answered with HTTP {status}. {detail}"
    if response.is_server_error:
        return f"{url} answered with HTTP {status}. Attest may be down."
    return f"The answer of {url} (HTTP {status}) is not Attest's. Check ATTEST_URL, and any proxy in front of it."


def _read_detail(response: httpx.Response) -> str:
    """Return the reason that Attest gave. Any other error page may come from a proxy."""
    problem = read_problem(response.headers.get("Content-Type", ""), response.content)
    return " ".join(problem.detail.split())[:300] if problem else ""
