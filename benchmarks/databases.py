"""The databases that the benchmarks run on."""

import subprocess
import time

from tests.services import Site, wait_until
from tests.upgrade.versions import VersionedSite


def list_databases(postgres: str) -> dict[str, str | None]:
    """Returns, by the database's name, the server to give a `Site`."""
    return {"SQLite": None, "PostgreSQL": postgres}


def analyze_tables(site: Site) -> None:
    """Does what PostgreSQL's autovacuum does within a minute of many new rows."""
    if site.postgres:
        subprocess.run(["psql", site.env["ATTEST_DATABASE_URL"], "-qc", "VACUUM ANALYZE"], check=True)


def wait_for_log_check(site: VersionedSite) -> None:
    """A server checks the whole log as it starts, which would take a core from what is measured."""

    def is_checked() -> bool:
        time.sleep(1)
        with site.connect() as database:
            return database.execute("SELECT 1 FROM history_inspection WHERE published").fetchone() is not None

    wait_until(is_checked, seconds=300)
