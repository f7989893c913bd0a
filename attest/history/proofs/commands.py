"""`attest verify`. Needs no Django."""

from collections.abc import Iterator
from pathlib import Path

import click

from attest.core.errors import Refused
from attest.history.proofs import checkpoint_files
from attest.history.proofs.checkpoints import KEY, Checkpoint, Key
from attest.history.proofs.verification import Verified, check

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("bundle", type=FILE)
@click.option("--checkpoint", type=FILE, help="An earlier checkpoint, or the bundle or e-mail that it came in.")
@click.option("--key", help="The log's public key, or a file that holds it.")
def verify(bundle: Path, checkpoint: Path | None, key: str | None) -> None:
    """Check a history bundle, with no database. The exit status is 0 only if it holds."""
    earlier = Checkpoint.read(checkpoint_files.text_of(checkpoint)) if checkpoint else None
    trusted = None if key is None else _key(key)
    try:
        verified = check(bundle, earlier, trusted)
    except Refused as error:
        raise Refused(f"The bundle does not hold. {error}") from None
    manifest, findings = verified.manifest, list(_findings(verified, earlier, trusted))
    click.echo(f"The bundle holds. It says that {manifest.exported_by!r} exported it on {manifest.exported_at:%F}.")
    for heading, wanted in (("Proved", True), ("Not proved", False)):
        click.echo(f"\n{heading}:\n" + "\n".join(f"  - {text}" for proved, text in findings if proved is wanted))
    click.echo(f"\nNext time, give this bundle or its checkpoint as --checkpoint:\n\n{verified.checkpoint}", nl=False)


def _key(given: str) -> Key:
    is_file = not KEY.search(given) and Path(given).is_file()
    return Key.read(checkpoint_files.text_of(Path(given)) if is_file else given)


def _findings(verified: Verified, earlier: Checkpoint | None, trusted: Key | None) -> Iterator[tuple[bool, str]]:
    size = verified.checkpoint.size
    yield True, f"Its {verified.events:,} events are in the signed log of {size:,}, unaltered and in order."
    if verified.events == size:
        yield True, "It is complete: no event up to its checkpoint is missing."
    else:
        yield False, f"That it is complete. It is an extract, by {verified.manifest.filters}; other events may match."
    if trusted or earlier:
        yield True, f"It is signed with the key {'that you gave' if trusted else 'of your earlier checkpoint'}."
    else:
        yield False, f"Whose log it is. The key came from the bundle itself; pin it with --key: {verified.key}"
    if earlier:
        yield True, f"Nothing in the first {earlier.size:,} events was rewritten since your earlier checkpoint."
        if earlier.size < size:
            yield False, f"That the {size - earlier.size:,} events after that checkpoint were never rewritten."
    else:
        yield False, "That the log was never rewritten or rolled back. That takes an earlier --checkpoint."
    yield False, "That no later events exist, or that what an event says is true."
