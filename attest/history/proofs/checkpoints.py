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

ED25519_PREFIX = b"\1"
KEY_ID_SIZE = 4

NAME = r"[!-*,-~]{1,200}"  # printable ASCII, without spaces and plus signs
BASE64 = "[A-Za-z0-9+/]"
KEY_PATTERN = re.compile(rf"(?P<name>{NAME})\+[0-9a-f]{{8}}\+(?P<key>{BASE64}{{44}})")
SIGNATURE_PATTERN = re.compile(rf"— {NAME} (?P<signature>{BASE64}{{91}}=)\n")
# The signature repeats the origin, which tells where the checkpoint starts after a quotation mark or a tag.
CHECKPOINT_PATTERN = re.compile(
    rf"(?P<origin>{NAME}+)\n"
    r"(?P<size>0|[1-9][0-9]{0,17})\n"
    rf"(?P<root>{BASE64}{{43}}=)\n"
    r"\n"
    rf"(?P<signature>— (?P=origin) {BASE64}{{91}}=\n)"
)


class Key(Struct, frozen=True):
    """A log's name and its public key."""

    name: str
    public: bytes

    @classmethod
    def read(cls, text: str) -> Self:
        """Finds a key amid other text."""
        match = KEY_PATTERN.search(text)
        if match:
            public = b64decode(match["key"])[len(ED25519_PREFIX) :]
            key = cls(name=match["name"], public=public)
            # Writing it out again checks its id and its algorithm.
            if str(key) == match[0]:
                return key
        raise Refused("This is no key: expected NAME+ID+BASE64, as in a bundle's file `key`.")

    def __str__(self) -> str:
        encoded = b64encode(ED25519_PREFIX + self.public).decode()
        return f"{self.name}+{self.id.hex()}+{encoded}"

    @property
    def id(self) -> bytes:
        digest = sha256(f"{self.name}\n".encode() + ED25519_PREFIX + self.public).digest()
        return digest[:KEY_ID_SIZE]

    def format_signature(self, signature: bytes) -> str:
        encoded = b64encode(self.id + signature).decode()
        return f"— {self.name} {encoded}\n"

    def has_signed(self, content: bytes, signature_line: str) -> bool:
        match = SIGNATURE_PATTERN.fullmatch(signature_line)
        if not match:
            return False

        # Writing it out again checks the name and the key's id.
        signature = b64decode(match["signature"])[KEY_ID_SIZE:]
        if self.format_signature(signature) != signature_line:
            return False

        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, content)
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
        """Finds a checkpoint amid other text, such as the message that it came in."""
        normalized = "".join(f"{line.strip()}\n" for line in text.splitlines())
        match = CHECKPOINT_PATTERN.search(normalized)
        if not match:
            raise Refused("This is no checkpoint: expected a name, a size, a hash, an empty line and a signature.")

        return cls(
            origin=match["origin"],
            size=int(match["size"]),
            root=b64decode(match["root"]),
            signature=match["signature"],
        )

    def __str__(self) -> str:
        return f"{self.text}\n{self.signature}"

    @property
    def text(self) -> str:
        """The lines that are signed."""
        return f"{self.origin}\n{self.size}\n{b64encode(self.root).decode()}\n"

    def signed_by(self, key: Key) -> bool:
        return self.origin == key.name and key.has_signed(self.text.encode(), self.signature)


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._private_key = Ed25519PrivateKey.from_private_bytes(seed)
        public = self._private_key.public_key().public_bytes_raw()
        # Named after its key, so that a log keeps its name when it moves to another address.
        self.key = Key(name=f"attest/{public[:8].hex()}", public=public)

    def sign(self, content: bytes) -> str:
        """Returns the signature line for this content."""
        return self.key.format_signature(self._private_key.sign(content))

    def sign_checkpoint(self, size: int, root: bytes) -> Checkpoint:
        unsigned = Checkpoint(origin=self.key.name, size=size, root=root)
        return replace(unsigned, signature=self.sign(unsigned.text.encode()))
