"""Recognises a source whose pages are now read from a folder above or below the one before."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from posixpath import basename
from typing import NamedTuple

from attest.imports import source_records
from attest.imports.records import Record

MAX_NAMESAKES = 50


class Shift(NamedTuple):
    """How the pages' ids have changed. One of the two starts with the other."""

    old_start: str
    new_start: str

    def apply(self, record_id: str) -> str | None:
        if not record_id.startswith(self.old_start):
            return None
        return self.new_start + record_id.removeprefix(self.old_start)


def find_new_ids(source: str, pages: Mapping[str, Record]) -> dict[str, str]:
    """The pages' ids by their old ones. It is empty unless more pages have shifted than have stayed."""
    known_ids = set(source_records.record_ids(source))
    listed_again = sum(record_id in pages for record_id in known_ids)
    if not known_ids or listed_again > max(len(pages), len(known_ids)) - listed_again:
        return {}

    earlier = [source_records.from_json(values) for values in source_records.load_values(source, known_ids).values()]
    # Git has told of these, and they keep their ids.
    renamed_ids = {former_id for page in pages.values() for former_id in page.former_ids if former_id not in pages}
    earlier = [old for old in earlier if old.id not in renamed_ids and not old.gone]
    staying = {old.id for old in earlier if old.id in pages and pages[old.id].version == old.version}
    moving = [old for old in earlier if old.id not in staying]

    shifts = _count_shifts(source, moving, pages)
    if not shifts:
        return {}
    [(shift, page_count)] = shifts.most_common(1)
    if page_count <= len(staying):
        return {}

    new_ids = {}
    for old in moving:
        page = pages.get(shift.apply(old.id) or "")
        if page and page.id not in staying and (page.version == old.version or page.title == old.title):
            new_ids[old.id] = page.id
    return new_ids


def _count_shifts(source: str, earlier: list[Record], pages: Mapping[str, Record]) -> Counter[Shift]:
    """Only a page with the same file name and the same text is evidence."""
    paths = defaultdict(list)
    for page in pages.values():
        paths[basename(page.id), page.version].append(page.id.removeprefix(f"{source}/"))

    shifts: Counter[Shift] = Counter()
    for old in earlier:
        old_path = old.id.removeprefix(f"{source}/")
        for path in paths[basename(old.id), old.version][:MAX_NAMESAKES]:
            if path.endswith(f"/{old_path}"):
                shifts[Shift(f"{source}/", f"{source}/{path.removesuffix(old_path)}")] += 1
            elif old_path.endswith(f"/{path}"):
                shifts[Shift(f"{source}/{old_path.removesuffix(path)}", f"{source}/")] += 1
    return shifts
