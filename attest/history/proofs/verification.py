"""Checks a bundle, and names what is wrong with one that does not hold. Needs no Django."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path

import msgspec

from attest.core.errors import Refused
from attest.history.events import leaf_hash
from attest.history.proofs import archives, bundle
from attest.history.proofs.archives import MANIFEST, Archive
from attest.history.proofs.bundle import Manifest, Node
from attest.history.proofs.checkpoints import Checkpoint, Key
from attest.history.proofs.tree import Frontier

# How far past the bundle's stated end to look for an event, only to tell an insertion from an edit.
LOOK_AHEAD = 10_000


class Verified(msgspec.Struct, frozen=True):
    manifest: Manifest
    checkpoint: Checkpoint
    key: Key
    events: int


class Placed(msgspec.Struct, gc=False):
    position: int


def check(path: Path, earlier: Checkpoint | None = None, trusted: Key | None = None) -> Verified:
    with archives.opened(path) as archive:
        manifest = archive.manifest(bundle.FORMAT, Manifest)
        archive.expect(bundle.MEMBERS)
        key, checkpoint = _signed(archive, manifest, trusted)
        events, root_then = _walk(archive, manifest, checkpoint, earlier.size if earlier else 0)
    if earlier:
        _check_grew_from(earlier, root_then, checkpoint, key)
    return Verified(manifest, checkpoint, key, events)


def _signed(archive: Archive, manifest: Manifest, trusted: Key | None) -> tuple[Key, Checkpoint]:
    key_text, note, signature = (
        archive.read(name).decode() for name in (bundle.KEY, bundle.CHECKPOINT, bundle.SIGNATURE)
    )
    key, checkpoint = Key.read(key_text), Checkpoint.read(note)
    if trusted and key != trusted:
        raise Refused(f"The bundle is signed with another key than the one you gave: {key}")
    if not checkpoint.signed_by(key) or (key_text, note) != (f"{key}\n", str(checkpoint)):
        raise Refused("The checkpoint's signature does not hold: the checkpoint or the key was altered.")
    if not key.signed(archive.read(MANIFEST), signature) or manifest.checkpoint != note:
        raise Refused("The manifest's signature does not hold: it was altered, or belongs to another bundle.")
    return key, checkpoint


def _walk(archive: Archive, manifest: Manifest, checkpoint: Checkpoint, then: int) -> tuple[int, bytes | None]:
    """The number of events, and the root that the tree had at the size `then` if the proofs pass through it."""
    tree, digest, count = Frontier(), sha256(), 0
    lines, nodes = archive.lines(bundle.EVENTS), _nodes(archive)
    root_then = tree.root() if then == 0 else None
    place = msgspec.json.Decoder(Placed).decode
    for node in nodes:
        if not tree.fits(node.size) or len(node.hash) != 32 or (node.shown and node.size > 1):
            raise Refused(f"The proofs were altered: no such subtree can start at event {node.start}.")
        if node.shown:
            line = next(lines, b"")
            if _leaf(line) != node.hash:
                raise Refused(_what_happened(node, line, nodes, lines))
            if (position := place(line).position) != node.start:
                raise Refused(f"Events were reordered: event {position} stands in the place of event {node.start}.")
            digest.update(line)
            count += 1
        tree.add(node.hash, node.size)
        if tree.size == then:
            root_then = tree.root()
    if tree.size < checkpoint.size:
        raise Refused(f"The tail was cut: the checkpoint covers {checkpoint.size} events, the proofs {tree.size}.")
    if next(lines, None) or tree.size > checkpoint.size:
        raise Refused("An event was inserted at the end: the checkpoint does not cover it.")
    if tree.root() != checkpoint.root:
        raise Refused("Events were edited along with their hashes: they do not give the checkpoint's root.")
    if digest.hexdigest() != manifest.events_sha256:
        raise Refused("Events were removed or inserted after the export: they are not those that the manifest signs.")
    return count, root_then


def _nodes(archive: Archive) -> Iterator[Node]:
    end = 0
    for node in map(msgspec.json.Decoder(Node).decode, archive.lines(bundle.PROOFS)):
        if node.start != end or node.size < 1:
            raise Refused(f"The proofs break at event {end}: an event was removed, inserted or reordered there.")
        end += node.size
        yield node


def _leaf(line: bytes) -> bytes:
    return leaf_hash(line.removesuffix(b"\n"))


def _what_happened(due: Node, line: bytes, nodes: Iterator[Node], lines: Iterator[bytes]) -> str:
    """An edit, removal, insertion or reordering: is this line due later, and does the due event come later?"""
    if not line:
        return f"The tail was cut: event {due.start} and all after it were removed."
    found, belongs_at, left = _leaf(line), None, LOOK_AHEAD
    for node in nodes:
        left += 1
        if node.hash == found:
            belongs_at = node.start
    comes_later = due.hash in map(_leaf, islice(lines, left))
    if belongs_at is None:
        return f"An event was inserted before event {due.start}." if comes_later else f"Event {due.start} was edited."
    if comes_later:
        return f"Events were reordered: event {belongs_at} stands in the place of event {due.start}."
    return f"Event {due.start} was removed."


def _check_grew_from(earlier: Checkpoint, root_then: bytes | None, checkpoint: Checkpoint, key: Key) -> None:
    if not earlier.signed_by(key):
        raise Refused(
            "The bundle's key did not sign the earlier checkpoint: the log was rewritten and signed again with a "
            "new key, or that checkpoint was altered or is another log's."
        )
    if earlier.size > checkpoint.size:
        raise Refused(
            f"The log had {earlier.size} events at the earlier checkpoint and has {checkpoint.size} in the bundle: "
            "its tail was cut or an old backup was restored, unless the bundle is the older of the two."
        )
    if root_then is None:
        raise Refused(
            "The log has no record of the earlier checkpoint, so this extract cannot be held against it: an old "
            "backup was restored, or the log was rewritten. A bundle with no filter can be held against any."
        )
    if root_then != earlier.root:
        raise Refused(
            f"The first {earlier.size} events are not those of the earlier checkpoint: the log was rewritten and "
            "signed again, or an old backup was restored and written to since."
        )
