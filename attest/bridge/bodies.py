"""Receives a request's body on the event loop: into memory, or past a size into a temporary file."""

import asyncio
import errno
from tempfile import SpooledTemporaryFile
from typing import Any, ClassVar, Self

from attest.bridge import limits


class Body:
    """A context manager, which frees the room that the body took."""

    anonymous_bytes_on_disk: ClassVar[int] = 0

    def __init__(self, *, anonymous: bool) -> None:
        self.file = SpooledTemporaryFile(limits.BODY_BYTES_IN_MEMORY)  # noqa: SIM115
        self.size = 0
        self._anonymous = anonymous
        self._reserved = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        Body.anonymous_bytes_on_disk -= self._reserved
        self.file.close()

    async def receive(self, protocol: Any, max_size: int) -> None:
        """Read to the end, or until `size` passes `max_size`.

        Raises TimeoutError if the client stalls, and OSError if there is no room.
        """
        reader = protocol.reader()
        finished = False
        while not finished and self.size <= max_size:
            async with asyncio.timeout(limits.STALL_SECONDS):
                chunk, finished = await reader.read()
            self.size += len(chunk)
            if self._anonymous and self.size > limits.BODY_BYTES_IN_MEMORY:
                self._reserve_disk()
            self.file.write(chunk)
        self.file.seek(0)

    def _reserve_disk(self) -> None:
        total = Body.anonymous_bytes_on_disk + self.size - self._reserved
        if total > limits.ANONYMOUS_BYTES_ON_DISK:
            raise OSError(errno.EDQUOT, "Anonymous clients have used up their room")
        Body.anonymous_bytes_on_disk = total
        self._reserved = self.size
