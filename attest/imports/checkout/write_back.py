"""Decides which pages get the date of a later review, and why the others do not."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

from msgspec import Struct

from attest.core.errors import Refused
from attest.imports.checkout.page_edits import DateEdit, edit_date
from attest.imports.checkout.register import Register, RegisterRow
from attest.imports.readers.cells import format_cell
from attest.imports.readers.dates import DateOrder, detect_order, parse_local_date
from attest.imports.readers.decoding import decode
from attest.imports.readers.options import ReadOptions
from attest.imports.readers.pages.front_matter import OPENING_FENCE, TOML_FENCE
from attest.imports.readers.pages.keys import Key
from attest.imports.readers.pages.page import Page, read_page
from attest.imports.readers.pages.paths import find_language
from attest.imports.records import Problem, Record

REASONS_BY_STATUS = {
    "needs_changes": "Its last review found that it needs changes.",
    "retired": "It is retired in Attest.",
    "draft": "It is a draft in Attest.",
}


class Update(Struct, frozen=True):
    path: str
    key: Key
    edit: DateEdit
    reviewed_by: str  # whom the page names, and will go on naming


class Plan(Struct, frozen=True):
    updates: list[Update] = []
    skipped: list[Problem] = []


class Planner:
    """Works out the new bytes of a folder's pages. It writes nothing."""

    def __init__(self, folder: Path, records: Sequence[Record], options: ReadOptions, encoding: str | None) -> None:
        self.folder = folder
        self.records = records
        self.options = options
        self.encoding = encoding
        self.pages = {record.path: read_page(folder, record.path, encoding, options.config) for record in records}

        # Each page's review date, by the key's name and the page's path.
        self.dates: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for page in self.pages.values():
            key = page.keys.get("reviewed_at")
            if key:
                self.dates[key.name][page.path] = format_cell(key.value)
        self.orders = {name: options.choose_date_order(name, set(texts.values())) for name, texts in self.dates.items()}

    def plan(self, register: Register) -> Plan:
        rows = register.match(self.records)
        plan = Plan()
        for record in self.records:
            page = self.pages[record.path]
            if page.problem or page.bad_lines:
                plan.skipped.append(page.problem or page.bad_lines[0])
                continue
            if record.id not in rows:
                plan.skipped.append(Problem(_describe_absence(register), page.path, line=1))
                continue

            try:
                update = self._plan_page(record, page, rows[record.id])
            except Refused as error:
                key = page.keys.get("reviewed_at")
                plan.skipped.append(Problem(str(error), page.path, key.line if key else 1))
            else:
                if update:
                    plan.updates.append(update)

        for name in self.dates:
            self._keep_date_order(plan, name)
        return plan

    def _plan_page(self, record: Record, page: Page, row: RegisterRow) -> Update | None:
        """Return None if there is nothing to write, and refuse if there is something that may not be written."""
        key = page.keys.get("reviewed_at")
        is_retired = record.approval_state == "retired" or bool(record.superseded_by)
        if not row.reviewed_at or not self._is_later(row.reviewed_at, key):
            # These outcomes move no review date, but whoever chose one may be waiting for the page to change.
            if row.status == "needs_changes" or (row.status == "retired" and not is_retired):
                raise Refused(REASONS_BY_STATUS[row.status])
            return None

        if is_retired:
            raise Refused("It is retired.")
        _check_review_stands(row, page)
        _check_no_due_date(record, page)
        if not key:
            raise Refused(f"It has no review date. {self._suggest_line(page, row)}")

        content = (self.folder / page.path).read_bytes()
        edit = edit_date(
            page.path, content, key, row.reviewed_at, self.orders[key.name], self.encoding, self.options.config
        )
        return Update(page.path, key, edit, record.reviewed_by)

    def _is_later(self, reviewed_at: datetime, key: Key | None) -> bool:
        """Tell whether the register's review was made on a later day than the page's, in the installation's zone."""
        if key is None:
            return True

        text = format_cell(key.value)
        try:
            own_review = parse_local_date(text, self.orders[key.name])
        except Refused as error:
            raise Refused(str(Problem(str(error), field=key.name, value=text))) from None

        if own_review.tzinfo and reviewed_at.tzinfo:
            own_review = own_review.astimezone(reviewed_at.tzinfo)
        return reviewed_at.date() > own_review.date()

    def _suggest_line(self, page: Page, row: RegisterRow) -> str:
        name = max(self.dates, key=lambda name: len(self.dates[name]), default="reviewed_at")
        text = decode((self.folder / page.path).read_bytes(), self.encoding).text
        opening = OPENING_FENCE.match(text)
        if opening and opening["fence"] == TOML_FENCE:
            return f"Put `{name} = {row.reviewed_on}` in its front matter."
        if opening or find_language(page.path) == "markdown":
            return f"Put `{name}: {row.reviewed_on}` in its front matter."
        return f"Put `:{name.replace(' ', '-')}: {row.reviewed_on}` below its title."

    def _keep_date_order(self, plan: Plan, name: str) -> None:
        """Hold back an update if it takes away the last date, such as 25/04/2026, that settles how others are read."""
        updates = [update for update in plan.updates if update.key.name == name]
        new_dates = self.dates[name] | {update.path: update.edit.new_date for update in updates}
        texts = set(new_dates.values())

        old_order = self.orders[name]
        new_order = self.options.choose_date_order(name, texts)
        if all(_read_day(text, old_order) == _read_day(text, new_order) for text in texts):
            return

        proven_orders = {None} | {detect_order([text], UTC) for text in texts}
        for update in updates:
            order = detect_order([update.edit.old_date], UTC)
            if order not in proven_orders:
                proven_orders.add(order)
                message = (
                    f"With {update.edit.new_date} here, the dates under {name} would no longer show whether the day "
                    "or the month comes first. Give --date-order, here and to the import."
                )
                plan.updates.remove(update)
                plan.skipped.append(Problem(message, update.path, update.key.line))


