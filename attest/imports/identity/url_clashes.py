"""Keeps a page from taking the URL of another source's document, after which that URL would find neither."""

from collections.abc import Sequence

from msgspec.structs import replace

from attest.core import bulk
from attest.documents.models import Document
from attest.documents.state import DocumentState
from attest.imports.records import Record
from attest.imports.summary import Summary
from scoring.keys import canonical


class UrlClashes:
    def __init__(self, records: Sequence[Record], summary: Summary) -> None:
        self.summary = summary
        self.clashes: list[str] = []

        urls = [record.url or record.repository_link for record in records if record.is_page]
        holders = Document.objects.filter(url_key__in=bulk.among([canonical(url) for url in urls if url]))
        of_other_sources = holders.filter(url_key__gt="").exclude(source_records__source__name=summary.source)
        self.holders = dict(of_other_sources.values_list("url_key", "public_id")) if any(urls) else {}

    def avoid(self, new: DocumentState, old_url: str) -> DocumentState:
        """The document with its old URL, if its new one is taken. It keeps that as an alias, which yields."""
        if not self.holders or new.url == old_url:
            return new
        holder = self.holders.get(canonical(new.url), new.id)
        if holder == new.id:
            return new

        self.clashes.append(f"{new.url} finds {holder!r}, not {new.id!r}.")
        aliases = [alias for alias in new.aliases if alias != old_url]
        return replace(new, url=old_url, aliases=(*aliases, new.url))

    def report(self) -> None:
        if self.clashes:
            self.summary.notes.append(
                f"Pages whose URL stays with a document of another source: {len(self.clashes):,}. {self.clashes[0]}"
            )
