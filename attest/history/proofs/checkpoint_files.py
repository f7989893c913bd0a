"""Finds a checkpoint or a key in whatever an auditor kept. Needs no Django."""

import email
from pathlib import Path

import msgspec

from attest.history.proofs import archives, bundle
from attest.history.proofs.archives import MAX_SMALL_MEMBER


class Sent(msgspec.Struct):
    """What the API answers, or what a webhook is sent as its `data`."""

    key: str = ""
    checkpoint: str = ""
    data: "Sent | None" = None


def text_of(path: Path) -> str:
    """Of a bundle, a JSON message, a saved e-mail or a text. Only its signature vouches for what is found there."""
    with path.open("rb") as file:
        content = file.read(MAX_SMALL_MEMBER)
    parts = _in_bundle(path) if content.startswith(b"PK\3\4") else _in_json(content) or _in_mail(content)
    return "\n".join(part.decode("utf-8-sig", "replace") for part in parts)


def _in_bundle(path: Path) -> list[bytes]:
    with archives.opened(path) as archive:
        return [archive.read(name) for name in (bundle.KEY, bundle.CHECKPOINT) if name in archive.names]


def _in_json(content: bytes) -> list[bytes]:
    try:
        sent = msgspec.json.decode(content, type=Sent)
    except archives.DAMAGE:
        return []
    sent = sent.data or sent
    return [sent.key.encode(), sent.checkpoint.encode()]


def _in_mail(content: bytes) -> list[bytes]:
    """A text with no headers is a message too: all of it is the body."""
    try:
        payloads = [part.get_payload(decode=True) for part in email.message_from_bytes(content).walk()]
    except RecursionError:
        return []
    return [payload for payload in payloads if isinstance(payload, bytes)]
