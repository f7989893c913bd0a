"""A bundle: events with the proof that they are in the log. docs/auditors.md gives the format. Needs no Django."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from itertools import islice

import msgspec

from attest.history.proofs.archives import MANIFEST, Format, zipped
from attest.history.proofs.checkpoints import Checkpoint, Signer

FORMAT = Format(format="attest-bundle", version=1)
EVENTS, PROOFS, CHECKPOINT, KEY, SIGNATURE = "events.jsonl", "proofs.jsonl", "checkpoint", "key", "manifest.sig"
MEMBERS = (EVENTS, PROOFS, CHECKPOINT, KEY, MANIFEST, SIGNATURE)


class Node(msgspec.Struct, frozen=True, gc=False):
    """A complete subtree. With `shown`, it is the leaf of the next event in the bundle."""

    start: int
    size: int
    hash: bytes
    shown: bool


class Manifest(Format, frozen=True, kw_only=True):
    exported_at: datetime
    exported_by: str
    filters: dict[str, str]
    checkpoint: str
    events_sha256: str


def write(
    events: Iterable[bytes],
    nodes: Iterator[Node],
    checkpoint: Checkpoint,
    signer: Signer,
    *,
    at: datetime,
    by: str,
    filters: dict[str, str],
) -> Iterator[bytes]:
    digest = sha256()

    def hashed() -> Iterator[bytes]:
        for chunk in events:
            digest.update(chunk)
            yield chunk

    def members() -> Iterator[tuple[str, Iterable[bytes]]]:
        yield EVENTS, hashed()
        yield PROOFS, iter(lambda: msgspec.json.Encoder().encode_lines(islice(nodes, 2000)), b"")
        yield CHECKPOINT, [str(checkpoint).encode()]
        yield KEY, [f"{signer.key}\n".encode()]
        manifest = Manifest(
            **msgspec.structs.asdict(FORMAT),
            exported_at=at,
            exported_by=by,
            filters=filters,
            checkpoint=str(checkpoint),
            events_sha256=digest.hexdigest(),
        )
        yield MANIFEST, [text := msgspec.json.encode(manifest) + b"\n"]
        yield SIGNATURE, [signer.sign(text).encode()]

    return zipped(members())
