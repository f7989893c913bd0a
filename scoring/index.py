"""Documents in memory, found by any of their keys. An index knows no policy and no time."""

import sys
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import force_setattr

from scoring.facts import Facts
from scoring.keys import alias_keys, canonical, has_url_fragment, url_key, with_chunks_cut


class KeyMap:
    """The documents that claim each key. Nearly every key has one, so only a contested key pays for a set."""

    def __init__(self) -> None:
        self.unique: dict[str, str] = {}
        self.contested: dict[str, set[str]] = {}

    def of(self, key: str) -> Collection[str]:
        """Returns the ids of the documents that claim the key."""
        if key in self.unique:
            return (self.unique[key],)
        return self.contested.get(key, ())

    def add(self, key: str, document_id: str) -> None:
        if key in self.contested:
            self.contested[key].add(document_id)
        elif key in self.unique:
            self.contested[key] = {self.unique.pop(key), document_id}
        else:
            self.unique[key] = document_id

    def remove(self, key: str, document_id: str) -> None:
        if key in self.unique:
            del self.unique[key]
            return

        claimants = self.contested[key]
        claimants.remove(document_id)
        if len(claimants) == 1:
            del self.contested[key]
            self.unique[key] = claimants.pop()


class Index:
    def __init__(self, documents: Iterable[Facts] = ()) -> None:
        self.documents: dict[str, Facts] = {}
        self.urls = KeyMap()
        self.aliases = KeyMap()
        self.families = KeyMap()
        # What stands before the first `#` in the few keys that hold one. After any other stem, a `#` starts a chunk.
        self._stems_of_keys: set[str] = set()

        for facts in documents:
            self.put(facts)

    def resolve(self, key: str) -> str | None:
        """Returns the id of the document that a key names. This is the one definition of key look-up.

        A key is an id, else a URL, else an alias. If it is none of them, the chunk after its last `#` is cut off and
        the rest is tried. A URL or an alias that two documents claim finds neither.
        """
        for cut in with_chunks_cut(key):
            if cut in self.documents:
                return cut
            if has_url_fragment(cut):
                continue  # `canonical` drops the whole fragment, part of which may belong to an id

            spelling = canonical(cut)
            claimants = self.urls.of(spelling) or self.aliases.of(spelling)
            if len(claimants) == 1:
                return next(iter(claimants))
            if claimants:
                return None
        return None

    def find(self, key: str) -> Facts | None:
        if key in self.documents:  # without this shortcut, a request that explains 100 ids is 13% slower
            return self.documents[key]

        document_id = self.resolve(key)
        return self.documents[document_id] if document_id else None

    def resolve_all(self, keys: Sequence[str]) -> list[str]:
        """Returns what `resolve` does for each key, with an empty string in place of None.

        It answers plain ids and URLs itself, as calling `resolve` for each makes a request of new URLs 30% slower.
        """
        ids = []
        for key in self.without_chunks(keys):
            if key in self.documents:
                ids.append(key)
                continue

            spelling = canonical(key)
            if "#" in key or spelling in self.aliases.unique:
                ids.append(self.resolve(key) or "")
            else:
                ids.append(self.urls.unique.get(spelling, ""))
        return ids

    def without_chunks(self, keys: Sequence[str]) -> Sequence[str]:
        """Returns keys that resolve as these do, cut at the first `#` wherever that cannot belong to a key."""
        # Each early return saves 9% of a request of 100 keys: the first for ids and URLs, the second for chunks.
        if "#" not in "".join(keys):
            return keys

        stems = [key.partition("#")[0] for key in keys]
        if not self._stems_of_keys or self._stems_of_keys.isdisjoint(stems):
            return stems
        return [key if stem in self._stems_of_keys else stem for key, stem in zip(keys, stems, strict=True)]

    def keys_touched_by(self, changed: Iterable[Facts], forgotten: Iterable[str]) -> set[str]:
        """Returns the ids and URLs that may lead elsewhere, or to other facts, after such a change."""
        touched = set(forgotten)
        for facts in changed:
            touched.add(facts.id)
            # A document that has this URL to itself may be about to lose it.
            holder_id = self.urls.unique.get(url_key(facts))
            if holder_id:
                touched.add(self.documents[holder_id].url)

        present_urls = {self.documents[key].url for key in touched if key in self.documents}
        return touched | present_urls

    def put(self, facts: Facts) -> None:
        """Adds a document, or replaces the one with its id."""
        self.forget(facts.id)
        # One string for each class, not for each document, saves a tenth of a snapshot's memory.
        force_setattr(facts, "doc_class", sys.intern(facts.doc_class))

        self.documents[facts.id] = facts
        if "#" in facts.id:
            self._stems_of_keys.add(facts.id.partition("#")[0])

        for key_map, key in self._list_keys(facts):
            key_map.add(key, facts.id)
            if "#" in key and not has_url_fragment(key):
                self._stems_of_keys.add(key.partition("#")[0])

    def forget(self, document_id: str) -> None:
        facts = self.documents.pop(document_id, None)
        if facts is None:
            return

        for key_map, key in self._list_keys(facts):
            key_map.remove(key, document_id)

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
