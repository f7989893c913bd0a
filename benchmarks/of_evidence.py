"""Exports, proofs and backups on a log of a million invented reviews, and on a tenth of that."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.databases import analyze_tables, wait_for_log_check
from benchmarks.harness import Cost, Row, compare_memory, compare_time, measure_command, time_action
from benchmarks.register import USUAL_SIZE, document_id, write_register
from tests.services import Site
from tests.upgrade.versions import VersionedSite

LONG_LOG = 1_000_000
SHORT_LOG = LONG_LOG // 10
REPEATS = 3
REPORTS = ["register", "register --as-of 2026-01-01", "register --format xlsx", "reviews", "lapses"]
COPY_LOG = "COPY (SELECT body FROM history_event ORDER BY position) TO STDOUT"


def run(postgres: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, VersionedSite(Path(folder, "postgresql"), postgres) as site:
        site.run("import", write_register(Path(folder, "register.csv"), USUAL_SIZE))
        _grow_log(site, SHORT_LOG)

        with Site(Path(folder, "sqlite")) as sqlite_site:
            yield from _back_up_and_restore(site, sqlite_site)
            yield from _compare_reports(site, sqlite_site)

        short_costs = _measure_history_commands(site)
        _grow_log(site, LONG_LOG)
        yield from _compare_with_copy(site)

        for name, long_cost in _measure_history_commands(site).items():
            what = f"{name}, {LONG_LOG:,} events"
            against = f"{SHORT_LOG:,} events"
            yield compare_time(what, long_cost, short_costs[name], against)
            yield compare_memory(what, long_cost, short_costs[name], against)


def _grow_log(site: Site, length: int) -> None:
    subprocess.run([sys.executable, "-m", "benchmarks.long_log", str(length)], env=site.env, check=True)


def _time_program(*command: str) -> float:
    return time_action(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), REPEATS)


def _back_up_and_restore(site: Site, sqlite_site: Site) -> Iterator[Row]:
    file = site.folder / "backup"
    pg_dump = _time_program("pg_dump", "--format=custom", "--compress=1", site.env["ATTEST_DATABASE_URL"])

    backup = measure_command(site, "backup", file)
    yield Row(f"Backup of {USUAL_SIZE:,} documents and {SHORT_LOG:,} events", backup.seconds, pg_dump, "s", "pg_dump")

    restore = measure_command(sqlite_site, "restore", file)
    yield Row("Its restore into SQLite", restore.seconds, pg_dump, "s", "pg_dump")


def _compare_reports(site: Site, sqlite_site: Site) -> Iterator[Row]:
    for report in REPORTS:
        command = ["export", *report.split()]
        on_postgres = measure_command(site, *command)
        on_sqlite = measure_command(sqlite_site, *command)
        yield Row(f"`export {report}`, same data", on_postgres.seconds, on_sqlite.seconds, "s", "on SQLite")

        if "xlsx" not in report:
            single_document = measure_command(site, *command, "--document", document_id(0))
            yield compare_memory(f"`export {report}`", on_postgres, single_document, "one document")


def _measure_history_commands(site: Site) -> dict[str, Cost]:
    costs = {}
    for file_format in ("jsonl", "csv", "html"):
        costs[f"History as {file_format}"] = measure_command(site, "export", "history", "--format", file_format)

    bundle = site.folder / "bundle"
    costs["History as a bundle"] = measure_command(site, "export", "history", "--format", "bundle", "--output", bundle)
    costs["Verify"] = measure_command(site, "verify", bundle)
    return costs


def _compare_with_copy(site: VersionedSite) -> Iterator[Row]:
    database_url = site.env["ATTEST_DATABASE_URL"]
    token = site.token("history:read")
    analyze_tables(site)
    copy = _time_program("psql", database_url, "-c", COPY_LOG)

    exports = [measure_command(site, "export", "history", "--format", "jsonl") for _ in range(REPEATS)]
    by_command = statistics.median(export.seconds for export in exports)

    url = f"{site.serve()}/api/v1/exports/history?format=jsonl"
    wait_for_log_check(site)
    by_rest = _time_program("curl", "-fsS", "-H", f"Authorization: Bearer {token}", url)
    site.server.kill()

    what = f"{LONG_LOG:,} events as JSON Lines"
    yield Row(f"{what}, command", LONG_LOG / by_command, LONG_LOG / copy, "/s", "COPY", "≥ 0.5")
    yield Row(f"{what}, REST", LONG_LOG / by_rest, LONG_LOG / copy, "/s", "COPY", "≥ 0.5")
