"""The spellings under which one document may be asked for."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from msgspec import Struct

from scoring.facts import Facts

MAX_KEY_LENGTH = 2048
MAX_CUTS = 8

ORIGIN = re.compile(r"https?://(?:[^/@]*@)?([^/]+?)(?::80|:443)?", re.IGNORECASE)
TRACKING = ("utm_", "UTM_", "gclid=", "fbclid=", "msclkid=", "mc_cid=", "mc_eid=", "_ga=", "_gl=", "atlOrigin=")
CONFLUENCE = re.compile(r"/spaces/[^/]+/pages/(?:edit-v2/)?(\d+)(?:[/?]|$)|/viewpage\.action\?(?:.*&)?pageId=(\d+)")
SHAREPOINT = re.compile(r"[?&]sourcedoc=\{?([0-9a-f-]{36})", re.IGNORECASE)
GOOGLE = re.compile(r"/d/(?:e/)?([\w-]{10,})|[?&]id=([\w-]{10,})")
NOTION = re.compile(r"([0-9a-f]{32})(?:[?&]|$)")


class Origin(Struct, frozen=True):
    """A scheme and host in their one spelling. Google and Notion have one id for a document across many hosts."""

    url: str
    is_google: bool
    is_notion: bool


def canonical(key: str) -> str:
    """Returns one spelling for all forms of a URL. Any other key comes back as it is."""
    if "://" not in key:
        return key

    url = key.partition("#")[0]
    address, _, query = url.partition("?")
    path_start = address.find("/", 8)  # past the scheme
    if path_start < 0:
        path_start = len(address)

    origin = _parse_origin(address[:path_start])
    if origin is None:
        return key

    path = address[path_start:].rstrip("/")
    if query:
        # Filtering into a list, sorting and joining makes a request of 100 new URLs with a query 7% slower.
        separator = "?"
        parameters = sorted(query.split("&")) if "&" in query else (query,)
        for parameter in parameters:
            if parameter and not parameter.startswith(TRACKING):
                path = f"{path}{separator}{parameter}"
                separator = "&"

    # Without the cheap test ahead of each step, a request of 100 new URLs is 20% slower.
    if "%" in path:
        path = unquote(path, errors="backslashreplace").replace("\0", "%00")
    if "/pages/" in path and (match := CONFLUENCE.search(path)):
        return f"{origin.url}#page={match[1] or match[2]}"
    if "/_layouts/" in path and (match := SHAREPOINT.search(path)):
        return f"{origin.url}#file={match[1].lower()}"
    if origin.is_google and (match := GOOGLE.search(path)):
        return f"https://docs.google.com#{match[1] or match[2]}"
    if origin.is_notion and (match := NOTION.search(path.replace("-", ""))):
        return f"https://notion.so#{match[1]}"
    return origin.url + path


@lru_cache(maxsize=1024)  # without it, a request of 100 new URLs is 70% slower
def _parse_origin(text: str) -> Origin | None:
    match = ORIGIN.fullmatch(text)
    if match is None:
        return None

    host = match[1].lower()
    return Origin(
        url=f"https://{host}",
        is_google=host in ("docs.google.com", "drive.google.com"),
        is_notion=f".{host}".endswith((".notion.so", ".notion.site")),
    )


def has_url_fragment(key: str) -> bool:
    """Whether the key is a URL with a `#`. In any other key, `canonical` leaves a `#` alone."""
    return "#" in key and canonical(key) != key


def with_chunks_cut(key: str) -> Iterator[str]:
    """Yields the key, then what is left each time that it is cut at its last `#`."""
    parts = key.split("#", MAX_CUTS)
    while parts:
        cut = "#".join(parts)
        if cut:
            yield cut
        parts.pop()


def url_key(facts: Facts) -> str:
    """Returns the canonical URL, or an empty string. An id that is itself a URL serves where there is no other."""
    url = facts.url or facts.id
    key = canonical(url)
    if key == facts.id and not key.startswith("https://"):
        return ""

    # Most URLs are canonical as given, and an index then holds one string for both.
    return url if key == url else key


def alias_keys(facts: Facts) -> set[str]:
    return {canonical(alias) for alias in facts.aliases if alias}


def shared_keys(facts: Facts) -> set[str]:
    """Returns all that leads to a document apart from its id: its canonical URL and aliases, and its family."""
    keys = {url_key(facts), facts.family, *alias_keys(facts)}
    keys.discard("")
    return keys
