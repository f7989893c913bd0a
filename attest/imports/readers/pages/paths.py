"""What follows from a page's path: its language, and its name."""

import re

PAGE_SUFFIX = re.compile(
    r"\.(?:(?P<markdown>md|markdown|mdx)|(?P<rst>rst)|(?P<asciidoc>adoc|asciidoc))(?:\.erb)?$", re.IGNORECASE
)
# A page with one of these names stands for its folder.
FOLDER_PAGE_NAMES = ("index", "_index", "readme")


def is_page(path: str) -> bool:
    return PAGE_SUFFIX.search(path) is not None


def find_language(path: str) -> str:
    match = PAGE_SUFFIX.search(path)
    return match.lastgroup if match and match.lastgroup else "markdown"


def remove_suffixes(path: str) -> str:
    """Reduce “manual/vpn.html.md.erb” to “manual/vpn”."""
    return PAGE_SUFFIX.sub("", path).removesuffix(".html")
