"""The addresses that one page claims, by its path and by its keys."""

import posixpath
import re
from enum import IntEnum

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.readers.addresses.generators import guess_paths, list_plain_paths, split_path
from attest.imports.readers.addresses.site import Site, quote_path
from attest.imports.readers.config import Config
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.page import Page
from attest.imports.records import Problem

# The keys that give each field, as `normalize_name` spells them.
ADDRESS_KEYS = {
    "url": ("permalink", "url", "slug"),
    "aliases": ("aliases", "redirectfrom"),
    "id": ("id",),
}
JEKYLL_PLACEHOLDER = re.compile(r":(path|basename|output_ext)\b")
PLAIN_NAME = re.compile(r"\w[\w .-]{0,199}")


def states_address(name: str, config: Config) -> bool:
    field = config.find_field(name)
    return field in ADDRESS_KEYS if field else any(name in names for names in ADDRESS_KEYS.values())


class Rank(IntEnum):
    """Of two claims to one address, the lower wins."""

    PATH_URL = 0  # of a page that states no other
    STATED_URL = 1
    PATH_ALIAS = 2
    REDIRECT = 3
    VACATED_PATH = 4  # of a page that states another URL
    GUESS = 5  # and one more for each assumption


class Claim(Struct, frozen=True, gc=False):
    address: str
    rank: int
    key: Key | None = None  # the one that states it, unless it is a guess


def list_key_names(config: Config) -> dict[str, list[str]]:
    """For each field, the keys that `attest.toml` maps to it, then the usual ones that it does not map elsewhere."""
    return {field: config.list_keys(field, usual_names) for field, usual_names in ADDRESS_KEYS.items()}


class PageClaims:
    """In `claims`, the first that no other page wins is the page's URL."""

    def __init__(self, page: Page, site: Site, key_names: dict[str, list[str]]) -> None:
        self.page = page
        self.site = site
        self.key_names = key_names
        self.path = split_path(page.path)
        self.plain_paths = list_plain_paths(page.path, site.shows_files)
        self.claims: list[Claim] = []
        self.unusable: list[Problem] = []

        if site.shows_files:
            self._claim_plain_paths()
            return

        self._claim_stated_url()
        self._claim_plain_paths()
        self._claim_redirects()
        self._claim_guesses()

    def _claim_stated_url(self) -> None:
        for name, key in self._find_keys("url"):
            if self.claims or not isinstance(key.value, str):
                continue
            if name != "slug":
                text = JEKYLL_PLACEHOLDER.sub(self._fill_placeholder, key.value)
                self._claim(text, key, Rank.STATED_URL, folder=self.path.root)
            elif self.path.name != "_index":  # Hugo gives a section no slug.
                self._claim(key.value, key, Rank.STATED_URL, self._find_folder_of_slug(), self.path.root)

    def _fill_placeholder(self, match: re.Match[str]) -> str:
        return {"path": self.path.folder or ".", "basename": self.path.name, "output_ext": ".html"}[match[1]]

    def _find_folder_of_slug(self) -> str:
        """To Hugo, an `index.md` is named by its folder, so that is the name which a slug replaces."""
        is_bundle = self.path.name == "index" and self.page.path.endswith(".md")
        return self._find_parent() if is_bundle else self.path.published_folder

    def _find_parent(self) -> str:
        """The folder above the page, on the site."""
        if self.path.stands_for_folder and self.path.folder:
            return posixpath.dirname(self.path.published_folder)
        return self.path.published_folder

    def _claim_plain_paths(self) -> None:
        has_stated_url = bool(self.claims)
        for position, path in enumerate(self.plain_paths):
            rank = Rank.PATH_ALIAS if position else Rank.PATH_URL
            self.claims.append(Claim(quote_path(path), Rank.VACATED_PATH if has_stated_url else rank))

    def _claim_redirects(self) -> None:
        for name, key in self._find_keys("aliases"):
            for text in (key.value,) if isinstance(key.value, str) else key.value:
                if name != "aliases":
                    self._claim(text, key, Rank.REDIRECT)
                elif "/" in text:
                    self._claim(text, key, Rank.REDIRECT, self._find_parent(), self.path.root)
                elif PLAIN_NAME.fullmatch(text):
                    # To Hugo it is a path. To others it is a second title, or the short name of a command.
                    self.claims.append(Claim(quote_path(posixpath.join(self._find_parent(), text)), Rank.GUESS + 1))

    def _claim_guesses(self) -> None:
        keys = [key for _, key in self._find_keys("id")]
        keys += [key for name, key in self._find_keys("url") if name == "slug"]
        names = [key.value for key in keys if isinstance(key.value, str) and PLAIN_NAME.fullmatch(key.value)]
        for path, assumptions in guess_paths(self.path, names).items():
            if path not in self.plain_paths:
                self.claims.append(Claim(quote_path(path), Rank.GUESS + assumptions))

    def _claim(self, text: str, key: Key, rank: Rank, folder: str = "", root: str = "") -> None:
        try:
            self.claims.append(Claim(self.site.parse_address(text, folder, root), rank, key))
        except Refused as error:
            self.unusable.append(Problem(str(error), self.page.path, key.line, key.name, text[:200]))

    def _find_keys(self, field: str) -> list[tuple[str, Key]]:
        return [(name, self.page.all_keys[name]) for name in self.key_names[field] if name in self.page.all_keys]
