"""`attest backup` and `attest restore`."""

from pathlib import Path

import click

from attest.backups import restoring, saving
from attest.core.clock import clock
from attest.core.errors import Refused
from attest.core.files import whole_file
from attest.documents.models import Entry
from attest.history import inspection
from attest.history.log import head

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=FILE)
def backup(file: Path) -> None:
    """Write everything to one file, as of one moment. The server may go on running."""
    # A job that runs without the server's settings gets a new, empty database.
    if not saving.holds_data() and file.exists() and file.stat().st_size:
        raise Refused(
            f"The database is empty, so {file} was not replaced. "
            "Are ATTEST_DATA_DIR and ATTEST_DATABASE_URL those of the server?"
        )
    held = f"{Entry.objects.count():,} documents and {head().length:,} events"
    with whole_file(file) as output:
        output.writelines(saving.snapshot())
    click.echo(f"Backed up {held} to {file}. It holds the signing key and password hashes: keep it safe.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty database, of either kind. If anything fails, nothing is loaded."""
    manifest = restoring.restore(file)
    checked = inspection.inspect(clock().today)
    click.echo(f"Restored the backup of {clock(manifest.created_at).now:%F %R}, with {checked.size:,} events.")
    if checked.problem:
        click.echo(f"Its history fails its check. {checked.problem}", err=True)
    if manifest.secret_key_id != saving.secret_key_id():
        click.echo(
            "ATTEST_SECRET_KEY is not the one that this backup was made under. Set the old one, or enter the "
            "credentials of sources and channels again. The history and its signing key are not affected.",
            err=True,
        )
