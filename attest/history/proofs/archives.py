"""The zip files that bundles and backups are: written as a stream, and read with suspicion. Needs no Django."""

import io
import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import msgspec

from attest.core.errors import Refused

T = TypeVar("T")
MANIFEST = "manifest.json"
MAX_SMALL_MEMBER = 1 << 20
MAX_LINE = 64 << 20
# A real archive of any size stays far below this ratio; a small one may exceed it.
ALWAYS_UNPACKED, MAX_RATIO = 128 << 20, 200
# From the zip specification: the sizes of a member's header, of what may follow its data, and of the last record.
HEADER_SIZE, DESCRIPTOR_SIZES, END_SIZE = 30, [0, 12, 16, 20, 24], 22
METHODS, ENCRYPTED_OR_PATCHED = (ZIP_STORED, ZIP_DEFLATED), 0x61
DAMAGE = (BadZipFile, zlib.error, struct.error, EOFError, UnicodeError, RecursionError, msgspec.DecodeError)


class Format(msgspec.Struct, frozen=True, kw_only=True):
    """How every manifest begins."""

    format: str
    version: int


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self._written: list[bytes] = []

    def write(self, data: Any) -> int:
        self._written.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        written, self._written = self._written, []
        return b"".join(written)


def zipped(members: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    """A failure leaves out the zip's directory, so what came before it opens nowhere."""
    pipe = _Pipe()
    with ZipFile(pipe, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, chunks in members:
            with archive.open(name, "w", force_zip64=True) as member:
                for chunk in chunks:
                    member.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()


class Archive:
    def __init__(self, file: IO[bytes]) -> None:
        try:
            self._zip = ZipFile(file)
        except NotImplementedError as error:
            raise BadZipFile(error) from None
        members, size = self._zip.infolist(), file.seek(0, io.SEEK_END)
        self.names = Counter(member.orig_filename for member in members)
        if twice := [name for name, count in self.names.items() if count > 1]:
            raise Refused(f"The zip holds {twice[0]!r} twice.")
        if sum(member.file_size for member in members) > max(ALWAYS_UNPACKED, MAX_RATIO * size):
            raise Refused(f"The zip unpacks to more than the limit: 128 MiB, or {MAX_RATIO} times its own size.")
        if any(one.compress_type not in METHODS or one.flag_bits & ENCRYPTED_OR_PATCHED for one in members):
            raise Refused("The zip is encrypted, or packed by a method other than deflate.")
        if not self._holds_nothing_else(file, size):
            raise Refused("The zip has stray bytes before, between or after its members.")

    def manifest(self, expected: Format, kind: type[T]) -> T:
        found = msgspec.json.decode(self.read(MANIFEST), type=Format) if MANIFEST in self.names else None
        if not found or found.format != expected.format:
            raise Refused(f"This zip is not an {expected.format}: it has no {MANIFEST} that says so.")
        if found.version != expected.version:
            raise Refused(f"This {found.format} has format version {found.version}. Open it with a later Attest.")
        return msgspec.json.decode(self.read(MANIFEST), type=kind)

    def expect(self, names: Collection[str]) -> None:
        if missing := set(names) - self.names.keys():
            raise Refused(f"The zip lacks {min(missing)!r}.")
        if extra := self.names.keys() - set(names):
            raise Refused(f"The zip has an extra member, {min(extra)!r}.")

    def read(self, name: str) -> bytes:
        with self._zip.open(name) as member:
            if len(content := member.read(MAX_SMALL_MEMBER + 1)) > MAX_SMALL_MEMBER:
                raise Refused(f"{name} is longer than the limit of 1 MiB.")
        return content

    def lines(self, name: str) -> Iterator[bytes]:
        """Each with its line feed."""
        with io.BufferedReader(self._zip.open(name), 1 << 16) as member:  # type: ignore[type-var]
            while line := member.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise Refused(f"A line of {name} is longer than the limit of {MAX_LINE >> 20} MiB.")
                yield line

    def _holds_nothing_else(self, file: IO[bytes], size: int) -> bool:
        """Zip readers differ over such bytes, so two people could be shown two contents."""
        end, gaps = 0, [0]
        for member in sorted(self._zip.infolist(), key=lambda member: member.header_offset):
            if member.header_offset - end not in gaps or member.header_offset > size:
                return False
            file.seek(member.header_offset)
            name_size, extra_size = struct.unpack("<26xHH", file.read(HEADER_SIZE))
            end = file.tell() + name_size + extra_size + member.compress_size
            gaps = DESCRIPTOR_SIZES
        file.seek(size - END_SIZE)
        return self._zip.start_dir - end in gaps and file.read(4) == b"PK\5\6"


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    with path.open("rb") as file:
        try:
            yield Archive(file)
        except DAMAGE as error:
            raise Refused(f"{path} is damaged, or not a zip that Attest wrote: {error}") from None
