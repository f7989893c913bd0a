"""`attest verify`. Needs no Django."""

from pathlib import Path

import click

from attest.core.errors import Refused
from attest.core.plurals import count_of
from attest.history.proofs.checkpoint_files import extract_text
from attest.history.proofs.checkpoints import KEY_PATTERN, Checkpoint, Key
from attest.history.proofs.pack_verification import VerifiedPack, is_pack, verify_pack
from attest.history.proofs.verification import NewerCheckpoint, VerifiedBundle, verify_bundle

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=EXISTING_FILE)
@click.option(
    "--checkpoint", type=EXISTING_FILE, help="An earlier checkpoint, or the pack, bundle or e-mail that it came in."
)
@click.option("--key", help="The log's public key, or a file that holds it.")
def verify(file: Path, checkpoint: Path | None, key: str | None) -> None:
    """Check an audit pack or a history bundle, with no database. The exit status is 0 only if it holds."""
    earlier = Checkpoint.read(extract_text(checkpoint)) if checkpoint else None
    trusted_key = _read_key(key) if key is not None else None

    noun = "file"
    try:
        noun = "pack" if is_pack(file) else "bundle"
        if noun == "pack":
            pack = verify_pack(file, earlier, trusted_key)
            bundle = pack.bundle
        else:
            pack = None
            bundle = verify_bundle(file, earlier, trusted_key)
    except NewerCheckpoint as error:
        raise Refused(_explain_newer_checkpoint(noun, error)) from None
    except Refused as error:
        raise Refused(f"The {noun} does not hold. {error}") from None

    manifest = pack.manifest if pack else bundle.manifest
    click.echo(f"The {noun} holds. It says that {manifest.exported_by!r} exported it on {manifest.exported_at:%F}.")

    findings = Findings()
    if pack:
        findings.add_reports(pack)
    findings.add_events(bundle, noun, earlier, trusted_key)
    _print_list("Proved", findings.proved)
    _print_list("Not proved", findings.not_proved)
    click.echo(f"\nNext time, give this {noun} or its checkpoint as --checkpoint:\n\n{bundle.checkpoint}", nl=False)


def _read_key(key_or_path: str) -> Key:
    if not KEY_PATTERN.search(key_or_path) and Path(key_or_path).is_file():
        return Key.read(extract_text(Path(key_or_path)))
    return Key.read(key_or_path)


def _explain_newer_checkpoint(noun: str, error: NewerCheckpoint) -> str:
    """A checkpoint has no time, and a signer can write any time into a manifest. Only the user knows the order."""
    return (
        f"The checkpoint is newer than the {noun}, so the two cannot be compared. {error} The {noun} is intact.\n"
        f"If you got the {noun} first, that is to be expected: export a new one, and verify it with this checkpoint.\n"
        "If you got the checkpoint first, the log has lost events: "
        "its tail was cut or an old backup was restored."
    )


class Findings:
    def __init__(self) -> None:
        self.proved: list[str] = []
        self.not_proved: list[str] = []

    def add_reports(self, pack: VerifiedPack) -> None:
        manifest = pack.manifest
        classes = f"the class {manifest.doc_class!r}" if manifest.doc_class else "all classes"
        self.proved += [
            f"Its files, for {manifest.first_day} to {manifest.last_day} and {classes}, are as they were signed: "
            "none was added, removed or edited.",
            f"The {count_of(pack.review_count, 'review')} in reviews.csv, and those that register.csv and lapses.csv "
            "cite, are events in its bundle that say the same.",
        ]
        self.not_proved.append(
            "That the reports leave nothing out, that their owners, classes and due dates are right, or that the "
            "summary and the workbooks match the CSV files. For those there is only the signature."
        )

    def add_events(self, bundle: VerifiedBundle, noun: str, earlier: Checkpoint | None, key: Key | None) -> None:
        size = bundle.checkpoint.size
        self.proved.append(
            f"The signed log of {size:,} holds its {count_of(bundle.event_count, 'event')}, unaltered and in order."
        )

        subject = "its bundle" if noun == "pack" else "it"
        if bundle.event_count == size:
            self.proved.append(f"{subject.capitalize()} is complete: no event up to its checkpoint is missing.")
        else:
            filters = ", ".join(f"{name} {value}" for name, value in bundle.manifest.filters.items())
            self.not_proved.append(
                f"That {subject} is complete. It is an extract, filtered by {filters!r}; other events may match."
            )

        if key:
            self.proved.append("It is signed with the key that you gave.")
        elif earlier:
            self.proved.append("It is signed with the key of your earlier checkpoint.")
        else:
            self.not_proved.append(
                f"Whose log it is. The key came from the {noun} itself; pin it with --key: {bundle.key}"
            )

        if earlier:
            self.proved.append(
                f"Nothing in the first {count_of(earlier.size, 'event')} was rewritten since your earlier checkpoint."
            )
            if earlier.size < size:
                later_events = count_of(size - earlier.size, "event")
                self.not_proved.append(f"That nobody rewrote the {later_events} after that checkpoint.")
        else:
            self.not_proved.append(
                "That the log was never rewritten or rolled back. That takes an earlier --checkpoint."
            )

        self.not_proved.append("That no later events exist, or that what an event says is true.")


def _print_list(heading: str, sentences: list[str]) -> None:
    click.echo(f"\n{heading}:")
    for sentence in sentences:
        click.echo(f"  - {sentence}")
