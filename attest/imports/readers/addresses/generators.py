"""The addresses that site generators make of a page's path."""

import posixpath
import re
from collections.abc import Callable

from msgspec import Struct

from attest.imports.readers.pages.paths import FOLDER_PAGE_NAMES, remove_suffixes

INDEX_PAGE = re.compile(r"(^|/)_?index$")
# Middleman names the built file in the source's name. Sphinx and Antora build `.html` unless told otherwise.
BUILT_AS_HTML = re.compile(r"\.html\.|\.(?:rst|adoc|asciidoc)$", re.IGNORECASE)
# Docusaurus leaves what looks like a date or a version: “2024-05-outage”, “7.0-notes”.
NUMBER_PREFIX = re.compile(r"(?<![^/])(?!\d+[-_.]\d)\d+ *[-_.]+ *(?=[^-_./ ])")
LANGUAGES = (
    "ar|bg|bn|ca|cs|cy|da|de|el|en|es|et|eu|fa|fi|fr|ga|gl|he|hi|hr|hu|id|is|it|ja|ko|lt|lv|ms|nb|nl|nn|no|pl|pt|ro|ru|"
    "sk|sl|sr|sv|sw|ta|th|tr|uk|ur|vi|zh"
)
LANGUAGE_SUFFIX = re.compile(rf"(?P<name>.+)\.(?P<language>(?:{LANGUAGES})(?:[-_][A-Za-z]{{2,4}})?)")
# Hugo's default, which gets no folder of its own.
DEFAULT_LANGUAGE = "en"


class PagePath(Struct, frozen=True):
    """“it/keys.de.md” has the folder “it”, the name “keys” and the language “de”."""

    folder: str
    name: str
    language: str

    @property
    def root(self) -> str:
        """Where the pages of its language are published."""
        return "" if self.language == DEFAULT_LANGUAGE else self.language

    @property
    def published_folder(self) -> str:
        return posixpath.join(self.root, self.folder).rstrip("/")

    @property
    def stands_for_folder(self) -> bool:
        return self.name.lower() in FOLDER_PAGE_NAMES


def split_path(path: str) -> PagePath:
    folder, _, name = remove_suffixes(path).rpartition("/")
    translation = LANGUAGE_SUFFIX.fullmatch(name)
    if translation:
        return PagePath(folder, translation["name"], translation["language"])
    return PagePath(folder, name, language="")


def list_plain_paths(path: str, shows_files: bool) -> list[str]:
    """The path at which a page is likeliest to be published, then the same with other endings."""
    stem = remove_suffixes(path)
    clean_path = INDEX_PAGE.sub(r"\1", stem)
    html_path = f"{stem}.html"

    if shows_files:
        likeliest = path
    elif BUILT_AS_HTML.search(path):
        likeliest = html_path
    else:
        likeliest = clean_path
    return list(dict.fromkeys([likeliest, clean_path, html_path, path]))


def guess_paths(page: PagePath, names: list[str]) -> dict[str, int]:
    """Where one generator or another would publish the page, each path with its count of assumptions.

    `names` are those that the page gives itself in place of its file's.
    """
    guesses = {}
    roots = [page.root, page.language] if page.root != page.language else [page.root]
    for root_cost, root in enumerate(roots):
        folder = f"{root}/{page.folder}".strip("/")
        if folder:
            folder += "/"
        for name in names:
            guesses[folder + name] = root_cost
        if page.stands_for_folder:
            guesses[folder] = root_cost
            continue

        guesses[folder + page.name] = root_cost
        if page.name.lower() == page.folder.rpartition("/")[2].lower():  # Docusaurus
            guesses[folder] = root_cost + 1

    rewrites: list[Callable[[str], str]] = [_remove_number_prefixes, _slugify_as_hugo]
    for rewrite in rewrites:
        for path, cost in list(guesses.items()):
            guesses.setdefault(rewrite(path), cost + 1)
    return guesses


def _remove_number_prefixes(path: str) -> str:
    return NUMBER_PREFIX.sub("", path)


def _slugify_as_hugo(path: str) -> str:
    return path.lower().replace(" ", "-")
