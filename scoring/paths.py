"""Finds a source's page by the path or the link under which a loader read its file."""

import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from unicodedata import normalize
from urllib.parse import unquote

from msgspec import Struct

from scoring.facts import Facts
from scoring.key_map import KeyMap
from scoring.keys import with_chunks_cut

# What stands before the file's path within its repository. A branch is taken to have no slash in its name.
REPOSITORY_LINK = re.compile(
    r"""https?://(?:
        [^/]+/(?:api/v[13]/)?repos/[^/]+/[^/]+/contents/
        | raw\.githubusercontent\.com/[^/]+/[^/]+/(?:refs/(?:heads|tags)/)?[^/]+/
        | bitbucket\.org/[^/]+/[^/]+/src/[^/]+/
        | [^?]+?/-/(?:blob|raw)/[^/]+/
        | [^/]+/[^/]+/[^/]+/(?:(?:src|raw)/(?:branch|tag|commit)|blob|raw)/(?:refs/(?:heads|tags)/)?[^/]+/
        | [^?]+/_git/[^?]+\?(?:[^&]*&)*?path=
    )([^?]+?)(?:\?.*|&\w+=.*)?""",
    re.VERBOSE | re.IGNORECASE,
)


class FilePath(Struct, frozen=True, gc=False):
    parts: list[str]
    is_bare_name: bool
    starts_at_repository: bool


def read_paths(key: str) -> Iterator[FilePath]:
    """Yields the key without a chunk as a path, then with each `#` taken for part of a name."""
    cuts = reversed(list(with_chunks_cut(key))) if "#" in key else (key,)
    return map(_read_path, cuts)


def _file_name(path: str) -> str:
    return normalize("NFC", path.rpartition("/")[2])


def collect_folders(documents: Iterable[Facts]) -> set[str]:
    """Returns all that stands before a slash in an id or an alias. A source of any other name has no pages."""
    parents = {key.rpartition("/")[0] for facts in documents for key in (facts.id, *facts.aliases)}
    return {folder for parent in parents for folder in _list_folders(f"{parent}/")}


def _read_path(key: str) -> FilePath:
    text = key
    link = None
    if "://" in key:
        link = REPOSITORY_LINK.fullmatch(key)
        text = unquote(link[1] if link else key.partition("?")[0])

    # macOS gives an accented letter as two characters.
    path = normalize("NFC", text).replace("\\", "/")
    parts = posixpath.normpath(path).strip("/").split("/")
    return FilePath(parts, is_bare_name=link is None and "/" not in path, starts_at_repository=link is not None)


class SourcePages:
    """The pages of one source. Each has the source's name, a slash and its path as its id or as an alias."""

    def __init__(self, source: str, documents: Iterable[Facts]) -> None:
        self.source = source
        self._prefix = f"{source}/"
        self.pages: dict[str, Facts] = {}
        self._paths = KeyMap()
        self._names = KeyMap()
        self._folders = Counter[str]()

        for facts in documents:
            self.add(facts)

    def add(self, facts: Facts) -> None:
        paths = self.paths_of(facts)
        if not paths:
            return

        self.pages[facts.id] = facts
        for path in paths:
            self._paths.add(path, facts.id)
            self._folders.update(_list_folders(path))
        for name in set(map(_file_name, paths)):
            self._names.add(name, facts.id)

    def remove(self, document_id: str) -> None:
        if document_id not in self.pages:
            return

        paths = self.paths_of(self.pages.pop(document_id))
        for path in paths:
            self._paths.remove(path, document_id)
            self._folders.subtract(_list_folders(path))
        for name in set(map(_file_name, paths)):
            self._names.remove(name, document_id)

    def paths_of(self, facts: Facts) -> set[str]:
        keys = [key for key in (facts.id, *facts.aliases) if key.startswith(self._prefix)]
        return {normalize("NFC", key.removeprefix(self._prefix)) for key in keys}

    def complete(self, keys: Sequence[str], ids: Sequence[str]) -> list[str]:
        """Returns the ids, with each that is empty replaced by that of the page that its key names, if any."""
        return [document_id or self.resolve(key) or "" for key, document_id in zip(keys, ids, strict=True)]

    def resolve(self, key: str) -> str | None:
        for path in read_paths(key):
            namesakes = self._names.of(path.parts[-1])
            if not namesakes:
                continue
            if path.is_bare_name:
                return _get_only(namesakes)
            # A wiki's page has a number in place of a path, and any link may end in a number.
            return self._resolve_tail(path) if "." in path.parts[-1] else None
        return None

    def _resolve_tail(self, path: FilePath) -> str | None:
        for start in range(len(path.parts)):
            tail = "/".join(path.parts[start:])
            claimants = self._paths.of(tail)
            if not claimants:
                continue

            page_id = self._prefix + tail if self._prefix + tail in claimants else _get_only(claimants)
            return page_id if page_id and self._may_be_root(path, start, self.pages[page_id]) else None
        return None

    def _may_be_root(self, path: FilePath, start: int, page: Facts) -> bool:
        """Whether what precedes the tail can be the source's own folder. If not, the key names some other file."""
        lead = path.parts[:start]
        if path.starts_at_repository and (roots := self._find_roots_in_repository(page)):
            return "/".join(lead) in roots
        if not lead:
            return True

        # `ops/README.md`, which is no page, lies in the source's folder `ops` and is not the `README.md` above it.
        if any(self._folders.get("/".join(lead[position:])) for position in range(start)):
            return False

        is_shared_name = start == len(path.parts) - 1 and len(self._names.of(path.parts[-1])) > 1
        return not is_shared_name or lead[-1] in self._list_root_names(page)

    def _list_root_names(self, page: Facts) -> set[str]:
        """Returns the names by which the source's folder may go on a disk."""
        folder_names = {root.rpartition("/")[2] for root in self._find_roots_in_repository(page) if root}
        if folder_names:
            return folder_names

        # The source is a whole repository, if it is in one, and a clone is named after that.
        before_paths = [link[0][: link.start(1)] for link in _list_repository_links(page)]
        return {self.source, *(part for text in before_paths for part in unquote(text).split("/"))}

    def _find_roots_in_repository(self, page: Facts) -> set[str]:
        """Returns the source's folder within its repository, as the page's links there give it."""
        roots = set()
        for link in _list_repository_links(page):
            whole = "/" + "/".join(_read_path(link[0]).parts)
            # The shortest is what the page's longest path leaves: one that moved up a folder fits twice.
            leads = [whole.removesuffix(f"/{path}") for path in self.paths_of(page) if whole.endswith(f"/{path}")]
            if leads:
                roots.add(min(leads, key=len).lstrip("/"))
        return roots


def _list_repository_links(page: Facts) -> list[re.Match[str]]:
    return [link for key in (page.url, *page.aliases) if (link := REPOSITORY_LINK.fullmatch(key))]


def _list_folders(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(1, len(parts))]


def _get_only(ids: Collection[str]) -> str | None:
    return next(iter(ids)) if len(ids) == 1 else None
