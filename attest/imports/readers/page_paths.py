"""What follows from a page's path: whether it is Markdown, its name, and where it is published."""

import re
from urllib.parse import quote

MARKDOWN_SUFFIX = re.compile(r"\.(?:md|markdown|mdx)(?:\.erb)?$", re.IGNORECASE)
INDEX_PAGE = re.compile(r"(^|/)_?index$")


def is_markdown(path: str) -> bool:
    return MARKDOWN_SUFFIX.search(path) is not None


def remove_suffixes(path: str) -> str:
    """Reduce “manual/vpn.html.md.erb” to “manual/vpn”."""
    return MARKDOWN_SUFFIX.sub("", path).removesuffix(".html")


def list_page_urls(path: str, base_url: str) -> list[str]:
    """Return the URL at which a page is likeliest to be published, then those that other site generators give it."""
    stem = remove_suffixes(path)
    clean_path = INDEX_PAGE.sub(r"\1", stem)
    html_path = f"{stem}.html"

    if "/blob/" in base_url:  # A Git host shows the file itself.
        likeliest = path
    elif ".html." in path.lower():
        likeliest = html_path
    else:
        likeliest = clean_path

    url_paths = dict.fromkeys([likeliest, clean_path, html_path, path])
    return [f"{base_url.rstrip('/')}/{quote(url_path)}" for url_path in url_paths]
