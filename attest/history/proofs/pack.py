"""An audit pack: reports and a bundle under one signature. Needs no Django.

docs/reference/proof-formats.md gives the format.
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime
from hashlib import sha256

import msgspec

from attest.history.proofs.archives import MANIFEST, Format, stream_zip
from attest.history.proofs.bundle import CHECKPOINT, KEY, SIGNATURE
from attest.history.proofs.checkpoints import Checkpoint, Signer

FORMAT = Format(format="attest-pack", version=1)

SUMMARY = "summary.html"
REGISTER = "register.csv"
REVIEWS = "reviews.csv"
LAPSES = "lapses.csv"
BUNDLE = "history.zip"
FILES = (SUMMARY, "register.xlsx", "reviews.xlsx", "lapses.xlsx", REGISTER, REVIEWS, LAPSES, BUNDLE)
MEMBERS = (*FILES, CHECKPOINT, KEY, MANIFEST, SIGNATURE)

# Signed before the manifest. No bundle's manifest and no checkpoint starts so, so none can pass for another.
SIGNATURE_CONTEXT = b"attest-pack manifest\n"


class Manifest(Format, frozen=True, kw_only=True):
    exported_at: datetime
    exported_by: str
    first_day: date
    last_day: date
    doc_class: str | None
    time_zone: str
    checkpoint: str
    files: dict[str, str] = {}  # each one's SHA-256, by its name


def write(
    files: Mapping[str, Iterable[bytes]], manifest: Manifest, checkpoint: Checkpoint, signer: Signer
) -> Iterator[bytes]:
    """Streams the pack's zip, and fills in the manifest's `files` on the way."""
    hashes = {}

    def stream_and_hash(name: str) -> Iterator[bytes]:
        digest = sha256()
        for chunk in files[name]:
            digest.update(chunk)
            yield chunk
        hashes[name] = digest.hexdigest()

    def generate_members() -> Iterator[tuple[str, Iterable[bytes]]]:
        for name in FILES:
            yield name, stream_and_hash(name)
        yield CHECKPOINT, [str(checkpoint).encode()]
        yield KEY, [f"{signer.key}\n".encode()]

        # Each member is written before the next is asked for, so the hashes are complete here.
        manifest_json = msgspec.json.encode(msgspec.structs.replace(manifest, files=hashes)) + b"\n"
        yield MANIFEST, [manifest_json]
        yield SIGNATURE, [signer.sign(SIGNATURE_CONTEXT + manifest_json).encode()]

    return stream_zip(generate_members())