def find_missing_pages(register: Register, rows: Mapping[str, RegisterRow], source: str) -> list[Problem]:
    """Name the source's reviewed documents that no page of the folder was matched with, unless they are retired."""
    matched_ids = {row.id for row in rows.values()}
    prefix = f"{source}/"

    problems = []
    for row in register.by_id.values():
        if row.id.startswith(prefix) and row.id not in matched_ids and row.reviewed_at and row.status != "retired":
            message = f"Attest has a review of {row.reviewed_on}, but the page is gone from this folder."
            problems.append(Problem(message, row.id.removeprefix(prefix)))
    return problems


def _describe_absence(register: Register) -> str:
    if register.is_from_server:
        return "Attest has not imported it, or the token may not see it."
    return "It is not in the register."


def _check_review_stands(row: RegisterRow, page: Page) -> None:
    """A date in a page vouches for the text below it, so that must be the text that was reviewed."""
    if row.status in REASONS_BY_STATUS:
        raise Refused(REASONS_BY_STATUS[row.status])
    if row.is_gone:
        raise Refused("Attest has it as gone from its source. Import the folder again.")
    if row.changed_since_review:
        raise Refused(f"It has been edited since its review of {row.reviewed_on}.")
    if page.version != row.version:
        raise Refused(f"Its text is not the one that Attest last imported, which has the review of {row.reviewed_on}.")


def _check_no_due_date(record: Record, page: Page) -> None:
    """A due date that stayed as it is would shorten the interval, or lie before the review."""
    key = page.keys.get("next_review_on")
    if not key:
        return

    if "review_interval" in page.keys:
        remedy = f"Remove it: {page.keys['review_interval'].name} gives the due date."
    else:
        remedy = f"Replace it with a review_interval, such as “{record.review_interval or '1 year'}”."
    raise Refused(f"Its {key.name} would be wrong beside a later review date. {remedy}")


def _read_day(text: str, order: DateOrder | None) -> date | None:
    try:
        return parse_local_date(text, order).date()
    except Refused:
        return None
