"""`attest backup` and `attest restore`."""

from pathlib import Path

import click

from attest.backups import restoring, saving
from attest.backups.contents import describe_contents, holds_data
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.core.files import open_output
from attest.core.upgrade import set_up_if_empty
from attest.history import inspection
from attest.installation.shared_settings import secret_key_id


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
def backup(file: Path) -> None:
    """Write everything to one file, as of one moment. The server may go on running.

    A database from an earlier version is saved as it is, so that version can restore it too.
    """
    set_up_if_empty()

    with saving.open_snapshot() as snapshot:
        # A job that runs without the server's settings gets a new, empty database.
        would_replace = file.exists() and file.stat().st_size > 0
        if would_replace and not holds_data(snapshot.tables):
            raise Refused(
                f"The database is empty, so {file} was not replaced. "
                "Are ATTEST_DATA_DIR and ATTEST_DATABASE_URL those of the server?"
            )

        contents = describe_contents(snapshot.tables)
        with open_output(file) as output:
            output.writelines(saving.stream_backup(snapshot))

    click.echo(f"Backed up {contents} to {file}. It holds the signing key and password hashes: keep it safe.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty database, of either kind. If anything fails, nothing is loaded."""
    manifest = restoring.restore(file)
    history_check = inspection.inspect(clock().today)

    created_at = clock(manifest.created_at).now
    click.echo(f"Restored the backup of {created_at:%F %R}, with {history_check.size:,} events.")

    if history_check.problem:
        click.echo(f"Its history fails its check. {history_check.problem}", err=True)

    if manifest.secret_key_id != secret_key_id():
        click.echo(
            "ATTEST_SECRET_KEY is not the one that this backup was made under. Set the old one, or enter the "
            "credentials of sources and channels again. The history and its signing key are not affected.",
            err=True,
        )
