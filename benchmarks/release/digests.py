"""The processor time of whole `attest remind` commands: a dry run, one that mails every owner, and one after it."""

import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.databases import analyze_tables, list_databases
from benchmarks.harness import Row
from benchmarks.register import Tracking, write_register
from benchmarks.release.versions import Figures, open_site, prepare_versions
from tests.services import ROOT, Mailbox, Site

TURNS = 3
OWNERS = 500
DOCUMENTS = 20_000
DRY_RUN = f"Dry run for {OWNERS} owners"
SENDING = f"Digests to {OWNERS} owners"
IDLE = "Nobody is due a digest"


def run(postgres: str) -> Iterator[Row]:
    with prepare_versions() as released_code, tempfile.TemporaryDirectory() as folder:
        tracking = Tracking("all tracked", every=1, owners=OWNERS)
        register = write_register(Path(folder, "register.csv"), DOCUMENTS, tracking=tracking)

        for database, server in list_databases(postgres).items():
            times: dict[Path, list[dict[str, float]]] = {ROOT: [], released_code: []}
            for turn in range(TURNS):
                # The versions go first alternately, so that neither gains by its place.
                for code in [ROOT, released_code] if turn % 2 == 0 else [released_code, ROOT]:
                    times[code].append(_measure(register, server, code))

            for case in (DRY_RUN, SENDING, IDLE):
                figures = Figures(
                    today=median(turn[case] for turn in times[ROOT]),
                    released=median(turn[case] for turn in times[released_code]),
                )
                yield figures.to_row(f"{case}, {database}", "s", "a few seconds" if case == SENDING else "")


def _measure(register: Path, server: str | None, code: Path) -> dict[str, float]:
    mailbox = Mailbox()
    try:
        with open_site(code, server) as site:
            site.env["ATTEST_EMAIL_URL"] = mailbox.url
            site.run("import", register)
            analyze_tables(site)
            times = {DRY_RUN: _time_remind(site, "--dry-run"), SENDING: _time_remind(site), IDLE: _time_remind(site)}
    finally:
        mailbox.stop()

    assert len(mailbox.messages) == OWNERS
    return times


def _time_remind(site: Site, *options: str) -> float:
    """The command's own seconds, start-up included. Those of the mail server and of PostgreSQL are left out."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    site.run("remind", *options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
