from attest.imports.models.records import SourceRecord
from attest.imports.models.sources import Connection, Kind, Memory, Run, Schedule, Source
from attest.imports.models.uploads import OwnerMatch, Upload, UploadChunk

__all__ = [
    "Connection",
    "Kind",
    "Memory",
    "OwnerMatch",
    "Run",
    "Schedule",
    "Source",
    "SourceRecord",
    "Upload",
    "UploadChunk",
]
