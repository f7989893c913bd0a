"""`attest verify`. Needs no Django."""

from pathlib import Path

import click

from attest.core.errors import Refused
from attest.history.proofs.checkpoint_files import extract_text
from attest.history.proofs.checkpoints import KEY_PATTERN, Checkpoint, Key
from attest.history.proofs.verification import VerifiedBundle, verify_bundle

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("bundle", type=EXISTING_FILE)
@click.option(
    "--checkpoint", type=EXISTING_FILE, help="An earlier checkpoint, or the bundle or e-mail that it came in."
)
@click.option("--key", help="The log's public key, or a file that holds it.")
def verify(bundle: Path, checkpoint: Path | None, key: str | None) -> None:
    """Check a history bundle, with no database. The exit status is 0 only if it holds."""
    earlier = Checkpoint.read(extract_text(checkpoint)) if checkpoint else None
    trusted_key = _read_key(key) if key is not None else None
    try:
        verified = verify_bundle(bundle, earlier, trusted_key)
    except Refused as error:
        raise Refused(f"The bundle does not hold. {error}") from None

    manifest = verified.manifest
    click.echo(f"The bundle holds. It says that {manifest.exported_by!r} exported it on {manifest.exported_at:%F}.")
    _print_findings(verified, earlier, trusted_key)
    click.echo(f"\nNext time, give this bundle or its checkpoint as --checkpoint:\n\n{verified.checkpoint}", nl=False)


def _read_key(key_or_path: str) -> Key:
    if not KEY_PATTERN.search(key_or_path) and Path(key_or_path).is_file():
        return Key.read(extract_text(Path(key_or_path)))
    return Key.read(key_or_path)


def _print_findings(verified: VerifiedBundle, earlier: Checkpoint | None, trusted_key: Key | None) -> None:
    size = verified.checkpoint.size
    proved = [f"Its {verified.event_count:,} events are in the signed log of {size:,}, unaltered and in order."]
    not_proved = []

    if verified.event_count == size:
        proved.append("It is complete: no event up to its checkpoint is missing.")
    else:
        filters = verified.manifest.filters
        not_proved.append(f"That it is complete. It is an extract, by {filters}; other events may match.")

    if trusted_key:
        proved.append("It is signed with the key that you gave.")
    elif earlier:
        proved.append("It is signed with the key of your earlier checkpoint.")
    else:
        not_proved.append(f"Whose log it is. The key came from the bundle itself; pin it with --key: {verified.key}")

    if earlier:
        proved.append(f"Nothing in the first {earlier.size:,} events was rewritten since your earlier checkpoint.")
        if earlier.size < size:
            not_proved.append(f"That the {size - earlier.size:,} events after that checkpoint were never rewritten.")
    else:
        not_proved.append("That the log was never rewritten or rolled back. That takes an earlier --checkpoint.")

    not_proved.append("That no later events exist, or that what an event says is true.")

    _print_list("Proved", proved)
    _print_list("Not proved", not_proved)


def _print_list(heading: str, sentences: list[str]) -> None:
    click.echo(f"\n{heading}:")
    for sentence in sentences:
        click.echo(f"  - {sentence}")
