"""Makes an audit pack: its reports and its bundle, all from one selection."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from itertools import chain
from operator import attrgetter
from tempfile import TemporaryFile
from typing import Annotated, NamedTuple

from django.conf import settings
from django.template.loader import render_to_string
from msgspec import Meta, Struct

from attest.core.clock import clock
from attest.core.errors import Conflict, Refused, TooLarge
from attest.history import misdated, signing
from attest.history.events import Actor
from attest.history.models import LogEntry
from attest.history.proofs import bundle, pack
from attest.reports.exports import ExportFile, log_export, mark_if_incomplete
from attest.reports.filters import HELP_TEXTS, ReportFilters
from attest.reports.formats import csv_file, workbook
from attest.reports.kinds.catalogue import LAPSES, REGISTER, REVIEWS, Report
from attest.reports.known_names import check_names_are_known
from attest.reports.pack import evidence, summary
from attest.reports.pack.row_cache import cache_rows
from attest.reports.selection import Selection

FILTERS = ("from", "to", "doc_class")


class PackOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, rename={"from_": "from"}):
    from_: Annotated[date, Meta(description=HELP_TEXTS["from"])]
    to: Annotated[date, Meta(description=HELP_TEXTS["to"])]
    doc_class: Annotated[str, Meta(description=HELP_TEXTS["doc_class"])] = ""


class Reports(NamedTuple):
    register: Report
    reviews: Report
    lapses: Report


def export_pack(options: PackOptions, *, actor: Actor) -> ExportFile:
    """Whatever can be refused is refused here, before the export is logged and its first byte leaves."""
    today = clock().today
    if today < options.from_ <= options.to:
        raise Refused(f"The period has not begun: today is {today}.", "from")

    # A pack is evidence, so it says nothing of days that have not come.
    last_day = min(options.to, today)
    selection = Selection(ReportFilters(from_=options.from_, to=last_day, doc_class=options.doc_class), as_of=last_day)
    check_names_are_known(selection)

    with ExitStack() as temporary_files:
        reports = Reports(
            register=cache_rows(REGISTER, selection, temporary_files.enter_context(TemporaryFile())),
            reviews=cache_rows(REVIEWS, selection, temporary_files.enter_context(TemporaryFile())),
            lapses=cache_rows(LAPSES, selection, temporary_files.enter_context(TemporaryFile())),
        )
        writer = PackWriter(reports, selection, options, exported_by=actor.email_or_name)
        chunks = writer.write()
        _check_no_id_has_changed(selection)
        log_export("pack", "pack", selection, actor=actor)

        return ExportFile(
            name=f"attest-pack-{options.from_}-to-{last_day}.zip",
            content_type="application/zip",
            chunks=mark_if_incomplete(_close_after(chunks, temporary_files.pop_all())),
            warning=writer.warning,
        )


class PackWriter:
    def __init__(self, reports: Reports, selection: Selection, options: PackOptions, exported_by: str) -> None:
        self.reports = reports
        self.selection = selection
        self.tree = signing.Tree(selection.head.length)
        self.checkpoint = self.tree.checkpoint()
        self.signer = signing.get_signer()

        assert selection.last_day is not None
        self.manifest = pack.Manifest(
            format=pack.FORMAT.format,
            version=pack.FORMAT.version,
            exported_at=selection.clock.now,
            exported_by=exported_by,
            first_day=options.from_,
            last_day=selection.last_day,
            doc_class=selection.doc_class or None,
            time_zone=settings.ZONE.key,
            checkpoint=str(self.checkpoint),
        )
        self.warning = f"{_warn_if_unfinished(options, selection)} {_warn_if_misdated()}".strip()

    def write(self) -> Iterator[bytes]:
        files: dict[str, Iterable[bytes]] = {pack.SUMMARY: [self._render_summary()]}
        for report in self.reports:
            arguments = (report, self.selection, self.manifest.exported_by)
            files[f"{report.name}.csv"] = csv_file.add_byte_order_mark(csv_file.write(*arguments))
            try:
                files[f"{report.name}.xlsx"] = workbook.write(*arguments)
            except TooLarge:
                raise TooLarge(
                    f"The {report.name} would have more rows than a sheet holds. Choose a class or a shorter period."
                ) from None
        files[pack.BUNDLE] = self._write_bundle()
        return pack.write(files, self.manifest, self.checkpoint, self.signer)

    def _render_summary(self) -> bytes:
        manifest = self.manifest
        lapses = self.reports.lapses.batches(self.selection)
        context = {
            "manifest": manifest,
            "warning": self.warning,
            "installation": settings.BASE_URL,
            "key": self.signer.key,
            "register": summary.count_register(self.reports.register.rows(self.selection)),
            "reviews": summary.count_reviews(self.reports.reviews.rows(self.selection)),
            "lapses": summary.count_lapses(lapses, manifest.first_day, manifest.last_day),
        }
        return render_to_string("reports/pack_summary.html", context).encode()

    def _write_bundle(self) -> Iterator[bytes]:
        document_ids = chain(
            map(attrgetter("id"), self.reports.register.rows(self.selection)),
            map(attrgetter("document"), self.reports.reviews.rows(self.selection)),
            map(attrgetter("document"), self.reports.lapses.rows(self.selection)),
        )
        events = evidence.Evidence(self.selection, document_ids)
        filters = {name: value for name, value in self.selection.given_filters.items() if name in FILTERS}
        return bundle.write(
            events=events.lines(),
            nodes=self.tree.nodes(events.positions()),
            checkpoint=self.checkpoint,
            signer=self.signer,
            at=self.manifest.exported_at,
            by=self.manifest.exported_by,
            filters=filters | {"with": evidence.SCOPE},
        )


def _warn_if_unfinished(options: PackOptions, selection: Selection) -> str:
    if options.to < selection.clock.today:
        return ""
    now = selection.clock.local(selection.clock.now)
    return f"The period up to {options.to} is not over. This pack covers it only until {now:%Y-%m-%d %H:%M}."


def _warn_if_misdated() -> str:
    if not misdated.unconfirmed_entries().exists():
        return ""
    return "Some events are dated ahead of the server's clock. Until an admin confirms it, review dates may be wrong."


def _check_no_id_has_changed(selection: Selection) -> None:
    """Reports use present ids, and the bundle could not show a change that came after its checkpoint."""
    if LogEntry.objects.filter(position__gte=selection.head.length, kind="id_changed").exists():
        raise Conflict("A document's id changed while the pack was being made. Ask for it again.")


def _close_after(chunks: Iterator[bytes], files: ExitStack) -> Iterator[bytes]:
    with files:
        yield from chunks
