"""Documents in memory, found by any of their keys. An index knows no policy and no time."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import force_setattr

from scoring.facts import Facts
from scoring.key_map import KeyMap
from scoring.keys import alias_keys, canonical, has_url_chunk, url_key, with_chunks_cut
from scoring.paths import SourcePages, collect_folders
from scoring.urls import NOTION_ID_LENGTHS, NOTION_KEY, has_route, notion_key

NO_PAGES = SourcePages("", ())
# Of more documents than this with one URL, none is told apart by its spelling.
MAX_RIVALS = 8


class Index:
    def __init__(self, documents: Iterable[Facts] = ()) -> None:
        self.documents: dict[str, Facts] = {}
        self.urls = KeyMap()
        self.aliases = KeyMap()
        self.families = KeyMap()
        # What stands before the first `#` in the few keys that hold one. After any other stem, a `#` starts a chunk.
        self._stems_of_keys: set[str] = set()
        self._has_notion_pages = False
        # Only the sources that a request has named, as the paths of all would cost every worker memory.
        self._sources: dict[str, SourcePages] = {}
        # Every name that can be a source's. It is collected once a request has named a source without pages.
        self._folders: set[str] | None = None

        for facts in documents:
            self.put(facts)

    def resolve(self, key: str) -> str | None:
        """Returns the id of the document that a key names. This is the one definition of key look-up.

        A key is an id, else a URL, else an alias, else a Notion page's id. If it is none of them, the chunk after its
        last `#` is cut off and the rest is tried. A URL or an alias that two documents claim finds neither, unless
        they have different forms of the link and the key is in the form of one.
        """
        for cut in with_chunks_cut(key):
            if cut in self.documents:
                return cut
            if has_url_chunk(cut):
                continue  # `canonical` drops the whole fragment, part of which may belong to an id

            claimants = self.claimants_of(cut)
            if len(claimants) == 1:
                return next(iter(claimants))
            if claimants:
                return self._choose_by_form(cut, claimants)
        return None

    def claimants_of(self, key: str) -> Collection[str]:
        """Returns the ids of the documents that have the key as their URL or, if none has, as an alias."""
        spelling = canonical(key)
        claimants = self.urls.of(spelling) or self.aliases.of(spelling)
        if not claimants and (link := notion_key(key)):
            return self.urls.of(link) or self.aliases.of(link)
        return claimants

    def find(self, key: str, source: str | None = None) -> Facts | None:
        if key in self.documents:  # without this shortcut, a request that explains 100 ids is 13% slower
            return self.documents[key]

        document_id = self.resolve(key)
        if source and not document_id:
            document_id = self.pages_of(source).resolve(key)
        return self.documents[document_id] if document_id else None

    def pages_of(self, source: str) -> SourcePages:
        """The first call for a source reads every document. No other thread may change the index meanwhile."""
        if source in self._sources:
            return self._sources[source]

        pages = self.peek_pages(source)
        if pages is not NO_PAGES:
            self._sources[source] = pages
        if not pages.pages and self._folders is None:
            self._folders = collect_folders(self.documents.values())
        return pages

    def peek_pages(self, source: str) -> SourcePages:
        """As `pages_of`, for a thread that holds no lock: it adds nothing to the index."""
        if source in self._sources:
            return self._sources[source]
        if self._folders is not None and source not in self._folders:
            return NO_PAGES
        return SourcePages(source, list(self.documents.values()))

    def resolve_all(self, keys: Sequence[str], source: str | None = None) -> list[str]:
        """Returns the id of what `find` gives for each key, or an empty string.

        It answers plain ids and URLs itself, as calling `resolve` for each makes a request of new URLs 30% slower.
        """
        ids = []
        has_special_cases = self._has_notion_pages or self.urls.contested or self.aliases.contested
        for key in self.without_chunks(keys):
            if key in self.documents:
                ids.append(key)
                continue

            spelling = canonical(key) if "://" in key else key  # spares unknown ids the call (25%)
            document_id = self.urls.unique.get(spelling, "")
            if document_id and "#" not in key:
                ids.append(document_id)
            elif "#" in key or spelling in self.aliases.unique or (has_special_cases and self._is_special(spelling)):
                ids.append(self.resolve(key) or "")
            else:
                ids.append("")
        return self.pages_of(source).complete(keys, ids) if source else ids

    def without_chunks(self, keys: Sequence[str]) -> Sequence[str]:
        """Returns keys that resolve as these do, cut at the first `#` wherever that cannot belong to a key."""
        # Each early return saves 9% of a request of 100 keys: the first for ids and URLs, the second for chunks.
        text = "".join(keys)
        if "#" not in text:
            return keys

        stems = [key.partition("#")[0] for key in keys]
        # `"#/" in text` stops at every slash, which makes a request of URLs with chunks 20% slower.
        if ":" in text and (text.rfind("#/") >= 0 or ("!" in text and "#!/" in text)):
            stems = [key if has_route(key) else stem for key, stem in zip(keys, stems, strict=True)]
        if not self._stems_of_keys or self._stems_of_keys.isdisjoint(stems):
            return stems
        return [key if stem in self._stems_of_keys else stem for key, stem in zip(keys, stems, strict=True)]

    def keys_touched_by(self, changed: Iterable[Facts], forgotten: Iterable[str]) -> set[str]:
        """Returns the ids and URLs that may lead elsewhere, or to other facts, after such a change."""
        touched = set(forgotten)
        for facts in changed:
            touched.add(facts.id)
            # A document that has this URL to itself may be about to lose it.
            holder_ids = self.urls.of(url_key(facts))
            if len(holder_ids) <= MAX_RIVALS:
                touched.update(self.documents[holder_id].url for holder_id in holder_ids)

        present_urls = {self.documents[key].url for key in touched if key in self.documents}
        return touched | present_urls

    def put(self, facts: Facts) -> None:
        """Adds a document, or replaces the one with its id."""
        self.forget(facts.id)
        # One string for each class, not for each document, saves a tenth of a snapshot's memory.
        force_setattr(facts, "doc_class", sys.intern(facts.doc_class))

        self.documents[facts.id] = facts
        for pages in self._sources.values():
            pages.add(facts)
        if self._folders is not None:
            self._folders |= collect_folders([facts])
        if "#" in facts.id:
            self._stems_of_keys.add(facts.id.partition("#")[0])

        for key_map, key in self._list_keys(facts):
            key_map.add(key, facts.id)
            if "#" not in key:
                continue
            if key.startswith(NOTION_KEY):
                self._has_notion_pages = True
            if not has_url_chunk(key):
                self._stems_of_keys.add(key.partition("#")[0])

    def forget(self, document_id: str) -> None:
        facts = self.documents.pop(document_id, None)
        if facts is None:
            return

        for pages in self._sources.values():
            pages.remove(document_id)
        for key_map, key in self._list_keys(facts):
            key_map.remove(key, document_id)

    def _is_special(self, spelling: str) -> bool:
        """Whether `resolve` may find a document for a spelling that none has to itself."""
        if self._has_notion_pages and len(spelling) in NOTION_ID_LENGTHS:
            return True
        return spelling in self.urls.contested or spelling in self.aliases.contested

    def _choose_by_form(self, key: str, claimants: Collection[str]) -> str | None:
        """A register may list one file twice, under two forms of its link. Each then keeps its own."""
        if len(claimants) > MAX_RIVALS:
            return None

        form = canonical(key, by_service=False)
        is_url = canonical(key) in self.urls.contested
        chosen = []
        for document_id in claimants:
            facts = self.documents[document_id]
            links = [facts.url or facts.id] if is_url else facts.aliases
            if any(canonical(link, by_service=False) == form for link in links):
                chosen.append(document_id)
        return chosen[0] if len(chosen) == 1 else None

    def _list_keys(self, facts: Facts) -> Iterator[tuple[KeyMap, str]]:
        """Yields each map in which the document belongs, with its key there."""
        url = url_key(facts)
        if url:
            yield self.urls, url
        if facts.aliases:
            for alias in alias_keys(facts):
                yield self.aliases, alias
        if facts.family:
            yield self.families, facts.family
