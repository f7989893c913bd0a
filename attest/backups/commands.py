"""`attest backup` and `attest restore`."""

from pathlib import Path

import click
from django.conf import settings
from django.db import connection

from attest.backups import restoring, safeguards, saving
from attest.backups.contents import describe_contents
from attest.core import data_folder
from attest.core.clock import clock
from attest.core.files import open_output
from attest.core.plurals import count_of
from attest.core.upgrade import prepare_for_command, set_up_if_empty
from attest.history import inspection
from attest.installation.shared_settings import CONSEQUENCES, SECRET_KEY, secret_key_id


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Write it even if this looks like the wrong database for that file.")
def backup(file: Path, force: bool) -> None:
    """Write everything to one file, as of one moment. The server may go on running.

    A database from an earlier version is saved as it is, so that version can restore it too.
    """
    if not force:
        safeguards.check_database_exists()
    set_up_if_empty()

    with saving.open_snapshot() as snapshot:
        if not force:
            safeguards.check_may_replace(file, snapshot.tables)
            safeguards.check_not_abandoned(snapshot.tables)

        contents = describe_contents(snapshot.tables)
        with open_output(file) as output:
            output.writelines(saving.stream_backup(snapshot))

    if connection.vendor == "postgresql":
        data_folder.note_postgresql_in_use(settings.DATA_DIR)
    click.echo(f"Backed up {contents} to {file}. It holds the signing key and password hashes: keep it safe.", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Load a backup into an empty database, of either kind. If anything fails, nothing is loaded."""
    prepare_for_command()
    restored = restoring.restore(file)
    history_check = inspection.inspect(clock().today)

    created_at = clock(restored.manifest.created_at).now
    click.echo(f"Restored the backup of {created_at:%F %R}, with {count_of(history_check.size, 'event')}.")

    if history_check.problem:
        click.echo(f"Its history fails its check. {history_check.problem}", err=True)

    if restored.manifest.secret_key_id != secret_key_id():
        click.echo(
            "ATTEST_SECRET_KEY is not the one that this backup was made under. Set the old one, or enter the "
            "credentials of sources and channels again. The history and its signing key are not affected.",
            err=True,
        )

    for setting in restored.forgotten_settings:
        if setting.name != SECRET_KEY:
            click.echo(
                f"This backup was made with {setting.name}={setting.value}. Start the server with that, "
                f"unless you mean to change it. {CONSEQUENCES[setting.name]}",
                err=True,
            )
