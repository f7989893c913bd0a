"""A bundle: events with the proof that they are in the log. Needs no Django.

docs/reference/proof-formats.md gives the format.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from hashlib import sha256
from itertools import islice

import msgspec

from attest.history.proofs.archives import MANIFEST, Format, stream_zip
from attest.history.proofs.checkpoints import Checkpoint, Signer

FORMAT = Format(format="attest-bundle", version=1)

EVENTS = "events.jsonl"
PROOFS = "proofs.jsonl"
CHECKPOINT = "checkpoint"
KEY = "key"
SIGNATURE = "manifest.sig"
MEMBERS = (EVENTS, PROOFS, CHECKPOINT, KEY, MANIFEST, SIGNATURE)

NODES_PER_CHUNK = 2000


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
    """Streams the bundle's zip."""
    events_hash = sha256()

    def stream_and_hash_events() -> Iterator[bytes]:
        for chunk in events:
            events_hash.update(chunk)
            yield chunk

    def generate_members() -> Iterator[tuple[str, Iterable[bytes]]]:
        yield EVENTS, stream_and_hash_events()
        yield PROOFS, _encode_nodes(nodes)
        yield CHECKPOINT, [str(checkpoint).encode()]
        yield KEY, [f"{signer.key}\n".encode()]

        # Each member is written before the next is asked for, so the events' hash is complete here.
        manifest = Manifest(
            format=FORMAT.format,
            version=FORMAT.version,
            exported_at=at,
            exported_by=by,
            filters=filters,
            checkpoint=str(checkpoint),
            events_sha256=events_hash.hexdigest(),
        )
        manifest_json = msgspec.json.encode(manifest) + b"\n"
        yield MANIFEST, [manifest_json]
        yield SIGNATURE, [signer.sign(manifest_json).encode()]

    return stream_zip(generate_members())


def _encode_nodes(nodes: Iterator[Node]) -> Iterator[bytes]:
    encoder = msgspec.json.Encoder()
    while chunk := encoder.encode_lines(islice(nodes, NODES_PER_CHUNK)):
        yield chunk
