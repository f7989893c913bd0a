"""Says what an import of a folder did not use, in a few lines."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from attest.core.plurals import count_of
from attest.imports.readers.addresses.claims import ADDRESS_KEYS
from attest.imports.readers.cells import Cell
from attest.imports.readers.config import FILE_NAME, IGNORE, Config, format_line, normalize_name
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.folder_scan import SYMBOLIC_LINK, FolderScan
from attest.imports.readers.pages.keys import (
    AMBIGUOUS_NAMES,
    PAGE_FIELDS,
    Key,
    find_field,
    find_mapped_field,
    normalize_key_name,
)
from attest.imports.readers.pages.page import Page
from attest.imports.readers.unused import describe_unused, is_date
from attest.imports.records import Problem

MAX_KINDS = 6
# These may be documents, so they are named first.
DOCUMENT_KINDS = (
    *(SYMBOLIC_LINK, ".pdf", ".docx", ".doc", ".odt", ".xlsx", ".pptx", ".html", ".htm", ".txt", ".ipynb"),
    *(".org", ".tex", ".textile", ".qmd", ".rmd", ".dita"),
)


def describe_files(scan: FolderScan) -> list[str]:
    notes = []
    if scan.excluded:
        notes.append(
            f"Excluded by {FILE_NAME}: {count_of(len(scan.excluded), 'file')}, such as {min(scan.excluded)!r}."
        )

    kinds = sorted(scan.others, key=lambda kind: (kind not in DOCUMENT_KINDS, -len(scan.others[kind]), kind))
    counts = [_count_kind(kind, len(scan.others[kind])) for kind in kinds[:MAX_KINDS]]
    if kinds[MAX_KINDS:]:
        counts.append(f"{sum(len(scan.others[kind]) for kind in kinds[MAX_KINDS:]):,} of other kinds")
    if kinds:
        notes.append(f"Not read as pages: {', '.join(counts)}. One is {min(scan.others[kinds[0]])!r}.")
    return notes


def describe_loose_references(references: Sequence[Problem]) -> list[str]:
    if not references:
        return []
    count = count_of(len(references), "reference")
    return [f"Not used: {count} to a superseded page that is not in this folder, such as {references[0]}."]


def describe_keys(pages: Sequence[Page], unsettled: Sequence[Problem], options: ReadOptions) -> list[str]:
    config = options.config
    notes = []
    problems_by_name = defaultdict(list)
    for problem in unsettled:
        problems_by_name[normalize_key_name(problem.field)].append(problem)
    for first, *others in problems_by_name.values():
        count = count_of(len(others) + 1, "page")
        notes.append(f"Not used: “{first.field}” ({count}, such as “{first.value}”). {first.message}")

    notes += describe_unused(_collect_unused_cells(pages, config), "page", options.remedies)
    return notes + _describe_unused_mappings(pages, config)


def find_unsettled_dates(pages: Sequence[Page], config: Config) -> list[Problem]:
    """A problem for each page with a date that may be its last review or its next."""
    problems = []
    for page in pages:
        for name in ("reviewdate", "review", "pagereviewdate"):
            key = page.all_keys.get(name)
            if key and _is_unsettled(key, config):
                message = (
                    f"This may be the last review or the next. Under [keys] in {FILE_NAME}, add "
                    f'{format_line(key.name, "reviewed_at")}, or "next_review_on", or "{IGNORE}".'
                )
                problems.append(key.problem(page.path, message))
    return problems


def _count_kind(kind: str, count: int) -> str:
    if kind == SYMBOLIC_LINK:
        return count_of(count, kind)
    return count_of(count, f"{kind[:20]} file") if kind else f"{count_of(count, 'file')} with no suffix"


def _is_unsettled(key: Key, config: Config) -> bool:
    name = normalize_key_name(key.name)
    if name not in AMBIGUOUS_NAMES or find_mapped_field(key.name, config) or not isinstance(key.value, str):
        return False
    return is_date(key.value) or (name == "reviewdate" and any(map(str.isdigit, key.value)))


def _collect_unused_cells(pages: Sequence[Page], config: Config) -> dict[str, Counter[Cell]]:
    """By each name as it is first spelled. A key that lost to another for its field is not counted."""
    keys_by_name: defaultdict[str, list[Key]] = defaultdict(list)
    for page in pages:
        for name, key in page.all_keys.items():
            if not key.is_doubtful or find_field(key.name, config) not in page.keys:
                keys_by_name[name].append(key)

    parents = {normalize_name(keys[0].name.rpartition(".")[0]) for keys in keys_by_name.values()}
    cells_by_name = {}
    for name, keys in keys_by_name.items():
        typed_name = keys[0].name
        if name in parents or find_mapped_field(typed_name, config) or _is_within_used_key(typed_name, config):
            continue
        if find_field(typed_name, config):
            keys = [key for key in keys if key.is_doubtful]
        if normalize_key_name(typed_name) in AMBIGUOUS_NAMES:
            keys = [key for key in keys if not _is_unsettled(key, config)]
        cells_by_name[typed_name] = Counter(key.value for key in keys)
    return cells_by_name


def _is_within_used_key(name: str, config: Config) -> bool:
    return "." in name and find_field(name.partition(".")[0], config) is not None


def _describe_unused_mappings(pages: Sequence[Page], config: Config) -> list[str]:
    """A line of `[keys]` that does nothing may hold a typo."""
    if not config.keys:
        return []

    names = set()
    for page in pages:
        for name, key in page.all_keys.items():
            names |= {name, normalize_key_name(key.name)}

    notes = []
    missing = [f"“{typed_name}”" for name, typed_name in config.typed_keys.items() if name not in names]
    if missing:
        notes.append(f"No page has {', '.join(missing[:10])}, which {FILE_NAME} names under [keys].")
    for name, typed_name in config.typed_keys.items():
        field = find_mapped_field(typed_name, config)
        if name in names and field not in (*PAGE_FIELDS, *ADDRESS_KEYS, IGNORE):
            notes.append(f"Not used: “{typed_name}”, as no key can give a page's {field}.")
    return notes
