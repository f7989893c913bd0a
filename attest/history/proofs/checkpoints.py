"""Checkpoints and their keys, as c2sp.org/tlog-checkpoint and c2sp.org/signed-note spell them. Needs no Django."""

import re
from base64 import b64decode, b64encode
from hashlib import sha256
from typing import Self

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import Struct
from msgspec.structs import replace

from attest.core.errors import Refused

ED25519 = b"\1"
NAME, DIGIT = r"[!-*,-~]{1,200}", "[A-Za-z0-9+/]"
KEY = re.compile(rf"({NAME})\+[0-9a-f]{{8}}\+({DIGIT}{{44}})")
SIGNATURE = re.compile(rf"— {NAME} ({DIGIT}{{91}}=)\n")
# Its signature repeats its name, which tells where it starts after a quotation mark or a tag.
CHECKPOINT = re.compile(rf"({NAME}+)\n(0|[1-9][0-9]{{0,17}})\n({DIGIT}{{43}}=)\n\n(— \1 {DIGIT}{{91}}=\n)")


class Key(Struct, frozen=True):
    """A log's name and its public key."""

    name: str
    public: bytes

    @classmethod
    def read(cls, text: str) -> Self:
        if (match := KEY.search(text)) and str(key := cls(match[1], b64decode(match[2])[1:])) == match[0]:
            return key
        raise Refused("This is no key: expected NAME+ID+BASE64, as in a bundle's file `key`.")

    def __str__(self) -> str:
        return f"{self.name}+{self.id.hex()}+{b64encode(ED25519 + self.public).decode()}"

    @property
    def id(self) -> bytes:
        return sha256(f"{self.name}\n".encode() + ED25519 + self.public).digest()[:4]

    def line(self, signature: bytes) -> str:
        return f"— {self.name} {b64encode(self.id + signature).decode()}\n"

    def signed(self, text: bytes, line: str) -> bool:
        if not (match := SIGNATURE.fullmatch(line)) or self.line(signature := b64decode(match[1])[4:]) != line:
            return False
        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, text)
        except InvalidSignature:
            return False
        return True


class Checkpoint(Struct, frozen=True):
    """The signed statement that a log's first `size` events hash to `root`."""

    origin: str
    size: int
    root: bytes
    signature: str = ""

    @classmethod
    def read(cls, text: str) -> Self:
        """Finds it amid other text too, such as the message that it came in."""
        if not (match := CHECKPOINT.search("".join(f"{line.strip()}\n" for line in text.splitlines()))):
            raise Refused("This is no checkpoint: expected a name, a size, a hash, an empty line and a signature.")
        return cls(match[1], int(match[2]), b64decode(match[3]), match[4])

    def __str__(self) -> str:
        return f"{self.text}\n{self.signature}"

    @property
    def text(self) -> str:
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"

    def signed_by(self, key: Key) -> bool:
        return self.origin == key.name and key.signed(self.text.encode(), self.signature)


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        public = self._private.public_key().public_bytes_raw()
        # Named after its key, so that a log keeps its name when it moves to another address.
        self.key = Key(f"attest/{public[:8].hex()}", public)

    def sign(self, text: bytes) -> str:
        return self.key.line(self._private.sign(text))

    def checkpoint(self, size: int, root: bytes) -> Checkpoint:
        unsigned = Checkpoint(self.key.name, size, root)
        return replace(unsigned, signature=self.sign(unsigned.text.encode()))
